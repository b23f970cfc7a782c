//! A running host, when its plugins change.

use std::fs;

use super::*;

fn with_tool(name: &str) -> Vec<u8> {
    raw_guest(&json!({ "tools": [{ "name": name, "input_schema": {} }] }).to_string())
}

#[test]
fn a_call_in_flight_finishes_on_the_old_code_and_a_broken_file_keeps_it() {
    let world = World::new();
    let file = world.beside("changing.wasm");
    fs::copy(PROBE, &file).unwrap();
    let (host, dir) = (
        toolcell::Host::builder().in_memory().cache_dir(cache_dir()).plugin(&file),
        world.dir.clone(),
    );
    let cell = world.cell(host, |sandbox| sandbox.mount(dir, Held));
    assert!(!Cell::wait(cell.host.reload()));

    let in_flight =
        cell.start(steps(json!([["progress", 1], ["wait_for", "go"], ["allocate", 7]])));
    fs::copy(HELLO, &file).unwrap();
    assert!(Cell::wait(cell.host.reload()));
    assert_eq!(cell.err("run", json!({})).kind(), ErrorKind::UnknownTool);
    cell.write("go", "");
    assert_eq!(Cell::wait(in_flight).unwrap().unwrap().text(), "[null,null,7]");

    for broken in [Some(b"\0asm".to_vec()), Some(raw_guest("nonsense")), None] {
        broken.map_or_else(|| fs::remove_file(&file), |bytes| fs::write(&file, bytes)).unwrap();
        assert!(!Cell::wait(cell.host.reload()));
        assert_has!(cell.host.load_errors()[0], "`changing` keeps its old code");
        assert_eq!(cell.ok("hello", json!({ "name": "you" })), "Hello, you!");
    }
    fs::write(&file, with_tool("mended")).unwrap();
    assert!(Cell::wait(cell.host.reload()) && cell.host.load_errors().is_empty());
}

#[test]
fn an_mcp_client_is_told_of_a_changed_an_added_and_a_removed_plugin() {
    let world = World::new().file("own.wasm", with_tool("first"));
    let mut mcp = Mcp::start(&mut world.command(&["mcp", "--plugin", "own.wasm"]));
    assert_eq!(mcp.info["capabilities"]["tools"]["listChanged"], true);
    let mut last_tool_after = |change: &dyn Fn()| {
        mcp.request("ping", json!({}));
        change();
        assert_eq!(mcp.receive().unwrap()["method"], "notifications/tools/list_changed");
        mcp.request("tools/list", json!({}))["result"]["tools"].as_array().unwrap().last().unwrap()
            ["name"]
            .clone()
    };
    assert_eq!(last_tool_after(&|| world.write("own.wasm", with_tool("second"))), "second");
    assert_eq!(last_tool_after(&|| drop(world.cli(&["plugin", "add", HELLO]).ok())), "hello");
    assert_eq!(last_tool_after(&|| drop(world.cli(&["plugin", "remove", "hello"]).ok())), "second");
}

#[test]
fn a_client_without_sessions_is_told_through_its_subscription() {
    let world = World::new().file("own.wasm", with_tool("first"));
    let mut mcp = Mcp::spawn(&mut world.command(&["mcp", "--plugin", "own.wasm"]));
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    mcp.request("tools/list", json!({ "_meta": meta }));
    mcp.send(
        "subscriptions/listen",
        json!({ "_meta": meta, "notifications": { "toolsListChanged": true } }),
    );
    assert_has!(mcp.receive().unwrap(), "acknowledged");
    world.write("own.wasm", with_tool("second"));
    assert_eq!(mcp.receive().unwrap()["method"], "notifications/tools/list_changed");
}
