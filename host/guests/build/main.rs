//! Finds the bundled plugins. A checkout compiles them, and a package has them in an archive.

mod compile;

use std::{
    env,
    fs::{self, File},
    io::{self, BufReader},
    path::{Path, PathBuf},
};

use ruzstd::decoding::StreamingDecoder;

/// The plugins share much of their code and tables. A package's own gzip can't see that, and would
/// leave the crate too large for a registry.
const ARCHIVE: &str = "built.tar.zst";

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
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let dir = if repository.join("plugins/build/Cargo.toml").exists() {
        compile::compile(repository, "bundled", &SOURCES)
    } else {
        unpack(out.join("bundled"))?
    };
    fs::write(out.join("files.rs"), list_files(&dir)?)
}

fn unpack(dir: PathBuf) -> io::Result<PathBuf> {
    println!("cargo::rerun-if-changed={ARCHIVE}");
    let file =
        File::open(ARCHIVE).expect("this package has no built guests; make it with `make package`");
    let decoder = StreamingDecoder::new(BufReader::new(file)).map_err(io::Error::other)?;
    tar::Archive::new(decoder).unpack(&dir)?;
    Ok(dir)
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
