//! Filters and input that must end in an error, and not in a crash.

use std::{os::unix::process::CommandExt, process::Command};

fn error_of(filter: &str) -> String {
    let mut jq = Command::new(env!("CARGO_BIN_EXE_toolcell-jq"));
    let output = jq.arg0("jq").args(["-n", filter]).output().unwrap();
    assert_eq!(output.status.code(), Some(5));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn endless_recursion_is_an_error_that_try_does_not_hide() {
    assert!(error_of("def f: 1 + f; f?").contains("the recursion is too deep"));
}

#[test]
fn deeply_nested_json_is_refused() {
    assert!(error_of(r#""[" * 100000 | fromjson"#).contains("Exceeds depth limit"));
}
