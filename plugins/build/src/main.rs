//! Compiles guests for `wasm32-wasip2` and writes them to a directory.
//!
//! `toolcell-guest-build bundled DIR` writes the files that the crate `toolcell-guests` embeds.
//! `toolcell-guest-build tests DIR` writes the guests that tests and benchmarks run.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The bundled plugins that have tools. Each is the package `toolcell-NAME`, in the directory `NAME`.
const PLUGINS: [&str; 5] = ["attachments", "bash", "fetch", "files", "store"];
const BACKENDS: [&str; 3] = ["backend-command", "backend-files", "backend-redis"];

const TEST_GUESTS: [&str; 8] =
    ["conformance", "faulty", "floor", "hello", "probe", "program", "raw", "stock"];
const RELEASED_PLUGINS: [&str; 1] = ["released-0-1"];

/// SIMD speeds up searching. A heap from the start saves the two system calls of growing a memory.
const RUSTFLAGS: [&str; 2] = ["-Ctarget-feature=+simd128", "-Clink-arg=--initial-heap=2097152"];

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match &arguments[..] {
        [group, out] if group == "bundled" => build_bundled(Path::new(out)),
        [group, out] if group == "tests" => build_test_guests(Path::new(out)),
        _ => Err("usage: toolcell-guest-build bundled|tests DIR".into()),
    }
}

/// Writes the plugins, the backends and the groups of commands. It also writes `commands.txt`, which
/// has a line for each group: `GROUP: NAME NAME…`.
fn build_bundled(out: &Path) -> Result<()> {
    fs::create_dir_all(out)?;
    let components = [&PLUGINS[..], &BACKENDS[..]].concat();
    let groups = command_groups()?;
    // In a single run of cargo, they share the work on their libraries.
    let names = components.iter().copied().chain(groups.keys().map(String::as_str));
    let packages: Vec<String> = names.map(|name| format!("toolcell-{name}")).collect();
    let built = compile("plugins", &packages)?;

    for name in components {
        write_with_digest(out, name, &read_component(&built, &format!("toolcell-{name}"))?)?;
    }
    for name in PLUGINS {
        let description = repository().join("plugins").join(name).join("tools.json");
        fs::copy(description, out.join(format!("{name}.json")))?;
    }
    let mut index = String::new();
    for (group, commands) in &groups {
        let wasm = fs::read(built.join(format!("toolcell-{group}.wasm")))?;
        write_with_digest(out, &format!("command-{group}"), &wasm)?;
        index += &format!("{group}: {}\n", commands.join(" "));
    }
    Ok(fs::write(out.join("commands.txt"), index)?)
}

/// The commands of the shell and of each group. A group is the package `toolcell-GROUP`, and lists
/// its commands in `names.txt`.
fn command_groups() -> Result<BTreeMap<String, Vec<String>>> {
    let plugins = repository().join("plugins");
    let mut dirs = vec![plugins.join("shell")];
    for entry in fs::read_dir(plugins.join("commands"))? {
        dirs.push(entry?.path());
    }
    dirs.retain(|dir| dir.join("names.txt").exists());

    let mut groups = BTreeMap::new();
    for dir in dirs {
        let group = dir.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let names = fs::read_to_string(dir.join("names.txt"))?;
        groups.insert(group, names.split_whitespace().map(String::from).collect());
    }
    Ok(groups)
}

/// The host finds compiled code by the digest, so it need not read the component at start.
fn write_with_digest(out: &Path, name: &str, wasm: &[u8]) -> Result<()> {
    fs::write(out.join(format!("{name}.wasm")), wasm)?;
    fs::write(out.join(format!("{name}.blake3")), blake3::hash(wasm).as_bytes())?;
    Ok(())
}

fn build_test_guests(out: &Path) -> Result<()> {
    fs::create_dir_all(out)?;
    for (workspace, packages) in
        [("plugins", &TEST_GUESTS[..]), ("tests/released", &RELEASED_PLUGINS[..])]
    {
        let built = compile(workspace, packages)?;
        for package in packages {
            fs::write(out.join(format!("{package}.wasm")), read_component(&built, package)?)?;
        }
    }
    Ok(())
}

/// Returns the directory that has the components.
fn compile(workspace: &str, packages: &[impl AsRef<str>]) -> Result<PathBuf> {
    // This program is TARGET/debug/NAME, and the guests share its target directory.
    let program = env::current_exe()?;
    let target_dir = program.ancestors().nth(2).ok_or("run this with `cargo run`")?;
    let status = Command::new(env::var_os("CARGO").ok_or("run this with `cargo run`")?)
        .current_dir(repository().join(workspace))
        .args(["build", "--locked", "--release", "--target=wasm32-wasip2", "--target-dir"])
        .arg(target_dir)
        .args(packages.iter().map(|package| format!("--package={}", package.as_ref())))
        .env("CARGO_ENCODED_RUSTFLAGS", RUSTFLAGS.join("\x1f"))
        .status()?;
    if !status.success() {
        return Err("the guests did not build; if the target is missing, \
                    run `rustup target add wasm32-wasip2`"
            .into());
    }

    Ok(target_dir.join("wasm32-wasip2/release"))
}

/// Cargo names a library's file with underscores.
fn read_component(built: &Path, package: &str) -> Result<Vec<u8>> {
    Ok(fs::read(built.join(format!("{}.wasm", package.replace('-', "_"))))?)
}

/// Read when the program runs, since checkouts that share a target directory share this program.
fn repository() -> PathBuf {
    PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join("../..")
}
