//! A stranger's backend, which is not to be trusted.

use toolcell_test_guests::FAULTY;

use super::*;

fn faulty(config: &str) -> Cell {
    with_store(&format!(
        "backend = 'faulty'\ntimeout = '500ms'\n{config}\n[plugins.faulty]\nsource = '{FAULTY}'"
    ))
}

#[test]
fn each_fault_fails_that_call_with_the_store_s_name_and_drops_the_instance() {
    let cell = faulty("password = 'hunter2!'");
    assert!(cell.host.load_errors().is_empty());
    for (step, why) in [
        (json!(["get", "notes", "trap"]), "the backend's own bug"),
        (json!(["get", "notes", "hang"]), "500ms (stores.notes.timeout)"),
        (json!(["get", "notes", "not json"]), "not JSON"),
        (json!(["get", "notes", "another"]), "another key"),
        (json!(["get", "notes", "huge"]), "limits.store_value"),
        (json!(["get", "notes", "leak"]), r#""password":"********""#),
        (json!(["get", "notes", "files"]), r#"`files = "write"` under [stores.notes]"#),
        (json!(["get", "notes", "store"]), "may not read the store"),
        (json!(["list", "notes", "b", null, 9]), "out of order"),
        (json!(["list", "notes", "endless", null, 9]), "empty and not the last"),
        (json!(["put", "notes", "trap", "1"]), "the backend's own bug"),
        (json!(["put", "notes", "refuse", "1"]), "the disk is full"),
    ] {
        cell.store("in memory", "1").unwrap();
        assert!(cell.stored("in memory").unwrap().is_some());
        let error = cell.send(steps(json!([["write", "f", ""], step]))).unwrap_err();
        assert_has!(error, "changed nothing", "the store `notes` failed", why);
        assert_eq!(
            (error.kind(), cell.listing(), cell.stored("in memory").unwrap()),
            (ErrorKind::Backend, "".into(), None)
        );
    }
}

#[test]
fn tenants_share_no_instance_and_no_project() {
    let cell = faulty("");
    let of = |tenant| {
        Cell::wait(cell.host.tenant(tenant).unwrap().sandbox().project("p").create())
            .map(|sandbox| cell.with(sandbox))
    };
    assert_eq!(of("acme").unwrap().stored("project").unwrap().unwrap(), r#""acme:p""#);
    let alike = Cell::wait(cell.host.sandbox().project("acme:p").create()).unwrap();
    assert_eq!(cell.with(alike).stored("project").unwrap().unwrap(), r#""local:acme:p""#);
    // More than the pool keeps, so that the first has to make room.
    for tenant in (0..70).map(|number| format!("t{number}")) {
        let store =
            Cell::wait(cell.host.tenant(&tenant).unwrap().sandbox().store("notes")).unwrap();
        Cell::wait(store.put("k", "1", toolcell::Condition::Always)).unwrap();
    }
    let has = |tenant| {
        Cell::wait(async {
            cell.host.tenant(tenant)?.sandbox().store("notes").await?.get("k").await
        })
        .unwrap()
        .is_some()
    };
    assert_eq!((has("t69"), has("t0")), (true, false));
}

#[test]
fn check_finds_what_it_does_wrong() {
    let config = format!("plugins.faulty.source = '{FAULTY}'\nstores.notes.backend = 'faulty'");
    let world = World::new().file("config.toml", config);
    let ran = world.cli(&["store", "check", "notes", "--config", "config.toml"]);
    assert_eq!(ran.code, 1);
    assert_has!(
        ran.stdout,
        "ok      a key is put",
        "FAILED  a listing",
        "FAILED  a batch",
        "FAILED  of puts that race",
        "n/a     a prune"
    );
}

#[test]
fn retention_needs_a_backend_that_prunes_and_a_tool_is_no_backend() {
    let cell = faulty("max_entries = 5");
    assert_has!(cell.store("k", "1").unwrap_err(), "can't prune", "`max_entries`");
    assert_eq!(cell.stored("k").unwrap(), None);

    let cell = with_store(&format!("backend = 'hello'\n[plugins.hello]\nsource = '{HELLO}'"));
    assert_has!(
        cell.stored("k").unwrap_err(),
        "`notes`",
        "does not export toolcell:plugin/backend"
    );
}
