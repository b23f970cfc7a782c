//! Running a command line on this machine.

use std::{
    env, fmt,
    os::unix::process::ExitStatusExt,
    path::Path,
    process::{Command, Stdio},
};

use bstr::BString;

/// What a command line has printed, and its exit code.
#[derive(Debug)]
pub struct Outcome {
    /// The exit code, which after a signal is 128 and its number.
    pub code: u8,
    /// All of stdout.
    pub stdout: BString,
    /// All of stderr.
    pub stderr: BString,
}

impl Outcome {
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        self.code == other.code
            && self.stdout == other.stdout
            && self.stderr.is_empty() == other.stderr.is_empty()
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stdout = format!("{:?}", self.stdout);
        let stderr = format!("{:?}", self.stderr);
        write!(f, "{} {stdout:.1500} stderr {stderr:.300}", self.code)
    }
}

/// Runs `SHELL -c SCRIPT` in `dir`, with `first_on_path` ahead of the machine's programs.
///
/// It has a session of its own, so that a signal to its process group reaches nothing else, and it
/// is ended after 20 seconds.
pub fn run_shell(shell: &Path, first_on_path: Option<&Path>, script: &str, dir: &Path) -> Outcome {
    let mut path = env::var("PATH").unwrap();
    if let Some(first) = first_on_path {
        path = format!("{}:{path}", first.display());
    }
    let output = Command::new("setsid")
        .args(["--wait", "timeout", "--signal=KILL", "20", "env", "-i", &format!("PATH={path}")])
        .args(["LC_ALL=C.UTF-8", "TZ=UTC", "HOME=/nonexistent"])
        .arg(shell)
        .args(["-c", script])
        .current_dir(dir)
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let code = output.status.code().or(output.status.signal().map(|signal| 128 + signal));
    Outcome {
        code: code.unwrap() as u8,
        stdout: output.stdout.into(),
        stderr: output.stderr.into(),
    }
}
