//! Old revisions, idle sandboxes, and collecting what nothing reaches.

use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread,
    time::{Duration, SystemTime},
};

use crate::support::*;

fn ids(cell: &Cell) -> Vec<u64> {
    Cell::wait(cell.sandbox.log(None, 99)).unwrap().iter().map(|entry| entry.id).collect()
}

fn tidy(cell: &Cell) -> toolcell::Tidied {
    Cell::wait(cell.host.tidy()).unwrap()
}

fn sql(world: &World, statement: &str) {
    rusqlite::Connection::open(world.home.join("state.db"))
        .unwrap()
        .execute(statement, [])
        .unwrap();
}

/// Large enough to be kept as a file.
fn version(number: usize) -> String {
    format!("{number:.<100}").repeat(1000)
}

fn object_files(world: &World) -> usize {
    snapshot(&world.home.join("objects")).values().filter(|what| *what != "dir").count()
}

#[test]
fn the_newest_revisions_and_snapshots_are_kept_and_the_rest_is_freed() {
    let cell = World::new().configured("sandbox.keep_revisions = 2", Held);
    for number in 1..=6 {
        cell.all(json!([["write", "f", version(number)]]));
        if number == 2 {
            cell.snapshot();
        }
    }
    let tidied = tidy(&cell);
    assert_eq!(
        (ids(&cell), tidied.revisions, tidied.bytes, object_files(&cell)),
        (vec![6, 5, 2, 0], 3, 300_000, 3)
    );
    cell.rewind(2).unwrap();
    assert!(Cell::wait(cell.sandbox.read("f")).unwrap() == version(2).as_bytes());

    cell.cli(&["sandbox", "rm", cell.sandbox.name()]).ok();
    assert_has!(cell.cli(&["sandbox", "tidy"]).ok(), "freed 293.0 KiB");
    assert_eq!(object_files(&cell), 0);
}

#[test]
fn a_revision_ages_from_the_time_that_it_was_replaced() {
    let cell = World::new().configured("sandbox.keep_for = '2d'", Held);
    (1..=3).for_each(|number| cell.all(json!([["write", "f", number.to_string()]])));
    sql(&cell, "UPDATE revisions SET at = at - 3 * 86400000 WHERE number < 3");
    tidy(&cell);
    assert_eq!(ids(&cell), [3, 2, 0]);
}

#[test]
fn a_snapshot_under_rw_outlives_the_revisions_after_it_and_still_knows_the_user_s_edits() {
    let cell = World::new().file("f", "host").configured("sandbox.keep_revisions = 1", ReadWrite);
    let id = cell.snapshot();
    cell.all(json!([["write", "f", "agent"], ["write", "g", ""]]));
    cell.write("f", "user");
    for _ in 0..3 {
        cell.all(json!([["append", "f", "+"]]));
        tidy(&cell);
    }
    assert_eq!(ids(&cell), [4, 0]);
    assert_has!(cell.rewind(id).unwrap_err(), "`f` changed on the host");
    Cell::wait(cell.sandbox.force_rewind(id)).unwrap();
    assert_eq!([cell.listing(), cell.text("f")], ["f", "host"]);
}

#[test]
fn idle_sandboxes_expire_only_if_that_is_configured_and_reading_is_use() {
    let world = World::new().file("c.toml", "sandbox.expire_after = '7d'");
    let tree = |name| world.cli(&["call", "tree", "--sandbox", name, "--config", "c.toml"]).ok();
    let names = || {
        world
            .cli(&["sandbox", "list"])
            .ok()
            .lines()
            .map(|line| line[..4].to_owned())
            .collect::<Vec<_>>()
    };
    let _ = [tree("idle"), tree("read")];
    world.cli(&["call", "tree", "--sandbox", "kept"]).ok();
    sql(&world, "UPDATE sandboxes SET used_at = used_at - 8 * 86400000");
    tree("read");
    world.cli(&["sandbox", "tidy"]).ok();
    assert_eq!(names(), ["idle", "kept", "read"]);

    // Without being asked, by whichever process finds a round due.
    sql(&world, "UPDATE tidying SET due_at = 0");
    let _server =
        Mcp::start(&mut world.command(&["mcp", "--sandbox", "read", "--config", "c.toml"]));
    eventually("the idle one is removed", || names() == ["kept", "read"]);

    // One that was made without the key goes only when tidying is asked for.
    world.cli(&["sandbox", "tidy", "--config", "c.toml"]).ok();
    assert_eq!(names(), ["read"]);
}

#[test]
fn retention_is_the_sandbox_s_own_whichever_process_tidies() {
    let cell = World::new()
        .file("small.toml", "sandbox.keep_revisions = 2")
        .configured("sandbox.keep_revisions = 100000", Held);
    (0..1010).for_each(|number| Cell::wait(cell.sandbox.write("f", number.to_string())).unwrap());
    let kept = || Cell::wait(cell.sandbox.log(None, 2000)).unwrap().len();
    let when_due = |flags: &[&str]| {
        sql(&cell, "UPDATE tidying SET due_at = 0");
        cell.cli(&[&["sandbox", "list"], flags].concat()).ok();
        kept()
    };
    let small = ["--config", "small.toml"];
    cell.cli(&["sandbox", "tidy", "--config", "small.toml"]).ok();
    assert_eq!([when_due(&[]), when_due(&small)], [1011; 2]);

    // As a sandbox of format 1 is.
    sql(&cell, "UPDATE sandboxes SET retention = NULL");
    cell.cli(&["sandbox", "tidy"]).ok();
    assert_eq!([when_due(&[]), when_due(&small)], [1011; 2]);

    // Whoever writes to it with a key in their config sets that key.
    cell.cli(&[
        "call",
        "write_file",
        r#"{"path":"g","content":""}"#,
        "--mount",
        ".",
        "--config",
        "small.toml",
    ])
    .ok();
    cell.cli(&["sandbox", "tidy"]).ok();
    assert_eq!(ids(&cell), [1011, 1010, 0]);
}

#[test]
fn collection_waits_for_a_reader_of_a_revision_that_is_gone() {
    for other_process in [false, true] {
        let cell = World::new().configured("sandbox.keep_revisions = 1", Held);
        fs::write(cell.home.join("config.toml"), "sandbox.keep_revisions = 1").unwrap();
        cell.all(json!([["write", "f", version(1)]]));
        let steps = json!([["progress", 1], ["wait_for", "go"], ["read_range", "f", 0, 2]]);
        let reader = cell.start(Call::new("look", json!({ "steps": steps })));
        cell.all(json!([["write", "f", version(2)]]));
        thread::scope(|scope| {
            scope.spawn(|| {
                if other_process {
                    drop(cell.cli(&["sandbox", "tidy"]).ok())
                } else {
                    _ = tidy(&cell)
                }
            });
            eventually("the collector waits", || cell.home.join("locks/readers.old").exists());
            assert_eq!((ids(&cell), object_files(&cell)), (vec![2, 0], 2));
            // The same bytes again, which must now outlive the sweep that has marked them unused.
            if other_process {
                cell.all(json!([["write", "again", version(1)]]));
            }
            cell.write("go", "");
            assert_has!(Cell::wait(reader).unwrap().unwrap().text(), r#"["1.",100000]"#);
        });
        assert_eq!(object_files(&cell), 1 + usize::from(other_process));
    }
}

#[test]
fn calls_forks_and_rewinds_lose_nothing_to_constant_collection() {
    for in_memory in [false, true] {
        let world = World::new();
        let host = world.granted().config("sandbox.keep_revisions = 2");
        let cell = world
            .cell(if in_memory { host.in_memory() } else { host }, |new| new.file("f", version(0)));
        let done = AtomicBool::new(false);
        let check = |sandbox: &toolcell::Sandbox| {
            assert_eq!(Cell::wait(sandbox.read("f")).unwrap().len(), 100_000)
        };
        let freed = thread::scope(|scope| {
            let collector = scope.spawn(|| {
                std::iter::from_fn(|| (!done.load(SeqCst)).then(|| tidy(&cell).bytes)).sum::<u64>()
            });
            scope.spawn(|| {
                while !done.load(SeqCst) {
                    check(&cell.sandbox)
                }
            });
            let writer = scope.spawn(|| {
                for number in 0..150 {
                    Cell::wait(cell.sandbox.write("f", version(number % 7))).unwrap();
                    // The oldest that may be pruned, if the log has still found one.
                    let oldest = ids(&cell).into_iter().rfind(|id| *id > 0).unwrap_or(0);
                    if let Err(error) = cell.rewind(oldest) {
                        assert_has!(error, "no revision");
                    }
                    let fork = Cell::wait(cell.sandbox.fork("fork")).unwrap();
                    Cell::wait(cell.sandbox.write("f", version(number % 5 + 7))).unwrap();
                    check(&fork);
                    Cell::wait(fork.remove()).unwrap();
                }
            });
            let written = writer.join();
            done.store(true, SeqCst);
            written.map(|()| collector.join().unwrap()).unwrap()
        });
        assert!(freed > 0);
    }
}

#[test]
fn files_that_a_crashed_commit_left_are_collected_and_unfinished_ones_once_they_are_old() {
    let cell = World::new().mount(Held);
    cell.all(json!([["write", "f", version(1)]]));
    fs::create_dir_all(cell.home.join("objects/00")).unwrap();
    fs::write(cell.home.join(format!("objects/00/{:064}", 0)), "orphan").unwrap();
    fs::write(cell.home.join(format!("objects/00/{:064}.1", 0)), "unfinished").unwrap();
    assert_eq!(tidy(&cell).bytes, 6);
    for path in snapshot(&cell.home.join("objects")).into_keys() {
        let file = fs::File::open(cell.home.join("objects").join(path)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(7200)).unwrap();
    }
    assert_eq!((tidy(&cell).bytes, object_files(&cell)), (10, 1));
}
