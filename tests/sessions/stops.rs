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
fn a_new_task_is_not_told_to_continue_the_last() {
    let (provider, _stage, session) =
        staged(Api::Claude, vec![Reply::cut("max_tokens", "and "); 4]);
    assert_eq!(run(&session, "go").reason, Reason::Failed);
    assert_eq!(run(&session, "something else").message.as_deref(), Some("done"));
    assert_eq!(provider.messages().to_string().matches("Continue it from").count(), 3);
}

#[test]
fn a_call_that_never_fits_is_not_paid_for_a_hundred_times() {
    let half = ("write_file".into(), r#"{"path": "a", "cont"#.into());
    let (provider, _stage, session) =
        staged(Api::Claude, vec![Reply::Stop("max_tokens", String::new(), vec![half]); 9]);
    assert_has!(run(&session, "go").error.unwrap(), "still cut short");
    assert_eq!(provider.requests(), 4);
}

#[test]
fn thinking_at_the_end_of_an_answer_is_not_sent_back() {
    let text = json!({ "type": "text", "text": "Half " });
    let thinking = json!({ "type": "thinking", "thinking": "", "signature": "s" });
    let cut = Reply::stream(blocks(vec![(text, vec![]), (thinking, vec![])], "max_tokens"));
    let (provider, _stage, session) = staged(Api::Anthropic, [cut]);
    assert_eq!(
        (run(&session, "go").message.as_deref(), provider.requests()),
        (Some("Half done"), 2)
    );
}

#[test]
fn a_refused_result_or_a_filtered_message_does_not_block_the_next_message() {
    let error = json!({ "error": { "type": "invalid_request_error", "code": "invalid_prompt", "message": "Flagged." } });
    let refusals = [
        (Api::Claude, Reply::cut("refusal", "")),
        (Api::Responses, Reply::Raw(400, "", error.to_string())),
    ];
    for (api, refusal) in refusals {
        let provider =
            Provider::answering(api, move |request| match history(request).to_string() {
                all if all.contains("forbidden") => refusal.clone(),
                all if all.contains("read_file") => Reply::text("Fine."),
                _ => Reply::call("read_file", json!({ "path": "a" })),
            });
        let stage = provider.stage(World::new().file("a", "forbidden").mount(Held));
        let session = stage.session();
        for refused in ["the task", "forbidden"] {
            assert_has!(run(&session, refused).error.unwrap(), "refused to answer");
            assert_eq!(run(&session, "go on").message.as_deref(), Some("Fine."));
        }
        assert_has!(provider.messages(), "the task", "its result is left out");
    }
}

#[test]
fn a_message_that_comes_during_a_refusal_is_answered() {
    let own = Arc::new(std::sync::OnceLock::<Session>::new());
    let (shared, is_first) = (Arc::clone(&own), std::sync::atomic::AtomicBool::new(true));
    let provider = Provider::answering(Api::Claude, move |_| {
        if !is_first.swap(false, std::sync::atomic::Ordering::SeqCst) {
            return Reply::text("For b.");
        }
        Cell::wait(shared.get().unwrap().send(Input::new("hello").member(everything("b"))))
            .unwrap();
        Reply::cut("refusal", "")
    });
    let stage = provider.stage(World::new().mount(Held));
    let session = own.get_or_init(|| stage.session());
    run(session, Input::new("forbidden").member(everything("a")));
    let outcome = Cell::wait(session.run().into_future()).unwrap();
    assert_eq!(outcome.message.as_deref(), Some("For b."));
    assert_has!(provider.messages(), "hello");
    assert!(!provider.messages().to_string().contains("forbidden"));
}

#[test]
fn a_request_over_the_rate_limit_and_thinking_that_fills_the_context_are_compacted() {
    let error = json!({ "error": { "code": "rate_limit_exceeded", "message": "Request too large. The input or output tokens must be reduced." } });
    let usage =
        json!({ "choices": [], "usage": { "prompt_tokens": 127_000, "completion_tokens": 1000 } });
    let thinking = sse([chunk(json!({ "reasoning_content": "Hm" }), Some("length")), usage]);
    for full in [Reply::Raw(429, "", error.to_string()), Reply::stream(thinking)] {
        let replies = [Reply::text(&"long ".repeat(500)), full, Reply::text("a summary")];
        let (provider, _stage, session) = staged(Api::OpenAi, replies);
        run(&session, "first");
        assert_eq!(run(&session, "second").message.as_deref(), Some("done"));
        assert_has!(provider.messages(), "a summary");
    }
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
