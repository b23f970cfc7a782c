//! A call gets what its tool requests, the operator allows and its member may have.

use std::{io::Write, net::TcpListener, time::Duration};

use toolcell::{Access, Member};

use crate::support::*;

fn with_grants(grants: &[&str]) -> Cell {
    let world = World::new().file("f", "content");
    let (dir, host) =
        (world.dir.clone(), grants.iter().fold(world.builder(), |host, grant| host.grant(*grant)));
    world.cell(host, |sandbox| sandbox.mount(dir, Held))
}

#[test]
fn a_plugin_starts_with_read_only_files_and_a_refusal_names_the_fix() {
    let cell = with_grants(&[]);
    assert_eq!(cell.step(json!(["read", "f"])), "content");
    let refusal = cell.refused(json!(["write", "/tmp/f", ""]), "Denied");
    assert_has!(
        refusal,
        "`probe` may not write files",
        r#"files = \"write\""#,
        "[plugins.probe]",
        "--grant probe.files=write"
    );
    assert_has!(
        cell.refused(json!(["get", "memory", "k"]), "Denied"),
        "--grant probe.stores=memory"
    );
    assert_has!(
        with_grants(&["probe.files=none"]).refused(json!(["exists", "f"]), "Denied"),
        "read files"
    );
}

#[test]
fn a_plugin_from_the_config_starts_with_nothing() {
    let world = World::new();
    let host = toolcell::Host::builder()
        .in_memory()
        .cache_dir(cache_dir())
        .config(format!("plugins.p.source = '{PROBE}'"));
    world.cell(host, |sandbox| sandbox).refused(json!(["readdir", "."]), "Denied");
}

#[test]
fn a_tool_gets_no_more_than_it_declares() {
    let cell = with_grants(&["probe.files=write", "probe.stores=*"]);
    let steps =
        json!({ "steps": [["write", "f", ""], ["put", "any", "k", "1"], ["get", "any", "k"]] });
    assert_eq!(cell.ok("look", steps.clone()).matches("declared read-only").count(), 2);
    assert_eq!(cell.ok("bare", steps.clone()).matches("does not request").count(), 3);
    assert!(!cell.ok("run", steps).contains("error"));
}

#[test]
fn the_bundled_plugins_obey_the_same_grants() {
    let cell = with_grants(&["files.files=read", "store.stores=notes,drafts"]);
    assert_has!(
        cell.err("write_file", json!({ "path": "f", "content": "" })),
        "--grant files.files=write"
    );
    for store in ["memory", "notes", "drafts"] {
        cell.ok("store_put", json!({ "store": store, "key": "k", "value": 1 }));
    }
    assert_has!(
        cell.err("store_get", json!({ "store": "other", "key": "k" })),
        "it may use memory, notes, drafts"
    );
}

#[test]
fn a_member_s_rights_narrow_a_call() {
    let cell = with_grants(&["probe.files=write", "probe.stores=a,b"]);
    let reviewer = Member::new("reviewer").tools(["run"]).files(Access::Read).stores(["a", "c"]);
    let run = |step| cell.send(steps(json!([step])).member(reviewer.clone())).unwrap().text();
    assert_eq!(
        [run(json!(["read", "f"])), run(json!(["put", "a", "k", "1"]))],
        [r#"["content"]"#, "[null]"]
    );
    assert_has!(run(json!(["write", "f", ""])), "the member `reviewer` may not");
    assert_has!(run(json!(["get", "b", "k"])), "the member `reviewer` may not");
    assert_has!(run(json!(["get", "c", "k"])), "the operator can allow it");
    assert_eq!(
        cell.send(Call::new("tree", json!({})).member(reviewer)).unwrap_err().kind(),
        ErrorKind::Denied
    );
}

#[test]
fn only_the_granted_port_sees_a_connection() {
    let [granted, other] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [address, other_address] = [&granted, &other].map(|server| server.local_addr().unwrap());
    let cell = with_grants(&[&format!("probe.hosts=localhost:{}", address.port())]);
    let receive = |address| steps(json!([["progress", 1], ["exchange", address]]));

    let call = cell.start(receive(address));
    granted.accept().unwrap().0.write_all(b"reply").unwrap();
    assert_has!(Cell::wait(call).unwrap().unwrap().text(), "reply");

    assert_has!(
        cell.send(receive(other_address)).unwrap_err(),
        format!("--grant probe.hosts={other_address}")
    );
    let member = Member::new("offline").tools(["*"]).hosts([other_address.to_string()]);
    assert_has!(
        cell.send(receive(address).member(member)).unwrap_err(),
        "the member `offline` may not"
    );
    cell.err("bare", json!({ "steps": [["exchange", address]] }));
    assert_has!(cell.step(json!(["listen", "127.0.0.1:0"])), "error");
    for server in [&granted, &other] {
        server.set_nonblocking(true).unwrap();
        assert!(server.accept().is_err());
    }

    let silent = cell.send(receive(address).timeout(Duration::from_millis(200)));
    assert_eq!(silent.unwrap_err().kind(), ErrorKind::Timeout);
}

#[test]
fn context_gives_the_ids_and_the_plugin_s_config() {
    let world = World::new();
    let config = "[plugins.probe.config]\nregion = 'us'\nsince = 2026-01-02\nsizes = [1, 2.5]";
    let host = world
        .builder()
        .config(config)
        .grant("probe.config.region=eu")
        .grant("probe.config.retries=3");
    let cell = world.cell(host, |sandbox| sandbox);
    assert_eq!(
        cell.step(json!(["config"])),
        json!({ "region": "eu", "since": "2026-01-02", "sizes": [1, 2.5], "retries": 3 })
    );
    let (one, other) = (cell.step(json!(["ids"])), cell.step(json!(["ids"])));
    assert!(one[0] == one[1] && one[2].is_null() && one[0] != other[0]);
    assert_has!(
        cell.send(steps(json!([["ids"]])).task("t").session("s")).unwrap().text(),
        r#","t","s"]"#
    );
}
