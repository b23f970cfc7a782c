//! Processes and signals.

use std::{
    env,
    ffi::{CStr, OsString, c_char},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    sync::LazyLock,
    time::Duration,
};

use super::{
    exec::{self, Invocation, IoError},
    milliseconds,
    path::{absolute, text},
};
use crate::{Command, Pid, SignalAction, Status, os_string};

/// Nothing can be made in `/dev`, so this never exists.
const REMOVED_DIRECTORY: &CStr = c"/dev/removed";

static CURRENT: LazyLock<Invocation> = LazyLock::new(exec::current);

/// The first thing that a program calls.
pub fn start() {
    // Asking WASI tells the host that this program's paths are absolute, so that it need not guess.
    let cwd = wasip2::cli::environment::initial_cwd();
    if cwd.is_some_and(|cwd| env::set_current_dir(cwd).is_err()) {
        enter_removed_directory();
    }
}

/// After a `chdir` that fails, relative paths would start at `/`, and reach the wrong files.
#[allow(unsafe_code, reason = "`chdir` enters only a directory that exists")]
fn enter_removed_directory() {
    unsafe extern "C" {
        static mut __wasilibc_cwd: *const c_char;
    }
    // SAFETY: there is one thread. The C library only reads this string, and frees only one that
    // an earlier `chdir` has allocated.
    unsafe { __wasilibc_cwd = REMOVED_DIRECTORY.as_ptr() };
}

/// The name that this process is called by, and then its arguments.
pub fn arguments() -> Vec<OsString> {
    CURRENT.argv.iter().cloned().map(os_string).collect()
}

/// The environment that this process has been started with.
pub fn environment() -> Vec<(OsString, OsString)> {
    CURRENT.env.iter().cloned().map(|(name, value)| (os_string(name), os_string(value))).collect()
}

/// The umask that this process has been started with.
pub fn umask() -> u32 {
    CURRENT.umask
}

/// The id of this process.
pub fn id() -> Pid {
    exec::process_ids().0
}

/// The id of the process that has started this one.
pub fn parent_id() -> Pid {
    exec::process_ids().1
}

/// The path by which this program can start itself. Only the shell does that.
pub fn own_program() -> io::Result<PathBuf> {
    Ok("/usr/bin/bash".into())
}

/// Ends this process. `std::process::exit` would lose the code in the sandbox.
pub fn exit(code: u8) -> ! {
    // Whoever cares whether this succeeds has flushed already.
    let _ = io::stdout().flush();
    wasip2::cli::exit::exit_with_code(code);
    unreachable!("the host ends the process")
}

pub(crate) fn spawn(command: Command) -> io::Result<Pid> {
    let bytes = OsString::into_encoded_bytes;
    let cwd = if command.cwd.as_os_str().is_empty() {
        REMOVED_DIRECTORY.to_string_lossy().into()
    } else {
        absolute(&command.cwd)?
    };
    let invocation = Invocation {
        argv: command.arguments.into_iter().map(bytes).collect(),
        env: command.env.into_iter().map(|(name, value)| (bytes(name), bytes(value))).collect(),
        cwd,
        umask: command.umask,
    };
    let descriptors: Vec<_> =
        command.descriptors.iter().map(|(number, open)| (*number, open.handle())).collect();
    let program = text(Path::new(&command.program));
    exec::spawn(&program, &invocation, &descriptors).map_err(|error| match error {
        // The host says what there is instead.
        IoError::NotFound(advice) if !program.contains('/') => {
            io::Error::new(ErrorKind::NotFound, advice)
        }
        other => other.into(),
    })
}

/// Waits for the end of a child, or of any child. Returns `None` if `timeout` has passed, or if a
/// signal has been caught meanwhile. It is an error if there is no such child.
pub fn wait(child: Option<Pid>, timeout: Option<Duration>) -> io::Result<Option<(Pid, Status)>> {
    Ok(exec::wait(child, timeout.map(milliseconds))?.map(|(pid, status)| match status {
        exec::Status::Exited(code) => (pid, Status::Exited(code)),
        exec::Status::Signaled(signal) => (pid, Status::Signaled(signal)),
    }))
}

/// Sends a signal. Signal 0 only checks that the process exists.
pub fn kill(pid: Pid, signal: u8) -> io::Result<()> {
    Ok(exec::kill(pid, signal, false)?)
}

/// Sends a signal to a process, to its children, to theirs, and so on.
pub fn kill_with_descendants(pid: Pid, signal: u8) -> io::Result<()> {
    Ok(exec::kill(pid, signal, true)?)
}

/// Chooses what a signal does to this process. While SIGPIPE is ignored or caught, a write to a
/// pipe without readers fails with `BrokenPipe`.
pub fn set_signal_action(signal: u8, action: SignalAction) {
    let action = match action {
        SignalAction::Default => exec::SignalAction::Default,
        SignalAction::Ignore => exec::SignalAction::Ignore,
        SignalAction::Catch => exec::SignalAction::Catch,
    };
    exec::set_signal_action(signal, action);
}

/// Takes the lowest of the signals that have been caught.
pub fn take_signal() -> Option<u8> {
    exec::take_signal()
}
