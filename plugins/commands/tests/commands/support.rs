//! Directories to run commands in, and the comparison of what they did.

use std::{
    collections::BTreeMap,
    fs,
    io::{Seek, Write},
    path::{Path, PathBuf},
    process::Command,
};

use bstr::BString;
use tempfile::TempDir;
use toolcell_commands::{FileKind, Process, System};

use crate::native::Native;

/// A command line: `[LC_ALL=NAME] PROGRAM WORD... [< FILE]`, with the shell's quotes.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub(crate) locale: String,
    pub(crate) words: Vec<String>,
    pub(crate) stdin: Option<String>,
}

impl Call {
    /// `⏎` stands for a newline.
    pub(crate) fn parse(line: &str) -> Self {
        let mut words = shlex::split(&line.replace('⏎', "\n")).expect(line);
        let mut locale = "C.UTF-8".to_owned();
        if let Some(name) = words[0].strip_prefix("LC_ALL=") {
            locale = name.into();
            words.remove(0);
        }
        let redirection = words.iter().position(|word| word == "<");
        let stdin = redirection.and_then(|at| words.split_off(at).pop());
        Self { locale, words, stdin }
    }
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: u8,
    pub(crate) stdout: BString,
    pub(crate) stderr: BString,
}

pub(crate) struct Dir(TempDir);

impl Dir {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn system(&self) -> Native<'_> {
        Native { cwd: self.path(), locale: "C.UTF-8" }
    }

    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub(crate) fn read(&self, path: &str) -> BString {
        fs::read(self.path().join(path)).expect(path).into()
    }

    pub(crate) fn ours(&self, line: &str) -> Ran {
        self.call_ours(&Call::parse(line))
    }

    pub(crate) fn real(&self, line: &str) -> Ran {
        self.call_real(&Call::parse(line))
    }

    pub(crate) fn call_ours(&self, call: &Call) -> Ran {
        let command = match call.words[0].as_str() {
            "sed" => toolcell_commands::sed,
            "rg" => toolcell_commands::rg,
            "wc" => toolcell_commands::wc,
            "zip" => toolcell_commands::zip,
            "unzip" => toolcell_commands::unzip,
            other => panic!("{other} is not one of ours"),
        };
        let stdin = call.stdin.as_ref().map(|path| self.read(path)).unwrap_or_default();
        let mut stdout = Vec::new();
        let mut stderr = Vec::new();
        let code = command(Process {
            arguments: call.words[1..].iter().map(Into::into).collect(),
            stdin: &mut stdin.as_slice(),
            stdin_is_redirected: call.stdin.is_some(),
            stdout: &mut stdout,
            stderr: &mut stderr,
            system: &Native { cwd: self.path(), locale: &call.locale },
        });
        Ran { code, stdout: stdout.into(), stderr: stderr.into() }
    }

    pub(crate) fn call_real(&self, call: &Call) -> Ran {
        let mut command = Command::new(program(&call.words[0]));
        command.args(&call.words[1..]).current_dir(self.path()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.path());
        command.env("LC_ALL", &call.locale).env("TZ", "UTC");
        if let Some(path) = &call.stdin {
            let mut copy = tempfile::tempfile().unwrap();
            copy.write_all(&self.read(path)).unwrap();
            copy.rewind().unwrap();
            command.stdin(copy);
        }
        let output = command.output().expect("scripts/install-clients installs the real programs");
        let code = output.status.code().map_or(u8::MAX, |code| code as u8);
        Ran { code, stdout: output.stdout.into(), stderr: output.stderr.into() }
    }

    /// Everything beneath `top`: each path's mode, and its content or target.
    pub(crate) fn tree(&self, top: &str) -> BTreeMap<String, (u32, BString)> {
        let system = self.system();
        let mut tree = BTreeMap::new();
        let mut pending = vec![String::new()];
        while let Some(dir) = pending.pop() {
            for (name, kind) in system.read_dir(&format!("{top}/{dir}")).unwrap() {
                let path = format!("{top}/{dir}{name}");
                let content = match kind {
                    FileKind::Directory => {
                        pending.push(format!("{dir}{name}/"));
                        "a directory".into()
                    }
                    FileKind::Symlink => format!("-> {}", system.read_link(&path).unwrap()).into(),
                    _ => self.read(&path),
                };
                let mode = system.symlink_metadata(&path).unwrap().mode;
                tree.insert(format!("{dir}{name}"), (mode, content));
            }
        }
        tree
    }
}

fn program(name: &str) -> PathBuf {
    match name {
        // The machine's own may be too old.
        "rg" => Path::new(env!("CARGO_TARGET_TMPDIR")).join("../clients/ripgrep/bin/rg"),
        _ => name.into(),
    }
}

/// How two runs differ in their exit code, their output, whether they complain, or their files.
pub(crate) fn difference(ours: (&Dir, Ran), real: (&Dir, Ran)) -> Option<String> {
    let summary = |ran: &Ran| (ran.code, ran.stdout.clone(), ran.stderr.is_empty());
    if summary(&ours.1) != summary(&real.1) {
        return Some(format!("  ours {:.3000}\n  real {:.3000}", show(&ours.1), show(&real.1)));
    }
    let mut our_files = ours.0.tree(".");
    let mut real_files = real.0.tree(".");
    our_files.retain(|path, file| {
        let same = real_files.get(path) == Some(file);
        if same {
            real_files.remove(path);
        }
        !same
    });
    (our_files != real_files).then(|| format!("  ours {our_files:?}\n  real {real_files:?}"))
}

fn show(ran: &Ran) -> String {
    format!("{} {:?} {:?}", ran.code, ran.stderr, ran.stdout)
}

/// The lines of a table that are not comments.
pub(crate) fn cases(table: &str) -> impl Iterator<Item = &str> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

pub(crate) fn assert_none_differ(differences: &[String]) {
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
}
