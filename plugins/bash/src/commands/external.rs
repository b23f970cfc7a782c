//! What the host runs for the shell: Python, other programs, and the shell itself.

use std::time::Duration;

use toolcell_sdk::exec;

use super::io::{Io, Outcome};

pub(super) async fn run(io: Io<'_>) -> Outcome {
    feed(io, command(io, [&[io.name.into()], io.args].concat())).await
}

/// Runs any command apart from this shell. Then the host can stop it, which bashkit can't.
pub(super) fn command(io: Io<'_>, words: Vec<String>) -> exec::Command {
    let is_program = words.first().is_some_and(|name| exec::commands().contains(name));
    let shell = ["bash", "-c", r#""$@""#, "bash"].into_iter().filter(|_| !is_program);
    let (cwd, mut env) = (io.cwd.to_string_lossy().into_owned(), io.env.clone());
    env.insert("PWD".into(), cwd.clone());
    exec::Command {
        cwd: Some(cwd),
        env: Some(env.into_iter().collect()),
        ..exec::Command::new(shell.map(String::from).chain(words))
    }
}

async fn feed(io: Io<'_>, command: exec::Command) -> Outcome {
    pass_on(io, exec::run(&exec::Command { stdin: io.read("-").await?, ..command })).await
}

pub(super) async fn pass_on(io: Io<'_>, ran: Result<exec::Output, exec::Error>) -> Outcome {
    let (code, why) = match ran {
        Ok(exec::Output { exit_code, stdout, stderr }) => {
            let printed = io.print(stdout).await;
            io.stderr.write_all(&stderr).await?;
            return Ok(printed.map(|()| exit_code.into())?);
        }
        Err(exec::Error::TimedOut(_)) => {
            (124, "the command was stopped, and its output and writes are dropped".into())
        }
        // As after `abort`.
        Err(exec::Error::Failed(why)) => (134, why),
        Err(other) => (126, other.to_string()),
    };
    Ok(io.warn(why).await.map(|()| code)?)
}

pub(super) async fn timeout(io: Io<'_>) -> Outcome {
    const USAGE: &str = "usage: timeout [-s SIGNAL] [-k TIME] TIME COMMAND [ARGUMENT]...";
    let mut words = io.args.iter();
    let time = loop {
        match words.next().ok_or(USAGE)?.as_str() {
            // Without signals, a command is always simply stopped.
            "-s" | "--signal" | "-k" | "--kill-after" => drop(words.next()),
            word if ["-s", "--signal=", "-k", "--kill-after="]
                .iter()
                .any(|flag| word.starts_with(flag)) => {}
            "--foreground" | "--" => {}
            word => {
                break duration(word)
                    .ok_or_else(|| format!("`{word}` is no time, and no option here\n{USAGE}"))?;
            }
        }
    };
    if words.len() == 0 {
        return Err(USAGE.into());
    }
    let timeout_ms = Some(time.as_millis().max(1) as u64).filter(|_| !time.is_zero());
    feed(io, exec::Command { timeout_ms, ..command(io, words.cloned().collect()) }).await
}

fn duration(word: &str) -> Option<Duration> {
    let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86_400.0)];
    let (number, unit) = units
        .iter()
        .find_map(|(suffix, unit)| Some((word.strip_suffix(*suffix)?, *unit)))
        .unwrap_or((word, 1.0));
    Duration::try_from_secs_f64(number.parse::<f64>().ok()? * unit).ok()
}
