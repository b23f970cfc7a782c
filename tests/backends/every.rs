//! What holds on every backend.

use std::{thread::sleep, time::Duration};

use super::*;

/// Runs a test with the config of each.
fn on_each(test: impl Fn(&str)) {
    let redis = Server::redis("");
    let native = format!("native = true\n{}", command_lines());
    let url = format!("backend = 'redis'\nurl = 'redis://127.0.0.1:{}'", redis.port);
    for config in ["", "backend = 'files'", &url, &command_lines(), &native] {
        println!("{config}");
        test(config);
    }
}

#[test]
fn the_conformance_suite_passes() {
    on_each(|config| {
        let world =
            World::new().file("config.toml", format!("[stores.notes]\nmax_entries = 1\n{config}"));
        let mut check = world.command(&["store", "check", "notes", "--config", "config.toml"]);
        let report = Ran::of(&mut check, b"").ok();
        let too_large = usize::from(config.contains("native"));
        let applies_again = usize::from(!config.contains("redis"));
        let left_out = too_large + applies_again;
        assert_eq!(
            (report.matches("ok  ").count(), report.matches("n/a").count()),
            (11 - left_out, left_out),
            "{report}"
        );
    });
}

#[test]
fn a_call_reads_its_own_writes_and_a_failed_one_leaves_none() {
    on_each(|config| {
        let cell = with_store(config);
        cell.all(["a", "c", "e"].map(|key| json!(["put", "notes", key, "1"])).into());
        let changes = [
            json!(["put", "notes", "b", "2"]),
            json!(["delete", "notes", "c"]),
            json!(["write", "f", ""]),
        ];
        cell.send(steps([&changes[..], &[json!(["fail", "no"])]].concat().into())).unwrap_err();
        assert_eq!((cell.keys(), cell.listing()), (json!(["a", "c", "e"]), "".into()));

        let reads = [
            json!(["get", "notes", "b"]),
            json!(["list", "notes", "", null, 2]),
            json!(["list", "notes", "", "b", 1]),
        ];
        let seen = cell.run([changes, reads].concat().into());
        assert_eq!((&seen[4], &seen[5]), (&json!([["a", "b"], "b"]), &json!([["e"], null])));
        assert_eq!(seen[3]["version"], cell.step(json!(["get", "notes", "b"]))["version"]);
        assert_eq!((cell.keys(), cell.listing()), (json!(["a", "b", "e"]), "f".into()));
        assert_eq!(cell.run(json!([["put", "notes", "z", "1"], ["prune", "notes", 1]]))[1], 3);
        assert_eq!(cell.keys(), json!(["z"]));
    });
}

#[test]
fn a_refused_batch_rolls_the_files_back() {
    on_each(|config| {
        let cell = with_store(config);
        let slow = cell.start(steps(json!([
            ["put", "notes", "other", "1"],
            ["put", "notes", "k", "1", true],
            ["write", "f", ""],
            ["progress", 1],
            ["wait_for", "go"]
        ])));
        cell.store("k", "2").unwrap();
        cell.write("go", "");
        let error = Cell::wait(slow).unwrap().unwrap_err();
        assert_eq!(
            (error.kind(), cell.keys(), cell.listing()),
            (ErrorKind::Conflict, json!(["k"]), "go".into())
        );
        assert_has!(error, "changed nothing", "`notes`", "`k`");
    });
}

#[test]
fn max_entries_keeps_the_newest_of_each_project_and_tenant() {
    on_each(|config| {
        let cell = with_store(&format!("max_entries = 2\nttl_days = 30\n{config}"));
        let other = Cell::wait(
            cell.host.tenant("acme").unwrap().sandbox().project(cell.sandbox.project()).create(),
        );
        let other = cell.with(other.unwrap());
        other.store("c", "0").unwrap();
        for key in ["c", "a", "b", "a"] {
            cell.store(key, "1").unwrap();
            sleep(Duration::from_millis(2));
        }
        assert_eq!(cell.keys(), json!(["a", "b"]));
        assert_eq!(
            (other.stored("c").unwrap(), other.stored("a").unwrap()),
            (Some("0".into()), None)
        );
        assert_eq!(Cell::wait(cell.host.sandboxes()).unwrap().len(), 1);
    });
}

#[test]
fn an_expired_entry_is_gone_at_once_and_deleted_by_the_next_write() {
    let cell = with_store("ttl_days = 7");
    cell.all(["a", "b", "c", "d"].map(|key| json!(["put", "notes", key, "1"])).into());
    let database = rusqlite::Connection::open(cell.home.join("state.db")).unwrap();
    database
        .execute("UPDATE store SET updated_at = updated_at - 7 * 86400000 WHERE key != 'c'", [])
        .unwrap();
    assert_eq!(
        (cell.stored("a").unwrap(), cell.step(json!(["list", "notes", "", null, 1]))),
        (None, json!([["c"], null]))
    );
    cell.all(json!([["put", "notes", "a", "2", true]]));
    let counts = "SELECT count(*), (SELECT entries FROM store_sizes) FROM store";
    assert_eq!(database.query_row(counts, [], |row| row.try_into()), Ok((2, 2)));
}

#[test]
fn a_call_writes_to_one_backend_beside_sqlite() {
    let cell = World::new().configured(
        "plugins.probe.stores = ['*']\nstores.a.backend = 'files'\nstores.b.backend = 'Files'",
        Held,
    );
    let seen = cell.run(json!([
        ["put", "a", "k", "1"],
        ["put", "notes", "k", "1"],
        ["get", "b", "k"],
        ["put", "b", "k", "1"]
    ]));
    assert_has!(seen[3], "Invalid", "has written to `a`");
    assert_eq!(cell.step(json!(["get", "a", "k"]))["value"], "1");
    assert_eq!(cell.stored("k").unwrap().unwrap(), "1");
}

#[test]
fn a_setting_that_would_do_nothing_is_refused() {
    for (config, why) in [
        ("backend = 'rediss'", "did you mean `redis`"),
        ("backend = 'redis'", "needs `url`"),
        ("url = 'redis://127.0.0.1'", "`url` means nothing to the backend `sqlite`"),
        ("backend = 'files'\nnative = true", "`native` means nothing"),
        ("backend = 'command'\nget = ''\nput = ''\nlist = ''", "needs `delete`"),
        (
            "backend = 'command'\nget = ''\nput = ''\nlist = ''\ndelete = ''\nttl_days = 1",
            "need a `prune` line",
        ),
        (
            "backend = 'files'\ndir = 'd'\n[stores.more]\nbackend = 'files'\ndir = 'd'",
            "the same `dir`",
        ),
    ] {
        let error =
            Cell::wait(World::new().builder().config(format!("[stores.notes]\n{config}")).build())
                .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert_has!(error, "[stores.notes]", why);
    }
}
