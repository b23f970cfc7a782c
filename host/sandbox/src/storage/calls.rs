//! Named calls, which happen once however often they are made.

use std::{any::Any, sync::Arc};

use async_trait::async_trait;
use tokio::sync::OwnedMutexGuard;

use crate::Result;

/// What an earlier attempt at a named call has left.
#[derive(Debug, PartialEq, Eq)]
pub enum Recorded {
    /// It began to do something that can't be rolled back, and has no outcome.
    Started,
    /// Its outcome, which was committed with its writes.
    Finished(Vec<u8>),
}

/// An attempt's turn within this process. The next attempt at the same call waits until the last
/// clone is dropped, so a write that can outlive its future should hold one.
#[derive(Clone)]
pub struct CallTurn {
    _guard: Arc<OwnedMutexGuard<()>>,
}

impl CallTurn {
    pub(crate) fn new(guard: OwnedMutexGuard<()>) -> Self {
        Self { _guard: Arc::new(guard) }
    }
}

/// One attempt at a named call. The name is unique within a tenant, and its record is kept for
/// `limits.named_call_ttl`.
///
/// A storage gets its own attempts back as `&dyn CallAttempt`, and may downcast them through [`Any`].
#[async_trait]
pub trait CallAttempt: Any + Send + Sync {
    /// What another attempt has left.
    ///
    /// # Errors
    ///
    /// [`Error::NameReused`](crate::Error::NameReused) if that attempt had a different request.
    async fn recorded(&self) -> Result<Option<Recorded>>;

    /// Records that the call is about to do something that can't be rolled back. Returns false if
    /// this attempt has recorded that already.
    async fn start(&self) -> Result<bool>;

    /// Records the outcome of a call that has nothing else to commit.
    async fn finish(&self, outcome: Vec<u8>) -> Result<()>;
}
