//! Giving a bucket's space back, while every machine goes on.
//!
//! Marking is no snapshot, and an object may be written again just as it is deleted. So one that
//! seems unused is only moved to `unused/`, where readers still find it. A later round puts it
//! back if something refers to it after all, and else deletes it.

use std::{cmp::Reverse, collections::HashSet, sync::Arc, time::Duration};

use futures_util::{TryFutureExt, TryStreamExt};
use parking_lot::Mutex;

use super::{
    AT_ONCE, Document, Listed, Remote,
    sandboxes::{Address, Top},
    spills,
    threads::Thread,
};
use crate::{
    Error, Result, Retention, Tenant, Tidied,
    lock::WriteLock,
    storage::Storage,
    tidy::idle_before,
    time::{millis, now_ms},
    tree::{Link, Objects},
};

struct Round<'a> {
    remote: &'a Arc<Remote>,
    storage: &'a Arc<Storage>,
    began_at: i64,
    live: Mutex<HashSet<Link>>,
    tidied: Mutex<Tidied>,
    /// With any, not all that is live may have been marked.
    failures: Mutex<Vec<Error>>,
}

pub(crate) async fn collect(remote: &Arc<Remote>, storage: &Arc<Storage>) -> Result<Tidied> {
    let round = Round {
        remote,
        storage,
        began_at: now_ms(),
        live: Mutex::default(),
        tidied: Mutex::default(),
        failures: Mutex::default(),
    };
    let named = remote.tenants("", u32::MAX).await?;
    for tenant in named.iter().map(|name| Tenant::new(name)).chain([Ok(Tenant::default())]) {
        round.tenant(&tenant?).await?;
    }
    if round.failures.lock().is_empty() {
        round.sweep().await?;
    }
    round.failures.into_inner().into_iter().next().map_or(Ok(round.tidied.into_inner()), Err)
}

impl Round<'_> {
    async fn each<F>(&self, dir: String, visit: impl Fn(String, Listed) -> F + Sync) -> Result<()>
    where
        F: Future<Output = Result<()>> + Send,
    {
        let visit = |found: Listed| {
            let key = format!("{dir}/{}", found.name);
            visit(key.clone(), found)
                .or_else(move |error| std::future::ready(self.pass_over(&key, error)))
        };
        self.remote.list(dir.clone()).try_for_each_concurrent(AT_ONCE, visit).await
    }

    /// One key that fails stops no other's tidying. Many are an outage.
    fn pass_over(&self, key: &str, error: Error) -> Result<()> {
        let mut failures = self.failures.lock();
        if failures.len() >= 2 * AT_ONCE {
            return Err(error);
        }
        tracing::warn!("no object is deleted while `{key}` can't be tidied: {error}");
        failures.push(error);
        Ok(())
    }

    fn is_older(&self, found: &Listed, age: Duration) -> bool {
        self.began_at - found.written_at >= millis(age)
    }

    async fn tenant(&self, tenant: &Tenant) -> Result<()> {
        let (remote, limits) = (self.remote, &self.storage.settings.limits);
        self.each(format!("sandboxes/{tenant}"), |_, found| async move {
            match self.sandbox(tenant, found.name).await {
                Err(Error::NoSandbox(_)) => Ok(()),
                result => result,
            }
        })
        .await?;
        self.each(format!("threads/{tenant}"), |key, _| async move {
            let found = remote.read::<Thread>(&key).await?;
            self.mark(found.and_then(|found| found.body.entries.link())).await
        })
        .await?;
        self.each(format!("threads-by-age/{tenant}"), |key, found| async move {
            let is_stray = self.is_older(&found, remote.settings.tidy_every)
                && remote.indexed_thread(tenant, &found.name).await?.is_none();
            if is_stray { remote.delete(&key).await } else { Ok(()) }
        })
        .await?;
        self.each(format!("calls/{tenant}"), |key, found| async move {
            // Not while its claim may be yet to run out.
            let is_old =
                self.is_older(&found, limits.named_call_ttl.max(remote.settings.lost_after));
            if is_old { remote.delete(&key).await } else { Ok(()) }
        })
        .await?;
        remote.remove_expired_tokens(tenant).await?;
        self.spills(tenant).await
    }

    async fn sandbox(&self, tenant: &Tenant, name: String) -> Result<()> {
        let (remote, storage) = (self.remote, self.storage);
        let Some(Top { id, .. }) = remote.find_sandbox(tenant, &name).await? else { return Ok(()) };
        let address = Address { tenant: tenant.clone(), name, id };
        let Document { body: mut top, stamp } =
            remote.outwait(storage, &address, |holder| !holder.has_run_out()).await?;
        // The workers that tidy a bucket share one config.
        let retention = storage.settings.retention.or(Retention::DEFAULT);
        if top.holder.is_none() && idle_before(retention).is_some_and(|cutoff| top.used_at < cutoff)
        {
            let (lock, found) = WriteLock::claim(remote, storage, address, None).await?;
            if let Some(claim) =
                lock.claim.as_ref().filter(|_| found.older.len() == top.older.len())
            {
                self.tidied.lock().sandboxes += 1;
                return claim.remove_sandbox().await;
            }
            return self.mark(found.newest.head.table.links()).await;
        }

        let mut objects = Objects::new(Arc::clone(storage));
        let revisions = top.older.read(&mut objects, 0..u64::MAX).await?;
        // A revision's time begins when the next is made.
        let cutoff = self.began_at.saturating_sub(retention.keep_for.map_or(i64::MAX, millis));
        let made = revisions
            .iter()
            .map(|(number, kept)| (*number, kept.at))
            .chain([(top.older.len(), top.newest.at)]);
        let by_age =
            made.filter(|(_, at)| *at <= cutoff).map(|(number, _)| number).max().unwrap_or(0);
        let (before, first) = (
            top.first,
            by_age.max(
                (top.older.len() + 1).saturating_sub(retention.keep_revisions.unwrap_or(u64::MAX)),
            ),
        );
        if first > before {
            let mut pruned = Top { first, ..top.clone() };
            if before == 0 {
                pruned.pins.insert(0);
            }
            let pins = &pruned.pins;
            pruned
                .older
                .retain(&mut objects, |page| page.end > first || pins.range(page).next().is_some())
                .await?;
            // If a writer has come between, the next round will do.
            if remote.swap(&address.key(), Some(&stamp), &pruned).await?.is_some() {
                self.tidied.lock().revisions +=
                    (before..first).filter(|number| !pruned.pins.contains(number)).count() as u64;
                top = pruned;
            }
        }
        let kept = revisions
            .iter()
            .filter(|(number, _)| *number >= top.first || top.pins.contains(number));
        let heads = kept.map(|(_, kept)| kept).chain([&top.newest]);
        self.mark(Vec::from_iter(
            heads.flat_map(|kept| kept.head.table.links()).chain(top.older.link()),
        ))
        .await
    }

    /// Removes those that have expired, and then the oldest down to the tenant's quota.
    async fn spills(&self, tenant: &Tenant) -> Result<()> {
        let (remote, unexpired) = (self.remote, &Mutex::new(Vec::new()));
        self.each(format!("spills/{tenant}"), |key, found| async move {
            match remote.spill(tenant, &found.name).await? {
                Some(spill) => unexpired.lock().push((found.name, spill)),
                None => remote.delete(&key).await?,
            }
            Ok(())
        })
        .await?;
        let (mut unexpired, mut total) = (std::mem::take(&mut *unexpired.lock()), 0);
        unexpired.sort_by_key(|(_, spill)| Reverse(spill.made_at));
        for (name, spill) in unexpired {
            total += spill.size;
            match total > self.storage.settings.limits.spill_size {
                true => remote.delete(&spills::key(tenant, &name)).await?,
                false => self.live.lock().extend(spill.pieces.into_iter().map(Link::Chunk)),
            }
        }
        Ok(())
    }

    async fn mark(&self, roots: impl IntoIterator<Item = Link>) -> Result<()> {
        let (mut objects, mut pending) =
            (Objects::new(Arc::clone(self.storage)), Vec::from_iter(roots));
        while let Some(link) = pending.pop() {
            if self.live.lock().insert(link) {
                objects.links_of(link, &mut pending).await?;
            }
        }
        Ok(())
    }

    async fn sweep(&self) -> Result<()> {
        let (remote, grace) = (self.remote, self.remote.settings.tidy_every);
        let live: &HashSet<[u8; 32]> =
            &std::mem::take(&mut *self.live.lock()).into_iter().map(|link| link.hash().0).collect();
        let is_live = |found: &Listed| {
            blake3::Hash::from_hex(&found.name).is_ok_and(|hash| live.contains(hash.as_bytes()))
        };
        // Returns whether it was still there.
        let copy = |from: String, to: String| async move {
            let Some(bytes) = remote.get(&from).await? else { return Ok(false) };
            remote.put(&to, bytes).await.map(|()| true)
        };
        self.each("unused".into(), |key, found| async move {
            if is_live(&found) {
                copy(key.clone(), format!("objects/{}", found.name)).await?;
            }
            // Until then, the round that set it aside may be yet to delete the other copy.
            if self.is_older(&found, grace) {
                remote.delete(&key).await?;
                self.tidied.lock().bytes += if is_live(&found) { 0 } else { found.size };
            }
            Ok(())
        })
        .await?;
        self.each("objects".into(), |key, found| async move {
            if !is_live(&found)
                && self.is_older(&found, grace)
                && copy(key.clone(), format!("unused/{}", found.name)).await?
            {
                remote.delete(&key).await?;
            }
            Ok(())
        })
        .await
    }
}
