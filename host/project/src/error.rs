//! The error type of this crate.

use std::{
    io,
    path::{Path, PathBuf},
    process::ExitStatus,
};

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Why a project can't be created, found or built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error("{}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("{} is in no plugin's project", path.display())]
    NoProject { path: PathBuf },
    #[error("{} can't be parsed, or has no name", path.display())]
    Manifest { path: PathBuf },
    #[error(
        "`{name}` can't name a plugin: use lower-case letters, then also digits, `-` and `_`, and none of {}",
        reserved.join(", ")
    )]
    InvalidName { name: String, reserved: &'static [&'static str] },
    #[error("{} is not empty; choose another name", dir.display())]
    NotEmpty { dir: PathBuf },
    #[error("Rust lacks the target {target}; run `rustup target add {target}`")]
    MissingTarget { target: &'static str },
    #[error("{program} is not installed; {how_to_install}")]
    NotInstalled { program: String, how_to_install: &'static str },
    #[error("can't run {program}")]
    Spawn { program: String, source: io::Error },
    #[error(
        "the build failed: {program} ended with {status}{}{stderr}",
        if stderr.is_empty() { "" } else { "\n" }
    )]
    Build { program: String, status: ExitStatus, stderr: String },
    #[error(r#"cargo made no .wasm file; Cargo.toml needs crate-type = ["cdylib"] under [lib]"#)]
    NoComponent,
}

/// Returns a function for `map_err` that adds `path` to an I/O error.
pub(crate) fn at_path(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::Io { path: path.into(), source }
}
