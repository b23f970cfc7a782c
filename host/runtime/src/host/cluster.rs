//! A host whose state is in a cluster's bucket: how it is opened, and what it can't have.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use serde::de::DeserializeOwned;
use toolcell_sandbox::{Bucket, OTHER_STORES, RemoteSettings, Settings, State};

use crate::{
    Error, Result,
    call::{BackendClient, CallInfo, CallOptions, Services},
    config::{COMMAND, Config, FILES, SQLITE, StoreConfig, parse_toml},
    policy::{Access, Template},
};

/// Makes a bucket's client from the config.
pub type OpenBucket = fn(&ClusterConfig) -> Result<(Box<dyn Bucket>, RemoteSettings)>;

/// A config that has `[cluster]`.
#[derive(Clone)]
pub struct ClusterConfig {
    source: (String, String),
    templates: BTreeMap<String, Template>,
    /// As they were at the start.
    secrets: BTreeMap<String, String>,
}

impl ClusterConfig {
    pub(crate) async fn of(config: &Config) -> Result<Option<Self>> {
        let Some(table) = &config.cluster else { return Ok(None) };
        let mut this = Self {
            source: config.source.clone(),
            templates: table.0.clone(),
            secrets: BTreeMap::new(),
        };
        for key in table.0.keys() {
            let secret = this.current_secret(key).await?;
            this.secrets.extend(secret.map(|secret| (key.clone(), secret)));
        }
        Ok(Some(this))
    }

    /// All of the config.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        parse_toml(&self.source.0, &self.source.1)
    }

    /// A key of `[cluster]`, with its secrets filled in.
    pub fn secret(&self, key: &str) -> Option<&str> {
        self.secrets.get(key).map(String::as_str)
    }

    /// As [`Self::secret`], with the files that it names read anew.
    pub async fn current_secret(&self, key: &str) -> Result<Option<String>> {
        let Some(template) = self.templates.get(key) else { return Ok(None) };
        let filled = template.fill(Default::default()).await;
        let filled = filled.map_err(|why| Error::config(format!("[cluster]: `{key}`: {why}")))?;
        Ok(Some(filled.text.trim().into()))
    }

    pub(crate) fn open(
        &self,
        open: Option<OpenBucket>,
        dir: Option<&Path>,
        settings: Settings,
    ) -> Result<State> {
        let open = open.ok_or_else(|| {
            Error::config(
                "the config has [cluster], which this program is built without; use a toolcell with the feature \
                 `cluster`, or in a program of yours `toolcell_cluster::Clustered`",
            )
        })?;
        Ok(State::open_bucket(dir, settings, open(self)?)?)
    }
}

/// Refuses a store that would be on one machine.
pub(crate) fn check_stores(config: &Config) -> Result<()> {
    if !config.stores.contains_key(OTHER_STORES) {
        return Err(Error::config(
            r#"a cluster's machines can't share a store in SQLite; add [stores."*"] with backend = "redis" and its `url`"#,
        ));
    }
    let is_local = |store: &StoreConfig| [SQLITE, FILES, COMMAND].contains(&store.backend());
    config
        .stores
        .iter()
        .find(|(_, store)| is_local(store))
        .map_or(Ok(()), |(name, _)| Err(local_store(name)))
}

fn local_store(name: &str) -> Error {
    Error::config(format!(
        r#"[stores.{name}] would be on one machine of the cluster only; give it backend = "redis", or a plugin that needs no files"#
    ))
}

/// Refuses a plugin that could differ from one machine to the next, and a backend with files.
pub(crate) fn check_plugins(config: &Config) -> Result<()> {
    for (name, plugin) in &config.plugins {
        match name.strip_prefix("stores.") {
            Some(store) if plugin.files.is_some_and(|files| files > Access::None) => {
                return Err(local_store(store));
            }
            Some(_) => continue,
            None => {}
        }
        let table =
            name.strip_prefix("skills.").map_or(format!("plugins.{name}"), |_| name.clone());
        let is_loose = plugin.file().is_some() || name.starts_with("skills.");
        if is_loose && plugin.digest.is_none() {
            return Err(Error::config(format!(
                "every machine of a cluster must run the same `{name}`; pin it with digest = \"sha256:…\" under [{table}], \
                 which `toolcell plugin inspect` prints"
            )));
        }
    }
    Ok(())
}

pub(crate) fn not_installed(name: impl std::fmt::Display) -> Error {
    Error::config(format!(
        "a cluster can't have `{name}` as an installed plugin, which is on one machine only; give it a `source` and a `digest` under [plugins.{name}]"
    ))
}

/// Lets a host finish the calls of a machine that is lost.
pub(super) fn connect_backends(services: &Arc<Services>) {
    let storage = services.state.storage();
    let services = Arc::downgrade(services);
    storage.connect_backends(Box::new(move |tenant| {
        let info = CallInfo::new(CallOptions::default());
        Some(Box::new(BackendClient::new(services.upgrade()?, tenant.clone(), info)))
    }));
}
