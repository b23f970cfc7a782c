//! The MCP server, on the wire.

pub(crate) mod catalog;
mod input;
pub(crate) mod upstream;

use std::{fs, process::Stdio};

use crate::support::*;

const PROBING: [&str; 9] = [
    "mcp",
    "--mount",
    ".:rw",
    "--plugin",
    PROBE,
    "--grant",
    "probe.files=write",
    "--grant",
    "probe.stores=notes",
];

#[test]
fn the_first_ever_listing_waits_for_no_compilation() {
    let world = World::new().file("c.toml", "limits.compile_timeout = '1ms'");
    let mut command = world.command(&["mcp", "--config", "c.toml"]);
    let mut mcp = Mcp::start(command.env_remove("TOOLCELL_CACHE"));
    assert!(!world.home.join("cache").exists());
    let tools = mcp.request("tools/list", json!({}))["result"]["tools"].take();
    let read_only = |name: &str| {
        &tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap()["annotations"]
            ["readOnlyHint"]
    };
    assert_eq!(
        (tools.as_array().unwrap().len(), read_only("grep"), read_only("edit_file")),
        (11, &json!(true), &json!(false))
    );
    assert!(
        !["$ref", "$defs", "anyOf", "\"null\""]
            .iter()
            .any(|keyword| tools.to_string().contains(keyword))
    );
}

#[test]
fn stdout_carries_only_json_rpc() {
    let world = World::new();
    let log = fs::File::create(world.beside("log")).unwrap();
    let mut mcp =
        Mcp::start(world.command(&PROBING).env("TOOLCELL_LOG", "trace").stderr(Stdio::from(log)));
    assert_eq!(
        mcp.call("run", json!({ "steps": [["print", "stray\n"], ["log", "logged\u{1b}[2J"]] }))["isError"],
        false
    );
    drop(mcp.child.stdin.take());
    assert_eq!(mcp.receive(), None);
    assert!(mcp.child.wait().unwrap().success());
    let log = fs::read_to_string(world.beside("log")).unwrap();
    assert_has!(log, r#""stray" plugin="probe""#, "logged");
    assert!(!log.contains('\u{1b}'));
}

#[test]
fn a_cancelled_call_stops_and_is_not_answered() {
    let world = World::new();
    let mut mcp = Mcp::start(world.command(&PROBING).args(["--timeout", "3600"]));
    let id = mcp.send("tools/call", json!({ "name": "misbehave", "arguments": { "how": "spin" }, "_meta": { "progressToken": "t" } }));
    assert_eq!(mcp.receive().unwrap()["params"]["message"], "written");
    mcp.notify("notifications/cancelled", json!({ "requestId": 999 }));
    mcp.notify("notifications/cancelled", json!({ "requestId": id }));
    // A writer, so it can only run once the spinning one has let go.
    assert_eq!(
        mcp.call("run", json!({ "steps": [["readdir", "."]] }))["content"][0]["text"],
        "[[]]"
    );
    drop(mcp.child.stdin.take());
    assert_eq!(mcp.receive(), None);
}

#[test]
fn the_output_of_bash_is_its_progress() {
    let world = World::new();
    let mut mcp = Mcp::start(&mut world.command(&PROBING));
    let arguments = json!({ "command": "echo first; sleep 0.1; echo second >&2; sleep 3600" });
    mcp.send(
        "tools/call",
        json!({ "name": "bash", "arguments": arguments, "_meta": { "progressToken": 1 } }),
    );
    for (done, text) in [(6.0, "first\n"), (13.0, "second\n")] {
        let report = mcp.receive().unwrap()["params"].take();
        assert_eq!(
            (report["progress"].as_f64(), report["message"].as_str()),
            (Some(done), Some(text))
        );
    }
}

#[test]
fn progress_grows_and_cannot_flood() {
    let world = World::new();
    let mut mcp = Mcp::start(&mut world.command(&PROBING));
    let steps: Vec<_> =
        [2, 1].into_iter().chain(2..20_000).map(|done| json!(["progress", done])).collect();
    mcp.send(
        "tools/call",
        json!({ "name": "look", "arguments": { "steps": steps }, "_meta": { "progressToken": 1 } }),
    );
    let reports: Vec<_> =
        std::iter::from_fn(|| mcp.receive().unwrap()["params"]["progress"].as_f64()).collect();
    assert!(
        reports.starts_with(&[2.0, 3.0]) && reports.is_sorted() && reports.len() < 2000,
        "{reports:?}"
    );
}

#[test]
fn results_take_mcp_s_shapes() {
    let world = World::new();
    let mut mcp = Mcp::start(world.command(&PROBING).args(["--timeout", "1"]));
    let emit = |kind: &str, text: &str| json!({ "kind": kind, "text": text, "times": 2 });
    let structured = mcp.call("emit", emit("json", "row"));
    assert_eq!(
        serde_json::from_str::<Value>(structured["content"][0]["text"].as_str().unwrap()).unwrap(),
        structured["structuredContent"]
    );
    assert_eq!(
        mcp.call("emit", emit("file", "image/png"))["content"],
        json!([{ "type": "image", "data": "Bwc=", "mimeType": "image/png" }])
    );
    assert_eq!(
        mcp.call("emit", emit("file", "application/pdf"))["content"][0]["resource"],
        json!({ "uri": "toolcell:///a%20b.bin", "mimeType": "application/pdf", "blob": "Bwc=" })
    );
    for (tool, arguments, named) in [
        ("read_file", json!({}), "path"),
        ("misbehave", json!({ "how": "sleep" }), "1s (the caller's timeout)"),
    ] {
        let result = mcp.call(tool, arguments);
        assert_eq!(result["isError"], true);
        assert_has!(result["content"][0]["text"], named);
    }
    assert_eq!(mcp.request("tools/call", json!({ "name": "nope" }))["error"]["code"], -32602);

    world
        .cli(&["store", "put", "memory", "k", "123456789012345678901234567890", "--mount", "."])
        .ok();
    let unrounded = mcp.call("store_get", json!({ "store": "memory", "key": "k" }));
    assert_has!(unrounded, "123456789012345678901234567890");
    assert_eq!(unrounded.get("structuredContent"), None);
}

#[test]
fn oversized_arguments_get_their_limit_and_the_server_goes_on() {
    let world = World::new();
    let mut mcp = Mcp::start(&mut world.command(&["mcp"]));
    assert_has!(
        mcp.call("write_file", json!({ "path": "f", "content": "x".repeat(17 << 20) })),
        "limits.arguments"
    );
    assert_eq!(mcp.call("tree", json!({}))["content"][0]["text"], "./\n");
}

#[test]
fn the_instructions_say_what_becomes_of_edits() {
    for (mount, said) in [
        (".", "held for the user's review"),
        (".:rw", "written to it at once"),
        (".:ro", "read-only"),
    ] {
        assert_has!(
            Mcp::start(&mut World::new().command(&["mcp", "--mount", mount])).info["instructions"],
            said
        );
    }
}
