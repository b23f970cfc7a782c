//! Why a model stops: only a known good reason completes a run.

use super::{
    provider::{blocks, chunk, sse},
    *,
};

fn length(api: Api) -> &'static str {
    match api {
        Api::OpenAi => "length",
        Api::Responses => "max_output_tokens",
        Api::Anthropic | Api::Claude => "max_tokens",
    }
}

/// Text and a call that writes a file, which stop for this reason.
fn writing(reason: &'static str) -> Reply {
    let call = ("write_file".into(), json!({ "path": "a", "content": "" }).to_string());
    Reply::Stop(reason, "Half".into(), vec![call])
}

fn staged(api: Api, replies: impl Into<Vec<Reply>>) -> (Provider, Stage, Session) {
    let provider = Provider::new(api, replies);
    let stage = provider.stage(World::new().configured("sessions.retries = 1", Held));
    let session = stage.session();
    (provider, stage, session)
}

#[test]
fn an_answer_that_reaches_max_tokens_is_continued_and_joined() {
    for api in Api::ALL {
        let cut = |text| Reply::cut(length(api), text);
        let (provider, _stage, session) =
            staged(api, [cut("One, t"), cut("wo, "), Reply::text("three.")]);
        let outcome = run(&session, "count");
        assert_eq!(
            (outcome.reason, outcome.message.as_deref(), outcome.cut_short),
            (Reason::Completed, Some("One, two, three."), None)
        );
        assert_eq!(provider.messages().to_string().matches("Continue it from").count(), 2);
        assert_eq!(run(&session, "again").message.as_deref(), Some("done"));
    }
}

#[test]
fn an_answer_that_never_ends_fails_and_can_be_resumed() {
    let provider = Provider::new(Api::Claude, vec![Reply::cut("max_tokens", "and "); 4]);
    let world = World::new();
    let ran = provider.run(&world, &["go"]);
    assert_eq!((ran.code, &*ran.stdout), (1, "and and and and \n"));
    assert_has!(ran.stderr, "still cut short (length)", "max_tokens");
    assert_eq!(provider.requests(), 4);
    assert_eq!(provider.run(&world, &["--session", "s"]).ok(), "done\n");
}

#[test]
fn an_answer_that_is_cut_off_while_it_thinks_fails() {
    for api in Api::ALL {
        let (_provider, _stage, session) = staged(api, [Reply::cut(length(api), "")]);
        let outcome = run(&session, "go");
        assert_eq!(
            (outcome.reason, outcome.cut_short.as_deref()),
            (Reason::Failed, Some("length"))
        );
        assert_has!(outcome.error.unwrap(), "before it had said anything", "max_tokens");
    }
}

#[test]
fn a_refusal_or_an_unknown_reason_runs_no_call_and_fails() {
    let cases = [
        (Api::Claude, "refusal", "refusal", "refused to answer (cyber: Not this.)"),
        (Api::OpenAi, "content_filter", "refusal", "refused to answer;"),
        (Api::OpenAi, "content_filter: RECITATION", "refusal", "refused to answer;"),
        (Api::Responses, "content_filter", "refusal", "refused to answer;"),
        (Api::Responses, "max_messages", "max_messages", "cut short (max_messages)"),
        (Api::Claude, "new_reason", "new_reason", "cut short (new_reason)"),
        (Api::OpenAi, "aborted", "aborted", "cut short (aborted)"),
    ];
    for (api, reason, cut_short, error) in cases {
        let (provider, stage, session) = staged(api, [writing(reason)]);
        let outcome = run(&session, "go");
        assert_eq!(
            (outcome.reason, outcome.message, outcome.cut_short.as_deref(), outcome.usage.input),
            (Reason::Failed, None, Some(cut_short), 10)
        );
        assert_has!(outcome.error.unwrap(), error);
        assert_eq!((stage.held(), provider.requests()), (0, 1));
    }
}

#[test]
fn a_refusal_in_openais_own_field_fails_with_its_text() {
    let item = json!({ "type": "message", "content": [{ "type": "refusal", "refusal": "No." }] });
    let response = [
        json!({ "type": "response.output_item.done", "output_index": 0, "item": item }),
        json!({ "type": "response.completed", "response": { "status": "completed" } }),
    ];
    let chat = [chunk(json!({ "refusal": "No." }), Some("stop"))];
    for (api, stream) in [(Api::Responses, sse(response)), (Api::OpenAi, sse(chat))] {
        let (_provider, _stage, session) = staged(api, [Reply::stream(stream)]);
        assert_has!(run(&session, "go").error.unwrap(), "refused to answer (No.)");
    }
}

#[test]
fn a_refused_message_can_be_resumed_and_gives_way_to_a_new_one() {
    let provider = Provider::answering(Api::Claude, |request| {
        if history(request).to_string().contains("forbidden") {
            Reply::cut("refusal", "")
        } else {
            Reply::text("Yes.")
        }
    });
    let world = World::new();
    provider.run(&world, &["first"]).ok();
    provider.run(&world, &["forbidden", "--session", "s"]).fails(1);
    provider.run(&world, &["--session", "s"]).fails(1);
    assert_has!(provider.messages(), "forbidden");
    for message in ["third", "fourth"] {
        assert_eq!(provider.run(&world, &[message, "--session", "s"]).ok(), "Yes.\n");
    }
    assert_has!(provider.messages(), "first", "third", "fourth");
    assert_has!(world.cli(&["session", "show", "s"]).ok(), "forbidden");
}

#[test]
fn a_passing_reason_is_retried_without_its_calls_and_its_tokens_count() {
    let cases = [
        (Api::OpenAi, "insufficient_system_resource"),
        (Api::OpenAi, "function_call_filter: MALFORMED_FUNCTION_CALL"),
        (Api::OpenAi, "MALFORMED_FUNCTION_CALL"),
        (Api::Claude, "schema_enforcement_failed"),
    ];
    for (api, reason) in cases {
        let replies = [writing(reason), Reply::text("Whole."), writing(reason), writing(reason)];
        let (_provider, stage, session) = staged(api, replies);
        let outcome = run(&session, "go");
        assert_eq!((outcome.message.as_deref(), outcome.usage.input), (Some("Whole."), 20));
        assert_has!(run(&session, "again").error.unwrap(), reason, "2 attempts");
        assert_eq!(stage.held(), 0);
    }
}

#[test]
fn an_answer_that_fills_the_context_is_asked_for_again_after_compacting() {
    let full = || writing("model_context_window_exceeded");
    let replies = [Reply::text(&"long ".repeat(500)), full(), Reply::text("a summary")];
    let (provider, stage, session) = staged(Api::Claude, replies);
    run(&session, "first");
    assert_eq!((run(&session, "second").message.as_deref(), stage.held()), (Some("done"), 0));
    assert_has!(provider.messages(), "a summary", "second");

    let (_provider, _stage, session) = staged(Api::Claude, [full()]);
    assert_has!(run(&session, "go").error.unwrap(), "model_context_window_exceeded", "can't help");
}

#[test]
fn a_paused_answer_goes_back_as_it_is() {
    let search = json!({ "type": "server_tool_use", "id": "s", "name": "web_search", "input": {} });
    let paused = Reply::stream(blocks(vec![(search.clone(), vec![])], "pause_turn"));
    let (provider, _stage, session) = staged(Api::Claude, [paused]);
    let outcome = run(&session, "go");
    assert_eq!((outcome.reason, outcome.message.as_deref()), (Reason::Completed, Some("done")));
    assert_eq!(provider.messages()[1], json!({ "role": "assistant", "content": [search] }));
}

/// The stand-in counts two tokens for each answer.
#[test]
fn an_answer_of_exactly_max_tokens_is_cut_short_whatever_its_status_says() {
    let rest = sse([
        json!({ "type": "response.output_text.delta", "output_index": 0, "delta": "done" }),
        json!({ "type": "response.completed", "response": { "status": "completed" } }),
    ]);
    let provider = Provider::new(Api::Responses, [Reply::text("Not "), Reply::stream(rest)]);
    let stage = provider.stage_of(agent("main").max_tokens(2), World::new().mount(Held));
    assert_eq!(run(&stage.session(), "go").message.as_deref(), Some("Not done"));
}
