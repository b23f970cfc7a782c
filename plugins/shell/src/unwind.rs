//! The ways in which a command can end other than by running to its end.

pub(crate) type Result<T> = std::result::Result<T, Unwind>;

pub(crate) enum Unwind {
    /// Leaves this many loops, with this status.
    Break(u32, u8),
    /// Goes on with the loop that is this many levels out.
    Continue(u32),
    Return(u8),
    /// Ends the shell, or the subshell.
    Exit(u8),
    /// As `Exit`, but `command` catches it. In POSIX mode, some errors of special builtins do this.
    Fatal(u8),
    /// Ends the shell, or the subshell, as if by this signal.
    Signal(u8),
    /// Gives up the complete command, after an error that has been reported. A subshell ends.
    Abort(u8),
    /// An error that has not been reported yet, and its status. A builtin, `(( ))` or a redirection
    /// that meets it fails, and anywhere else it becomes an `Abort`.
    Error(Box<str>, u8),
}

/// An [`Unwind::Error`] with status 1.
macro_rules! error {
    ($($message:tt)+) => { $crate::unwind::Unwind::Error(format!($($message)+).into(), 1) };
}

/// An [`Unwind::Error`] with status 2, which is for a command that is used wrongly.
macro_rules! misuse {
    ($($message:tt)+) => { $crate::unwind::Unwind::Error(format!($($message)+).into(), 2) };
}

pub(crate) use {error, misuse};

/// The error for a failed system call about `subject`.
pub(crate) fn io_error(subject: &[u8], cause: &std::io::Error) -> Unwind {
    error!("{}: {}", crate::text::show(subject), toolcell_os::describe(cause))
}
