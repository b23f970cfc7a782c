//! The tool `bash`, which runs a command line in the shell and returns what that has printed.

use std::collections::BTreeMap;

use toolcell_sdk::{
    Output, Result,
    exec::{self, Descriptor, Invocation, OpenFlags, Status},
    fs, tool,
};

/// The signal by which the host reports a crash.
const SIGABRT: u8 = 6;

/// Run a bash command line in the sandbox, and get its stdout, stderr and exit code. It starts in
/// /workspace, and sees the same files as the other tools. Only files last from one call to the
/// next: variables and `cd` don't.
///
/// The usual text and file commands are there: coreutils, grep, rg, sed, awk, jq, find, xargs, diff,
/// patch, tar and more. There is no git, compiler, package manager or network, and no program of
/// the host can be run.
///
/// `tool NAME 'JSON'` calls another of your tools and prints its whole result, so that a pipeline
/// can filter a large one: `tool store_list '{"store": "memory"}' | jq .entries[].key`. A
/// `__tool_chain_spill__/…` ref can be read like any file.
///
/// The call waits for background jobs. Writes stay whatever the exit code. After a timeout or a
/// limit, none does.
#[tool(files = "write", tools = ["*"], commands = ["*"], hosts = ["*"])]
fn bash(
    /// The command line. It may have several lines, pipes, loops and here-documents.
    command: String,
    /// The directory to start in. Default: /workspace.
    cwd: Option<String>,
    /// Environment variables to set.
    env: Option<BTreeMap<String, String>>,
    /// Seconds after which to stop it. It can't be longer than the host's limit, 120 by default.
    #[schemars(range(min = 0))]
    timeout: Option<f64>,
) -> Result<Output> {
    let mut invocation = Invocation::new(["bash", "-c", &command]);
    if let Some(cwd) = cwd.filter(|cwd| !cwd.is_empty()) {
        invocation.cwd = fs::resolve(&cwd)?;
        if fs::stat(&invocation.cwd)?.file_type != fs::FileType::Directory {
            return Err(format!("`{}` is not a directory to work in", invocation.cwd).into());
        }
    }
    for (name, value) in env.unwrap_or_default() {
        invocation.env.retain(|(other, _)| other != name.as_bytes());
        invocation.env.push((name.into(), value.into()));
    }

    let stdin = Descriptor::open("/dev/null", OpenFlags::READ, 0)?;
    let (stdout, stderr) = exec::output_descriptors();
    let shell = exec::spawn("/bin/bash", &invocation, &[(0, &stdin), (1, &stdout), (2, &stderr)])?;

    let seconds = timeout.filter(|seconds| *seconds > 0.0);
    let Some((stdout, stderr)) = exec::collect(seconds.map(|limit| (limit * 1000.0).ceil() as u64))
    else {
        return stopped(&format!(
            "its running time exceeds the limit of {}s (the argument `timeout`)",
            seconds.unwrap_or_default()
        ));
    };
    match exec::wait(Some(shell), None)?.ok_or("the shell has not ended")? {
        (_, Status::Exited(code)) => Ok(present(stdout, stderr, code)),
        (_, Status::Signaled(SIGABRT)) => stopped(&format!(
            "the shell has crashed\n{}",
            String::from_utf8_lossy(&[stdout, stderr].concat())
        )),
        (_, Status::Signaled(signal)) => Ok(present(stdout, stderr, 128 + signal)),
    }
}

fn stopped(why: &str) -> Result<Output> {
    Err(format!("`bash` was stopped, and changed nothing: {why}").into())
}

fn present(stdout: Vec<u8>, stderr: Vec<u8>, exit_code: u8) -> Output {
    let mut output = Output::new();
    let mut note = format!("Exit code {exit_code}.");
    for (heading, bytes) in [("", stdout), ("stderr:\n", stderr)] {
        let text = String::from_utf8(bytes).unwrap_or_else(|invalid| {
            note +=
                " Bytes that are not UTF-8 are shown as �; xxd, base64 and iconv can show them.";
            String::from_utf8_lossy(invalid.as_bytes()).into_owned()
        });
        if !text.is_empty() {
            output = output.text(if heading.is_empty() { text } else { [heading, &text].concat() });
        }
    }
    output.note(note)
}
