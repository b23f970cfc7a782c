//! The `command` backend's lines, in the sandboxed shell and in the host's.

use std::fs;

use super::*;

/// Lines that do nothing, but for those given. The world's `lines` is their directory.
fn with_lines(native: bool, given: &[(&str, &str)]) -> Cell {
    let world = World::new();
    let mut config = format!(
        "[stores.notes]\nbackend = 'command'\nnative = {native}\ndir = {}\n",
        json!(world.beside("lines"))
    );
    let unset = ["get", "put", "delete", "list"]
        .into_iter()
        .filter(|key| given.iter().all(|(own, _)| own != key));
    for (key, line) in unset.map(|key| (key, "true")).chain(given.iter().copied()) {
        config += &format!("{key} = {}\n", json!(line));
    }
    let host = world.granted().config(config);
    world.cell(host, |sandbox| sandbox.project("shop"))
}

fn log(cell: &Cell) -> String {
    fs::read_to_string(cell.beside("lines/log")).unwrap_or_default()
}

#[test]
fn each_line_gets_its_variables_as_data() {
    let record = r#"printf '%s\n' "$STORE_NAME|$PROJECT_ID|${KEY-}|${VALUE-}|${TASK_ID-}|${LIMIT-}|${OFFSET-}|${MAX_ENTRIES-unset}|${TTL_DAYS-unset}" >> log"#;
    let (get, noisy) = (format!("{record}; echo ' 1 '"), format!("{record}; echo ignored"));
    for native in [false, true] {
        let cell = with_lines(
            native,
            &[
                ("get", &get),
                ("put", &noisy),
                ("delete", &noisy),
                ("list", record),
                ("prune", &noisy),
            ],
        );
        cell.send(steps(json!([["put", "notes", "k", "1"], ["fail", "no"]]))).unwrap_err();
        assert_eq!(log(&cell), "");

        let (key, value) = ("$(touch x)`touch y`'; z", r#""$HOME; \"*\"""#);
        cell.send(
            steps(json!([["put", "notes", key, value], ["delete", "notes", "old"]])).task("t1"),
        )
        .unwrap();
        Cell::wait(cell.sandbox.store("notes").prune(None, Some(7))).unwrap();
        let listed = "notes|shop||||1000|0|unset|unset";
        let expected = [
            "notes|shop|old|||||unset|unset",
            &format!("notes|shop|{key}|{value}|t1|||unset|unset"),
            "notes|shop|old|||||unset|unset",
            listed,
            "notes|shop||||||unset|7",
            listed,
        ];
        assert_eq!(Vec::from_iter(log(&cell).lines()), expected);
        assert_eq!(
            (cell.stored("k").unwrap().unwrap(), snapshot(&cell.beside("lines")).len()),
            ("1".into(), 1)
        );
    }
}

#[test]
fn what_a_line_prints_is_checked() {
    for native in [false, true] {
        let cell = with_lines(
            native,
            &[
                ("get", r#"printf '%s' "$KEY""#),
                ("list", "cat listed"),
                ("put", "echo full >&2; exit 3"),
            ],
        );
        assert_eq!(
            (cell.stored(" \n").unwrap(), cell.stored("\u{feff}null\r\n").unwrap()),
            (None, Some("null".into()))
        );
        assert_has!(
            cell.stored("Done.").unwrap_err(),
            "the store `notes`",
            "`get` must print JSON",
            "Done."
        );
        assert_has!(cell.store("k", "1").unwrap_err(), "`put` exited with code 3: full");
        assert_has!(cell.store("a\0", "1").unwrap_err(), "NUL");
        cell.refused(json!(["prune", "notes", 1]), "NotSupported");

        let list = |printed: &str| {
            fs::write(cell.beside("lines/listed"), printed).unwrap();
            Cell::wait(cell.sandbox.store("notes").list("", None, 9))
        };
        for bad in ["{}", "[1]", r#"[{"key":"k"}]"#, "k\n"] {
            assert_has!(list(bad).unwrap_err(), "`list` must print a JSON array");
        }
        assert_has!(
            list(r#"[{"key":"k","value":1,"updated_at":"today"}]"#).unwrap_err(),
            "`updated_at` of `k`"
        );
        let times = [
            r#""2026-01-02T03:04:05Z""#,
            r#""2026-01-02 03:04:05""#,
            r#""2026-01-02 05:04:05.0+02""#,
            "1767323045",
            "1767323045000",
        ];
        let rows =
            times.iter().enumerate().rev().map(|(key, time)| {
                format!(r#"{{"key":"{key}","value":null,"updated_at":{time}}}"#)
            });
        let entries = list(&format!("[{}]", Vec::from_iter(rows).join(","))).unwrap().entries;
        let expected = (0..5).map(|key| (key.to_string(), 1_767_323_045_000));
        assert_eq!(
            Vec::from_iter(entries.into_iter().map(|entry| (entry.key, entry.updated_at))),
            Vec::from_iter(expected)
        );
    }
}

#[test]
fn a_failing_line_undoes_the_batch_in_the_sandbox_and_says_what_stays_on_the_host() {
    let batch = || steps(json!([["put", "notes", "a", "1"], ["put", "notes", "bad", "1"]]));
    let put = [("put", r#"[ "$KEY" != bad ] && echo "$KEY" >> log"#)];
    let sandboxed = with_lines(false, &put);
    assert_eq!(
        (sandboxed.send(batch()).unwrap_err().kind(), log(&sandboxed)),
        (ErrorKind::Backend, "".into())
    );

    let native = with_lines(true, &put);
    let error = native.send(batch()).unwrap_err();
    assert_eq!((error.kind(), log(&native)), (ErrorKind::OutcomeUnknown, "a\n".into()));
    assert_has!(error, "the 1 write(s) before it");

    let of_size = |size: usize| json!("x".repeat(size - 2)).to_string();
    native.store("fits", &of_size(131_065)).unwrap();
    let error = native
        .send(steps(json!([["put", "notes", "b", "1"], ["put", "notes", "c", of_size(131_066)]])))
        .unwrap_err();
    assert_eq!((error.kind(), log(&native)), (ErrorKind::Limit, "a\nfits\n".into()));
    assert_has!(error, "too large for an environment variable");
}

#[test]
fn a_native_line_may_leave_a_child_behind_and_cannot_tell_a_store_s_secret() {
    let cell = with_lines(true, &[("put", "sleep 5 &"), ("timeout", "4s")]);
    cell.store("k", "1").unwrap();

    let config = "stores.cache = { backend = 'redis', url = 'redis://localhost', password = '${CACHE_PASSWORD}' }\n\
                  stores.notes = { backend = 'command', native = true, get = 'echo $CACHE_PASSWORD >&2; false', put = '', delete = '', list = '' }";
    let world = World::new().file("config.toml", config);
    let mut get = world.command(&["store", "get", "notes", "k", "--config", "config.toml"]);
    assert_has!(Ran::of(get.env("CACHE_PASSWORD", "hunter2!"), b"").fails(1), "code 1: ********");
}

#[test]
fn only_native_lines_see_the_host() {
    let get =
        [("get", r#"[ -e ../secret ] && echo "\"$CARGO_PKG_NAME\"" || echo "[$CARGO_PKG_NAME]""#)];
    assert_eq!(with_lines(false, &get).stored("k").unwrap().unwrap(), "[]");
    assert_eq!(with_lines(true, &get).stored("k").unwrap().unwrap(), r#""toolcell-cli""#);
}

#[test]
fn a_native_line_that_hangs_is_ended_with_its_children() {
    let cell = with_lines(true, &[("get", "sleep 600 & echo $! > log; wait"), ("timeout", "1s")]);
    assert_has!(cell.stored("k").unwrap_err(), "the store `notes`", "1s (stores.notes.timeout)");
    let status = format!("/proc/{}/status", log(&cell).trim());
    eventually("the child ends", || {
        fs::read_to_string(&status).is_err()
            || fs::read_to_string(&status).is_ok_and(|status| status.contains("zombie"))
    });
}

#[test]
fn the_backend_s_own_directory_outlasts_the_process_and_expiry() {
    let config = format!("sandbox.expire_after = '1ms'\n[stores.notes]\n{}", command_lines());
    let world = World::new().file("config.toml", config.replace('\n', "\r\n"));
    world.cli(&["store", "put", "notes", "k", "[1]", "--config", "config.toml"]).ok();
    world.cli(&["sandbox", "tidy", "--config", "config.toml"]).ok();
    assert_eq!(world.cli(&["store", "get", "notes", "k", "--config", "config.toml"]).ok(), "[1]\n");
}

#[test]
fn check_touches_nothing_of_a_backend_that_ignores_the_project() {
    let list = r#"echo '[{"key":"k","value":1,"updated_at":1}]'"#;
    let cell =
        with_lines(false, &[("list", list), ("put", "echo >> log"), ("delete", "echo >> log")]);
    assert_has!(
        format!("{:?}", Cell::wait(cell.sandbox.store("notes").check())),
        "does not keep projects apart"
    );
    assert_eq!(log(&cell), "");
}
