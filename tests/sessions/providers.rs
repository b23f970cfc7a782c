//! Choosing and setting up a provider.

use super::*;

#[test]
fn one_process_uses_several_providers_of_the_config() {
    let (main, helper) = (
        Provider::new(Api::Claude, [Reply::call("helper", json!({ "prompt": "task" }))]),
        Provider::new(Api::Responses, [Reply::text("from the helper")]),
    );
    let world = World::new().file("key.txt", "\u{feff}test-key-0123\r\n");
    let config = format!(
        "[providers.gateway]\napi = 'Anthropic'\nurl = '{}'\napi_key = '${{GATEWAY_KEY}}'\nheaders = {{ X-Team = 'a ${{TEAM}}' }}
         [providers.second]\napi = 'openai-responses'\nurl = '{}'\napi_key = '${{file:{}}}'
         [providers.unused]\napi = 'openai'\napi_key = '${{NOT_SET}}'
         [agents.default]\nmodel = 'Gateway/claude-test'\nsubagents = ['helper']
         [agents.helper]\nprompt = 'Help.'\nmodel = 'second/org/test'",
        main.base_url(),
        helper.base_url(),
        world.dir.join("key.txt").display()
    );
    let world = world.with_config(&config);
    let mut command = world.command(&["run", "go"]);
    command
        .env("GATEWAY_KEY", "test-key-0123")
        .env("TEAM", "b")
        .env("OPENAI_API_KEY", "not-this-one");
    world.staff(&command, &[]);
    assert_eq!(Ran::of(&mut command, b"").ok(), "done\n");
    assert_has!(main.messages(), "from the helper");
    assert!(main.web.seen().iter().all(|request| request.headers.contains("x-team: a b\n")));
    assert_eq!(helper.bodies()[0]["model"], "org/test");

    let read = world.cli(&["exec", "cat key.txt", "--mount", "."]);
    assert!(read.code != 0 && !read.stdout.contains("test-key"), "{read:?}");
    assert_has!(
        world.cli(&["run", "go", "--model", "unused/x"]).stderr,
        "[providers.unused]",
        "NOT_SET"
    );
    assert_has!(
        world.cli(&["run", "go", "--model", "secnd/x"]).stderr,
        "[providers.secnd]",
        "`second`"
    );
}

#[test]
fn a_mistake_under_providers_is_named() {
    let cases = [
        ("api = 'gemini'", "\"openai-chat\""),
        ("url = 'http://localhost/v1'", "api"),
        ("api = 'openai'\nurl = 'localhost:11434'", "`url` under [providers.own]"),
        ("api = 'openai'", "needs a key"),
        ("api = 'openai'\napi_keys = 'x'", "api_key"),
        ("api = 'openai'\nheaders = { 'a b' = 'x' }", "a header's name"),
        ("api = 'openai'\nheaders = { Host = 'x' }", "`host` can't be set"),
    ];
    for (table, error) in cases {
        let ran = World::new().with_config(&format!("[providers.own]\n{table}")).cli(&["tools"]);
        assert_ne!(ran.code, 0, "{table}");
        assert_has!(ran.stderr, error);
    }
}

#[test]
fn anthropics_custom_headers_are_sent_and_their_secrets_masked() {
    let quoting =
        Reply::Raw(403, "", json!({ "error": { "message": "bad gateway-secret" } }).to_string());
    let provider = Provider::new(Api::Anthropic, [quoting]);
    let run_with = |headers: &str| {
        let world = World::new();
        let mut command = world.command(&["run", "go", "--model", "anthropic/test"]);
        command
            .env("ANTHROPIC_BASE_URL", provider.base_url())
            .env("ANTHROPIC_API_KEY", "test-key-0123");
        world.staff(command.env("ANTHROPIC_CUSTOM_HEADERS", headers), &[]);
        Ran::of(&mut command, b"")
    };
    let ran =
        run_with("X-Gateway-Auth: Bearer gateway-secret\r\n\r\nAnthropic-Version:2023-06-01\n");
    assert_has!(ran.fails(1), "bad [secret]");
    assert_has!(
        provider.web.last().headers,
        "x-gateway-auth: Bearer gateway-secret\n",
        "version: 2023-06-01"
    );
}

#[test]
fn a_line_of_custom_headers_that_is_none_is_refused_and_not_quoted() {
    let world = World::new();
    let mut command = world.command(&["run", "go", "--model", "anthropic/test"]);
    command.env("ANTHROPIC_BASE_URL", Provider::new(Api::Anthropic, []).base_url());
    let ran = Ran::of(command.env("ANTHROPIC_CUSTOM_HEADERS", "only-a-secret"), b"");
    assert_has!(ran.stderr, "ANTHROPIC_CUSTOM_HEADERS", "`Name: value`");
    assert!(!ran.stderr.contains("only-a-secret"));
}

#[test]
fn a_request_with_a_temperature_asks_for_the_version_that_has_one() {
    for (agent, version) in
        [(agent("main"), "2026-10-21"), (agent("main").option("temperature", 0), "2023-06-01")]
    {
        let provider = Provider::new(Api::Claude, []);
        let stage = provider.stage_of(agent, World::new().mount(Held));
        assert_eq!(run(&stage.session(), "go").reason, Reason::Completed);
        assert_has!(provider.web.last().headers, version);
    }
}

#[test]
fn max_tokens_is_the_agents_or_the_models_and_that_is_asked_for_once() {
    let cases = [
        (Api::Claude, agent("main"), 64_000),
        (Api::Claude, agent("main").max_tokens(100), 100),
        (Api::Anthropic, agent("main"), 16_000),
    ];
    for (api, agent, expected) in cases {
        let provider = Provider::new(api, [Reply::call("tree", "{}")]);
        let stage = provider.stage_of(agent, World::new().mount(Held));
        run(&stage.session(), "go");
        assert_eq!(provider.bodies()[1]["max_tokens"], expected);
        assert_eq!(provider.web.count_of("GET"), 1);
    }
}

/// The stand-in counts 12 tokens for each turn, which is four fifths of 15.
#[test]
fn the_context_window_is_the_agents_or_the_one_that_the_server_tells() {
    let listed = |models: Value| ("/v1/models", json!({ "data": models }));
    let cases = [
        (Api::Claude, ("/v1/models/claude-test", json!({ "max_input_tokens": 15 })), true),
        (Api::Claude, ("/v1/models/claude-test", json!({ "max_input_tokens": 0 })), false),
        (Api::OpenAi, listed(json!([{ "id": "model.gguf", "meta": { "n_ctx": 15 } }])), true),
        (
            Api::Responses,
            listed(json!([{ "id": "a" }, { "id": "test", "max_model_len": 15 }])),
            true,
        ),
        (
            Api::OpenAi,
            listed(json!([{ "id": "a", "context_length": 15 }, { "id": "test" }])),
            false,
        ),
    ];
    for (api, document, is_small) in cases {
        for (agent, compacts) in
            [(agent("main"), is_small), (agent("main").context_window(1000), false)]
        {
            let provider = Provider::describing(api, [document.clone()], |_| Reply::text("done"));
            let stage = provider.stage_of(agent, World::new().mount(Held));
            let session = stage.session();
            run(&session, "first");
            run(&session, "second");
            let is_compaction = |event: &EventKind| matches!(event, EventKind::Compacted { .. });
            assert_eq!(events(&session).iter().any(is_compaction), compacts, "{document:?}");
        }
    }
}

#[test]
fn max_tokens_goes_under_the_name_that_the_server_takes() {
    let ollama = Provider::new(Api::OpenAi, []);
    let azure = Provider::answering(Api::OpenAi, |request| match request.get("max_tokens") {
        Some(_) => Reply::bad_request(
            "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
        ),
        None => Reply::text("done"),
    });
    let responses = Provider::new(Api::Responses, []);
    let cases = [
        (ollama, "max_tokens", 2),
        (azure, "max_completion_tokens", 3),
        (responses, "max_output_tokens", 2),
    ];
    for (provider, name, requests) in cases {
        let stage = provider.stage_of(agent("main").max_tokens(99), World::new().mount(Held));
        let session = stage.session();
        run(&session, "first");
        assert_eq!(run(&session, "second").reason, Reason::Completed);
        assert_eq!(
            (&provider.bodies().pop().unwrap()[name], provider.requests()),
            (&json!(99), requests)
        );
    }
}
