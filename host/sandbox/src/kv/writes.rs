//! Checking a write to a store, and adding it to the call's buffer.

use super::{Stores, reads, version_of};
use crate::{
    Error, Result,
    error::Exceeded,
    storage::{Condition, Expected, StoreEntry, version_conflict},
    util::now_ms,
};

pub(super) async fn put(
    stores: &mut Stores,
    store: &str,
    key: &str,
    value: String,
    condition: Condition,
) -> Result<String> {
    stores.check_key(store, key)?;
    check_sole_backend(stores, store)?;
    check_value(stores, &value)?;
    let keeps_versions = stores.keeps_versions(store).await?;
    let expected = check_condition(stores, store, key, &condition, keeps_versions).await?;
    let (number, updated_at) = match &mut stores.tracing {
        Some(tracing) => {
            tracing.last_version = tracing.last_version.wrapping_add(1);
            (tracing.last_version, tracing.now)
        }
        None => (rand::random(), now_ms().unsigned_abs()),
    };
    let version = if keeps_versions { format!("{number:016x}") } else { version_of(&value) };
    let entry =
        StoreEntry::new(key.into(), value, version.clone(), stores.task.to_string(), updated_at);
    add(stores, store, key, Some(entry), expected)?;
    Ok(version)
}

pub(super) async fn delete(stores: &mut Stores, store: &str, key: &str) -> Result<bool> {
    check_sole_backend(stores, store)?;
    let found = reads::get(stores, store, key).await?.is_some();
    if found {
        add(stores, store, key, None, Expected::Anything)?;
    }
    Ok(found)
}

pub(super) fn restore(stores: &mut Stores, store: &str, entry: StoreEntry) -> Result<()> {
    stores.check_key(store, &entry.key)?;
    check_value(stores, &entry.value)?;
    if !stores.settings(store).has_backend {
        // A storage without tables would have nowhere to commit the entry.
        stores.keeper(store)?;
    }
    let key = entry.key.clone();
    add(stores, store, &key, Some(entry), Expected::Anything)
}

pub(super) fn add(
    stores: &mut Stores,
    store: &str,
    key: &str,
    entry: Option<StoreEntry>,
    expected: Expected,
) -> Result<()> {
    let limit = stores.storage.settings().limits.store_batch;
    stores.buffer.write((store, key), entry, expected, limit)
}

/// Checks a condition now, and returns what the commit must find for it to hold then too.
async fn check_condition(
    stores: &Stores,
    store: &str,
    key: &str,
    condition: &Condition,
    keeps_versions: bool,
) -> Result<Expected> {
    if *condition == Condition::Always {
        return Ok(Expected::Anything);
    }
    let check = |entry| {
        if condition.holds(entry) { Ok(()) } else { Err(version_conflict(store, key)) }
    };
    if let Some(write) = stores.buffer.get(store, key) {
        check(write.entry.as_ref())?;
        return Ok(write.expected.clone());
    }
    let found = reads::committed(stores, store, key).await?;
    check(found.as_ref().filter(|entry| stores.is_live(store, entry)))?;
    Ok(match found {
        None => Expected::Absent,
        Some(entry) if keeps_versions => Expected::Version(entry.version),
        Some(entry) => Expected::Value(entry.value),
    })
}

/// A call may write to only one store with a backend. With two, the second batch could be refused
/// after the first had been taken.
pub(super) fn check_sole_backend(stores: &Stores, store: &str) -> Result<()> {
    match stores.written_backend_store() {
        Some(other) if other != store && stores.settings(store).has_backend => {
            Err(Error::Invalid(format!(
                "a call can write to only one store that has a backend, and this one has written to `{other}`; \
             write to `{store}` in another call"
            )))
        }
        _ => Ok(()),
    }
}

fn check_value(stores: &Stores, value: &str) -> Result<()> {
    let limit = stores.storage.settings().limits.store_value;
    if value.len() as u64 > limit {
        return Err(Error::TooLarge(Exceeded::bytes("the value", limit, "limits.store_value")));
    }
    serde_json::from_str::<serde::de::IgnoredAny>(value).map_err(|error| {
        Error::Invalid(format!("the value is not JSON ({error}); put text in double quotes"))
    })?;
    Ok(())
}
