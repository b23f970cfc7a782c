//! What can go wrong. Each message is written for whoever has to act on it, often a model.

use std::{borrow::Cow, fmt, io, time::Duration};

use bytesize::ByteSize;

/// The result of any operation of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. A lone `String` is the path or name concerned.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("`{0}` does not exist")]
    NotFound(String),
    #[error("`{0}` is outside the sandbox, which holds /workspace and /tmp")]
    Outside(String),
    #[error("`{0}` already exists")]
    AlreadyExists(String),
    #[error("`{0}` is not a directory")]
    NotADirectory(String),
    #[error("`{0}` is a directory")]
    IsADirectory(String),
    #[error("the directory `{0}` is not empty")]
    NotEmpty(String),
    #[error("`{path}` is read-only: {why}")]
    ReadOnly { path: String, why: Cow<'static, str> },
    #[error("`{path}` is off limits: {why}")]
    Denied { path: String, why: Cow<'static, str> },
    #[error("`{0}` passes through more than 40 symlinks; they may form a loop")]
    SymlinkLoop(String),
    #[error(
        "`{0}` is not a spill ref, which looks like __tool_chain_spill__/<32 hex digits>.txt or .json; copy it exactly"
    )]
    MalformedRef(String),
    #[error("the spill `{0}` has expired or never existed; run the call that made it again")]
    ExpiredRef(String),
    #[error("there is no sandbox named `{0}`; `toolcell sandbox list` shows them")]
    NoSandbox(String),
    #[error(
        "the sandbox `{0}` has no revision {1}; `toolcell sandbox log {0}` shows those that are kept"
    )]
    NoRevision(String, u64),
    #[error("the sandbox `{0}` has no mounted directory, so it holds no changes for one")]
    NoMount(String),
    /// The request makes no sense as it stands.
    #[error("{0}")]
    Invalid(String),
    /// Someone else changed what the request depends on.
    #[error("{0}")]
    Conflict(String),
    /// A store's backend has failed, and taken no write.
    #[error("{0}")]
    Backend(String),
    /// A key or a value is more than a store's backend can hold.
    #[error("{0}")]
    BackendLimit(String),
    /// A store's backend does not offer the operation.
    #[error("{0}")]
    NotSupported(String),
    /// A store's backend has, or may have, writes of a call that did not commit.
    #[error("{0}")]
    OutcomeUnknown(String),
    /// The bucket can't be reached for now, or has taken this machine for lost.
    #[error("{0}")]
    Unavailable(String),
    /// One request was too large. A smaller one may follow.
    #[error(transparent)]
    TooLarge(Exceeded),
    /// The call as a whole has used more than it may, and must end.
    #[error(transparent)]
    Quota(Exceeded),
    /// Others kept the sandbox for too long.
    #[error(transparent)]
    Busy(Exceeded),
    #[error("the state is damaged: {0}")]
    Damaged(String),
    #[error("the archive is damaged: {0}; copy or export it again")]
    DamagedArchive(String),
    #[error(
        "{what} has format {found}, and this toolcell reads up to {supported}; upgrade toolcell"
    )]
    NewerFormat { what: String, found: u32, supported: u32 },
    #[error(
        "not all has reached the directory: {0}. The sandbox holds the rest: mend that, and run `toolcell sandbox apply`, or drop it with `toolcell sandbox discard`"
    )]
    PartlyApplied(Box<Self>),
    /// The mounted directory failed one operation. The transaction is still sound.
    #[error("`{path}`: {cause}")]
    Host { path: String, cause: io::Error },
    #[error("{what}: {cause}")]
    Io { what: String, cause: io::Error },
    #[error("the state database failed: {0}")]
    Database(rusqlite::Error),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match &error {
            rusqlite::Error::SqliteFailure(code, Some(why))
                if code.extended_code.get() == rusqlite::ffi::SQLITE_CONSTRAINT_TRIGGER =>
            {
                Self::Conflict(why.clone())
            }
            _ => Self::Database(error),
        }
    }
}

impl Error {
    /// For `map_err`: says what an I/O error was about.
    pub(crate) fn io(what: impl fmt::Display) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { what: what.to_string(), cause }
    }

    /// For `map_err`: says which file a damaged object belongs to.
    pub(crate) fn in_file(path: impl fmt::Display) -> impl FnOnce(Self) -> Self {
        move |error| match error {
            Self::Damaged(what) => Self::Damaged(format!(
                "{what}, and `{path}` needs it; write that file again, discard it, or rewind"
            )),
            other => other,
        }
    }

    /// Whether this only says that nothing is at a path.
    pub(crate) fn is_absent(&self) -> bool {
        matches!(self, Self::NotFound(_) | Self::Outside(_) | Self::NotADirectory(_))
    }
}

/// Paths for a message: the first few, and how many more there are.
pub(crate) fn name_some(paths: &[impl fmt::Display]) -> String {
    const NAMED: usize = 20;
    let named = Vec::from_iter(paths.iter().take(NAMED).map(|path| format!("`{path}`"))).join(", ");
    match paths.len().saturating_sub(NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// A limit that was passed, with the config key that sets it.
#[derive(Debug, thiserror::Error)]
#[error("{what} exceeds the limit of {limit} ({key})")]
pub struct Exceeded {
    what: String,
    limit: String,
    key: String,
}

impl Exceeded {
    /// A limit on a number of things.
    pub fn count(what: impl Into<String>, limit: impl fmt::Display, key: &str) -> Self {
        Self { what: what.into(), limit: limit.to_string(), key: key.to_owned() }
    }

    /// A limit on a size.
    pub fn bytes(what: impl Into<String>, limit: u64, key: &str) -> Self {
        match limit {
            ..8192 => Self::count(what, format_args!("{limit} bytes"), key),
            _ => Self::count(what, ByteSize(limit).to_string().replace(".0 ", " "), key),
        }
    }

    /// A limit on a time.
    pub fn time(what: impl Into<String>, limit: Duration, key: &str) -> Self {
        Self::count(what, format_args!("{limit:?}"), key)
    }
}
