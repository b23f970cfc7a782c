//! Recording calls, and replaying cases.

use std::fs;

use super::*;

const SECRET: &str = "s3cr3t-t0ken";

fn test(world: &World, plugin: &str, more: &[&str]) -> Ran {
    world.cli(
        &[&["plugin", "test", world.beside("cases").to_str().unwrap(), "--plugin", plugin], more]
            .concat(),
    )
}

fn write_case(world: &World, name: &str, text: &str) {
    fs::create_dir_all(world.beside("cases"))
        .and_then(|()| fs::write(world.beside(&format!("cases/{name}.toml")), text))
        .unwrap();
}

fn case(world: &World, name: &str) -> String {
    fs::read_to_string(world.beside(&format!("cases/{name}.toml"))).unwrap()
}

/// Returns the run, which must not have warned that a replay differs.
fn record(world: &World, name: &str, arguments: &[&str]) -> Ran {
    let file = world.beside(&format!("cases/{name}.toml"));
    let mut call = world.command(
        &[&["call", "--record", file.to_str().unwrap(), "--mount", ".:rw"], arguments].concat(),
    );
    let ran = Ran::of(call.env("API_TOKEN", SECRET).env("GRANTED", "granted-value"), b"");
    assert!(ran.stderr.contains("Recorded") && !ran.stderr.contains("differs"), "{ran:?}");
    ran
}

#[test]
fn a_recorded_call_replays_offline_with_what_it_used_and_no_secret() {
    let web = Web::new(echo);
    let config = format!(
        "[plugins.probe]\nsource = '{PROBE}'\nfiles = 'write'\nstores = ['notes']\nconnections = ['api']\ntools = ['grep']\ncommands = ['bash']\n\
         env = ['GRANTED']\nconfig = {{ region = 'eu', api_key = 'in-the-config' }}\n\
         [connections.api]\nurl = '{}'\nheaders.Authorization = 'Bearer ${{API_TOKEN}}'",
        web.url("/")
    );
    let world = World::new()
        .file("read", "one\r\ntwo\n")
        .file("dir/listed", "never opened")
        .file("untouched", "never seen");
    let world = world.file("old/a", b"\xff\0").file("src/x", "needle").link("alias", "read");
    world.chmod("old/a", 0o755);
    fs::create_dir(&world.home)
        .and_then(|()| fs::write(world.home.join("config.toml"), config))
        .unwrap();
    for key in ["used", "gone", "unused"] {
        world.cli(&["store", "put", "notes", key, "12345678901234567890", "--mount", "."]).ok();
    }
    let script = json!({ "steps": [
        ["read", "alias"], ["readdir", "dir"], ["mv", "old", "new"], ["append", "read", "three\n"], ["stat", "missing"],
        ["get", "notes", "used"], ["delete", "notes", "gone"], ["put", "notes", "new", "[1]"], ["get", "notes", "new"],
        ["http", "connection://api/echo"], ["config"], ["env"], ["ids"],
        ["call", "grep", { "pattern": "needle", "path": "src" }], ["exec", ["bash", "-c", "echo $RANDOM; date +%s > when"]],
    ] });
    assert_has!(record(&world, "all", &["run", &script.to_string()]).ok(), "granted-value");
    assert_eq!(world.text("read"), "one\r\ntwo\nthree\n");

    let text = case(&world, "all");
    assert_has!(
        text,
        "[[http]]",
        "url = \"connection://api/echo\"",
        "Bearer ****",
        "\"dir/listed\" = \"\"",
        "mode = \"755\"",
        "deleted = true"
    );
    for left_out in [SECRET, "granted-value", "in-the-config", "never", "unused"] {
        assert!(!text.contains(left_out), "{left_out}: {text}");
    }
    let elsewhere = World::new();
    write_case(&elsewhere, "all", &format!("\u{feff}{}", text.replace('\n', "\r\n")));
    assert_has!(test(&elsewhere, PROBE, &[]).ok(), "ok      ");
    assert_eq!((web.seen().len(), elsewhere.home.exists()), (1, false));
}

#[test]
fn the_manual_s_case_passes() {
    let (world, page) =
        (World::new(), fs::read_to_string(repository().join("docs/testing.md")).unwrap());
    write_case(&world, "rates", page.split("```toml").nth(1).unwrap().split("```").next().unwrap());
    assert_has!(
        world.cli(&["plugin", "test", world.beside("cases").to_str().unwrap()]).ok(),
        "ok      "
    );
}

#[test]
fn the_clock_and_the_seed_are_the_case_s() {
    let world = World::new();
    let chance = act("chance", "").to_string();
    assert_ne!(
        record(&world, "one", &["act", &chance, "--plugin", STOCK]).ok(),
        record(&world, "two", &["act", &chance, "--plugin", STOCK]).ok()
    );
    write_case(
        &world,
        "own",
        &format!(
            "format = 1\ntool = 'act'\narguments = '{chance}'\nclock = 2001-09-09T01:46:40Z\nexpect.result = ''"
        ),
    );
    let ran = test(&world, STOCK, &[]);
    assert_eq!((ran.code, ran.stdout.matches("ok      ").count()), (1, 2));
    assert_has!(ran.stdout, "+ 1000000000000 ");
}

#[test]
fn a_failure_becomes_a_case_that_is_updated_once_it_is_mended() {
    let world = World::new();
    assert_eq!(
        record(
            &world,
            "crash",
            &["act", &act("panic", "out of paint").to_string(), "--plugin", STOCK]
        )
        .code,
        1
    );
    assert!(
        case(&world, "crash").contains("out of paint")
            && !case(&world, "crash").contains("give_up")
            && !case(&world, "crash").contains("lib.rs")
    );
    test(&world, STOCK, &[]).ok();

    write_case(&world, "crash", &case(&world, "crash").replacen("out of paint", "", 1));
    assert_has!(test(&world, STOCK, &[]).stdout, "FAILED", "- an error:", "+ success");
    assert_has!(test(&world, STOCK, &["--update"]).ok(), "updated");
    assert_has!(test(&world, STOCK, &[]).ok(), "ok");
}

#[test]
fn every_kind_of_difference_is_shown() {
    let world = World::new();
    let script = json!({ "steps": [["write", "changed", "a\nB\nc\n"], ["write", "extra", ""], ["put", "notes", "k", "{\"n\": 2}"], ["http", "http://api.test/a"]] });
    let text = format!(
        "format = 1\ntool = 'run'\narguments = '{script}'\n\
         [[http]]\nurl = 'http://api.test/a'\nresponse = 'served'\n[[http]]\nurl = 'http://api.test/b'\n\
         [expect]\nresult = '[null, null, null, \"other\"]'\nfiles = {{ changed = \"a\\nb\\nc\\n\", missing = 'x' }}\nstores.notes.k = '{{\"n\": 1}}'"
    );
    write_case(&world, "differs", &text);
    let ran = test(&world, PROBE, &[]);
    assert_has!(
        ran.stdout,
        "- GET http://api.test/b",
        "-   \"other\"\n",
        "+   \"served\"\n",
        "`changed`",
        "- b\n",
        "+ B\n"
    );
    assert_has!(ran.stdout, "`extra`", "`missing`", "`k` in the store `notes`", "-   \"n\": 1\n");
    assert_has!(ran.stderr, "1 of 1 case failed");
    assert_has!(test(&world, PROBE, &["--update"]).stdout, "FAILED");
    assert_eq!(case(&world, "differs"), text);
}

#[test]
fn a_replay_reaches_no_server_and_a_bad_case_fails_alone() {
    let (world, web) = (World::new(), Web::new(echo));
    assert_has!(test(&world, PROBE, &[]).fails(1), "cases");
    let running = |step: Value| {
        format!("format = 1\ntool = 'run'\narguments = '{}'", json!({ "steps": [step] }))
    };
    for (name, text) in [
        ("a", running(json!(["http", web.url("/")]))),
        ("b", running(json!(["exchange", web.address()]))),
        ("c", "format = 2\ntool = { newer = true }".into()),
        ("d", "format = 1\ntool = 'run'\n[expects]".into()),
        ("e", "format = 1\ntool = 'run'\nstores.notes.k = 'text'".into()),
        ("f", running(json!(["commands"]))),
    ] {
        write_case(&world, name, &text);
    }
    world.write("config.toml", format!("plugins.probe.hosts = ['{}']", web.address()));
    let report = test(&world, PROBE, &["--config", "config.toml"]).stdout;
    assert_has!(
        report,
        "+ GET http://127",
        "no sockets",
        "upgrade toolcell",
        "line 3: unknown key `expects`",
        "JSON in quotes",
        "ok      "
    );
    assert_eq!((report.matches("FAILED").count(), web.seen().len()), (5, 0));
}

#[test]
fn a_call_too_large_to_record_still_happens() {
    let world =
        World::new().file("large", vec![b'x'; (16 << 20) + 1]).file("fits", vec![b'x'; 16 << 20]);
    let cell = world.mount(ReadWrite);
    let record = |path| {
        Cell::wait(
            cell.host.record(&cell.sandbox, steps(json!([["stat", path], ["write", "done", ""]]))),
        )
    };
    let toolcell::Recorded { result, case, .. } = record("large");
    assert!(result.is_ok() && cell.dir.join("done").exists());
    assert_has!(case.unwrap_err(), "16 MiB");
    assert!(record("fits").case.is_ok());
}

#[test]
fn a_secret_is_left_out_wherever_the_call_found_it() {
    let world = World::new()
        .file("settings.json", r#"{"auth": {"api_key": "from-json"}, "db": "redis://u:from-url@h", "token_type": "kept"}"#)
        .file("app.ini", "DB_PASSWORD='from-line'\n");
    world
        .cli(&["store", "put", "notes", "k", r#"{"tokens": ["from-store"]}"#, "--mount", "."])
        .ok();
    let script =
        json!({ "steps": [["read", "settings.json"], ["read", "app.ini"], ["get", "notes", "k"]] })
            .to_string();
    let call = ["run", &script, "--plugin", PROBE, "--grant", "probe.stores=notes"];
    assert_eq!(record(&world, "found", &call).ok().matches("from-").count(), 4);
    let text = case(&world, "found");
    assert!(!text.contains("from-") && text.contains("kept"), "{text}");

    let file = world.beside("cases/found.toml");
    assert_has!(
        world.cli(&["call", "tree", "--record", file.to_str().unwrap()]).fails(1),
        "exists"
    );
    assert_eq!(case(&world, "found"), text);
}

#[test]
fn a_case_is_run_by_the_plugin_under_test() {
    let world = World::new();
    let tool = json!({ "tools": [{ "name": "tree", "input_schema": {} }] });
    world.write("own.wasm", raw_guest(&tool.to_string()));
    write_case(
        &world,
        "a",
        "format = 1\ntool = 'tree'\nclock = 2026-01-01T02:00:00+02:00\nexpect.result = 'tree {}'",
    );
    assert_has!(test(&world, "own.wasm", &[]).ok(), "ok      ");
    write_case(&world, "b", "format = 1\ntool = 'tree'\nexpect = { result = '', error = '' }");
    assert_has!(
        test(&world, HELLO, &[]).stdout,
        "`tree` is a tool of the plugin `files`",
        "keep one"
    );
}
