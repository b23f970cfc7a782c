//! `toolcell run` and `toolcell session`, as a user meets them.

use std::process::Stdio;

use super::*;

#[test]
fn a_run_works_in_the_sandbox_streams_and_ends_with_the_diff() {
    for api in Api::ALL {
        let world = World::new().file("README.md", "old\n");
        let edit = json!({ "path": "README.md", "edits": [{ "old": "old", "new": "new" }] });
        let replies = [
            Reply::call("read_file", json!({ "path": "README.md" })),
            Reply::call("edit_file", edit),
            Reply::text("All done."),
        ];
        let provider = Provider::new(api, replies);
        let ran = provider.run(&world, &["update it", "--mount", "."]);
        assert_has!(
            ran.stderr,
            "Session s,",
            "→ read_file",
            "completed: 3 turns, 30 tokens in (18 cached) and 6 out",
            if in_cluster() { "works on a copy" } else { "holds changes to 1 path" }
        );
        assert!(ran.stdout.starts_with("All done.\ndiff --git"), "{ran:?}");
        assert_eq!(world.text("README.md"), "old\n");
        world.git_apply(ran.ok().as_bytes());
        assert_eq!(world.text("README.md"), "new\n");

        assert_has!(provider.run(&world, &["and now?", "--session", "s"]).ok(), "done");
        assert_has!(provider.bodies()[3], "You are an agent", "update it", "All done.", "and now?");
        assert_has!(world.cli(&["session", "list"]).ok(), "s  completed  default  4", "update it");
        assert_has!(
            world.cli(&["session", "show", "s"]).ok(),
            "message from local:\n    update it",
            "call call_0 of read_file",
            "turn 4"
        );
        provider.run(&world, &["--session", "s"]).ok();
        assert_eq!(provider.bodies().len(), 4, "there was nothing left to ask");

        world.cli(&["session", "rm", "s"]).ok();
        assert_eq!(world.cli(&["session", "list"]).ok(), "");
    }
}

#[test]
fn anthropic_is_told_what_to_cache_and_the_prefix_stays_the_same() {
    let provider =
        Provider::new(Api::Anthropic, [Reply::call("tree", "{}"), Reply::call("tree", "{}")]);
    provider.run(&World::new(), &["go"]).ok();
    let [first, _, third] = &provider.bodies()[..] else { panic!() };
    assert_eq!((&first["system"], &first["tools"]), (&third["system"], &third["tools"]));
    let is_marked = |list: &Value| {
        list.as_array().unwrap().last().unwrap()["cache_control"]["type"] == "ephemeral"
    };
    assert!(
        [
            &third["system"],
            &third["tools"],
            &third["messages"][2]["content"],
            &third["messages"][4]["content"]
        ]
        .into_iter()
        .all(is_marked)
    );
}

#[test]
fn without_a_mount_it_keeps_a_sandbox_of_its_own_and_can_print_json() {
    let (world, provider) = (
        World::new(),
        Provider::new(
            Api::OpenAi,
            [Reply::call("write_file", json!({ "path": "a", "content": "1" }))],
        ),
    );
    let utf16 = Vec::from_iter("\u{feff}écris\r\n".encode_utf16().flat_map(u16::to_le_bytes));
    let stdout = Ran::of(&mut provider.command(&world, &["-", "--json"]), &utf16).ok();
    let lines =
        Vec::from_iter(stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let mut types = Vec::from_iter(lines.iter().map(|line| line["type"].as_str().unwrap()));
    let texts = lines
        .iter()
        .filter(|line| line["type"] == "text")
        .map(|line| line["text"].as_str().unwrap());
    // A cluster joins the pieces that come quickly.
    assert!(in_cluster() || texts.clone().count() == 2);
    assert_eq!(String::from_iter(texts), "done");
    types.dedup();
    assert_eq!(
        types,
        ["message", "started", "answer", "calling", "result", "text", "answer", "ended", "outcome"]
    );
    assert_eq!(
        (&lines[0]["text"], &lines.last().unwrap()["message"]),
        (&json!("écris\r\n"), &json!("done"))
    );
    assert_eq!(world.cli(&["call", "read_file", r#"{"path":"a"}"#, "--sandbox", "s"]).ok(), "1");
}

#[test]
fn mistakes_are_named_and_leave_no_session() {
    let (world, provider) = (World::new(), Provider::new(Api::OpenAi, []));
    let bare = |arguments: &[&str]| {
        let mut command = world.command(arguments);
        for name in ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"] {
            command.env_remove(name);
        }
        Ran::of(&mut command, b"")
    };
    assert_has!(bare(&["run", "go"]).fails(2), "has no model", "--model");
    assert_has!(bare(&["run", "go", "--model", "gpt"]).fails(2), "openai/NAME");
    assert_has!(bare(&["run", "go", "--model", "anthropic/x"]).fails(2), "ANTHROPIC_API_KEY");
    assert_has!(provider.run(&world, &[" "]).fails(2), "blank");
    assert_has!(provider.run(&world, &["go", "--attach", "nope"]).fails(2), "can't attach nope");
    assert_has!(
        provider.run(&world, &["go", "--agent", "defualt"]).fails(2),
        "did you mean `default`"
    );
    assert_has!(
        provider.run(&world, &["go", "--replay", "../secret"]).fails(2),
        if in_cluster() { "without [cluster]" } else { "no provider's events" }
    );
    assert_has!(provider.run(&world, &["go", "--session", "nope"]).fails(1), "no session `nope`");
    assert_has!(world.cli(&["session", "show", "../x"]).fails(1), "can't name a session");
    assert_eq!((world.cli(&["session", "list"]).ok(), provider.bodies().len()), (String::new(), 0));

    world.cli(&["call", "tree", "--sandbox", "s"]).ok();
    assert_has!(provider.run(&world, &["go"]).fails(2), "there is a sandbox `s` already");
    provider.run(&world, &["go", "--sandbox", "s"]).ok();
    assert_has!(provider.run(&world, &["go"]).fails(2), "--session s continues it");
    assert_has!(
        provider.run(&world, &["go", "--session", "s", "--sandbox", "other"]).fails(2),
        "does not work in the sandbox"
    );
    assert_has!(
        provider.run(&world, &["lost?", "--session", "s", "--model", "x"]).fails(2),
        "no model `x`"
    );
    assert!(!world.shown("s").to_string().contains("lost?"));
}

#[test]
fn the_config_shapes_an_agent_and_its_mistakes_are_named() {
    let provider = Provider::new(Api::OpenAi, []);
    let with = |toml: &str| provider.run(&World::new().with_config(toml), &["go"]);
    with("[agents.default]\nprompt = false\ntools = []\nmax_tokens = 7\noptions = { temperature = 0.5 }").ok();
    let body = provider.bodies().remove(0);
    assert_eq!(body["messages"], json!([{ "role": "user", "content": "go" }]));
    assert_eq!(
        (&body["tools"], &body["max_tokens"], &body["temperature"]),
        (&Value::Null, &json!(7), &json!(0.5))
    );

    assert_has!(with("[agents.default]\nprompt = ' '").fails(2), "blank", "prompt = false");
    assert_has!(with("[agents.other]\nmodel = 'openai/x'").fails(2), "the agent `other`", "blank");
    assert_has!(
        with("\n[agents.default]\nmax_turn = 3").fails(2),
        "line 3",
        "did you mean `max_turns`"
    );
    assert_has!(with("[sessions]\nwait = 'soon'").fails(2), "not a time");
    assert_has!(with("[agents.default]\nsubagents = ['x']").fails(2), "no agent `x`");
    assert_has!(with("[agents.default]\nmcp_servers = ['x']").fails(2), "[connections.x]");
    assert_has!(
        with("[agents.default]\noptions = { stream = false }").fails(2),
        "`stream` can't be"
    );
    assert_has!(
        with("[agents.default]\ntools = ['read_fiel']").fails(2),
        "did you mean `read_file`"
    );
    assert_has!(with("[agents.default]\napprove = ['bsah']").fails(2), "`approve`", "`bsah`");
    assert_has!(with("[agents.default]\napprove = ['up__pay']").fails(2), "`mcp_servers`");
    let idle = "[agents.default]\napprove = ['other']\n[agents.other]\nprompt = false";
    assert_has!(with(idle).fails(2), "no tool named `other`");
    with("[agents.default]\napprove = ['fetch', 'read_skill', 'attachment_promote']").ok();
}

#[test]
fn a_session_is_managed_without_the_plugins_that_its_agent_names() {
    let world = World::new().with_config("[agents.default]\napprove = ['misbehave']");
    world.cli(&["session", "list"]).ok();
    world.cli(&["tenant", "add", "acme"]).ok();
}

#[test]
fn ctrl_c_or_another_process_cancels_and_the_session_goes_on() {
    let slow_call = Reply::call("bash", json!({ "command": "echo 1 > lost; sleep 100" }));
    let slow_answer =
        Reply::Stall(provider::sse([provider::chunk(json!({ "content": "Half" }), None)]));
    for (reply, sign, by_signal) in [
        (slow_answer, "\"text\":\"Half", true),
        (slow_call.clone(), "calling", true),
        (slow_call, "calling", false),
    ] {
        let (world, provider) = (World::new(), Provider::new(Api::OpenAi, [reply]));
        let mut child = provider
            .command(&world, &["go", "--json"])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut lines =
            std::io::BufRead::lines(std::io::BufReader::new(child.stdout.take().unwrap()))
                .map(Result::unwrap);
        lines.find(|line| line.contains(sign)).unwrap();
        assert_eq!(world.shown("s")["status"], "running");
        if !in_cluster() {
            assert_has!(
                provider.run(&world, &["me too", "--session", "s"]).fails(1),
                "another process is running"
            );
        }
        assert_has!(world.cli(&["session", "rm", "s"]).fails(1), "cancel it first");
        match by_signal {
            true => Ran::of(
                world.program("sh").args(["-c", "kill -INT $0", &child.id().to_string()]),
                b"",
            )
            .ok(),
            false => world.cli(&["session", "cancel", "s"]).ok(),
        };
        assert_has!(lines.last().unwrap(), r#""reason":"cancelled""#);
        assert_eq!(child.wait().unwrap().code(), Some(1));
        assert_eq!(
            provider.run(&world, &["carry on", "--session", "s"]).ok(),
            "done\n",
            "and no file in the diff"
        );
        assert_has!(provider.messages(), "go", "carry on");
    }
}

#[test]
fn a_session_of_a_newer_format_is_refused_untouched() {
    let (world, provider) = (World::new(), Provider::new(Api::OpenAi, []));
    provider.run(&world, &["go"]).ok();
    let db = rusqlite::Connection::open(world.home.join("state.db")).unwrap();
    db.execute(r#"UPDATE thread_entries SET entry = '{"format":99}' WHERE number = 0"#, [])
        .unwrap();
    let entries = || {
        db.query_row("SELECT count(*) FROM thread_entries", [], |row| row.get::<_, u32>(0)).unwrap()
    };
    let before = entries();
    assert_has!(provider.run(&world, &["more", "--session", "s"]).fails(1), "format 99", "upgrade");
    assert_has!(world.cli(&["session", "list"]).stderr, "warning", "format 99");
    assert_eq!(entries(), before);
}
