//! Giving space back when the disk is full, or a sandbox is locked or damaged.

use std::fs;

use crate::support::*;

/// Runs a script with the state directory on a small filesystem of its own, which needs no privilege.
fn on_small_disk(script: &str) -> String {
    let world = World::new();
    fs::create_dir(&world.home).unwrap();
    let prelude = r#"set -e
        mount -t tmpfs -o size=24m small "$TOOLCELL_HOME"
        fill() { ! cat /dev/zero >> "$TOOLCELL_HOME/ballast" 2> /dev/null; }
        used() { du -sm --exclude ballast --exclude reserve "$TOOLCELL_HOME" | cut -f 1; }
    "#;
    let mut command = world.program("unshare");
    command.args(["-rm", "sh", "-c", &format!("{prelude}{script}"), World::BINARY]);
    Ran::of(&mut command, b"").ok()
}

#[test]
fn a_state_directory_that_has_filled_its_disk_can_be_emptied() {
    // Large files are kept beside the database, and small ones in it.
    for piece in [2_000_000, 40_000, 2000] {
        let output = on_small_disk(&format!(
            r#"
            "$0" exec --sandbox kept 'echo safe > f'
            mkdir files; head -c 8000000 /dev/urandom | split -a 4 -b {piece} - files/
            "$0" sandbox import big files > /dev/null
            fill
            if "$0" exec --sandbox kept 'seq 100000 > g'; then exit 9; fi
            "$0" sandbox remove big
            fill
            "$0" sandbox tidy > /dev/null
            used
            "$0" exec --sandbox kept 'seq 100000 > g; cat f'
            "#
        ));
        assert_eq!(output, "1\nsafe\n", "{piece}");
    }
}

#[test]
fn tidying_frees_what_a_commit_wrote_before_the_disk_was_full() {
    let output = on_small_disk(
        r#"
        mkdir files; head -c 18000000 /dev/urandom > files/f
        if "$0" sandbox import big files; then exit 9; fi
        "$0" sandbox tidy > /dev/null
        used
        "#,
    );
    assert_eq!(output, "1\n");
}

/// A sandbox with revisions to drop, and after it one that was removed with 100,000 bytes in it.
fn with_garbage() -> Cell {
    let cell = World::new().configured("sandbox.keep_revisions = 1", Held);
    for round in 0..3 {
        cell.sh(format!("for n in $(seq 100); do echo {round} > /tmp/$n; done"));
    }
    let other = Cell::wait(cell.host.sandbox().file("f", "x".repeat(100_000)).create()).unwrap();
    Cell::wait(other.remove()).unwrap();
    cell
}

#[test]
fn a_locked_sandbox_does_not_stop_collection() {
    let cell = with_garbage();
    let lock = fs::File::open(cell.home.join("locks/1")).unwrap();
    lock.lock().unwrap();
    let tidied = Cell::wait(cell.host.tidy()).unwrap();
    assert_eq!((tidied.revisions, tidied.bytes), (0, 100_000));
    drop(lock);
    assert!(Cell::wait(cell.host.tidy()).unwrap().revisions > 0);
}

#[test]
fn a_damaged_sandbox_does_not_stop_collection_and_can_be_removed() {
    for damage in [
        "UPDATE revisions SET head = x'ff' WHERE sandbox = 1",
        "UPDATE revisions SET journal = x'ff' WHERE sandbox = 1",
        "UPDATE objects SET data = x'00' WHERE length(data) > 500",
        "DELETE FROM objects WHERE length(data) > 500",
    ] {
        let cell = with_garbage();
        cell.sql(damage);
        let content = "sound".repeat(20_000);
        let sound = Cell::wait(cell.host.sandbox().file("f", content.clone()).create()).unwrap();
        let ran = cell.cli(&["sandbox", "tidy"]);
        assert_has!(ran.stderr, "damaged");
        ran.ok();
        let files = snapshot(&cell.home.join("objects")).into_values().filter(|what| what != "dir");
        assert_eq!(files.count(), 1, "{damage}");
        assert_eq!(Cell::wait(sound.read("f")).unwrap(), content.as_bytes());
        assert_has!(cell.cli(&["sandbox", "list"]).ok(), cell.sandbox.name(), sound.name());
        cell.cli(&["sandbox", "remove", cell.sandbox.name()]).ok();
        assert_eq!(cell.cli(&["sandbox", "tidy"]).stderr, "");
    }
}
