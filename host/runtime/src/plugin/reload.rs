//! The plugins that are loaded from files, and loaded again when those files change.

use std::{
    collections::BTreeMap,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    Entry, InstalledPlugins, Plugin, PluginSpec, Runner, Source, Tool, Tools, describe_plugin,
    not_loaded,
};
use crate::{
    Error, ErrorKind, Result,
    config::{PluginConfig, apply_policy},
    net::Network,
    policy::Limits,
    tool::Description,
    wasm::PluginKind,
};

/// Every plugin with tools that is not bundled.
pub(crate) struct Reloadable {
    pub(super) configured: Vec<ConfiguredPlugin>,
    /// `None` for a host that has no installed plugins of its own.
    pub(super) installed: Option<InstalledSet>,
}

impl Reloadable {
    /// Loads each plugin whose file has changed. Returns whether there was any.
    pub(super) async fn refresh(&mut self, runner: &dyn Runner, network: &Network) -> bool {
        let mut has_changed = false;
        if let Some(installed) = &mut self.installed {
            has_changed |= installed.refresh(runner.engine().limits(), network);
        }
        for plugin in &mut self.configured {
            has_changed |= plugin.refresh(runner, network).await;
        }
        has_changed
    }

    /// Adds the tools and errors of the configured plugins, and then those of the installed plugins
    /// in the order of their installation.
    pub(super) fn add_to(&self, tools: &mut Tools) {
        for plugin in &self.configured {
            plugin.loaded.add_to(tools);
        }
        let Some(installed) = &self.installed else { return };
        let mut in_order: Vec<_> = installed.loaded.values().collect();
        in_order.sort_by_key(|(entry, _)| entry.order);
        for (_, loaded) in in_order {
            loaded.add_to(tools);
        }
        tools.errors.extend(installed.error.clone());
    }

    /// Whether the config or the builder has a plugin with tools named `name`.
    pub(super) fn is_configured(&self, name: &str) -> bool {
        self.configured.iter().any(|plugin| plugin.name == name)
    }

    /// The files whose changes [`Self::refresh`] looks for.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        let files = self.configured.iter().filter_map(|plugin| plugin.spec.config.file());
        let index = self.installed.iter().map(|installed| installed.dir.index());
        files.map(PathBuf::from).chain(index).collect()
    }
}

/// What is compared to tell that a file has changed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FileStamp {
    /// The file has not been looked at yet.
    Unknown,
    Missing,
    Present {
        inode: u64,
        size: u64,
        changed: (i64, i64),
    },
}

impl FileStamp {
    fn of(file: &Path) -> Self {
        let Ok(meta) = file.metadata() else { return Self::Missing };
        Self::Present {
            inode: meta.ino(),
            size: meta.len(),
            changed: (meta.ctime(), meta.ctime_nsec()),
        }
    }
}

/// The tools of one plugin, and why some of them are missing.
#[derive(Default)]
struct Loaded {
    tools: Vec<Tool>,
    errors: Vec<Error>,
}

impl Loaded {
    fn new(plugin: &Arc<Plugin>, description: Description) -> Self {
        let skipped = description.skipped.iter().map(|why| Error::plugin(why).about(plugin));
        Self { errors: skipped.collect(), tools: plugin.tools(description) }
    }

    fn failed(name: &str, file: Option<&Path>, error: &Error) -> Self {
        let error = not_loaded(&format!("the plugin `{name}`"), file, error);
        Self { tools: Vec::new(), errors: vec![error] }
    }

    fn add_to(&self, tools: &mut Tools) {
        tools.errors.extend_from_slice(&self.errors);
        for tool in &self.tools {
            tools.add(tool.clone());
        }
    }
}

/// A plugin that the config or the builder names, or a component of a skill.
pub(super) struct ConfiguredPlugin {
    /// Its qualified name.
    name: String,
    spec: PluginSpec,
    /// The component of a plugin that has no file, until it is loaded.
    bytes: Option<Result<Vec<u8>>>,
    stamp: FileStamp,
    loaded: Loaded,
}

impl ConfiguredPlugin {
    pub(super) fn new(spec: PluginSpec, bytes: Option<Result<Vec<u8>>>) -> Self {
        let name = spec.kind.qualified_name(&spec.name);
        Self { name, spec, bytes, stamp: FileStamp::Unknown, loaded: Loaded::default() }
    }

    /// Returns whether the file has changed, whether or not it could then be loaded.
    async fn refresh(&mut self, runner: &dyn Runner, network: &Network) -> bool {
        let stamp = self.spec.config.file().map_or(FileStamp::Missing, FileStamp::of);
        let previous = std::mem::replace(&mut self.stamp, stamp);
        if stamp == previous {
            return false;
        }
        match self.load(runner, network, previous != FileStamp::Unknown).await {
            Ok(loaded) => self.loaded = loaded,
            Err(error) if self.loaded.tools.is_empty() => {
                self.loaded =
                    Loaded::failed(&self.name, self.spec.config.source.as_deref(), &error);
            }
            Err(error) => {
                let subject = format!("the plugin `{}` keeps its old code", self.name);
                self.loaded.errors = vec![error.with_kind(ErrorKind::Plugin).about(subject)];
            }
        }
        true
    }

    async fn load(
        &mut self,
        runner: &dyn Runner,
        network: &Network,
        is_reload: bool,
    ) -> Result<Loaded> {
        let PluginSpec { kind, name, config } = &self.spec;
        let limits = runner.engine().limits();
        network.check(config.connections())?;
        let source = Source::of(config, self.bytes.take(), limits)?;
        let plugin = Plugin::new(name, *kind, source, config, limits);
        let description = describe_plugin(&plugin, runner).await?;
        // New code replaces working code only once it has compiled and linked.
        if is_reload {
            runner.load(&plugin).await.map_err(|error| error.about(&plugin))?;
        }
        Ok(Loaded::new(&plugin, description))
    }
}

/// The installed plugins that a host has loaded.
pub(super) struct InstalledSet {
    dir: InstalledPlugins,
    /// The config's tables, by plugin.
    tables: BTreeMap<String, PluginConfig>,
    /// The builder's grants, each with its plugin's name.
    grants: Vec<(String, PluginConfig)>,
    /// The names of installed plugins to skip: a configured plugin has taken the name, or the plugin
    /// is a store's backend.
    skipped: Vec<String>,
    index_stamp: FileStamp,
    loaded: BTreeMap<String, (Entry, Loaded)>,
    /// Why the index can't be read. The plugins that were loaded before stay.
    error: Option<Error>,
}

impl InstalledSet {
    pub(super) fn new(
        dir: InstalledPlugins,
        tables: BTreeMap<String, PluginConfig>,
        grants: Vec<(String, PluginConfig)>,
        skipped: Vec<String>,
    ) -> Self {
        let index_stamp = FileStamp::Unknown;
        Self { dir, tables, grants, skipped, index_stamp, loaded: BTreeMap::new(), error: None }
    }

    /// Returns whether the index has changed.
    fn refresh(&mut self, limits: &Limits, network: &Network) -> bool {
        let stamp = FileStamp::of(&self.dir.index());
        if std::mem::replace(&mut self.index_stamp, stamp) == stamp {
            return false;
        }
        let entries = match self.dir.entries() {
            Ok(entries) => entries,
            Err(error) => {
                self.error = Some(error);
                return true;
            }
        };
        self.error = None;
        let mut previous = std::mem::take(&mut self.loaded);
        for (name, entry) in entries {
            if self.skipped.contains(&name) {
                continue;
            }
            let loaded = match previous.remove(&name) {
                Some((old, loaded)) if old == entry => loaded,
                _ => self
                    .load(&name, &entry, limits, network)
                    .unwrap_or_else(|error| Loaded::failed(&name, None, &error)),
            };
            self.loaded.insert(name, (entry, loaded));
        }
        true
    }

    fn load(
        &self,
        name: &str,
        entry: &Entry,
        limits: &Limits,
        network: &Network,
    ) -> Result<Loaded> {
        let mut config = entry.config(self.tables.get(name).cloned())?;
        for (_, more) in self.grants.iter().filter(|(plugin, _)| plugin == name) {
            config.merge(more.clone());
        }
        entry.check_digest(&config)?;
        apply_policy(&mut config)?;
        network.check(config.connections())?;
        let source = Source::Installed(self.dir.file(entry), entry.digest.clone());
        let plugin = Plugin::new(name, PluginKind::Tools, source, &config, limits);
        Ok(Loaded::new(&plugin, Description::parse(entry.description.get().as_bytes())?))
    }
}
