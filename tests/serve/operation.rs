//! Quotas, slow and vanishing clients, metrics, the log, and stopping.

use std::sync::{Arc, Barrier};

use super::*;

/// A server whose probe may call `web`, where each request meets the test at `arrived`.
fn with_meeting(world: &World, config: &str) -> (Served, Value, Arc<Barrier>) {
    let arrived = Arc::new(Barrier::new(2));
    let own = Arc::clone(&arrived);
    let web = Web::new(move |_, wire| {
        own.wait();
        wire.reply(200, "", b"")
    });
    let served = Served::start(
        world,
        &mut granting(world, config, &format!("hosts = ['{}']", web.address())),
    );
    (served.with_box(), json!(["http", web.url("/")]), arrived)
}

#[test]
fn a_client_that_hangs_up_cancels_its_call() {
    let world = World::new();
    let (served, meet, arrived) = with_meeting(&world, "[limits]\ntimeout = 600\nqueue_wait = 20");
    let steps = json!({ "steps": [["write", "a", "lost"], meet, ["sleep", 500_000]] });
    let over_mcp = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "run", "arguments": steps } });
    for (route, body) in
        [(CALL, probe(steps["steps"].clone())), ("POST /sandboxes/box/mcp", over_mcp)]
    {
        let socket = served.open(
            ACME,
            route,
            "accept: application/json, text/event-stream\r\nmcp-protocol-version: 2025-11-25\r\n",
            &body.to_string(),
        );
        arrived.wait();
        drop(socket);
        assert_has!(served.json(ACME, CALL, probe(json!([["read", "a"]]))).ok(), "private");
    }
}

#[test]
fn a_full_tenant_gets_429_and_no_other_does() {
    let world = World::new();
    let (served, meet, arrived) =
        with_meeting(&world, "[server]\ntenant_requests = 1\ntenant_calls = 1");
    let socket = served.open(ACME, CALL, "", &probe(json!([meet, ["spin"]])).to_string());
    arrived.wait();
    let full = served.bare(ACME, "GET /v1/sandboxes");
    assert_eq!(full.headers["retry-after"], "1");
    assert_has!(full.fails(429, "busy"), "tenant_requests");
    served.json(RIVAL, "POST /v1/sandboxes", json!({ "name": "box" })).ok();
    served.json(RIVAL, CALL, probe(json!([]))).ok();
    drop(socket);
    eventually("there is room again", || served.bare(ACME, "GET /v1/sandboxes").status == 200);
}

#[test]
fn slow_clients_are_dropped() {
    let world = World::new();
    let served = Served::new(&world, "[server]\nclient_timeout = 1");
    for start in [
        "GET /v1/sand".into(),
        format!(
            "POST /v1/sandboxes HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {ACME}\r\ncontent-type: application/json\r\ncontent-length: 9\r\n\r\n{{"
        ),
    ] {
        let mut socket = TcpStream::connect(&served.url["http://".len()..]).unwrap();
        socket
            .write_all(start.as_bytes())
            .and_then(|()| socket.set_read_timeout(Some(std::time::Duration::from_secs(20))))
            .unwrap();
        socket.read_to_end(&mut Vec::new()).expect("the server hangs up");
    }
}

#[test]
fn sigterm_lets_calls_finish_and_takes_no_more() {
    let world = World::new();
    let (mut served, meet, arrived) = with_meeting(&world, "");
    let socket = served.open(
        ACME,
        CALL,
        "",
        &probe(json!([meet, meet, ["write", "a", "finished"]])).to_string(),
    );
    arrived.wait();
    served.terminate();
    eventually("it stops listening", || {
        TcpStream::connect(&served.url["http://".len()..]).is_err()
    });
    arrived.wait();
    assert_has!(rest(socket), "200 OK");
    assert!(served.child.wait().unwrap().success());
    assert_eq!(
        Served::new(&world, "").bare(ACME, "GET /v1/sandboxes/box/file?path=a").text(),
        "finished"
    );
}

#[test]
fn requests_are_counted_and_logged_under_their_ids() {
    let world = World::new();
    let served = Served::new(&world, "").with_box();
    let called = served.json(ACME, CALL, probe(json!([["log", "from the guest"], ["ids"]])));
    let id = called.headers["x-request-id"].to_str().unwrap().to_owned();
    assert_has!(called.ok(), id);
    served.json(READER, CALL, json!({ "tool": "tree" })).fails(403, "denied");

    let lines = Vec::from_iter(
        served.log().lines().map(|line| serde_json::from_str::<Value>(line).unwrap()),
    );
    let of_call = Vec::from_iter(
        lines.iter().filter(|line| line["span"]["id"] == id && line["span"]["tenant"] == "acme"),
    );
    assert_has!(json!(of_call), "from the guest", r#""status":200"#);
    assert_has!(lines.last().unwrap(), "WARN", r#""member":"reader""#, "may not call `tree`");
    assert!(!served.log().contains(ACME));
    assert_has!(
        served.bare(LOCAL, "GET /metrics").text(),
        r#"toolcell_requests_total{route="/v1/sandboxes/{sandbox}/calls",status="403"} 1"#
    );
}

#[test]
fn warm_compiles_what_no_call_has_needed_yet() {
    let world = World::new().file("broken.wasm", "no");
    assert_has!(
        world.cli(&["warm", "--command", &format!("program={PROGRAM}")]).stderr,
        "22 components are compiled"
    );
    // A command is not read until it is run, or compiled ahead.
    world.write("empty.wasm", b"\0asm\x0d\0\x01\0");
    world.cli(&["tools", "--command", "empty=empty.wasm"]).ok();
    assert_has!(
        world.cli(&["warm", "--command", "empty=empty.wasm"]).fails(1),
        "the command `empty`"
    );
    assert_has!(
        world.cli(&["warm", "--plugin", "broken.wasm"]).fails(1),
        "broken",
        "not everything"
    );
}

#[test]
fn a_backup_is_of_one_moment_while_calls_go_on() {
    let world = World::new();
    let served = Served::start(&world, command(&world, "").args(["--grant", "probe.stores=notes"]))
        .with_box();
    let attachment =
        served.send(ACME, "POST /v1/attachments?file_name=a", &[], "kept").ok()["id"].take();
    served.json(ACME, "POST /v1/sessions", json!({ "id": "talk" })).ok();
    // Large enough to be a file of its own, beside the database.
    let content = |number: u64| format!("{number:9}").repeat(20_000);
    let write = |number: u64| {
        served
            .json(
                ACME,
                CALL,
                probe(json!([
                    ["write", "a", content(number)],
                    ["put", "notes", "k", number.to_string()]
                ])),
            )
            .ok()
    };
    write(0);
    std::thread::scope(|scope| {
        let backups = scope
            .spawn(|| ["../one", "../two", "../three"].map(|dir| world.cli(&["backup", dir]).ok()));
        (1..).take_while(|_| !backups.is_finished()).for_each(|number| drop(write(number)));
    });
    assert_has!(world.cli(&["backup", "../one"]).fails(1), "exists");
    assert_has!(world.cli(&["backup", "../home/inside"]).fails(1), "lies in the state directory");
    drop(served);
    std::fs::remove_dir_all(&world.home).unwrap();

    for dir in ["one", "two", "three"] {
        let restored =
            Served::start(&world, command(&world, "").env("TOOLCELL_HOME", world.beside(dir)));
        let number =
            restored.bare(ACME, "GET /v1/stores/notes/entry?key=k").ok()["value"].as_u64().unwrap();
        assert!(restored.bare(ACME, "GET /v1/sandboxes/box/file?path=a").text() == content(number));
        restored.bare(ACME, &format!("GET /v1/attachments/{}", attachment.as_str().unwrap())).ok();
        restored.bare(ACME, "GET /v1/sessions/talk").ok();
        let database = rusqlite::Connection::open(world.beside(dir).join("state.db")).unwrap();
        assert_eq!(
            database
                .pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0))
                .unwrap(),
            "wal"
        );
    }
}

#[test]
fn connections_calls_and_the_drain_are_bounded() {
    let world = World::new();
    let served = Served::start(&world, command(&world, "").args(["--timeout", "0.1"])).with_box();
    assert_has!(served.json(ACME, CALL, probe(json!([["spin"]]))).fails(422, "timeout"), "100ms");

    let world = World::new();
    let (mut served, meet, arrived) = with_meeting(
        &world,
        "[limits]\ntimeout = 600\n[server]\nmax_connections = 1\ndrain = '100ms'",
    );
    let only = served.open(
        ACME,
        CALL,
        "",
        &probe(json!([["write", "a", "lost"], meet, ["sleep", 500_000]])).to_string(),
    );
    arrived.wait();
    let mut waiting = served.open(ACME, "GET /healthz", "", "");
    waiting.set_read_timeout(Some(std::time::Duration::from_millis(300))).unwrap();
    waiting.read(&mut [0]).expect_err("it is not accepted yet");
    served.terminate();
    assert!(served.child.wait().unwrap().success() && rest(only).is_empty());
    assert_eq!(
        Served::new(&world, "").bare(ACME, "GET /v1/sandboxes/box/file?path=a").text(),
        "private"
    );
}
