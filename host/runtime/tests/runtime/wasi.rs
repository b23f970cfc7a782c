//! Stock WASI programs as commands, and `wasi:filesystem`.

use crate::support::*;

fn with_program(world: World, config: &str) -> Cell {
    world.hosted(ReadWrite, |host| host.command("prog", PROGRAM).config(config))
}

#[test]
fn a_component_gets_arguments_environment_and_pipes() {
    let cell = with_program(World::new(), "");
    let line = "prog args 'a b' ''; X=1 prog env X; echo abc | prog upper | rev; prog nonsense 2>/dev/null || echo failed";
    assert_eq!(cell.sh(line), "prog|args|a b|\n1\nCBA\nfailed\n");
    assert_eq!(
        cell.sh("seq 3 | while read n; do prog args $n; done"),
        "prog|args|1\nprog|args|2\nprog|args|3\n"
    );
    assert_has!(
        cell.host
            .tools()
            .unwrap()
            .into_iter()
            .find(|tool| tool.name() == "bash")
            .unwrap()
            .description(),
        "Also installed: prog."
    );
}

#[test]
fn relative_and_absolute_paths_reach_the_same_files_as_the_shell() {
    let cell = with_program(World::new().file("d/a", "A").file("tmp/b", "B").file("up", "U"), "");
    let line = format!(
        "cd d; echo -n T > /tmp/t; for p in a ./a ../up /workspace/up /tmp/t {}/up; do prog cat $p; done; prog write new text; cat new; prog ls .; cd ..; prog cat tmp/b; prog cat /tmp/t",
        cell.dir.display()
    );
    assert_eq!(cell.sh(line), "AAUUTUtexta 1\nnew 4\nBT");
    assert_eq!(cell.text("d/new"), "text");
}

#[test]
fn an_open_file_outlives_its_name() {
    let cell = with_program(World::new(), "");
    assert_eq!(
        cell.sh("prog handles; ls -A . /tmp"),
        "hello there\nhello there false\n.:\n\n/tmp:\n"
    );
}

#[test]
fn std_fs_shares_the_transaction_the_grants_and_the_guards() {
    let cell = with_program(
        World::new().file(".env", "secret").link("out", "../secret"),
        "limits.sandbox_size = '1MiB'",
    );
    let seen = cell.run(json!([
        ["write", "a", "by fs"],
        ["std_read", "a"],
        ["std_write", "/workspace/b", "by std"],
        ["read", "b"]
    ]));
    assert_eq!(seen, json!([null, "by fs", null, "by std"]));
    cell.err("run", json!({ "steps": [["std_write", "c", ""], ["fail", "no"]] }));
    for step in [
        json!(["std_read", ".env"]),
        json!(["std_read", "out"]),
        json!(["std_read", "../secret"]),
        json!(["std_write", ".git", ""]),
    ] {
        cell.refused(step, "Os");
    }
    for tool in ["look", "bare"] {
        assert_has!(
            cell.ok(tool, json!({ "steps": [["std_write", "c", ""]] })),
            "PermissionDenied"
        );
    }
    assert_has!(cell.ok("bare", json!({ "steps": [["std_read", "a"]] })), "PermissionDenied");
    assert_has!(
        cell.err("run", json!({ "steps": [["std_write", "c", "x".repeat(2 << 20)]] })),
        "limits.sandbox_size"
    );
    assert_has!(cell.exec("prog write .git x").2, "`protected`");
    assert_eq!(cell.listing(), ".env a b out");
}

#[test]
fn a_crash_ends_only_its_process_and_a_flood_ends_the_call() {
    let cell = with_program(World::new(), "limits.result = '1MiB'");
    let (_, stdout, stderr) = cell.exec("prog crash kept; echo $?");
    assert_eq!((stdout.as_str(), cell.listing().as_str()), ("134\n", "kept"));
    assert_has!(stderr, "the reason");
    assert_has!(cell.err("bash", json!({ "command": "echo > lost; prog flood" })), "limits.result");
    assert_eq!(cell.listing(), "kept");
}

#[test]
fn listings_that_are_left_open_count_as_memory() {
    let world = (0..1000).fold(World::new(), |world, file| world.file(&format!("{file:0200}"), ""));
    let cell = world.configured("limits.memory = '16MiB'", Held);
    assert_has!(
        cell.err("misbehave", json!({ "how": "leak_listings" })),
        "open listings",
        "limits.memory"
    );
}

/// Appends `!` to the file `f` by WASI preview 1.
const APPEND: &str = r#"(module
    (import "wasi_snapshot_preview1" "path_open" (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
    (memory (export "memory") 1)
    (data (i32.const 0) "\21\00\00\00\01\00\00\00")
    (data (i32.const 32) "f!")
    (func (export "_start")
        (drop (call $open (i32.const 3) (i32.const 1) (i32.const 32) (i32.const 1) (i32.const 0) (i64.const 64) (i64.const 0) (i32.const 1) (i32.const 12)))
        (call $exit (call $write (i32.load (i32.const 12)) (i32.const 0) (i32.const 1) (i32.const 8)))))"#;

fn appending_to(size: u64) -> Cell {
    let world = World::new();
    std::fs::File::create(world.dir.join("f")).unwrap().set_len(size).unwrap();
    let module = world.beside("append.wasm");
    std::fs::write(&module, wat::parse_str(APPEND).unwrap()).unwrap();
    world.hosted(Held, |host| {
        host.command("append", module)
            .command("prog", PROGRAM)
            .config("limits.sandbox_size = '9TiB'")
    })
}

#[test]
fn a_timeout_stops_the_copy_that_a_write_to_a_large_file_needs() {
    // The copy would take hours, so the test ends only if the timeout stops it.
    let cell = appending_to(4 << 40);
    for line in ["append", "prog append f !", "echo >> f", "cp f g"] {
        let exec = toolcell::Exec::new(line).timeout(std::time::Duration::from_millis(300));
        assert_eq!(Cell::wait(cell.sandbox.exec(exec)).unwrap_err().kind(), ErrorKind::Timeout);
    }
    assert_eq!(cell.held(), 0);
}

#[test]
fn a_write_that_has_to_wait_for_the_copy_is_made_once() {
    for line in ["append", "prog append f !"] {
        let cell = appending_to(40 << 20);
        cell.sh(format!("{line} && {line}"));
        let content = Cell::wait(cell.sandbox.read("f")).unwrap();
        assert_eq!(&content[(40 << 20) - 1..], b"\0!!");
    }
}
