//! `jobs`, `wait`, `disown` and `kill`.

use std::rc::Rc;

use bstr::ByteSlice;
use toolcell_os::{self as os, Pid, Status};

use super::{
    arguments::{Given, after_dashes, for_each},
    trap::list_signals,
};
use crate::{
    state::{Flag, Job, Shell, traps},
    text::{self, Bytes, decimal, join, show},
    unwind::{Result, Unwind, error, io_error, misuse},
};

/// The job that `%1`, `%%`, `%-`, `%name` or `%?text` means, or that has a process of that id.
fn find_job(shell: &Shell, operand: &[u8]) -> Result<Job> {
    let mut jobs = shell.jobs.table.iter().rev();
    let found = match operand {
        b"%" | b"%%" | b"%+" => jobs.next(),
        b"%-" => jobs.take(2).next_back(),
        [b'%', b'?', text @ ..] => jobs.find(|job| job.text.contains_str(text)),
        [b'%', rest @ ..] => match text::digits(rest) {
            Some(number) => jobs.find(|job| job.number == number),
            None => jobs.find(|job| job.text.starts_with(rest)),
        },
        _ => jobs.find(|job| text::digits(operand).is_some_and(|pid| job.pids.contains(&pid))),
    };
    found.cloned().ok_or_else(|| error!("{}: no such job", show(operand)))
}

/// Takes a job that has ended out of the table, and returns its status.
fn retire(shell: &mut Shell, job: &Job) -> u8 {
    shell.jobs.table.retain(|other| other.number != job.number);
    Rc::make_mut(&mut shell.jobs.waited_for).extend(&job.pids);
    shell.end_coprocess(&job.pids);
    let mut codes =
        job.pids.iter().rev().filter_map(|pid| shell.jobs.status(*pid)).map(Status::code);
    if shell.is(Flag::Pipefail) { codes.find(|code| *code != 0) } else { codes.next() }.unwrap_or(0)
}

pub(crate) fn jobs(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (given, operands) = Given::parse(arguments, "lprs")?;
    shell.jobs.poll();
    let mut jobs = shell.jobs.table.clone();
    let latest: Vec<_> = jobs.iter().rev().take(2).map(|job| job.number).collect();
    if !operands.is_empty() {
        jobs = operands.iter().map(|operand| find_job(shell, operand)).collect::<Result<_>>()?;
    }
    for job in jobs {
        let has_ended = shell.jobs.has_ended(&job);
        // No job is ever stopped.
        if given.has(b's') || (given.has(b'r') && has_ended) {
            continue;
        }
        if given.has(b'p') {
            shell.print_line(&decimal(job.pids[0]))?;
            continue;
        }
        let last = if has_ended { job.pids.last() } else { None };
        let state = match last.and_then(|pid| shell.jobs.status(*pid)) {
            None => "Running".to_owned(),
            Some(Status::Exited(0)) => "Done".to_owned(),
            Some(Status::Exited(code)) if shell.is(Flag::Posix) => format!("Done({code})"),
            Some(Status::Exited(code)) => format!("Exit {code}"),
            Some(Status::Signaled(signal)) => traps::describe(signal).to_owned(),
        };
        let mark =
            latest.iter().position(|number| *number == job.number).map_or(' ', |at| ['+', '-'][at]);
        let pid = if given.has(b'l') { format!("{:5}", job.pids[0]) } else { String::new() };
        let heading = format!("[{}]{mark} {pid} {state:24}", job.number);
        shell.print_line(&join!(heading, *job.text, if has_ended { "" } else { " &" }))?;
        if has_ended {
            retire(shell, &job);
        }
    }
    Ok(0)
}

pub(crate) fn disown(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (given, operands) = Given::parse(arguments, "ahr")?;
    // `-h` keeps the job, and only spares it a SIGHUP that this shell would not send anyway.
    let removes = !given.has(b'h');
    if operands.is_empty() && given.last_of("ar").is_some() {
        shell.jobs.poll();
        let jobs = shell.jobs.clone();
        shell.jobs.table.retain(|job| !removes || (given.has(b'r') && jobs.has_ended(job)));
        return Ok(0);
    }
    let current = [join!("%%")];
    for_each(
        shell,
        "disown",
        if operands.is_empty() { &current } else { operands },
        &mut |shell, operand| {
            let number = find_job(shell, operand)?.number;
            shell.jobs.table.retain(|job| !removes || job.number != number);
            Ok(0)
        },
    )
}

/// Waits for one child, or for any. Returns the signal that has interrupted the wait, if one has.
fn wait_once(shell: &mut Shell, child: Option<Pid>) -> Result<Option<u8>> {
    loop {
        if let Some(signal) = shell.signals.pending(&shell.traps) {
            if traps::name(signal) != "CHLD" {
                return Ok(Some(signal));
            }
            shell.run_pending_traps()?;
        }
        if shell.jobs.wait(child, None).map_err(|cause| io_error(b"wait", &cause))?.is_some() {
            return Ok(None);
        }
    }
}

fn wait_all(shell: &mut Shell, pids: &[Pid]) -> Result<Option<u8>> {
    for pid in pids {
        if let Some(signal) = wait_once(shell, Some(*pid))? {
            return Ok(Some(signal));
        }
    }
    Ok(None)
}

pub(crate) fn wait(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (given, operands) = Given::parse(arguments, "fnp:")?;
    let mut own = shell.jobs.table.clone();
    own.retain(|job| !job.is_inherited);
    if given.has(b'n') {
        return wait_next(shell, own, operands, given.value(b'p'));
    }
    if operands.is_empty() {
        let mut pids: Vec<_> = own.iter().flat_map(|job| job.pids.clone()).collect();
        pids.extend(shell.jobs.substitution.filter(|pid| Some(*pid) == shell.last_background));
        if let Some(signal) = wait_all(shell, &pids)? {
            return Ok(128 + signal);
        }
        for job in own {
            retire(shell, &job);
        }
    }
    let mut status = 0;
    for operand in operands {
        let result = wait_for_operand(shell, operand, given.value(b'p'));
        status = shell.recover("wait", result)?;
    }
    Ok(status)
}

fn wait_for_operand(shell: &mut Shell, operand: &[u8], variable: Option<&[u8]>) -> Result<u8> {
    let unknown = |message: String| Unwind::Error(message.into(), 127);
    let job = match (find_job(shell, operand), text::digits(operand)) {
        (Ok(job), _) if !job.is_inherited => job,
        (_, Some(pid))
            if shell.jobs.substitution == Some(pid) || shell.jobs.waited_for.contains(&pid) =>
        {
            Job { number: 0, pids: vec![pid], text: Rc::default(), is_inherited: false }
        }
        (_, Some(pid)) => return Err(unknown(format!("pid {pid} is not a child of this shell"))),
        _ if operand.starts_with(b"%") => {
            return Err(unknown(format!("{}: no such job", show(operand))));
        }
        _ => return Err(error!("`{}': not a pid or valid job spec", show(operand))),
    };
    match wait_all(shell, &job.pids)? {
        Some(signal) => Ok(128 + signal),
        None => report(shell, &job, variable),
    }
}

fn wait_next(
    shell: &mut Shell,
    mut jobs: Vec<Job>,
    operands: &[Bytes],
    variable: Option<&[u8]>,
) -> Result<u8> {
    if !operands.is_empty() {
        jobs.clear();
        for_each(shell, "wait", operands, &mut |shell, operand| {
            jobs.push(find_job(shell, operand)?);
            Ok(0)
        })?;
    }
    while !jobs.is_empty() {
        if let Some(job) = jobs.iter().find(|job| shell.jobs.has_ended(job)) {
            return report(shell, job, variable);
        }
        if let Some(signal) = wait_once(shell, None)? {
            return Ok(128 + signal);
        }
    }
    Ok(127)
}

fn report(shell: &mut Shell, job: &Job, variable: Option<&[u8]>) -> Result<u8> {
    let pid = job.pids.last().copied().unwrap_or_default();
    if let Some(name) = variable {
        shell.assign(shell.operand_reference(name)?, decimal(pid), false)?;
    }
    if let Some(Status::Signaled(signal)) = shell.jobs.status(pid) {
        shell.report_death(pid, signal, &job.text);
    }
    Ok(retire(shell, job))
}

pub(crate) fn kill(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (name, targets): (&[u8], _) = match arguments {
        [option, rest @ ..] if option == b"-l" || option == b"-L" => {
            return describe_signals(shell, after_dashes(rest));
        }
        [option, name, rest @ ..] if option == b"-s" || option == b"-n" => (name, rest),
        [option, rest @ ..] if option.starts_with(b"-") && option != b"--" => (&option[1..], rest),
        _ => (b"TERM", arguments),
    };
    let signal = parse_signal(name)?;
    let targets = after_dashes(targets);
    if targets.is_empty() {
        return Err(misuse!(
            "usage: kill [-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l [sigspec]"
        ));
    }
    for_each(shell, "kill", targets, &mut |shell, target| {
        let failed = |cause| error!("({}) - {}", show(target), os::describe(&cause));
        if target.starts_with(b"%") {
            let job = find_job(shell, target)?;
            for pid in job.pids.into_iter().filter(|pid| shell.jobs.status(*pid).is_none()) {
                os::kill(pid, signal).map_err(failed)?;
            }
            return Ok(0);
        }
        let id = text::integer(target).filter(|id| i32::try_from(*id).is_ok());
        let id =
            id.ok_or_else(|| error!("{}: arguments must be process or job IDs", show(target)))?;
        shell.jobs.poll();
        match Pid::try_from(id) {
            Ok(pid) if pid == shell.subshell_pid => shell.raise(signal)?,
            // There are no process groups. A process with its descendants is the nearest thing.
            Ok(0) => os::kill_with_descendants(shell.pid, signal).map_err(failed)?,
            Ok(pid) => os::kill(pid, signal).map_err(failed)?,
            Err(_) if id == -1 => return Err(error!("(-1) - Operation not permitted")),
            Err(_) => {
                os::kill_with_descendants(id.unsigned_abs() as Pid, signal).map_err(failed)?
            }
        }
        Ok(0)
    })
}

fn parse_signal(name: &[u8]) -> Result<u8> {
    let signal = traps::parse(name).filter(|signal| *signal < traps::DEBUG);
    signal.ok_or_else(|| error!("{}: invalid signal specification", show(name)))
}

/// Turns names into numbers, and numbers and exit codes into names.
fn describe_signals(shell: &mut Shell, operands: &[Bytes]) -> Result<u8> {
    if operands.is_empty() && shell.is(Flag::Posix) {
        return shell.print_line(os::signal::NAMES.join(" ").as_bytes()).map(|()| 0);
    }
    if operands.is_empty() {
        return list_signals(shell);
    }
    for_each(shell, "kill", operands, &mut |shell, operand| {
        let line = match text::digits(operand) {
            Some(code @ 129..160) => traps::name(code as u8 - 128).into(),
            Some(_) => traps::name(parse_signal(operand)?).into(),
            None => decimal(parse_signal(operand)?),
        };
        shell.print_line(&line).map(|()| 0)
    })
}
