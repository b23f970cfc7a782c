//! Setting bashkit up, and running one script in it.

use std::{fmt::Display, mem, sync::Arc, time::Duration};

use bashkit::{Bash, Error, ExecOptions, ExecutionLimits, MemoryLimits, SessionLimits};
use toolcell_sdk::{
    Result,
    exec::{self, Output},
};

use crate::{commands, files::Files, snapshot};

/// Longer than any host lets a call run.
const FOREVER: Duration = Duration::from_hours(365 * 24);

pub(crate) struct Script {
    pub(crate) text: String,
    /// `$0`, `$1` and so on.
    pub(crate) arguments: Vec<String>,
    pub(crate) cwd: String,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) stdin: Vec<u8>,
}

impl Script {
    /// An error means that it was stopped, and that its writes must not stay.
    pub(crate) fn run(self) -> Result<Output> {
        let Self { text, arguments, cwd, env, stdin } = self;
        let mut external = exec::commands();
        external.retain(|name| name != "bash" && name != "sh");
        let setup = Setup { cwd, external, side_by_side: side_by_side(&text) };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
        let mut shell = match snapshot::take(&setup) {
            Some(mut shell) => {
                let seed = wasip2::random::random::get_random_u64() as u32;
                runtime.block_on(shell.exec(&format!("RANDOM={seed}")))?;
                shell
            }
            None => setup.build(),
        };
        for (name, value) in env.iter().filter(|(name, _)| name != "PWD") {
            shell.set_env(name, value);
        }
        let mut options = ExecOptions::new();
        // `rg` searches the working directory only if it has no stdin at all.
        if !stdin.is_empty() {
            options = options.stdin(stdin);
        }
        if let [name, positional @ ..] = arguments.as_slice() {
            options = options.arg0(name).positional(positional);
        }
        let ran = runtime.block_on(shell.exec_with_options(&text, options));
        // The instance is about to be dropped whole.
        mem::forget((shell, runtime));

        match ran {
            Ok(ref ran) if let Some(limit) = limit_in_subshell(&ran.stderr) => {
                Err(fixed(limit).into())
            }
            Err(Error::ResourceLimit(limit)) => Err(fixed(limit).into()),
            Ok(ran) => Ok(Output {
                exit_code: ran.exit_code as u8,
                stdout: ran.stdout.into_bytes(),
                stderr: ran.stderr.into_bytes(),
            }),
            Err(error) => match error.syntax_report("bash: -c", &text) {
                Some(report) => {
                    Ok(Output { exit_code: 2, stdout: Vec::new(), stderr: report.into() })
                }
                None => Err(error.into()),
            },
        }
    }
}

/// What can't be changed in a shell once it is built.
#[derive(PartialEq)]
pub(crate) struct Setup {
    pub(crate) cwd: String,
    /// The commands that the host runs.
    pub(crate) external: Vec<String>,
    pub(crate) side_by_side: bool,
}

impl Setup {
    pub(crate) fn build(&self) -> Bash {
        let builder = Bash::builder()
            .fs(Arc::new(Files))
            .cwd(&self.cwd)
            .concurrent_jobs(self.side_by_side)
            .env("HOME", "/tmp")
            .env("USER", "sandbox")
            .limits(limits())
            .session_limits(SessionLimits::unlimited())
            .memory_limits(MemoryLimits::unlimited());
        commands::add(builder, &self.external).build()
    }
}

/// Whether a script's pipelines and jobs run side by side, rather than each stage to its end.
///
/// Side by side, bashkit gives the rest of a loop's input to the first `cat` or `grep` inside, so
/// that `cat list | while read f; do grep x $f; done` silently ends after one round. So that mode
/// is only for scripts that may need it, and that neither `read` nor run a script that might.
fn side_by_side(script: &str) -> bool {
    let has = |words: &[&str]| {
        script.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| words.contains(&word))
    };
    has(&["yes", "seq", "while", "until", "kill", "wait", "coproc"])
        && !has(&["read", "mapfile", "eval", "source", "bash", "sh"])
}

/// The host's limits govern. What remains bounds the depth of recursion, and so the stack.
fn limits() -> ExecutionLimits {
    ExecutionLimits {
        timeout: FOREVER,
        parser_timeout: FOREVER,
        max_work_units: u64::MAX,
        max_aggregate_input_bytes: u64::MAX,
        max_live_intermediate_bytes: u64::MAX,
        max_commands: usize::MAX,
        max_loop_iterations: usize::MAX,
        max_total_loop_iterations: usize::MAX,
        max_input_bytes: usize::MAX,
        max_parser_operations: usize::MAX,
        max_stdout_bytes: usize::MAX,
        max_stderr_bytes: usize::MAX,
        max_word_split_fields: usize::MAX,
        max_word_split_bytes: usize::MAX,
        max_background_jobs: 256,
        // As in any shell that is not interactive.
        max_history_entries: 0,
        ..ExecutionLimits::default()
    }
}

/// bashkit only prints a limit that a background job passes, and carries on.
fn limit_in_subshell(stderr: &str) -> Option<&str> {
    let mut own =
        stderr.lines().filter_map(|line| line.strip_prefix("bash: line ")?.split_once(": "));
    own.find_map(|(_, message)| message.strip_prefix("resource limit exceeded: "))
}

fn fixed(limit: impl Display) -> String {
    format!("{limit}, which is a fixed limit of the shell")
}
