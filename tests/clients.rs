//! The official Python and TypeScript clients list and call every tool, over stdio and HTTP.

use std::{collections::BTreeSet, path::PathBuf, process::Command, sync::LazyLock};

use crate::{serve::Served, support::*};

pub(crate) static INSTALLED: LazyLock<PathBuf> = LazyLock::new(|| {
    Ran::of(
        Command::new(repository().join("scripts/install-clients"))
            .env("CARGO_TARGET_DIR", target_dir()),
        b"",
    )
    .ok();
    target_dir().join("clients")
});

fn calls_every_tool(client: impl FnOnce(&World) -> Command, version: &str, over_http: bool) {
    let world = World::new().file("pic", b"\x89PNG\r\n\x1a\n");
    // The guest waits after its report: a client may drop one that arrives with the result.
    let steps = json!({ "steps": [["progress", 1, 2, "half"], ["sleep", 200]] });
    let calls = [
        ("write_file", json!({ "path": "src/a.txt", "content": "one\n" }), "Wrote 4 bytes"),
        (
            "edit_file",
            json!({ "path": "src/a.txt", "edits": [{ "old": "one", "new": "two" }] }),
            "1 replacement",
        ),
        ("read_file", json!({ "path": "src/a.txt" }), "two"),
        ("read_file", json!({ "path": "pic" }), "image/png"),
        ("glob", json!({ "pattern": "**/*.txt" }), "src/a.txt"),
        ("grep", json!({ "pattern": "two" }), "src/a.txt:1:two"),
        ("tree", json!({}), "└─ a.txt"),
        ("store_put", json!({ "store": "memory", "key": "k", "value": { "n": [1] } }), "Saved"),
        ("store_get", json!({ "store": "memory", "key": "k" }), r#""value":{"n":[1]}"#),
        ("store_list", json!({ "store": "memory" }), r#""key":"k""#),
        ("store_delete", json!({ "store": "memory", "key": "k" }), "Deleted"),
        ("bash", json!({ "command": "rev src/a.txt" }), "owt"),
        ("read_skill", json!({ "skill_name": "csv-profile" }), "Profile a table"),
        ("look", steps, "[null,null]"),
        ("read_file", json!({ "path": "nope" }), r#""isError":true"#),
    ];
    let plan: Value = calls.iter().map(|(tool, arguments, _)| json!([tool, arguments])).collect();
    let skills = repository().join("examples/skills");
    let server = [
        World::BINARY,
        "mcp",
        "--mount",
        ".:rw",
        "--plugin",
        PROBE,
        "--skills",
        skills.to_str().unwrap(),
    ];
    let token = "a-token-for-the-tests";
    let served = over_http.then(|| {
        Served::start(
            &world,
            world.command(&["serve"]).args(&server[2..]).env("TOOLCELL_TOKEN", token),
        )
    });
    let mut client = client(&world);
    match &served {
        Some(served) => {
            client.args([plan.to_string(), format!("{}/mcp", served.url), token.into()])
        }
        None => client.arg(plan.to_string()).args(server),
    };
    let seen: Value = serde_json::from_str(&Ran::of(&mut client, b"").ok()).unwrap();

    assert_eq!(seen["version"], version);
    for (index, (_, _, expected)) in calls.iter().enumerate() {
        assert_has!(seen["results"][index], *expected);
    }
    let listed: BTreeSet<_> = seen["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["name"].as_str().unwrap())
        .collect();
    let probe_s_others = ["bare", "emit", "misbehave", "read_many", "run", "snoop"];
    assert_eq!(listed, calls.iter().map(|(tool, ..)| *tool).chain(probe_s_others).collect());
    // The output of `bash` may have been reported before it.
    let last = seen["progress"].as_array().unwrap().last().unwrap();
    assert_eq!((last[1].as_f64(), &last[2]), (Some(2.0), &json!("half")));
    assert_eq!(world.text("src/a.txt"), "two\n");
}

#[test]
fn python() {
    let client = |world: &World| {
        let mut python = world.program(INSTALLED.join("python/bin/python"));
        python.arg(repository().join("tests/clients/client.py"));
        python
    };
    [false, true]
        .into_iter()
        .for_each(|over_http| calls_every_tool(client, "2026-07-28", over_http));
}

#[test]
fn typescript() {
    let client = |world: &World| {
        let mut node = world.program("node");
        node.arg(repository().join("tests/clients/client.cjs"))
            .env("NODE_PATH", INSTALLED.join("node/node_modules"));
        node
    };
    [false, true]
        .into_iter()
        .for_each(|over_http| calls_every_tool(client, "2025-11-25", over_http));
}
