//! Setting up a host.

use std::{
    collections::BTreeMap,
    env, fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use toolcell_sandbox::{State, Tenant};

use crate::{
    Access, Compilation, Error, ErrorKind, Host, Result,
    config::Config,
    engine::{Cache, Engine, OnCompile},
    host::{Shared, Tools},
    plugin::{self, BUNDLED, Plugin},
    tool::is_plain,
};

enum ConfigSource {
    File(PathBuf),
    Text(String),
}

/// Sets up a [`Host`]. As it comes, it has the bundled tools and the same state and configuration
/// as the `toolcell` command.
#[derive(Default)]
#[must_use]
pub struct HostBuilder {
    state_dir: Option<PathBuf>,
    cache_dir: Option<PathBuf>,
    in_memory: bool,
    config: Option<ConfigSource>,
    files: Vec<PathBuf>,
    components: BTreeMap<String, Vec<u8>>,
    grants: Vec<String>,
    on_compile: Option<OnCompile>,
}

impl HostBuilder {
    /// Where the state is kept. Default: `TOOLCELL_HOME`, else `toolcell` in the platform's data
    /// directory. Several processes may share it.
    pub fn state_dir(self, dir: impl Into<PathBuf>) -> Self {
        Self { state_dir: Some(dir.into()), ..self }
    }

    /// Where compiled code is kept. Default: `TOOLCELL_CACHE`, else `cache` in the state directory.
    /// It is used only if nobody else can write to it.
    pub fn cache_dir(self, dir: impl Into<PathBuf>) -> Self {
        Self { cache_dir: Some(dir.into()), ..self }
    }

    /// Keeps sandboxes, spills and stores in memory only, and does not look for a config file.
    /// Compiled code is still cached.
    pub fn in_memory(self) -> Self {
        Self { in_memory: true, ..self }
    }

    /// The config file. Default: `config.toml` in the state directory, if it is there.
    pub fn config_file(self, path: impl Into<PathBuf>) -> Self {
        Self { config: Some(ConfigSource::File(path.into())), ..self }
    }

    /// The configuration as TOML, in place of a file.
    pub fn config(self, toml: impl Into<String>) -> Self {
        Self { config: Some(ConfigSource::Text(toml.into())), ..self }
    }

    /// Adds a plugin, named after its file. Until it is granted more, it may only read files.
    pub fn plugin(mut self, path: impl Into<PathBuf>) -> Self {
        self.files.push(path.into());
        self
    }

    /// As [`HostBuilder::plugin`], from a component's bytes.
    pub fn plugin_bytes(mut self, name: impl Into<String>, wasm: impl Into<Vec<u8>>) -> Self {
        self.components.insert(name.into(), wasm.into());
        self
    }

    /// Sets a key of `[plugins.PLUGIN]` on top of the configuration, as `PLUGIN.KEY=VALUE`:
    /// `report.files=write`, `report.stores=notes,drafts`, `report.config.region=eu`.
    /// Lists are added to.
    pub fn grant(mut self, grant: impl Into<String>) -> Self {
        self.grants.push(grant.into());
        self
    }

    /// Hears when a plugin is being compiled. `report` runs on the compiler's thread.
    pub fn on_compile(self, report: impl Fn(Compilation<'_>) + Send + Sync + 'static) -> Self {
        Self { on_compile: Some(Arc::new(report)), ..self }
    }

    /// Opens the state and loads the plugins. A plugin that can't be loaded is left out, and
    /// [`Host::load_errors`] says why.
    pub async fn build(mut self) -> Result<Host> {
        let home = self
            .state_dir
            .take()
            .or_else(|| env_path("TOOLCELL_HOME"))
            .or_else(|| Some(dirs::data_local_dir()?.join("toolcell")));
        let cache = self
            .cache_dir
            .take()
            .or_else(|| env_path("TOOLCELL_CACHE"))
            .or_else(|| Some(home.as_ref()?.join("cache")));
        let state_dir = match &home {
            _ if self.in_memory => None,
            Some(home) => Some(home.as_path()),
            None => {
                return Err(Error::config(
                    "there is no home directory to keep the state in; set TOOLCELL_HOME",
                ));
            }
        };
        let default_file = || {
            state_dir
                .map(|dir| dir.join("config.toml"))
                .filter(|file| file.symlink_metadata().is_ok())
        };
        let (mut config, file) =
            match self.config.take().or_else(|| default_file().map(ConfigSource::File)) {
                Some(ConfigSource::File(file)) => (Config::load(&file)?, Some(file)),
                Some(ConfigSource::Text(text)) => (Config::parse(&text, "the config")?, None),
                None => (Config::default(), None),
            };
        let added = self.configure_plugins(&mut config)?;

        let private = [home.clone(), cache.clone(), file].into_iter().flatten().collect();
        let state =
            State::open(state_dir, config.settings(private)).map_err(|error| match error {
                toolcell_sandbox::Error::Invalid(why) => Error::config(why),
                error => error.into(),
            })?;
        let engine = Engine::new(config.limits.clone(), Cache::new(cache), self.on_compile.take());
        let tools = self.load(&config, &added, &engine).await?;
        Ok(Host { shared: Arc::new(Shared { state, engine, tools }), tenant: Tenant::default() })
    }

    /// Gives every plugin its place in `config`, with its defaults and grants.
    /// Returns the names of those that are not bundled.
    fn configure_plugins(&self, config: &mut Config) -> Result<Vec<String>> {
        let mut named: BTreeMap<_, _> =
            self.components.keys().map(|name| (name.clone(), None)).collect();
        for file in &self.files {
            let name = name_of(file);
            if named.insert(name.clone(), Some(file)).is_some_and(|other| other != Some(file)) {
                return Err(Error::config(format!(
                    "two plugins would be named `{name}`; rename {}",
                    file.display()
                )));
            }
        }
        for (name, file) in named {
            let plugin = config.plugins.entry(name).or_default();
            plugin.source = file.cloned();
            plugin.files.get_or_insert(Access::Read);
        }
        let is_added = |name: &&String| {
            config.plugins[*name].source.is_some() || self.components.contains_key(*name)
        };
        let added: Vec<_> = config.plugins.keys().filter(is_added).cloned().collect();
        for name in &added {
            if BUNDLED.iter().any(|bundled| bundled.name == name) {
                return Err(Error::config(format!(
                    "`{name}` is the name of a bundled plugin; give yours another"
                )));
            }
            if name.is_empty() || !name.chars().all(is_plain) {
                return Err(Error::config(format!(
                    "`{name}` can't name a plugin: use letters, digits, `_` and `-`"
                )));
            }
        }
        for bundled in &BUNDLED {
            let plugin = config.plugins.entry(bundled.name.into()).or_default();
            plugin.files.get_or_insert(bundled.files);
            plugin
                .stores
                .get_or_insert_with(|| bundled.stores.iter().map(|&store| store.into()).collect());
        }
        let loaded: Vec<_> =
            BUNDLED.iter().map(|bundled| bundled.name.into()).chain(added.clone()).collect();
        for name in config.plugins.keys().filter(|name| !loaded.contains(name)) {
            let nearest = crate::error::suggestion(name, loaded.iter().map(String::as_str));
            tracing::warn!(
                "[plugins.{name}] has no effect without a `source` or a --plugin of that name{nearest}"
            );
        }
        self.grants.iter().try_for_each(|grant| config.grant(grant, &loaded))?;
        Ok(added)
    }

    async fn load(mut self, config: &Config, added: &[String], engine: &Engine) -> Result<Tools> {
        let mut tools = Tools::default();
        for bundled in &BUNDLED {
            let plugin = Plugin::new(
                bundled.name,
                bundled.wasm.into(),
                &config.plugins[bundled.name],
                &config.limits,
            );
            plugin
                .tools(bundled.description.as_bytes())?
                .into_iter()
                .for_each(|tool| tools.add(tool));
        }
        for name in added {
            let own = &config.plugins[name];
            let wasm = match &own.source {
                Some(file) => plugin::read(file, &config.limits),
                None => Ok(self.components.remove(name).unwrap_or_default()),
            };
            match async {
                Plugin::new(name, wasm?.into(), own, &config.limits).describe(engine).await
            }
            .await
            {
                Ok(described) => described.into_iter().for_each(|tool| tools.add(tool)),
                Err(error) => {
                    let file = own
                        .source
                        .as_ref()
                        .map(|file| format!(" ({})", file.display()))
                        .unwrap_or_default();
                    tools.errors.push(Error::new(
                        ErrorKind::Plugin,
                        format!("the plugin `{name}`{file} is not loaded: {error}"),
                    ));
                }
            }
        }
        Ok(tools)
    }
}

impl fmt::Debug for HostBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HostBuilder").field("state_dir", &self.state_dir).finish_non_exhaustive()
    }
}

fn env_path(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn name_of(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().replace(|c| !is_plain(c), "_")
}
