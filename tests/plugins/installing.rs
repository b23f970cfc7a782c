//! `plugin inspect`, `add`, `list` and `remove`.

use std::fs;

use super::*;

fn requesting(world: &World, requests: Value) {
    let description = json!({ "tools": [{ "name": "report", "description": "Reports.", "input_schema": {}, "requests": requests }] });
    world.write("report.wasm", raw_guest(&description.to_string()));
}

#[test]
fn inspect_prints_a_config_that_grants_what_is_requested() {
    let world = World::new();
    let hostile = "a\"]\nhosts = [\"*";
    requesting(
        &world,
        json!({ "files": "write", "stores": ["notes", hostile], "hosts": ["example.com:443"], "tools": ["*"] }),
    );
    let shown = world.cli(&["plugin", "inspect", "report.wasm"]).ok();
    assert_has!(
        shown,
        "Tool report (writes)\n    Reports.\n",
        r#""type":"object""#,
        "toolcell:plugin/fs@0.1.0",
        "# tools = []"
    );
    let all: Value =
        serde_json::from_str(&world.cli(&["plugin", "inspect", "report.wasm", "--json"]).ok())
            .unwrap();
    assert_has!(
        all["config"].as_str().unwrap(),
        "files = \"write\"\n",
        "hosts = [\"example.com:443\"]\n"
    );

    world.write(
        "config.toml",
        format!("{}digest = {}", all["config"].as_str().unwrap(), all["digest"]),
    );
    assert_eq!(world.cli(&["call", "report", "--config", "config.toml"]).ok(), "report {}");
    requesting(&world, json!({}));
    assert_has!(
        world.cli(&["call", "report", "--config", "config.toml"]).fails(2),
        "digest mismatch",
        all["digest"].as_str().unwrap()
    );
    assert_has!(world.cli(&["plugin", "inspect", PROGRAM]).fails(1), "--command");
}

#[test]
fn what_a_plugin_requests_is_shown_as_it_is_granted() {
    let world = World::new();
    requesting(
        &world,
        json!({ "stores": ["notes,*", "[\"*\"]", "\"*\"", "notes"], "hosts": ["*:*"] }),
    );
    world.cli(&["plugin", "add", "report.wasm", "--yes"]).ok();
    assert_has!(world.cli(&["plugin", "list"]).ok(), "report  report  stores=notes  /");
}

#[test]
fn an_installed_plugin_has_what_was_approved_until_it_is_removed() {
    let world = World::new().file("f", "content").file("probe.wasm", fs::read(PROBE).unwrap());
    let run = |step: Value, more: &[&str]| {
        world.cli(
            &[&["call", "run", &json!({ "steps": [step] }).to_string(), "--mount", "."], more]
                .concat(),
        )
    };
    assert_has!(
        world.cli(&["plugin", "add", "probe.wasm"]).fails(2),
        r#"gets: "files=write""#,
        "--yes"
    );
    assert_eq!(world.cli(&["plugin", "list"]).ok(), "");

    world
        .cli(&[
            "plugin",
            "add",
            "probe.wasm",
            "--yes",
            "--grant",
            "files=read",
            "--grant",
            "probe.stores=notes",
        ])
        .ok();
    world.remove("probe.wasm");
    assert_has!(world.cli(&["plugin", "list"]).ok(), "probe", "files=read, stores=notes");
    assert_has!(run(json!(["read", "f"]), &[]).ok(), "content");
    assert_has!(run(json!(["write", "f", ""]), &[]).ok(), "may not write");
    assert_has!(run(json!(["put", "other", "k", "1"]), &[]).ok(), "it may use notes");
    assert_has!(
        run(json!(["put", "other", "k", "1"]), &["--grant", "probe.stores=other"]).ok(),
        "[null]"
    );
    fs::write(world.home.join("config.toml"), "plugins.probe.files = 'none'").unwrap();
    let narrowed = run(json!(["read", "f"]), &[]);
    assert!(narrowed.stdout.contains("may not read") && narrowed.stderr.is_empty(), "{narrowed:?}");

    assert_has!(world.cli(&["plugin", "remove", "prob"]).fails(1), "did you mean `probe`");
    world.cli(&["plugin", "remove", "probe"]).ok();
    assert_has!(run(json!(["read", "f"]), &[]).fails(2), "no tool named `run`");
    assert!(snapshot(&world.home.join("plugins")).keys().all(|name| !name.ends_with(".wasm")));
}

#[test]
fn a_bad_component_is_not_installed_and_a_damaged_one_stops_no_other() {
    let hello = fs::read(HELLO).unwrap();
    let world = World::new()
        .file("cut.wasm", &hello[..999])
        .file("files.wasm", &hello)
        .file("small.toml", "limits.component = 1000");
    for (arguments, code, why) in [
        (&["cut.wasm"][..], 1, "truncated"),
        (&[HELLO, "--config", "small.toml"], 1, "limits.component"),
        (&["files.wasm"], 2, "bundled plugin"),
        (&[HELLO, "--grant", "file=write"], 2, "did you mean `files`"),
    ] {
        assert_has!(world.cli(&[&["plugin", "add", "--yes"], arguments].concat()).fails(code), why);
    }
    world.cli(&["plugin", "add", HELLO]).ok();
    assert_has!(
        world.cli(&["plugin", "add", HELLO, "--name", "second"]).stderr,
        "`hello` of the plugin `second` is left out"
    );
    world.cli(&["plugin", "remove", "second"]).ok();
    let greet = || world.cli(&["call", "hello", r#"{"name": "you"}"#]);
    assert_eq!(greet().ok(), "Hello, you!");

    let dir = world.home.join("plugins");
    fs::write(
        dir.join(snapshot(&dir).into_keys().find(|name| name.ends_with(".wasm")).unwrap()),
        fs::read(PROBE).unwrap(),
    )
    .unwrap();
    assert_has!(greet().fails(1), "digest mismatch");

    let newer = r#"{"format": 2, "plugins": "of another kind"}"#;
    fs::write(dir.join("index.json"), newer).unwrap();
    assert_has!(world.cli(&["plugin", "add", HELLO]).fails(1), "upgrade toolcell");
    let tools = world.cli(&["tools"]);
    assert!(tools.stdout.contains("read_file") && tools.stderr.contains("upgrade toolcell"));
    assert_eq!(fs::read_to_string(dir.join("index.json")).unwrap(), newer);
}

#[test]
fn an_installed_component_keeps_its_policy_and_an_installed_backend_a_store() {
    let policy = "version: '1.0'\npermissions: { storage: { allow: [{ uri: 'fs://open', access: [read] }] } }";
    let world = World::new().file("policy.yaml", policy).file("open/f", "open");
    let added = world.cli(&["plugin", "add", STOCK, "--policy", "policy.yaml", "--yes"]);
    assert_has!(added.stderr, "gets: \"read fs://open\"");
    let read = |path| world.cli(&["call", "act", &act("read", path).to_string(), "--mount", "."]);
    assert_eq!(read("open/f").ok(), "open");
    assert_has!(read("policy.yaml").fails(1), "policy does not let it be read");
    fs::write(world.home.join("other.yaml"), policy.replace("open", "policy.yaml")).unwrap();
    fs::write(world.home.join("config.toml"), "plugins.stock.policy = 'other.yaml'").unwrap();
    assert_eq!(read("policy.yaml").ok(), policy);
    assert_has!(read("open/f").fails(1), "policy does not let it be read");

    world.cli(&["plugin", "add", toolcell_test_guests::FAULTY]).ok();
    fs::write(world.home.join("config.toml"), "stores.notes.backend = 'faulty'").unwrap();
    assert_eq!(world.cli(&["store", "get", "notes", "project"]).ok(), "\"default\"\n");
}

#[test]
fn the_config_can_revoke_and_pin_what_is_installed() {
    let world = World::new();
    world.cli(&["plugin", "add", STOCK, "--yes", "--grant", "env=CARGO_PKG_NAME"]).ok();
    let listed = world.cli(&["plugin", "list"]).ok();
    let tools = world.cli(&["tools"]).ok();
    for line in tools.lines().filter(|line| line.contains(" stock ")) {
        assert_has!(listed, line.split(' ').next().unwrap());
    }
    let with = |config: &str| {
        fs::write(world.home.join("config.toml"), config).unwrap();
        world.cli(&["call", "act", &act("env", "CARGO_PKG_NAME").to_string()])
    };
    assert_eq!(with("").ok(), "toolcell-cli");
    assert_ne!(with("plugins.stock.env = []").stdout, "toolcell-cli");
    let other = format!("sha256:{}", "0".repeat(64));
    assert_has!(with(&format!("plugins.stock.digest = '{other}'")).fails(2), "digest mismatch");
    let pinned = ["plugin", "add", HELLO, "--grant", &format!("digest={other}")];
    assert_has!(world.cli(&pinned).fails(1), "digest mismatch");
}

#[test]
fn installing_takes_no_name_from_a_plugin_that_is_there() {
    let world = World::new();
    world.cli(&["plugin", "add", HELLO, "--name", "zebra"]).ok();
    assert_has!(
        world.cli(&["plugin", "add", HELLO, "--name", "aardvark"]).stderr,
        "`hello` of the plugin `aardvark` is left out"
    );
    fs::write(world.home.join("config.toml"), format!("plugins.mine.source = '{PROBE}'")).unwrap();
    assert_has!(world.cli(&["plugin", "add", HELLO, "--name", "mine"]).fails(2), "would hide");
}
