//! Running cargo, componentize-py and jco.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::Value;

use crate::{Error, Language, Project, Result, failed_at};

const TARGET: &str = "wasm32-wasip2";

const GET_RUST: &str =
    "install Rust from https://rustup.rs, then run `rustup target add wasm32-wasip2`";
const GET_PYTHON: &str =
    "in the project, run `python3 -m venv .venv && .venv/bin/pip install componentize-py==0.25.1`";
const GET_JCO: &str = "in the project, run `npm install`, which needs Node.js";

/// Each language, with the version of its toolchain on `PATH`. A project may have one of its own.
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
    match Path::new(run(&mut rustc, GET_RUST)?.trim()).is_dir() {
        true => Ok(()),
        false => {
            Err(Error(format!("Rust lacks the target {TARGET}; run `rustup target add {TARGET}`")))
        }
    }
}

impl Project {
    /// Builds it, with the toolchain's messages on stderr, and returns the plugin's file.
    /// That is replaced at once, so a server that reloads it never sees half.
    pub fn build(&self) -> Result<PathBuf> {
        let (file, scratch) =
            (self.component(), tempfile::tempdir().map_err(failed_at(&env::temp_dir()))?);
        let built = scratch.path().join("plugin.wasm");
        let built = match self.language {
            Language::Rust => self.cargo()?,
            Language::Python => self.componentize_py(&built).map(|()| built)?,
            Language::JavaScript => self.jco(&built).map(|()| built)?,
        };
        let wasm = fs::read(&built).map_err(failed_at(&built))?;
        if fs::read(&file).is_ok_and(|old| old == wasm) && matches!(self.language, Language::Rust) {
            return Ok(file);
        }
        let draft = self.dir.join(format!(".{}.{}.wasm", self.name, std::process::id()));
        fs::write(&draft, wasm)
            .and_then(|()| fs::rename(&draft, &file))
            .map_err(failed_at(&file))?;
        Ok(file)
    }

    /// The project's own copy of a program if it has one, else the one on `PATH`.
    fn command(&self, program: &str, own_dir: &str) -> Command {
        let own = self.dir.join(own_dir).join(program);
        let mut command =
            Command::new(if own.is_file() { own.as_os_str() } else { program.as_ref() });
        command
            .current_dir(&self.dir)
            .stdin(Stdio::null())
            .stdout(io::stderr())
            .stderr(Stdio::inherit());
        command
    }

    fn cargo(&self) -> Result<PathBuf> {
        check_target(self.command("rustc", ".cargo/bin"))?;
        let mut cargo = self.command("cargo", ".cargo/bin");
        cargo.args([
            "build",
            "--release",
            "--target",
            TARGET,
            "--message-format=json-render-diagnostics",
        ]);
        let messages = run(cargo.stdout(Stdio::piped()), GET_RUST)?;
        let messages = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let files = messages
            .flat_map(|message| message["filenames"].as_array().cloned().unwrap_or_default());
        let component = files
            .filter_map(|file| {
                file.as_str().filter(|file| file.ends_with(".wasm")).map(PathBuf::from)
            })
            .next_back();
        component.ok_or_else(|| {
            Error(
                r#"cargo made no .wasm file; Cargo.toml needs crate-type = ["cdylib"] under [lib]"#
                    .into(),
            )
        })
    }

    fn componentize_py(&self, out: &Path) -> Result<()> {
        let mut command = self.command("componentize-py", ".venv/bin");
        command
            .args("-q -d wit -w tool componentize toolcell_entry -p . -p sdk -o".split(' '))
            .arg(out);
        // It finds the project's dependencies there.
        command
            .envs(Some(("VIRTUAL_ENV", self.dir.join(".venv"))).filter(|(_, venv)| venv.is_dir()));
        run(command.env_remove("RUST_BACKTRACE"), GET_PYTHON).map(drop)
    }

    fn jco(&self, out: &Path) -> Result<()> {
        let mut command = self.command("jco", "node_modules/.bin");
        command.args("componentize sdk/entry.js --bundle --wit wit --world-name tool --disable fetch-event --out".split(' '));
        // Its bundler warns of every import that the host provides.
        run(command.arg(out).stdout(Stdio::piped()).stderr(Stdio::piped()), GET_JCO).map(drop)
    }
}

/// Returns its stdout, if that is piped.
fn run(command: &mut Command, install: &str) -> Result<String> {
    let program =
        Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
    match command.output() {
        Ok(output) if output.status.success() => {
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        }
        Ok(output) => {
            let said = String::from_utf8_lossy(&output.stderr);
            let whole = format!("the build failed: {program} ended with {}\n{said}", output.status);
            Err(Error(whole.trim_end().into()))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(Error(format!("{program} is not installed; {install}")))
        }
        Err(error) => Err(Error(format!("can't run {program}: {error}"))),
    }
}
