//! What sed and grep do on purpose that GNU's do not, and so can't be a case in a table.

use std::{fs, path::Path};

use toolcell_compare::{Outcome, native_group};

/// Runs `script` where `f` is a file with `content`. Also returns the files afterwards.
fn run(content: &str, script: &str) -> (Outcome, Vec<String>) {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("f"), content).unwrap();
    let program = Path::new(env!("CARGO_BIN_EXE_toolcell-sed"));
    let outcome = native_group(Path::new(env!("CARGO_MANIFEST_DIR")), program)(script, dir.path());
    let read = |entry: fs::DirEntry| fs::read_to_string(entry.path()).unwrap();
    (outcome, fs::read_dir(dir.path()).unwrap().flatten().map(read).collect())
}

/// GNU sed 4.9 puts the replacement between the bytes of a character.
#[test]
fn an_empty_match_never_splits_a_character() {
    assert_eq!(run("é日\n", "sed 's/x*/-/g' f").0.stdout, "-é-日-\n");
}

/// In the locale C.UTF-8, glibc refuses these.
#[test]
fn a_range_goes_by_code_points() {
    let (outcome, _) = run("héllo É 日本\n", "sed 's/[à-ü一-龥]/_/g' f; grep -o '[一-龥]*' f");
    assert_eq!(outcome.stdout, "h_llo É __\n日本\n");
}

#[test]
fn what_is_not_supported_is_refused() {
    for (script, code) in [("sed --posix p f", 1), ("sed --debug p f", 1), ("grep --rec a f", 2)] {
        let (outcome, _) = run("a\n", script);
        assert_eq!((outcome.code, outcome.stdout.len()), (code, 0), "{script}");
        assert!(outcome.stderr.to_string().contains("not supported"), "{script}");
    }
}

#[test]
fn a_failed_edit_leaves_the_file_and_no_other() {
    for (script, code) in [("sed -i 2s//x/ f", 1), ("sed -i '2r .' f", 4)] {
        let (outcome, files) = run("1\n2\n3\n", script);
        assert_eq!(outcome.code, code, "{script}");
        assert_eq!(files, ["1\n2\n3\n"], "{script}");
    }
}
