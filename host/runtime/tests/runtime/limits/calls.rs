//! The sizes of a call, and its waits.

use super::*;

#[test]
fn arguments() {
    let cell = limited("");
    let of_size = |size: usize| {
        let frame = r#"{"path":"/tmp/f","content":""}"#;
        format!(r#"{{"path":"/tmp/f","content":"{}"}}"#, "x".repeat(size - frame.len()))
    };
    cell.send(Call::from_json("write_file", of_size(16 << 20))).unwrap();
    assert_limit(
        cell.send(Call::from_json("write_file", of_size((16 << 20) + 1))).unwrap_err(),
        "16 MiB (limits.arguments)",
    );
    assert_limit(
        cell.err("write_file", serde_json::from_str(&of_size((16 << 20) + 1)).unwrap()),
        "limits.arguments",
    );

    let of_depth = |depth: usize| {
        let value = ["[".repeat(depth - 1), "]".repeat(depth - 1)].concat();
        cell.send(Call::from_json(
            "store_put",
            format!(r#"{{"store":"memory","key":"k","value":{value}}}"#),
        ))
    };
    of_depth(64).unwrap();
    assert_limit(of_depth(65).unwrap_err(), "64 (limits.argument_depth)");
    assert_limit(of_depth(100_000).unwrap_err(), "limits.argument_depth");
}

#[test]
fn result() {
    let cell = limited("");
    let emit = |kind: &str, times: usize| {
        cell.send(Call::new("emit", json!({ "kind": kind, "text": "x", "times": times })))
    };
    assert_eq!(emit("text", 64 << 20).unwrap().text().len(), 64 << 20);
    assert_limit(emit("text", (64 << 20) + 1).unwrap_err(), "64 MiB (limits.result)");
    assert_limit(emit("error", (64 << 20) + 1).unwrap_err(), "limits.result");
}

#[test]
fn memory_and_time_can_be_set_for_one_plugin() {
    let cell = World::new().configured("[plugins.probe]\nmemory = '16MiB'\ntimeout = '1s'", Held);
    cell.all(json!([["allocate", 12 << 20], ["sleep", 5]]));
    assert_limit(
        cell.send(steps(json!([["allocate", 16 << 20]]))).unwrap_err(),
        "16 MiB (plugins.probe.memory)",
    );
    assert_has!(
        cell.send(steps(json!([["sleep", 60_000]]))).unwrap_err(),
        "1s (plugins.probe.timeout)"
    );
    cell.all(json!([["write", "sparse", ""], ["truncate", "sparse", 1 << 30]]));
    assert_has!(cell.refused(json!(["read", "sparse"]), "Limit"), "plugins.probe.memory");
}

#[test]
fn output() {
    let cell = limited("");
    cell.all(json!([["print", "x".repeat(1 << 20)]]));
    assert_limit(
        cell.send(steps(json!([["print", "x".repeat((1 << 20) + 1)]]))).unwrap_err(),
        "1 MiB (limits.log)",
    );
}

#[test]
fn sandbox_size() {
    let cell = limited("");
    cell.all(json!([["write", "f", ""], ["truncate", "f", 4u64 << 30]]));
    for step in [
        json!(["append", "f", "x"]),
        json!(["write_at", "g", u64::MAX, "x"]),
        json!(["truncate", "f", u64::MAX]),
        json!(["cp", "f", "g"]),
    ] {
        assert_limit(cell.send(steps(json!([step]))).unwrap_err(), "4 GiB (limits.sandbox_size)");
    }
    cell.all(json!([["rm", "f"], ["write", "g", "room again"]]));
}

#[test]
fn only_a_sandbox_s_own_content_counts() {
    let cell =
        World::new().file("big", [b'x'; 101]).configured("[limits]\nsandbox_size = 100", ReadWrite);
    for name in ["a", "b", "c"] {
        cell.all(json!([["write", name, "x".repeat(100)], ["read", "big"]]));
    }
    let append = steps(json!([["append", "big", "x"]]));
    assert_limit(cell.send(append).unwrap_err(), "limits.sandbox_size");
}

#[test]
fn sandbox_entries() {
    let cell = limited("sandbox_entries = 3");
    cell.all(json!([["mkdir", "a/b", true], ["write", "/tmp/c", ""]]));
    assert_limit(
        cell.send(steps(json!([["write", "d", ""]]))).unwrap_err(),
        "3 (limits.sandbox_entries)",
    );
    cell.all(json!([["mv", "a", "e"], ["write", "/tmp/c", "again"]]));
}

#[test]
fn paths() {
    let cell = limited("");
    let deep = |levels: usize| format!("/tmp{}", "/d".repeat(levels - 1));
    cell.all(json!([["mkdir", deep(256), true]]));
    assert_has!(
        cell.refused(json!(["mkdir", deep(257), true]), "Limit"),
        "256 (limits.path_depth)"
    );
    cell.all(json!([["mkdir", "/tmp/e"]]));
    assert_has!(cell.refused(json!(["mv", "/tmp/d", "/tmp/e/d"]), "Limit"), "limits.path_depth");

    let long = |bytes: usize| {
        format!("/tmp{}", format!("/{}", "n".repeat(199)).repeat(21))[..bytes].to_owned()
    };
    cell.all(json!([["mkdir", long(4096), true]]));
    assert_has!(
        cell.refused(json!(["mkdir", long(4097), true]), "Limit"),
        "4096 bytes (limits.path_length)"
    );
}

#[test]
fn stores() {
    let cell = limited("store_batch = '2MiB'");
    let value = |bytes: usize| format!("\"{}\"", "v".repeat(bytes - 2));
    cell.all(json!([["put", "notes", "k".repeat(1024), value(1 << 20)]]));
    assert_has!(
        cell.refused(json!(["put", "notes", "k".repeat(1025), "1"]), "Limit"),
        "limits.store_key"
    );
    assert_has!(
        cell.refused(json!(["put", "notes", "k", value((1 << 20) + 1)]), "Limit"),
        "1 MiB (limits.store_value)"
    );
    let put = |key| json!(["put", "notes", key, value(1 << 20)]);
    cell.all(json!([put("a"), put("a"), put("a")]));
    assert_limit(cell.send(steps(json!([put("a"), put("b")]))).unwrap_err(), "limits.store_batch");
}

#[test]
fn component() {
    let (world, size) = (World::new(), std::fs::metadata(HELLO).unwrap().len());
    let errors = |limit: u64| {
        let host = Cell::wait(
            world.builder().plugin(HELLO).config(format!("limits.component = {limit}")).build(),
        )
        .unwrap();
        host.load_errors()
            .iter()
            .map(ToString::to_string)
            .filter(|error| error.contains("`hello`"))
            .collect::<String>()
    };
    assert_eq!(errors(size), "");
    assert_has!(errors(size - 1), "limits.component");
}

#[test]
fn compile_time_is_bounded_and_not_the_call_s() {
    let world = World::new();
    let cold = |config: &str| {
        let cache = tempfile::tempdir_in(world.beside("")).unwrap().keep();
        let host = Cell::wait(
            toolcell::Host::builder().in_memory().cache_dir(cache).config(config).build(),
        )
        .unwrap();
        let sandbox = Cell::wait(host.sandbox().open()).unwrap();
        Cell::wait(host.call(&sandbox, Call::new("tree", json!({}))))
    };
    cold("limits.timeout = '500ms'").unwrap();
    assert_limit(cold("limits.compile_timeout = '1ms'").unwrap_err(), "limits.compile_timeout");
}

#[test]
fn waiting_has_its_own_limit() {
    let cell = limited("concurrent_calls = 2\nqueue_wait = '100ms'");
    let hold = |tool| {
        cell.start(Call::new(tool, json!({ "steps": [["progress", 1], ["wait_for", "go"]] })))
    };
    let writer = hold("run");
    let error = cell.err("write_file", json!({ "path": "f", "content": "" }));
    assert_has!(error, "other writes", "100ms (limits.queue_wait)");
    cell.ok("tree", json!({}));
    let reader = hold("look");
    assert_eq!([error.kind(), cell.err("tree", json!({})).kind()], [ErrorKind::Busy; 2]);
    cell.write("go", "");
    for call in [writer, reader] {
        Cell::wait(call).unwrap().unwrap();
    }
}

#[test]
fn a_call_s_name_holds_1_kib() {
    let cell = limited("");
    let named = |bytes: usize| cell.send(steps(json!([])).named("n".repeat(bytes)));
    named(1024).unwrap();
    assert_limit(named(1025).unwrap_err(), "1024 bytes (fixed)");
}
