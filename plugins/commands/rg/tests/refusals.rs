//! The options of ripgrep that `rg` lacks.

use std::path::Path;

use toolcell_compare::native_group;

#[test]
fn an_option_that_is_not_supported_is_refused() {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR"));
    let run = native_group(dir, Path::new(env!("CARGO_BIN_EXE_toolcell-rg")));
    for option in ["-z", "--pre=cat", "--one-file-system", "--colors=path:none"] {
        let outcome = run(&format!("rg {option} foo"), dir);
        assert_eq!((outcome.code, outcome.stdout.len()), (2, 0), "{option}");
        assert!(outcome.stderr.to_string().contains("not supported"), "{option}");
    }
}
