//! Running cargo, componentize-py and jco.

use std::{
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::Value;

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Rust,
    Python,
    JavaScript,
}

const TARGET: &str = "wasm32-wasip2";

const GET_RUST: &str =
    "install Rust from https://rustup.rs, then run `rustup target add wasm32-wasip2`";
const GET_PYTHON: &str =
    "in the project, run `python3 -m venv .venv && .venv/bin/pip install componentize-py==0.25.1`";
const GET_JCO: &str = "in the project, run `npm install`, which needs Node.js";

/// Returns each language with the version of its toolchain on `PATH`, or with why there is none.
pub fn toolchains() -> [(&'static str, Result<String>); 3] {
    let version = |program: &str, install| {
        let printed = run(Command::new(program).arg("--version"), install)?;
        Ok(format!("{program} {}", printed.trim().trim_start_matches(program).trim_start()))
    };
    [
        ("Rust", check_target(Command::new("rustc")).and_then(|()| version("rustc", GET_RUST))),
        ("Python", version("componentize-py", GET_PYTHON)),
        ("JavaScript", version("jco", GET_JCO)),
    ]
}

fn check_target(mut rustc: Command) -> Result<()> {
    rustc.args(["--print", "target-libdir", "--target", TARGET]).stdout(Stdio::piped());
    if Path::new(run(&mut rustc, GET_RUST)?.trim()).is_dir() {
        Ok(())
    } else {
        Err(Error::MissingTarget { target: TARGET })
    }
}

/// Builds the project in `dir`, and returns the component's file, which may be in `scratch`.
pub(crate) fn build(language: Language, dir: &Path, scratch: &Path) -> Result<PathBuf> {
    let out = scratch.join("plugin.wasm");
    match language {
        Language::Rust => return cargo(dir),
        Language::Python => componentize_py(dir, &out)?,
        Language::JavaScript => jco(dir, &out)?,
    }
    Ok(out)
}

/// Prepares to run the project's copy of `program` in `bin_dir`, or else the one on `PATH`.
fn command(dir: &Path, program: &str, bin_dir: &str) -> Command {
    let local = dir.join(bin_dir).join(program);
    let mut command = if local.is_file() { Command::new(local) } else { Command::new(program) };
    command.current_dir(dir).stdin(Stdio::null()).stdout(io::stderr()).stderr(Stdio::inherit());
    command
}

fn cargo(dir: &Path) -> Result<PathBuf> {
    check_target(command(dir, "rustc", ".cargo/bin"))?;
    let mut cargo = command(dir, "cargo", ".cargo/bin");
    cargo.args(["build", "--release", "--target", TARGET]);
    cargo.arg("--message-format=json-render-diagnostics").stdout(Stdio::piped());
    let mut component = None;
    for line in run(&mut cargo, GET_RUST)?.lines() {
        let Ok(message) = serde_json::from_str::<Value>(line) else { continue };
        let Some(files) = message["filenames"].as_array() else { continue };
        for file in files.iter().filter_map(Value::as_str).filter(|file| file.ends_with(".wasm")) {
            component = Some(PathBuf::from(file));
        }
    }
    component.ok_or(Error::NoComponent)
}

fn componentize_py(dir: &Path, out: &Path) -> Result<()> {
    let mut command = command(dir, "componentize-py", ".venv/bin");
    command.args("-q -d wit -w tool componentize toolcell_entry -p . -p sdk -o".split(' '));
    command.arg(out).env_remove("RUST_BACKTRACE");
    // componentize-py looks for the project's dependencies in its virtual environment.
    let venv = dir.join(".venv");
    if venv.is_dir() {
        command.env("VIRTUAL_ENV", venv);
    }
    run(&mut command, GET_PYTHON)?;
    Ok(())
}

fn jco(dir: &Path, out: &Path) -> Result<()> {
    let mut command = command(dir, "jco", "node_modules/.bin");
    command.args(["componentize", "sdk/entry.js", "--bundle", "--wit", "wit"]);
    command.args(["--world-name", "tool", "--disable", "fetch-event", "--out"]).arg(out);
    // The output is shown only on failure, because jco warns of every import that the host provides.
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    run(&mut command, GET_JCO)?;
    Ok(())
}

/// Runs `command` to its end, and returns its stdout if that is piped.
fn run(command: &mut Command, how_to_install: &'static str) -> Result<String> {
    let program =
        Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
    match command.output() {
        Ok(output) if output.status.success() => {
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        }
        Ok(output) => {
            let stderr = String::from_utf8_lossy(&output.stderr).trim_end().into();
            Err(Error::Build { program, status: output.status, stderr })
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(Error::NotInstalled { program, how_to_install })
        }
        Err(source) => Err(Error::Spawn { program, source }),
    }
}
