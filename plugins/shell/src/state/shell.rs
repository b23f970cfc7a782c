//! The [`Shell`] itself, and its output.

use std::{
    cell::Cell,
    collections::VecDeque,
    fmt::Display,
    io::{ErrorKind, Write},
    path::PathBuf,
    rc::Rc,
};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use toolcell_os::{Pid, signal};

use super::{
    Descriptors, Flag, Options, WorkingDirectory,
    jobs::Jobs,
    traps::{Signals, Traps},
    variables::Variables,
};
use crate::{
    syntax::{Aliases, Command},
    text::{Bytes, Encoding, Text, join, pattern},
    unwind::{Result, Unwind, error, io_error},
};

pub(crate) const DEFAULT_PATH: &str = "/usr/bin:/bin";

pub(crate) type Arguments = Rc<VecDeque<Text>>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Shell {
    pub variables: Variables,
    /// `$0`
    pub name: Text,
    pub positional: Arguments,
    /// What `$BASH_ARGV` shows, the outermost call first.
    pub call_arguments: Vec<Arguments>,
    pub functions: Rc<FxHashMap<Bytes, Function>>,
    pub aliases: Rc<Aliases>,
    pub options: Options,
    pub traps: Traps,
    pub input: Input,
    /// The calls of functions and of `source`, the outermost first.
    pub frames: Rc<Vec<Frame>>,
    pub directory: WorkingDirectory,
    /// What `pushd` has saved, the latest first.
    pub directory_stack: Vec<Text>,
    pub umask: u32,
    pub hashed: Rc<Vec<Hashed>>,
    pub disabled_builtins: Vec<Bytes>,

    /// `$?`
    pub status: u8,
    pub pipe_status: Vec<u8>,
    /// `$_`
    pub last_argument: Text,
    /// `$$`
    pub pid: Pid,
    /// `$BASHPID`
    pub subshell_pid: Pid,
    /// `$!`
    pub last_background: Option<Pid>,
    pub line: u32,
    pub current_command: Option<Rc<Command>>,
    /// The state of the generator behind `$RANDOM`, and its last number.
    pub random: Cell<(Option<u32>, u32)>,
    /// The time at which `$SECONDS` was 0.
    pub started: i64,
    /// How far `getopts` has come within the argument at `$OPTIND`.
    pub getopts_offset: usize,

    pub subshell_depth: u32,
    pub loop_depth: u32,
    /// How many more times `set -x` repeats the first character of `$PS4`.
    pub trace_depth: usize,
    /// True in a condition, where a failure triggers neither `set -e` nor the `ERR` trap.
    pub is_in_condition: bool,
    /// True in the commands of `-c`, `eval`, `source`, a trap or a substitution. Bash leaves those
    /// before it runs the `EXIT` trap.
    pub is_in_text: bool,
    /// The calls and the arguments at the failure by which `set -e` ends the shell. The `EXIT` trap
    /// still sees them.
    pub failed_call: Option<(Rc<Vec<Frame>>, Arguments)>,
    /// While it is false, a background job reads from `/dev/null`.
    pub is_stdin_redirected: bool,
    /// The status of the last command substitution in the current simple command.
    pub substitution_status: Option<u8>,
    /// The arguments of the current simple command that were written as `name=(…)`.
    pub array_arguments: Vec<Bytes>,
    /// `exec` sets it, so that the redirections of the current simple command stay.
    pub keeps_redirections: bool,

    #[serde(skip)]
    pub descriptors: Descriptors,
    #[serde(skip)]
    pub jobs: Jobs,
    #[serde(skip)]
    pub signals: Signals,
}

/// Where the shell's script comes from.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Input {
    /// `-c`
    #[default]
    Argument,
    Stdin,
    File,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Function {
    pub body: Rc<Command>,
    /// The file in which it was defined.
    pub source: Text,
    pub line: u32,
    pub attributes: u16,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Frame {
    pub name: Text,
    pub source: Text,
    pub called_at_line: u32,
    pub is_function: bool,
}

/// A program whose place in the `PATH` is remembered.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Hashed {
    pub name: Bytes,
    pub path: Bytes,
    pub hits: u32,
}

impl Shell {
    pub(crate) fn is(&self, flag: Flag) -> bool {
        self.options.is(flag)
    }

    pub(crate) fn is_in_function(&self) -> bool {
        self.frames.iter().rev().any(|frame| frame.is_function)
    }

    /// The locale is UTF-8 unless it is set to `C`.
    pub(crate) fn encoding(&self) -> Encoding {
        let names = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter();
        match names.filter_map(|name| self.scalar(name)).find(|locale| !locale.is_empty()) {
            Some(locale) if matches!(&locale[..], b"C" | b"POSIX") => Encoding::SingleByte,
            _ => Encoding::Utf8,
        }
    }

    /// `no_case` is the option that makes this kind of pattern ignore case.
    pub(crate) fn pattern_settings(&self, no_case: Option<Flag>) -> pattern::Settings {
        pattern::Settings {
            extglob: self.is(Flag::Extglob),
            ignores_case: no_case.is_some_and(|flag| self.is(flag)),
            encoding: self.encoding(),
        }
    }

    /// `$IFS`
    pub(crate) fn separators(&self) -> Text {
        self.scalar("IFS").unwrap_or_else(|| Text::new(b" \t\n".to_vec()))
    }

    /// The working directory, and then those that `pushd` has saved.
    pub(crate) fn directories(&self) -> Vec<Text> {
        [std::slice::from_ref(&self.directory.logical), &self.directory_stack].concat()
    }

    pub(crate) fn remember_program(&mut self, name: &[u8], path: Bytes, hits: u32) {
        let hashed = Rc::make_mut(&mut self.hashed);
        hashed.retain(|other| other.name != name);
        hashed.push(Hashed { name: name.to_vec(), path, hits });
    }

    pub(crate) fn absolute(&self, path: &[u8]) -> PathBuf {
        self.directory.absolute(path)
    }

    /// Writes to stdout.
    pub(crate) fn print(&self, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let mut stdout =
            self.descriptors.get(1).ok_or_else(|| error!("write error: Bad file descriptor"))?;
        stdout.write_all(bytes).map_err(|cause| {
            if cause.kind() == ErrorKind::BrokenPipe && self.traps.action(signal::PIPE).is_none() {
                return Unwind::Signal(signal::PIPE);
            }
            io_error(b"write error", &cause)
        })
    }

    pub(crate) fn print_line(&self, bytes: &[u8]) -> Result<()> {
        self.print(&join!(bytes, "\n"))
    }

    pub(crate) fn write_stderr(&self, bytes: &[u8]) {
        if let Some(mut stderr) = self.descriptors.get(2) {
            // There is nowhere to report that this has failed.
            let _ = stderr.write_all(bytes);
        }
    }

    /// The file whose commands are running.
    pub(crate) fn source_name(&self) -> &Text {
        self.frames.last().map_or(&self.name, |frame| &frame.source)
    }

    pub(crate) fn warn(&self, message: &dyn Display) {
        self.write_stderr(&join!(
            **self.source_name(),
            format!(": line {}: {message}\n", self.line)
        ));
    }

    /// Reports an [`Unwind::Error`] as the failure of `command`, and returns its status.
    pub(crate) fn recover(&self, command: &str, result: Result<u8>) -> Result<u8> {
        let Err(Unwind::Error(message, status)) = result else { return result };
        let separator = if command.is_empty() { "" } else { ": " };
        self.warn(&format_args!("{command}{separator}{message}"));
        Ok(status)
    }

    /// Reports an [`Unwind::Error`], and makes it end the complete command.
    pub(crate) fn abort(&self, unwind: Unwind) -> Unwind {
        self.report(unwind, self.fail())
    }

    /// As [`Self::abort`], but `set -e` does not apply, as after a fault in `$(( ))`.
    pub(crate) fn abort_arithmetic(&self, unwind: Unwind) -> Unwind {
        self.report(unwind, if self.is(Flag::Posix) { self.fatal() } else { Unwind::Abort(1) })
    }

    /// As [`Self::abort`], but all the commands of `-c` are given up, as after a bad subscript.
    pub(crate) fn abort_input(&self, unwind: Unwind) -> Unwind {
        self.report(
            unwind,
            if self.input == Input::Argument { Unwind::Exit(1) } else { Unwind::Abort(1) },
        )
    }

    /// Reports an [`Unwind::Error`], and returns `consequence` in its place.
    pub(crate) fn report(&self, unwind: Unwind, consequence: Unwind) -> Unwind {
        let Unwind::Error(message, _) = unwind else { return unwind };
        self.warn(&message);
        consequence
    }

    /// Ends the complete command after an error that has been reported.
    pub(crate) fn fail(&self) -> Unwind {
        if self.is(Flag::Posix) || self.is(Flag::Errexit) { self.fatal() } else { Unwind::Abort(1) }
    }

    /// Ends the shell after an error that has been reported, such as an unbound variable.
    pub(crate) fn fatal(&self) -> Unwind {
        let is_top_level = self.input == Input::Argument && self.subshell_depth == 0;
        Unwind::Exit(if is_top_level && !self.is(Flag::Errexit) { 127 } else { 1 })
    }
}
