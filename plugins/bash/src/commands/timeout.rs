//! `timeout`. bashkit can't interrupt a program that the host runs, so the deadline is passed
//! down in the environment, and from there to the host.

use std::time::Duration;

use bashkit::{
    Builtin, BuiltinContext, ExecResult, ExecutionPlan, Result, SubCommand, async_trait,
};

pub(super) const VARIABLE: &str = "TOOLCELL_DEADLINE";

/// A deadline, in milliseconds of the monotonic clock.
pub(super) fn after(time: Duration) -> u64 {
    let now = wasip2::clocks::monotonic_clock::now() / 1_000_000;
    now.saturating_add(time.as_millis().try_into().unwrap_or(u64::MAX))
}

pub(super) fn left(deadline: u64) -> u64 {
    deadline.saturating_sub(after(Duration::ZERO))
}

pub(super) struct Timeout;

#[async_trait]
impl Builtin for Timeout {
    /// Reached only without a plan.
    async fn execute(&self, _: BuiltinContext<'_>) -> Result<ExecResult> {
        Ok(ExecResult::err(
            "usage: timeout [-s SIGNAL] [-k TIME] [--preserve-status] TIME COMMAND [ARGUMENT]...\n",
            125,
        ))
    }

    async fn execution_plan(&self, context: &BuiltinContext<'_>) -> Result<Option<ExecutionPlan>> {
        Ok(plan(context))
    }
}

fn plan(context: &BuiltinContext<'_>) -> Option<ExecutionPlan> {
    let (mut words, mut preserve_status) = (context.args.iter(), false);
    let duration = loop {
        match words.next()?.as_str() {
            // Without signals, a command is always simply stopped.
            "-s" | "--signal" | "-k" | "--kill-after" => drop(words.next()?),
            word if ["-s", "--signal=", "-k", "--kill-after="]
                .iter()
                .any(|flag| word.starts_with(flag)) => {}
            "--foreground" | "--" => {}
            "--preserve-status" => preserve_status = true,
            word => break parse(word)?,
        }
    };
    let outer = context.env.get(VARIABLE).and_then(|deadline| deadline.parse().ok());
    let deadline = after(duration).min(outer.unwrap_or(u64::MAX));
    let command = SubCommand {
        name: words.next()?.clone(),
        args: words.cloned().collect(),
        stdin: context.stdin.cloned(),
        assignments: vec![(VARIABLE.into(), deadline.to_string())],
    };
    Some(ExecutionPlan::Timeout { duration, preserve_status, command })
}

fn parse(word: &str) -> Option<Duration> {
    const YEAR: f64 = 365.0 * 86_400.0;
    let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86_400.0)];
    let (number, unit) = units
        .iter()
        .find_map(|(suffix, unit)| Some((word.strip_suffix(*suffix)?, *unit)))
        .unwrap_or((word, 1.0));
    let seconds = number.parse::<f64>().ok()? * unit;
    Duration::try_from_secs_f64(if seconds == 0.0 { YEAR } else { seconds.min(YEAR) }).ok()
}
