//! Reasoning goes back to the provider where it fits, and never blocks a session.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use toolcell_agent::Upload;

use super::*;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0";

/// A Claude that counts the requests that pass its checks.
struct Claude {
    provider: Provider,
    accepted: Arc<AtomicUsize>,
}

impl Claude {
    fn new(reply: impl Fn(&Value) -> Reply + Send + Sync + 'static) -> Self {
        let accepted = Arc::new(AtomicUsize::new(0));
        let count = Arc::clone(&accepted);
        let provider = Provider::answering(Api::Claude, move |request| {
            count.fetch_add(1, SeqCst);
            reply(request)
        });
        Self { provider, accepted }
    }

    /// How many thinking blocks each request has had. None may have been refused.
    #[track_caller]
    fn thinking(&self) -> Vec<usize> {
        assert_eq!(self.provider.requests(), self.accepted.load(SeqCst), "a request was refused");
        self.provider.bodies().iter().map(|body| count(body, "thinking")).collect()
    }
}

fn count(request: &Value, kind: &str) -> usize {
    history(request).to_string().matches(&format!(r#""type":"{kind}""#)).count()
}

fn photo(stage: &Stage, member: &str, number: u8) -> Input {
    let content = [PNG, &[number]].concat();
    let upload = Upload::new(format!("{number}.png")).member(member);
    let id = Cell::wait(stage.sessions.attach(upload, &content[..])).unwrap().id;
    Input::new("look").member(everything(member)).attach(id)
}

#[test]
fn thinking_is_kept_through_calls_restarts_and_a_first_photo() {
    let claude = Claude::new(|request| match count(request, "tool_use") {
        0 => Reply::call("tree", "{}"),
        _ => Reply::text("done"),
    });
    let world = World::new().file("a.png", PNG);
    claude.provider.run(&world, &["hello"]).ok();
    claude.provider.run(&world, &["look", "--attach", "a.png", "--session", "s"]).ok();
    claude.provider.run(&world, &["and?", "--session", "s"]).ok();
    assert_eq!(claude.thinking(), [0, 1, 2, 3]);
}

#[test]
fn compacting_drops_the_thinking_of_the_turns_that_are_kept() {
    let reads = AtomicUsize::new(0);
    let claude = Claude::new(move |request| match () {
        _ if request["tools"].is_null() => Reply::text("a summary"),
        _ if count(request, "tool_use") == 6 => Reply::bad_request("prompt is too long"),
        _ if reads.fetch_add(1, SeqCst) < 8 => Reply::call("read_file", json!({ "path": "big" })),
        _ => Reply::text("done"),
    });
    let world = World::new().file("big", "word ".repeat(600));
    assert_eq!(claude.provider.run(&world, &["go", "--mount", "."]).ok(), "done\n");
    assert_eq!(claude.thinking(), [0, 1, 2, 3, 4, 5, 6, 0, 0, 1, 2]);
    assert_eq!(count(&claude.provider.bodies()[8], "tool_use"), 1, "a turn was kept");
}

#[test]
fn each_member_gets_the_thinking_that_fits_their_tools_and_images() {
    let claude = Claude::new(|_| Reply::text("done"));
    let stage = claude.provider.stage(World::new().mount(Held));
    let session = stage.session();
    let reader = || Input::new("hi").member(Member::new("reader").tools(["read_file"]));
    let from = |name| Input::new("hi").member(everything(name));
    for input in
        [from("a"), from("b"), reader(), reader(), photo(&stage, "a", 1), from("b"), from("a")]
    {
        assert_eq!(run(&session, input).reason, Reason::Completed);
    }
    // `b` has the tools of `a`, but is not shown the photo.
    assert_eq!(claude.thinking(), [0, 1, 0, 1, 2, 2, 3]);
}

#[test]
fn an_image_that_expires_takes_only_the_thinking_after_it_along() {
    let claude = Claude::new(|_| Reply::text("done"));
    let stage = claude.provider.stage(World::new().configured("sessions.attachment_ttl = 5", Held));
    let session = stage.session();
    let say = || run(&session, Input::new("hi").member(everything("a")));
    say();
    run(&session, photo(&stage, "a", 1));
    assert_eq!(count(&claude.provider.bodies()[1], "image"), 1);
    let id = Cell::wait(stage.sessions.attachment_ids()).unwrap().remove(0);
    eventually("the photo has expired", || {
        let state = Cell::wait(stage.sessions.attachment(&id)).unwrap().state;
        state == toolcell_agent::AttachmentState::Expired
    });
    say();
    say();
    assert_eq!(claude.thinking(), [0, 1, 1, 2]);
}

#[test]
fn old_images_go_in_batches_so_that_most_turns_keep_the_prefix() {
    let claude = Claude::new(|_| Reply::text("done"));
    let stage = claude.provider.stage(World::new().mount(Held));
    let session = stage.session();
    for number in 0..24 {
        run(&session, photo(&stage, "a", number));
    }
    let images = Vec::from_iter(claude.provider.bodies().iter().map(|body| count(body, "image")));
    assert_eq!(images[18..], [19, 20, 10, 11, 12, 13]);
    assert_eq!(claude.thinking()[18..], [18, 19, 0, 1, 2, 3]);
}

#[test]
fn reasoning_that_the_provider_refuses_stays_out_for_good() {
    let cases = [
        (Api::Claude, "thinking", "The block is bound to a different conversation."),
        (Api::Claude, "thinking", "messages.1.content.0: Invalid `signature` in `thinking` block"),
        (Api::Responses, "reasoning", "It could not be verified (invalid_encrypted_content)"),
    ];
    for (api, kind, error) in cases {
        let provider = Provider::new(api, [Reply::text("one"), Reply::bad_request(error)]);
        let world = World::new();
        provider.run(&world, &["first"]).ok();
        assert_has!(
            provider.run(&world, &["second", "--session", "s"]).stderr,
            "without the reasoning",
            "completed"
        );
        provider.run(&world, &["third", "--session", "s"]).ok();
        let counts = Vec::from_iter(provider.bodies().iter().map(|body| count(body, kind)));
        assert_eq!(counts, [0, 1, 0, 1]);
    }
}

#[test]
fn a_claude_under_another_name_recovers_from_a_changed_prefix() {
    let provider = Provider::new(Api::Claude, []);
    let world = World::new();
    provider.run(&world, &["first"]).ok();
    let resume = |world: &World, message| {
        provider.run(world, &[message, "--session", "s", "--model", "anthropic/alias"])
    };
    resume(&world, "second").ok();
    let world = world.with_config("agents.default.prompt = 'Another prompt.'");
    assert_has!(resume(&world, "third").stderr, "bound to a different conversation", "completed");
    resume(&world, "fourth").ok();
    let counts = Vec::from_iter(provider.bodies().iter().map(|body| count(body, "thinking")));
    assert_eq!(counts, [0, 0, 1, 0, 1]);
}

#[test]
fn a_response_goes_back_with_its_reasoning_ids_and_phases_and_only_to_its_server() {
    let call = ("tree".to_owned(), "{}".to_owned());
    let provider = Provider::new(Api::Responses, [Reply::Say("Looking.".into(), vec![call])]);
    let world = World::new();
    provider.run(&world, &["go"]).ok();
    provider.run(&world, &["again", "--session", "s"]).ok();
    let items = provider.messages();
    let field =
        |key: &str| json!(Vec::from_iter(items.as_array().unwrap().iter().map(|item| &item[key])));
    assert_eq!(field("id"), json!([null, "rs_1", "msg_1", "fc_1_0", null, "rs_5", "msg_5", null]));
    assert_eq!(
        (&items[2]["phase"], &items[6]["phase"]),
        (&json!("commentary"), &json!("final_answer"))
    );

    let other = Provider::new(Api::Responses, []);
    let config = format!(
        "[providers.other]\napi = 'openai-responses'\nurl = '{}'\napi_key = 'test-key-0123'",
        other.base_url()
    );
    let world = world.with_config(&config);
    provider.run(&world, &["there", "--session", "s", "--model", "other/test"]).ok();
    assert_eq!((other.requests(), count(&other.bodies()[0], "reasoning")), (1, 0));
    assert_has!(other.messages(), "Looking.", "function_call_output");
}
