//! The cases of the shell and of every command, in a sandbox and in the machine's bash.
//!
//! They are in the `cases` directory of each crate. `plugins/compare` describes their format.

use std::{
    fs,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
};

use toolcell::{Exec, Host};
use toolcell_compare::Outcome;

use crate::support::*;

fn shell_cases() -> PathBuf {
    repository().join("plugins/shell/cases")
}

fn command_cases() -> Vec<PathBuf> {
    let groups = fs::read_dir(repository().join("plugins/commands")).unwrap();
    groups.map(|group| group.unwrap().path().join("cases")).filter(|dir| dir.exists()).collect()
}

/// The machine's bash knows no hidden or protected files.
fn unguarded() -> Cell {
    World::new().configured("sandbox = { hidden = [], protected = [] }", Held)
}

fn compare(host: &Host, cases: &Path) {
    toolcell_compare::check(cases, |script, dir| {
        let sandbox = Cell::wait(host.sandbox().mount(dir, ReadWrite).open()).unwrap();
        let exec = Exec::new(script).env("LC_ALL", "C.UTF-8").env("TZ", "UTC");
        let exec = exec.env("HOME", "/nonexistent").timeout(std::time::Duration::from_secs(60));
        match Cell::wait(sandbox.exec(exec)) {
            Ok(ran) => Outcome {
                code: ran.exit_code,
                stdout: ran.stdout.into(),
                stderr: ran.stderr.into(),
            },
            Err(error) => {
                let stdout = format!("the call has failed: {error}").into();
                Outcome { code: u8::MAX, stdout, stderr: error.stderr().into() }
            }
        }
    });
}

#[test]
fn the_shell_does_what_bash_does() {
    let cell = unguarded();
    compare(&cell.host, &shell_cases());
}

#[test]
fn the_commands_do_what_the_real_ones_do() {
    let cell = unguarded();
    let mut dirs = command_cases();
    dirs.retain(|dir| catch_unwind(AssertUnwindSafe(|| compare(&cell.host, dir))).is_err());
    assert!(dirs.is_empty(), "the differences are above, from {dirs:?}");
}

/// `tool` is the one command that no other system has.
fn listed_commands(cell: &Cell) -> Vec<String> {
    cell.sh("ls /usr/bin").lines().filter(|name| *name != "tool").map(String::from).collect()
}

#[test]
fn every_command_has_cases() {
    let dirs = [command_cases(), vec![shell_cases()]].concat();
    let has_cases = |name: &str| dirs.iter().any(|dir| dir.join(format!("{name}.sh")).exists());
    let mut names = listed_commands(&World::new().mount(Held));
    assert!(names.len() > 100);
    names.retain(|name| !has_cases(name));
    assert_eq!(names, [""; 0]);
}

#[test]
fn every_command_refuses_an_option_that_it_lacks() {
    // To these it is an operand, as it is to the real ones.
    const WITHOUT_OPTIONS: [&str; 4] = ["echo", "expr", "test", "true"];
    let cell = World::new().mount(Held);
    let mut names = listed_commands(&cell);
    names.retain(|name| {
        let (code, _, stderr) = cell.exec(format!("/usr/bin/{name} --no-such-option"));
        code == 0 || (stderr.is_empty() && name != "false")
    });
    assert_eq!(names, WITHOUT_OPTIONS);
}
