//! The shell, Python and `wasi:filesystem`, each call in a fresh instance.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use toolcell::{Call, Host, MountMode, Sandbox};

use crate::{
    measure::{alternate, time},
    report::{Target, headline, row},
    setup::{Setup, text},
};

const FILES: usize = 2000;

/// A running Node process, which times each command line itself.
struct JustBash(Child, BufReader<ChildStdout>);

impl JustBash {
    fn start(setup: &Setup, dir: Option<&Path>) -> Result<Self> {
        let mut node = Command::new("node");
        node.arg(setup.target.join("peers/just-bash.mjs")).args(dir);
        let mut child = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(child.stdout.take().context("no pipe")?);
        Ok(Self(child, output))
    }

    fn time(&mut self, line: &str, expected: &str) -> Result<f64> {
        let mut answer = String::new();
        self.0.stdin.as_mut().context("no pipe")?.write_all(format!("{line}\n").as_bytes())?;
        self.1.read_line(&mut answer)?;
        let (seconds, stdout): (f64, String) = serde_json::from_str(&answer)?;
        ensure!(stdout.trim() == expected, "just-bash printed {stdout:.200}");
        Ok(seconds)
    }
}

impl Drop for JustBash {
    fn drop(&mut self) {
        // Waiting closes its stdin first.
        drop(self.0.wait());
    }
}

fn time_tool(
    setup: &Setup,
    host: &Host,
    sandbox: &Sandbox,
    line: &str,
    expected: &str,
) -> Result<f64> {
    time(|| {
        let printed =
            setup.wait(host.call(sandbox, Call::new("bash", json!({ "command": line }))))?.text();
        ensure!(printed.trim() == expected, "toolcell printed {printed:.200}");
        Ok(())
    })
}

fn time_process(command: &mut Command, expected: &str) -> Result<f64> {
    time(|| {
        ensure!(command.output()?.stdout.trim_ascii() == expected.as_bytes());
        Ok(())
    })
}

/// Files of 4 KiB, a hundred to a directory.
pub(crate) fn tree(setup: &Setup, files: usize) -> Result<PathBuf> {
    let top = setup.dir()?;
    for file in 0..files {
        let dir = top.join(format!("dir-{}", file / 100));
        fs::create_dir_all(&dir)?;
        fs::write(dir.join(file.to_string()), text(file))?;
    }
    Ok(top)
}

pub(crate) fn pipeline(setup: &Setup) -> Result<()> {
    const LINE: &str = "echo hi | wc -c";
    let (sandbox, mut peer) =
        (setup.mount(&setup.dir()?, MountMode::Held)?, JustBash::start(setup, None)?);
    let [ours, just_bash, bash] = alternate(
        2000,
        [
            &mut |_| time_tool(setup, &setup.host, &sandbox, LINE, "3"),
            &mut |_| peer.time(LINE, "3"),
            &mut |_| time_process(Command::new("bash").args(["-c", LINE]), "3"),
        ],
    )?;
    row(
        r"`echo hi \| wc -c`, fresh instance",
        &ours,
        "a new just-bash instance",
        &just_bash,
        Target::TimesFaster(10.0),
    );
    headline("A fresh shell: echo hi | wc -c", &ours, "just-bash", &just_bash);
    row("the same", &ours, "spawning `bash -c`", &bash, Target::TimesFaster(5.0));
    Ok(())
}

pub(crate) fn grep(setup: &Setup) -> Result<()> {
    const LINE: &str = "grep -rn '^19[0-9]7' . | wc -l";
    let dir = tree(setup, FILES)?;
    let (sandbox, mut peer) =
        (setup.mount(&dir, MountMode::Held)?, JustBash::start(setup, Some(&dir))?);
    let [ours, theirs] = alternate(
        20,
        [&mut |_| time_tool(setup, &setup.host, &sandbox, LINE, "640"), &mut |_| {
            peer.time(LINE, "640")
        }],
    )?;
    row(
        "`grep -r` in the shell, 2,000 files on disk",
        &ours,
        "just-bash",
        &theirs,
        Target::TimesFaster(4.0),
    );
    Ok(())
}

/// Where Python is installed, under the target directory.
const PYTHON_HOME: &str = "peers-home";

pub(crate) fn python_host(setup: &Setup) -> Result<Host> {
    let home = setup.target.join(PYTHON_HOME);
    let build = || {
        setup.wait(
            Host::builder().state_dir(&home).cache_dir(setup.target.join("code-cache")).build(),
        )
    };
    if !home.join("commands/python.wasm").exists() {
        setup.wait(build()?.install_python())?;
    }
    build()
}

pub(crate) fn python(setup: &Setup) -> Result<()> {
    let (host, home) = (python_host(setup)?, setup.target.join(PYTHON_HOME));
    let sandbox = setup.wait(host.sandbox().open())?;
    // The interpreter itself, and not a version manager's script in front of it. It gets `-IS`, so
    // that what is installed on the machine does not slow its start.
    let native = Command::new("python3")
        .args(["-c", "import sys; print(sys.executable, end='')"])
        .output()?;
    let (native, line) = (String::from_utf8(native.stdout)?, "python -c 'print(1)'");
    let mut cli = Command::new(setup.target.join("release/toolcell"));
    cli.args(["exec", line])
        .env("TOOLCELL_HOME", &home)
        .env("TOOLCELL_CACHE", setup.target.join("code-cache"));
    let [ours, whole, theirs] = alternate(
        200,
        [
            &mut |_| time_tool(setup, &host, &sandbox, line, "1"),
            &mut |_| time_process(&mut cli, "1"),
            &mut |_| time_process(Command::new(&native).args(["-IS", "-c", "print(1)"]), "1"),
        ],
    )?;
    row(
        "`python -c 'print(1)'` in the shell",
        &ours,
        "native `python3 -IS`",
        &theirs,
        Target::TimesFaster(1.0),
    );
    headline("python -c 'print(1)'", &ours, "native Python", &theirs);
    row(
        "the same as a whole `toolcell exec` process",
        &whole,
        "native `python3 -IS`",
        &theirs,
        Target::None,
    );
    Ok(())
}

pub(crate) fn wasi_files(setup: &Setup) -> Result<()> {
    let host = Host::builder().state_dir(setup.dir()?).cache_dir(setup.target.join("code-cache"));
    let host = setup.wait(host.plugin_bytes("probe", setup.guest("probe")?).build())?;
    let sandbox =
        setup.wait(host.sandbox().mount(tree(setup, FILES)?, MountMode::Held).create())?;
    let read = |with_std: bool| {
        let call = Call::new("read_many", json!({ "count": FILES, "with_std": with_std }));
        time(|| {
            ensure!(setup.wait(host.call(&sandbox, call))?.text() == (FILES * 4096).to_string());
            Ok(())
        })
    };
    let [wasi, typed] = alternate(100, [&mut |_| read(true), &mut |_| read(false)])?;
    row(
        "reading 2,000 files through `wasi:filesystem`",
        &wasi,
        "through `fs`",
        &typed,
        Target::AtMost(2.5),
    );
    Ok(())
}
