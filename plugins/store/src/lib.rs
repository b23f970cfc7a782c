//! The tools for the key/value store.

use std::time::{Duration, UNIX_EPOCH};

use serde::Serialize;
use serde_json::value::RawValue;
use toolcell_sdk::{
    Json, Result,
    store::{self, Condition, Entry},
    tool,
};

#[derive(Serialize)]
struct Stored {
    key: String,
    value: Box<RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    updated_at: Option<String>,
}

impl Stored {
    fn new(entry: Entry) -> Result<Self> {
        let time = UNIX_EPOCH + Duration::from_millis(entry.updated_at);
        let updated_at =
            (entry.updated_at > 0).then(|| humantime::format_rfc3339_millis(time).to_string());
        Ok(Self { key: entry.key, value: RawValue::from_string(entry.value)?, updated_at })
    }
}

#[derive(Serialize)]
struct Found {
    found: bool,
    #[serde(flatten)]
    stored: Option<Stored>,
}

#[derive(Serialize)]
struct Listed {
    entries: Vec<Stored>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<u64>,
}

/// Get the JSON value saved under a key. Returns {"found": true, "key", "value", "updated_at"},
/// or {"found": false} if there is none. Keys are exact: use store_list to see which exist.
#[tool(read_only, stores = ["*"])]
fn store_get(
    /// The store's name. Use "memory" unless you were told of another.
    store: String,
    /// The key, exactly as it was saved.
    key: String,
) -> Result<Json<Found>> {
    let stored = store::get(&store, &key)?.map(Stored::new).transpose()?;
    Ok(Json(Found { found: stored.is_some(), stored }))
}

/// Save a JSON value under a key, replacing any that is there. It lasts beyond this conversation
/// and is shared by everyone working on this project, so use it for notes, decisions and progress
/// that should not become files.
#[tool(stores = ["*"])]
#[expect(clippy::boxed_local, reason = "a `RawValue` has no size")]
fn store_put(
    /// The store's name. Use "memory" unless you were told of another.
    store: String,
    /// Any text up to 1 KiB, such as "decisions/database".
    key: String,
    /// Any JSON value up to 1 MiB: an object, array, string, number, boolean or null.
    value: Box<RawValue>,
) -> Result<String> {
    store::put(&store, &key, value.get(), &Condition::Always)?;
    Ok(format!("Saved `{key}` in {store}.\n"))
}

/// Delete a key from a store. A key that is not there is no error.
#[tool(stores = ["*"])]
fn store_delete(
    /// The store's name. Use "memory" unless you were told of another.
    store: String,
    /// The key, exactly as it was saved.
    key: String,
) -> Result<String> {
    Ok(match store::delete(&store, &key)? {
        true => format!("Deleted `{key}` from {store}.\n"),
        false => format!("There was no `{key}` in {store}.\n"),
    })
}

/// List what a store holds, in key order. Returns {"entries": [{"key", "value", "updated_at"}]},
/// with "next_offset" if there is more.
#[tool(read_only, stores = ["*"])]
fn store_list(
    /// The store's name. Use "memory" unless you were told of another.
    store: String,
    /// The most entries to return. Default 100.
    #[schemars(range(min = 1))]
    limit: Option<u64>,
    /// How many entries to skip. Default 0.
    offset: Option<u64>,
) -> Result<Json<Listed>> {
    let offset = offset.unwrap_or(0);
    let end = offset.saturating_add(limit.unwrap_or(100));
    let (mut entries, mut seen, mut cursor) = (Vec::new(), 0, None);
    loop {
        let page = store::list(
            &store,
            "",
            cursor.as_deref(),
            (end - seen).try_into().unwrap_or(u32::MAX),
        )?;
        for entry in page.entries {
            if seen >= offset {
                entries.push(Stored::new(entry)?);
            }
            seen += 1;
        }
        cursor = page.cursor;
        if cursor.is_none() || seen >= end {
            return Ok(Json(Listed { entries, next_offset: cursor.map(|_| seen) }));
        }
    }
}
