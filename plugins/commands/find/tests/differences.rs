//! What find and its neighbours do that the real ones do not, and so can't be a case in a table.

use std::path::Path;

use toolcell_compare::{Outcome, native_group};

/// The script runs in this crate's directory, and must only read.
fn run(script: &str) -> Outcome {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR"));
    native_group(dir, Path::new(env!("CARGO_BIN_EXE_toolcell-find")))(script, dir)
}

#[test]
fn what_is_not_supported_is_refused() {
    for script in [
        "find . -atime 1",
        "find . -inum 1",
        "find . -links 1",
        r"find . -ok echo {} \;",
        "find . -printf %i",
        "xargs -p",
        "tree --du",
        "which -s find",
    ] {
        let outcome = run(script);
        assert!(outcome.code != 0 && outcome.stdout.is_empty(), "{script}");
        assert!(outcome.stderr.to_string().contains("not support"), "{script}");
    }
}

#[test]
fn files_come_in_name_order_and_belong_to_the_one_user() {
    let outcome = run(r"find cases -name '[fx]*' -user sandbox ! -user root -printf '%f %u %G\n'");
    assert_eq!(outcome.stdout, "find.sh sandbox 1000\nxargs.sh sandbox 1000\n");
}

#[test]
fn deep_nesting_is_an_error() {
    let outcome = run("find . $(yes '(' | head -n 10000) -true $(yes ')' | head -n 10000)");
    assert_eq!(outcome.stderr, "find: the expression is nested too deeply\n");
}
