//! Subshells: in this process if the shell waits for them, and otherwise in a new one.

use std::{io::Read, rc::Rc};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use toolcell_os::{self as os, Capture, Descriptor, Pid, Status};

use super::{Launch, Origin, pipeline::pipe};
use crate::{
    state::{Descriptors, Flag, Shell, traps},
    syntax::{AndOr, Command, Kind, List, Parser, Redirect, RedirectOperator, Source},
    text::{self, Bytes, decimal, join},
    unwind::{Result, Unwind, error, io_error},
};

/// The option that makes the program a subshell. Its argument is the number of a descriptor from
/// which it reads the state, the number of its working directory's descriptor, and the task.
pub(crate) const RESUME: &str = "--resume-subshell";

/// What a subshell in a new process is to run.
#[derive(Serialize, Deserialize)]
pub(super) enum Task {
    Command(Rc<Command>),
    AndOr(Rc<AndOr>),
    Text(Bytes),
}

/// Runs the task of a process that has been started with [`RESUME`].
pub(crate) fn resume(number: &[u8]) -> (Shell, Result<u8>) {
    let mut descriptors = Descriptors::inherit();
    let mut bytes = Bytes::new();
    let decoded = text::digits(number)
        .and_then(|number| descriptors.replace(number, None)?.read_to_end(&mut bytes).ok())
        .and_then(|_| postcard::from_bytes::<(Shell, Option<u32>, Task)>(&bytes).ok());
    drop(bytes);
    let Some((mut shell, directory, task)) = decoded else {
        let shell = Shell { descriptors, name: join!("bash").into(), ..Shell::default() };
        return (shell, Err(error!("{RESUME}: the state of the subshell can't be read")));
    };
    shell.directory.descriptor = directory.and_then(|number| descriptors.replace(number, None));
    shell.descriptors = descriptors;
    shell.subshell_pid = os::id();
    shell.signals.apply(&shell.traps);
    let result = match task {
        Task::Command(command) => shell.run_command(&command, Launch::Replace),
        Task::AndOr(and_or) => shell.run_and_or(&and_or),
        Task::Text(text) => shell.run_substitution(&text),
    };
    (shell, result)
}

impl Shell {
    pub(super) fn subshell(&self) -> Box<Self> {
        let mut subshell = Box::new(self.clone());
        subshell.subshell_depth += 1;
        subshell.is_in_text = false;
        subshell.subshell_pid = self.jobs.make_up_pid();
        subshell.random.set((None, 0));
        subshell.jobs.enter_subshell();
        subshell.signals.enter_subshell(&self.traps);
        subshell.traps.enter_subshell(|condition| match condition {
            traps::ERR => self.is(Flag::Errtrace),
            traps::DEBUG | traps::RETURN => self.is(Flag::Functrace),
            _ => false,
        });
        subshell
    }

    /// Ends a subshell that has run in this process.
    pub(super) fn join(&self, mut subshell: Box<Self>, result: Result<u8>) -> Status {
        let status = subshell.finish(result);
        self.signals.apply(&self.traps);
        status
    }

    /// Runs the `EXIT` trap, and returns how the shell ends after `result`.
    pub(crate) fn finish(&mut self, result: Result<u8>) -> Status {
        let code = match self.recover("", result) {
            Err(Unwind::Signal(signal)) => {
                self.run_exit_trap(self.status);
                return Status::Signaled(signal);
            }
            Err(Unwind::Continue(_)) => 0,
            Ok(code)
            | Err(
                Unwind::Break(_, code)
                | Unwind::Return(code)
                | Unwind::Exit(code)
                | Unwind::Fatal(code)
                | Unwind::Abort(code)
                | Unwind::Error(_, code),
            ) => code,
        };
        Status::Exited(self.run_exit_trap(code))
    }

    /// `( … )`
    #[inline(never)]
    pub(super) fn run_subshell(
        &mut self,
        command: &Rc<Command>,
        list: &List,
        launch: Launch,
    ) -> Result<u8> {
        if launch == Launch::Replace {
            self.loop_depth = 0;
            return self.run_last_list(list);
        }
        if self.traps.running == 0 {
            self.current_command = Some(command.clone());
        }
        let mut subshell = self.subshell();
        subshell.loop_depth = 0;
        subshell.jobs.table.clear();
        let pid = subshell.subshell_pid;
        let result = subshell.run_list(list);
        let status = self.join(subshell, result);
        self.report_signal(pid, status);
        Ok(status.code())
    }

    /// Runs this subshell in a new process.
    pub(super) fn start_task(mut self: Box<Self>, task: Task) -> Result<Pid> {
        let failed = |cause| io_error(b"fork", &cause);
        self.current_command = None;
        let directory =
            self.directory.descriptor.clone().map(|open| self.descriptors.add_high(open));
        let state = postcard::to_allocvec(&(&*self, directory, task))
            .map_err(|cause| error!("fork: {cause}"))?;
        let number = self.descriptors.add_high(Descriptor::from_bytes(&state).map_err(failed)?);
        let program = os::own_program().map_err(failed)?;
        let arguments = vec![join!("bash"), join!(RESUME), decimal(number)];
        let mut process = self.bare_process(program.as_os_str().as_encoded_bytes(), arguments);
        // The directory is part of the state, and may have been removed.
        process.cwd = "/".into();
        self.spawn(process).map_err(failed)
    }

    /// `$( … )`
    pub(crate) fn substitute_command(&mut self, commands: &[u8]) -> Result<Bytes> {
        let failed = |cause| io_error(b"cannot make pipe for command substitution", &cause);
        let (capture, writer) = Capture::new().map_err(failed)?;
        let mut subshell = self.subshell();
        subshell.descriptors.replace(1, Some(writer));
        if !self.is(Flag::InheritErrexit) {
            subshell.options.set(Flag::Errexit, false);
        }
        let result = subshell.run_substitution(commands);
        self.status = self.join(subshell, result).code();
        self.substitution_status = Some(self.status);

        let mut output = capture.finish().map_err(failed)?;
        if output.find_byte(0).is_some() {
            self.warn(&"warning: command substitution: ignored null byte in input");
            output.retain(|byte| *byte != 0);
        }
        output.truncate(output.iter().rposition(|byte| *byte != b'\n').map_or(0, |at| at + 1));
        Ok(output)
    }

    fn run_substitution(&mut self, commands: &[u8]) -> Result<u8> {
        match lone_input(commands) {
            Some(command) => self.copy_input(&command),
            None => self.run_text(commands, Origin::Substitution),
        }
    }

    /// `$(< file)`
    fn copy_input(&mut self, command: &Command) -> Result<u8> {
        if self.redirect(&command.redirects, Launch::Replace)?.is_none() {
            return Ok(1);
        }
        let mut bytes = Bytes::new();
        if let Some(mut input) = self.descriptors.get(0) {
            let name = &command.redirects[0].target.text;
            input.read_to_end(&mut bytes).map_err(|cause| io_error(name, &cause))?;
        }
        self.print(&bytes).map(|()| 0)
    }

    /// `<( … )` and `>( … )`. Returns the path that stands for the process.
    pub(crate) fn substitute_process(&mut self, commands: &[u8], is_output: bool) -> Result<Bytes> {
        let (reader, writer) = pipe()?;
        let (own, theirs) = if is_output { (writer, reader) } else { (reader, writer) };
        let mut subshell = self.subshell();
        subshell.descriptors.replace(u32::from(!is_output), Some(theirs));
        let pid = subshell.start_task(Task::Text(commands.to_vec()))?;
        self.last_background = Some(pid);
        self.jobs.substitution = Some(pid);
        Ok(join!("/dev/fd/", decimal(self.descriptors.add_substitution(own))))
    }
}

/// The command of `text`, if that is nothing but `< file`.
fn lone_input(text: &[u8]) -> Option<Rc<Command>> {
    text.trim_ascii_start().strip_prefix(b"<")?;
    let mut parser = Parser::new(text, 1);
    let list = parser.complete_command().ok()??;
    if let [and_or] = &list[..]
        && let [pipeline] = &and_or.pipelines[..]
        && let [command] = &pipeline.commands[..]
        && let Kind::Simple(simple) = &command.kind
        && let [Redirect { source: Source::Default, operator: RedirectOperator::Read, .. }] =
            command.redirects[..]
    {
        return (simple.words.is_empty() && simple.assignments.is_empty() && parser.is_finished())
            .then(|| command.clone());
    }
    None
}
