//! The tools that a host has now, and keeping them in step with the plugins' files.

use std::{
    collections::{BTreeMap, HashMap},
    os::unix::fs::MetadataExt,
    path::Path,
    sync::Arc,
};

use parking_lot::RwLock;
use tokio::sync::Mutex;

use crate::{
    Error, ErrorKind, Result,
    config::PluginConfig,
    net::Network,
    plugin::{
        BUNDLED, Entry, InstalledPlugins, Plugin, Runner, Source, Tool, describe_plugin, not_loaded,
    },
    tool::Description,
    wasm::{Engine, PluginKind},
};

/// The tools in the order of their plugins, and why some are missing.
#[derive(Clone, Default)]
pub(crate) struct Tools {
    pub(crate) listed: Vec<Tool>,
    pub(crate) by_name: HashMap<String, Tool>,
    /// Why each bundled tool that is missing is.
    pub(crate) unlisted: HashMap<String, String>,
    pub(crate) errors: Vec<Error>,
}

impl Tools {
    /// The first tool of a name keeps it, unless the config lets the second replace a bundled one.
    pub(crate) fn add(&mut self, tool: Tool) {
        let (name, plugin) = (tool.name(), &tool.0.plugin);
        if let Some(first) = self.by_name.get(name).map(Tool::plugin) {
            let is_bundled = BUNDLED.iter().any(|bundled| bundled.name == first);
            if !is_bundled || !plugin.replaces.iter().any(|replaced| replaced == name) {
                let allow = format!(
                    ", which `replaces = [\"{name}\"]` under [{}] would give up",
                    plugin.table()
                );
                let why = format!(
                    "the tool `{name}` of {plugin} is left out: the plugin `{first}` has one of that name{}",
                    if is_bundled { &allow } else { "" }
                );
                return self.errors.push(Error::new(ErrorKind::Plugin, why));
            }
            self.listed.retain(|listed| listed.name() != name);
        }
        self.by_name.insert(name.into(), tool.clone());
        self.listed.push(tool);
    }
}

pub(crate) struct Registry {
    current: RwLock<Arc<Tools>>,
    /// What never changes.
    pub(crate) bundled: Tools,
    plugins: Mutex<Plugins>,
}

/// Where the plugins that are not bundled come from.
#[derive(Default)]
pub(crate) struct Plugins {
    pub(crate) configured: Vec<Configured>,
    pub(crate) installed: Option<Installed>,
}

/// Tells that a file has changed, or gone.
type FileStamp = Option<(u64, u64, i64, i64)>;

fn stamp(file: &Path) -> FileStamp {
    file.metadata().ok().map(|meta| (meta.ino(), meta.len(), meta.ctime(), meta.ctime_nsec()))
}

/// What one plugin contributes.
#[derive(Default)]
struct Loaded {
    tools: Vec<Tool>,
    errors: Vec<Error>,
}

impl Loaded {
    fn new(plugin: &Arc<Plugin>, mut description: Description) -> Self {
        let skipped = description
            .skipped
            .drain(..)
            .map(|why| Error::new(ErrorKind::Plugin, format!("{plugin}: {why}")));
        Self { errors: skipped.collect(), tools: plugin.tools(description) }
    }
}

/// A plugin that the config or the builder names.
pub(crate) struct Configured {
    name: String,
    config: PluginConfig,
    /// Until it is loaded, for one that has no file.
    bytes: Option<Result<Vec<u8>>>,
    /// None until it is first tried.
    seen: Option<FileStamp>,
    loaded: Loaded,
}

impl Configured {
    pub(crate) fn new(name: String, config: PluginConfig, bytes: Option<Result<Vec<u8>>>) -> Self {
        Self { name, config, bytes, seen: None, loaded: Loaded::default() }
    }

    /// Returns whether it was loaded anew, or tried to be.
    async fn refresh(&mut self, runner: &dyn Runner, network: &Network) -> bool {
        let engine = runner.engine();
        let (file, before) = (self.config.file(), self.seen);
        self.seen = Some(file.and_then(stamp));
        if self.seen == before {
            return false;
        }
        let load = async {
            network.check(self.config.connections())?;
            let source = Source::of(&self.config, self.bytes.take(), engine.limits())?;
            let plugin =
                Plugin::new(&self.name, PluginKind::Tools, source, &self.config, engine.limits());
            let description = describe_plugin(&plugin, runner).await?;
            if before.is_some() {
                runner.load(&plugin).await.map_err(|error| error.about(&plugin))?;
            }
            Result::Ok(Loaded::new(&plugin, description))
        };
        match load.await {
            Ok(loaded) => self.loaded = loaded,
            Err(error) if self.loaded.tools.is_empty() => {
                self.loaded.errors = vec![not_loaded(
                    &format!("the plugin `{}`", self.name),
                    self.config.source.as_deref(),
                    &error,
                )];
            }
            Err(error) => {
                let why = format!("the plugin `{}` keeps its old code: {error}", self.name);
                self.loaded.errors = vec![Error::new(ErrorKind::Plugin, why)];
            }
        }
        true
    }
}

/// The plugins of the state directory.
pub(crate) struct Installed {
    shelf: InstalledPlugins,
    /// The config's tables, and the grants on top of those, by plugin.
    tables: BTreeMap<String, PluginConfig>,
    grants: Vec<(String, PluginConfig)>,
    /// The names that are taken, or that are backends.
    passed_over: Vec<String>,
    seen: Option<FileStamp>,
    loaded: BTreeMap<String, (Entry, Loaded)>,
    error: Option<Error>,
}

impl Installed {
    pub(crate) fn new(
        shelf: InstalledPlugins,
        tables: BTreeMap<String, PluginConfig>,
        grants: Vec<(String, PluginConfig)>,
        passed_over: Vec<String>,
    ) -> Self {
        Self {
            shelf,
            tables,
            grants,
            passed_over,
            seen: None,
            loaded: BTreeMap::new(),
            error: None,
        }
    }

    fn refresh(&mut self, engine: &Engine, network: &Network) -> bool {
        let now = Some(stamp(&self.shelf.index()));
        if std::mem::replace(&mut self.seen, now) == now {
            return false;
        }
        self.error = self.shelf.entries().map(|entries| self.load(entries, engine, network)).err();
        true
    }

    fn load(&mut self, entries: BTreeMap<String, Entry>, engine: &Engine, network: &Network) {
        let mut before = std::mem::take(&mut self.loaded);
        for (name, entry) in
            entries.into_iter().filter(|(name, _)| !self.passed_over.contains(name))
        {
            let load = || {
                let mut config = self.shelf.config(&entry, self.tables.get(&name))?;
                self.grants
                    .iter()
                    .filter(|(plugin, _)| *plugin == name)
                    .for_each(|(_, more)| config.merge(more.clone()));
                entry.check_digest(&config)?;
                config.adopt_own_policy()?;
                network.check(config.connections())?;
                let source = Source::Installed(self.shelf.file(&entry), entry.digest.clone());
                let plugin =
                    Plugin::new(&name, PluginKind::Tools, source, &config, engine.limits());
                Ok(Loaded::new(&plugin, Description::parse(entry.description.get().as_bytes())?))
            };
            let loaded = match before.remove(&name) {
                Some((old, loaded)) if old == entry => loaded,
                _ => load().unwrap_or_else(|error| Loaded {
                    errors: vec![not_loaded(&format!("the plugin `{name}`"), None, &error)],
                    ..Loaded::default()
                }),
            };
            self.loaded.insert(name, (entry, loaded));
        }
    }
}

impl Registry {
    pub(crate) async fn new(
        bundled: Tools,
        plugins: Plugins,
        runner: &dyn Runner,
        network: &Network,
    ) -> Self {
        let registry =
            Self { current: RwLock::new(bundled.clone().into()), bundled, plugins: plugins.into() };
        registry.refresh(runner, network).await;
        registry
    }

    pub(crate) fn current(&self) -> Arc<Tools> {
        Arc::clone(&self.current.read())
    }

    /// Whether a plugin that is not from the shelf has this name.
    pub(crate) async fn is_configured(&self, name: &str, shelf: &InstalledPlugins) -> bool {
        let is_own =
            |plugin: &Configured| !plugin.config.file().is_some_and(|file| shelf.holds(file));
        self.plugins
            .lock()
            .await
            .configured
            .iter()
            .any(|plugin| plugin.name == name && is_own(plugin))
    }

    async fn refresh(&self, runner: &dyn Runner, network: &Network) {
        let mut plugins = self.plugins.lock().await;
        let Plugins { configured, installed } = &mut *plugins;
        let mut changed =
            installed.as_mut().is_some_and(|installed| installed.refresh(runner.engine(), network));
        for plugin in configured.iter_mut() {
            changed |= plugin.refresh(runner, network).await;
        }
        if !changed {
            return;
        }
        let mut tools = self.bundled.clone();
        let mut of_installed =
            Vec::from_iter(installed.iter().flat_map(|installed| installed.loaded.values()));
        of_installed.sort_by_key(|(entry, _)| entry.order);
        let of_installed = of_installed.into_iter().map(|(_, loaded)| loaded);
        for loaded in configured.iter().map(|plugin| &plugin.loaded).chain(of_installed) {
            tools.errors.extend(loaded.errors.iter().cloned());
            loaded.tools.iter().for_each(|tool| tools.add(tool.clone()));
        }
        tools.errors.extend(installed.as_ref().and_then(|installed| installed.error.clone()));
        *self.current.write() = tools.into();
    }

    /// Loads what has changed, and logs new errors. Returns whether any tool is another than before.
    pub(crate) async fn reload(&self, runner: &dyn Runner, network: &Network) -> bool {
        let before = self.current();
        self.refresh(runner, network).await;
        let after = self.current();
        if Arc::ptr_eq(&before, &after) {
            return false;
        }
        let known = Vec::from_iter(before.errors.iter().map(Error::to_string));
        after
            .errors
            .iter()
            .filter(|error| !known.contains(&error.to_string()))
            .for_each(|error| tracing::warn!("{error}"));
        let identity = |tool: &Tool| Arc::as_ptr(&tool.0);
        !before.listed.iter().map(identity).eq(after.listed.iter().map(identity))
    }
}
