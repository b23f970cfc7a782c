//! The table `sandboxes`.

use std::{
    ops::RangeInclusive,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
};

use async_trait::async_trait;
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::{
    SqliteStorage, StateDir,
    calls::{self, Attempt},
    commit::{LockedSandbox, SandboxLock},
    commit_counter::Cached,
    owners, revisions,
};
use crate::{
    Error, Result,
    journal::Journal,
    mount::{Mount, MountMode},
    path::{from_host, to_host},
    settings::Retention,
    storage::{
        CallAttempt, CallTurn, Catalog, Label, NewRevision, Ownership, Recorded, RevisionInfo,
        SandboxRecord, StoredRevision, StoredSandbox, WriteLock,
    },
    tenant::Tenant,
    tree::{Hash, NewObjects},
    util::now_ms,
};

const SELECT: &str = "SELECT id, name, project, env, mount_dir, mount_alias, mount_mode, used_at, retention, ownership FROM sandboxes";

/// One row of the table.
pub(super) struct SandboxRow {
    pub(super) state: Arc<StateDir>,
    pub(super) tenant: Tenant,
    pub(super) id: i64,
    record: SandboxRecord,
    /// The column `used_at`, as this handle last read or wrote it.
    used_at: AtomicI64,
    /// The column `retention`, as this handle last read or wrote it.
    retention: Mutex<Retention>,
    latest: Cached<Option<StoredRevision>>,
}

impl SandboxRow {
    fn read(
        state: &Arc<StateDir>,
        tenant: &Tenant,
        row: &Row<'_>,
    ) -> Result<Arc<dyn StoredSandbox>> {
        let name: String = row.get(1)?;
        let damaged = || Error::Damaged(format!("the sandbox `{name}` can't be decoded"));
        let env = serde_json::from_str(&row.get::<_, String>(3)?).map_err(|_| damaged())?;
        let path = |text: String| to_host(&text).into_owned().into();
        let mount = match row.get::<_, Option<String>>(6)? {
            Some(mode) => {
                let mode = MountMode::parse(&mode).ok_or_else(damaged)?;
                Some(Mount { dir: path(row.get(4)?), alias: path(row.get(5)?), mode })
            }
            None => None,
        };
        let project = row.get::<_, String>(2)?.into();
        let ownership = owners::from_json(row.get(9)?)?.unwrap_or_default();
        Ok(Arc::new(Self {
            state: Arc::clone(state),
            tenant: tenant.clone(),
            id: row.get(0)?,
            record: SandboxRecord { name, project, env, mount, ownership },
            used_at: AtomicI64::new(row.get(7)?),
            retention: Mutex::new(Retention::from_json(row.get(8)?)),
            latest: Cached::default(),
        }))
    }

    pub(super) fn read_latest(&self) -> Result<StoredRevision> {
        let read = |conn: &Connection| revisions::latest(conn, self.id);
        let latest = self.state.db.remember(&self.latest, read)?;
        latest.ok_or_else(|| Error::NoSandbox(self.record.name.clone()))
    }

    /// Spares the next call reading the revision that was just committed. The caller still has the
    /// sandbox's lock, so there is no newer one.
    pub(super) fn remember_latest(&self, revision: &NewRevision<'_>) {
        let latest = StoredRevision { number: revision.number, head: revision.head.clone() };
        self.state.db.note(&self.latest, Some(latest));
    }
}

/// The column `ownership` is NULL for a sandbox that belongs to the whole tenant.
fn ownership_column(ownership: &Ownership) -> Option<String> {
    (*ownership != Ownership::default()).then(|| owners::to_json(ownership))
}

pub(super) fn stored_retention(conn: &Connection, sandbox: i64) -> Result<Retention> {
    let mut select = conn.prepare_cached("SELECT retention FROM sandboxes WHERE id = ?")?;
    Ok(Retention::from_json(select.query_row([sandbox], |row| row.get(0)).optional()?.flatten()))
}

#[async_trait]
impl Catalog for SqliteStorage {
    async fn find_sandbox(
        &self,
        tenant: &Tenant,
        name: &str,
    ) -> Result<Option<Arc<dyn StoredSandbox>>> {
        let read = |row: &Row<'_>| SandboxRow::read(&self.state, tenant, row);
        self.state.db.read(|conn| {
            let mut select =
                conn.prepare_cached(&format!("{SELECT} WHERE tenant = ? AND name = ?"))?;
            select.query_and_then([tenant.as_str(), name], read)?.next().transpose()
        })
    }

    async fn list_sandboxes(
        &self,
        tenant: &Tenant,
        after: &str,
        limit: u32,
    ) -> Result<Vec<Arc<dyn StoredSandbox>>> {
        let sql = format!("{SELECT} WHERE tenant = ? AND name > ? ORDER BY name LIMIT ?");
        let read = |row: &Row<'_>| SandboxRow::read(&self.state, tenant, row);
        self.state.db.read(|conn| {
            let mut select = conn.prepare_cached(&sql)?;
            select.query_and_then(params![tenant.as_str(), after, limit], read)?.collect()
        })
    }

    async fn create_sandbox(
        &self,
        tenant: &Tenant,
        record: SandboxRecord,
        first: NewRevision<'_>,
        objects: NewObjects<'_>,
    ) -> Result<Arc<dyn StoredSandbox>> {
        let state = &self.state;
        let used_at = now_ms();
        let retention = state.settings.retention.or(Retention::DEFAULT);
        state.object_table.write_files(&objects)?;
        let id = state.db.write(|conn| {
            let sql = "SELECT 1 FROM sandboxes WHERE tenant = ? AND name = ?";
            if conn.prepare_cached(sql)?.exists([tenant.as_str(), &record.name])? {
                return Err(Error::AlreadyExists(record.name.clone()));
            }
            let mount = record.mount.as_ref();
            let sql = "INSERT INTO sandboxes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
            let id = conn.prepare_cached(sql)?.insert(params![
                tenant.as_str(),
                record.name,
                &*record.project,
                serde_json::json!(record.env).to_string(),
                mount.map(|mount| from_host(mount.dir.as_os_str())),
                mount.map(|mount| from_host(mount.alias.as_os_str())),
                mount.map(|mount| mount.mode.to_string()),
                used_at,
                retention.to_json(),
                ownership_column(&record.ownership),
            ])?;
            state.object_table.insert(conn, &objects)?;
            revisions::insert(conn, id, &first)?;
            Ok(id)
        })?;
        Ok(Arc::new(SandboxRow {
            state: Arc::clone(state),
            tenant: tenant.clone(),
            id,
            record,
            used_at: AtomicI64::new(used_at),
            retention: Mutex::new(retention),
            latest: Cached::default(),
        }))
    }
}

#[async_trait]
impl StoredSandbox for SandboxRow {
    fn id(&self) -> i64 {
        self.id
    }

    fn record(&self) -> &SandboxRecord {
        &self.record
    }

    async fn latest(&self) -> Result<StoredRevision> {
        self.read_latest()
    }

    async fn revision_up_to(&self, number: u64) -> Result<Option<StoredRevision>> {
        self.state.db.read(|conn| revisions::up_to(conn, self.id, number))
    }

    async fn describe(&self, number: u64) -> Result<Option<RevisionInfo>> {
        let sql =
            "SELECT at, action, arguments, pinned FROM revisions WHERE sandbox = ? AND number = ?";
        self.state.db.row(sql, params![self.id, number], |row| {
            let (made_at, action, arguments, is_pinned) = row.try_into()?;
            Ok(RevisionInfo { made_at, label: Label { action, arguments }, is_pinned })
        })
    }

    async fn set_pinned(&self, number: u64, is_pinned: bool) -> Result<()> {
        let id = self.id;
        let update = move |conn: &Connection| {
            let sql = "UPDATE revisions SET pinned = ? WHERE sandbox = ? AND number = ?";
            conn.prepare_cached(sql)?.execute(params![is_pinned, id, number])?;
            Ok(())
        };
        self.state.db.write_async(update).await
    }

    async fn swap_ownership(&self, old: &Ownership, new: &Ownership) -> Result<bool> {
        let id = self.id;
        let old = ownership_column(old);
        let new = ownership_column(new);
        let sql = "UPDATE sandboxes SET ownership = ? WHERE id = ? AND ownership IS ?";
        self.state
            .db
            .write_async(move |conn| Ok(conn.execute(sql, params![new, id, old])? > 0))
            .await
    }

    async fn note_use(&self) -> Result<()> {
        let now = now_ms();
        let retention = self.state.settings.retention.or(*self.retention.lock());
        if now - self.used_at.load(Ordering::Relaxed) <= retention.use_lag() {
            return Ok(());
        }
        self.used_at.store(now, Ordering::Relaxed);
        let id = self.id;
        let sql = "UPDATE sandboxes SET used_at = ? WHERE id = ?";
        self.state.db.write_async(move |conn| Ok(conn.execute(sql, [now, id])?)).await?;
        Ok(())
    }

    async fn lock(self: Arc<Self>, _: Option<&dyn CallAttempt>) -> Result<Box<dyn WriteLock>> {
        let lock = SandboxLock::acquire(&self.state, self.id).await?;
        if let Err(error) = self.note_use().await {
            tracing::warn!("can't note the use of the sandbox `{}`: {error}", self.record.name);
        }
        Ok(Box::new(LockedSandbox { sandbox: self, lock }))
    }

    fn try_lock(self: Arc<Self>) -> Result<Option<Box<dyn WriteLock>>> {
        let Some(lock) = SandboxLock::try_acquire(&self.state, self.id)? else { return Ok(None) };
        Ok(Some(Box::new(LockedSandbox { sandbox: self, lock })))
    }

    fn attempt(self: Arc<Self>, name: &str, request: Hash, turn: CallTurn) -> Arc<dyn CallAttempt> {
        Arc::new(Attempt::new(&self, name, request, turn))
    }

    async fn recall(&self, name: &str) -> Result<Option<Recorded>> {
        calls::recall(&self.state.db, &self.tenant, name)
    }

    async fn adopt_retention(&self) -> Result<()> {
        let config = self.state.settings.retention;
        let known = *self.retention.lock();
        if config.or(known) == known {
            return Ok(());
        }
        let id = self.id;
        let update = move |conn: &Connection| {
            let retention = config.or(stored_retention(conn, id)?);
            let sql = "UPDATE sandboxes SET retention = ? WHERE id = ?";
            conn.execute(sql, params![retention.to_json(), id])?;
            Ok(retention)
        };
        let stored = self.state.db.write_async(update).await?;
        *self.retention.lock() = stored;
        Ok(())
    }

    async fn journals(&self, numbers: RangeInclusive<u64>) -> Result<Vec<Journal>> {
        revisions::journals(&self.state.db, self.id, numbers)
    }

    fn has_manifest(&self) -> bool {
        let meta = SandboxLock::path(&self.state, self.id).and_then(|path| path.metadata().ok());
        meta.is_some_and(|meta| meta.len() > 0)
    }

    fn read_log_dir(&self) -> Option<PathBuf> {
        read_log_dir(&self.state, self.id)
    }
}

pub(super) fn read_log_dir(state: &StateDir, sandbox: i64) -> Option<PathBuf> {
    state.dir.as_ref().map(|dir| dir.join(format!("seen/{sandbox}")))
}
