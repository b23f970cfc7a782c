//! `timeout`.

use std::{
    ffi::OsStr,
    time::{Duration, Instant},
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result,
    arguments::{duration, invalid, rest, text},
    fail,
    report::{print, quote},
    warn,
};
use toolcell_os::{self as os, Command, Status, signal};

use super::{child::Child, sleep::FOREVER};

const HELP: &str = "\
Usage: timeout [OPTION]... DURATION COMMAND [ARGUMENT]...

Runs COMMAND, and after DURATION (such as 1.5, 10s or 2m; 0 is none) sends a signal to it and to
all that it has started. The exit code is then 124, or 137 after KILL.

  -s, --signal SIGNAL        send this signal, not TERM
  -k, --kill-after DURATION  send KILL if COMMAND still runs this long after the signal
      --preserve-status      exit as COMMAND does, even after a timeout
      --foreground           send signals to COMMAND alone
  -v, --verbose              report each signal on stderr";

const TIMED_OUT: u8 = 124;

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut first_signal = signal::TERM;
    let mut kill_after = Duration::ZERO;
    let mut preserves_status = false;
    let mut is_foreground = false;
    let mut is_verbose = false;
    let mut words = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('s') | Long("signal") => first_signal = parse_signal(&text(&mut parser)?)?,
            Short('k') | Long("kill-after") => kill_after = duration(&parser.value()?)?,
            Long("preserve-status") => preserves_status = true,
            Long("foreground") => is_foreground = true,
            Short('v') | Long("verbose") => is_verbose = true,
            Long("help") => return print(HELP),
            Value(word) => words = rest(word, &mut parser)?,
            other => return Err(other.unexpected().into()),
        }
    }
    let [limit, program, ..] = words.as_slice() else { fail!("missing operand") };
    let limit = duration(limit)?;

    let child = Child::spawn(Command::new(words[1..].to_vec())?)?;
    let send = |signal: u8| {
        if is_verbose {
            report(signal, program);
        }
        // It may have ended meanwhile.
        let _ = if is_foreground {
            os::kill(child.pid, signal)
        } else {
            os::kill_with_descendants(child.pid, signal)
        };
    };
    if let Some(status) = wait_within(&child, limit)? {
        return Ok(status.code());
    }
    send(first_signal);
    let status = match wait_within(&child, kill_after)? {
        Some(status) => status,
        None => {
            send(signal::KILL);
            child.wait()?
        }
    };
    let keeps_code = preserves_status || status == Status::Signaled(signal::KILL);
    Ok(if keeps_code { status.code() } else { TIMED_OUT })
}

/// Returns `None` if the child still runs after `limit`. A limit of zero is none.
fn wait_within(child: &Child, limit: Duration) -> Result<Option<Status>> {
    if limit.is_zero() {
        return child.wait().map(Some);
    }
    let started = Instant::now();
    while let Some(left) = limit.min(FOREVER).checked_sub(started.elapsed()) {
        if let Some(status) = child.wait_for(Some(left))? {
            return Ok(Some(status));
        }
    }
    Ok(None)
}

/// Reads `TERM`, `SIGTERM` or `15`.
fn parse_signal(text: &str) -> Result<u8> {
    let name = text.to_ascii_uppercase();
    let name = name.strip_prefix("SIG").unwrap_or(&name);
    let mut signals = (1_u8..).zip(signal::NAMES);
    let found = signals.find(|(number, known)| *known == name || text.parse() == Ok(*number));
    found.map(|(number, _)| number).ok_or_else(|| invalid("signal", text))
}

fn report(signal: u8, program: &OsStr) {
    let name = signal::NAMES[usize::from(signal) - 1];
    warn(format_args!("sending signal {name} to command {}", quote(program)));
}
