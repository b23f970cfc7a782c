//! Removing the sessions that have been idle for `expire_after`.
//!
//! A session first gets [`Entry::Expired`] as its last entry. That is a compare-and-swap like any
//! append, so a message either arrives before it and keeps the session, or is refused.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    path::Path,
    time::{Duration, SystemTime},
};

use futures_util::future::join_all;
use toolcell::{
    Error, ErrorKind, Result,
    layers::{HostExt, Tenant},
};

use crate::{
    Session, Sessions,
    thread::{Entry, Log, Timed},
    util::{create_private_dir, millis, now, storage},
};

/// How many sessions are looked at side by side.
const AT_ONCE: usize = 32;

impl Sessions {
    /// Removes the sessions of all tenants that have been idle for `expire_after` under
    /// `[sessions]`, and returns how many. This also happens in the background.
    ///
    /// A session stays if its run has not ended or it has an unread message. No sandbox is removed.
    pub async fn expire(&self) -> Result<u64> {
        let Some(limit) = self.shared.settings.expire_after else {
            let why =
                r#"sessions don't expire; set `expire_after` under [sessions], such as "30 days""#;
            return Err(Error::new(ErrorKind::Config, why));
        };
        let cutoff = now().saturating_sub(millis(limit.0));
        let mut tenants = BTreeSet::from_iter(self.host.state().0.tenants("", u32::MAX).await?);
        tenants.extend([Tenant::default().to_string(), self.tenant_name().into()]);
        let mut removed = 0;
        for tenant in tenants {
            let sessions = self.tenant(&tenant)?;
            for id in sessions.unused_since(cutoff).await? {
                match async { sessions.get(&id).await?.expire(cutoff).await }.await {
                    Ok(has_expired) => removed += u64::from(has_expired),
                    Err(error) => pass_over(&id, error)?,
                }
            }
        }
        Ok(removed)
    }

    /// The ids of the sessions that may have expired. It reads one entry of each.
    async fn unused_since(&self, cutoff: u64) -> Result<Vec<String>> {
        let mut unused = Vec::new();
        // Not in pages, since the session that a page starts from may be removed meanwhile.
        for ids in self.list(None, u32::MAX.into()).await?.chunks(AT_ONCE) {
            let mut checks = Vec::new();
            for id in ids {
                checks.push(is_unused(self.log(id)?, cutoff));
            }
            for (id, checked) in ids.iter().zip(join_all(checks).await) {
                match checked {
                    Ok(true) => unused.push(id.clone()),
                    Ok(false) => {}
                    Err(error) => pass_over(id, error)?,
                }
            }
            // SQLite answers without ever waiting, so nothing else would get to run.
            tokio::task::yield_now().await;
        }
        Ok(unused)
    }

    /// Expires sessions from time to time. The processes of a state directory share the rounds.
    pub(crate) async fn keep_expiring(self, limit: Duration) {
        let interval = (limit / 10).clamp(Duration::from_millis(100), Duration::from_hours(1));
        let stamp = self.host.state_dir().map(|dir| dir.join("locks/sessions-expired"));
        loop {
            if let Err(error) = self.expire_if_due(stamp.as_deref(), interval).await {
                tracing::warn!("can't remove the sessions that have expired: {error}");
            }
            tokio::time::sleep(interval).await;
        }
    }

    /// `stamp` is a file whose time is the end of the last round.
    async fn expire_if_due(&self, stamp: Option<&Path>, interval: Duration) -> Result<()> {
        let age = stamp.and_then(|stamp| fs::metadata(stamp).ok()?.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age < interval) {
            return Ok(());
        }
        self.expire().await?;
        stamp.map_or(Ok(()), touch).map_err(storage("can't note the end of the round"))
    }
}

fn touch(file: &Path) -> std::io::Result<()> {
    file.parent().map_or(Ok(()), create_private_dir)?;
    File::create(file)?.set_modified(SystemTime::now())
}

async fn is_unused(log: Log, cutoff: u64) -> Result<bool> {
    Ok(match log.last(log.length().await?).await? {
        Some(Timed { entry: Entry::Expired, .. }) => true,
        Some(Timed { time, .. }) => time <= cutoff,
        None => log.header().await?.time <= cutoff,
    })
}

/// A session that is damaged or gone does not stop the round. An outage does.
fn pass_over(id: &str, error: Error) -> Result<()> {
    match error.kind() {
        ErrorKind::Unavailable => return Err(error),
        ErrorKind::NotFound => {}
        _ => tracing::warn!(session = id, "a session can't expire: {error}"),
    }
    Ok(())
}

impl Session {
    /// Returns whether it was removed. A subagent only goes with its caller.
    async fn expire(&self, cutoff: u64) -> Result<bool> {
        if self.header.parent.is_some() {
            return Ok(false);
        }
        let (thread, length) = self.log.load(&self.header).await?;
        let is_idle =
            thread.machine.is_idle() && thread.inbox.is_empty() && thread.updated <= cutoff;
        // One that is marked already is what an interrupted round has left.
        if !is_idle && !thread.is_expired {
            return Ok(false);
        }
        let Some(_claim) = self.seat.try_claim()? else { return Ok(false) };
        if !thread.is_expired && self.log.append(length, &mut vec![Entry::Expired]).await?.is_none()
        {
            return Ok(false);
        }
        self.remove_thread(thread).await?;
        tracing::info!(tenant = &*self.log.tenant, session = self.id(), "a session has expired");
        Ok(true)
    }

    /// The error for adding to a session that is being removed.
    pub(crate) fn expired(&self) -> Error {
        let why = format!(
            "the session `{}` has expired (`expire_after` under [sessions]); start a new one",
            self.id()
        );
        Error::new(ErrorKind::NotFound, why)
    }
}
