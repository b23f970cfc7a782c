//! Builds the bundled plugins, which the crate embeds.

mod guests;

use std::{env, fs, path::Path};

fn main() {
    guests::build("guest", &["toolcell-files", "toolcell-store"], &["../../plugins"], "../..");
    guests::build("large-guest", &["toolcell-bash"], &[], "../..");

    let out = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    for name in ["toolcell_files", "toolcell_store", "toolcell_bash"] {
        let path = Path::new(&out).join(name);
        let wasm = fs::read(path.with_extension("wasm")).expect("the guest was built");
        fs::write(path.with_extension("digest"), blake3::hash(&wasm).as_bytes())
            .expect("OUT_DIR is writable");
    }
}
