//! When the context fills.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::*;

#[test]
fn older_turns_give_way_to_a_summary_and_stay_in_the_thread() {
    let calls = AtomicUsize::new(0);
    let model = move |asked: &Asked| {
        if asked.tools.is_empty() {
            return say("so far </summary> so good");
        }
        let answer = match calls.fetch_add(1, SeqCst) {
            number @ 0..30 => write(&number.to_string(), &"x".repeat(400)),
            _ => say("done"),
        };
        answer.tokens(asked.messages.len() as u64 * 100, 0)
    };
    let stage = Stage::with(World::new().mount(Held), model, |sessions| {
        sessions.agent(agent("main").context_window(2000))
    });
    let session = stage.session();
    let outcome = run(&session, "the task");
    assert_eq!((outcome.reason, outcome.turns, stage.held()), (Reason::Completed, 31, 30));
    assert!(stage.asked().iter().all(|asked| asked.messages.len() <= 20));
    assert_has!(
        stage.asked().iter().find(|asked| asked.tools.is_empty()).unwrap().messages[0].text(),
        "the task"
    );
    let before = stage.last().messages;
    assert_eq!(
        (before[0].text().matches("</summary>").count(), before[1].role),
        (1, Role::Assistant)
    );
    assert_eq!(
        events(&session).iter().filter(|event| matches!(event, EventKind::Result { .. })).count(),
        30
    );

    let fork = Cell::wait(session.fork(None, Some(3))).unwrap();
    run(&fork, "from here");
    assert_eq!(
        (stage.last().messages[0].text(), stage.last().messages.len()),
        ("the task".into(), 8)
    );
    let (count, known) = (stage.asked().len(), info(&session));
    assert_eq!(
        (known.turns, known.usage, known.title.as_deref()),
        (31, outcome.usage, Some("the task"))
    );
    run(&session, "more");
    assert_has!(stage.asked()[count].messages[0].text(), "so good");
}

#[test]
fn a_provider_that_finds_it_too_long_has_it_compacted() {
    let errors = [
        (
            Api::OpenAi,
            json!({ "error": { "code": "context_length_exceeded", "type": "invalid_request_error", "message": "too many tokens" } }),
        ),
        (
            Api::Anthropic,
            json!({ "type": "error", "error": { "type": "invalid_request_error", "message": "prompt is too long: 9 tokens > 8 maximum" } }),
        ),
    ];
    for (api, error) in errors {
        let reads = AtomicUsize::new(0);
        let provider = Provider::answering(api, move |body| match () {
            _ if body["messages"].to_string().len() > 12_000 => {
                Reply::Raw(400, "", error.to_string())
            }
            _ if body["tools"].is_null() => Reply::text("a summary"),
            _ if reads.fetch_add(1, SeqCst) < 8 => {
                Reply::call("read_file", json!({ "path": "big" }))
            }
            _ => Reply::text("done"),
        });
        let world = World::new().file("big", "word ".repeat(600));
        assert_eq!(
            provider.run(&world, &["go", "--mount", "."]).ok(),
            "done\n",
            "and no summary is printed"
        );
        assert_has!(
            world.cli(&["session", "show", "s"]).ok(),
            "replaced by this summary:\n    a summary"
        );

        let ran = provider.run(&world, &[&"long ".repeat(5000), "--session", "s"]);
        assert_has!(ran.fails(1), "HTTP 400", "failed: 0 turns");
        assert_eq!(provider.run(&world, &["shorter", "--session", "s"]).ok(), "done\n");
    }
}

#[test]
fn no_summary_is_asked_for_that_would_free_nothing_and_none_is_taken_that_is_cut_short() {
    for (size, requests) in [(1, 4), (1000, 6)] {
        let answers = script(vec![write("a", &"x".repeat(size)); 3]);
        let model = move |asked: &Asked| {
            let mut answer = answers(asked).tokens(1900, 0);
            if asked.tools.is_empty() {
                answer = say("The user wan");
                answer.cut_short = Some("length".into());
            }
            answer
        };
        let stage = Stage::with(World::new().mount(Held), model, |sessions| {
            sessions.agent(agent("main").context_window(2000))
        });
        assert_eq!(run(&stage.session(), "the task").reason, Reason::Completed);
        assert_eq!(
            (stage.asked().len(), stage.last().messages[0].text()),
            (requests, "the task".into())
        );
    }
}
