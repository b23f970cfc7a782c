//! What providers really send.

use std::time::{Duration, Instant};

use super::{
    provider::{blocks, chunk, sse},
    *,
};

fn cell() -> Cell {
    World::new()
        .file("a", "A")
        .file("b", "B")
        .configured("[sessions]\nretries = 2\nstall_timeout = '2s'", Held)
}

fn outcome_of(api: Api, replies: impl Into<Vec<Reply>>) -> (Outcome, Provider, Stage) {
    let provider = Provider::new(api, replies);
    let stage = provider.stage(cell());
    (run(&stage.session(), "go"), provider, stage)
}

fn calls(deltas: Value, finish: &str) -> Reply {
    let pieces = deltas
        .as_array()
        .unwrap()
        .iter()
        .map(|delta| chunk(json!({ "tool_calls": [delta] }), None));
    Reply::stream(sse(pieces.chain([chunk(json!({}), Some(finish))])))
}

fn tool_messages(provider: &Provider) -> Vec<String> {
    let messages = provider.messages();
    let of_tools = messages.as_array().unwrap().iter().filter(|message| message["role"] == "tool");
    of_tools.map(|message| message["content"].as_str().unwrap().into()).collect()
}

#[test]
fn parallel_calls_are_told_apart_whatever_their_indices_and_ids() {
    let (mut replies, indices, ids) = (
        Vec::new(),
        [[json!(0), json!(1)], [json!(0), json!(0)], [Value::Null, Value::Null]],
        [["x", "y"], ["x", "x"], ["", ""]],
    );
    for (index, id, repeats) in indices.iter().flat_map(|index| {
        ids.iter().flat_map(move |id| [false, true].map(|repeats| (index, id, repeats)))
    }) {
        let deltas = ["a", "b"].iter().enumerate().flat_map(|(call, path)| {
            ["".into(), "{\"path\":".into(), format!("\"{path}\"}}"), String::new()].into_iter().enumerate().map(move |(piece, arguments)| match piece == 0 || repeats {
                true => json!({ "index": index[call], "id": id[call], "function": { "name": "read_file", "arguments": arguments } }),
                false => json!({ "index": index[call], "function": { "arguments": arguments } }),
            })
        });
        replies.push(calls(deltas.collect(), "tool_calls"));
    }
    let piece = |index: u32, name: Option<&str>, arguments: &str| json!({ "index": index, "id": format!("{index}{arguments:.2}"), "function": { "name": name, "arguments": arguments } });
    let name = Some("read_file");
    replies.push(calls(
        json!([
            piece(0, name, "{\"path\""),
            piece(1, name, "{\"path\""),
            piece(0, None, ":\"a\"}"),
            piece(1, None, ":\"b\"}")
        ]),
        "stop",
    ));
    let count = replies.len();
    let (outcome, provider, _) = outcome_of(Api::OpenAi, replies);
    assert_eq!((outcome.reason, outcome.error), (Reason::Completed, None));
    assert_eq!(tool_messages(&provider).concat(), "AB".repeat(count));
}

#[test]
fn no_arguments_are_an_empty_object() {
    let bare = json!([{ "index": 0, "function": { "name": "tree" } }, { "index": 0, "function": { "name": "tree", "arguments": {} }, "id": "y" }]);
    let (_, provider, _) =
        outcome_of(Api::OpenAi, [Reply::call("tree", ""), calls(bare, "tool_calls")]);
    assert!(
        tool_messages(&provider).iter().filter(|tree| tree.contains("a\n")).count() == 3,
        "{}",
        provider.messages()
    );
    let (_, provider, _) = outcome_of(Api::Anthropic, [Reply::call("tree", "")]);
    assert_eq!(provider.messages()[2]["content"][0]["is_error"], Value::Null);
}

#[test]
fn cut_off_arguments_run_nothing_and_the_model_is_told() {
    let cut = |arguments: &str| json!([{ "index": 0, "id": "x", "function": { "name": "write_file", "arguments": arguments } }]);
    let half = r#"{"path":"new","content":"ha"#;
    let broken_off = Reply::stream(sse([chunk(json!({ "tool_calls": cut(half) }), None)]));
    let (outcome, provider, stage) = outcome_of(
        Api::OpenAi,
        [
            calls(cut(half), "length"),
            calls(cut(half), "tool_calls"),
            calls(cut(""), "length"),
            broken_off,
        ],
    );
    assert_eq!((outcome.reason, stage.held()), (Reason::Completed, 0));
    assert_eq!(tool_messages(&provider).iter().filter(|told| told.contains("cut off")).count(), 3);
    assert_eq!(provider.bodies()[3], provider.bodies()[4], "one that broke off is asked for again");
    let (outcome, provider, stage) = outcome_of(
        Api::Anthropic,
        [Reply::call("write_file", half), Reply::call("no such.tool", "[1]")],
    );
    assert_eq!((outcome.reason, stage.held()), (Reason::Completed, 0));
    assert_has!(provider.messages(), "cut off", "no tool named");
}

#[test]
fn reasoning_goes_back_unchanged_and_in_order_after_a_restart() {
    let call = json!({ "index": 0, "id": "x", "function": { "name": "tree", "arguments": "{}" }, "extra_content": { "google": { "thought_signature": "c2ln" } } });
    let detail = |more: Value| json!({ "reasoning_details": [more] });
    let deltas = [
        json!({ "reasoning_content": "Hm, " }),
        json!({ "reasoning_content": "so." }),
        detail(json!({ "type": "reasoning.text", "index": 0, "text": "a" })),
        detail(json!({ "type": "reasoning.text", "index": 0, "text": "b", "signature": "s" })),
        json!({ "tool_calls": [call] }),
    ];
    let stream =
        sse(deltas.map(|delta| chunk(delta, None))) + &sse([chunk(json!({}), Some("tool_calls"))]);
    let (world, provider) = (World::new(), Provider::new(Api::OpenAi, [Reply::stream(stream)]));
    provider.run(&world, &["go"]).ok();
    provider.run(&world, &["again", "--session", "s"]).ok();
    let answer = &provider.messages()[2];
    assert_eq!(
        (&answer["reasoning_content"], &answer["tool_calls"][0]["extra_content"]),
        (&json!("Hm, so."), &call["extra_content"])
    );
    assert_eq!(
        answer["reasoning_details"],
        json!([{ "type": "reasoning.text", "index": 0, "text": "ab", "signature": "s" }])
    );

    let thinking = |text: &str, signature: &str| {
        let deltas = vec![
            json!({ "type": "thinking_delta", "thinking": text }),
            json!({ "type": "signature_delta", "signature": signature }),
        ];
        (json!({ "type": "thinking", "thinking": "" }), deltas)
    };
    let (redacted, tool) = (
        json!({ "type": "redacted_thinking", "data": "eA==" }),
        json!({ "type": "tool_use", "id": "t", "name": "tree", "input": {} }),
    );
    let stream = blocks(
        vec![
            thinking("", "one"),
            (redacted.clone(), vec![]),
            thinking(" Hm\n", "two"),
            (tool.clone(), vec![]),
        ],
        "tool_use",
    );
    let other = Provider::new(Api::Anthropic, [Reply::stream(stream)]);
    other.run(&world, &["switch", "--session", "s", "--model", "anthropic/test"]).ok();
    other.run(&world, &["again", "--session", "s"]).ok();
    let signed =
        |text, signature| json!({ "type": "thinking", "thinking": text, "signature": signature });
    assert_eq!(
        other.messages()[7]["content"],
        json!([signed("", "one"), redacted, signed(" Hm\n", "two"), tool])
    );
    assert!(!other.messages().to_string().contains("Hm, so."));
}

#[test]
fn an_error_in_the_stream_is_retried_and_the_text_starts_again() {
    let error = json!({ "type": "error", "error": { "type": "overloaded_error", "message": "Overloaded" } });
    for api in Api::ALL {
        let (text, error) = match api {
            Api::OpenAi => (chunk(json!({ "content": "Half" }), None), error.clone()),
            Api::Responses => (
                json!({ "type": "response.output_text.delta", "output_index": 0, "delta": "Half" }),
                json!({ "type": "response.failed", "response": { "error": { "code": "server_error", "message": "Overloaded" } } }),
            ),
            Api::Anthropic | Api::Claude => (
                json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": "Half" } }),
                error.clone(),
            ),
        };
        let replies = [Reply::stream(sse([text.clone(), error])), Reply::stream(sse([text]))];
        let provider = Provider::new(api, replies);
        let stage = provider.stage(cell());
        let shown = Arc::new(Mutex::new(String::new()));
        let listener = Arc::clone(&shown);
        let running = stage.session().run().message("go").on_event(move |event| match event.kind {
            EventKind::Text { text, .. } => listener.lock().unwrap().push_str(&text),
            EventKind::Restarted { .. } => listener.lock().unwrap().push('|'),
            _ => {}
        });
        let outcome = Cell::wait(running.into_future()).unwrap();
        assert_eq!((outcome.message.as_deref(), provider.requests()), (Some("done"), 3));
        // In a cluster, text that is live may not arrive.
        let shown = shown.lock().unwrap();
        assert_eq!(shown.rsplit('|').next(), Some("done"));
        assert!(in_cluster() || *shown == "Half|Half|done", "{shown}");
    }
    let (outcome, ..) = outcome_of(Api::OpenAi, vec![Reply::stream("data: [DONE]\n\n"); 3]);
    assert_has!(outcome.error.unwrap(), "broke off", "3 attempts");
    let (outcome, ..) =
        outcome_of(Api::OpenAi, [Reply::Raw(200, "content-type: text/html\r\n", "<html>".into())]);
    assert_has!(outcome.error.unwrap(), "OPENAI_BASE_URL");
}

#[test]
fn odd_framing_is_parsed_at_any_chunk_boundary() {
    let text = |text: &str| chunk(json!({ "content": text }), None);
    let stream = format!(
        "\u{feff}: hello\r\n\r\ndata:\r\n\r\ndata:{}\r\n\r\ndata: {}\n\ndata: {{\"choices\":[]}}\n\n: again\ndata: {}\r\rdata: {}",
        text("é→"),
        chunk(json!({ "content": null, "tool_calls": null }), None),
        text("😀"),
        chunk(json!({}), Some("stop"))
    );
    for size in [1, 2, 3, 7, 1000] {
        let stream = stream.clone();
        let web = Web::new(move |_, wire| {
            wire.socket().set_nodelay(true)?;
            wire.start(200, "transfer-encoding: chunked\r\n")?;
            stream.as_bytes().chunks(size).chain([&[][..]]).try_for_each(|piece| {
                wire.write_all(
                    &[format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat(),
                )
            })
        });
        let stage = Provider { api: Api::OpenAi, web }.stage(cell());
        assert_eq!(run(&stage.session(), "go").message.as_deref(), Some("é→😀"));
    }
}

#[test]
fn statuses_wait_retry_or_fail() {
    let error = |kind: &str| {
        json!({ "error": { "type": kind, "code": kind, "message": "said test-key-0123" } })
            .to_string()
    };
    for api in Api::ALL {
        let start = Instant::now();
        let (outcome, ..) = outcome_of(
            api,
            [
                Reply::Raw(429, "retry-after: 2\r\n", error("rate_limit_error")),
                Reply::Raw(529, "retry-after-ms: 1\r\n", "busy".into()),
            ],
        );
        assert!(outcome.reason == Reason::Completed && start.elapsed() >= Duration::from_secs(2));
        let lasting = [
            (400, "", "invalid_request_error"),
            (429, "", "insufficient_quota"),
            (429, "", "enforced_spend_limit_reached"),
            (401, "", "authentication_error"),
            (429, "retry-after: 86400\r\n", "rate_limit_error"),
        ];
        for (status, headers, kind) in lasting {
            let (outcome, provider, _) =
                outcome_of(api, [Reply::Raw(status, headers, error(kind))]);
            assert_eq!((outcome.reason, provider.bodies().len()), (Reason::Failed, 1));
            assert_has!(outcome.error.unwrap(), status.to_string(), kind, "said [secret]");
        }
    }
}

#[test]
fn a_stream_that_stalls_times_out() {
    let (outcome, ..) = outcome_of(
        Api::OpenAi,
        [
            Reply::Stall(": wait\n\n".into()),
            Reply::Stall(sse([chunk(json!({ "content": "Half" }), None)])),
            Reply::Stall(String::new()),
        ],
    );
    assert_has!(outcome.error.unwrap(), "sent nothing for 2s", "stall_timeout", "3 attempts");
}

#[test]
fn the_stream_of_a_real_llama_cpp_server_gives_its_call() {
    let (outcome, provider, _) =
        outcome_of(Api::OpenAi, [Reply::stream(include_str!("llama-cpp-tool-call.sse"))]);
    let call = &provider.messages()[2]["tool_calls"][0];
    assert_eq!(
        (outcome.reason, &call["id"], &call["function"]["name"]),
        (Reason::Completed, &json!("6DXMxK5s2WEecWxQN3jGl8QnJTVHFbbV"), &json!("read_file"))
    );
    assert_has!(call["function"]["arguments"], "path");
}

/// It numbers no items, and gives a call no id of its own.
#[test]
fn the_response_of_a_real_llama_cpp_server_gives_its_calls() {
    let provider =
        Provider::new(Api::Responses, [Reply::stream(include_str!("llama-cpp-response.sse"))]);
    let stage = provider.stage(World::new().file("a.txt", "A").mount(Held));
    assert_eq!(run(&stage.session(), "go").reason, Reason::Completed);
    assert_eq!(provider.messages().to_string().matches(r#""output":"A""#).count(), 2);
}

/// A provider that sends `beat` every 50 ms, so many times, and then `rest`.
fn beating(api: Api, beat: String, beats: usize, rest: String) -> Provider {
    let web = Web::new(move |request, wire| {
        if request.method == "GET" {
            return wire.reply(404, "", b"");
        }
        wire.start(200, "")?;
        for _ in 0..beats {
            wire.write_all(beat.as_bytes())?;
            std::thread::sleep(Duration::from_millis(50));
        }
        wire.write_all(rest.as_bytes())
    });
    Provider { api, web }
}

#[test]
fn pings_and_comments_keep_a_thinking_model_alive() {
    let answer = blocks(vec![(json!({ "type": "text", "text": "At last." }), vec![])], "end_turn");
    for beat in [sse([json!({ "type": "ping" })]), ": keep-alive\n\n".into()] {
        let provider = beating(Api::Anthropic, beat, 60, answer.clone());
        let stage = provider.stage(cell());
        let outcome = run(&stage.session(), "go");
        assert_eq!((outcome.message.as_deref(), provider.requests()), (Some("At last."), 1));
    }
}

#[test]
fn empty_deltas_do_not_keep_a_stream_alive_for_ever() {
    let beat = sse([chunk(json!({ "role": "assistant", "content": "" }), None)]);
    let provider = beating(Api::OpenAi, beat, usize::MAX, String::new());
    let stage = provider.stage(World::new().configured("sessions.stall_timeout = '500ms'", Held));
    assert_has!(
        run(&stage.session(), "go").error.unwrap(),
        "only keep-alives for 6s",
        "stall_timeout"
    );
}

#[test]
fn names_in_pieces_calls_without_arguments_and_half_surrogates() {
    let piece = |id: &str, name: &str, arguments: &str| json!({ "index": 0, "id": id, "function": { "name": name, "arguments": arguments } });
    let (bare, deep) = (piece("", "tree", ""), piece("", "tree", r#"{"depth":1}"#));
    let together =
        Reply::stream(sse([chunk(json!({ "tool_calls": [bare, deep] }), Some("tool_calls"))]));
    let apart = calls(json!([bare, bare, piece("", "", r#"{"depth":1}"#)]), "tool_calls");
    let (_, provider, _) = outcome_of(
        Api::OpenAi,
        [
            calls(json!([piece("x", "read_", ""), piece("", "file", r#"{"path":"a"}"#)]), "stop"),
            together,
            apart,
        ],
    );
    let told = tool_messages(&provider);
    assert!(
        told[0] == "A" && told.len() == 5 && told.iter().all(|told| !told.starts_with("Error")),
        "{told:?}"
    );
    let (outcome, provider, _) =
        outcome_of(Api::Anthropic, [Reply::call("grep", r#"{"pattern":"\ud83d"}"#)]);
    assert_eq!(
        (outcome.reason, &provider.messages()[1]["content"][0]["input"]),
        (Reason::Completed, &json!({}))
    );
}
