//! `/v1/stores`.

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::{Path, Query},
    http::StatusCode,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use toolcell::{Condition, Store, StoreEntry};
use utoipa::{IntoParams, ToSchema};

use super::paging::{Page, page_size};
use crate::{
    error::{HttpError, Result},
    http::caller::Caller,
};

#[derive(Serialize, ToSchema)]
#[schema(as = StoreEntry)]
pub(super) struct Entry {
    key: String,
    #[schema(value_type = Value)]
    value: Box<RawValue>,
    /// Opaque, for `if_version`.
    version: String,
    /// Null if the store's backend does not say.
    updated_at: Option<u64>,
}

impl TryFrom<StoreEntry> for Entry {
    type Error = HttpError;

    fn try_from(StoreEntry { key, value, version, updated_at, .. }: StoreEntry) -> Result<Self> {
        let value = RawValue::from_string(value).map_err(HttpError::internal)?;
        Ok(Self { key, value, version, updated_at: (updated_at > 0).then_some(updated_at) })
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(super) struct ListQuery {
    /// Default: the user's own project, or for the tenant `default`.
    project: Option<String>,
    /// What the keys start with.
    prefix: Option<String>,
    /// The `next` of the page before.
    cursor: Option<String>,
    /// Default: 100.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(super) struct EntryQuery {
    /// Default: the user's own project, or for the tenant `default`.
    project: Option<String>,
    key: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Put {
    #[schema(value_type = Value)]
    value: Box<RawValue>,
    /// Only if the key has this version.
    if_version: Option<String>,
    /// Only if the key is not there.
    #[serde(default)]
    if_absent: bool,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Version {
    version: String,
}

async fn open(caller: &Caller, store: String, project: Option<String>) -> Result<Store> {
    let mut builder = caller.host.sandbox();
    if let Some(project) = project {
        builder = builder.project(project);
    }
    Ok(builder.store(store).await?)
}

fn missing(key: &str) -> HttpError {
    HttpError::new(StatusCode::NOT_FOUND, format!("the store has no key `{key:.200}`"))
}

/// List a store's entries, in key order
#[utoipa::path(get, path = "/v1/stores/{store}/entries", params(ListQuery), responses((status = OK, body = Page<Entry>)))]
pub(super) async fn list_entries(
    Extension(caller): Extension<Arc<Caller>>,
    Path(store): Path<String>,
    Query(query): Query<ListQuery>,
) -> Result<Json<Page<Entry>>> {
    let store = open(&caller, store, query.project).await?;
    let prefix = query.prefix.unwrap_or_default();
    let page = store.list(&prefix, query.cursor.as_deref(), page_size(query.limit)?).await?;
    Ok(Json(Page {
        items: page.entries.into_iter().map(Entry::try_from).collect::<Result<_>>()?,
        next: page.cursor,
    }))
}

/// Get a value
#[utoipa::path(get, path = "/v1/stores/{store}/entry", params(EntryQuery), responses((status = OK, body = Entry)))]
pub(super) async fn get_entry(
    Extension(caller): Extension<Arc<Caller>>,
    Path(store): Path<String>,
    Query(query): Query<EntryQuery>,
) -> Result<Json<Entry>> {
    let found = open(&caller, store, query.project).await?.get(&query.key).await?;
    Ok(Json(found.ok_or_else(|| missing(&query.key))?.try_into()?))
}

/// Put a value
#[utoipa::path(put, path = "/v1/stores/{store}/entry", params(EntryQuery), responses((status = OK, body = Version)))]
pub(super) async fn put_entry(
    Extension(caller): Extension<Arc<Caller>>,
    Path(store): Path<String>,
    Query(query): Query<EntryQuery>,
    Json(put): Json<Put>,
) -> Result<Json<Version>> {
    let condition = match (put.if_version, put.if_absent) {
        (None, false) => Condition::Always,
        (None, true) => Condition::Absent,
        (Some(version), false) => Condition::Version(version),
        (Some(_), true) => {
            return Err(HttpError::invalid("give `if_version` or `if_absent`, and not both"));
        }
    };
    let store = open(&caller, store, query.project).await?;
    let version = store.put(&query.key, put.value.get(), condition).await?;
    Ok(Json(Version { version }))
}

/// Delete a value
#[utoipa::path(delete, path = "/v1/stores/{store}/entry", params(EntryQuery), responses((status = NO_CONTENT)))]
pub(super) async fn delete_entry(
    Extension(caller): Extension<Arc<Caller>>,
    Path(store): Path<String>,
    Query(query): Query<EntryQuery>,
) -> Result<StatusCode> {
    let store = open(&caller, store, query.project).await?;
    if !store.delete(&query.key).await? {
        return Err(missing(&query.key));
    }
    Ok(StatusCode::NO_CONTENT)
}
