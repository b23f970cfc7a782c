//! Deleting a store's old entries on request.

use std::ops::Bound;

use super::{DAY, Expected, PAGE_BYTES, PAGE_ENTRIES, Stores, cutoff, table::Age};
use crate::{Result, pace::Pace, state::check_name};

impl Stores {
    /// Deletes what is older than `days`, and all but the newest `max_entries`. Returns how many.
    ///
    /// These are deletions like any other of the call's, so a backend gets them in its batch.
    pub async fn prune(
        &mut self,
        store: &str,
        max_entries: Option<u64>,
        days: Option<u32>,
    ) -> Result<u64> {
        check_name("store", store)?;
        self.check_sole_backend(store)?;
        if let Some((backend, scope)) = self.backend(store)? {
            backend.prune(scope, None, None).await?;
        }
        let (mut ages, keeps_versions) =
            (self.ages(store).await?, self.keeps_versions(store).await?);
        ages.retain(|(_, _, key, _)| self.buffer.get(store, key).is_none());
        ages.sort_unstable();
        let committed = ages.len();
        let own = self.buffer.entries(store, Bound::Unbounded);
        let order = |key| self.buffer.get(store, key).map_or(0, |write| write.order);
        ages.extend(
            own.map(|own| (own.updated_at, order(&own.key), own.key.clone(), String::new())),
        );
        ages[committed..].sort_unstable_by_key(|(_, order, ..)| *order);

        let cutoff = days.map(|days| match &self.tracing {
            Some(tracing) => tracing.now.saturating_sub(u64::from(days) * DAY),
            None => cutoff(days),
        });
        let is_old = |(at, ..): &Age| cutoff.is_some_and(|cutoff| *at <= cutoff);
        let (mut pruned, kept): (Vec<_>, Vec<_>) = ages.into_iter().partition(is_old);
        let excess = max_entries.map_or(0, |most| (kept.len() as u64).saturating_sub(most));
        pruned.extend(kept.into_iter().take(excess as usize));
        let count = pruned.len() as u64;
        for (_, _, key, version) in pruned {
            match self.buffer.get(store, &key) {
                Some(_) => self.write(store, &key, None, Expected::Anything)?,
                None if keeps_versions => {
                    self.buffer.prune(store, &key, Expected::Version(version))
                }
                None => self.buffer.prune(store, &key, Expected::Anything),
            }
        }
        Ok(count)
    }

    /// As [`Self::prune`] and a commit. A backend does this its own way.
    pub async fn prune_now(
        mut self,
        store: &str,
        max_entries: Option<u64>,
        days: Option<u32>,
    ) -> Result<u64> {
        let Some((backend, scope)) = self.backend(store)? else {
            let count = self.prune(store, max_entries, days).await?;
            return self.commit().await.map(|()| count);
        };
        backend.prune(scope, None, None).await?;
        let before = self.ages(store).await?.len();
        backend.prune(scope, max_entries, days).await?;
        Ok(before.saturating_sub(self.ages(store).await?.len()) as u64)
    }

    /// Of all that is committed, in key order.
    async fn ages(&self, store: &str) -> Result<Vec<Age>> {
        let (mut ages, mut pace, mut more) = (Vec::<Age>::new(), Pace::default(), true);
        while more {
            let after = ages.last().map(|(_, _, key, _)| key.as_str());
            let page;
            (page, more) = match self.backend(store)?.is_some() || self.tracing.is_some() {
                true => {
                    let (page, more) = self.committed_page(store, "", after, PAGE_ENTRIES).await?;
                    (
                        Vec::from_iter(
                            page.into_iter()
                                .map(|entry| (entry.updated_at, 0, entry.key, entry.version)),
                        ),
                        more,
                    )
                }
                false => {
                    let page = self
                        .storage
                        .db
                        .read(|conn| self.table(store).ages(conn, after.unwrap_or_default()))?;
                    let more = !page.is_empty();
                    (page, more)
                }
            };
            ages.extend(page);
            pace.step(PAGE_BYTES).await;
        }
        Ok(ages)
    }
}
