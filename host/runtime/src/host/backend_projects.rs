//! Projects of the tenant `local` that have data only in a store's backend.
//!
//! The state has no note of what that tenant has written to a backend, so such a project looks free.
//! A user could then claim it, and the tenant could not assign it.

use futures_util::future::BoxFuture;
use toolcell_sandbox::{self as sandbox, OTHER_STORES, Ownership};

use crate::{
    Result,
    call::{CallInfo, CallOptions, ownership},
    host::Host,
};

/// Records a project that looks free as the tenant's, if a backend has entries for it. This asks
/// `store`, or without one every store that the config names and that can be reached.
pub(super) fn record_if_used<'a>(
    host: &'a Host,
    project: &'a str,
    store: Option<&'a str>,
) -> BoxFuture<'a, Result<()>> {
    Box::pin(async move {
        let Host { services, principal, .. } = host;
        let backends = &services.backends;
        let mut names: Vec<&str> = match store {
            Some(store) => vec![store],
            None => backends.by_store.keys().map(String::as_str).collect(),
        };
        names.retain(|name| *name != OTHER_STORES && backends.of(name).is_some());
        if !host.is_local()
            || names.is_empty()
            || ownership::project_ownership(services, principal, project).await?.is_some()
        {
            return Ok(());
        }

        let info = CallInfo::new(CallOptions::default());
        let stores = services.stores(&principal.tenant, project.into(), &info);
        for name in names {
            let has_entries = match stores.list(name, "", None, 1).await {
                Err(sandbox::Error::NotSupported(_)) => false,
                // A backend that is down must not stop work that does not use it.
                Err(error) if store.is_none() => {
                    tracing::warn!(
                        "can't tell whether `{name}` has the project `{project}`: {error}"
                    );
                    false
                }
                page => !page?.entries.is_empty(),
            };
            if has_entries {
                // This changes nothing if a user has claimed the project meanwhile.
                let unowned = Ownership::default();
                ownership::swap_project_ownership(services, principal, project, None, &unowned)
                    .await?;
                break;
            }
        }
        Ok(())
    })
}
