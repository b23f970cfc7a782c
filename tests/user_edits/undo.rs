//! A rewind takes back the agent's changes, and only those.

use super::*;

#[test]
fn a_rewind_after_a_merging_apply_keeps_the_user_s_line() {
    for (revision, wanted) in [(1, MERGED), (0, USERS)] {
        let cell = World::new().file("f", ORIGINAL).mount(Held);
        cell.send(write_file("f", AGENTS)).unwrap();
        cell.write("f", USERS);
        assert_eq!(applied(&cell, "f"), MERGED);
        cell.rewind(revision).unwrap();
        assert_eq!([cell.read("f"), applied(&cell, "f")], [wanted; 2]);
    }
}

#[test]
fn edits_between_and_after_the_agent_s_writes_stay_also_once_those_are_pruned() {
    let edit = |cell: &Cell, old: &str, new: &str| {
        cell.ok("edit_file", json!({ "path": "f", "edits": [{ "old": old, "new": new }] }));
        cell.apply(Apply::new()).unwrap();
    };
    for (mode, keep) in [(Held, 1000), (Held, 1), (ReadWrite, 1000), (ReadWrite, 1)] {
        let cell = World::new()
            .file("f", ORIGINAL)
            .configured(&format!("sandbox.keep_revisions = {keep}"), mode);
        edit(&cell, "one", "ONE");
        append(&cell, "f", "between\n");
        edit(&cell, "two", "TWO");
        append(&cell, "f", "after\n");
        Cell::wait(cell.host.tidy()).unwrap();

        let undo = cell.rewind(0).unwrap();
        assert_eq!(applied(&cell, "f"), format!("{ORIGINAL}between\nafter\n"));
        cell.rewind(undo).unwrap();
        assert_eq!(applied(&cell, "f"), "ONE\nTWO\nthree\nfour\nbetween\nafter\n");
    }
}

#[test]
fn a_rewind_stops_at_a_real_conflict_and_a_fork_s_apply_does() {
    for mode in BOTH_MODES {
        let cell = World::new().file("f", ORIGINAL).mount(mode);
        cell.send(write_file("f", AGENTS)).unwrap();
        cell.apply(Apply::new()).unwrap();
        cell.write("f", "ONE, and the user's\ntwo\nthree\nfour\n");
        cell.all(json!([["append", "f", "five\n"]]));
        let before = applied(&cell, "f");

        let error = cell.rewind(0).unwrap_err();
        assert_has!(error, "`f` changed on the host");
        assert!(matches!(error.remedy(), Some(Remedy::ForceRewind { replaces_edits: true })));
        let fork = cell.with(Cell::wait(cell.sandbox.fork_at("fork", 0)).unwrap());
        assert_eq!(fork.apply(Apply::new()).unwrap_err().kind(), ErrorKind::Conflict);
        assert_eq!((cell.text("f"), cell.held()), (before, 0));
        Cell::wait(cell.sandbox.force_rewind(0)).unwrap();
        assert_eq!(applied(&cell, "f"), ORIGINAL);
    }
}

#[test]
fn a_held_change_that_the_user_has_made_too_is_dropped_so_that_their_revert_stands() {
    type Notice = fn(&Cell);
    let notices: [Notice; 3] = [
        |cell| drop(cell.cli(&["sandbox", "diff"]).ok()),
        |cell| drop(cell.cli(&["call", "tree", "--mount", "."]).ok()),
        |cell| {
            eventually("a call notices", || {
                cell.ok("tree", json!({}));
                Cell::wait(cell.sandbox.revision()).unwrap() == 3
            })
        },
    ];
    for notice in notices {
        let cell = World::new().file("f", ORIGINAL).file("gone", "x\n").mount(Held);
        cell.all(json!([
            ["write", "f", AGENTS],
            ["rm", "gone"],
            ["mkdir", "d"],
            ["write", "d/new", "y\n"]
        ]));
        let (before, patch) = (cell.on_disk(), cell.diff());
        cell.all(json!([["write", "other", ""]]));
        cell.git_apply(&patch);
        notice(&cell);

        cell.write("f", ORIGINAL);
        cell.write("gone", "x\n");
        cell.remove("d");
        assert_eq!((cell.read("f"), cell.held()), (ORIGINAL.into(), 1));
        cell.apply(Apply::new()).unwrap();
        cell.remove("other");
        assert_eq!(cell.on_disk(), before);
    }
}
