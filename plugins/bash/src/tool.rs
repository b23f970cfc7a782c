//! The shell as a tool.

use std::collections::BTreeMap;

use toolcell_sdk::{Output, Result, exec, fs, tool};

use crate::shell::Script;

/// Run a bash command line in the sandbox, and get its stdout, stderr and exit code. It starts in
/// /workspace, and sees the same files as the other tools. Only files last from one call to the
/// next: variables and `cd` don't.
///
/// The usual text and file commands are built in: grep, rg, sed, awk, jq, find, sort, xargs, diff,
/// patch, tar and more. There is no git, compiler, package manager or network, and no program of
/// the host can be run.
///
/// `tool NAME 'JSON'` calls another of your tools and prints its whole result, so that a pipeline
/// can filter a large one: `tool store_list '{"store": "memory"}' | jq .entries[].key`. A
/// `__tool_chain_spill__/…` ref can be read like any file.
///
/// Test paths with `[ … ]` rather than `[[ … ]]`, and don't `cd` inside a `{ … } > file`.
/// Writes stay whatever the exit code. After a timeout or a limit, none does.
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
    let cwd = fs::resolve(cwd.as_deref().filter(|cwd| !cwd.is_empty()).unwrap_or("."))?;
    if fs::stat(&cwd)?.file_type != fs::FileType::Directory {
        return Err(format!("`{cwd}` is not a directory to work in").into());
    }
    let env = BTreeMap::from_iter(std::env::vars().chain(env.into_iter().flatten()))
        .into_iter()
        .collect();
    let ran = match timeout.filter(|seconds| *seconds > 0.0) {
        None => Script { text: command, arguments: Vec::new(), cwd, env, stdin: Vec::new() }.run(),
        // Only the host can stop a script wherever it is.
        Some(seconds) => {
            let (argv, timeout_ms) =
                (["bash", "-c", &command], Some((seconds * 1000.0).ceil() as u64));
            let inner = exec::Command {
                cwd: Some(cwd),
                env: Some(env),
                timeout_ms,
                ..exec::Command::new(argv)
            };
            exec::run(&inner).map_err(|error| match error {
                exec::Error::TimedOut(_) => format!(
                    "its running time exceeds the limit of {seconds}s (the argument `timeout`)"
                )
                .into(),
                other => other.into(),
            })
        }
    };
    let ran = ran.map_err(|why| format!("`bash` was stopped, and changed nothing: {why}"))?;

    let mut output = Output::new();
    let mut note = format!("Exit code {}.", ran.exit_code);
    for (heading, bytes) in [("", ran.stdout), ("stderr:\n", ran.stderr)] {
        let text = String::from_utf8(bytes).unwrap_or_else(|invalid| {
            note +=
                " Bytes that are not UTF-8 are shown as �; xxd, base64 and iconv can show them.";
            String::from_utf8_lossy(invalid.as_bytes()).into_owned()
        });
        if !text.is_empty() {
            output = output.text(if heading.is_empty() { text } else { [heading, &text].concat() });
        }
    }
    Ok(output.note(note))
}
