//! Secrets are hidden, and files that run by themselves are read-only, by every way in.

mod config;
mod git;
mod hidden;
mod protected;

use crate::support::*;

/// Runs a program of the host in the directory, away from the user's own git config.
fn run(world: &World, program: &str, arguments: &[&str]) -> String {
    let mut command = world.program(program);
    command.args(arguments).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    Ran::of(&mut command, b"").ok()
}

fn with_files(world: World, paths: &str, content: &str) -> World {
    paths.split_whitespace().fold(world, |world, path| world.file(path, content))
}

fn write(cell: &Cell, path: &str) -> Result<toolcell::Output, toolcell::Error> {
    cell.send(Call::new("write_file", json!({ "path": path, "content": "new" })))
}

#[track_caller]
fn assert_writable(cell: &Cell, paths: &str) {
    for path in paths.split_whitespace() {
        write(cell, path).unwrap_or_else(|error| panic!("{path}: {error}"));
    }
}

#[track_caller]
fn assert_read_only(cell: &Cell, paths: &str) {
    for path in paths.split_whitespace() {
        let Err(error) = write(cell, path) else { panic!("{path} was written") };
        assert_has!(error, "is read-only", "not_protected");
    }
}

/// The sandbox's export, as text.
fn exported(cell: &Cell) -> String {
    String::from_utf8_lossy(&Cell::wait(cell.sandbox.export(Vec::new())).unwrap()).into_owned()
}
