//! The table `named_calls`.

use std::{
    any::Any,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use rusqlite::{Connection, params};

use super::{StateDir, db::Db, sandboxes::SandboxRow};
use crate::{
    Error, Result,
    storage::{BackendBatch, CallAttempt, CallTurn, Recorded},
    tenant::Tenant,
    tree::Hash,
    util::{millis, now_ms},
};

pub(super) struct Attempt {
    db: Arc<Db>,
    pub(super) row: Arc<CallRow>,
    has_started: AtomicBool,
}

/// What an attempt writes in its row, apart from the outcome.
pub(super) struct CallRow {
    tenant: Tenant,
    name: String,
    request: Hash,
    attempt: i64,
    ttl: Duration,
    /// A write on another thread holds the row, and so keeps the next attempt waiting.
    _turn: CallTurn,
}

impl CallRow {
    /// Fails with a conflict if another attempt has written the row first.
    pub(super) fn save(&self, conn: &Connection, outcome: Option<&[u8]>) -> Result<()> {
        let Self { tenant, name, request, attempt, ttl, .. } = self;
        let expires_at = now_ms().saturating_add(millis(*ttl));
        let sql = "INSERT INTO named_calls VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
                   SET outcome = excluded.outcome WHERE attempt = excluded.attempt";
        let values = params![tenant.as_str(), name, request.0, attempt, expires_at, outcome];
        if conn.prepare_cached(sql)?.execute(values)? == 0 {
            return Err(Error::Conflict(format!("another process is making the call `{name}`")));
        }
        Ok(())
    }

    fn delete(&self, conn: &Connection) -> Result<()> {
        let sql = "DELETE FROM named_calls WHERE tenant = ? AND name = ? AND attempt = ?";
        conn.execute(sql, params![self.tenant.as_str(), self.name, self.attempt])?;
        Ok(())
    }
}

impl Attempt {
    pub(super) fn new(sandbox: &SandboxRow, name: &str, request: Hash, turn: CallTurn) -> Self {
        let row = CallRow {
            tenant: sandbox.tenant.clone(),
            name: name.to_owned(),
            request,
            attempt: rand::random(),
            ttl: sandbox.state.settings.limits.named_call_ttl,
            _turn: turn,
        };
        Self {
            db: Arc::clone(&sandbox.state.db),
            row: Arc::new(row),
            has_started: AtomicBool::new(false),
        }
    }

    pub(super) fn downcast(attempt: &dyn CallAttempt) -> Result<&Self> {
        let foreign = || Error::Invalid("the named call belongs to another storage".into());
        (attempt as &dyn Any).downcast_ref().ok_or_else(foreign)
    }

    /// Sends a backend its batch. The call is marked as started first, because a batch can't be
    /// rolled back. If the backend refuses the batch, that mark is removed again.
    pub(super) async fn send(&self, batch: &BackendBatch<'_>) -> Result<()> {
        let is_marked_for_batch = self.start().await?;
        let sent = batch.send(None).await;
        if is_marked_for_batch && !matches!(sent, Ok(()) | Err(Error::OutcomeUnknown(_))) {
            let row = Arc::clone(&self.row);
            self.db.write_async(move |conn| row.delete(conn)).await?;
        }
        sent
    }

    async fn save(&self, outcome: Option<Vec<u8>>) -> Result<()> {
        let row = Arc::clone(&self.row);
        self.db.write_async(move |conn| row.save(conn, outcome.as_deref())).await
    }
}

#[async_trait]
impl CallAttempt for Attempt {
    async fn recorded(&self) -> Result<Option<Recorded>> {
        let CallRow { tenant, name, request, attempt, .. } = &*self.row;
        let sql = "SELECT request, outcome FROM named_calls WHERE tenant = ? AND name = ? AND attempt != ?";
        let found: Option<([u8; 32], Option<Vec<u8>>)> =
            self.db.row(sql, params![tenant.as_str(), name, attempt], |row| row.try_into())?;
        match found {
            None => Ok(None),
            Some((other, _)) if other != request.0 => Err(Error::NameReused(name.clone())),
            Some((_, outcome)) => Ok(Some(to_recorded(outcome))),
        }
    }

    async fn start(&self) -> Result<bool> {
        if self.has_started.load(Ordering::SeqCst) {
            return Ok(false);
        }
        self.save(None).await?;
        Ok(!self.has_started.swap(true, Ordering::SeqCst))
    }

    async fn finish(&self, outcome: Vec<u8>) -> Result<()> {
        self.save(Some(outcome)).await
    }
}

fn to_recorded(outcome: Option<Vec<u8>>) -> Recorded {
    outcome.map_or(Recorded::Started, Recorded::Finished)
}

pub(super) fn recall(db: &Db, tenant: &Tenant, name: &str) -> Result<Option<Recorded>> {
    let sql = "SELECT outcome FROM named_calls WHERE tenant = ? AND name = ?";
    db.row(sql, [tenant.as_str(), name], |row| row.get(0).map(to_recorded))
}

/// Deletes one batch of expired calls. Returns whether there may be more.
pub(super) fn sweep(state: &StateDir) -> Result<bool> {
    const EXPIRED: &str = "SELECT rowid FROM named_calls WHERE expires_at <= ? LIMIT 256";
    let now = now_ms();
    if !state.db.exists(EXPIRED, [now])? {
        return Ok(false);
    }
    let sql = format!("DELETE FROM named_calls WHERE rowid IN ({EXPIRED})");
    state.db.write(|conn| Ok(conn.execute(&sql, [now])? > 0))
}
