//! Setting bashkit up, and running one script in it.

use std::{mem, sync::Arc, time::Duration};

use bashkit::{
    Bash, Error, ExecOptions, ExecutionBudgetExceeded, ExecutionLimits, LimitExceeded,
    MemoryLimits, SessionLimits,
};
use toolcell_sdk::{Result, exec::Output};

use crate::{commands, files::Files};

/// Longer than any host lets a call run.
const FOREVER: Duration = Duration::from_hours(365 * 24);

pub(crate) struct Script {
    pub(crate) text: String,
    /// `$0`, `$1` and so on.
    pub(crate) arguments: Vec<String>,
    pub(crate) cwd: String,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) stdin: Vec<u8>,
    pub(crate) timeout: Option<Duration>,
}

impl Script {
    /// An error means that it was stopped, and that its writes must not stay.
    pub(crate) fn run(self) -> Result<Output> {
        let Self { text, arguments, cwd, env, stdin, timeout } = self;
        let builder = Bash::builder()
            .fs(Arc::new(Files))
            .cwd(cwd)
            .env("HOME", "/tmp")
            .limits(limits(timeout.unwrap_or(FOREVER)))
            .session_limits(SessionLimits::unlimited())
            .memory_limits(MemoryLimits::unlimited());
        let builder =
            env.into_iter().fold(builder, |builder, (name, value)| builder.env(name, value));
        let mut shell = commands::add(builder, timeout).build();
        let mut options = ExecOptions::new().stdin(stdin);
        if let [name, positional @ ..] = arguments.as_slice() {
            options = options.arg0(name).positional(positional);
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
        let ran = runtime.block_on(shell.exec_with_options(&text, options));
        // The instance is about to be dropped whole.
        mem::forget((shell, runtime));

        match ran {
            Ok(ran) => Ok(Output {
                exit_code: ran.exit_code as u8,
                stdout: ran.stdout.into_bytes(),
                stderr: ran.stderr.into_bytes(),
            }),
            Err(error) => match error.syntax_report("bash: -c", &text) {
                Some(report) => {
                    Ok(Output { exit_code: 2, stdout: Vec::new(), stderr: report.into() })
                }
                None => Err(explain(error).into()),
            },
        }
    }
}

/// The host's limits govern. What remains bounds the depth of recursion, and so the stack.
fn limits(timeout: Duration) -> ExecutionLimits {
    ExecutionLimits {
        timeout,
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
        ..ExecutionLimits::default()
    }
}

fn explain(error: Error) -> String {
    let why = match error {
        Error::ResourceLimit(
            LimitExceeded::Timeout(limit)
            | LimitExceeded::ExecutionBudget(ExecutionBudgetExceeded::Deadline { limit }),
        ) => format!("its running time exceeds the limit of {limit:?} (the argument `timeout`)"),
        Error::ResourceLimit(limit) => format!("{limit}, which is a fixed limit of the shell"),
        other => other.to_string(),
    };
    format!("the command line was stopped, and changed nothing: {why}")
}
