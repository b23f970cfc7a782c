//! The failures that a program may want to add advice to.

use toolcell::{Error, ErrorKind};

/// The source of some [`toolcell::Error`]s of this crate, for a program that explains in its own
/// terms what to do about them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SessionError {
    /// Neither the agent, the run nor the message names a model.
    #[error("the agent `{agent}` has no model; set `model` under [agents.{agent}] in the config")]
    NoModel {
        /// The agent's name.
        agent: String,
    },
    /// There is no such session.
    #[error("there is no session `{session:.200}`")]
    NotFound {
        /// The id that was asked for.
        session: String,
    },
    /// Another process of this machine is running the session.
    #[error("another process is running the session `{session}`; wait for it, or cancel it")]
    RunningElsewhere {
        /// The session's id.
        session: String,
    },
}

impl From<SessionError> for Error {
    fn from(error: SessionError) -> Self {
        let kind = match error {
            SessionError::NoModel { .. } => ErrorKind::Config,
            SessionError::NotFound { .. } => ErrorKind::NotFound,
            SessionError::RunningElsewhere { .. } => ErrorKind::Busy,
        };
        Self::new(kind, error.to_string()).with_source(error)
    }
}
