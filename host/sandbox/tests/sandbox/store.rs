//! The store, through its tools, WIT and the library.

use toolcell::Condition;

use crate::support::*;

#[test]
fn values_and_keys_come_back_exactly() {
    let values = [
        r#"{"t":"a\u0000b"}"#,
        "null",
        "12345678901234567890",
        "123456789012345678901234567890.10",
        r#"{ "z":1, "a":2 }"#,
        r#""[1]""#,
    ];
    let keys = ["a/b", "..", "A", "a", "nul\0", "'; DROP TABLE store; --%"];
    for cell in Cell::every_kind() {
        for (key, value) in keys.iter().zip(values) {
            cell.send(Call::from_json(
                "store_put",
                format!(r#"{{"store":"memory","key":{},"value":{value}}}"#, json!(key)),
            ))
            .unwrap();
        }
        for (key, value) in keys.iter().zip(values) {
            assert_has!(
                cell.ok("store_get", json!({ "store": "memory", "key": key })),
                r#""found":true"#,
                format!(r#""value":{value},"#)
            );
        }
        assert_has!(cell.ok("store_delete", json!({ "store": "memory", "key": ".." })), "Deleted");
        assert_eq!(
            cell.ok("store_get", json!({ "store": "memory", "key": ".." })),
            r#"{"found":false}"#
        );
        cell.refused(json!(["put", "notes", "k", "{oops"]), "Invalid");
        cell.refused(json!(["put", "notes", "", "1"]), "Invalid");
    }
}

#[test]
fn a_listing_merges_the_call_s_own_writes_in_key_order() {
    let cell = World::new().mount(Held);
    cell.all(["a", "b1", "b3", "b5", "c"].map(|key| json!(["put", "notes", key, "1"])).into());
    let seen = cell.run(json!([
        ["put", "notes", "b2", "1"],
        ["put", "notes", "b3", "2"],
        ["delete", "notes", "b5"],
        ["put", "notes", "b6", "1"],
        ["list", "notes", "b", null, 2],
        ["list", "notes", "b", "b2", 2],
        ["list", "notes", "d", null, 9],
    ]));
    assert_eq!(
        seen.as_array().unwrap()[4..],
        [json!([["b1", "b2"], "b2"]), json!([["b3", "b6"], null]), json!([[], null])]
    );
}

#[test]
fn store_list_pages_by_offset() {
    let cell = World::new().configured("plugins.probe.stores = ['memory']", Held);
    cell.all(
        (0..2500)
            .map(|number| json!(["put", "memory", format!("{number:04}"), number.to_string()]))
            .collect(),
    );
    let list = |offset: u64| {
        serde_json::from_str::<Value>(
            &cell.ok("store_list", json!({ "store": "memory", "offset": offset, "limit": 2 })),
        )
        .unwrap()
    };
    assert_eq!(
        (&list(2100)["entries"][1]["value"], &list(2100)["next_offset"]),
        (&json!(2101), &json!(2102))
    );
    assert_eq!((list(2498).get("next_offset"), &list(9999)["entries"]), (None, &json!([])));
}

#[test]
fn a_condition_is_checked_at_once_and_again_at_commit() {
    let cell = World::new().mount(Held);
    cell.send(steps(json!([["put", "notes", "k", "1", true]])).task("task-1")).unwrap();
    let entry = cell.step(json!(["get", "notes", "k"]));
    assert_eq!(entry["task"], "task-1");
    cell.refused(json!(["put", "notes", "k", "2", true]), "Conflict");
    cell.refused(json!(["put", "notes", "k", "2", "stale"]), "Conflict");

    let slow = cell.start(steps(json!([
        ["put", "notes", "k", "2", entry["version"]],
        ["put", "notes", "k", "3"],
        ["write", "f", ""],
        ["progress", 1],
        ["wait_for", "go"]
    ])));
    let store = cell.sandbox.store("notes");
    Cell::wait(store.put("k", "4", Condition::Version(entry["version"].as_str().unwrap().into())))
        .unwrap();
    cell.write("go", "");
    assert_eq!(Cell::wait(slow).unwrap().unwrap_err().kind(), ErrorKind::Conflict);
    assert_eq!(Cell::wait(store.get("k")).unwrap().unwrap().value, "4");
    assert_eq!(cell.step(json!(["exists", "f"])), false);
}

#[test]
fn prune_keeps_the_newest_and_spares_what_is_written_meanwhile() {
    let cell = World::new().mount(Held);
    let keys = || cell.step(json!(["list", "notes", "", null, 99]))[0].take();
    cell.all(["z", "y", "x", "w", "z"].map(|key| json!(["put", "notes", key, "1"])).into());
    assert_eq!(
        cell.run(json!([["put", "notes", "own", "1"], ["prune", "notes", 3, 30]])),
        json!([null, 2])
    );
    assert_eq!(keys(), json!(["own", "w", "z"]));

    let database = rusqlite::Connection::open(cell.home.join("state.db")).unwrap();
    database
        .execute("UPDATE store SET updated_at = updated_at - 8 * 86400000 WHERE key != 'own'", [])
        .unwrap();
    let slow = cell.start(steps(json!([
        ["prune", "notes", null, 9],
        ["prune", "notes", null, 7],
        ["progress", 1],
        ["wait_for", "go"]
    ])));
    Cell::wait(cell.sandbox.store("notes").put("w", "2", Condition::Always)).unwrap();
    cell.write("go", "");
    assert_has!(Cell::wait(slow).unwrap().unwrap().text(), "[0,2,");
    assert_eq!(keys(), json!(["own", "w"]));
}

#[test]
fn a_store_is_shared_by_a_project_and_by_nobody_else() {
    let cell = World::new().mount(Held);
    cell.all(json!([["put", "notes", "k", "1"]]));
    let sees = |sandbox: toolcell::SandboxBuilder, store| {
        Cell::wait(async {
            sandbox.create().await.unwrap().store(store).get("k").await.unwrap().is_some()
        })
    };
    assert!(sees(cell.host.sandbox().mount(&cell.dir, ReadOnly), "notes"));
    assert!(sees(cell.host.sandbox().project(cell.sandbox.project()), "notes"));
    assert!(!sees(cell.host.sandbox().project(cell.sandbox.project()), "memory"));
    assert!(!sees(cell.host.sandbox(), "notes"));
}
