//! Builds the bundled plugins, which the crate embeds.

mod guests;
mod snapshot;

use std::{env, fs, path::Path};

const SMALL: [&str; 7] = [
    "toolcell-attachments",
    "toolcell-backend-command",
    "toolcell-backend-files",
    "toolcell-backend-redis",
    "toolcell-fetch",
    "toolcell-files",
    "toolcell-store",
];

fn main() {
    guests::build("guest", &SMALL, &["../../plugins"], "../..");
    guests::build("large-guest", &["toolcell-bash"], &[], "../..");

    let out = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    let shell = Path::new(&out).join("toolcell_bash.wasm");
    let prepared = snapshot::prepare(&fs::read(&shell).expect("the guest was built"));
    fs::write(shell, prepared.expect("the shell can be set up")).expect("OUT_DIR is writable");

    for package in SMALL.into_iter().chain(["toolcell-bash"]) {
        let path = Path::new(&out).join(package.replace('-', "_"));
        let wasm = fs::read(path.with_extension("wasm")).expect("the guest was built");
        fs::write(path.with_extension("digest"), blake3::hash(&wasm).as_bytes())
            .expect("OUT_DIR is writable");
    }
}
