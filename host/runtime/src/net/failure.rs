//! Why a request failed.

/// The cases are those of the WIT's `http.error`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) enum Failure {
    Denied(String),
    Invalid(String),
    TimedOut(String),
    Limit(String),
    Other(String),
}

impl From<String> for Failure {
    fn from(why: String) -> Self {
        Self::Other(why)
    }
}
