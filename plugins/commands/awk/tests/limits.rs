//! Programs that must end in an error, and not in a crash.

use std::{os::unix::process::CommandExt, process::Command, thread};

#[test]
fn deep_nesting_is_refused() {
    for opening in ["(", "!", "$", "{", "a[", "1+", "x=", "if(1)", "1?1:", "f("] {
        let program = format!("{{{}1", opening.repeat(100_000));
        // Without optimisation, the parser's frames are too large for a test's own stack.
        let check = move || toolcell_awk::check(program.as_bytes());
        let checker = thread::Builder::new().stack_size(8 << 20).spawn(check).unwrap();
        let error = checker.join().unwrap().unwrap_err();
        assert_eq!(error.to_string(), "line 1: the program is nested too deeply", "{opening}");
    }
}

#[test]
fn endless_recursion_is_an_error() {
    for program in [
        "function f() { f() } BEGIN { f() }",
        r#"function f() { asort(a, b, "f") } BEGIN { a[1]; a[2]; f() }"#,
    ] {
        let mut awk = Command::new(env!("CARGO_BIN_EXE_toolcell-awk"));
        let output = awk.arg0("awk").arg(program).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains("are nested"));
    }
}
