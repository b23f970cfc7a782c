//! The tables in `cases/`, against the real programs.

use std::path::Path;

use toolcell_compare::{check, native_group};

#[test]
fn command_lines_do_what_they_do_with_the_real_programs() {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR"));
    check(&dir.join("cases"), native_group(dir, Path::new(env!("CARGO_BIN_EXE_toolcell-sed"))));
}
