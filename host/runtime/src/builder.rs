//! Setting up a host.

use std::{
    collections::BTreeMap,
    env, fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use toolcell_sandbox::{Shelves, State, Tenant};

use crate::{
    Access, Compilation, Error, Host, Result, SecretRequest, Skills,
    config::{CommandConfig, Config},
    engine::{Cache, Engine, OnCompile},
    host::{Shared, Tools},
    load::Loader,
    net::{Network, SecretCallback},
    plugin::{BUNDLED, SHELL},
    python::{self, PYTHON},
    skill::{Found, Tree},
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
    commands: BTreeMap<String, CommandConfig>,
    skill_dirs: Vec<PathBuf>,
    grants: Vec<String>,
    secrets: Option<SecretCallback>,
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

    /// Makes a WASI program a command of the shell: a 0.2 component, or a preview 1 module.
    pub fn command(mut self, name: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        self.commands.insert(name.into(), CommandConfig { source: path.into() });
        self
    }

    /// Adds the skills at and beneath a directory of the host. As in the config, `sandbox:PATH`
    /// names a directory inside each sandbox instead, which is searched anew for every call.
    pub fn skills(mut self, dir: impl Into<PathBuf>) -> Self {
        self.skill_dirs.push(dir.into());
        self
    }

    /// Sets a key of `[plugins.PLUGIN]` on top of the configuration, as `PLUGIN.KEY=VALUE`:
    /// `report.files=write`, `report.stores=notes,drafts`, `report.config.region=eu`.
    /// Lists are added to.
    pub fn grant(mut self, grant: impl Into<String>) -> Self {
        self.grants.push(grant.into());
        self
    }

    /// Answers `${callback:NAME}` in the config, for each request that needs it. None fails that
    /// request.
    ///
    /// ```
    /// # async fn vault(_: &str, _: Option<&str>, _: &str) -> Option<String> { None }
    /// let builder = toolcell::Host::builder().secrets(|wanted| async move {
    ///     vault(&wanted.tenant, wanted.member.as_deref(), &wanted.name).await
    /// });
    /// ```
    pub fn secrets<F>(self, find: impl Fn(SecretRequest) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Option<String>> + Send + 'static,
    {
        Self { secrets: Some(Arc::new(move |request| Box::pin(find(request)))), ..self }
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
        self.configure_commands(&mut config, state_dir)?;
        config.skill_dirs.splice(..0, self.skill_dirs.drain(..));
        let (sandbox_skill_dirs, mut found) = (config.take_sandbox_skill_dirs(), Found::default());
        for dir in &config.skill_dirs {
            found.search(&mut Tree::Host, dir).await;
        }
        let added = self.configure_plugins(&mut config, &found, state_dir)?;
        config.check_connections()?;
        let network = Arc::new(Network::new(&config, self.secrets.take())?);

        let of_skills = found
            .skills
            .iter()
            .flat_map(|skill| skill.components().iter().cloned().chain([skill.dir().into()]));
        let protected = config.host_paths().map(|path| path.clone()).chain(of_skills).collect();
        let private = [home.clone(), cache.clone(), file].into_iter().flatten();
        let private = private.chain(config.secret_files().map(|path| path.clone())).collect();
        let misconfigured = |error| match error {
            toolcell_sandbox::Error::Invalid(why) => Error::config(why),
            error => error.into(),
        };
        let state =
            State::open(state_dir, config.settings(protected, private)).map_err(misconfigured)?;
        let mut shelves = Shelves::default();
        if let Some(dir) = &config.python.packages {
            shelves
                .add_dir(&state, "packages", dir)
                .map_err(|error| misconfigured(error).about("python.packages"))?;
        }
        let skills = Skills::on_host(found, &state, shelves);

        let engine = Engine::new(config.limits.clone(), Cache::new(cache), self.on_compile.take());
        let mut loader = Loader {
            config: &config,
            engine: &engine,
            network: &network,
            tools: Tools::default(),
            commands: BTreeMap::new(),
        };
        loader.commands();
        loader.bundled()?;
        let backends = loader.backends(&self.components).await;
        for name in added
            .into_iter()
            .filter(|name| config.stores.values().all(|store| store.backend() != name))
        {
            loader
                .plugin(&name, config.plugins[&name].source.as_ref(), self.components.remove(&name))
                .await;
        }
        loader.skills(&skills).await;
        let (Loader { tools, commands, .. }, state_dir) = (loader, state_dir.map(Path::to_owned));
        let shared = Shared {
            state,
            state_dir,
            engine,
            network,
            backends,
            tools,
            commands,
            skills,
            sandbox_skill_dirs,
        };
        Ok(Host { shared: Arc::new(shared), tenant: Tenant::default() })
    }

    fn configure_commands(&mut self, config: &mut Config, state_dir: Option<&Path>) -> Result<()> {
        config.commands.append(&mut self.commands);
        if let Some(source) = state_dir.map(python::installed_at).filter(|file| file.exists()) {
            config.commands.entry(PYTHON.into()).or_insert(CommandConfig { source });
        }
        let is_fit = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| is_plain(c) || ".+".contains(c))
                && ![SHELL, "sh", "tool"].contains(&name)
        };
        match config.commands.keys().find(|name| !is_fit(name)) {
            Some(name) => Err(Error::config(format!(
                "`{name}` can't name a command: use letters and digits, then also `_`, `-`, `.` and `+`, and not bash, sh or tool"
            ))),
            None => Ok(()),
        }
    }

    /// Gives every plugin its place in `config`, with its defaults and grants.
    /// Returns the names of those that are neither bundled nor a skill's.
    fn configure_plugins(
        &self,
        config: &mut Config,
        skills: &Found,
        state_dir: Option<&Path>,
    ) -> Result<Vec<String>> {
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
            config.plugins.entry(bundled.name.into()).or_default().fill_in(bundled.defaults)?;
        }
        let mut loaded: Vec<_> =
            BUNDLED.iter().map(|bundled| bundled.name.into()).chain(added.clone()).collect();
        for skill in skills.skills.iter().filter(|skill| !skill.components().is_empty()) {
            config.plugins.entry(skill.plugin_name()).or_default();
            loaded.push(skill.plugin_name());
        }
        for name in config.plugins.keys().filter(|name| !loaded.contains(name)) {
            let nearest = crate::error::suggestion(name, loaded.iter().map(String::as_str));
            match name.starts_with("skills.") {
                true => tracing::warn!(
                    "[{name}] has no effect without a skill of that name that has components{nearest}"
                ),
                false => tracing::warn!(
                    "[plugins.{name}] has no effect without a `source` or a --plugin of that name{nearest}"
                ),
            }
        }
        // A backend starts from what its plugin is granted.
        let (of_stores, others): (Vec<_>, Vec<_>) =
            self.grants.iter().partition(|grant| grant.starts_with("stores."));
        others.into_iter().try_for_each(|grant| config.grant(grant, &loaded))?;
        config.configure_stores(&added, state_dir)?;
        loaded.extend(config.plugins.keys().filter(|name| name.starts_with("stores.")).cloned());
        of_stores.into_iter().try_for_each(|grant| config.grant(grant, &loaded))?;
        Ok(added)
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
