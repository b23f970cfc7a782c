//! Mounted directories: the three modes, and that nothing leads out.

use std::fs;

use crate::support::*;

/// Every operation that changes the path `p`, which is a file.
fn mutations(p: &str) -> Vec<Value> {
    let steps = json!([
        ["write", p, "x"],
        ["write_at", p, 0, "x"],
        ["append", p, "x"],
        ["truncate", p, 0],
        ["rm", p, true, true],
        ["chmod", p, 0o600],
        ["set_times", p, 1],
        ["mv", p, "/tmp/moved"],
        ["mv", "/tmp/source", p],
        ["cp", "/tmp/source", p],
    ]);
    steps.as_array().unwrap().clone()
}

/// Every operation that makes the path `p`.
fn creations(p: &str) -> Vec<Value> {
    let steps = json!([
        ["write", p, "x"],
        ["mkdir", p],
        ["mkdir", p, true],
        ["symlink", "x", p],
        ["cp", "/tmp/dir", p, true],
        ["mv", "/tmp/dir", p]
    ]);
    steps.as_array().unwrap().clone()
}

fn with_sources(cell: Cell) -> Cell {
    cell.all(json!([["write", "/tmp/source", "x"], ["mkdir", "/tmp/dir"]]));
    cell
}

#[test]
fn held_writes_leave_the_disk_alone_and_say_so() {
    let cell = World::new().file("f", "host").file("g", "one").mount(Held);
    assert_has!(
        cell.note("write_file", json!({ "path": "f", "content": "held" })),
        "programs on the host won't",
        "sandbox apply"
    );
    assert_eq!(cell.note("write_file", json!({ "path": "/tmp/f", "content": "scratch" })), "");
    assert_eq!((cell.read("f"), cell.text("f")), ("held".into(), "host".into()));

    assert_eq!(cell.read("g"), "one");
    cell.write("g", "two");
    assert_eq!(cell.read("g"), "two", "the host's files are never cached");

    cell.ok("write_file", json!({ "path": "f", "content": "host" }));
    assert_eq!(Cell::wait(cell.sandbox.held()).unwrap(), 0, "a change that is undone is not held");
}

#[test]
fn rw_writes_reach_the_disk_and_later_edits_show_through() {
    let cell = World::new().mount(ReadWrite);
    assert_eq!(cell.note("write_file", json!({ "path": "d/f", "content": "agent" })), "");
    assert_eq!(cell.on_disk().into_keys().collect::<Vec<_>>(), ["d", "d/f"]);
    cell.write("d/f", "user");
    assert_eq!(cell.read("d/f"), "user");
}

#[test]
fn an_rw_call_fails_whole_if_the_user_changes_its_file_meanwhile() {
    let cell = World::new().file("f", "base").mount(ReadWrite);
    let call = cell.start(steps(json!([
        ["write", "f", "agent"],
        ["write", "g", ""],
        ["put", "notes", "k", "1"],
        ["progress", 1],
        ["wait_for", "go"]
    ])));
    cell.write("f", "user");
    cell.write("go", "");
    let error = Cell::wait(call).unwrap().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Conflict);
    assert_eq!(
        cell.run(json!([["read", "f"], ["readdir", "."], ["get", "notes", "k"]])),
        json!(["user", ["f", "go"], null])
    );
}

#[test]
fn a_read_only_mount_refuses_every_change() {
    let cell = with_sources(World::new().file("f", "host").mount(ReadOnly));
    for step in
        mutations("f").into_iter().chain(creations("new")).chain([json!(["cp", "/tmp", ".", true])])
    {
        assert_has!(cell.refused(step, "ReadOnly"), ":ro");
    }
    assert_eq!(cell.run(json!([["walk", "."], ["read", "f"]])), json!([["f"], "host"]));
}

#[test]
fn no_path_leads_out() {
    let world = World::new().file("d/f", "inside");
    let secret = world.beside("secret");
    let world = world
        .link("up", "../secret")
        .link("absolute", &secret)
        .link("parent", "..")
        .link("d/back", "..")
        .link("chain", "d/back/../secret");
    let cell = with_sources(world.mount(ReadWrite));
    let beside_alias = format!("{}/../secret", cell.dir.display());
    for path in [
        "../secret",
        "d/../../secret",
        secret.to_str().unwrap(),
        &beside_alias,
        "up",
        "absolute",
        "parent/secret",
        "chain",
        "/etc/passwd",
    ] {
        for step in [
            json!(["read", path]),
            json!(["stat", path]),
            json!(["cp", path, "copy"]),
            json!(["chmod", path, 0]),
            json!(["append", path, "x"]),
        ] {
            assert!(cell.step(step.clone()).get("error").is_some(), "{step}");
        }
        assert_eq!(cell.step(json!(["exists", path])), false);
    }
    assert_has!(cell.refused(json!(["read", "up"]), "Denied"), "leads out");
    creations("parent/new").into_iter().for_each(|step| drop(cell.refused(step, "Denied")));
    assert_eq!(cell.ok("grep", json!({ "pattern": "outside" })), "");
    assert_eq!(
        cell.step(json!(["std_read", secret])).get("error").map(Value::is_string),
        Some(true)
    );
    assert_eq!(fs::read_to_string(secret).unwrap(), "outside");
}

#[test]
fn no_symlink_that_leads_out_can_be_made_or_moved_into_being() {
    let cell = World::new().file("a/b/f", "").link("out", "..").mount(ReadWrite);
    cell.all(json!([["symlink", "../..", "a/b/top"], ["symlink", "/etc", "/tmp/etc"]]));
    for step in [
        json!(["symlink", "..", "l"]),
        json!(["symlink", "/etc/passwd", "l"]),
        json!(["symlink", "/workspace/a", "l"]),
        json!(["symlink", "a/b/top/..", "l"]),
        json!(["symlink", "../..", "a/b/top/a/l"]),
        json!(["symlink", "out/secret", "l"]),
        json!(["mv", "a/b/top", "l"]),
        json!(["mv", "a/b", "l"]),
        json!(["cp", "a/b", "l", true]),
        json!(["mv", "/tmp/etc", "l"]),
    ] {
        cell.refused(step, "Denied");
    }
    assert_eq!(
        cell.on_disk().into_keys().collect::<Vec<_>>(),
        ["a", "a/b", "a/b/f", "a/b/top", "out"]
    );
}

#[test]
fn what_the_host_runs_by_itself_is_read_only() {
    let world =
        World::new().file(".git/config", "c").file("sub/.husky/hook", "h").file("real.json", "{}");
    let cell =
        with_sources(world.link("hooks", ".git").link(".mcp.json", "real.json").mount(ReadWrite));
    let before = cell.on_disk();
    assert_eq!(cell.read(".git/config"), "c");
    let changes = [".git/config", "hooks/config", "sub/.husky/hook", ".mcp.json"]
        .into_iter()
        .flat_map(mutations);
    let additions = [".git/new", ".GIT", "sub/.Claude", ".codex", ".g\u{200C}it"]
        .into_iter()
        .flat_map(creations);
    for step in changes.chain(additions).chain([
        json!(["rm", "sub", true]),
        json!(["mv", "sub", "other"]),
        json!(["mkdir", "x/.git/hooks", true]),
    ]) {
        assert_has!(cell.refused(step, "ReadOnly"), "protected");
    }
    cell.all(json!([["mkdir", "/tmp/dir/.git"]]));
    cell.refused(json!(["mv", "/tmp/dir", "smuggled"]), "ReadOnly");
    assert_eq!(cell.on_disk(), before);
}

#[test]
fn secrets_are_hidden() {
    let world = World::new()
        .file(".env", "KEY=1")
        .file("app/.ENV.local", "KEY=2")
        .file("app/.env.example", "KEY=")
        .link("peek", ".env");
    let cell = with_sources(world.mount(ReadWrite));
    assert_eq!(
        cell.ok("grep", json!({ "pattern": "KEY", "include_ignored": true })),
        "app/.env.example:1:KEY=\n"
    );
    for step in mutations(".env").into_iter().chain([
        json!(["read", "peek"]),
        json!(["read", "app/.ENV.local"]),
        json!(["symlink", ".env", "l"]),
    ]) {
        assert_has!(cell.refused(step, "Denied"), "hidden");
    }
    cell.refused(json!(["rm", "app", true]), "ReadOnly");
    cell.refused(json!(["mv", "app", "/tmp/app"]), "ReadOnly");
    assert_eq!(
        cell.run(json!([
            ["cp", "app", "/tmp/app", true],
            ["walk", "/tmp/app"],
            ["exists", ".env"]
        ])),
        json!([null, [".env.example"], false])
    );
}

#[test]
fn both_lists_can_be_configured() {
    let config = "[sandbox]\nhidden = ['*.pem']\nprotected = ['Makefile']";
    let cell = World::new().file(".env", "seen").file("a/key.PEM", "").configured(config, Held);
    assert_eq!(cell.step(json!(["walk", "."])), json!([".env", "a"]));
    cell.all(json!([["mkdir", ".git"]]));
    cell.refused(json!(["write", "makefile", ""]), "ReadOnly");
}

#[test]
fn the_state_the_config_and_plugins_are_out_of_reach() {
    let world = World::new()
        .file("etc/toolcell.toml", "")
        .file("tools/hello.wasm", fs::read(HELLO).unwrap())
        .link("conf", "etc");
    let dir = world.dir.clone();
    let host = world
        .granted()
        .state_dir(dir.join("var/state"))
        .config_file(dir.join("conf/toolcell.toml"))
        .plugin(dir.join("tools/hello.wasm"));
    let cell = with_sources(world.cell(host, |sandbox| sandbox.mount(&dir, ReadWrite)));
    assert_eq!(cell.step(json!(["walk", "."])), json!(["etc", "tools", "tools/hello.wasm", "var"]));
    for path in ["var/state/state.db", "VAR/State/config.toml", "etc/toolcell.toml", "conf"] {
        cell.refused(json!(["read", path]), "Denied");
        cell.refused(json!(["write", path, ""]), "Denied");
    }
    for step in mutations("tools/hello.wasm")
        .into_iter()
        .chain(["var", "etc", "tools"].map(|dir| json!(["mv", dir, "moved"])))
    {
        cell.refused(step, "ReadOnly");
    }
    assert_has!(
        Cell::wait(cell.host.sandbox().mount(dir.join("var/state/locks"), Held).open())
            .unwrap_err(),
        "toolcell's own"
    );
}

#[test]
fn the_directory_s_host_paths_are_aliases_also_through_a_symlink() {
    let world = World::new().file("f", "found");
    let (link, real, host) =
        (world.beside("link"), world.dir.canonicalize().unwrap(), world.granted());
    std::os::unix::fs::symlink(&real, &link).unwrap();
    let cell = world
        .link("absolute", real.join("f"))
        .cell(host, |sandbox| sandbox.mount(&link, ReadWrite));
    let respelled = real.join("f").to_str().unwrap().replace('/', "//");
    for path in [link.join("f"), real.join("f"), respelled.into(), "absolute".into()] {
        assert_eq!(cell.read(path.to_str().unwrap()), "found");
    }
    cell.ok("write_file", json!({ "path": link.join("new/g"), "content": "written" }));
    assert_eq!(cell.text("new/g"), "written");
}

#[test]
fn a_mount_that_is_swapped_for_a_symlink_is_refused() {
    let cell = World::new().file("f", "").mount(Held);
    cell.read("f");
    fs::rename(&cell.dir, cell.beside("moved")).unwrap();
    assert_has!(cell.err("read_file", json!({ "path": "f" })), "can't open the mounted directory");
    std::os::unix::fs::symlink(cell.beside(""), &cell.dir).unwrap();
    assert_has!(
        cell.err("read_file", json!({ "path": "secret" })),
        "a symlink has taken its place"
    );
}

#[test]
fn one_sandbox_can_t_hold_changes_and_write_through() {
    let cell = World::new().mount(ReadWrite);
    let named = || cell.host.sandbox().name(cell.sandbox.name());
    let open = |mode| Cell::wait(named().mount(&cell.dir, mode).open());
    Cell::wait(open(Held).unwrap().write("unreviewed", "")).unwrap();
    assert_has!(open(ReadWrite).unwrap_err(), "holds changes to 1 path", "in another mode");
    // The handle from before must not carry the other's change to the disk.
    assert_eq!(
        cell.err("write_file", json!({ "path": "f", "content": "" })).kind(),
        ErrorKind::Conflict
    );
    assert!(cell.on_disk().is_empty());
}
