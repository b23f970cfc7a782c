//! Writing to the directory while others write there too.

use std::{
    os::unix::fs::{MetadataExt, PermissionsExt},
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread,
};

use super::*;
use crate::serve::Served;

#[test]
fn a_save_during_an_apply_stays_and_is_reported() {
    let cell = ["edited", "removed", "untouched"]
        .into_iter()
        .fold(World::new(), |world, path| world.file(path, ORIGINAL))
        .mount(Held);
    cell.all(json!([
        ["write", "edited", AGENTS],
        ["write", "untouched", AGENTS],
        ["rm", "removed"],
        ["write", "made", AGENTS]
    ]));
    let apply = || cell.apply(Apply::new());
    let error = before_the_renames(&cell, 3, apply, || {
        ["edited", "removed", "made"].into_iter().for_each(|path| cell.write(path, USERS));
    });
    assert_has!(
        error.unwrap_err(),
        "`edited`, `made`, `removed` changed on the host during",
        "apply again"
    );
    assert_eq!(
        ["edited", "made", "removed", "untouched"].map(|path| cell.text(path)),
        [USERS, USERS, USERS, AGENTS]
    );
    assert_eq!((cell.held(), temporary_files(&cell)), (3, 0));

    Cell::wait(cell.sandbox.discard(["made", "removed"])).unwrap();
    assert_eq!(applied(&cell, "edited"), MERGED);
    cell.rewind(0).unwrap();
    assert_eq!(
        [applied(&cell, "edited"), cell.text("made"), cell.text("untouched")],
        [USERS, USERS, ORIGINAL]
    );
}

#[test]
fn under_rw_a_save_during_the_renames_is_merged_and_the_stores_are_written_once() {
    let cell = World::new().file("f", ORIGINAL).mount(ReadWrite);
    let call =
        || cell.send(steps(json!([["write", "f", AGENTS], ["put", "notes", "k", "1", false]])));
    let output = before_the_renames(&cell, 1, call, || cell.write("f", USERS)).unwrap();
    assert_has!(String::from_iter(output.notes()), "merged");
    assert_eq!((cell.text("f"), cell.held()), (MERGED.into(), 0));
    assert_eq!(cell.step(json!(["get", "notes", "k"]))["value"], "1");
}

#[test]
fn a_write_that_does_not_reach_the_directory_is_an_error_at_every_door() {
    const TOKEN: &str = "A_TOKEN_FOR_THE_TEST";
    let cell = World::new().mount(ReadWrite);
    let served = Served::start(&cell, cell.command(&["serve"]).env("TOOLCELL_TOKEN", TOKEN));
    let upload = format!("PUT /v1/sandboxes/{}/file?path=upload", cell.sandbox.name());
    cell.sh("true");
    let doors: [(&str, &(dyn Fn() -> String + Sync)); 4] = [
        ("write", &|| Cell::wait(cell.sandbox.write("write", "agent")).unwrap_err().to_string()),
        ("exec", &|| Cell::wait(cell.sandbox.exec("echo agent > exec")).unwrap_err().to_string()),
        ("call", &|| cell.send(write_file("call", "agent").named("once")).unwrap_err().to_string()),
        ("upload", &|| served.send(TOKEN, &upload, &[], "agent").fails(409, "conflict")),
    ];
    for (path, write) in doors {
        let error = before_the_renames(&cell, 1, write, || cell.write(path, "user"));
        assert_has!(error, format!("`{path}`"), "is not written");
        assert_eq!(
            (cell.text(path), cell.read(path), cell.held()),
            ("user".into(), "user".into(), 0)
        );
    }
}

#[test]
fn a_user_who_saves_all_the_time_loses_no_line() {
    let cell = World::new().file("f", "agent 0\n\n\n").mount(ReadWrite);
    let done = AtomicBool::new(false);
    let (saved, written) = thread::scope(|scope| {
        let user = scope.spawn(|| {
            let lines = (0..).take_while(|_| !done.load(SeqCst));
            let save = |line: u32| {
                append(&cell, "f", &format!("user {line}\n"));
                thread::sleep(std::time::Duration::from_micros(u64::from(line % 50) * 200));
            };
            lines.map(save).count()
        });
        let mut written = 0;
        for _ in 0..200 {
            let edit = json!({ "old": format!("agent {written}\n"), "new": format!("agent {}\n", written + 1) });
            match cell.send(Call::new("edit_file", json!({ "path": "f", "edits": [edit] }))) {
                Ok(_) => written += 1,
                Err(error) if error.kind() == ErrorKind::Conflict => {}
                Err(_) => break,
            }
        }
        done.store(true, SeqCst);
        (user.join().unwrap(), written)
    });
    let text = cell.text("f");
    let mut lines = Vec::from_iter(
        text.lines().filter_map(|line| line.strip_prefix("user ")?.parse::<usize>().ok()),
    );
    lines.sort_unstable();
    assert_eq!(lines, Vec::from_iter(0..saved));
    assert!(
        written > 0 && text.starts_with(&format!("agent {written}\n")),
        "{written}: {text:.20}"
    );
    assert_eq!(cell.listing(), "f");
}

#[test]
fn sandboxes_on_one_directory_lose_none_of_each_other_s_writes() {
    let world = World::new().file("sub/count", "a 0\n-\nb 0\n=\nc 0\n");
    let states = [("one", ""), ("two", ""), ("inner", "sub")].map(|(name, below)| {
        let host = Cell::wait(world.granted().state_dir(world.beside(name)).build()).unwrap();
        let sandbox =
            Cell::wait(host.sandbox().mount(world.dir.join(below), ReadWrite).open()).unwrap();
        (host, sandbox, if below.is_empty() { "sub/" } else { "" })
    });
    thread::scope(|scope| {
        for (number, (host, sandbox, dir)) in states.iter().enumerate() {
            scope.spawn(move || {
                for round in 1..=60 {
                    let script = format!(
                        "echo {number} {round} >> {dir}log; sed -i '{}s/ .*/ {round}/' {dir}count",
                        2 * number + 1
                    );
                    Cell::wait(host.call(sandbox, Call::new("bash", json!({ "command": script }))))
                        .unwrap();
                }
            });
        }
    });
    assert_eq!(
        (world.text("sub/log").lines().count(), world.text("sub/count")),
        (180, "a 60\n-\nb 60\n=\nc 60\n".into())
    );
}

#[test]
fn an_append_is_made_in_place_so_open_files_and_hard_links_follow() {
    for mode in BOTH_MODES {
        let cell = World::new().file("log", "first\n").mount(mode);
        fs::hard_link(cell.dir.join("log"), cell.dir.join("link")).unwrap();
        let mut logger = fs::File::options().append(true).open(cell.dir.join("log")).unwrap();
        cell.sh("echo agent >> log");
        assert_eq!(cell.apply(Apply::new()).unwrap().notes, [""; 0]);
        logger.write_all(b"later\n").unwrap();
        assert_eq!([cell.text("log"), cell.text("link")], ["first\nagent\nlater\n"; 2]);

        cell.read("log");
        let mut notes = String::from_iter(cell.send(write_file("log", "new")).unwrap().notes());
        notes.extend(cell.apply(Apply::new()).unwrap().notes);
        assert_has!(notes, "`log` had other hard links", "has `log` open for writing");
        assert_eq!([cell.text("log"), cell.text("link")], ["new", "first\nagent\nlater\n"]);
    }
}

#[test]
fn a_move_keeps_setgid_and_hard_links_and_a_rewrite_drops_setgid() {
    for mode in BOTH_MODES {
        let cell = World::new().file("shared/tool", "#!").file("shared/linked", "").mount(mode);
        fs::hard_link(cell.dir.join("shared/linked"), cell.dir.join("link")).unwrap();
        cell.chmod("shared", 0o2775);
        cell.chmod("shared/tool", 0o2755);
        let meta = |path: &str| fs::metadata(cell.dir.join(path)).unwrap();
        let mode_of = |path| meta(path).permissions().mode() & 0o7777;
        cell.sh("mv shared moved");
        cell.apply(Apply::new()).unwrap();
        assert_eq!([mode_of("moved"), mode_of("moved/tool")], [0o2775, 0o2755]);
        assert_eq!((meta("moved/linked").ino(), meta("link").nlink()), (meta("link").ino(), 2));

        cell.sh("echo more >> moved/tool");
        cell.apply(Apply::new()).unwrap();
        assert_eq!(mode_of("moved/tool"), 0o755);
    }
}
