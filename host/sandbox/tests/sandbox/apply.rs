//! Applying and discarding held changes.

use std::{fs, os::unix::fs::MetadataExt};

use crate::support::*;

fn paths(applied: Result<toolcell::Applied, toolcell::Error>) -> String {
    Vec::from_iter(applied.unwrap().changes.into_iter().map(|change| change.path)).join(" ")
}

#[test]
fn after_an_apply_nothing_is_held_and_the_host_s_edits_show_through() {
    let cell = World::new().file("run.sh", "old").link("alias.sh", "run.sh").mount(Held);
    cell.chmod("run.sh", 0o755);
    let (old_file, before) = (fs::File::open(cell.dir.join("run.sh")).unwrap(), cell.on_disk());
    cell.all(json!([
        ["write", "alias.sh", "new"],
        ["mkdir", "a/empty", true],
        ["write", "/tmp/t", "t"]
    ]));
    assert_eq!(paths(cell.apply(Apply::new().dry_run(true))), "a/empty/ run.sh");
    assert_eq!(cell.on_disk(), before);

    assert_eq!(paths(cell.apply(Apply::new())), "a/empty/ run.sh");
    assert_eq!(
        [&cell.on_disk()["alias.sh"], &cell.on_disk()["run.sh"]],
        ["link run.sh", "file 755 new"]
    );
    assert_eq!(old_file.metadata().unwrap().nlink(), 0, "it is replaced, not rewritten");
    cell.write("run.sh", "user");
    assert_eq!(
        (cell.held(), cell.read("run.sh"), cell.read("/tmp/t")),
        (0, "user".into(), "t".into())
    );
    assert_eq!(paths(cell.apply(Apply::new())), "");
}

#[test]
fn changes_that_do_not_overlap_are_merged() {
    let cell = World::new()
        .file("text", b"a\r\nb\r\nM\xfc\r\nd")
        .file("binary", "\0old")
        .file("dir/f", "")
        .mount(Held);
    cell.ok("edit_file", json!({ "path": "text", "edits": [{ "old": "a", "new": "agent" }] }));
    cell.all(json!([["write", "binary", "\0new"], ["rm", "dir", true]]));
    cell.write("text", b"a\r\nb\r\nM\xfc\r\nuser");
    cell.chmod("binary", 0o755);
    cell.write("dir/user", "");
    let applied = cell.apply(Apply::new()).unwrap();
    assert_eq!(
        Vec::from_iter(applied.changes.iter().map(|change| change.merged)),
        [true, false, true]
    );
    assert_eq!(cell.bytes("text"), b"agent\r\nb\r\nM\xfc\r\nuser");
    assert_eq!(
        [&cell.on_disk()["binary"], &cell.listing()],
        ["file 755 \\x00new", "binary dir dir/user text"]
    );
    assert_eq!((cell.held(), applied.replaced), (0, None));
}

#[test]
fn an_overlap_writes_nothing_and_force_keeps_the_user_s_bytes_in_history() {
    type Edit = fn(&World);
    let cases: [(&str, Value, Edit); 9] = [
        ("f", json!(["write", "f", "agent\n"]), |world| world.write("f", "user\n")),
        ("f", json!(["write", "f", "agent\n"]), |world| world.remove("f")),
        ("f", json!(["rm", "f"]), |world| world.write("f", "user\n")),
        ("new", json!(["write", "new", "agent"]), |world| world.write("new", "user")),
        ("new", json!(["write", "new", "agent"]), |world| world.write("new/deep/user", "user")),
        ("new", json!(["mkdir", "new/deep", true]), |world| world.write("new", "user")),
        ("binary", json!(["write", "binary", "\0A\n2\n3\n"]), |world| {
            world.write("binary", "\x001\n2\nU\n")
        }),
        ("d/f", json!(["write", "d/f", "agent"]), |world| world.remove("d")),
        ("d", json!(["write", "d/secret", "agent"]), |world| {
            world.remove("d");
            std::os::unix::fs::symlink("..", world.dir.join("d")).unwrap();
        }),
    ];
    for (named, step, edit) in cases {
        let cell = World::new()
            .file("f", "base\n")
            .file("binary", "\x001\n2\n3\n")
            .file("d/f", "")
            .mount(Held);
        cell.all(json!([step, ["write", "harmless", ""]]));
        let wanted = view(&cell).remove(step[1].as_str().unwrap());
        edit(&cell);
        let before = cell.on_disk();
        for how in [Apply::new(), Apply::new().dry_run(true)] {
            let error = cell.apply(how).unwrap_err();
            assert_has!(error, format!("`{named}`"));
            assert!(error.conflicts().iter().any(|path| path == named), "{error:?}");
            assert_eq!((error.kind(), &cell.on_disk()), (ErrorKind::Conflict, &before), "{step}");
        }

        let replaced = cell.apply(Apply::new().force(true)).unwrap().replaced.unwrap();
        assert_eq!(
            (cell.on_disk().remove(step[1].as_str().unwrap()), cell.held()),
            (wanted, 0),
            "{step}"
        );
        assert_eq!(fs::read_to_string(cell.beside("secret")).unwrap(), "outside");
        cell.rewind(replaced).unwrap();
        cell.apply(Apply::new()).unwrap();
        assert_eq!(cell.on_disk(), before, "{step}");
    }
}

#[test]
fn some_paths_can_be_applied_and_others_discarded() {
    let cell = World::new()
        .file("old/a", "a")
        .file("old/b", "b")
        .file("f", "host")
        .file("swap/x", "")
        .mount(Held);
    cell.all(json!([
        ["mkdir", "new/deep", true],
        ["write", "new/deep/a", ""],
        ["write", "new/b", ""],
        ["rm", "old", true],
        ["write", "f", "agent"],
        ["rm", "swap", true],
        ["write", "swap", ""],
    ]));
    let discard = |path: &str| Cell::wait(cell.sandbox.discard([path]));
    assert_eq!(
        paths(cell.apply(Apply::new().path("new/deep/").path("/workspace/old/a"))),
        "new/deep/a old/a"
    );
    assert_eq!(cell.listing(), "f new new/deep new/deep/a old old/b swap swap/x");
    assert_has!(cell.apply(Apply::new().path("new/deep")).unwrap_err(), "no change at `new/deep`");
    assert_has!(discard("../secret").unwrap_err(), "no change");
    assert_has!(discard("swap/x").unwrap_err(), "replaced the directory `swap`");

    discard("old/b").unwrap();
    let undo = discard("./f").unwrap();
    assert_eq!([cell.read("old/b"), cell.read("f")], ["b", "host"]);
    assert_eq!(paths(cell.apply(Apply::new().dry_run(true))), "new/b swap swap/x");
    discard(".").unwrap();
    assert_eq!((cell.held(), cell.diff()), (0, Vec::new()));
    cell.rewind(undo).unwrap();
    assert_eq!(cell.read("f"), "agent");
}

#[test]
fn reading_a_held_file_that_the_user_has_changed_adds_a_note() {
    let cell = World::new().file("f", "base").mount(Held);
    cell.all(json!([["write", "f", "x".repeat(40_000)], ["write", "new", "x"]]));
    let read = |path: &str| {
        cell.send(Call::new("read_file", json!({ "path": path })).for_model()).unwrap()
    };
    let is_noted = |path| {
        read(path).notes().any(|note| note.contains(&format!("copy of `{path}` has changed")))
    };
    cell.write("f", "base");
    assert!(!is_noted("f") && !is_noted("new"));
    cell.write("f", "user");
    cell.write("new", "user");
    assert!(is_noted("f") && is_noted("new") && read("f").spill.is_none());
    assert_has!(cell.note("grep", json!({ "pattern": "x" })), "`f`, `new`");
}
