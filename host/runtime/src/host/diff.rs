//! The changes between two states of a sandbox.

use futures_util::{Stream, future::BoxFuture, stream};
use toolcell_sandbox::{self as sandbox, FileDiff};

use crate::Result;

/// The changes between two states of a workspace. `/tmp` is left out.
///
/// It reads one file at a time, and keeps old content from being collected while it lives.
#[derive(Debug)]
pub struct Diff(pub(super) sandbox::Diff);

impl Diff {
    /// The next change, in path order. Together their patches are one that `git apply` takes.
    #[expect(clippy::should_implement_trait, reason = "it returns a future")]
    pub fn next(&mut self) -> BoxFuture<'_, Result<Option<FileDiff>>> {
        Box::pin(async move { Ok(self.0.next().await?) })
    }

    /// The changes that are left, as a stream.
    pub fn into_stream(self) -> impl Stream<Item = Result<FileDiff>> + Send + Unpin {
        Box::pin(stream::try_unfold(self, |mut diff| async move {
            Ok(diff.next().await?.map(|file| (file, diff)))
        }))
    }
}
