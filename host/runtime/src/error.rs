//! The one error type of this crate.

use toolcell_sandbox as sandbox;

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in a sentence that names the cause and, where there is one, the fix.
///
/// A call that returns one has changed no file and no store, unless it is
/// [`OutcomeUnknown`](ErrorKind::OutcomeUnknown), or for a named call
/// [`Unavailable`](ErrorKind::Unavailable).
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The kinds of [`Error`] that a program may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The configuration can't be used.
    Config,
    /// A plugin, a command or a skill can't be loaded.
    Plugin,
    /// No tool has that name.
    UnknownTool,
    /// The arguments don't fit the tool.
    InvalidArguments,
    /// The tool ran, and reported a failure.
    Tool,
    /// The tool crashed, or broke the contract.
    Trap,
    /// The tool ran out of time.
    Timeout,
    /// Some other limit was passed.
    Limit,
    /// The wait for the sandbox, or for room to run, took too long. Trying again is safe.
    Busy,
    /// Someone else changed what the operation depends on.
    Conflict,
    /// A named call had begun to use the network, and its outcome is unknown.
    Interrupted,
    /// A cluster's bucket or Temporal can't be reached for now. Trying again is safe: a named call
    /// may have committed, and then returns its outcome.
    Unavailable,
    /// A store's backend failed, or can't be loaded.
    Backend,
    /// A store's backend has, or may have, the writes of a call whose files were rolled back. In a
    /// cluster, also: the bucket has not confirmed the commit of a call without a name.
    OutcomeUnknown,
    /// A model's provider failed, or refused the request.
    Model,
    /// A request is more than its model's context holds.
    ContextFull,
    /// The operation is not allowed.
    Denied,
    /// There is no such sandbox, revision, file, skill, session or attachment.
    NotFound,
    /// This kind of sandbox or store can't do that.
    NotSupported,
    /// There is such a sandbox, file or session already.
    AlreadyExists,
    /// The request makes no sense as it stands.
    Invalid,
    /// The state directory, a mounted one or an archive failed, is damaged, or is of a newer format.
    Storage,
}

impl ErrorKind {
    /// Its name, such as `not_found`, which is also the HTTP API's.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Config => "config",
            Self::Plugin => "plugin",
            Self::UnknownTool => "unknown_tool",
            Self::InvalidArguments => "invalid_arguments",
            Self::Tool => "tool",
            Self::Trap => "trap",
            Self::Timeout => "timeout",
            Self::Limit => "limit",
            Self::Busy => "busy",
            Self::Conflict => "conflict",
            Self::Interrupted => "interrupted",
            Self::Unavailable => "unavailable",
            Self::Backend => "backend",
            Self::OutcomeUnknown => "outcome_unknown",
            Self::Model => "model",
            Self::ContextFull => "context_full",
            Self::Denied => "denied",
            Self::NotFound => "not_found",
            Self::NotSupported => "not_supported",
            Self::AlreadyExists => "already_exists",
            Self::Invalid => "invalid",
            Self::Storage => "storage",
        }
    }
}

impl Error {
    /// For code of yours that toolcell calls, such as a model or the storage of threads.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// What kind of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn limit(exceeded: sandbox::Exceeded) -> Self {
        Self::new(ErrorKind::Limit, exceeded.to_string())
    }

    pub(crate) fn config(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    /// Says that what failed to commit has changed nothing, if that is certain.
    pub(crate) fn uncommitted(self, what: impl std::fmt::Display) -> Self {
        match self.kind {
            ErrorKind::OutcomeUnknown => self.about(format_args!("{what} did not commit")),
            ErrorKind::Unavailable => self.about(format_args!("{what} did not finish")),
            _ => self.about(format_args!("{what} changed nothing")),
        }
    }

    /// Puts what the error is about in front of it.
    pub(crate) fn about(self, subject: impl std::fmt::Display) -> Self {
        Self::new(self.kind, format!("{subject}: {}", self.message))
    }
}

#[doc(hidden)]
impl From<sandbox::Error> for Error {
    fn from(error: sandbox::Error) -> Self {
        use sandbox::Error::*;
        let kind = match &error {
            NotFound(_) | Outside(_) | ExpiredRef(_) | NoSandbox(_) | NoRevision(..) => {
                ErrorKind::NotFound
            }
            NoMount(_) | NotSupported(_) => ErrorKind::NotSupported,
            Backend(_) => ErrorKind::Backend,
            OutcomeUnknown(_) => ErrorKind::OutcomeUnknown,
            AlreadyExists(_) => ErrorKind::AlreadyExists,
            ReadOnly { .. } | Denied { .. } => ErrorKind::Denied,
            NotADirectory(_) | IsADirectory(_) | NotEmpty(_) | SymlinkLoop(_) | MalformedRef(_)
            | Invalid(_) => ErrorKind::Invalid,
            Conflict(_) => ErrorKind::Conflict,
            TooLarge(_) | Quota(_) | BackendLimit(_) => ErrorKind::Limit,
            Unavailable(_) => ErrorKind::Unavailable,
            Busy(_) => ErrorKind::Busy,
            Damaged(_)
            | DamagedArchive(_)
            | PartlyApplied(_)
            | NewerFormat { .. }
            | Host { .. }
            | Io { .. }
            | Database(_) => ErrorKind::Storage,
        };
        Self::new(kind, error.to_string())
    }
}

/// "; did you mean `x`?" for the nearest of `known`, or nothing if none is near.
pub fn suggestion<'a>(unknown: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let unknown: String = unknown.chars().take(100).flat_map(char::to_lowercase).collect();
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(&unknown, name), name));
    let best =
        scored.filter(|(score, _)| *score > 0.8).max_by(|one, other| one.0.total_cmp(&other.0));
    best.map(|(_, name)| format!("; did you mean `{name}`?")).unwrap_or_default()
}
