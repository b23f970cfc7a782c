//! Runs `plugins/build` from a build script. The tests' guests are built this way too.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

/// What every guest is built from, besides its own directory.
const SHARED_SOURCES: [&str; 6] =
    ["guest-sdk", "plugins/Cargo.lock", "plugins/Cargo.toml", "plugins/build", "text", "wit"];

/// Builds one group of guests into a directory in `OUT_DIR`, and returns that. `sources` are relative to
/// `repository`.
pub(crate) fn compile(repository: &Path, group: &str, sources: &[&str]) -> PathBuf {
    for path in SHARED_SOURCES.iter().chain(sources) {
        println!("cargo::rerun-if-changed={}", repository.join(path).display());
    }

    // OUT_DIR is TARGET/PROFILE/build/CRATE/out. Every profile shares one build of the guests,
    // in a directory that the outer cargo has not locked.
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let target_dir = out.ancestors().nth(4).unwrap_or(&out).join("guests");
    let dir = out.join(group);
    if dir.exists() {
        fs::remove_dir_all(&dir).expect("the last build's guests can be removed");
    }
    let status = Command::new(env::var_os("CARGO").expect("cargo sets CARGO"))
        .current_dir(repository.join("plugins"))
        .args(["run", "--locked", "--package=toolcell-guest-build", "--target-dir"])
        .arg(target_dir)
        .arg(group)
        .arg(&dir)
        // The host's target and flags, and clippy if that is what runs this, are not for guests.
        .env("CARGO_ENCODED_RUSTFLAGS", "")
        .env_remove("CARGO_BUILD_TARGET")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CLIPPY_ARGS")
        .status()
        .expect("cargo runs");
    assert!(status.success(), "the guests did not build; the reason is above");
    dir
}
