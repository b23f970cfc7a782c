//! A write is based on the version that its writer saw.

use super::*;
use crate::sessions::provider::{Api, Provider, Reply};

fn each_mode(test: impl Fn(Cell)) {
    BOTH_MODES.into_iter().for_each(|mode| test(World::new().file("f", ORIGINAL).mount(mode)));
}

#[test]
fn a_rewrite_is_merged_with_what_the_user_has_saved_since_the_read() {
    each_mode(|cell| {
        cell.read("f");
        cell.write("f", USERS);
        let notes = String::from_iter(cell.send(write_file("f", AGENTS)).unwrap().notes());
        assert_has!(notes, "`f` had changed since you read it", "merged");
        assert_eq!(applied(&cell, "f"), MERGED);

        // The agent has still not seen that line.
        cell.send(write_file("f", "ONE\nTWO\nthree\nfour\n")).unwrap();
        assert_eq!(applied(&cell, "f"), "ONE\nTWO\nthree\nfour\nthe user's\n");
    });
}

#[test]
fn an_overlapping_rewrite_is_refused_with_what_changed_until_the_file_is_read_again() {
    each_mode(|cell| {
        cell.read("f");
        cell.write("f", "uno\ntwo\nthree\nfour\n");
        for _ in 0..2 {
            let error = cell.send(write_file("f", AGENTS)).unwrap_err();
            assert_has!(error, "changed nothing", "read it again", "-one\n+uno");
            assert_eq!((error.kind(), cell.held()), (ErrorKind::Conflict, 0));
        }
        cell.read("f");
        cell.send(write_file("f", AGENTS)).unwrap();
        assert_eq!(applied(&cell, "f"), AGENTS);
    });
}

#[test]
fn a_search_a_partial_read_and_another_session_s_read_do_not_move_the_base() {
    each_mode(|cell| {
        let send = |session: &str, call: Call| cell.send(call.session(session)).unwrap();
        let read = || Call::new("read_file", json!({ "path": "f" }));
        send("a", read());
        cell.write("f", USERS);
        send("b", read());
        cell.read("f");
        send("a", Call::new("read_file", json!({ "path": "f", "end_line": 2 })));
        send("a", Call::new("read_file", json!({ "path": "f", "limit": 3 })));
        send("a", Call::new("grep", json!({ "pattern": "" })));
        send("a", Call::new("bash", json!({ "command": "grep -r two .; wc -l f" })));
        send("a", write_file("f", AGENTS));
        assert_eq!(applied(&cell, "f"), MERGED);
    });
}

#[test]
fn an_edit_does_not_make_the_agent_know_the_user_s_lines_and_cat_does() {
    each_mode(|cell| {
        cell.read("f");
        cell.write("f", USERS);
        cell.ok("edit_file", json!({ "path": "f", "edits": [{ "old": "one", "new": "1" }] }));
        cell.sh(format!("printf '{AGENTS}' > f"));
        assert_eq!(applied(&cell, "f"), MERGED);

        cell.sh("cat f");
        cell.sh(format!("printf '{AGENTS}' > f"));
        assert_eq!(applied(&cell, "f"), AGENTS);
    });
}

#[test]
fn inside_one_call_the_base_is_what_that_call_read() {
    for taken in [json!(["read", "f"]), json!(["std_read", "f"]), json!(["cp", "f", "/tmp/t"])] {
        each_mode(|cell| {
            let call = cell.start(steps(json!([
                taken,
                ["write", "/tmp/t", AGENTS],
                ["progress", 1],
                ["wait_for", "go"],
                ["mv", "/tmp/t", "f"]
            ])));
            cell.write("f", USERS);
            cell.write("go", "");
            Cell::wait(call).unwrap().unwrap();
            assert_eq!(applied(&cell, "f"), MERGED, "{taken}");
        });
    }
}

#[test]
fn a_call_that_has_read_the_file_may_drop_unseen_lines_and_is_told_so() {
    each_mode(|cell| {
        cell.read("f");
        cell.write("f", USERS);
        assert_eq!(cell.exec("sed -i s/two/2/ f").2, "");
        assert_has!(cell.exec("sed -i /user/d f").2, "has undone that", "+the user's");
        assert_eq!(applied(&cell, "f"), "one\n2\nthree\nfour\n");
    });
}

#[test]
fn every_file_that_cat_shows_is_seen() {
    each_mode(|cell| {
        (0..100).for_each(|file| cell.write(&format!("many/{file}"), ORIGINAL));
        cell.sh("cat many/*");
        cell.write("many/99", USERS);
        cell.send(write_file("many/99", AGENTS)).unwrap();
        assert_eq!(applied(&cell, "many/99"), MERGED);
    });
}

#[test]
fn a_script_s_output_can_be_cleaned_away_and_an_edit_of_it_is_not_passed_over() {
    let cell = World::new().mount(ReadWrite);
    cell.sh("seq 3 > out");
    cell.remove("out");
    cell.sh("seq 3 > out");
    cell.write("out", "the user's\n");
    assert_has!(Cell::wait(cell.sandbox.exec("seq 3 > out")).unwrap_err(), "read it again");
}

#[test]
fn under_rw_a_save_after_the_call_s_write_is_merged_too() {
    let cell = World::new().file("f", ORIGINAL).mount(ReadWrite);
    let call =
        cell.start(steps(json!([["write", "f", AGENTS], ["progress", 1], ["wait_for", "go"]])));
    cell.write("f", USERS);
    cell.write("go", "");
    assert_has!(String::from_iter(Cell::wait(call).unwrap().unwrap().notes()), "merged");
    assert_eq!(cell.text("f"), MERGED);
}

#[test]
fn a_path_that_the_user_has_just_made_is_not_overwritten() {
    let looks = [
        ("read_file", json!({ "path": "new" })),
        ("tree", json!({})),
        ("bash", json!({ "command": "test -e new" })),
        ("bash", json!({ "command": "ls" })),
    ];
    for (tool, arguments) in looks {
        each_mode(|cell| {
            // Reading a file that is not there fails.
            let _ = cell.send(Call::new(tool, arguments.clone()));
            fs::rename(cell.dir.join("f"), cell.dir.join("new")).unwrap();
            assert_has!(
                cell.send(write_file("new", "x")).unwrap_err(),
                "did not exist",
                "read it again"
            );
            assert_eq!(applied(&cell, "new"), ORIGINAL, "{tool} {arguments}");
        });
    }
}

#[test]
fn a_path_that_the_user_has_renamed_is_made_anew_only_on_purpose() {
    each_mode(|cell| {
        cell.read("f");
        fs::rename(cell.dir.join("f"), cell.dir.join("g")).unwrap();
        assert_has!(cell.send(write_file("f", AGENTS)).unwrap_err(), "removed or renamed");
        assert_eq!((cell.listing(), cell.held()), ("g".into(), 0));
        cell.send(write_file("f", AGENTS)).unwrap();
        assert_eq!(applied(&cell, "f"), AGENTS);
    });
}

#[test]
fn what_the_agent_knows_follows_its_own_writes_and_moves() {
    each_mode(|cell| {
        cell.send(write_file("own", ORIGINAL)).unwrap();
        cell.apply(Apply::new()).unwrap();
        cell.write("own", USERS);
        cell.sh("mv own moved");
        cell.send(write_file("moved", AGENTS)).unwrap();
        assert_eq!(applied(&cell, "moved"), MERGED);
    });
}

#[test]
fn a_file_with_unseen_lines_is_not_removed_by_name_but_goes_with_its_directory() {
    each_mode(|cell| {
        cell.write("d/f", ORIGINAL);
        cell.read("d/f");
        cell.write("d/f", USERS);
        assert_has!(Cell::wait(cell.sandbox.exec("rm d/f")).unwrap_err(), "+the user's");
        cell.sh("echo more >> d/f; rm -r d");
        cell.apply(Apply::new()).unwrap();
        assert_eq!(cell.listing(), "f");
    });
}

#[test]
fn a_file_that_was_read_in_part_is_refused_and_one_never_read_is_replaced() {
    each_mode(|cell| {
        let long = ORIGINAL.repeat(100_000);
        cell.write("long", &long);
        cell.read("long");
        append(&cell, "long", "the user's\n");
        let error = cell.send(write_file("long", "short")).unwrap_err();
        assert_has!(error, "read it again", "had 1900000 bytes, and has 1900011");

        cell.write("f", USERS);
        cell.send(write_file("f", AGENTS)).unwrap();
        assert_eq!(applied(&cell, "f"), AGENTS);
    });
}

#[test]
fn the_command_line_remembers_between_processes_and_each_mcp_client_has_its_own_memory() {
    let world = World::new().file("f", ORIGINAL);
    let (read, write) = (json!({ "path": "f" }), json!({ "path": "f", "content": AGENTS }));
    let call = |tool, arguments: &Value| {
        world.cli(&["call", tool, &arguments.to_string(), "--mount", ".:rw"]).ok()
    };
    let [mut one, mut other] =
        [(); 2].map(|()| Mcp::start(&mut world.command(&["mcp", "--mount", ".:rw"])));
    call("read_file", &read);
    world.write("f", USERS);
    one.call("read_file", read.clone());
    call("write_file", &write);
    assert_eq!(world.text("f"), MERGED);

    world.write("f", ORIGINAL);
    one.call("read_file", read.clone());
    world.write("f", USERS);
    other.call("read_file", read);
    one.call("write_file", write);
    assert_eq!(world.text("f"), MERGED);
}

#[test]
fn a_session_remembers_when_it_is_resumed_and_so_does_its_fork() {
    let world = World::new().file("f", ORIGINAL);
    let write = || Reply::call("write_file", json!({ "path": "f", "content": AGENTS }));
    let read = Reply::call("read_file", json!({ "path": "f" }));
    let done = || Reply::text("Done.");
    let model = Provider::new(Api::OpenAi, [read, done(), write(), done(), write(), done()]);
    model.run(&world, &["read", "--mount", "."]).ok();
    world.write("f", USERS);
    let fork = world.cli(&["session", "fork", "s"]).ok();
    for session in ["s", fork.trim()] {
        let patch = model.run(&world, &["write", "--session", session]).ok();
        assert_has!(patch, "+ONE\n");
        assert!(!patch.contains("-the user's"), "{patch}");
    }
}

#[test]
fn remembering_a_read_waits_for_no_writer() {
    let cell = World::new().file("f", ORIGINAL).mount(ReadWrite);
    let writer = cell.start(steps(json!([["progress", 1], ["wait_for", "go"]])));
    let database = rusqlite::Connection::open(cell.home.join("state.db")).unwrap();
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    cell.send(Call::new("read_file", json!({ "path": "f" })).session("s")).unwrap();
    database.execute_batch("ROLLBACK").unwrap();
    cell.write("go", "");
    Cell::wait(writer).unwrap().unwrap();

    cell.write("f", USERS);
    cell.send(write_file("f", AGENTS).session("s")).unwrap();
    assert_eq!(cell.text("f"), MERGED);
}
