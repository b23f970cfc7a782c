//! Forking a session.

use super::*;

#[test]
fn a_fork_has_the_thread_and_the_files_of_its_turn_and_leaves_the_source_alone() {
    let version = |text: &str| Reply::call("write_file", json!({ "path": "a", "content": text }));
    let world = World::new();
    let provider =
        Provider::new(Api::OpenAi, [version("1"), version("2"), Reply::text("end"), version("3")]);
    provider.run(&world, &["go", "--mount", "."]).ok();
    let (source, read) = (world.shown("s"), |sandbox: &str| {
        world.cli(&["call", "read_file", r#"{"path":"a"}"#, "--sandbox", sandbox])
    });

    let fork = world.cli(&["session", "fork", "s", "--at", "1"]).ok().trim().to_owned();
    assert_eq!(
        (read(&fork).ok(), &world.shown(&fork)["turns"], &world.shown(&fork)["usage"]["input"]),
        ("1".into(), &json!(1), &json!(0))
    );
    provider.run(&world, &["otherwise", "--session", &fork]).ok();
    let roles = Vec::from_iter(
        provider.bodies()[3]["messages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|message| message["role"].clone()),
    );
    assert_eq!(roles, ["system", "user", "assistant", "tool", "user"]);
    assert_eq!(
        (read(&fork).ok(), read(source["sandbox"].as_str().unwrap()).ok(), world.shown("s")),
        ("3".into(), "2".into(), source)
    );

    for (from, at, name, content) in [
        ("s", Some("0"), "empty", None),
        ("s", None, "whole", Some("2")),
        (&fork, Some("1"), "again", Some("1")),
        (&fork, Some("2"), "later", Some("3")),
    ] {
        let at = Vec::from_iter(at.into_iter().flat_map(|at| ["--at", at]));
        world.cli(&[&["session", "fork", from, "--id", name], &at[..]].concat()).ok();
        assert_eq!(
            Some(read(name)).filter(|ran| ran.code == 0).map(|ran| ran.stdout).as_deref(),
            content
        );
    }
    assert_has!(world.cli(&["session", "fork", "s", "--at", "4"]).fails(1), "has 3 whole turn");
    assert_has!(world.cli(&["session", "fork", "whole", "--at", "1"]).fails(1), "fork that one");
    assert_has!(world.cli(&["session", "fork", "s", "--id", "whole"]).fails(1), "already");
}

#[test]
fn a_fork_in_the_middle_of_a_turn_stops_before_it() {
    let slow = write("b", "").call("run", json!({ "steps": [["sleep", 100_000]] }));
    let stage = Stage::new(script([write("a", ""), slow]));
    let session = Cell::wait(stage.sessions.session("main").create()).unwrap();
    let running = start(&session, "go");
    eventually("it has written twice", || {
        events(&session).iter().filter(|event| matches!(event, EventKind::Result { .. })).count()
            == 2
    });
    let fork = Cell::wait(session.fork(None, None)).unwrap();
    let copy = Cell::wait(fork.sandbox()).unwrap().unwrap();
    assert_eq!((info(&fork).turns, info(&fork).status), (1, Status::New));
    assert!(Cell::wait(copy.read("a")).is_ok() && Cell::wait(copy.read("b")).is_err());
    Cell::wait(session.cancel()).unwrap();
    Cell::wait(running).unwrap();
    Cell::wait(fork.remove()).unwrap();
    assert_eq!(stage.sandboxes(), 1);
}

#[test]
fn a_turn_that_retention_has_taken_is_refused_by_name() {
    let cell = World::new().configured("[sandbox]\nkeep_revisions = 1", Held);
    let stage = Stage::with(cell, script([write("a", "1"), write("a", "2")]), |sessions| sessions);
    let session = stage.session();
    run(&session, "go");
    Cell::wait(stage.host.tidy()).unwrap();
    assert_has!(
        Cell::wait(session.fork(None, Some(1))).unwrap_err(),
        "turn 1 are gone",
        "keep_revisions"
    );
    assert_eq!(stage.sandboxes(), 1);
}
