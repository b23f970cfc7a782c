//! Reading a file or a spill that is too large to hold at once.

use std::{fmt, ops::Range};

use futures_util::{Stream, future::BoxFuture, stream};
use toolcell_sandbox::{SpillRef, Spills};

use crate::{
    Result,
    call::{SharedTransaction, bytes_out},
    host::Host,
};

/// The most bytes in one item of a stream.
const CHUNK_SIZE: u64 = 256 << 10;

/// An open file or spill. It comes from [`Files::open`](crate::Files::open) or
/// [`Spills::open`](crate::Spills::open).
pub struct Reader {
    host: Host,
    source: Source,
    size: u64,
}

enum Source {
    File(SharedTransaction, String),
    Spill(Spills, SpillRef),
}

impl Reader {
    pub(super) fn of_file(
        host: &Host,
        transaction: SharedTransaction,
        path: &str,
        size: u64,
    ) -> Self {
        Self { host: host.clone(), source: Source::File(transaction, path.into()), size }
    }

    pub(super) async fn of_spill(host: &Host, spill: SpillRef) -> Result<Self> {
        let spills = host.services.state.spills(&host.principal.tenant);
        let size = spills.read_bytes(&spill, 0, 0).await?.size;
        Ok(Self { host: host.clone(), source: Source::Spill(spills, spill), size })
    }

    /// Its size in bytes, when it was opened.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Reads `length` bytes from `offset`, or as many of them as there are.
    pub fn read(&mut self, offset: u64, length: u64) -> BoxFuture<'_, Result<Vec<u8>>> {
        Box::pin(async move {
            let range = match &mut self.source {
                Source::File(transaction, path) => {
                    let mut transaction = transaction.borrow()?;
                    let range = transaction.fs.read(path, offset, length, length).await?;
                    // If this was the whole file, a later write can be merged with the user's edits.
                    if offset == 0 {
                        transaction.remember_reads(&[]).await?;
                    }
                    range
                }
                Source::Spill(spills, spill) => {
                    Some(spills.read_bytes(spill, offset, length).await?)
                }
            };
            let bytes = range.map(|range| range.bytes).unwrap_or_default();
            if self.host.principal.is_restricted {
                self.host.add_usage(bytes_out(bytes.len()));
            }
            Ok(bytes)
        })
    }

    /// Streams a range of bytes, such as `0..reader.size()`.
    pub fn into_stream(
        self,
        range: Range<u64>,
    ) -> impl Stream<Item = Result<Vec<u8>>> + Send + Unpin {
        let end = range.end;
        Box::pin(stream::try_unfold((self, range.start), move |(mut reader, offset)| async move {
            let chunk = reader.read(offset, CHUNK_SIZE.min(end.saturating_sub(offset))).await?;
            let next = offset + chunk.len() as u64;
            Ok((!chunk.is_empty()).then_some((chunk, (reader, next))))
        }))
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").field("size", &self.size).finish_non_exhaustive()
    }
}
