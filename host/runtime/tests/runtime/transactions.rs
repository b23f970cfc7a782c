//! Calls that meet: order, snapshots, other processes, and other tenants.

use std::fs;

use crate::support::*;

#[test]
fn a_reader_keeps_its_snapshot_and_sees_no_uncommitted_write() {
    let cell = World::new().mount(Held);
    cell.all(json!([["write", "f", "first"]]));
    let reader = cell.start(Call::new(
        "look",
        json!({ "steps": [["progress", 1], ["wait_for", "read"], ["read", "f"]] }),
    ));
    let writer = cell.start(steps(json!([
        ["write", "f", "second"],
        ["progress", 1],
        ["wait_for", "commit"]
    ])));
    assert_eq!(cell.read("f"), "first");
    cell.write("commit", "");
    Cell::wait(writer).unwrap().unwrap();
    assert_eq!(cell.read("f"), "second");
    cell.write("read", "");
    assert_has!(Cell::wait(reader).unwrap().unwrap().text(), "first");
}

#[test]
fn writers_queue_in_the_order_they_came() {
    let cell = World::new().mount(Held);
    let first =
        cell.start(steps(json!([["append", "log", "0"], ["progress", 1], ["wait_for", "go"]])));
    let append =
        |digit: &str| cell.host.call(&cell.sandbox, steps(json!([["append", "log", digit]])));
    let queued = Cell::wait(async {
        tokio::join!(biased; append("1"), append("2"), append("3"), async { cell.write("go", "") })
    });
    for result in [Cell::wait(first).unwrap(), queued.0, queued.1, queued.2] {
        result.unwrap();
    }
    assert_eq!(cell.read("log"), "0123");
}

#[test]
fn a_call_that_changes_nothing_writes_nothing() {
    let cell = World::new().file("host", "same").mount(Held);
    cell.all(json!([["write", "own", "same"]]));
    let log = || fs::read(cell.home.join("state.db-wal")).unwrap();
    let before = log();
    cell.read("own");
    cell.all(json!([
        ["write", "own", "same"],
        ["write", "host", "same"],
        ["write", "brief", ""],
        ["rm", "brief"],
        ["delete", "notes", "absent"]
    ]));
    assert!(log() == before);
    cell.all(json!([["write", "own", "other"]]));
    assert!(log() != before);
}

#[test]
fn sandboxes_are_made_found_listed_and_removed() {
    let cell = World::new().mount(Held);
    let sandbox = || cell.host.sandbox();
    Cell::wait(async {
        let made = sandbox()
            .name("job-1")
            .project("p")
            .file("src/main.rs", "fn main() {}")
            .create()
            .await
            .unwrap();
        assert_eq!(
            sandbox().name("job-1").create().await.unwrap_err().kind(),
            ErrorKind::AlreadyExists
        );
        let found = sandbox().name("job-1").file("ignored", "").open().await.unwrap();
        assert_eq!(
            (found.project(), found.read("src/main.rs").await.unwrap()),
            ("p", b"fn main() {}".into())
        );
        assert_eq!(found.read("ignored").await.unwrap_err().kind(), ErrorKind::NotFound);
        assert_has!(sandbox().name("job-1").project("q").open().await.unwrap_err(), "project `p`");
        assert_has!(
            sandbox().name("job-1").mount(&cell.dir, Held).open().await.unwrap_err(),
            "without a mount"
        );
        assert_has!(sandbox().name("../x").create().await.unwrap_err(), "can't name a sandbox");
        assert_has!(
            sandbox().name("half").file("ok", "").file("/etc/x", "").create().await.unwrap_err(),
            "outside"
        );
        assert_ne!(
            sandbox().create().await.unwrap().name(),
            sandbox().create().await.unwrap().name()
        );
        assert_eq!(cell.host.sandboxes().await.unwrap().len(), 4);

        made.remove().await.unwrap();
        sandbox().name("job-1").create().await.unwrap();
        assert_eq!(found.write("f", "").await.unwrap_err().kind(), ErrorKind::NotFound);

        sandbox().mount(&cell.dir, ReadWrite).file("seeded", "on disk").create().await.unwrap();
        assert_eq!(cell.text("seeded"), "on disk");
    });
}

#[test]
fn a_tenant_reaches_nothing_of_another_s() {
    let cell = World::new().mount(Held);
    cell.all(json!([["write", "f", "ours"], ["put", "notes", "k", "1"]]));
    let spill = cell.step(json!(["spill", "ours", 1]))[0].take();
    cell.send(steps(json!([["read", "f"]])).named("once")).unwrap();
    let other = cell.host.tenant("other").unwrap();
    Cell::wait(async {
        assert!(other.sandboxes().await.unwrap().is_empty());
        assert_eq!(
            other.call(&cell.sandbox, Call::new("tree", json!({}))).await.unwrap_err().kind(),
            ErrorKind::NotFound
        );
        let theirs = other.sandbox().mount(&cell.dir, Held).open().await.unwrap();
        let seen = other
            .call(
                &theirs,
                steps(json!([["exists", "f"], ["get", "notes", "k"], ["read", spill]]))
                    .named("once"),
            )
            .await;
        assert_has!(seen.unwrap().text(), r#"[false,null,{"error":"ExpiredRef"#);
    });
}

#[test]
fn a_host_in_memory_writes_no_state() {
    let world = World::new();
    let host = world.granted().in_memory();
    let cell = world.cell(host, |sandbox| sandbox);
    cell.all(json!([["write", "f", "x".repeat(10 << 20)], ["put", "notes", "k", "1"]]));
    assert_eq!(cell.read(cell.step(json!(["spill", "ab", 2]))[0].as_str().unwrap()), "abab");
    assert!(!cell.home.exists());
}

#[test]
fn full_durability_commits_the_same() {
    let cell = World::new().configured("durability = 'full'", ReadWrite);
    cell.all(json!([
        ["mkdir", "d"],
        ["write", "d/f", "x".repeat(100_000)],
        ["put", "notes", "k", "1"],
        ["spill", "s", 1]
    ]));
    assert_eq!(cell.bytes("d/f").len(), 100_000);
}
