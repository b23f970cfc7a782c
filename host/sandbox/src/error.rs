//! What can go wrong. Each message is written for whoever has to act on it, often a model.

use std::{borrow::Cow, fmt, io, path::PathBuf, time::Duration};

use bytesize::ByteSize;

/// The result of any operation of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed.
///
/// A lone `String` is the path or name concerned, unless it is the whole message. No message names
/// a command or a flag: a front end adds its own hint from the variant's data.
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
    #[error("there is no sandbox named `{0}`")]
    NoSandbox(String),
    #[error("the sandbox `{0}` has no revision {1}")]
    NoRevision(String, u64),
    #[error("the sandbox `{0}` has no mounted directory, so it holds no changes for one")]
    NoMount(String),
    /// The request makes no sense as it stands.
    #[error("{0}")]
    Invalid(String),
    /// Someone else changed what the request depends on.
    #[error("{0}")]
    Conflict(String),
    /// A write overlaps what somebody else has done to the files at `paths`.
    #[error("{message}")]
    WriteConflict { paths: Vec<String>, message: String },
    /// An apply that is not forced would overwrite the user's changes.
    #[error(
        "{} changed on the host too, and the changes overlap, so nothing was written",
        name_some(paths)
    )]
    ApplyConflict { paths: Vec<String> },
    /// A rewind that is not forced would overwrite the user's changes at `paths`, or can't bring
    /// back the files `not_kept`.
    #[error("{}", describe_rewind(paths, not_kept))]
    RewindConflict { paths: Vec<String>, not_kept: Vec<String> },
    #[error(
        "the sandbox `{sandbox}` holds changes to {held} path(s), so it can't be written to in another mode"
    )]
    HeldInOtherMode { sandbox: String, held: u64 },
    /// The sandbox of that name has another project or mount than the one asked for.
    #[error("the sandbox `{sandbox}` {why}")]
    SandboxMismatch { sandbox: String, why: String },
    #[error("the sandbox `{sandbox}` holds no change at `{path}`")]
    NotHeld { sandbox: String, path: String },
    #[error("other machines can't see {}, so a cluster can't mount it", dir.display())]
    MountNotShared { dir: PathBuf },
    #[error("the sandbox `{0}` can't be entered from inside one of its calls")]
    InsideCall(String),
    #[error("the sandbox `{0}` can't be changed while one of its calls waits for this hook")]
    InsideHook(String),
    #[error(
        "the name `{0}` was given to a call with another sandbox, tool or arguments; use a new name"
    )]
    NameReused(String),
    #[error("the tenant `{0}` has made a sandbox meanwhile; remove it again")]
    TenantNotEmpty(String),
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
    /// The storage can't be reached for now, or has taken this machine for lost.
    #[error("{0}")]
    Unavailable(String),
    /// One request was too large. The call may go on with a smaller one.
    #[error(transparent)]
    TooLarge(Exceeded),
    /// The call as a whole has used more than it may, and must end.
    #[error(transparent)]
    Quota(Exceeded),
    /// Others have kept the sandbox locked for too long.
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
    #[error("not all has reached the directory: {0}. The sandbox holds the rest")]
    PartlyApplied(#[source] Box<Self>),
    /// The mounted directory failed one operation. The transaction is still sound.
    #[error("`{path}`: {cause}")]
    Host {
        path: String,
        #[source]
        cause: io::Error,
    },
    #[error("{what}: {cause}")]
    Io {
        what: String,
        #[source]
        cause: io::Error,
    },
    #[error("the state database failed: {0}")]
    Database(#[source] Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// The paths at which a write, an apply or a rewind conflicts. It is empty for any other error.
    pub fn paths(&self) -> &[String] {
        match self {
            Self::WriteConflict { paths, .. }
            | Self::ApplyConflict { paths }
            | Self::RewindConflict { paths, .. } => paths,
            _ => &[],
        }
    }

    /// The limit that was exceeded, if that is what went wrong.
    pub fn limit(&self) -> Option<&Exceeded> {
        match self {
            Self::TooLarge(exceeded) | Self::Quota(exceeded) | Self::Busy(exceeded) => {
                Some(exceeded)
            }
            _ => None,
        }
    }

    /// A [`Self::WriteConflict`] whose message is the paths' names followed by `what`.
    pub(crate) fn write_conflict(paths: &[impl fmt::Display], what: impl fmt::Display) -> Self {
        Self::WriteConflict {
            paths: to_strings(paths),
            message: format!("{} {what}", name_some(paths)),
        }
    }

    /// For `map_err`: says what an I/O error was about.
    pub fn io(what: impl fmt::Display) -> impl FnOnce(io::Error) -> Self {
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

    /// Whether the error only says that nothing is at a path.
    pub(crate) fn is_absent(&self) -> bool {
        matches!(self, Self::NotFound(_) | Self::Outside(_) | Self::NotADirectory(_))
    }
}

/// Names the first few paths for a message, and says how many more there are.
pub(crate) fn name_some(paths: &[impl fmt::Display]) -> String {
    const NAMED: usize = 20;
    let named =
        paths.iter().take(NAMED).map(|path| format!("`{path}`")).collect::<Vec<_>>().join(", ");
    match paths.len().saturating_sub(NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

pub(crate) fn to_strings(paths: &[impl fmt::Display]) -> Vec<String> {
    paths.iter().map(ToString::to_string).collect()
}

fn describe_rewind(paths: &[String], not_kept: &[String]) -> String {
    let mut reasons = Vec::new();
    if !paths.is_empty() {
        reasons.push(format!(
            "{} changed on the host since, and that overlaps what is to be taken back, so nothing was rewound",
            name_some(paths)
        ));
    }
    if !not_kept.is_empty() {
        reasons.push(format!(
            "the history has not kept {} (limits.history_copy), so nothing was rewound",
            name_some(not_kept)
        ));
    }
    reasons.join(". Also, ")
}

/// A limit that was exceeded, with the config key that sets it.
#[derive(Debug, thiserror::Error)]
#[error("{what} exceeds the limit of {limit} ({key})")]
pub struct Exceeded {
    what: String,
    limit: String,
    key: String,
}

impl Exceeded {
    /// The config key that sets the limit, such as `limits.sandbox_size`, or `fixed` if none does.
    pub fn key(&self) -> &str {
        &self.key
    }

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
