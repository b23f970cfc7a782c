//! Compares the commands with the machine's.

use std::path::Path;

use toolcell_compare::{check, native_group};

#[test]
fn cases_agree() {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR"));
    check(&dir.join("cases"), native_group(dir, Path::new(env!("CARGO_BIN_EXE_toolcell-inspect"))));
}
