//! Processes that share a state directory, and a process with little address space.

use std::fs;

use crate::support::*;

#[test]
fn any_process_and_sandbox_reads_a_spill_as_a_file() {
    let cell = World::new().mount(Held);
    let spilled = cell.step(json!(["spill", "one\ntwo\n", 2]));
    let spill = spilled[0].as_str().unwrap();
    assert_eq!(spilled[1], 16);
    let arguments = json!({ "path": format!("/tmp/{spill}"), "start_line": 4 }).to_string();
    assert_eq!(cell.cli(&["call", "read_file", &arguments, "--sandbox", "other"]).ok(), "two\n");
    assert_eq!(
        cell.ok("grep", json!({ "pattern": "two", "path": spill, "limit": 1 })),
        format!("{spill}:2:two\n")
    );
    cell.refused(json!(["write", spill, ""]), "ReadOnly");
    cell.refused(json!(["rm", spill]), "ReadOnly");
    assert_eq!(
        cell.run(json!([["walk", "/"], ["cp", spill, "copy"], ["read_range", "copy", 0, 3]])),
        json!([["tmp", "workspace"], null, ["one", 16]])
    );
}

#[test]
fn processes_that_start_together_lose_no_write() {
    for mount in [".", ".:rw"] {
        let world = World::new();
        let append = [
            "call",
            "run",
            r#"{"steps":[["append","log","x"],["sleep",5],["append","log","y"]]}"#,
            "--mount",
            mount,
            "--plugin",
            PROBE,
            "--grant",
            "probe.files=write",
        ];
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| world.cli(&append).ok());
            }
        });
        assert_eq!(
            world.cli(&["call", "read_file", r#"{"path":"log"}"#, "--mount", mount]).ok(),
            "xy".repeat(8)
        );
    }
}

#[test]
fn a_newer_state_is_refused_untouched() {
    let world = World::new();
    world.cli(&["store", "put", "memory", "k", "1"]).ok();
    rusqlite::Connection::open(world.home.join("state.db"))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    let database = || fs::read(world.home.join("state.db")).unwrap();
    let before = database();
    assert_has!(
        world.cli(&["store", "get", "memory", "k"]).fails(1),
        "format 99",
        "upgrade toolcell"
    );
    assert!(database() == before);
}

#[test]
fn it_works_in_four_gigabytes_of_address_space() {
    let world = World::new().file("f", "fine");
    let limited = |arguments: &[&str]| {
        Ran::of(
            world
                .program("sh")
                .args(["-c", r#"ulimit -v 4000000; exec "$@""#, "sh", World::BINARY])
                .args(arguments),
            b"",
        )
    };
    assert_eq!(limited(&["call", "read_file", r#"{"path":"f"}"#, "--mount", "."]).ok(), "fine");
    let grow = [
        "call",
        "look",
        r#"{"steps":[["allocate",200000000],["allocate",300000000]]}"#,
        "--plugin",
        PROBE,
    ];
    assert_has!(limited(&grow).fails(1), "limits.memory");
}
