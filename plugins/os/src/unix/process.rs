//! Processes and signals.

use std::{
    env,
    ffi::OsString,
    fs, io,
    os::{fd::AsRawFd, unix::process::CommandExt},
    path::PathBuf,
    process,
    sync::atomic::{AtomicU64, Ordering},
    thread,
    time::{Duration, Instant},
};

use super::{check, descriptor};
use crate::{Command, Pid, SignalAction, Status, signal};

/// A bit for each signal that has been caught and not yet taken.
static CAUGHT: AtomicU64 = AtomicU64::new(0);

/// The first thing that a program calls.
pub fn start() {
    descriptor::note_inherited();
    // Rust's runtime ignores it.
    set_signal_action(signal::PIPE, SignalAction::Default);
}

/// The name that this process is called by, and then its arguments.
pub fn arguments() -> Vec<OsString> {
    env::args_os().collect()
}

/// The environment that this process has been started with.
pub fn environment() -> Vec<(OsString, OsString)> {
    env::vars_os().collect()
}

/// The umask that this process has been started with.
pub fn umask() -> u32 {
    // SAFETY: `umask` can't fail.
    unsafe {
        let umask = libc::umask(0);
        libc::umask(umask);
        umask
    }
}

/// The id of this process.
pub fn id() -> Pid {
    process::id()
}

/// The id of the process that has started this one.
pub fn parent_id() -> Pid {
    std::os::unix::process::parent_id()
}

/// The path by which this program can start itself.
pub fn own_program() -> io::Result<PathBuf> {
    env::current_exe()
}

/// Ends this process. `std::process::exit` would lose the code in the sandbox.
pub fn exit(code: u8) -> ! {
    process::exit(code.into())
}

pub(crate) fn spawn(command: Command) -> io::Result<Pid> {
    let Command { program, arguments, cwd, env, umask, descriptors } = command;
    let table: Vec<_> =
        descriptors.iter().map(|(number, open)| (*number as libc::c_int, open.raw())).collect();
    let mut child = process::Command::new(program);
    if let Some((name, rest)) = arguments.split_first() {
        child.arg0(name).args(rest);
    }
    // The child enters this directory, and finds it gone.
    let mut removed = None;
    if cwd.as_os_str().is_empty() {
        let open = removed.insert(fs::File::open(tempfile::tempdir()?)?);
        child.current_dir(format!("/proc/self/fd/{}", open.as_raw_fd()));
    } else {
        child.current_dir(cwd);
    }
    child.env_clear().envs(env);
    let arrange = move || {
        // SAFETY: these calls are allowed between `fork` and `exec`.
        unsafe {
            libc::umask(umask);
            for number in 0..3 {
                libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            for (number, open) in &table {
                check(libc::dup2(*open, *number))?;
            }
        }
        Ok(())
    };
    // `Command` reports a failure through a pipe, which must not get a number in the table.
    let _low_numbers: Vec<_> = (0..64).filter_map(|_| fs::File::open("/").ok()).collect();
    // SAFETY: see above.
    Ok(unsafe { child.pre_exec(arrange) }.spawn()?.id())
}

/// Waits for the end of a child, or of any child. Returns `None` if `timeout` has passed, or if a
/// signal has been caught meanwhile. It is an error if there is no such child.
pub fn wait(child: Option<Pid>, timeout: Option<Duration>) -> io::Result<Option<(Pid, Status)>> {
    let started = Instant::now();
    let caught = CAUGHT.load(Ordering::SeqCst);
    let flags = if timeout.is_some() { libc::WNOHANG } else { 0 };
    loop {
        let mut status = 0;
        let wanted = child.map_or(-1, |pid| pid as libc::pid_t);
        // SAFETY: `status` outlives the call.
        match check(unsafe { libc::waitpid(wanted, &mut status, flags) }) {
            Ok(0) => {}
            Ok(pid) if libc::WIFSIGNALED(status) => {
                return Ok(Some((pid as Pid, Status::Signaled(libc::WTERMSIG(status) as u8))));
            }
            Ok(pid) => {
                return Ok(Some((pid as Pid, Status::Exited(libc::WEXITSTATUS(status) as u8))));
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Ok(None),
            Err(error) => return Err(error),
        }
        if Some(started.elapsed()) >= timeout || CAUGHT.load(Ordering::SeqCst) != caught {
            return Ok(None);
        }
        thread::sleep(Duration::from_millis(1));
    }
}

/// Sends a signal. Signal 0 only checks that the process exists.
pub fn kill(pid: Pid, signal: u8) -> io::Result<()> {
    // A native test must reach no process but those that it has started.
    if !is_in_own_session(pid) {
        return Err(io::Error::from_raw_os_error(libc::ESRCH));
    }
    // SAFETY: `kill` takes no pointers.
    check(unsafe { libc::kill(pid as libc::pid_t, signal.into()) })?;
    Ok(())
}

fn is_in_own_session(pid: Pid) -> bool {
    let Ok(pid @ 1..) = libc::pid_t::try_from(pid) else { return false };
    // SAFETY: `getsid` takes no pointers.
    unsafe { libc::getsid(pid) == libc::getsid(0) }
}

/// Sends a signal to a process, to its children, to theirs, and so on.
pub fn kill_with_descendants(pid: Pid, signal: u8) -> io::Result<()> {
    let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children"));
    kill(pid, signal)?;
    for child in children.unwrap_or_default().split_whitespace().filter_map(|id| id.parse().ok()) {
        // It may have ended meanwhile.
        let _ = kill_with_descendants(child, signal);
    }
    Ok(())
}

/// Chooses what a signal does to this process. While SIGPIPE is ignored or caught, a write to a
/// pipe without readers fails with `BrokenPipe`.
pub fn set_signal_action(signal: u8, action: SignalAction) {
    extern "C" fn note(signal: libc::c_int) {
        CAUGHT.fetch_or(1 << (signal % 64), Ordering::SeqCst);
    }
    // SAFETY: zeros are a valid `sigaction`, and the handler only touches an atomic.
    unsafe {
        let mut wanted: libc::sigaction = std::mem::zeroed();
        wanted.sa_sigaction = match action {
            SignalAction::Default => libc::SIG_DFL,
            SignalAction::Ignore => libc::SIG_IGN,
            SignalAction::Catch => note as extern "C" fn(libc::c_int) as usize,
        };
        libc::sigaction(signal.into(), &wanted, std::ptr::null_mut());
    }
}

/// Takes the lowest of the signals that have been caught.
pub fn take_signal() -> Option<u8> {
    let signal = CAUGHT.load(Ordering::SeqCst).trailing_zeros();
    let bit = 1_u64.checked_shl(signal)?;
    CAUGHT.fetch_and(!bit, Ordering::SeqCst);
    Some(signal as u8)
}
