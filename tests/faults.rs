//! `kill -9`, a full disk, and damage to the state.

use std::{fs, io::Write, process::Stdio, thread, time::Duration};

use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};

use crate::support::*;

const PROBING: [&str; 6] =
    ["--plugin", PROBE, "--grant", "probe.files=write", "--grant", "probe.stores=notes"];

/// Seeded moments, in microseconds. `KILLS=1000` asks for more.
fn moments(up_to: u64) -> impl Iterator<Item = Duration> {
    let kills = std::env::var("KILLS").map_or(30, |kills| kills.parse().unwrap());
    let mut runner = TestRunner::new(seeded(1));
    (0..kills)
        .map(move |_| Duration::from_micros((0..up_to).new_tree(&mut runner).unwrap().current()))
}

/// The call of that number: it writes the number to small and large files and to the store.
fn call(number: u64) -> Value {
    let text = format!("{number},");
    json!({ "steps": [
        ["write", "small", text], ["append", "log", text], ["rm", "d", true, true], ["mkdir", "d"],
        ["write", format!("d/{number}"), ""], ["write", "large", text.repeat(if number.is_multiple_of(3) { 50_000 } else { 1 })],
        ["put", "notes", "k", number.to_string()],
    ] })
}

/// The number of the last call, once everything is found to be as that call left it.
fn last_call(cell: &Cell) -> u64 {
    let seen = cell.ok("look", json!({ "steps": [["get", "notes", "k"], ["read", "small"], ["read", "log"], ["readdir", "d"], ["read", "large"]] }));
    let seen: Value = serde_json::from_str(&seen).unwrap();
    let number: u64 = seen[0]["value"].as_str().unwrap().parse().unwrap();
    let (steps, log) =
        (&call(number)["steps"], String::from_iter((0..=number).map(|each| format!("{each},"))));
    assert!(
        seen == json!([seen[0], steps[0][2], log, [number.to_string()], steps[5][2]]),
        "call {number} is half there"
    );
    number
}

#[test]
fn a_killed_writer_loses_no_acknowledged_call_and_leaves_none_half_done() {
    let cells = [Held, ReadWrite].map(|mode| World::new().mount(mode));
    cells.iter().for_each(|cell| drop(cell.ok("run", call(0))));
    let (mut calls, mut unacknowledged, mut mid_apply) = (0, 0, 0);
    for (moment, cell) in moments(60_000).zip(cells.iter().cycle()) {
        let mut mcp = Mcp::start(
            cell.command(&["mcp", "--sandbox", cell.sandbox.name()])
                .args(PROBING)
                .stderr(Stdio::null()),
        );
        let mut acknowledged = last_call(cell) + 1;
        assert_eq!(mcp.call("run", call(acknowledged))["isError"], false);
        let mut input = mcp.child.stdin.take().unwrap();
        acknowledged = mcp.kill_after(moment, |receive| {
            loop {
                let params = json!({ "name": "run", "arguments": call(acknowledged + 1) });
                let request = json!({ "jsonrpc": "2.0", "id": acknowledged + 9, "method": "tools/call", "params": params });
                let sent = input.write_all(format!("{request}\n").as_bytes());
                let Some(answer) = sent.ok().and_then(|()| receive()) else { return acknowledged };
                assert_eq!(answer["result"]["isError"], false, "{answer}");
                (acknowledged, calls) = (acknowledged + 1, calls + 1);
            }
        });
        let found = last_call(cell);
        assert!(found == acknowledged || found == acknowledged + 1, "{found} after {acknowledged}");
        unacknowledged += found - acknowledged;

        if cell.sandbox.mount().unwrap().1 == ReadWrite {
            mid_apply += u64::from(cell.held() > 0);
            cell.cli(&["call", "tree", "--sandbox", cell.sandbox.name()]).ok();
            cell.ok("run", json!({ "steps": [] }));
            assert_eq!(cell.listing(), format!("d d/{found} large log small"));
            assert_eq!(
                (cell.text("small"), cell.held(), last_call(cell)),
                (format!("{found},"), 0, found)
            );
        }
    }
    println!(
        "{calls} acknowledged calls; {unacknowledged} kills after a commit, {mid_apply} during its apply"
    );
    assert!(calls > 0);
}

#[test]
fn a_killed_apply_finishes_when_it_is_run_again() {
    const FILES: usize = 150;
    let text = |round: usize, user: usize| format!("agent {round}\n\nuser {user}\n");
    let world = (0..FILES)
        .fold(World::new(), |world, file| world.file(&format!("{}/{file}", file % 7), text(0, 0)));
    let (cell, paths) =
        (world.mount(Held), Vec::from_iter((0..FILES).map(|file| format!("{}/{file}", file % 7))));
    let mut cut_short = 0;
    for (round, moment) in (1..).zip(moments(8_000)) {
        cell.all(paths.iter().map(|path| json!(["write", path, text(round, round - 1)])).collect());
        paths.iter().for_each(|path| cell.write(path, text(round - 1, round)));
        let mut apply = cell
            .command(&["sandbox", "apply"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        // Soon after its first draft, or after its first rename.
        let has_begun = || match round % 2 {
            0 => fs::read_dir(cell.dir.join("0")).unwrap().count() > FILES.div_ceil(7),
            _ => cell.text("0/0") == text(round, round),
        };
        while !has_begun() && apply.try_wait().unwrap().is_none() {
            thread::yield_now();
        }
        thread::sleep(moment);
        apply.kill().and_then(|()| apply.wait()).unwrap();
        let whole = [text(round - 1, round), text(round, round)];
        assert!(paths.iter().all(|path| whole.contains(&cell.text(path))));
        cut_short += u64::from(cell.held() > 0);

        cell.cli(&["sandbox", "apply"]).ok();
        assert!(paths.iter().all(|path| cell.text(path) == whole[1]));
        assert_eq!((cell.on_disk().len(), cell.held()), (FILES + 7, 0));
    }
    println!("{cut_short} applies were cut short");
    assert!(cut_short > 0);
}

#[test]
fn a_full_disk_fails_the_call_and_loses_nothing() {
    // A limit on the size of files fails writes as a full disk does, and needs no privilege.
    for (mode, blocks, pieces, piece) in [
        (Held, 400, 1, 250_000),
        (Held, 1000, 40, 30_000),
        (Held, 2000, 40, 250_000),
        (ReadWrite, 1000, 4, 250_000),
    ] {
        let cell = World::new().mount(mode);
        cell.ok("run", call(0));
        let mut steps = call(1)["steps"].as_array().unwrap().clone();
        steps.extend(
            (0..pieces)
                .map(|number| json!(["append", "big", format!("{number:02}").repeat(piece / 2)])),
        );
        let (before, arguments) = (cell.on_disk(), json!({ "steps": steps }));
        let mut limited = cell.program("sh");
        limited.args([
            "-c",
            &format!(r#"trap '' XFSZ; ulimit -f {blocks}; exec "$@""#),
            "sh",
            World::BINARY,
        ]);
        limited.args(["call", "run", "-", "--sandbox", cell.sandbox.name()]).args(PROBING);
        assert_has!(
            Ran::of(&mut limited, arguments.to_string().as_bytes()).fails(1),
            "changed nothing"
        );
        assert_eq!((last_call(&cell), cell.on_disk()), (0, before));
        cell.ok("run", arguments);
        assert_eq!(last_call(&cell), 1);
    }
}

#[test]
fn a_damaged_chunk_is_named_and_never_passed_on() {
    for size in [100, 100_000] {
        let (cell, content) = (World::new().mount(Held), "x".repeat(size));
        cell.all(json!([["mkdir", "d"], ["write", "d/f", content], ["write", "sound", "fine"]]));
        let database = rusqlite::Connection::open(cell.home.join("state.db")).unwrap();
        database
            .execute("UPDATE objects SET data = zeroblob(100) WHERE length(data) = 100", [])
            .unwrap();
        for (path, _) in fs::exists(cell.home.join("objects"))
            .unwrap()
            .then(|| snapshot(&cell.home.join("objects")))
            .into_iter()
            .flatten()
        {
            drop(fs::write(cell.home.join("objects").join(path), "damaged"));
        }
        for command in [
            &["call", "read_file", r#"{"path":"d/f"}"#, "--mount", "."][..],
            &["sandbox", "apply"],
            &["sandbox", "diff"],
            &["sandbox", "export", "../x.tar"],
        ] {
            assert_has!(
                cell.cli(command).fails(1),
                "damaged",
                "does not match its checksum",
                "`d/f`"
            );
        }
        assert_eq!([cell.listing(), cell.read("sound")], ["", "fine"]);

        // Writing the same bytes anywhere mends it.
        cell.all(json!([["write", "/tmp/copy", content]]));
        assert_eq!(Cell::wait(cell.sandbox.read("d/f")).unwrap().len(), size);
    }
}
