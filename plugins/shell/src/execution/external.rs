//! Finding, starting and waiting for programs.

use std::{
    io::{self, ErrorKind, Read},
    rc::Rc,
};

use bstr::ByteSlice;
use toolcell_os::{
    self as os, Capture, Descriptor, FileKind, Open, Pid, Status, os_string, signal,
};

use super::Launch;
use crate::{
    state::{Descriptors, Flag, Shell, attribute, traps},
    syntax::{command_text, exported_function_text},
    text::{
        Bytes, decimal, join,
        pattern::{Pattern, Settings},
        show,
    },
    unwind::{Result, Unwind, error, io_error},
};

impl Shell {
    /// The regular files that `name` may mean, and whether each is executable.
    pub(crate) fn search<'a>(
        &'a self,
        name: &'a [u8],
        path: &'a [u8],
    ) -> impl Iterator<Item = (Bytes, bool)> {
        let directories = if name.contains(&b'/') { b"" } else { path };
        directories.split_str(":").filter_map(move |directory| {
            let path = match directory {
                _ if name.contains(&b'/') => name.to_vec(),
                [] => join!("./", name),
                [.., b'/'] => join!(directory, name),
                _ => join!(directory, "/", name),
            };
            let file = self.file_metadata(&path).filter(|file| file.kind != FileKind::Directory)?;
            let is_ignored = !name.contains(&b'/') && self.is_ignored_program(&path);
            (!is_ignored).then_some((path, file.mode & 0o111 != 0))
        })
    }

    fn is_ignored_program(&self, path: &[u8]) -> bool {
        self.scalar("EXECIGNORE").is_some_and(|patterns| {
            let settings = Settings { ignores_case: true, ..self.pattern_settings(None) };
            patterns.split_str(":").any(|text| Pattern::new(text, settings).matches(path))
        })
    }

    pub(crate) fn search_path(&self) -> Bytes {
        self.scalar("PATH").unwrap_or_default().to_vec()
    }

    /// The first executable file of that name, or else the first file.
    pub(crate) fn find_program(&self, name: &[u8], path: &[u8]) -> Option<Bytes> {
        let executable = self.search(name, path).find(|(_, is_executable)| *is_executable);
        executable.or_else(|| self.search(name, path).next()).map(|(path, _)| path)
    }

    /// The first file of that name in the `PATH`.
    pub(crate) fn find_script(&self, name: &[u8]) -> Option<Bytes> {
        self.search(name, &self.search_path()).next().map(|(path, _)| path)
    }

    /// As [`Self::find_program`], but it remembers what it finds.
    pub(crate) fn locate_program(&mut self, name: &[u8]) -> Option<Bytes> {
        if name.contains(&b'/') {
            return Some(name.to_vec());
        }
        if let Some(at) = self.hashed.iter().position(|hashed| hashed.name == name)
            && self.is(Flag::Hashall)
            && (!self.is(Flag::Checkhash) || self.file_metadata(&self.hashed[at].path).is_some())
        {
            let hashed = &mut Rc::make_mut(&mut self.hashed)[at];
            hashed.hits = hashed.hits.saturating_add(1);
            return Some(hashed.path.clone());
        }
        let path = self.find_program(name, &self.search_path())?;
        if self.is(Flag::Hashall) {
            self.remember_program(name, path.clone(), 1);
        }
        Some(path)
    }

    /// A process with the shell's surroundings, but without an environment.
    pub(crate) fn bare_process(&self, program: &[u8], arguments: Vec<Bytes>) -> os::Command {
        os::Command {
            program: os_string(program),
            arguments: arguments.into_iter().map(os_string).collect(),
            cwd: self.directory.physical().unwrap_or_default(),
            env: Vec::new(),
            umask: self.umask,
            descriptors: self.descriptors.for_child(),
        }
    }

    pub(crate) fn process(&self, program: &[u8], arguments: Vec<Bytes>) -> os::Command {
        let mut env = self.variables.foreign.to_vec();
        for (name, mut value) in self.variables.exported() {
            if self.variables.get(&name).is_some_and(|variable| variable.has(attribute::DYNAMIC)) {
                value =
                    self.variable(&name).and_then(|own| own.get(None).cloned()).unwrap_or(value);
            }
            env.push((join!(*name), value.to_vec()));
        }
        for (name, function) in self.functions.iter() {
            if function.attributes & attribute::EXPORTED != 0 {
                let definition = exported_function_text(&function.body);
                env.push((join!("BASH_FUNC_", name, "%%"), definition));
            }
        }
        env.push((join!("_"), program.to_vec()));
        let env =
            env.into_iter().map(|(name, value)| (os_string(name), os_string(value))).collect();
        os::Command { env, ..self.bare_process(program, arguments) }
    }

    /// The new process may have the id of one that has ended, whose status is then forgotten.
    pub(crate) fn spawn(&self, process: os::Command) -> io::Result<Pid> {
        let pid = process.spawn()?;
        self.jobs.forget(pid);
        Ok(pid)
    }

    /// Starts a program, or says why it can't. `path` is `None` if the search has failed.
    pub(crate) fn start_program(
        &self,
        path: Option<&[u8]>,
        mut process: os::Command,
    ) -> Result<Pid> {
        let name = process.program.clone().into_encoded_bytes();
        if path.is_some_and(|path| self.is_plain_script(path)) {
            process.arguments.splice(..1, ["bash".into(), "--".into(), process.program]);
            process.program = os::own_program().map_err(|cause| io_error(&name, &cause))?.into();
        } else if path.is_none() {
            // The system must not look elsewhere, but it may have advice for a missing command.
            process.env = vec![("PATH".into(), "/nonexistent".into())];
        }
        self.spawn(process).map_err(|cause| {
            let (message, status) = match cause.kind() {
                ErrorKind::NotFound if path.is_none() && cause.raw_os_error().is_none() => {
                    (format!("command not found\n{cause}").trim_end().to_owned(), 127)
                }
                _ if path.is_none() => ("command not found".into(), 127),
                _ if self.is_directory(&name) => ("Is a directory".into(), 126),
                ErrorKind::NotFound if self.file_metadata(&name).is_some() => {
                    ("cannot execute: required file not found".into(), 127)
                }
                ErrorKind::NotFound => (os::describe(&cause), 127),
                _ => (os::describe(&cause), 126),
            };
            Unwind::Error(format!("{}: {message}", show(&name)).into(), status)
        })
    }

    /// True for an executable text file without `#!`, which is a script for bash and not for `sh`.
    fn is_plain_script(&self, path: &[u8]) -> bool {
        if path.starts_with(b"/usr/bin/") || path.starts_with(b"/bin/") {
            return false;
        }
        let mut start = Vec::new();
        self.file_metadata(path)
            .is_some_and(|file| file.kind == FileKind::File && file.mode & 0o111 != 0)
            && Descriptor::open(self.absolute(path), Open::read())
                .and_then(|file| file.take(80).read_to_end(&mut start))
                .is_ok()
            && !start.starts_with(b"#!")
            && !start.lines().next().is_some_and(|line| line.contains(&0))
    }

    /// `path` is where the first argument has been found.
    pub(crate) fn run_program(
        &mut self,
        path: Option<Bytes>,
        arguments: Vec<Bytes>,
        launch: Launch,
    ) -> Result<u8> {
        let program = path.clone().unwrap_or_else(|| arguments[0].clone());
        let process = self.process(&program, arguments);
        let pid = match self.start_program(path.as_deref(), process) {
            Ok(pid) => pid,
            Err(failure) => return self.recover("", Err(failure)),
        };
        if launch == Launch::Replace {
            return Err(self.stand_in_for(pid));
        }
        let status = self.wait_for(pid)?;
        self.report_signal(pid, status);
        Ok(status.code())
    }

    /// No process can become another, so after `exec` the shell stays, passes signals on to the
    /// program, and ends as the program does.
    pub(crate) fn stand_in_for(&mut self, pid: Pid) -> Unwind {
        self.descriptors = Descriptors::default();
        self.traps.enter_subshell(|_| false);
        let is_whole_process = !self.signals.is_in_subshell();
        self.signals.catch(&self.traps, if is_whole_process { traps::TERMINATING } else { 0 });
        loop {
            match self.jobs.wait(Some(pid), None) {
                Ok(Some(Status::Exited(code))) => return Unwind::Exit(code),
                Ok(Some(Status::Signaled(signal))) => return Unwind::Signal(signal),
                Ok(None) => {}
                Err(_) => return Unwind::Exit(127),
            }
            while let Some(signal) = self.signals.pending(&self.traps) {
                if !is_whole_process {
                    return Unwind::Signal(signal);
                }
                self.signals.acknowledge(signal);
                // The program may have ended meanwhile.
                let _ = os::kill(pid, signal);
            }
        }
    }

    /// Waits for a command in the foreground. Traps wait until it has ended.
    pub(crate) fn wait_for(&mut self, pid: Pid) -> Result<Status> {
        loop {
            if let Some(status) =
                self.jobs.wait(Some(pid), None).map_err(|e| io_error(b"wait", &e))?
            {
                self.jobs.forget(pid);
                return Ok(status);
            }
            if let Some(signal) = self.signals.pending(&self.traps)
                && self.traps.action(signal).is_none()
            {
                return Err(Unwind::Signal(signal));
            }
        }
    }

    pub(crate) fn report_signal(&self, pid: Pid, status: Status) {
        match status {
            Status::Exited(_) => {}
            Status::Signaled(signal::TERM) => self.write_stderr(b"Terminated\n"),
            Status::Signaled(signal) => {
                let command = self.current_command.as_deref().map(command_text).unwrap_or_default();
                self.report_death(pid, signal, &command);
            }
        }
    }

    /// Says which signal has ended a command, unless it is one of the usual ways to end one.
    pub(crate) fn report_death(&self, pid: Pid, signal: u8, command: &[u8]) {
        if !matches!(signal, signal::INT | signal::PIPE | signal::TERM) {
            self.warn(&format_args!("{pid:5} {:24}{}", traps::describe(signal), show(command)));
        }
    }

    /// As `strftime`. It asks `date`, so that the shell needs no database of time zones.
    pub(crate) fn format_time(&mut self, format: &[u8], seconds: i64) -> Result<Bytes> {
        let failed = |cause: io::Error| io_error(b"date", &cause);
        let arguments =
            vec![join!("date"), join!("--date=@", decimal(seconds)), join!("+", format)];
        let mut process = self.process(b"/bin/date", arguments);
        let (capture, writer) = Capture::new().map_err(failed)?;
        process.set_descriptor(1, writer);
        process.cwd = "/".into();
        let pid = self.spawn(process).map_err(failed)?;
        if self.wait_for(pid)?.code() != 0 {
            return Err(error!("{seconds}: the time can't be formatted"));
        }
        let mut text = capture.finish().map_err(failed)?;
        text.pop();
        Ok(text)
    }
}
