//! The backends as a call's stores use them. Every answer of a backend is checked.

use std::sync::Arc;

use toolcell_sandbox::{
    self as sandbox, Answer, Error, Expected, Result, Scope, StoreEntry, Tenant, Write,
};

use super::{
    backend::Backend,
    instance::Operation,
    operation::{self, BackendFailure},
};
use crate::call::{
    CallInfo, Services, imports::backend_bindings::exports::toolcell::plugin::backend as wit,
};

/// Runs the operations of one call's stores.
pub(crate) struct BackendClient {
    services: Arc<Services>,
    tenant: Tenant,
    info: Arc<CallInfo>,
}

impl BackendClient {
    pub(crate) fn new(services: Arc<Services>, tenant: Tenant, info: Arc<CallInfo>) -> Self {
        Self { services, tenant, info }
    }

    fn backend(&self, store: &str) -> Result<&Backend> {
        let found = self.services.backends.of(store);
        let (_, found) =
            found.ok_or_else(|| Error::Backend(format!("the store `{store}` has no backend")))?;
        found.as_ref().map_err(|error| Error::Backend(error.to_string()))
    }

    /// With the tenant in the project's name, no backend can forget to tell tenants apart. A
    /// tenant's name has no colon, so no project can pass for another tenant's.
    fn scope(&self, Scope { store, project }: Scope<'_>) -> wit::Scope {
        let project = match &self.tenant {
            local if local.is_local() && !project.contains(':') => project.into(),
            tenant => format!("{tenant}:{project}"),
        };
        wit::Scope { store: store.into(), project }
    }

    async fn run<T: Send>(
        &self,
        store: &str,
        writes: bool,
        operation: impl Operation<Result<T, wit::Error>>,
    ) -> Result<T> {
        let backend = self.backend(store)?;
        let unknown = |why: &dyn std::fmt::Display| {
            Error::OutcomeUnknown(format!(
                "the store `{store}` may have taken some or all of the writes: {why}"
            ))
        };
        let failed = |why: &dyn std::fmt::Display| format!("the store `{store}` failed: {why}");
        let ran =
            operation::run(&self.services, &self.tenant, &self.info, backend, writes, operation)
                .await;
        ran.map_err(|failure| match failure {
            BackendFailure::Stopped(why) if writes && backend.has_side_effects() => unknown(&why),
            BackendFailure::Refused(wit::Error::OutcomeUnknown(why)) if writes => unknown(&why),
            BackendFailure::Stopped(why) | BackendFailure::Unable(why) => {
                Error::Backend(failed(&why))
            }
            BackendFailure::Refused(wit::Error::Conflict(why)) => {
                Error::Conflict(format!("in the store `{store}`, {why}; get it again and retry"))
            }
            BackendFailure::Refused(wit::Error::NotSupported(why)) => {
                Error::NotSupported(format!("the store `{store}` does not support this: {why}"))
            }
            BackendFailure::Refused(wit::Error::Limit(why)) => {
                Error::BackendLimit(format!("the store `{store}` can't hold this: {why}"))
            }
            BackendFailure::Refused(wit::Error::Other(why) | wit::Error::OutcomeUnknown(why)) => {
                Error::Backend(failed(&why))
            }
        })
    }

    fn checked(&self, store: &str, entry: wit::Entry) -> Result<StoreEntry> {
        /// The year 10000, past which a time can't be written down.
        const END_OF_TIME: u64 = 253_402_300_800_000;
        let limits = self.services.limits();
        let wit::Entry { key, value, version, task_id, updated_at } = entry;
        let fault = match serde_json::from_str::<serde::de::IgnoredAny>(&value) {
            _ if key.is_empty() || key.len() as u64 > limits.store_key.0 => {
                "a key that is empty, or over limits.store_key"
            }
            _ if value.len() as u64 > limits.store_value.0 => "a value over limits.store_value",
            _ if version.len() > 1024 || updated_at >= END_OF_TIME => {
                "an impossible version or time"
            }
            Err(_) => "a value that is not JSON",
            Ok(_) => {
                let mut entry = StoreEntry::default();
                (entry.key, entry.value, entry.version) = (key, value, version);
                (entry.task_id, entry.updated_at) = (task_id, updated_at);
                return Ok(entry);
            }
        };
        Err(self.bad_answer(
            store,
            &format!("{fault}, for the key {:?}", &key[..key.floor_char_boundary(100)]),
        ))
    }

    fn bad_answer(&self, store: &str, what: &str) -> Error {
        if let Ok(backend) = self.backend(store) {
            self.services.backends.pool.drop_all(&self.tenant, &backend.store);
        }
        Error::Backend(format!("the store `{store}` failed: its backend returned {what}"))
    }
}

impl sandbox::Backends for BackendClient {
    fn keeps_versions<'a>(&'a self, Scope { store, .. }: Scope<'a>) -> Answer<'a, bool> {
        Box::pin(async move {
            let ask = || {
                Box::pin(self.run(store, false, |backend, store| {
                    Box::pin(async { backend.call_keeps_versions(store).await.map(Ok) })
                }))
            };
            self.backend(store)?.keeps_versions.get_or_try_init(ask).await.copied()
        })
    }

    fn get<'a>(&'a self, scope: Scope<'a>, key: &'a str) -> Answer<'a, Option<StoreEntry>> {
        Box::pin(async move {
            let own = self.scope(scope);
            let wanted = key.to_owned();
            let found = self.run(scope.store, false, |backend, store| {
                Box::pin(async move { backend.call_get(store, &own, &wanted).await })
            });
            match found.await? {
                Some(entry) if entry.key != key => {
                    Err(self.bad_answer(scope.store, "another key than was asked for"))
                }
                found => found.map(|entry| self.checked(scope.store, entry)).transpose(),
            }
        })
    }

    fn list<'a>(
        &'a self,
        scope: Scope<'a>,
        prefix: &'a str,
        after: Option<&'a str>,
        limit: usize,
    ) -> Answer<'a, (Vec<StoreEntry>, bool)> {
        Box::pin(async move {
            let own = self.scope(scope);
            let start = prefix.to_owned();
            let past = after.map(String::from);
            let page = self.run(scope.store, false, move |backend, store| {
                Box::pin(async move {
                    backend.call_list(store, &own, &start, past.as_deref(), limit as u32).await
                })
            });
            let wit::Page { entries, more } = page.await?;
            let keys = || entries.iter().map(|entry| entry.key.as_str());
            let is_in_order = after.into_iter().chain(keys()).is_sorted_by(|one, next| one < next);
            if !is_in_order || !keys().all(|key| key.starts_with(prefix)) {
                return Err(self
                    .bad_answer(scope.store, "keys that are out of order, or were not asked for"));
            }
            if entries.len() > limit || (more && entries.is_empty()) {
                return Err(self.bad_answer(
                    scope.store,
                    "a page that is too long, or empty and not the last",
                ));
            }
            Ok((
                entries
                    .into_iter()
                    .map(|entry| self.checked(scope.store, entry))
                    .collect::<Result<_>>()?,
                more,
            ))
        })
    }

    fn apply<'a>(
        &'a self,
        scope: Scope<'a>,
        batch: Vec<(&'a str, &'a Write)>,
        id: Option<&'a str>,
    ) -> Answer<'a, ()> {
        let own = self.scope(scope);
        let writes = batch.into_iter().map(write).collect::<Vec<_>>();
        let id = id.map(String::from);
        Box::pin(self.run(scope.store, true, |backend, store| {
            Box::pin(async move {
                match id {
                    Some(id) => backend.call_apply_once(store, &own, &id, &writes).await,
                    None => backend.call_apply(store, &own, &writes).await,
                }
            })
        }))
    }

    fn prune<'a>(
        &'a self,
        scope: Scope<'a>,
        max_entries: Option<u64>,
        days: Option<u32>,
    ) -> Answer<'a, ()> {
        let own = self.scope(scope);
        let deletes = max_entries.is_some() || days.is_some();
        let prune = self.run(scope.store, deletes, move |backend, store| {
            Box::pin(async move { backend.call_prune(store, &own, max_entries, days).await })
        });
        Box::pin(async move {
            if deletes {
                return prune.await;
            }
            // Without limits this only asks whether the backend can prune, which need be asked once.
            self.backend(scope.store)?.prunes.get_or_try_init(|| prune).await.copied()
        })
    }
}

fn write((key, Write { entry, expected, .. }): (&str, &Write)) -> wit::Write {
    let entry =
        entry.clone().map(|StoreEntry { key, value, version, task_id, updated_at, .. }| {
            wit::Entry { key, value, version, task_id, updated_at }
        });
    let expected = match expected.clone() {
        Expected::Anything => wit::Expected::Anything,
        Expected::Absent => wit::Expected::Absent,
        Expected::Version(version) => wit::Expected::Version(version),
        Expected::Value(value) => wit::Expected::Value(value),
    };
    wit::Write { key: key.into(), entry, expected }
}
