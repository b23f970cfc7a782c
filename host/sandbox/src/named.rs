//! Calls that happen once, however often they are made.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use rusqlite::{Connection, OptionalExtension, params};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::{
    Error, Exceeded, Result, Sandbox,
    lock::within,
    remote::Seen,
    storage::Storage,
    time::{millis, now_ms},
    tree::{Hash, encode},
};

const MAX_NAME: usize = 1024;

/// What is known of a named call.
#[derive(Debug, PartialEq, Eq)]
pub enum Recorded {
    /// It began to use the network, and nothing more was heard of it.
    Started,
    /// Its outcome, which was committed with its writes.
    Finished(Vec<u8>),
}

/// One attempt at a named call. Other attempts in this process wait until it is dropped.
#[derive(Clone)]
pub struct CallName(pub(crate) Arc<Attempt>);

pub(crate) struct Attempt {
    pub(crate) sandbox: Sandbox,
    pub(crate) name: String,
    pub(crate) request: Hash,
    pub(crate) id: i64,
    pub(crate) seen: Mutex<Seen>,
    started: AtomicBool,
    _turn: OwnedMutexGuard<()>,
}

impl Sandbox {
    /// Starts an attempt at the call `name`, which stands for this `tool` and these `arguments`.
    pub async fn name_call(&self, name: &str, tool: &str, arguments: &str) -> Result<CallName> {
        Ok(CallName(Arc::new(Attempt {
            _turn: self.turn_for(name).await?,
            sandbox: self.clone(),
            seen: Mutex::default(),
            name: name.to_owned(),
            request: Hash::of(&encode(&(self.0.id, tool, arguments))),
            id: rand::random(),
            started: AtomicBool::new(false),
        })))
    }

    /// What the call `name` has left, once this process's attempts at it have ended. Those of
    /// other machines can't finish after this.
    pub async fn recall(&self, name: &str) -> Result<Option<Recorded>> {
        let _turn = self.turn_for(name).await?;
        if let Some(remote) = self.remote() {
            return Box::pin(remote.recall(self.storage(), &self.address(), name)).await;
        }
        let sql = "SELECT outcome FROM named_calls WHERE tenant = ? AND name = ?";
        let outcome: Option<Option<Vec<u8>>> = self.storage().db.read(|conn| {
            Ok(conn.query_row(sql, [self.tenant().as_str(), name], |row| row.get(0)).optional()?)
        })?;
        Ok(outcome.map(|outcome| outcome.map_or(Recorded::Started, Recorded::Finished)))
    }

    async fn turn_for(&self, name: &str) -> Result<OwnedMutexGuard<()>> {
        if name.len() > MAX_NAME {
            return Err(Error::TooLarge(Exceeded::bytes(
                "the call's name",
                MAX_NAME as u64,
                "fixed",
            )));
        }
        let queue = self.0.state.0.named_calls.get((self.tenant().clone(), name.to_owned()));
        let patience = self.storage().settings.limits.queue_wait;
        within(patience, "the wait for a call of the same name", async {
            Ok(queue.lock_owned().await)
        })
        .await
    }
}

impl CallName {
    /// What an earlier attempt left. Fails if the name was given to a different call.
    pub async fn recorded(&self) -> Result<Option<Recorded>> {
        let Attempt { sandbox, name, request, id, .. } = &*self.0;
        if let Some(remote) = sandbox.remote() {
            return Box::pin(self.recorded_in(remote)).await;
        }
        let (storage, tenant) = (sandbox.storage(), sandbox.tenant());
        let row: Option<([u8; 32], Option<Vec<u8>>)> = storage.db.read(|conn| {
            let sql = "SELECT request, outcome FROM named_calls WHERE tenant = ? AND name = ? AND attempt != ?";
            Ok(conn.prepare_cached(sql)?.query_row(params![tenant.as_str(), name, id], |row| row.try_into()).optional()?)
        })?;
        match row {
            Some((recorded, _)) if recorded != request.0 => Err(self.reused()),
            row => {
                Ok(row.map(|(_, outcome)| outcome.map_or(Recorded::Started, Recorded::Finished)))
            }
        }
    }

    pub(crate) fn reused(&self) -> Error {
        Error::Invalid(format!(
            "the name `{}` was given to a call with another sandbox, tool or arguments; use a new name",
            self.0.name
        ))
    }

    pub(crate) fn has_started(&self) -> bool {
        self.0.started.load(SeqCst)
    }

    /// Records that the call is about to do what can't be rolled back. Returns whether that is news.
    pub async fn start(&self) -> Result<bool> {
        if self.has_started() {
            return Ok(false);
        }
        self.record(None).await?;
        Ok(!self.0.started.swap(true, SeqCst))
    }

    /// Takes back [`Self::start`], once it is certain that nothing was done.
    pub(crate) async fn withdraw(&self) -> Result<()> {
        let name = self.clone();
        let delete = move |conn: &Connection| {
            let Attempt { sandbox, name, id, .. } = &*name.0;
            let sql = "DELETE FROM named_calls WHERE tenant = ? AND name = ? AND attempt = ?";
            Ok(conn.execute(sql, params![sandbox.tenant().as_str(), name, id])?)
        };
        self.0.sandbox.storage().write(delete).await.map(drop)
    }

    /// Records the outcome of a call that has nothing to commit with it.
    pub async fn finish(&self, outcome: Vec<u8>) -> Result<()> {
        self.record(Some(outcome)).await
    }

    async fn record(&self, outcome: Option<Vec<u8>>) -> Result<()> {
        let (sandbox, name) = (&self.0.sandbox, self.clone());
        match sandbox.remote() {
            Some(remote) => Box::pin(self.save_in(remote, outcome)).await,
            None => sandbox.storage().write(move |conn| name.save(conn, outcome.as_deref())).await,
        }
    }

    /// Fails as a conflict if another attempt got there first.
    pub(crate) fn save(&self, conn: &Connection, outcome: Option<&[u8]>) -> Result<()> {
        let Attempt { sandbox, name, request, id, .. } = &*self.0;
        let (storage, tenant) = (sandbox.storage(), sandbox.tenant());
        let expires_at = now_ms().saturating_add(millis(storage.settings.limits.named_call_ttl));
        let sql = "INSERT INTO named_calls VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
                   SET outcome = excluded.outcome WHERE attempt = excluded.attempt";
        match conn.prepare_cached(sql)?.execute(params![
            tenant.as_str(),
            name,
            request.0,
            id,
            expires_at,
            outcome
        ])? {
            0 => Err(Error::Conflict(format!("another process is making the call `{name}`"))),
            _ => Ok(()),
        }
    }
}

/// Forgets one batch of expired calls. Returns whether there may be more.
pub(crate) fn sweep(storage: &Storage) -> Result<bool> {
    const EXPIRED: &str = "SELECT rowid FROM named_calls WHERE expires_at <= ? LIMIT 256";
    let now = now_ms();
    if !storage.db.read(|conn| Ok(conn.prepare_cached(EXPIRED)?.exists([now])?))? {
        return Ok(false);
    }
    let sql = format!("DELETE FROM named_calls WHERE rowid IN ({EXPIRED})");
    storage.db.write(|conn| Ok(conn.execute(&sql, [now])? > 0))
}
