//! Deleting a store's old entries on request.

use super::{
    Keeper, Stores,
    reads::{self, PAGE_ENTRIES},
    writes,
};
use crate::{
    Result,
    storage::{EntryAge, Expected, PAGE_BYTES},
    tenant::check_name,
    util::{YieldBudget, days_before, now_ms},
};

/// Adds the deletions to the call's buffer, and returns how many there are.
pub(super) async fn buffered(
    stores: &mut Stores,
    store: &str,
    max_entries: Option<u64>,
    days: Option<u32>,
) -> Result<u64> {
    check_name("store", store)?;
    writes::check_sole_backend(stores, store)?;
    if let Keeper::Backend(backend) = stores.keeper(store)? {
        // A prune without limits deletes nothing, and fails if the backend can't prune.
        backend.prune(stores.scope(store), None, None).await?;
    }
    let mut ages = committed_ages(stores, store).await?;
    let keeps_versions = stores.keeps_versions(store).await?;
    ages.retain(|age| stores.buffer.get(store, &age.key).is_none());
    ages.sort_unstable();
    // The call's own entries are newer than any committed one.
    for (key, write) in stores.buffer.batch(store) {
        if let Some(entry) = &write.entry {
            ages.push(EntryAge {
                updated_at: entry.updated_at,
                sequence: 0,
                key: key.into(),
                version: String::new(),
            });
        }
    }

    let now =
        stores.tracing.as_ref().map_or_else(|| now_ms().unsigned_abs(), |tracing| tracing.now);
    let is_old = |age: &EntryAge| days.is_some_and(|days| age.updated_at <= days_before(now, days));
    let (mut pruned, kept): (Vec<_>, Vec<_>) = ages.into_iter().partition(is_old);
    let excess = max_entries.map_or(0, |most| (kept.len() as u64).saturating_sub(most));
    pruned.extend(kept.into_iter().take(excess as usize));

    let count = pruned.len() as u64;
    for EntryAge { key, version, .. } in pruned {
        if stores.buffer.get(store, &key).is_some() {
            writes::add(stores, store, &key, None, Expected::Anything)?;
        } else if keeps_versions {
            stores.buffer.prune(store, &key, Expected::Version(version));
        } else {
            stores.buffer.prune(store, &key, Expected::Anything);
        }
    }
    Ok(count)
}

/// Prunes and commits, and returns how many entries went.
pub(super) async fn now(
    mut stores: Stores,
    store: &str,
    max_entries: Option<u64>,
    days: Option<u32>,
) -> Result<u64> {
    let Keeper::Backend(backend) = stores.keeper(store)? else {
        let count = buffered(&mut stores, store, max_entries, days).await?;
        stores.commit().await?;
        return Ok(count);
    };
    let scope = stores.scope(store);
    backend.prune(scope, None, None).await?;
    let before = committed_ages(&stores, store).await?.len();
    backend.prune(scope, max_entries, days).await?;
    let after = committed_ages(&stores, store).await?.len();
    Ok(before.saturating_sub(after) as u64)
}

/// The ages of all committed entries, in key order.
async fn committed_ages(stores: &Stores, store: &str) -> Result<Vec<EntryAge>> {
    let mut ages: Vec<EntryAge> = Vec::new();
    let mut budget = YieldBudget::default();
    let mut has_more = true;
    while has_more {
        let after = ages.last().map(|last| last.key.as_str());
        match stores.keeper(store)? {
            // A trace needs the entries whole.
            Keeper::Tables(tables) if stores.tracing.is_none() => {
                let page = tables
                    .ages(&stores.tenant, stores.scope(store), after.unwrap_or_default())
                    .await?;
                has_more = !page.is_empty();
                ages.extend(page);
            }
            _ => {
                let page;
                (page, has_more) =
                    reads::committed_page(stores, store, "", after, PAGE_ENTRIES).await?;
                ages.extend(page.into_iter().map(|entry| EntryAge {
                    updated_at: entry.updated_at,
                    sequence: 0,
                    key: entry.key,
                    version: entry.version,
                }));
            }
        }
        budget.step(PAGE_BYTES).await;
    }
    Ok(ages)
}
