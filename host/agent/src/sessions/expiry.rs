//! Finds and removes the sessions that have been idle for `expire_after`.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io,
    path::Path,
    time::{Duration, SystemTime},
};

use futures_util::future::join_all;
use toolcell::{Error, ErrorKind, Result};

use crate::{
    run::Services,
    session,
    thread::{Entry, TimedEntry},
    util::{create_private_dir, millis, now, storage},
};

/// How many sessions are looked at side by side.
const CONCURRENCY: usize = 32;

/// Removes the sessions of all tenants that have been idle for `limit`, and returns how many.
pub(super) async fn expire_all(services: &Services, limit: Duration) -> Result<u64> {
    let cutoff = now().saturating_sub(millis(limit));
    let mut tenants = BTreeSet::from(["local".to_owned(), services.tenant().into()]);
    tenants.extend(services.host.tenants().list("", u32::MAX).await?);
    let mut removed = 0;
    for tenant in tenants {
        let services = services.for_tenant(&tenant)?;
        for id in candidates(&services, cutoff).await? {
            match expire_one(&services, &id, cutoff).await {
                Ok(has_expired) => removed += u64::from(has_expired),
                Err(error) => skip_unless_outage(&id, error)?,
            }
        }
    }
    Ok(removed)
}

async fn expire_one(services: &Services, id: &str, cutoff: u64) -> Result<bool> {
    session::expire(services, &services.open(id).await?, cutoff).await
}

/// Lists the sessions that may have expired. It reads only the last entry of each.
async fn candidates(services: &Services, cutoff: u64) -> Result<Vec<String>> {
    // The list is not read in pages, since the session that a page starts from may be removed.
    let all = services.threads.list(services.tenant(), None, u32::MAX.into()).await?;
    let mut found = Vec::new();
    for ids in all.chunks(CONCURRENCY) {
        let checks = join_all(ids.iter().map(|id| is_candidate(services, id, cutoff))).await;
        for (id, check) in ids.iter().zip(checks) {
            match check {
                Ok(true) => found.push(id.clone()),
                Ok(false) => {}
                Err(error) => skip_unless_outage(id, error)?,
            }
        }
        // SQLite answers without ever waiting, so no other task would get to run.
        tokio::task::yield_now().await;
    }
    Ok(found)
}

async fn is_candidate(services: &Services, id: &str, cutoff: u64) -> Result<bool> {
    let log = services.log(id)?;
    Ok(match log.last(log.length().await?).await? {
        Some(TimedEntry { entry: Entry::Expired, .. }) => true,
        Some(TimedEntry { time, .. }) => time <= cutoff,
        None => log.header().await?.time <= cutoff,
    })
}

/// A session that is damaged or gone does not stop the round, but an outage does.
fn skip_unless_outage(id: &str, error: Error) -> Result<()> {
    match error.kind() {
        ErrorKind::Unavailable => return Err(error),
        ErrorKind::NotFound => {}
        _ => tracing::warn!(session = id, "a session can't expire: {error}"),
    }
    Ok(())
}

/// Expires sessions from time to time. The processes of a state directory share the rounds, through
/// a file whose modification time is the end of the last round.
pub(super) async fn keep_expiring(services: Services, limit: Duration) {
    let interval = (limit / 10).clamp(Duration::from_millis(100), Duration::from_hours(1));
    let marker = services.host.state_dir().map(|dir| dir.join("locks/sessions-expired"));
    loop {
        let is_due = marker.as_deref().and_then(age).is_none_or(|age| age >= interval);
        if is_due && let Err(error) = round(&services, limit, marker.as_deref()).await {
            tracing::warn!("can't remove the sessions that have expired: {error}");
        }
        tokio::time::sleep(interval).await;
    }
}

async fn round(services: &Services, limit: Duration, marker: Option<&Path>) -> Result<()> {
    expire_all(services, limit).await?;
    if let Some(marker) = marker {
        touch(marker).map_err(storage("can't note the end of the round"))?;
    }
    Ok(())
}

fn age(file: &Path) -> Option<Duration> {
    fs::metadata(file).ok()?.modified().ok()?.elapsed().ok()
}

fn touch(file: &Path) -> io::Result<()> {
    if let Some(dir) = file.parent() {
        create_private_dir(dir)?;
    }
    File::create(file)?.set_modified(SystemTime::now())
}
