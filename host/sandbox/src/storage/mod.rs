//! Where bytes rest: a SQLite database, and files beside it for what is large.

mod blobs;
mod changes;
mod db;
mod janitor;
mod readers;
mod reserve;

use std::{
    fs::{self, File},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::Arc,
};

pub(crate) use blobs::{BlobReader, BlobWriter, Blobs};
pub(crate) use changes::Memo;
pub(crate) use db::{Db, Patience};
pub(crate) use janitor::Janitor;
pub(crate) use readers::{Lease, Readers};
use rusqlite::Connection;

use crate::{
    Error, Remote, Result, Settings, Tenant, apply::NextChecks, lock::Queues, meter::Meter,
    seen::NamedMemories, tree::NodeCache,
};

pub(crate) struct Storage {
    /// None if everything lives in memory, or in a bucket.
    pub(crate) dir: Option<PathBuf>,
    /// With one, the database is in memory, and has only the empty sandboxes of stores' backends.
    pub(crate) remote: Option<Arc<Remote>>,
    pub(crate) settings: Settings,
    pub(crate) db: Db,
    pub(crate) chunks: Blobs,
    pub(crate) spills: Blobs,
    pub(crate) nodes: NodeCache,
    pub(crate) readers: Readers,
    pub(crate) meter: Meter,
    /// By sandbox.
    pub(crate) writers: Queues<i64>,
    pub(crate) memories: NamedMemories,
    pub(crate) next_checks: NextChecks,
}

impl Storage {
    pub(crate) fn open(dir: Option<&Path>, settings: Settings) -> Result<Self> {
        let dir = dir.map(private_dir).transpose()?;
        let db = Db::open(dir.as_deref(), settings.durability)?;
        let blobs = |name| Blobs::new(dir.as_ref().map(|dir| dir.join(name)), settings.durability);
        let (chunks, spills) = (blobs("objects"), blobs("spills"));
        let (readers, (nodes, writers, meter)) = (Readers::new(dir.as_deref()), Default::default());
        Ok(Self {
            dir,
            remote: None,
            settings,
            db,
            chunks,
            spills,
            nodes,
            readers,
            meter,
            writers,
            memories: NamedMemories::default(),
            next_checks: NextChecks::default(),
        })
    }

    /// The bucket, if that is where a tenant's sandboxes are.
    pub(crate) fn remote_of(&self, tenant: &Tenant) -> Option<&Arc<Remote>> {
        self.remote.as_ref().filter(|_| !tenant.is_of_backends())
    }

    /// Where nameless files may go.
    pub(crate) fn scratch_dir(&self) -> Option<&Path> {
        self.dir.as_deref().or_else(|| self.remote.as_ref()?.dir())
    }

    pub(crate) fn wake_janitor(&self) {
        self.db.janitor.get().inspect(|janitor| janitor.unpark());
    }

    /// Runs `write` in a transaction: inline if that means no waiting, else off the executor.
    pub(crate) async fn write<T: Send + 'static>(
        self: &Arc<Self>,
        write: impl Fn(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if let Some(done) = self.db.try_write(Patience::None, &write)? {
            return Ok(done);
        }
        let storage = Arc::clone(self);
        off_executor(async move { storage.db.write(&write) }).await
    }
}

/// Runs `work` where it may block, and to its end even if the returned future is dropped.
pub(crate) async fn off_executor<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let runtime = tokio::runtime::Handle::current();
    blocking(move || runtime.block_on(work)).await
}

/// Runs `work` on a thread that may block.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        Err(error) => Err(Error::io("shutting down")(error.into())),
    }
}

pub(crate) fn private_dir(dir: &Path) -> Result<PathBuf> {
    (create_private_dir(dir).and_then(|()| dir.canonicalize()))
        .map_err(Error::io(format_args!("can't use {} as the state directory", dir.display())))
}

fn create_private_dir(dir: &Path) -> std::io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

/// Opens a file of the state directory for reading and writing, making it and its directory.
/// Only their owner may use them.
pub(crate) fn open_or_create(path: &Path) -> std::io::Result<File> {
    let open = || {
        File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)
    };
    open().or_else(|error| match path.parent() {
        Some(dir) if error.kind() == std::io::ErrorKind::NotFound => {
            create_private_dir(dir).and_then(|()| open())
        }
        _ => Err(error),
    })
}
