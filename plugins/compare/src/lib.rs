//! Runs command lines with toolcell's programs and with the machine's, and compares them.
//!
//! A directory of cases has a file `NAME.sh` for each command or topic. Each line of one is a
//! case, in which `⏎` stands for a line break. A line that starts with `#` is a comment. The comment
//! `# known failure: WHY` says that the next case still differs, and the test fails once it does not.
//! Each case runs on a fresh copy of the files that the directory's `setup.bash` makes. That script
//! may call `sample_files`, which makes a small project with text of several kinds.
//!
//! Two runs agree if they have the same exit code, the same stdout, and the same files afterwards,
//! and if both or neither have written to stderr. `ONLY=NAME` runs the cases of one file.

mod cases;
mod files;
mod random;
mod run;

use std::{env, fs, os::unix::fs::symlink, path::Path, thread};

use cases::Case;
pub use cases::names;
use files::Files;
pub use random::{pick, several};
pub use run::{Outcome, run_shell};

const SAMPLE_FILES: &str = include_str!("sample_files.bash");

/// Compares the cases in `dir`. `ours` runs a command line in the directory that it is given.
pub fn check(dir: &Path, ours: impl Fn(&str, &Path) -> Outcome + Sync) {
    check_cases(dir, &cases::read(dir), &ours);
}

/// As [`check`], for command lines that a test has generated.
pub fn check_scripts(dir: &Path, scripts: &[String], ours: impl Fn(&str, &Path) -> Outcome + Sync) {
    let cases: Vec<Case> = scripts.iter().map(Case::new).collect();
    check_cases(dir, &cases, &ours);
}

/// Compares `count` scripts of commands that `command` makes up, for the group in `crate_dir`.
pub fn check_random(
    crate_dir: &Path,
    program: &Path,
    count: u64,
    command: impl Fn(&mut fastrand::Rng) -> String,
) {
    let scripts = random::scripts(count, command);
    check_scripts(&crate_dir.join("cases"), &scripts, native_group(crate_dir, program));
}

/// Returns an `ours` for [`check`]: the machine's bash, with `program` in place of each command
/// that the file `names.txt` of the crate in `crate_dir` lists.
pub fn native_group(crate_dir: &Path, program: &Path) -> impl Fn(&str, &Path) -> Outcome + use<> {
    let links = tempfile::tempdir().unwrap();
    for name in names(crate_dir) {
        symlink(program, links.path().join(name)).unwrap();
    }
    move |script, dir| run_shell(Path::new("bash"), Some(links.path()), script, dir)
}

fn check_cases(dir: &Path, cases: &[Case], ours: &(impl Fn(&str, &Path) -> Outcome + Sync)) {
    assert!(!cases.is_empty() || env::var_os("ONLY").is_some(), "{dir:?} has no cases");
    let files = set_up(dir);
    let run_share = |start: usize| -> Vec<String> {
        cases.iter().skip(start).step_by(2).filter_map(|case| judge(case, &files, ours)).collect()
    };
    let faults = thread::scope(|scope| {
        let odd = scope.spawn(|| run_share(1));
        [run_share(0), odd.join().unwrap()].concat()
    });
    let known = cases.iter().filter(|case| case.is_known_failure).count();
    println!("{} cases, of which {known} are known failures", cases.len());
    assert!(
        faults.is_empty(),
        "{} of {} differ:\n{}",
        faults.len(),
        cases.len(),
        faults.join("\n")
    );
}

fn set_up(dir: &Path) -> Files {
    let made = tempfile::tempdir().unwrap();
    let script = fs::read_to_string(dir.join("setup.bash")).unwrap();
    let outcome = run_shell(
        Path::new("bash"),
        None,
        &format!("set -e\n{SAMPLE_FILES}\n{script}"),
        made.path(),
    );
    assert_eq!(outcome.code, 0, "setup.bash has failed: {}", outcome.stderr);
    Files::read(made.path())
}

/// Returns what is wrong with a case.
fn judge(case: &Case, files: &Files, ours: impl Fn(&str, &Path) -> Outcome) -> Option<String> {
    let script = &case.script;
    let (real, real_files) = files.lend(|dir| run_shell(Path::new("bash"), None, script, dir));
    let (own, own_files) = files.lend(|dir| ours(script, dir));
    let difference = if own.agrees_with(&real) {
        own_files.difference(&real_files)
    } else {
        Some(format!("  ours {own}\n  real {real}"))
    };
    match (difference, case.is_known_failure) {
        (Some(difference), false) => Some(format!("$ {script}\n{difference}")),
        (None, true) => Some(format!("$ {script}\n  is marked as a known failure, but agrees")),
        _ => None,
    }
}
