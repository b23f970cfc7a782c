//! `/v1/stores`.

use axum::{
    Extension, Json,
    extract::{Path, Query},
    http::StatusCode,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use toolcell::{Condition, SandboxBuilder, Store, StoreEntry};
use utoipa::{IntoParams, ToSchema};

use super::{Caller, Failure, Page, Result, check_project, page_size};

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
    type Error = Failure;

    fn try_from(StoreEntry { key, value, version, updated_at, .. }: StoreEntry) -> Result<Self> {
        let value = RawValue::from_string(value)
            .map_err(|error| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;
        Ok(Self { key, value, version, updated_at: Some(updated_at).filter(|time| *time > 0) })
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(super) struct Listing {
    /// Default: `default`.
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
pub(super) struct Which {
    /// Default: `default`.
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
    caller.need_store(&store)?;
    check_project(project.as_deref())?;
    Ok(project
        .into_iter()
        .fold(caller.host.sandbox(), SandboxBuilder::project)
        .store(store)
        .await?)
}

fn missing(key: &str) -> Failure {
    Failure::new(StatusCode::NOT_FOUND, format!("the store has no key `{key:.200}`"))
}

/// List a store's entries, in key order
#[utoipa::path(get, path = "/v1/stores/{store}/entries", params(Listing), responses((status = OK, body = Page<Entry>)))]
pub(super) async fn list_entries(
    Extension(caller): Extension<Caller>,
    Path(store): Path<String>,
    Query(listing): Query<Listing>,
) -> Result<Json<Page<Entry>>> {
    let store = open(&caller, store, listing.project).await?;
    let page = store
        .list(
            &listing.prefix.unwrap_or_default(),
            listing.cursor.as_deref(),
            page_size(listing.limit)?,
        )
        .await?;
    caller.count(0, page.entries.iter().map(|entry| entry.value.len()).sum());
    Ok(Json(Page {
        items: page.entries.into_iter().map(Entry::try_from).collect::<Result<_>>()?,
        next: page.cursor,
    }))
}

/// Get a value
#[utoipa::path(get, path = "/v1/stores/{store}/entry", params(Which), responses((status = OK, body = Entry)))]
pub(super) async fn get_entry(
    Extension(caller): Extension<Caller>,
    Path(store): Path<String>,
    Query(which): Query<Which>,
) -> Result<Json<Entry>> {
    let found = open(&caller, store, which.project).await?.get(&which.key).await?;
    caller.count(0, found.as_ref().map_or(0, |entry| entry.value.len()));
    Ok(Json(found.ok_or_else(|| missing(&which.key))?.try_into()?))
}

/// Put a value
#[utoipa::path(put, path = "/v1/stores/{store}/entry", params(Which), responses((status = OK, body = Version)))]
pub(super) async fn put_entry(
    Extension(caller): Extension<Caller>,
    Path(store): Path<String>,
    Query(which): Query<Which>,
    Json(put): Json<Put>,
) -> Result<Json<Version>> {
    let condition = match (put.if_version, put.if_absent) {
        (None, false) => Condition::Always,
        (None, true) => Condition::Absent,
        (Some(version), false) => Condition::Version(version),
        (Some(_), true) => {
            return Err(Failure::invalid("give `if_version` or `if_absent`, and not both"));
        }
    };
    caller.count(put.value.get().len(), 0);
    Ok(Json(Version {
        version: open(&caller, store, which.project)
            .await?
            .put(&which.key, put.value.get(), condition)
            .await?,
    }))
}

/// Delete a value
#[utoipa::path(delete, path = "/v1/stores/{store}/entry", params(Which), responses((status = NO_CONTENT)))]
pub(super) async fn delete_entry(
    Extension(caller): Extension<Caller>,
    Path(store): Path<String>,
    Query(which): Query<Which>,
) -> Result<StatusCode> {
    let was_there = open(&caller, store, which.project).await?.delete(&which.key).await?;
    was_there.then_some(StatusCode::NO_CONTENT).ok_or_else(|| missing(&which.key))
}
