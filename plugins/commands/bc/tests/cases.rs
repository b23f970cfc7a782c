//! The tables of cases, against GNU bc.

use std::path::Path;

use toolcell_compare::{check, native_group};

#[test]
fn cases_agree_with_gnu_bc() {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR"));
    check(&dir.join("cases"), native_group(dir, Path::new(env!("CARGO_BIN_EXE_toolcell-bc"))));
}
