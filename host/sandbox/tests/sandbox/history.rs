//! The log, snapshots, rewinding and forks.

use std::{fs, time::SystemTime};

use crate::support::*;

fn log(cell: &Cell) -> Vec<String> {
    let entries = Cell::wait(cell.sandbox.log(None, 99)).unwrap().into_iter();
    entries
        .map(|entry| format!("{} {} {}", entry.id, entry.action, entry.changed.join(" ")))
        .collect()
}

#[test]
fn every_committed_write_is_a_revision_with_its_files() {
    for cell in Cell::every_kind() {
        cell.ok("write_file", json!({ "path": "d/f", "content": "x".repeat(5000) }));
        cell.read("d/f");
        cell.send(steps(json!([["write", "g", ""], ["fail", "no"]]))).unwrap_err();
        cell.all(json!([["mv", "d/f", "g"], ["mkdir", "empty"], ["write", "/tmp/t", ""]]));
        cell.ok("store_put", json!({ "store": "memory", "key": "k", "value": 1 }));
        assert_eq!(
            log(&cell),
            ["3 store_put ", "2 run /tmp/t d/f empty/ g", "1 write_file d/f", "0 create "]
        );

        let page = Cell::wait(cell.sandbox.log(Some(2), 1)).unwrap();
        assert!(page.len() == 1 && page[0].time.elapsed().unwrap().as_secs() < 600);
        assert!(page[0].arguments.starts_with(r#"{"path":"d/f""#) && page[0].arguments.len() < 110);
    }
}

#[test]
fn a_rewind_restores_modes_and_times_and_not_the_store() {
    let [in_memory, on_disk, held, _] = Cell::every_kind();
    for cell in [in_memory, on_disk, held] {
        cell.all(json!([
            ["write", "f", "one"],
            ["chmod", "f", 0o700],
            ["set_times", "f", 123_456_789],
            ["write", "/tmp/t", ""]
        ]));
        let (id, look) =
            (cell.snapshot(), || cell.run(json!([["stat", "f"], ["read", "f"], ["walk", "/"]])));
        let before = look();
        cell.all(json!([
            ["rm", "f"],
            ["write", "f", "two"],
            ["rm", "/tmp/t"],
            ["put", "notes", "k", "1"]
        ]));
        let after = look();

        let undo = cell.rewind(id).unwrap();
        assert_eq!(look(), before);
        assert_eq!(cell.step(json!(["get", "notes", "k"]))["value"], "1");
        cell.rewind(undo).unwrap();
        assert_eq!(look(), after);

        let missing = cell.rewind(u64::MAX).unwrap_err();
        assert_has!(missing, "no revision");
        assert!(matches!(missing.remedy(), Some(toolcell::Remedy::ListRevisions { .. })));
        assert_eq!(missing.kind(), ErrorKind::NotFound);
    }
}

#[test]
fn a_rewind_past_an_apply_is_held_until_it_is_applied_in_turn() {
    let cell = World::new().file("f", "host").file("gone/g", "g").mount(Held);
    let before = cell.on_disk();
    cell.all(json!([
        ["write", "f", "agent"],
        ["rm", "gone", true],
        ["mkdir", "new"],
        ["write", "new/n", ""]
    ]));
    cell.apply(Apply::new()).unwrap();
    cell.rewind(0).unwrap();
    assert_eq!([cell.read("f"), cell.read("gone/g"), cell.text("f")], ["host", "g", "agent"]);
    cell.apply(Apply::new()).unwrap();
    assert_eq!((cell.on_disk(), cell.held()), (before, 0));
}

#[test]
fn under_rw_a_rewind_reaches_the_disk_and_builds_notice() {
    let cell =
        World::new().file("f", "host").file("other", "one").link("out", "/etc").mount(ReadWrite);
    cell.all(json!([
        ["write", "f", "agent"],
        ["rm", "out"],
        ["mkdir", "new"],
        ["write", "new/n", ""]
    ]));
    cell.write("other", "the user's");
    cell.write("new/cache", "the user's");
    let mtime = || -> SystemTime { fs::metadata(cell.dir.join("f")).unwrap().modified().unwrap() };
    fs::File::open(cell.dir.join("f"))
        .unwrap()
        .set_modified(mtime() - std::time::Duration::from_secs(1))
        .unwrap();
    let (changed, built) = (cell.on_disk(), mtime());

    let undo = cell.rewind(0).unwrap();
    assert_eq!(cell.listing(), "f new new/cache other out");
    assert_eq!([cell.text("f"), cell.text("other")], ["host", "the user's"]);
    assert!(mtime() > built && cell.held() == 0);
    cell.rewind(undo).unwrap();
    assert_eq!(cell.on_disk(), changed);
}

#[test]
fn under_rw_a_rewind_never_takes_back_an_edit_of_the_user_s_unless_forced() {
    for agent_writes_again in [false, true] {
        let cell = World::new().file("f", "host").mount(ReadWrite);
        cell.all(json!([["write", "f", "agent"], ["write", "g", ""]]));
        cell.write("f", "user");
        if agent_writes_again {
            cell.all(json!([["append", "f", " and agent"]]));
        }
        let (before, error) = (cell.on_disk(), cell.rewind(0).unwrap_err());
        assert_has!(error, "`f` changed on the host");
        assert_eq!(error.conflicts(), ["f"]);
        assert_eq!(
            (error.kind(), cell.on_disk(), cell.held()),
            (ErrorKind::Conflict, before.clone(), 0)
        );

        let undo = Cell::wait(cell.sandbox.force_rewind(0)).unwrap();
        assert_eq!([cell.listing(), cell.text("f")], ["f", "host"]);
        cell.rewind(undo).unwrap();
        assert_eq!(cell.on_disk(), before);
    }
}

#[test]
fn a_read_only_mount_refuses_a_rewind_that_would_change_it() {
    let cell = World::new().mount(ReadWrite);
    cell.all(json!([["write", "f", ""]]));
    let read_only = cell.with(cell.sandbox.in_mode(ReadOnly).unwrap());
    assert_has!(read_only.rewind(0).unwrap_err(), ":ro");
    assert_eq!((cell.listing(), cell.held()), ("f".into(), 0));
}

#[test]
fn a_fork_has_the_files_and_the_project_and_goes_its_own_way() {
    for cell in Cell::every_kind() {
        cell.all(json!([["write", "f", "one"], ["put", "notes", "k", "1"]]));
        cell.all(json!([["write", "f", "two"], ["write", "/tmp/t", "t"]]));
        let fork = cell.with(Cell::wait(cell.sandbox.fork("fork")).unwrap());
        let early = cell.with(Cell::wait(cell.sandbox.fork_at("early", 1)).unwrap());
        fork.all(json!([["append", "f", " of the fork"]]));
        assert_eq!([cell.read("f"), early.read("f")], ["two", "one"]);
        assert_eq!(
            Cell::wait(cell.sandbox.fork("fork")).unwrap_err().kind(),
            ErrorKind::AlreadyExists
        );
        assert_eq!(fork.sandbox.mount().map(|(_, mode)| mode), cell.sandbox.mount().map(|_| Held));

        Cell::wait(cell.sandbox.clone().remove()).unwrap();
        Cell::wait(cell.host.tidy()).unwrap();
        assert_eq!(
            [fork.read("f"), fork.read("/tmp/t"), early.read("f")],
            ["two of the fork", "t", "one"]
        );
        assert_eq!(fork.step(json!(["get", "notes", "k"]))["value"], "1");
        assert_eq!(Cell::wait(cell.sandbox.snapshot()).unwrap_err().kind(), ErrorKind::NotFound);
    }
}

#[test]
fn a_sandbox_says_what_it_can_do() {
    let [in_memory, on_disk, held, _] = Cell::every_kind();
    let can = |cell: &Cell| {
        let can = cell.sandbox.capabilities();
        [can.filesystem, can.persistence, can.mount]
    };
    assert_eq!(
        [can(&in_memory), can(&on_disk), can(&held)],
        [[true, false, false], [true, true, false], [true; 3]]
    );
    assert_eq!(on_disk.apply(Apply::new()).unwrap_err().kind(), ErrorKind::NotSupported);
    assert_eq!(
        Cell::wait(on_disk.sandbox.discard(["."])).unwrap_err().kind(),
        ErrorKind::NotSupported
    );
}
