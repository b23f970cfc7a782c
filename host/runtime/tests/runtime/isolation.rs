//! Guests that misbehave get a named error and change nothing, and the next call works.

use std::time::Duration;

use crate::support::*;

fn misbehave(how: &str) -> Call {
    Call::new("misbehave", json!({ "how": how }))
}

fn evidence(cell: &Cell) -> Value {
    let seen = cell.run(json!([["readdir", "."], ["get", "notes", "evidence"]]));
    json!([seen[0], seen[1]["value"]])
}

#[test]
fn each_misbehaviour_is_named_and_rolled_back() {
    let cell =
        World::new().configured("[limits]\nsandbox_size = '1MiB'\nconcurrent_calls = 1", ReadWrite);
    let brief = |how| misbehave(how).timeout(Duration::from_millis(200));
    for (call, kind, named) in [
        (misbehave("fail"), ErrorKind::Tool, "it did not work"),
        (misbehave("panic"), ErrorKind::Trap, "the reason for the panic"),
        (misbehave("exit"), ErrorKind::Trap, "exit"),
        (misbehave("overflow"), ErrorKind::Trap, "overflowed its stack"),
        (brief("spin"), ErrorKind::Timeout, "200ms"),
        (brief("sleep"), ErrorKind::Timeout, "200ms"),
        (misbehave("grow"), ErrorKind::Limit, "256 MiB (limits.memory)"),
        (misbehave("leak_streams"), ErrorKind::Limit, "limits.handles"),
        (misbehave("leak_walkers"), ErrorKind::Trap, "open walkers exceeds the limit of 16"),
        (misbehave("leak_writers"), ErrorKind::Trap, "open spill writers exceeds the limit of 16"),
        (misbehave("flood_stdout"), ErrorKind::Limit, "limits.log"),
        (misbehave("flood_log"), ErrorKind::Limit, "limits.log"),
        (misbehave("flood_files"), ErrorKind::Limit, "limits.sandbox_size"),
        (misbehave("flood_result"), ErrorKind::Limit, "limits.result"),
    ] {
        let error = cell.send(call).unwrap_err();
        assert_has!(error, named);
        assert_eq!(error.kind(), kind, "{error}");
        assert_eq!(evidence(&cell), json!([[], null]), "{error}");
    }
    cell.send(misbehave("not")).unwrap();
    assert_eq!(evidence(&cell), json!([["evidence"], "true"]));
}

#[test]
fn a_dropped_call_stops_and_leaves_nothing() {
    for how in ["spin", "sleep"] {
        let cell =
            World::new().configured("[limits]\nconcurrent_calls = 1\ntimeout = '1h'", ReadWrite);
        let call = cell.start(misbehave(how));
        call.abort();
        assert!(Cell::wait(call).unwrap_err().is_cancelled());
        assert_eq!(evidence(&cell), json!([[], null]));
    }
}

#[test]
fn other_calls_go_on_while_guests_spin_on_every_thread() {
    let cell = World::new().file("f", "fine").configured("[limits]\ntimeout = '1h'", Held);
    let threads = std::thread::available_parallelism().unwrap().get();
    let spin = || Call::new("look", json!({ "steps": [["progress", 1], ["spin"]] }));
    let spinners: Vec<_> = (0..=threads).map(|_| cell.start(spin())).collect();
    let read = cell.start(Call::new("look", json!({ "steps": [["progress", 1], ["read", "f"]] })));
    assert_has!(Cell::wait(read).unwrap().unwrap().text(), "fine");
    assert!(spinners.iter().all(|spinner| !spinner.is_finished()));
    spinners.iter().for_each(|spinner| spinner.abort());
}

#[test]
fn no_bytes_of_one_call_are_in_the_memory_of_the_next() {
    // One slot, so that each call gets the memory of the one before.
    let cell = World::new().configured("[limits]\nconcurrent_calls = 1", Held);
    let snoop = |mark: u64| cell.ok("snoop", json!({ "mark": mark })).parse::<u64>().unwrap();
    assert_eq!([snoop(0x5EC2E7_5EC2E7), snoop(0x5EC2E7_5EC2E7), snoop(0x5EC2E7_5EC2E7)], [0; 3]);
    assert!(snoop(0) > 1_000_000, "the probe does see what the memory holds");
}

#[test]
fn a_guest_sees_the_sandbox_s_environment_and_not_the_host_s() {
    let world = World::new();
    let host = world.granted();
    let cell = world.cell(host, |sandbox| sandbox.env("GREETING", "hi"));
    assert_eq!(cell.step(json!(["env"])), json!(["GREETING=hi"]));
    assert_eq!(cell.ok("bare", json!({ "steps": [["env"]] })), "[[]]");
}
