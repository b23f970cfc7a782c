//! Builds guest crates for wasm32-wasip2 from a build script. The tests and benchmarks use it too.

use std::{env, fs, path::PathBuf, process::Command};

/// SIMD for searching; and a heap from the start, since growing a memory costs two system calls.
const FLAGS: &str = "-Ctarget-feature=+simd128\x1f-Clink-arg=--initial-heap=2097152";

/// Puts `NAME.wasm` in `OUT_DIR` for each package, with `_` for `-`.
/// `sources` and the workspace's `root` are relative to the crate being built.
pub(crate) fn build(profile: &str, packages: &[&str], sources: &[&str], root: &str) {
    let shared =
        ["wit", "guest-sdk", "Cargo.toml", "Cargo.lock"].map(|path| format!("{root}/{path}"));
    for path in sources.iter().copied().chain(shared.iter().map(String::as_str)) {
        println!("cargo::rerun-if-changed={path}");
    }

    // OUT_DIR is TARGET/PROFILE/build/CRATE/out. Every profile shares one build of the guests,
    // and the outer cargo's lock does not cover it.
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let target_dir = out.ancestors().nth(4).unwrap_or(&out).join("guests");
    let mut cargo = Command::new(env::var_os("CARGO").expect("cargo sets CARGO"));
    cargo.current_dir(root).args([
        "build",
        "--locked",
        "--profile",
        profile,
        "--target=wasm32-wasip2",
        "--target-dir",
    ]);
    cargo.arg(&target_dir).args(packages.iter().map(|package| format!("--package={package}")));
    // The host's flags, and clippy if that is what runs this, are not for the guests.
    cargo
        .env("CARGO_ENCODED_RUSTFLAGS", FLAGS)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CLIPPY_ARGS");
    let built = cargo.status().expect("cargo runs").success();
    assert!(
        built,
        "the guests did not build; if the target is missing, run `rustup target add wasm32-wasip2`"
    );

    for package in packages {
        let file = format!("{}.wasm", package.replace('-', "_"));
        fs::copy(target_dir.join("wasm32-wasip2").join(profile).join(&file), out.join(&file))
            .expect("the guest was built");
    }
}
