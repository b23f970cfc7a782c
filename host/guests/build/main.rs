//! Finds the bundled plugins. A checkout compiles them, and a package has them in `built`.

mod compile;

use std::{env, path::Path};

const SOURCES: [&str; 7] = [
    "plugins/attachments",
    "plugins/backends",
    "plugins/bash",
    "plugins/commands",
    "plugins/fetch",
    "plugins/files",
    "plugins/store",
];

fn main() {
    let repository = Path::new("../..");
    let is_packaged = !repository.join("plugins/build/Cargo.toml").exists();
    let dir = if is_packaged {
        let built = env::current_dir().expect("a build script runs in its package").join("built");
        assert!(built.is_dir(), "this package has no built guests; make it with `make package`");
        println!("cargo::rerun-if-changed=built");
        built
    } else {
        compile::compile(repository, "bundled", &SOURCES)
    };
    println!("cargo::rustc-env=TOOLCELL_GUESTS={}", dir.display());
}
