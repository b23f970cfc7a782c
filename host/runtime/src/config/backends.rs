//! Making a plugin of each store's backend.

use std::{collections::BTreeMap, path::Path};

use toolcell_sandbox::OTHER_STORES;

use super::{COMMAND, Config, FILES, PluginConfig, REDIS, SQLITE};
use crate::{Error, Result};

impl Config {
    /// Gives each store's backend a table of its own among the plugins, named `stores.NAME`, and a
    /// directory if it needs one. `plugins` are those that could be a backend.
    pub(crate) fn configure_stores(
        &mut self,
        plugins: &[String],
        state_dir: Option<&Path>,
    ) -> Result<()> {
        let mut dirs = BTreeMap::new();
        for (name, store) in &mut self.stores {
            let invalid = |why: String| Error::config(format!("[stores.{name}]: {why}"));
            if name != OTHER_STORES {
                toolcell_sandbox::check_name("store", name)
                    .map_err(|error| invalid(error.to_string()))?;
            } else if [FILES, COMMAND].contains(&store.backend()) {
                return Err(invalid(format!(
                    "the backend `{}` keeps one store; name that",
                    store.backend()
                )));
            }
            store.check(plugins).map_err(invalid)?;
            if store.dir.is_none() && (store.backend() == FILES || store.native) {
                let dir = state_dir.ok_or_else(|| {
                    invalid("in a host that lives in memory, it needs `dir`".into())
                })?;
                store.dir = Some(dir.join("stores").join(name));
            }
            if let Some(other) = store
                .dir
                .clone()
                .filter(|_| store.backend() == FILES)
                .and_then(|dir| dirs.insert(dir, name))
            {
                return Err(invalid(format!(
                    "the store `{other}` has the same `dir`; give each its own"
                )));
            }
            let plugin = match store.backend() {
                SQLITE => continue,
                FILES | REDIS | COMMAND => PluginConfig::default(),
                plugin => self.plugins[plugin].clone(),
            };
            self.plugins.insert(format!("stores.{name}"), store.of_backend(plugin));
        }
        Ok(())
    }
}
