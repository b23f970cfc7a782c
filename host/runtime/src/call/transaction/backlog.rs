//! Writes to open files that have been accepted, and not carried out yet.
//!
//! A WASI stream's `write` can't wait for a turn, and a loop of `echo` should not pay for one each
//! time. So writes collect here, where those that follow one another are joined. Every turn carries
//! them out first, so nobody can tell.

use std::{collections::VecDeque, sync::Arc};

use bytes::{Bytes, BytesMut};
use parking_lot::Mutex;
use toolcell_sandbox::{Exceeded, PathRules, Savepoint, Transaction};

use super::Open;
use crate::{Error, Result};

/// Writers wait from this many bytes on. It is the size of a file's largest chunk.
const FULL: usize = 256 << 10;

/// A guest can pass [`FULL`] with permits from `check-write` that it has saved up.
const MAX_BYTES: usize = 64 << 20;

/// What a write is charged on top of its bytes, which bounds how many there are.
const OVERHEAD: usize = 2 << 10;

#[derive(Default)]
pub(super) struct Backlog(Mutex<Queue>);

#[derive(Default)]
struct Queue {
    /// The write that is being carried out. It stays here until it is done, since the future that
    /// has begun it may be dropped.
    first: Option<Write<Bytes>>,
    rest: VecDeque<Write<BytesMut>>,
    charged: usize,
}

#[derive(Clone)]
struct Write<B> {
    open: Arc<Open>,
    /// `None` appends.
    offset: Option<u64>,
    bytes: B,
    paths: Option<Arc<PathRules>>,
}

impl Backlog {
    pub(super) fn is_empty(&self) -> bool {
        self.0.lock().charged == 0
    }

    pub(super) fn is_full(&self) -> bool {
        self.0.lock().charged >= FULL
    }

    pub(super) fn has_write_to(&self, open: &Open) -> bool {
        let queue = self.0.lock();
        queue.first.is_some() || queue.rest.iter().any(|write| write.open.is_same_file(open))
    }

    pub(super) fn push(
        &self,
        open: &Arc<Open>,
        offset: Option<u64>,
        bytes: &[u8],
        paths: Option<&Arc<PathRules>>,
    ) -> Result<()> {
        let queue = &mut *self.0.lock();
        if queue.charged > MAX_BYTES {
            let what = "what it has written without waiting";
            return Err(Error::limit(Exceeded::bytes(what, MAX_BYTES as u64, "fixed")));
        }
        queue.charged += bytes.len();
        // Writes to different files may change places.
        if let Some(last) = queue.rest.iter_mut().rfind(|write| write.open.is_same_file(open))
            && last.offset.map(|start| start.saturating_add(last.bytes.len() as u64)) == offset
        {
            last.bytes.extend_from_slice(bytes);
            return Ok(());
        }
        queue.charged += OVERHEAD;
        let open = Arc::clone(open);
        queue.rest.push_back(Write { open, offset, bytes: bytes.into(), paths: paths.cloned() });
        Ok(())
    }

    /// Carries out the oldest write. If the future is dropped, none of that write has happened.
    pub(super) async fn write_first(&self, transaction: &mut Transaction) -> Result<()> {
        let Some(Write { open, offset, bytes, paths }) = self.first() else { return Ok(()) };
        let charged = bytes.len() + OVERHEAD;
        let mut undo = RollBackOnDrop { savepoint: Some(transaction.savepoint()), transaction };
        undo.transaction.fs.confine(paths.as_ref());
        undo.transaction.fs.write_opened(&open.path(), offset, bytes).await?;
        if let Some(savepoint) = undo.savepoint.take() {
            undo.transaction.release(savepoint);
        }
        let mut queue = self.0.lock();
        queue.first = None;
        queue.charged -= charged;
        Ok(())
    }

    fn first(&self) -> Option<Write<Bytes>> {
        let mut queue = self.0.lock();
        if queue.first.is_none() {
            let Write { open, offset, bytes, paths } = queue.rest.pop_front()?;
            queue.first = Some(Write { open, offset, bytes: bytes.freeze(), paths });
        }
        queue.first.clone()
    }
}

struct RollBackOnDrop<'a> {
    transaction: &'a mut Transaction,
    savepoint: Option<Savepoint>,
}

impl Drop for RollBackOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(savepoint) = self.savepoint.take() {
            self.transaction.roll_back(savepoint);
        }
    }
}
