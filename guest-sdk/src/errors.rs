//! The WIT error types. They are written out because generated ones display as their `Debug`,
//! and these messages are meant to reach a model as they are.

/// Why an operation of [`fs`](crate::fs) failed, with a sentence that says so.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
#[expect(missing_docs, reason = "wit/fs.wit explains the cases")]
pub enum FsError {
    NotFound(String),
    AlreadyExists(String),
    NotADirectory(String),
    IsADirectory(String),
    NotEmpty(String),
    ReadOnly(String),
    Denied(String),
    Invalid(String),
    SymlinkLoop(String),
    Limit(String),
    MalformedRef(String),
    ExpiredRef(String),
    Other(String),
}

/// Why an operation of [`spill`](crate::spill) failed, with a sentence that says so.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
#[expect(missing_docs, reason = "wit/spill.wit explains the cases")]
pub enum SpillError {
    MalformedRef(String),
    ExpiredRef(String),
    Limit(String),
    Other(String),
}

/// Why an operation of [`store`](crate::store) failed, with a sentence that says so.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
#[expect(missing_docs, reason = "wit/store.wit explains the cases")]
pub enum StoreError {
    Denied(String),
    Invalid(String),
    Limit(String),
    Conflict(String),
    NotSupported(String),
    Other(String),
}

/// Why a command of [`exec`](crate::exec) did not run to its end, with a sentence that says so.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
#[expect(missing_docs, reason = "wit/exec.wit explains the cases")]
pub enum ExecError {
    NotFound(String),
    Denied(String),
    Invalid(String),
    TimedOut(String),
    Failed(String),
    Other(String),
}

/// Why a call through [`tools`](crate::tools) failed, with a sentence that says so.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
#[expect(missing_docs, reason = "wit/tools.wit explains the cases")]
pub enum ToolsError {
    NotFound(String),
    Denied(String),
    InvalidArguments(String),
    Failed(String),
    Other(String),
}

/// Why an operation on a descriptor or a process of [`exec`](crate::exec) failed, with a sentence
/// that says so.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
#[expect(missing_docs, reason = "wit/exec.wit explains the cases")]
pub enum IoError {
    NotFound(String),
    AlreadyExists(String),
    NotADirectory(String),
    IsADirectory(String),
    SymlinkLoop(String),
    Denied(String),
    BadDescriptor(String),
    BrokenPipe(String),
    NotSeekable(String),
    NoSuchProcess(String),
    Other(String),
}
