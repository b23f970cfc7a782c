//! Building CPython as a command. It is too large to embed, so the operator adds it.

use std::{
    ffi::OsStr,
    fs, io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use super::{Plugin, Runner, Source};
use crate::{Error, ErrorKind, Result, config::PluginConfig, wasm::PluginKind};

pub(crate) const PYTHON: &str = "python";

const BUILDER: &str = "componentize-py==0.25.1";

const SOURCES: [(&str, &str); 6] = [
    ("toolcell_system.py", include_str!("../../python/toolcell_system.py")),
    ("fs.wit", concat!("package toolcell:plugin@0.1.0;\n", include_str!("../../wit/fs.wit"))),
    ("toolcell_modes.py", include_str!("../../python/toolcell_modes.py")),
    ("python.wit", include_str!("../../python/python.wit")),
    ("toolcell_python.py", include_str!("../../python/toolcell_python.py")),
    ("toolcell_stdlib.py", include_str!("../../python/toolcell_stdlib.py")),
];

pub(crate) fn installed_at(state_dir: &Path) -> PathBuf {
    state_dir.join("commands/python.wasm")
}

/// Builds and compiles Python, and moves it into the state directory. Returns its file.
pub(crate) async fn install(state_dir: &Path, runner: &dyn Runner) -> Result<PathBuf> {
    let file = installed_at(state_dir);
    let dir = file.parent().unwrap_or(&file);
    let work = fs::create_dir_all(dir).and_then(|()| tempfile::tempdir_in(dir)).map_err(failed)?;
    let built = tokio::task::spawn_blocking(move || build(work.path()).map(|built| (built, work)));
    let (built, _work) = built.await.map_err(io::Error::from).flatten().map_err(failed)?;

    let source = Source::File(built.clone());
    let limits = runner.engine().limits();
    let plugin = Plugin::new(PYTHON, PluginKind::Command, source, &PluginConfig::default(), limits);
    runner.load(&plugin).await.map_err(|error| error.about(&plugin))?;
    fs::rename(built, &file).map_err(failed)?;
    Ok(file)
}

fn failed(error: io::Error) -> Error {
    Error::new(ErrorKind::Plugin, format!("can't install Python: {error}")).with_source(error)
}

fn build(dir: &Path) -> io::Result<PathBuf> {
    let dir = &dir.canonicalize()?;
    let run = |program: &dyn AsRef<OsStr>, arguments: &str, need: &str| {
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).current_dir(dir).stdin(Stdio::null());
        command.env("VIRTUAL_ENV", dir.join("venv")).env_remove("RUST_BACKTRACE");
        let why = match command.output() {
            Ok(output) if output.status.success() => return Ok(()),
            Ok(output) => {
                String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim().to_owned()
            }
            Err(error) => error.to_string(),
        };
        Err(io::Error::other(format!("{need}: {why}")))
    };
    run(&"python3", "-m venv venv", "it needs `python3` with its venv module on PATH")?;
    run(
        &dir.join("venv/bin/pip"),
        &format!("install --quiet {BUILDER}"),
        "pip could not fetch componentize-py",
    )?;
    fs::create_dir(dir.join("app"))?;
    for (name, text) in SOURCES {
        fs::write(dir.join("app").join(name), text)?;
    }
    let componentize = "-d app/fs.wit -d app/python.wit -w toolcell:python/python \
                        componentize toolcell_python -p app -o python.wasm";
    run(&dir.join("venv/bin/componentize-py"), componentize, "componentize-py failed")?;
    Ok(dir.join("python.wasm"))
}
