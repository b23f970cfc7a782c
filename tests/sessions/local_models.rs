//! Ollama's habits.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::{
    provider::{chunk, sse},
    *,
};

/// As Ollama does, it drops the oldest messages until the rest fit `window`, and refuses PDFs.
/// `reply` gets those that are left. A token is four bytes.
fn ollama(
    window: usize,
    tells_window: bool,
    reply: impl Fn(&[Value]) -> Value + Send + Sync + 'static,
) -> Provider {
    let loaded = json!({ "models": [{ "name": "test:latest", "context_length": window }] });
    let documents = Vec::from_iter(tells_window.then_some(("/api/ps", loaded)));
    Provider::describing(Api::OpenAi, documents, move |request| {
        if request.to_string().contains("file_data") {
            return Reply::bad_request("invalid message format");
        }
        let (system, mut messages) = history(request).as_array().unwrap().split_first().unwrap();
        let tokens =
            |messages: &[Value]| json!([system, request["tools"], messages]).to_string().len() / 4;
        while tokens(messages) > window && messages.len() > 1 {
            messages = &messages[1..];
        }
        let usage =
            json!({ "prompt_tokens": tokens(messages).min(window), "completion_tokens": 1 });
        let last = json!({ "system_fingerprint": "fp_ollama", "choices": [], "usage": usage });
        Reply::stream(sse([chunk(reply(messages), Some("stop")), last]))
    })
}

fn calling(tool: &str, arguments: Value) -> Value {
    json!({ "tool_calls": [{ "index": 0, "id": "x", "function": { "name": tool, "arguments": arguments.to_string() } }] })
}

#[test]
fn a_pdf_is_left_out_and_the_image_beside_it_is_not() {
    let provider = ollama(100_000, true, |_| json!({ "content": "done" }));
    let world = World::new().file("a.pdf", "%PDF-").file("b.png", b"\x89PNG\r\n\x1a\n\0\0");
    assert_eq!(
        provider.run(&world, &["look", "--attach", "a.pdf", "--attach", "b.png"]).ok(),
        "done\n"
    );
    assert_eq!(provider.run(&world, &["and now?", "--session", "s"]).ok(), "done\n");
    assert_has!(provider.messages(), "data:image/png", "a.pdf\\\" is not shown");
}

/// The model writes a file if it no longer sees its task, or a summary of it.
#[test]
fn an_answer_from_part_of_the_request_is_discarded_and_the_context_compacted() {
    for words in [300, 500, 700, 900, 1100] {
        let reads = AtomicUsize::new(0);
        let provider = ollama(2048, true, move |messages| {
            let seen = json!(messages).to_string();
            match () {
                _ if seen.contains("<transcript>") => json!({ "content": "the task" }),
                _ if !seen.contains("the task") => {
                    calling("write_file", json!({ "path": "lost", "content": "" }))
                }
                _ if reads.fetch_add(1, SeqCst) < 6 => {
                    calling("read_file", json!({ "path": "big" }))
                }
                _ => json!({ "content": "done" }),
            }
        });
        let world = World::new().file("big", "word ".repeat(words));
        let agent = agent("main").tools(["read_file", "write_file"]);
        let stage = provider.stage_of(agent, world.mount(Held));
        let outcome = run(&stage.session(), "the task");
        assert_eq!(
            (outcome.message.as_deref(), stage.held()),
            (Some("done"), 0),
            "{words}: {outcome:?}"
        );
    }
}

#[test]
fn a_request_that_can_never_fit_fails_and_names_the_setting_and_so_does_its_replay() {
    for tells_window in [true, false] {
        let provider = ollama(2048, tells_window, |_| json!({ "content": "A guess." }));
        let world = World::new();
        let prompt = "word ".repeat(3000);
        let mut command = provider.command(&world, &[&prompt]);
        let ran = Ran::of(command.env("TOOLCELL_PROVIDER_EVENTS", "1"), b"");
        assert_eq!(ran.code, 1);
        assert_has!(ran.stderr, "read only 2048 tokens", "OLLAMA_CONTEXT_LENGTH");
        let recording = world.home.join("provider-events/s.jsonl");
        let replayed = world.cli(&["run", &prompt, "--replay", recording.to_str().unwrap()]);
        assert_has!(replayed.fails(1), "read only 2048 tokens");
    }
}

#[test]
fn a_long_message_that_fits_is_answered() {
    let provider = ollama(16_384, true, |_| json!({ "content": "done" }));
    let stage = provider.stage_of(agent("main").tools(["read_file"]), World::new().mount(Held));
    let session = stage.session();
    run(&session, "hello");
    assert_eq!(run(&session, "word ".repeat(11_500)).message.as_deref(), Some("done"));
    assert_eq!(provider.requests(), 2);
}
