//! Stores that a component keeps: loading their backends, and running their operations.

mod backend;
mod client;
mod instance;
mod native;
mod operation;
mod pool;

use std::collections::{BTreeMap, BTreeSet};

use toolcell_sandbox::{OTHER_STORES, Tenant};

pub(crate) use self::client::BackendClient;
use self::{backend::Backend, pool::Pool};
pub(super) use self::{backend::BackendConfig, native::run_natively};
use crate::{
    Error, Result,
    plugin::{Loader, Source},
    policy::Secret,
    wasm::PluginKind,
};

/// The backends of a host's stores.
#[derive(Default)]
pub(crate) struct Backends {
    /// Each with the backend's name. One that can't be loaded is here as its error.
    pub(crate) by_store: BTreeMap<String, (String, Result<Backend>)>,
    /// The stores that have a table in the config, including those in SQLite.
    pub(crate) named: BTreeSet<String>,
    pool: Pool,
}

impl Backends {
    /// Loads the backend of each store in the config. `components` are the plugins that were given
    /// as bytes.
    pub(crate) async fn load(
        loader: &mut Loader<'_>,
        components: &BTreeMap<String, Result<Vec<u8>>>,
    ) -> Self {
        let Loader { config, specs, engine, network, bundle, .. } = *loader;
        let limits = engine.limits();
        let mut backends = Self::default();
        for (name, store) in &config.stores {
            backends.named.insert(name.clone());
            let Some(granted) = specs.get(PluginKind::Backend, name) else { continue };
            let load = async {
                let source = match bundle.backend(store.backend()) {
                    Some(source) => source?,
                    None => {
                        let source =
                            Source::of(granted, components.get(store.backend()).cloned(), limits)?;
                        source.check(PluginKind::Backend, limits)?;
                        source
                    }
                };
                Backend::load(name, store, granted.clone(), source, limits, network).await
            };
            let loaded = load.await.map_err(|error| {
                let what = format!("the backend of the store `{name}`");
                loader.failed(&what, granted.source.as_deref(), &error)
            });
            backends.by_store.insert(name.clone(), (store.backend().into(), loaded));
        }
        backends
    }

    /// `None` for a store in SQLite.
    pub(crate) fn of(&self, store: &str) -> Option<&(String, Result<Backend>)> {
        self.by_store.get(if self.named.contains(store) { store } else { OTHER_STORES })
    }

    /// Those that could be loaded.
    pub(crate) fn loaded(&self) -> impl Iterator<Item = &Backend> {
        self.by_store.values().flat_map(|(_, backend)| backend)
    }

    pub(super) fn known_secrets(&self) -> impl Iterator<Item = String> {
        self.loaded().flat_map(Backend::templates).flat_map(Secret::known_secrets)
    }

    /// Removes the directories and instances of a tenant that is being removed.
    pub(crate) fn evict(&self, tenant: &Tenant) -> Result<()> {
        for backend in self.loaded() {
            self.pool.drop_all(tenant, &backend.store);
            if let Some(dir) = backend.dir_of(tenant)
                && !tenant.is_local()
                && dir.exists()
            {
                std::fs::remove_dir_all(&dir).map_err(|error| {
                    Error::io(format_args!("can't remove {}", dir.display()), error)
                })?;
            }
        }
        Ok(())
    }
}
