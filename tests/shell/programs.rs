//! WASI programs that are added to the shell on the command line.

use crate::support::*;

/// Prints its arguments and the file `f`, by WASI preview 1, and exits with 42.
const PREVIEW_1: &str = r#"(module
    (import "wasi_snapshot_preview1" "args_sizes_get" (func $sizes (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "args_get" (func $args (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "path_open" (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
    (memory (export "memory") 1)
    (data (i32.const 0) "\00\02\00\00")
    (data (i32.const 32) "f")
    (func $print (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))
    (func (export "_start")
        (drop (call $sizes (i32.const 8) (i32.const 4)))
        (drop (call $args (i32.const 64) (i32.const 512)))
        (call $print)
        (drop (call $open (i32.const 3) (i32.const 1) (i32.const 32) (i32.const 1) (i32.const 0) (i64.const 2) (i64.const 0) (i32.const 0) (i32.const 12)))
        (drop (call $read (i32.load (i32.const 12)) (i32.const 0) (i32.const 1) (i32.const 4)))
        (call $print)
        (call $exit (i32.const 42))))"#;

#[test]
fn a_preview_1_module_runs_through_the_adapter() {
    let world = World::new().file("f", "top").file("d/f", "in d");
    std::fs::write(world.beside("old.wasm"), wat::parse_str(PREVIEW_1).unwrap()).unwrap();
    let ran = world.cli(&["exec", "cd d; old x", "--command", "old=../old.wasm", "--mount", "."]);
    assert_eq!((ran.code, &*ran.stdout, &*ran.stderr), (42, "old\0x\0in d", ""));
}

#[test]
fn a_bad_command_is_named_and_stops_no_other() {
    let world =
        World::new().file("text.wasm", "text").file("c.toml", "commands.text.source = 'text.wasm'");
    let commands = [
        "--config",
        "c.toml",
        "--command",
        &format!("tools={HELLO}"),
        "--command",
        "gone=gone.wasm",
    ];
    let ran = world.cli(&[&["exec", "text; tools; echo on"], &commands[..]].concat());
    assert_eq!(ran.stdout, "on\n");
    assert_has!(
        ran.stderr,
        "`gone` (gone.wasm) is not loaded",
        "not WebAssembly",
        "does not export wasi:cli/run"
    );
    assert_has!(
        world.cli(&["exec", "true", "--command", "a/b=x"]).fails(2),
        "can't name a command"
    );
}
