//! Removing and moving what is too large to copy.

use std::os::unix::fs::MetadataExt;

use super::*;

const GIB: u64 = 1 << 30;

/// With 5 GiB in `target`, which takes no room on the disk.
fn built(mode: MountMode) -> Cell {
    let world = World::new().file("target/small", ORIGINAL);
    for file in 0..5 {
        fs::File::create(world.dir.join(format!("target/{file}"))).unwrap().set_len(GIB).unwrap();
    }
    world.mount(mode)
}

fn copied(world: &World) -> bool {
    world.home.join("objects").read_dir().is_ok_and(|mut objects| objects.next().is_some())
}

fn names(world: &World, dir: &str) -> usize {
    fs::read_dir(world.dir.join(dir)).map_or(0, Iterator::count)
}

/// Every removed or moved file is only referred to.
fn frugal(world: World, mode: MountMode, history_copy: u64) -> Cell {
    world.configured(
        &format!("limits = {{ sandbox_size = 4000, history_copy = {history_copy} }}"),
        mode,
    )
}

#[test]
fn a_held_removal_copies_nothing_and_can_be_discarded() {
    let cell = built(Held);
    cell.sh("rm -rf target");
    assert_eq!((cell.sh("ls"), copied(&cell)), (String::new(), false));
    assert_has!(
        String::from_utf8(cell.diff()).unwrap(),
        "Binary files a/target/0 and /dev/null differ",
        "-three"
    );
    Cell::wait(cell.sandbox.discard(["target"])).unwrap();
    assert_eq!(cell.sh("stat -c %s target/4"), format!("{GIB}\n"));
}

#[test]
fn the_history_says_what_it_has_not_kept_and_a_rewind_brings_back_the_rest() {
    for mode in BOTH_MODES {
        let cell = built(mode);
        let mut said = cell.exec("rm -rf target").2;
        said.extend(cell.apply(Apply::new()).unwrap().notes);
        assert_has!(said, "has not kept `target/0`", "5.0 GiB", "limits.history_copy");
        assert_eq!((cell.listing(), copied(&cell)), (String::new(), false));

        let error = cell.rewind(0).unwrap_err();
        assert_has!(error, "has not kept `target/0`");
        assert!(matches!(error.remedy(), Some(Remedy::ForceRewind { replaces_edits: false })));
        Cell::wait(cell.sandbox.force_rewind(0)).unwrap();
        assert_eq!((applied(&cell, "target/small"), names(&cell, "target")), (ORIGINAL.into(), 1));
    }
}

#[test]
fn history_copy_is_obeyed_at_its_limit() {
    for (limit, is_kept) in [(ORIGINAL.len(), true), (ORIGINAL.len() - 1, false)] {
        let cell = frugal(World::new().file("f", ORIGINAL), ReadWrite, limit as u64);
        assert_eq!(cell.exec("rm f").2.is_empty(), is_kept);
        assert_eq!(cell.rewind(0).is_ok(), is_kept);
    }
}

#[test]
fn a_move_copies_nothing_and_a_rewind_moves_it_back() {
    for mode in BOTH_MODES {
        let cell = built(mode);
        let inode = |path: &str| {
            fs::metadata(cell.dir.join(path)).map(|meta| (meta.ino(), meta.nlink())).ok()
        };
        let before = inode("target/0");
        assert_eq!(
            cell.exec("mv target old && mkdir target && cat old/small"),
            (0, ORIGINAL.into(), String::new())
        );
        assert_eq!(cell.step(json!(["read_range", "old/0", 0, 1])), json!(["\0", GIB]));
        assert_eq!(cell.apply(Apply::new()).unwrap().notes, [""; 0]);
        assert_eq!((inode("old/0"), names(&cell, "old"), names(&cell, "target")), (before, 6, 0));

        cell.rewind(0).unwrap();
        cell.apply(Apply::new()).unwrap();
        assert_eq!(
            (inode("target/0"), names(&cell, "old"), names(&cell, "target")),
            (before, 0, 6)
        );
        assert!(!copied(&cell));
    }
}

#[test]
fn a_chain_of_moves_copies_nothing_and_a_swap_is_whole() {
    for mode in BOTH_MODES {
        let cell = built(mode);
        let inodes = |names: [&str; 3]| {
            names.map(|name| fs::metadata(cell.dir.join("target").join(name)).unwrap().ino())
        };
        let before = inodes(["0", "1", "2"]);
        cell.sh("cd target; mv 2 9; mv 1 2; mv 0 1");
        cell.apply(Apply::new()).unwrap();
        assert_eq!((inodes(["1", "2", "9"]), names(&cell, "target")), (before, 6));
        let undo = cell.rewind(0).unwrap();
        cell.apply(Apply::new()).unwrap();
        assert_eq!(inodes(["0", "1", "2"]), before);
        cell.rewind(undo).unwrap();
        cell.apply(Apply::new()).unwrap();
        assert_eq!((inodes(["1", "2", "9"]), copied(&cell)), (before, false));

        let cell = frugal(World::new().file("a", AGENTS).file("b", USERS), mode, 1);
        cell.sh("mv a t; mv b a; mv t b");
        assert_eq!([applied(&cell, "a"), cell.text("b"), cell.listing()], [USERS, AGENTS, "a b"]);
    }
}

#[test]
fn another_file_under_a_moved_file_s_old_name_is_a_conflict() {
    let cell = frugal(World::new().file("a", ORIGINAL), Held, 1);
    cell.sh("mv a b");
    fs::rename(cell.dir.join("a"), cell.dir.join("kept")).unwrap();
    cell.write("a", USERS);
    assert_has!(cell.apply(Apply::new()).unwrap_err(), "`a` changed");
    assert_eq!([cell.listing(), cell.text("a")], ["a kept", USERS]);
}

#[test]
fn revision_0_keeps_no_more_than_history_copy_of_what_pruned_revisions_removed() {
    let config = "sandbox.keep_revisions = 1\nlimits.history_copy = 150000";
    let cell = World::new().file("small", ORIGINAL).configured(config, ReadWrite);
    for round in 0..4 {
        cell.write(&format!("target/{round}"), round.to_string().repeat(100_000));
        cell.sh("rm -rf target small");
    }
    cell.sh("touch other");
    assert!(Cell::wait(cell.host.tidy()).unwrap().bytes >= 300_000);
    assert_has!(cell.rewind(0).unwrap_err(), "has not kept `target/1`, `target/2`, `target/3`");
    Cell::wait(cell.sandbox.force_rewind(0)).unwrap();
    assert_eq!(cell.listing(), "small target target/0");
}

#[test]
fn a_moved_file_takes_the_user_s_later_edit_along_and_a_removed_one_conflicts() {
    let cell = frugal(World::new().file("moved", ORIGINAL).file("removed", ORIGINAL), Held, 1);
    cell.sh("mv moved new; rm removed");
    cell.write("moved", USERS);
    cell.write("removed", USERS);
    assert_eq!(cell.read("new"), USERS);
    assert_has!(cell.apply(Apply::new()).unwrap_err(), "`removed` changed");

    let replaced = cell.apply(Apply::new().force(true)).unwrap().replaced.unwrap();
    assert_eq!([cell.listing(), cell.text("new")], ["new", USERS]);
    cell.rewind(replaced).unwrap();
    assert_eq!([applied(&cell, "removed"), cell.text("moved")], [USERS; 2]);
}

#[test]
fn a_move_survives_an_apply_of_only_its_source_and_says_when_its_source_is_gone() {
    let cell = frugal(World::new().file("a", ORIGINAL).file("b", ORIGINAL), Held, 1);
    cell.sh("mv a new-a; mv b new-b");
    cell.apply(Apply::new().path("a")).unwrap();
    cell.remove("b");
    assert_eq!(cell.read("new-a"), ORIGINAL);
    assert_has!(
        cell.err("read_file", json!({ "path": "new-b" })),
        "moved from `b`, which has since been removed"
    );
    assert_has!(cell.apply(Apply::new()).unwrap_err(), "`new-b`");
    cell.sh("rm new-b");
    assert_eq!([applied(&cell, "new-a"), cell.listing()], [ORIGINAL, "new-a"]);
}
