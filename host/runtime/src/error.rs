//! The one error type of this crate.

use std::{error, fmt, path::PathBuf, sync::Arc};

use toolcell_sandbox as sandbox;

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in a sentence that names the cause and, where there is one, the fix.
///
/// A call that returns one has changed no file and no store, unless it is
/// [`OutcomeUnknown`](ErrorKind::OutcomeUnknown), or for a named call
/// [`Unavailable`](ErrorKind::Unavailable).
///
/// The message is complete: it includes what its [`source`](error::Error::source) says. A program
/// should not parse it, but ask for the [`kind`](Self::kind) and for the data beside that.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// Boxed, since most errors have none and every `Result` pays for the size of this type.
    details: Option<Box<Details>>,
}

#[derive(Clone, Debug, Default)]
struct Details {
    source: Option<Arc<dyn error::Error + Send + Sync>>,
    limit_key: Option<String>,
    conflicts: Vec<String>,
    remedy: Option<Remedy>,
    /// Stdout and stderr.
    output: Option<Arc<(Vec<u8>, Vec<u8>)>>,
}

/// What a person can do about an [`Error`]. A program words it in terms of its own commands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remedy {
    /// Grant a plugin more.
    Grant {
        /// The plugin's name.
        plugin: String,
        /// The key of its table in the config, such as `hosts`.
        key: String,
        /// What to add to that key.
        value: String,
    },
    /// [Install Python](crate::Host::install_python).
    InstallPython,
    /// [Apply](crate::Sandbox::apply) the changes that a sandbox holds.
    Apply {
        /// The sandbox's name.
        sandbox: String,
    },
    /// Apply the changes that have not reached the directory, or discard them.
    ApplyOrDiscard,
    /// Apply or discard what a sandbox holds before writing to it in another mode, or use another.
    SettleHeld {
        /// The sandbox's name.
        sandbox: String,
    },
    /// Look up the path in a sandbox's [diff](crate::Sandbox::diff).
    ListHeld {
        /// The sandbox's name.
        sandbox: String,
    },
    /// Force the apply to take the sandbox's version, or discard that to keep the host's.
    ForceApply,
    /// [Force](crate::Sandbox::force_rewind) the rewind.
    ForceRewind {
        /// Whether it would replace edits of the user's. If not, it would only leave out files.
        replaces_edits: bool,
    },
    /// Use a sandbox of another name.
    UseAnotherSandbox,
    /// [Import](crate::SandboxBuilder::import_dir) a directory that can't be mounted.
    Import {
        /// The directory.
        dir: PathBuf,
    },
    /// Look up the name among the [sandboxes](crate::Host::sandboxes).
    ListSandboxes,
    /// Look up the id in a sandbox's [log](crate::Sandbox::log).
    ListRevisions {
        /// The sandbox's name.
        sandbox: String,
    },
    /// [Mount](crate::SandboxBuilder::mount) a directory.
    Mount {
        /// The directory.
        path: PathBuf,
    },
    /// Add the file as a [command](crate::HostBuilder::command) and not as a plugin.
    AddCommand,
    /// Add the file as a [plugin](crate::HostBuilder::plugin), which a grant can't do.
    AddPlugin,
    /// Give a package its [policy](crate::Package::policy), which a grant can't do.
    AddPolicy,
    /// Add a directory of the host to those searched for [skills](crate::HostBuilder::skills).
    AddSkills,
    /// Look up a component's [digest](crate::Package::digest), and pin the plugin to it.
    InspectPlugin {
        /// The component's place in a registry, if it has one.
        source: Option<String>,
    },
}

/// Names the command or flag by which the users of a program carry out a remedy.
#[derive(Clone, Copy)]
pub(crate) struct Hints(pub(crate) fn(&Remedy) -> Option<String>);

impl Hints {
    pub(crate) fn command_for(self, remedy: &Remedy) -> Option<String> {
        self.0(remedy)
    }
}

impl Default for Hints {
    fn default() -> Self {
        Self(|_| None)
    }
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
    /// A service that holds the state or runs the sessions can't be reached for now. Trying again is safe: a named call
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
    /// Makes an error, for code of yours that toolcell calls, such as a model.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), details: None }
    }

    /// Keeps the error that caused this one. The message should already say what `source` does.
    #[must_use]
    pub fn with_source(self, source: impl error::Error + Send + Sync + 'static) -> Self {
        self.with_boxed_source(Box::new(source))
    }

    pub(crate) fn with_boxed_source(mut self, source: Box<dyn error::Error + Send + Sync>) -> Self {
        self.details.get_or_insert_default().source = Some(source.into());
        self
    }

    /// Says what a person can do about the error.
    #[must_use]
    pub fn with_remedy(mut self, remedy: Remedy) -> Self {
        self.details.get_or_insert_default().remedy = Some(remedy);
        self
    }

    /// What kind of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The config key of the limit that was passed, such as `limits.memory`. A limit that the config
    /// does not set is named in words, such as `fixed` or `the caller's timeout`.
    pub fn limit_key(&self) -> Option<&str> {
        self.details.as_ref()?.limit_key.as_deref()
    }

    /// The paths that a [`Conflict`](ErrorKind::Conflict) over files is about.
    pub fn conflicts(&self) -> &[String] {
        self.details.as_ref().map_or(&[], |details| &details.conflicts)
    }

    /// What a person can do about the error, if toolcell knows.
    pub fn remedy(&self) -> Option<&Remedy> {
        self.details.as_ref()?.remedy.as_ref()
    }

    /// What a command had written to stdout when it was stopped.
    pub fn stdout(&self) -> &[u8] {
        self.output().map_or(&[], |(stdout, _)| stdout)
    }

    /// What a command had written to stderr when it was stopped.
    pub fn stderr(&self) -> &[u8] {
        self.output().map_or(&[], |(_, stderr)| stderr)
    }

    fn output(&self) -> Option<&(Vec<u8>, Vec<u8>)> {
        self.details.as_ref()?.output.as_deref()
    }

    pub(crate) fn with_output(mut self, stdout: Vec<u8>, stderr: Vec<u8>) -> Self {
        self.details.get_or_insert_default().output = Some(Arc::new((stdout, stderr)));
        self
    }

    /// Keeps stdout and stderr, and quotes them in the message too, which is all that a model gets.
    pub(crate) fn quoting_output(mut self, (stdout, stderr): (Vec<u8>, Vec<u8>)) -> Self {
        for (name, bytes) in [("stdout", &stdout), ("stderr", &stderr)] {
            if !bytes.is_empty() {
                self.message += &format!("\nIts {name} until then:\n{}", excerpt(bytes).trim_end());
            }
        }
        self.with_output(stdout, stderr)
    }

    pub(crate) fn config(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    pub(crate) fn plugin(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Plugin, message)
    }

    pub(crate) fn denied(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Denied, message)
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// A failure of the disk. `what` says what could not be done.
    pub(crate) fn io(what: impl fmt::Display, cause: std::io::Error) -> Self {
        Self::new(ErrorKind::Storage, format!("{what}: {cause}")).with_source(cause)
    }

    pub(crate) fn limit(exceeded: sandbox::Exceeded) -> Self {
        Self::exceeded(ErrorKind::Limit, &exceeded)
    }

    pub(crate) fn exceeded(kind: ErrorKind, exceeded: &sandbox::Exceeded) -> Self {
        let mut error = Self::new(kind, exceeded.to_string());
        error.details.get_or_insert_default().limit_key = Some(exceeded.key().into());
        error
    }

    pub(crate) fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// Replaces the message, and keeps the kind and the data.
    pub(crate) fn reworded(self, message: String) -> Self {
        Self { message, ..self }
    }

    /// Puts what the error is about in front of its message.
    pub(crate) fn about(self, subject: impl fmt::Display) -> Self {
        let message = format!("{subject}: {}", self.message);
        self.reworded(message)
    }

    /// Says that what failed to commit has changed nothing, if that is certain.
    pub(crate) fn uncommitted(self, what: impl fmt::Display) -> Self {
        match self.kind {
            ErrorKind::OutcomeUnknown => self.about(format_args!("{what} did not commit")),
            ErrorKind::Unavailable => self.about(format_args!("{what} did not finish")),
            _ => self.about(format_args!("{what} changed nothing")),
        }
    }
}

/// The start and the end of a long text, or all of a short one.
fn excerpt(bytes: &[u8]) -> String {
    const END: usize = 6 << 10;
    let text = String::from_utf8_lossy;
    match bytes.len().checked_sub(2 * END) {
        None | Some(0) => text(bytes).into_owned(),
        Some(cut) => {
            format!(
                "{}\n[{cut} bytes are left out]\n{}",
                text(&bytes[..END]),
                text(&bytes[END + cut..])
            )
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl error::Error for Error {
    fn source(&self) -> Option<&(dyn error::Error + 'static)> {
        Some(self.details.as_ref()?.source.as_deref()?)
    }
}

impl From<sandbox::Error> for Error {
    fn from(error: sandbox::Error) -> Self {
        use sandbox::Error::*;
        let kind = kind_of(&error);
        let mut plain = Self::new(kind, error.to_string());
        if !error.paths().is_empty() {
            plain.details.get_or_insert_default().conflicts = error.paths().to_vec();
        }
        match error {
            TooLarge(exceeded) | Quota(exceeded) | Busy(exceeded) => {
                Self::exceeded(kind, &exceeded)
            }
            NoSandbox(_) => plain.with_remedy(Remedy::ListSandboxes),
            NoRevision(sandbox, _) => plain.with_remedy(Remedy::ListRevisions { sandbox }),
            HeldInOtherMode { sandbox, .. } => plain.with_remedy(Remedy::SettleHeld { sandbox }),
            NotHeld { sandbox, .. } => plain.with_remedy(Remedy::ListHeld { sandbox }),
            ApplyConflict { .. } => plain.with_remedy(Remedy::ForceApply),
            RewindConflict { paths, .. } => {
                plain.with_remedy(Remedy::ForceRewind { replaces_edits: !paths.is_empty() })
            }
            SandboxMismatch { .. } => plain.with_remedy(Remedy::UseAnotherSandbox),
            MountNotShared { dir } => plain.with_remedy(Remedy::Import { dir }),
            PartlyApplied(cause) => {
                plain.with_remedy(Remedy::ApplyOrDiscard).with_source(Self::from(*cause))
            }
            Host { cause, .. } | Io { cause, .. } => plain.with_source(cause),
            InsideCall(_) => Self::new(kind, format!("{plain}; use `NativeCall::call`")),
            InsideHook(_) => Self::new(kind, format!("{plain}; check `Context::outer_call` first")),
            database @ Database(_) => plain.with_source(database),
            _ => plain,
        }
    }
}

fn kind_of(error: &sandbox::Error) -> ErrorKind {
    use sandbox::Error::*;
    match error {
        NotFound(_) | Outside(_) | ExpiredRef(_) | NoSandbox(_) | NoRevision(..) => {
            ErrorKind::NotFound
        }
        NoMount(_) | NotSupported(_) => ErrorKind::NotSupported,
        Backend(_) => ErrorKind::Backend,
        OutcomeUnknown(_) => ErrorKind::OutcomeUnknown,
        AlreadyExists(_) => ErrorKind::AlreadyExists,
        ReadOnly { .. } | Denied { .. } => ErrorKind::Denied,
        NotADirectory(_)
        | IsADirectory(_)
        | NotEmpty(_)
        | SymlinkLoop(_)
        | MalformedRef(_)
        | Invalid(_)
        | SandboxMismatch { .. }
        | NotHeld { .. }
        | MountNotShared { .. }
        | InsideCall(_)
        | InsideHook(_)
        | NameReused(_) => ErrorKind::Invalid,
        Conflict(_)
        | WriteConflict { .. }
        | ApplyConflict { .. }
        | RewindConflict { .. }
        | HeldInOtherMode { .. }
        | TenantNotEmpty(_) => ErrorKind::Conflict,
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
    }
}
