//! Named calls, which happen once however often they are made.

use std::sync::Arc;

use crate::{
    Result,
    storage::{CallAttempt, CallTurn, Recorded},
};

/// One attempt at a named call. Other attempts in this process wait until its last clone is dropped.
#[derive(Clone)]
pub struct CallName {
    attempt: Arc<dyn CallAttempt>,
    _turn: CallTurn,
}

impl CallName {
    pub(crate) fn new(attempt: Arc<dyn CallAttempt>, turn: CallTurn) -> Self {
        Self { attempt, _turn: turn }
    }

    pub(crate) fn attempt(&self) -> &dyn CallAttempt {
        &*self.attempt
    }

    /// What an earlier attempt has left.
    ///
    /// # Errors
    ///
    /// [`Error::NameReused`](crate::Error::NameReused) if the name was given to a different call.
    pub async fn recorded(&self) -> Result<Option<Recorded>> {
        self.attempt.recorded().await
    }

    /// Records that the call is about to do something that can't be rolled back. Returns false if
    /// that was recorded already.
    pub async fn start(&self) -> Result<bool> {
        self.attempt.start().await
    }

    /// Records the outcome of a call that has nothing else to commit.
    pub async fn finish(&self, outcome: Vec<u8>) -> Result<()> {
        self.attempt.finish(outcome).await
    }
}
