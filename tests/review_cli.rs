//! `toolcell sandbox`, as a user drives it.

use std::{fs, process::Stdio};

use crate::support::*;

fn write(world: &World, flags: &[&str], path: &str, content: &str) {
    let arguments = json!({ "path": path, "content": content }).to_string();
    world.cli(&[&["call", "write_file", &arguments], flags].concat()).ok();
}

#[test]
fn diff_and_apply_work_beside_a_server_and_each_sees_the_other() {
    let world = World::new().file("src/f", "one\n");
    let mut mcp = Mcp::start(&mut world.command(&["mcp", "--mount", "."]));
    mcp.call("write_file", json!({ "path": "src/f", "content": "two\n" }));
    mcp.call("write_file", json!({ "path": "g", "content": "" }));
    let in_src = |arguments: &[&str]| {
        Ran::of(
            world.command(&[&["sandbox"], arguments].concat()).current_dir(world.dir.join("src")),
            b"",
        )
    };
    assert_has!(in_src(&["diff"]).ok(), "--- a/src/f\n+++ b/src/f\n@@ -1 +1 @@\n-one\n+two\n");
    assert_eq!(in_src(&["diff", "--stat"]).ok(), "A  g\nM  src/f  +1 -1\n2 paths changed, +1 -1\n");
    assert_eq!(
        [in_src(&["apply", "--dry-run", "f"]).ok(), world.text("src/f")],
        ["M  src/f\n", "one\n"]
    );
    in_src(&["discard", "../g"]).ok();
    assert_eq!([in_src(&["apply"]).ok(), in_src(&["diff"]).ok()], ["M  src/f\n", ""]);

    world.write("src/f", "three\n");
    assert_eq!(mcp.call("grep", json!({ "pattern": "" }))["content"][0]["text"], "src/f:1:three\n");
    mcp.call("read_file", json!({ "path": "src/f" }));
    mcp.call("write_file", json!({ "path": "src/f", "content": "four\n" }));
    world.write("src/f", "five\n");
    assert_has!(in_src(&["apply"]).fails(1), "`src/f`", "nothing was written");
    let forced = in_src(&["apply", "--force"]);
    assert_has!(forced.stderr, "revision 6");
    assert_has!(in_src(&["diff", "6"]).ok(), "-five\n+four\n");
}

#[test]
fn history_by_name() {
    let world = World::new();
    let sandbox = |arguments: &[&str]| world.cli(&[&["sandbox"], arguments].concat());
    let read =
        |name: &str| world.cli(&["call", "read_file", r#"{"path":"f"}"#, "--sandbox", name]).ok();
    write(&world, &["--sandbox", "work"], "f", "one");
    assert_eq!(sandbox(&["snapshot", "work"]).ok(), "1\n");
    write(&world, &["--sandbox", "work"], "f", "two");
    sandbox(&["fork", "work", "other"]).ok();
    sandbox(&["fork", "work", "early", "--at", "1"]).ok();
    assert_has!(
        sandbox(&["rewind", "work", "1"]).stderr,
        "To undo: toolcell sandbox rewind work 2"
    );
    assert_eq!([read("work"), read("other"), read("early")], ["one", "two", "one"]);
    assert_has!(sandbox(&["diff", "work", "1", "2"]).ok(), "-one\n", "+two\n");

    let log = sandbox(&["log", "--sandbox", "work"]).ok();
    assert_has!(
        log.lines().nth(2).unwrap(),
        "1 *  20",
        r#"write_file  {"path":"f","content":"one"}  f"#
    );
    sandbox(&["snapshot", "work", "--unpin", "1"]).ok();
    assert!(!sandbox(&["log", "work"]).ok().contains('*'));
    let newest: Value =
        serde_json::from_str(&sandbox(&["log", "work", "--json", "-n", "1"]).ok()).unwrap();
    assert_eq!((&newest["action"], &newest["changed"]), (&json!("rewind"), &json!(["f"])));

    for (arguments, code, named) in [
        (&["diff"][..], 2, "no sandbox has this directory mounted"),
        (&["diff", "wrok"], 1, "no sandbox named `wrok`"),
        (&["export", "wrok"], 1, "no sandbox named `wrok`"),
        (&["rewind", "work", "9"], 1, "no revision 9"),
        (&["rewind", "work", "last"], 2, "`last` is neither"),
        (&["rewind"], 2, "rewind [NAME] ID"),
        (&["log", "work", "more"], 2, "log [NAME]"),
        (&["apply", "work"], 1, "no mounted directory"),
    ] {
        assert_has!(sandbox(arguments).fails(code), named);
    }
}

#[test]
fn without_a_name_the_directory_s_own_sandbox_is_meant() {
    let world = World::new();
    let stat = || world.cli(&["sandbox", "diff", "--stat"]);
    write(&world, &["--mount", ".", "--sandbox", "one"], "a", "");
    assert_has!(stat().ok(), "A  a");
    write(&world, &["--mount", ".", "--sandbox", "two"], "b", "");
    assert_has!(stat().fails(2), "name one of one, two");
    write(&world, &["--mount", "."], "c", "");
    assert_has!(stat().stderr, "`two` holds changes to this directory too");
    assert_has!(stat().ok(), "A  c");
}

#[test]
fn a_server_reports_leftover_changes_at_its_start() {
    let world = World::new();
    let said = || {
        let log = fs::File::create(world.beside("log")).unwrap();
        Mcp::start(world.command(&["mcp", "--mount", "."]).stderr(Stdio::from(log)));
        fs::read_to_string(world.beside("log")).unwrap()
    };
    assert_eq!(said(), "");
    write(&world, &["--mount", "."], "f", "");
    assert_has!(said(), "holds changes to 1 path", "sandbox diff");
}

#[test]
fn what_a_patch_cannot_say_is_said_beside_it() {
    let cell = World::new().file("f", "").mount(Held);
    cell.all(json!([["chmod", "f", 0o666], ["mkdir", "d"]]));
    let ran = cell.cli(&["sandbox", "diff"]);
    assert_has!(ran.stderr, r#""d/" is an empty directory"#, r#""f" goes from mode 644 to 666"#);
    assert_eq!(ran.ok(), "");
}

#[test]
fn on_a_terminal_a_diff_has_colour_and_no_control_characters() {
    let world = World::new().file("f", "old\n");
    write(&world, &["--mount", "."], "f", "\x1b[2Jnew\r\n");
    write(&world, &["--mount", "."], "\x1b[2J", "\0");
    let on_terminal = |command: &str, no_color: &str| {
        let spawn = "import pty, sys; pty.spawn(sys.argv[1:])";
        let mut python = world.program("python3");
        python.args(["-c", spawn, World::BINARY, "sandbox"]).args(command.split(' '));
        Ran::of(python.env("TERM", "xterm").env("NO_COLOR", no_color), b"").ok()
    };
    assert_has!(
        on_terminal("diff", ""),
        "\x1b[31m-old\x1b[m",
        "\x1b[32m+\\u{1b}[2Jnew\\r\x1b[m",
        "a binary patch"
    );
    for command in ["diff", "diff --stat", "log", "export", "apply"] {
        let shown = on_terminal(command, "1");
        assert!(!shown.is_empty() && !shown.contains(['\x1b', '\0']), "{shown:?}");
    }
}

#[test]
fn even_a_forced_apply_obeys_today_s_guards() {
    let cell = World::new().mount(Held);
    cell.all(json!([["write", "app", ""], ["write", "lib", ""], ["write", "Makefile", ""]]));
    cell.write("app/.env", "KEY=1");
    cell.write("lib/.git/config", "");
    let before = cell.on_disk();
    assert_has!(cell.apply(Apply::new().force(true).path("app")).unwrap_err(), "hidden");
    assert_has!(cell.apply(Apply::new().force(true).path("lib")).unwrap_err(), "protected");
    fs::write(cell.home.join("config.toml"), "sandbox.protected = ['Makefile']").unwrap();
    assert_has!(cell.cli(&["sandbox", "apply", "Makefile"]).fails(1), "protected");
    assert_eq!(cell.on_disk(), before);
}

#[test]
fn a_diff_shows_what_apply_would_do_to_the_directory_as_it_is_now() {
    let cell = World::new()
        .file("merges", "1\n2\n3\n")
        .file("conflicts", "1\n")
        .file("agrees", "1\n")
        .mount(Held);
    cell.all(json!([
        ["write", "merges", "A\n2\n3\n"],
        ["write", "conflicts", "A\n"],
        ["write", "agrees", "A\n"]
    ]));
    for (path, text) in [("merges", "1\n2\nU\n"), ("conflicts", "U\n"), ("agrees", "A\n")] {
        cell.write(path, text);
    }
    let ran = cell.cli(&["sandbox", "diff"]);
    assert_has!(ran.stderr, r#""conflicts" conflicts"#, r#""merges" has changed on the host too"#);
    cell.git_apply(ran.ok().as_bytes());
    assert_eq!(
        ["merges", "conflicts", "agrees"].map(|path| cell.text(path)),
        ["A\n2\nU\n", "A\n", "A\n"]
    );
}

#[test]
fn a_refusal_names_the_command_or_flag_that_gets_past_it() {
    let world = World::new().file("f", "one\n");
    let sandbox = |arguments: &[&str]| world.cli(&[&["sandbox"], arguments].concat());
    write(&world, &["--sandbox", "work", "--mount", "."], "f", "two\n");
    let in_other_mode = world.cli(&["exec", "--sandbox", "work", "--mount", ".:rw", "true"]);
    assert_has!(in_other_mode.stderr, "run `toolcell sandbox apply work`");
    assert_has!(sandbox(&["rewind", "work", "9"]).stderr, "`toolcell sandbox log work`");

    world.write("f", "three\n");
    assert_has!(sandbox(&["apply", "work"]).stderr, "--force takes the sandbox's version");
    sandbox(&["apply", "work", "--force"]).ok();
    world.write("f", "four\n");
    assert_has!(sandbox(&["rewind", "work", "0"]).stderr, "--force rewinds anyway");
}
