//! Reading a store through a call's own writes.

use std::{collections::VecDeque, ops::Bound};

use super::{Keeper, Stores, version_of};
use crate::{
    Result,
    storage::{PAGE_BYTES, StoreEntry, StorePage},
    tenant::check_name,
};

/// The most entries in one page.
pub(super) const PAGE_ENTRIES: usize = 1000;

pub(super) async fn get(stores: &Stores, store: &str, key: &str) -> Result<Option<StoreEntry>> {
    stores.check_key(store, key)?;
    if let Some(write) = stores.buffer.get(store, key) {
        return Ok(write.entry.clone());
    }
    Ok(committed(stores, store, key).await?.filter(|entry| stores.is_live(store, entry)))
}

/// Merges the call's own entries with the committed ones, both in key order.
pub(super) async fn list(
    stores: &Stores,
    store: &str,
    prefix: &str,
    cursor: Option<&str>,
    limit: usize,
) -> Result<StorePage> {
    check_name("store", store)?;
    let limit = limit.clamp(1, PAGE_ENTRIES);
    let cursor = cursor.filter(|cursor| *cursor >= prefix);
    let start = cursor.map_or(Bound::Included(prefix), Bound::Excluded);
    let mut own = stores.buffer.entries(store, start).peekable();
    // If nothing can hide a committed entry, a full page need not fetch the next one to know that
    // there is one.
    let shows_all = stores.buffer.is_empty() && stores.settings(store).ttl_days.is_none();

    let mut fetched = VecDeque::new();
    let mut has_more = true;
    let mut after = cursor.map(String::from);
    let mut fetch_size = limit;
    let mut page = StorePage::default();
    let mut bytes = 0;
    loop {
        let is_full = page.entries.len() >= limit || bytes >= PAGE_BYTES;
        while fetched.is_empty() && has_more && !(is_full && shows_all) {
            let found;
            (found, has_more) =
                committed_page(stores, store, prefix, after.as_deref(), fetch_size).await?;
            after = found.last().map(|last| last.key.clone());
            fetch_size = PAGE_ENTRIES.min(fetch_size * 2);
            fetched.extend(found.into_iter().filter(|entry| {
                stores.buffer.get(store, &entry.key).is_none() && stores.is_live(store, entry)
            }));
        }
        let own_first = own.next_if(|own| {
            own.key.starts_with(prefix) && fetched.front().is_none_or(|entry| own.key < entry.key)
        });
        match own_first.cloned().or_else(|| fetched.pop_front()) {
            Some(entry) if !is_full => {
                bytes += entry.value.len();
                page.entries.push(entry);
            }
            next => {
                if next.is_some() || has_more {
                    page.cursor = page.entries.last().map(|last| last.key.clone());
                }
                return Ok(page);
            }
        }
    }
}

/// The committed entry under a key, even if it has expired.
pub(super) async fn committed(
    stores: &Stores,
    store: &str,
    key: &str,
) -> Result<Option<StoreEntry>> {
    let scope = stores.scope(store);
    let mut found = match stores.keeper(store)? {
        Keeper::Backend(backend) => backend.get(scope, key).await?,
        Keeper::Tables(tables) => tables.get(&stores.tenant, scope, key).await?,
    };
    receive(stores, store, found.as_mut_slice()).await?;
    Ok(found)
}

/// A page of committed entries, and whether more follow.
pub(super) async fn committed_page(
    stores: &Stores,
    store: &str,
    prefix: &str,
    after: Option<&str>,
    limit: usize,
) -> Result<(Vec<StoreEntry>, bool)> {
    let scope = stores.scope(store);
    let (mut found, has_more) = match stores.keeper(store)? {
        Keeper::Backend(backend) => backend.list(scope, prefix, after, limit).await?,
        Keeper::Tables(tables) => tables.list(&stores.tenant, scope, prefix, after, limit).await?,
    };
    receive(stores, store, &mut found).await?;
    Ok((found, has_more))
}

/// Gives entries that were just read a version if they have none, and adds them to the trace.
async fn receive(stores: &Stores, store: &str, entries: &mut [StoreEntry]) -> Result<()> {
    if !stores.keeps_versions(store).await? {
        for entry in entries.iter_mut() {
            entry.version = version_of(&entry.value);
        }
    }
    if let Some(tracing) = &stores.tracing {
        let mut seen = tracing.seen.lock();
        for entry in entries.iter().filter(|entry| stores.is_live(store, entry)) {
            seen.entry((store.into(), entry.key.clone())).or_insert_with(|| entry.clone());
        }
    }
    Ok(())
}
