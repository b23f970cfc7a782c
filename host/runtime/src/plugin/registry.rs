//! The tools that a host has now.
//!
//! They are one immutable list behind a pointer. A reload builds the next list, and a call keeps the
//! tool that it has found.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use parking_lot::RwLock;
use tokio::sync::Mutex;

use super::{Runner, Tool, bundled::is_bundled, reload::Reloadable};
use crate::{Error, net::Network};

/// The tools in the order of their plugins, and why some are missing.
#[derive(Clone, Default)]
pub(crate) struct Tools {
    pub(crate) listed: Vec<Tool>,
    /// Every tool that can be called, including those that are not listed.
    pub(crate) by_name: HashMap<String, Tool>,
    /// The bundled tools that can't be called, each with the reason.
    pub(crate) unlisted: HashMap<String, String>,
    pub(crate) errors: Vec<Error>,
}

impl Tools {
    /// Adds a tool. If the name is taken, the first tool keeps it, unless that one is bundled and
    /// the config lets the new one replace it.
    pub(crate) fn add(&mut self, tool: Tool) {
        let name = tool.name();
        let plugin = &tool.0.plugin;
        if let Some(first) = self.by_name.get(name).map(Tool::plugin) {
            if !is_bundled(first) || !plugin.replaces.iter().any(|replaced| replaced == name) {
                let mut why = format!(
                    "the tool `{name}` of {plugin} is left out: the plugin `{first}` has one of that name"
                );
                if is_bundled(first) {
                    let table = &plugin.table;
                    why +=
                        &format!(", which `replaces = [\"{name}\"]` under [{table}] would give up");
                }
                self.errors.push(Error::plugin(why));
                return;
            }
            self.listed.retain(|listed| listed.name() != name);
        }
        self.by_name.insert(name.into(), tool.clone());
        self.listed.push(tool);
    }
}

pub(crate) struct Registry {
    current: RwLock<Arc<Tools>>,
    /// The bundled and the native tools, which never change.
    pub(crate) bundled: Tools,
    reloadable: Mutex<Reloadable>,
    /// The files whose changes a reload looks for.
    pub(crate) files: Vec<PathBuf>,
}

impl Registry {
    pub(crate) async fn new(
        bundled: Tools,
        reloadable: Reloadable,
        runner: &dyn Runner,
        network: &Network,
    ) -> Self {
        let registry = Self {
            current: RwLock::new(Arc::new(bundled.clone())),
            bundled,
            files: reloadable.files(),
            reloadable: Mutex::new(reloadable),
        };
        registry.refresh(runner, network).await;
        registry
    }

    pub(crate) fn current(&self) -> Arc<Tools> {
        Arc::clone(&self.current.read())
    }

    /// Whether the config or the builder has a plugin that would hide an installed one named `name`.
    pub(crate) async fn is_configured(&self, name: &str) -> bool {
        self.reloadable.lock().await.is_configured(name)
    }

    async fn refresh(&self, runner: &dyn Runner, network: &Network) {
        let mut reloadable = self.reloadable.lock().await;
        if reloadable.refresh(runner, network).await {
            let mut tools = self.bundled.clone();
            reloadable.add_to(&mut tools);
            *self.current.write() = Arc::new(tools);
        }
    }

    /// Loads what has changed, and logs new errors. Returns whether the listed tools have changed.
    pub(crate) async fn reload(&self, runner: &dyn Runner, network: &Network) -> bool {
        let before = self.current();
        self.refresh(runner, network).await;
        let after = self.current();
        if Arc::ptr_eq(&before, &after) {
            return false;
        }
        let logged: Vec<_> = before.errors.iter().map(Error::to_string).collect();
        for error in after.errors.iter().filter(|error| !logged.contains(&error.to_string())) {
            tracing::warn!("{error}");
        }
        let identity = |tool: &Tool| Arc::as_ptr(&tool.0);
        !before.listed.iter().map(identity).eq(after.listed.iter().map(identity))
    }
}
