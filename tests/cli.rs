//! The command line.

use crate::support::*;

#[test]
fn data_goes_to_stdout_and_all_else_to_stderr() {
    let world = World::new();
    let written = world.cli(&[
        "call",
        "write_file",
        r#"{"path":"f","content":"a\u001b[2Jb"}"#,
        "--mount",
        ".",
    ]);
    assert_has!(written.stderr, "note: The change is held");
    assert_eq!(written.ok(), "Wrote 6 bytes to f.\n");
    assert_eq!(
        world.cli(&["call", "read_file", r#"{"path":"f"}"#, "--mount", "."]).ok(),
        "a\x1b[2Jb"
    );
    assert_has!(
        world.cli(&["call", "read_file", r#"{"path":"\u001b[2J"}"#]).fails(1),
        r"error: `\u{1b}[2J` does not exist"
    );
    assert_eq!(
        world
            .cli(&["call", "emit", r#"{"kind":"file","text":"a/b","times":2}"#, "--plugin", PROBE])
            .ok(),
        "\x07\x07"
    );
}

#[test]
fn misuse_exits_with_2() {
    let world = World::new().file("f", "");
    for (arguments, named) in [
        (&["call", "nope"][..], "no tool named `nope`"),
        (&["call", "tree", "{path: 1}"], "not JSON"),
        (&["call", "tree", "--mount", "missing"], "not a directory"),
        (&["call", "tree", "--mount", "f"], "not a directory"),
        (&["call", "tree", "--mount", ".:wr"], "DIR:rw"),
        (&["call", "tree", "--timeout", "0"], "above zero"),
        (&["call", "tree", "--sandbox", "a b"], "can't name a sandbox"),
        (&["store", "prune", "memory"], "--max-entries"),
    ] {
        assert_has!(world.cli(arguments).fails(2), named);
    }
}

#[test]
fn json_gives_the_mcp_result_and_spills() {
    let world = World::new();
    let emit = |kind: &str, flags: &[&str]| {
        let arguments = json!({ "kind": kind, "text": "x", "times": 50_000 }).to_string();
        world.cli(&[&["call", "emit", &arguments, "--plugin", PROBE], flags].concat())
    };
    assert_eq!(emit("text", &[]).ok().len(), 50_000);
    let result: Value = serde_json::from_str(&emit("text", &["--json"]).ok()).unwrap();
    assert_has!(result["content"][1]["text"], "__tool_chain_spill__/");
    let failed = emit("error", &["--json"]);
    assert_eq!(
        (failed.code, &serde_json::from_str::<Value>(&failed.stdout).unwrap()["isError"]),
        (1, &json!(true))
    );
}

#[test]
fn arguments_come_from_stdin_in_any_marked_encoding() {
    let world = World::new().file("é", "found");
    let text = "\u{FEFF}{\"path\": \"é\"}\r\n";
    let call = |stdin: &[u8]| {
        Ran::of(&mut world.command(&["call", "read_file", "-", "--mount", "."]), stdin)
    };
    assert_eq!(call(text.as_bytes()).ok(), "found");
    assert_eq!(
        call(&text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).ok(),
        "found"
    );
    assert_has!(call(b"{\"path\": \"\xe9\"}").fails(2), "not UTF-8");
    assert_has!(call(&vec![b' '; 40 << 20]).fails(1), "limits.arguments");
}

#[test]
fn a_sandbox_remembers_its_mount_until_it_is_removed() {
    let world = World::new().file("f", "host");
    world
        .cli(&[
            "call",
            "write_file",
            r#"{"path":"g","content":""}"#,
            "--sandbox",
            "work",
            "--mount",
            ".",
        ])
        .ok();
    assert_eq!(
        world.cli(&["call", "glob", r#"{"pattern":"*"}"#, "--sandbox", "work"]).ok(),
        "f\ng\n"
    );
    assert_has!(
        world.cli(&["call", "tree", "--sandbox", "work", "--mount", ".:rw"]).fails(2),
        "in another mode"
    );
    assert_eq!(
        world.cli(&["sandbox", "list"]).ok(),
        format!("work  held  1  {}\n", world.dir.canonicalize().unwrap().display())
    );
    world.cli(&["sandbox", "rm", "work"]).ok();
    assert_eq!(
        (world.cli(&["sandbox", "list"]).ok(), world.text("f")),
        (String::new(), "host".into())
    );
    assert_has!(world.cli(&["sandbox", "rm", "work"]).fails(1), "no sandbox named `work`");
}

#[test]
fn store_commands_share_values_with_the_tools() {
    let world = World::new();
    let store =
        |arguments: &[&str]| world.cli(&[&["store"], arguments, &["--project", "p"]].concat());
    store(&["put", "memory", "a", "-1"]).ok();
    world
        .cli(&[
            "call",
            "store_put",
            r#"{"store":"memory","key":"b","value":null}"#,
            "--project",
            "p",
        ])
        .ok();
    assert_eq!(
        [store(&["get", "memory", "a"]).ok(), store(&["get", "memory", "b"]).ok()],
        ["-1\n", "null\n"]
    );
    assert_has!(
        world.cli(&["store", "get", "memory", "a"]).fails(1),
        "no `a`",
        "project `default`"
    );
    assert_has!(
        world.cli(&["call", "store_get", r#"{"store":"memory","key":"a"}"#, "--project", "q"]).ok(),
        "false"
    );
    assert_has!(store(&["put", "memory", "c", "text"]).fails(1), "double quotes");

    let entry: Value =
        serde_json::from_str(&store(&["get", "memory", "a", "--json"]).ok()).unwrap();
    store(&["put", "memory", "a", "2", "--if-absent"]).fails(1);
    store(&["put", "memory", "a", "[\n2]", "--if-version", entry["version"].as_str().unwrap()])
        .ok();
    store(&["put", "memory", "a", "3", "--if-version", entry["version"].as_str().unwrap()])
        .fails(1);
    let listed = |flags: &[&str]| {
        store(&[&["list", "memory"], flags].concat())
            .ok()
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()["value"].take())
            .collect::<Value>()
    };
    assert_eq!(
        [listed(&[]), listed(&["--limit", "1"]), listed(&["--prefix", "b"])],
        [json!([[2], null]), json!([[2]]), json!([null])]
    );
    assert_eq!(store(&["prune", "memory", "--max-entries", "1"]).ok(), "1\n");
    store(&["delete", "memory", "a"]).ok();
    assert_eq!(listed(&[]), json!([]));
}

#[test]
fn tools_are_listed_with_a_plugin_s_beside_a_broken_one() {
    let world = World::new().file("broken.wasm", "");
    let listed = world.cli(&["tools", "--plugin", HELLO, "--plugin", "broken.wasm"]);
    assert_has!(listed.stderr, "warning: the plugin `broken`");
    assert_has!(
        listed.ok(),
        "hello         hello  reads   Greet someone by name.\n",
        "write_file    files  writes"
    );
}

#[test]
fn a_command_refuses_the_shared_flags_that_it_would_not_act_on() {
    for line in [
        "warm --mount .",
        "warm --timeout 1",
        "tools --timeout 1",
        "skill list --timeout 1",
        "skill list --plugin a.wasm",
    ] {
        let words = Vec::from_iter(line.split(' '));
        assert_has!(
            World::new().cli(&words).fails(2),
            "unexpected argument",
            words[words.len() - 2]
        );
    }
}
