//! Moving files that are too large to hold at once.

use tokio::io::{AsyncRead, AsyncReadExt};
use toolcell_sandbox::{Label, SpillRef, Spills, Transaction};

use crate::{Error, ErrorKind, Host, Result, Sandbox, call::Origin};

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
        let mut transaction = sandbox.begin(true, &Origin::new().into()).await?;
        let size = transaction.fs.read(&path, 0, 0, 0).await?.map_or(0, |range| range.size);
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
                transaction.fs.read(path, offset, length, length).await?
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
    let mut transaction = sandbox.begin(false, &Origin::new().into()).await?;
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
    let committed = transaction.commit(Label::new("write", path), None).await?;
    committed
        .unapplied
        .inspect(|why| tracing::warn!("`{path}` has not reached the host's directory yet: {why}"));
    Ok(())
}
