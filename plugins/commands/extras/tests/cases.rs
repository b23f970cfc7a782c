//! The commands against GNU's.

use std::path::Path;

use toolcell_compare::{check, native_group};

#[test]
fn cases_agree_with_coreutils() {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR"));
    check(&dir.join("cases"), native_group(dir, env!("CARGO_BIN_EXE_toolcell-extras").as_ref()));
}
