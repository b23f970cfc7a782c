//! Collecting a bucket's garbage while every machine goes on working.
//!
//! Marking does not see one moment's state, and an object may be written again just as it is
//! deleted. So an object that seems unused is only moved to `unused/`, where readers still find it.
//! A later round puts it back if something refers to it after all, and else deletes it.

use std::{cmp::Reverse, collections::HashSet, mem, sync::Arc, time::Duration};

use futures::TryStreamExt;
use parking_lot::Mutex;
use toolcell_sandbox::{
    Error, Exceeded, Result, Retention, Tenant, Tidied, Token,
    storage::{Hash, Link, WriteLock, millis, now_ms},
};

use super::{
    CONCURRENT_REQUESTS, Shared, accounts,
    client::Listed,
    document::Document,
    handle::Bucket,
    lease::{self, Lease},
    sandboxes::{BucketSandbox, RevisionDoc, SandboxDoc},
    spills::read_spill,
    threads::{ThreadDoc, indexed_thread},
    tokens,
};

/// With this many failed keys, the bucket is taken to be down, and the round stops.
const MAX_FAILURES: usize = 2 * CONCURRENT_REQUESTS;

struct Round<'a> {
    shared: &'a Arc<Shared>,
    began_at: i64,
    live: Mutex<HashSet<Link>>,
    tidied: Mutex<Tidied>,
    /// After any failure, some live objects may be unmarked, so nothing is swept.
    failures: Mutex<Vec<Error>>,
}

pub(super) async fn collect(shared: &Arc<Shared>) -> Result<Tidied> {
    let round = Round {
        shared,
        began_at: now_ms(),
        live: Mutex::default(),
        tidied: Mutex::default(),
        failures: Mutex::default(),
    };
    for name in accounts::tenant_names(&shared.bucket, "", u32::MAX).await? {
        round.tenant(&Tenant::new(&name)?).await?;
    }
    round.tenant(&Tenant::default()).await?;
    if round.failures.lock().is_empty() {
        round.sweep().await?;
    }
    match round.failures.into_inner().into_iter().next() {
        Some(failure) => Err(failure),
        None => Ok(round.tidied.into_inner()),
    }
}

impl Round<'_> {
    /// Visits the keys beneath `dir`, several at a time. A key that fails does not stop the others.
    async fn each<F>(&self, dir: String, visit: impl Fn(String, Listed) -> F + Sync) -> Result<()>
    where
        F: Future<Output = Result<()>> + Send,
    {
        let visit = |found: Listed| {
            let key = format!("{dir}/{}", found.name);
            let visited = visit(key.clone(), found);
            async move { visited.await.or_else(|error| self.note_failure(&key, error)) }
        };
        self.shared
            .bucket
            .list(dir.clone())
            .try_for_each_concurrent(CONCURRENT_REQUESTS, visit)
            .await
    }

    fn note_failure(&self, key: &str, error: Error) -> Result<()> {
        let mut failures = self.failures.lock();
        if failures.len() >= MAX_FAILURES {
            return Err(error);
        }
        tracing::warn!("no object is deleted while `{key}` can't be tidied: {error}");
        failures.push(error);
        Ok(())
    }

    fn is_older(&self, found: &Listed, age: Duration) -> bool {
        self.began_at - found.written_at >= millis(age)
    }

    /// Removes what has expired of a tenant's, and marks the objects that the rest refers to.
    async fn tenant(&self, tenant: &Tenant) -> Result<()> {
        let Shared { bucket, config, settings, .. } = &**self.shared;
        self.each(format!("sandboxes/{tenant}"), |_, found| async move {
            match self.sandbox(tenant, &found.name).await {
                Err(Error::NoSandbox(_)) => Ok(()),
                result => result,
            }
        })
        .await?;
        self.each(format!("threads/{tenant}"), |key, _| async move {
            let found = bucket.read::<ThreadDoc>(&key).await?;
            self.mark(found.and_then(|found| found.body.entries.link()).into_iter().collect()).await
        })
        .await?;
        self.each(format!("threads-by-age/{tenant}"), |key, found| async move {
            if self.is_older(&found, config.tidy_every)
                && indexed_thread(bucket, tenant, &found.name).await?.is_none()
            {
                bucket.delete(&key).await?;
            }
            Ok(())
        })
        .await?;
        // A call's document stays for as long as its lease may need settling.
        let call_ttl = settings.limits.named_call_ttl.max(config.lost_after);
        self.each(format!("calls/{tenant}"), |key, found| async move {
            if self.is_older(&found, call_ttl) {
                bucket.delete(&key).await?;
            }
            Ok(())
        })
        .await?;
        let has_expired =
            |token: &Token| token.expires_at.is_some_and(|end| end <= now_ms().unsigned_abs());
        tokens::remove_where(bucket, tenant, has_expired).await?;
        self.spills(tenant).await
    }

    async fn sandbox(&self, tenant: &Tenant, name: &str) -> Result<()> {
        let Some(sandbox) = BucketSandbox::find(self.shared, tenant, name).await? else {
            return Ok(());
        };
        let found = lease::wait_for(&sandbox, |holder| !holder.has_run_out()).await?;
        // The workers that collect a bucket's garbage share one config.
        let retention = self.shared.settings.retention.or(Retention::DEFAULT);
        let is_idle = retention.idle_before().is_some_and(|cutoff| found.body.used_at < cutoff);
        if is_idle && found.body.holder.is_none() {
            let timeout = self.shared.settings.limits.queue_wait;
            let busy = |_| {
                Error::Busy(Exceeded::time(
                    "the wait for other writes to the sandbox",
                    timeout,
                    "limits.queue_wait",
                ))
            };
            let lease = tokio::time::timeout(timeout, Lease::acquire(Arc::clone(&sandbox), None))
                .await
                .map_err(busy)??;
            if lease.base.older.len() == found.body.older.len() {
                self.tidied.lock().sandboxes += 1;
                return lease.remove_sandbox().await;
            }
            // A call has come between, so the sandbox stays, with all that it has now.
            drop(lease);
            return self.prune_and_mark(&sandbox, sandbox.read().await?, retention).await;
        }
        self.prune_and_mark(&sandbox, found, retention).await
    }

    /// Drops the revisions that are past their retention, and marks the others.
    async fn prune_and_mark(
        &self,
        sandbox: &BucketSandbox,
        found: Document<SandboxDoc>,
        retention: Retention,
    ) -> Result<()> {
        let Document { body: mut doc, etag } = found;
        let mut objects = self.shared.objects();
        let revisions = doc.older.read(&mut objects, 0..u64::MAX).await?;
        let first = self.first_to_keep(&doc, &revisions, retention);
        if first > doc.first {
            let mut pruned = doc.clone();
            pruned.first = first;
            if doc.first == 0 {
                pruned.pins.insert(0);
            }
            let pins = &pruned.pins;
            pruned
                .older
                .retain(&mut objects, |page| page.end > first || pins.range(page).next().is_some())
                .await?;
            self.shared.object_store.upload_pages(&mut objects, pruned.older.link()).await?;
            // If a writer has come between, the next round prunes instead.
            if self.shared.bucket.swap(&sandbox.key(), Some(&etag), &pruned).await?.is_some() {
                let dropped = (doc.first..first).filter(|number| !pruned.pins.contains(number));
                self.tidied.lock().revisions += dropped.count() as u64;
                doc = pruned;
            }
        }
        let mut roots = doc.newest.head.links();
        roots.extend(doc.older.link());
        for (number, revision) in &revisions {
            if *number >= doc.first || doc.pins.contains(number) {
                roots.extend(revision.head.links());
            }
        }
        self.mark(roots).await
    }

    /// The number of the oldest revision that retention keeps for its age and place.
    fn first_to_keep(
        &self,
        doc: &SandboxDoc,
        older: &[(u64, RevisionDoc)],
        retention: Retention,
    ) -> u64 {
        // A revision's age counts from when the next was made, so the newest of those that were
        // made before the cutoff is still kept.
        let cutoff = self.began_at.saturating_sub(retention.keep_for.map_or(i64::MAX, millis));
        let made = older.iter().map(|(number, revision)| (*number, revision.at));
        let made = made.chain([(doc.older.len(), doc.newest.at)]);
        let by_age =
            made.filter(|(_, at)| *at <= cutoff).map(|(number, _)| number).max().unwrap_or(0);
        let by_count =
            (doc.older.len() + 1).saturating_sub(retention.keep_revisions.unwrap_or(u64::MAX));
        by_age.max(by_count)
    }

    /// Removes the spills that have expired, and then the oldest down to the tenant's quota.
    async fn spills(&self, tenant: &Tenant) -> Result<()> {
        let bucket = &self.shared.bucket;
        let unexpired = &Mutex::new(Vec::new());
        self.each(format!("spills/{tenant}"), |key, _| async move {
            match read_spill(bucket, &key).await? {
                Some(spill) => unexpired.lock().push((key, spill)),
                None => bucket.delete(&key).await?,
            }
            Ok(())
        })
        .await?;
        let mut unexpired = mem::take(&mut *unexpired.lock());
        unexpired.sort_by_key(|(_, spill)| Reverse(spill.made_at));
        let mut total = 0;
        for (key, spill) in unexpired {
            total += spill.size;
            if total > self.shared.settings.limits.spill_size {
                bucket.delete(&key).await?;
            } else {
                self.live.lock().extend(spill.pieces.into_iter().map(Link::Chunk));
            }
        }
        Ok(())
    }

    async fn mark(&self, mut pending: Vec<Link>) -> Result<()> {
        let mut objects = self.shared.objects();
        while let Some(link) = pending.pop() {
            if self.live.lock().insert(link) {
                objects.links_of(link, &mut pending).await?;
            }
        }
        Ok(())
    }

    async fn sweep(&self) -> Result<()> {
        let bucket = &self.shared.bucket;
        let grace = self.shared.config.tidy_every;
        let live: HashSet<Hash> =
            mem::take(&mut *self.live.lock()).into_iter().map(Link::hash).collect();
        let is_live = |found: &Listed| {
            let mut hash = [0; 32];
            hex::decode_to_slice(&found.name, &mut hash).is_ok() && live.contains(&Hash(hash))
        };
        self.each("unused".into(), |key, found| async move {
            if is_live(&found) {
                copy(bucket, &key, &format!("objects/{}", found.name)).await?;
            }
            // Before that, the round that set it aside may be yet to delete the other copy.
            if self.is_older(&found, grace) {
                bucket.delete(&key).await?;
                if !is_live(&found) {
                    self.tidied.lock().bytes += found.size;
                }
            }
            Ok(())
        })
        .await?;
        self.each("objects".into(), |key, found| async move {
            if !is_live(&found)
                && self.is_older(&found, grace)
                && copy(bucket, &key, &format!("unused/{}", found.name)).await?
            {
                bucket.delete(&key).await?;
            }
            Ok(())
        })
        .await
    }
}

/// Returns false if `from` is no longer there.
async fn copy(bucket: &Bucket, from: &str, to: &str) -> Result<bool> {
    let Some(bytes) = bucket.get(from).await? else { return Ok(false) };
    bucket.put(to, bytes).await?;
    Ok(true)
}
