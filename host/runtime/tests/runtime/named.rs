//! Named calls happen once.

use std::{io::Write, net::TcpListener, time::Duration};

use crate::support::*;

fn append(name: &str) -> Call {
    steps(json!([["append", "log", "x"], ["ids"]])).named(name)
}

#[test]
fn the_same_name_returns_the_same_outcome_also_after_a_restart() {
    let cell = World::new().mount(ReadWrite);
    let call = || cell.host.call(&cell.sandbox, append("a"));
    let (first, at_once) = Cell::wait(async { tokio::join!(call(), call()) });
    let later = Cell::wait(async {
        let host = cell.granted().build().await.unwrap();
        host.call(&host.sandbox().name(cell.sandbox.name()).get().await.unwrap(), append("a")).await
    });
    assert_eq!([at_once.unwrap(), later.unwrap()], [first.clone().unwrap(), first.unwrap()]);
    cell.send(append("b")).unwrap();
    assert_eq!(cell.text("log"), "xx");
    assert_has!(
        cell.send(steps(json!([])).named("a")).unwrap_err(),
        "another sandbox, tool or arguments"
    );
}

#[test]
fn reads_and_tool_errors_are_outcomes_too() {
    let cell = World::new().file("f", "old").mount(Held);
    let read = |path: &str| {
        cell.send(Call::new("read_file", json!({ "path": path })).named(path))
            .map(|output| output.text())
    };
    assert!(read("f").is_ok() && read("g").is_err());
    cell.write("f", "new");
    cell.write("g", "new");
    assert_eq!(read("f").unwrap(), "old");
    assert_has!(read("g").unwrap_err(), "does not exist");
}

#[test]
fn a_call_that_was_stopped_runs_again() {
    let cell = World::new().mount(Held);
    let call = || steps(json!([["append", "log", "x"], ["wait_for", "go"]])).named("a");
    assert_eq!(
        cell.send(call().timeout(Duration::from_millis(50))).unwrap_err().kind(),
        ErrorKind::Timeout
    );
    cell.write("go", "");
    cell.send(call()).unwrap();
    assert_eq!(cell.read("log"), "x");
}

#[test]
fn a_call_that_reached_the_network_is_never_repeated() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let cell = World::new().configured(&format!("plugins.probe.hosts = ['{address}']"), Held);
    let call = |name| steps(json!([["progress", 1], ["exchange", address]])).named(name);

    let finishes = cell.start(call("finishes"));
    server.accept().unwrap().0.write_all(b"reply").unwrap();
    assert_eq!(Cell::wait(finishes).unwrap().unwrap(), cell.send(call("finishes")).unwrap());

    let hangs = cell.start(call("hangs"));
    let _silent = server.accept().unwrap();
    hangs.abort();
    assert_eq!(cell.send(call("hangs")).unwrap_err().kind(), ErrorKind::Interrupted);
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());
}

#[test]
fn names_are_forgotten_in_time() {
    let cell = World::new().configured("[limits]\nnamed_call_ttl = '1ms'", Held);
    eventually("the name is forgotten", || {
        cell.send(append("a")).unwrap();
        cell.read("log") == "xx"
    });
}

#[test]
fn a_named_command_runs_once() {
    let cell = World::new().mount(Held);
    let line = || toolcell::Exec::new("cat >> log; echo $RANDOM; echo err >&2; exit 3").named("a");
    let first = Cell::wait(cell.sandbox.exec(line().stdin("x"))).unwrap();
    assert_eq!((first.exit_code, &first.stderr[..]), (3, &b"err\n"[..]));
    assert_eq!(Cell::wait(cell.sandbox.exec(line().stdin("x"))).unwrap(), first);
    assert_eq!(cell.read("log"), "x");

    for other in [line().stdin("y"), line().stdin("x").cwd("/tmp"), line().stdin("x").env("A", "b")]
    {
        assert_has!(Cell::wait(cell.sandbox.exec(other)).unwrap_err(), "use a new name");
    }
    assert_has!(cell.send(append("a")).unwrap_err(), "use a new name");
}

#[test]
fn an_outcome_can_be_recalled_without_making_the_call() {
    let cell = World::new().mount(Held);
    let recall = |name| Cell::wait(cell.sandbox.recall(name));
    assert_eq!(recall("a").unwrap(), None);
    let output = cell.send(append("a")).unwrap();
    assert_eq!(recall("a").unwrap(), Some(output));

    cell.send(Call::new("read_file", json!({ "path": "none" })).named("b")).unwrap_err();
    assert_eq!(recall("b").unwrap_err().kind(), ErrorKind::Tool);
}
