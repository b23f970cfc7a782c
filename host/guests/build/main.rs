//! Finds the bundled plugins. A checkout compiles them, and a package has them in `built`.

mod compile;

use std::{env, fs, io, path::Path};

const SOURCES: [&str; 9] = [
    "plugins/attachments",
    "plugins/backends",
    "plugins/bash",
    "plugins/commands",
    "plugins/fetch",
    "plugins/files",
    "plugins/os",
    "plugins/shell",
    "plugins/store",
];

fn main() -> io::Result<()> {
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
    let out = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    fs::write(Path::new(&out).join("files.rs"), list_files(&dir)?)
}

/// An expression for the name and the content of each file in `dir`.
fn list_files(dir: &Path) -> io::Result<String> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        entries.push(format!("({:?}, include_bytes!({:?}))", entry.file_name(), entry.path()));
    }
    entries.sort();
    Ok(format!("&[{}]", entries.join(", ")))
}
