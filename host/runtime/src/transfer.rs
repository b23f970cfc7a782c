//! Moving files that are too large to hold at once.

use tokio::io::{AsyncRead, AsyncReadExt};
use toolcell_sandbox::{Purpose, SpillRef, Spills, Transaction};

use crate::{Error, ErrorKind, Host, Result, Sandbox, sandbox::commit_write};

const PIECE: u64 = 1 << 20;

enum Source {
    File(Box<Transaction>, String),
    Spill(Spills, SpillRef),
}

/// A spill, or a file as it was when this was made. A mounted directory's stays live.
pub struct Reader {
    source: Source,
    size: u64,
}

impl Reader {
    /// Opens a file as a tool would.
    pub async fn of_file(sandbox: &Sandbox, path: String) -> Result<Self> {
        let mut transaction = sandbox.begin_watched(true, Purpose::Show).await?;
        let range = transaction.fs.read(&path, 0, 0, 0).await;
        transaction.remember_reads(&[]).await?;
        let size = range?.map_or(0, |range| range.size);
        Ok(Self { source: Source::File(transaction.into(), path), size })
    }

    /// `name` is what follows the slash in its ref.
    pub async fn of_spill(host: &Host, name: &str) -> Result<Self> {
        let (spills, spill) = (host.shared.state.spills(&host.tenant), SpillRef::named(name)?);
        Ok(Self {
            size: spills.read_bytes(&spill, 0, 0).await?.size,
            source: Source::Spill(spills, spill),
        })
    }

    /// In bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// As much of a range as there is.
    pub async fn read(&mut self, offset: u64, length: u64) -> Result<Vec<u8>> {
        let range = match &mut self.source {
            Source::File(transaction, path) => {
                let range = transaction.fs.read(path, offset, length, length).await?;
                // A file that is read whole can be merged with later.
                if offset == 0 {
                    transaction.remember_reads(&[]).await?;
                }
                range
            }
            Source::Spill(spills, spill) => Some(spills.read_bytes(spill, offset, length).await?),
        };
        Ok(range.map(|range| range.bytes).unwrap_or_default())
    }
}

/// As [`Sandbox::write`], piece by piece. Other writers wait meanwhile.
pub async fn write_from(
    sandbox: &Sandbox,
    path: &str,
    mut content: impl AsyncRead + Unpin,
) -> Result<()> {
    let mut transaction = sandbox.begin_watched(false, Purpose::Inspect).await?;
    transaction.fs.write_with_parents(path, Default::default()).await?;
    loop {
        let mut piece = Vec::new();
        let read = (&mut content).take(PIECE).read_to_end(&mut piece).await;
        if read.map_err(|error| {
            Error::new(ErrorKind::Storage, format!("can't read what goes to `{path}`: {error}"))
        })? == 0
        {
            break;
        }
        transaction.fs.write_at(path, None, piece.into()).await?;
    }
    commit_write(transaction, path).await
}
