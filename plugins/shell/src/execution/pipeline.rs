//! Pipelines, background jobs and coprocesses.

use std::{mem, rc::Rc};

use toolcell_os::{Capture, Descriptor, Open, Pid};

use super::{Launch, redirect::readable, simple::Callee, subshell::Task};
use crate::{
    state::{Coprocess, Flag, Shell},
    syntax::{
        AndOr, Command, Kind, Pipeline, Redirect, RedirectOperator, Simple, Word, and_or_text,
        command_text,
    },
    text::{self, Bytes, decimal, show},
    unwind::{Result, error, io_error},
};

/// These read nothing and write a bounded amount, so they can end before their reader starts.
const QUICK_BUILTINS: [&str; 6] = [":", "echo", "false", "jobs", "printf", "true"];

/// A stage that has started, and the descriptor from which its output can be read.
type Started = (Pid, Option<Descriptor>);

pub(super) fn pipe() -> Result<(Descriptor, Descriptor)> {
    Descriptor::pipe().map_err(|cause| io_error(b"pipe error", &cause))
}

impl Shell {
    /// The last stage needs no process, because the others are running by then.
    #[inline(never)]
    pub(super) fn run_stages(&mut self, commands: &[Rc<Command>]) -> Result<u8> {
        let Some((last, others)) = commands.split_last() else { return Ok(0) };
        let (pids, input) = self.start_stages(others, None, true)?;
        let result = if self.is(Flag::Lastpipe) {
            let stdin = self.descriptors.replace(0, input);
            let result = self.run_command(last, Launch::Return);
            self.descriptors.replace(0, stdin);
            result
        } else {
            let mut stage = self.stage(last, input)?;
            let result = stage.run_command(last, Launch::Return);
            Ok(self.join(stage, result).code())
        };
        let mut statuses = Vec::new();
        for pid in pids {
            statuses.push(self.wait_for(pid)?.code());
        }
        let mut status = result?;
        statuses.push(status);
        if self.is(Flag::Pipefail) {
            status = statuses.iter().copied().rfind(|status| *status != 0).unwrap_or(0);
        }
        self.pipe_status = statuses;
        Ok(status)
    }

    /// The subshell for one stage. The `DEBUG` trap of a simple command runs outside it.
    fn stage(&mut self, command: &Rc<Command>, input: Option<Descriptor>) -> Result<Box<Self>> {
        if matches!(command.kind, Kind::Simple(_)) {
            self.announce(command)?;
        }
        let mut stage = self.subshell();
        if input.is_some() {
            stage.descriptors.replace(0, input);
            stage.is_stdin_redirected = true;
        }
        Ok(stage)
    }

    /// Starts commands that are joined by pipes. If `is_piped`, the last writes to a pipe too.
    fn start_stages(
        &mut self,
        commands: &[Rc<Command>],
        mut input: Option<Descriptor>,
        is_piped: bool,
    ) -> Result<(Vec<Pid>, Option<Descriptor>)> {
        let mut pids = Vec::new();
        for (index, command) in commands.iter().enumerate() {
            let stage = self.stage(command, input)?;
            let (pid, output) =
                stage.start_stage(command, is_piped || index + 1 < commands.len())?;
            pids.push(pid);
            input = output;
        }
        Ok((pids, input))
    }

    fn start_stage(mut self: Box<Self>, command: &Rc<Command>, is_piped: bool) -> Result<Started> {
        self.line = command.line;
        if let Kind::Simple(simple) = &command.kind
            && !may_run_commands(command, simple)
        {
            let mut copy = self.clone();
            let arguments = match copy.expand_arguments(&simple.words) {
                Ok(arguments) => arguments,
                Err(_) => return Ok((self.jobs.record_ended(1), self.pipe_stdout(is_piped)?)),
            };
            match arguments.first().map(|name| copy.callee(name)) {
                Some(Callee::Program) => {
                    drop(self);
                    return copy.start_in_place(command, simple, arguments, is_piped);
                }
                Some(Callee::Builtin(builtin))
                    if is_piped && QUICK_BUILTINS.contains(&builtin.name) =>
                {
                    return copy.run_ahead(command, simple, arguments);
                }
                _ => {}
            }
        }
        let output = self.pipe_stdout(is_piped)?;
        Ok((self.start_task(Task::Command(command.clone()))?, output))
    }

    fn pipe_stdout(&mut self, is_piped: bool) -> Result<Option<Descriptor>> {
        if !is_piped {
            return Ok(None);
        }
        let (reader, writer) = pipe()?;
        self.descriptors.replace(1, Some(writer));
        Ok(Some(reader))
    }

    /// Starts a program without a shell around it.
    fn start_in_place(
        mut self: Box<Self>,
        command: &Command,
        simple: &Simple,
        arguments: Vec<Bytes>,
        is_piped: bool,
    ) -> Result<Started> {
        let output = self.pipe_stdout(is_piped)?;
        let mut pid = None;
        let result = self.with_surroundings(
            command,
            simple,
            arguments,
            Launch::Replace,
            &mut |shell, arguments| {
                let Some(path) = shell.locate_program(&arguments[0]) else {
                    return shell.run_not_found(arguments);
                };
                let started = shell.start_program(Some(&path), shell.process(&path, arguments));
                shell.recover("", started.map(|started| pid = Some(started)).map(|()| 0))
            },
        );
        Ok((pid.unwrap_or_else(|| self.jobs.record_ended(result.unwrap_or(1))), output))
    }

    /// Runs a builtin to its end, and keeps its output for the next stage.
    fn run_ahead(
        mut self: Box<Self>,
        command: &Command,
        simple: &Simple,
        arguments: Vec<Bytes>,
    ) -> Result<Started> {
        let failed = |cause| io_error(b"pipe error", &cause);
        let (capture, writer) = Capture::new().map_err(failed)?;
        self.descriptors.replace(1, Some(writer));
        let result = self.run_expanded(command, simple, arguments, Launch::Return);
        let pid = self.jobs.record_ended(result.unwrap_or(1));
        drop(self);
        Ok((pid, Some(capture.finish().and_then(|output| readable(&output)).map_err(failed)?)))
    }

    #[inline(never)]
    pub(super) fn start_job(&mut self, and_or: &Rc<AndOr>) -> Result<u8> {
        let null = || Descriptor::open("/dev/null", Open::read()).ok();
        let input = if self.is_stdin_redirected { None } else { null() };
        let was_in_condition = mem::take(&mut self.is_in_condition);
        let pids = match &and_or.pipelines[..] {
            [Pipeline { is_negated: false, time: None, commands, .. }] => {
                self.start_stages(commands, input, false).map(|(pids, _)| pids)
            }
            _ => {
                let mut job = self.subshell();
                if input.is_some() {
                    job.descriptors.replace(0, input);
                }
                job.start_task(Task::AndOr(and_or.clone())).map(|pid| vec![pid])
            }
        };
        self.is_in_condition = was_in_condition;
        let pids = pids.map_err(|unwind| self.abort(unwind))?;
        self.last_background = pids.last().copied();
        self.jobs.add(pids, and_or_text(and_or));
        Ok(0)
    }

    #[inline(never)]
    pub(super) fn start_coprocess(
        &mut self,
        command: &Command,
        name: &[u8],
        body: &Rc<Command>,
    ) -> Result<u8> {
        let name =
            text::name(name).ok_or_else(|| error!("`{}': not a valid identifier", show(name)))?;
        let (input, writer) = pipe()?;
        let (pid, reader) = self.stage(body, Some(input))?.start_stage(body, true)?;
        self.last_background = Some(pid);
        self.jobs.add(vec![pid], command_text(command));
        let ends = reader.into_iter().chain([writer]);
        let ends: Vec<_> = ends.map(|end| self.descriptors.add_private(end)).collect();
        self.set_array(name, ends.iter().copied().map(decimal).collect())?;
        self.jobs.coprocesses.push(Coprocess { pid, name: name.to_owned(), ends });
        self.set(&format!("{name}_PID"), decimal(pid)).map(|()| 0)
    }

    /// If the job that has ended is a coprocess, closes its pipes and unsets its variables.
    pub(crate) fn end_coprocess(&mut self, job: &[Pid]) {
        let Some(at) = self.jobs.coprocesses.iter().position(|own| job == [own.pid]) else {
            return;
        };
        let Coprocess { name, ends, .. } = self.jobs.coprocesses.remove(at);
        for number in ends {
            self.descriptors.close_private(number);
        }
        if self.jobs.coprocesses.iter().any(|other| other.name == name) {
            return;
        }
        for name in [format!("{name}_PID"), name] {
            if let Some(scope) = self.variables.scope_of(&name) {
                self.variables.remove(scope, &name);
            }
        }
    }
}

fn may_run_commands(command: &Command, simple: &Simple) -> bool {
    let in_redirect = |redirect: &Redirect| match &redirect.operator {
        RedirectOperator::HereDocument(document) => {
            !document.is_quoted && document.body.borrow().may_run_commands()
        }
        _ => redirect.target.may_run_commands(),
    };
    simple.assignments.iter().chain(&simple.words).any(Word::may_run_commands)
        || command.redirects.iter().any(in_redirect)
}
