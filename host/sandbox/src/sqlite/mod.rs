//! The storage of one machine: a SQLite database, and files beside it for what is large.
//!
//! All of this crate's SQL is here. Without a directory, the same code runs in memory.

mod accounts;
mod backup;
mod blobs;
mod calls;
mod commit;
mod commit_counter;
mod db;
mod gc;
mod maintenance;
mod objects;
mod owners;
mod readers;
mod reserve;
mod revisions;
mod sandboxes;
mod spills;
mod stores;
mod threads;
mod usage;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use parking_lot::Mutex;

use self::{
    blobs::Blobs, db::Db, maintenance::Maintenance, objects::ObjectTable, readers::Readers,
};
use crate::{
    Result,
    settings::{Occasion, Settings},
    storage::{ReadGuard, Storage, StoreTables, Tidied, UnsavedUsage},
    tree::ObjectSource,
    util::{Queues, blocking, off_executor, private_dir},
};

/// A [`Storage`] in a state directory, which several processes may share.
pub(crate) struct SqliteStorage {
    state: Arc<StateDir>,
    /// Taken when the storage is closed.
    maintenance: Mutex<Option<Maintenance>>,
}

/// An open state directory. The storage, its handles and its maintenance thread all share it.
struct StateDir {
    /// `None` if everything lives in memory.
    dir: Option<PathBuf>,
    settings: Arc<Settings>,
    db: Arc<Db>,
    object_table: Arc<ObjectTable>,
    objects: Arc<ObjectSource>,
    spills: Blobs,
    readers: Readers,
    usage: UnsavedUsage,
    /// This process's writers, by the id of their sandbox.
    writers: Queues<i64>,
}

impl SqliteStorage {
    /// Opens `dir`, and makes it if need be.
    pub(crate) fn open(dir: Option<&Path>, settings: Arc<Settings>) -> Result<Self> {
        let dir = dir.map(private_dir).transpose()?;
        let db = Arc::new(Db::open(dir.as_deref(), settings.durability)?);
        let blobs = |name| Blobs::new(dir.as_ref().map(|dir| dir.join(name)), settings.durability);
        let object_table = Arc::new(ObjectTable::new(Arc::clone(&db), blobs("objects")));
        let state = Arc::new(StateDir {
            objects: ObjectSource::new(object_table.clone(), Arc::clone(&settings), dir.clone()),
            spills: blobs("spills"),
            readers: Readers::new(dir.as_deref()),
            usage: UnsavedUsage::default(),
            writers: Queues::default(),
            object_table,
            db,
            dir,
            settings,
        });
        let maintenance = Mutex::new(Some(Maintenance::start(&state)?));
        Ok(Self { state, maintenance })
    }
}

#[async_trait]
impl Storage for SqliteStorage {
    fn objects(&self) -> &Arc<ObjectSource> {
        &self.state.objects
    }

    fn is_persistent(&self) -> bool {
        self.state.dir.is_some()
    }

    fn is_shared(&self) -> bool {
        false
    }

    fn blocks_thread(&self) -> bool {
        true
    }

    fn store_tables(&self) -> Option<&dyn StoreTables> {
        Some(self)
    }

    fn protect_objects(&self) -> Result<Option<ReadGuard>> {
        Ok(Some(Box::new(self.state.readers.lease()?)))
    }

    async fn collect_garbage(&self) -> Result<Tidied> {
        let state = Arc::clone(&self.state);
        off_executor(async move {
            let _room = state.db.make_room();
            while spills::sweep(&state)? || calls::sweep(&state)? {}
            gc::run(&state, Occasion::Asked).await
        })
        .await
    }

    async fn backup(&self, to: PathBuf) -> Result<()> {
        let state = Arc::clone(&self.state);
        blocking(move || backup::copy_state(&state, &to)).await
    }

    fn close(&self) {
        *self.maintenance.lock() = None;
    }
}
