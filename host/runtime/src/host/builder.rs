//! Setting up a host.

use std::{
    collections::BTreeMap,
    env, fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use toolcell_sandbox::{Shelves, State};

use super::cluster;
use crate::{
    Error, Remedy, Result,
    call::{Backends, GuestRunner, Principal, Services, TenantPolicies},
    config::{CommandConfig, Config},
    error::Hints,
    host::{ClusterConfig, Host, HostConfig, OpenBucket},
    names::is_name_char,
    net::Network,
    plugin::{
        Bundle, Configured, Found, InstalledPlugins, Loader, NativeTool, PYTHON, PluginSpecs,
        Plugins, Registry, SHELL, Skills, Tools, Tree, pull_pinned, python,
    },
    policy::{SecretCallback, SecretRequest},
    wasm::{Cache, Compilation, Engine, OnCompile},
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
    pub(crate) specs: PluginSpecs,
    commands: BTreeMap<String, CommandConfig>,
    skill_dirs: Vec<PathBuf>,
    bundle: Bundle,
    native_tools: Vec<NativeTool>,
    secrets: Option<SecretCallback>,
    on_compile: Option<OnCompile>,
    hints: Option<Hints>,
    pub(crate) open_bucket: Option<OpenBucket>,
    pub(crate) config_checks: Vec<fn(&Host) -> Result<()>>,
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
        self.specs.files.push(path.into());
        self
    }

    /// As [`HostBuilder::plugin`], from a component's bytes.
    pub fn plugin_bytes(mut self, name: impl Into<String>, wasm: impl Into<Vec<u8>>) -> Self {
        self.specs.components.insert(name.into(), Ok(wasm.into()));
        self
    }

    /// Takes the bundled plugins from `toolcell_guests::file`, in a program that has turned off the
    /// cargo feature `bundled`. With `|_| None`, the host has no bundled plugins.
    pub fn bundle(self, file: fn(&str) -> Option<&'static [u8]>) -> Self {
        Self { bundle: Bundle(file), ..self }
    }

    /// Adds a function of yours as a tool.
    pub fn tool(mut self, tool: NativeTool) -> Self {
        self.native_tools.push(tool);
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
        self.specs.grants.push(grant.into());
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

    /// Names the command or flag by which the users of your program carry out a remedy, such as
    /// `myagent apply`. It goes into the notes and refusals that reach a model or a guest as plain
    /// text. An error that reaches your program has its [`remedy`](Error::remedy) as data instead.
    pub fn hints(self, command_for: fn(&Remedy) -> Option<String>) -> Self {
        Self { hints: Some(Hints(command_for)), ..self }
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
        let cluster = ClusterConfig::of(&config).await?;
        cluster.iter().try_for_each(|_| cluster::check_stores(&config))?;
        // What is installed is on this machine only.
        let shelf_dir = state_dir.filter(|_| cluster.is_none());
        let (added, installed) = self.specs.configure(&mut config, &found, shelf_dir)?;
        cluster.iter().try_for_each(|_| cluster::check_plugins(&config))?;
        let network = Arc::new(Network::new(&config, self.secrets.take())?);

        let of_skills = found.skills.iter().flat_map(|skill| {
            skill.components().iter().cloned().chain([skill.dir(), skill.source()].map(Into::into))
        });
        let protected = config.host_paths().map(|path| path.clone()).chain(of_skills).collect();
        let private = [home.clone(), cache.clone(), file].into_iter().flatten();
        let private = private.chain(config.secret_files().map(|path| path.clone())).collect();
        let misconfigured = |error| match error {
            toolcell_sandbox::Error::Invalid(why) => Error::config(why),
            error => error.into(),
        };
        let settings = config.settings(protected, private);
        let state = match &cluster {
            Some(cluster) => cluster.open(self.open_bucket, state_dir, settings)?,
            None => State::open(state_dir, settings).map_err(misconfigured)?,
        };
        let mut shelves = Shelves::default();
        if let Some(dir) = &config.python.packages {
            shelves
                .add_dir(&state, "packages", dir)
                .map_err(|error| misconfigured(error).about("python.packages"))?;
        }
        let skills = Skills::on_host(found, &state, shelves);

        let engine = Engine::new(config.limits.clone(), Cache::new(cache), self.on_compile.take());
        for (name, reference) in
            added.iter().filter_map(|name| Some((name, config.plugins[name].reference()?)))
        {
            let pulled = pull_pinned(
                reference,
                state_dir.map(InstalledPlugins::new).as_ref(),
                engine.limits(),
            )
            .await;
            self.specs.components.insert(name.clone(), pulled);
        }
        let mut loader = Loader {
            config: &config,
            engine: &engine,
            network: &network,
            bundle: self.bundle,
            tools: Tools::default(),
            commands: BTreeMap::new(),
        };
        let left_out = state_dir
            .filter(|_| cluster.is_some())
            .and_then(|dir| InstalledPlugins::new(dir).entries().ok());
        loader
            .tools
            .errors
            .extend(left_out.iter().flat_map(|entries| entries.keys()).map(cluster::not_installed));
        loader.commands();
        loader.bundled()?;
        self.native_tools.drain(..).try_for_each(|tool| loader.native(tool))?;
        let backends = Backends::load(&mut loader, &self.specs.components).await;
        let is_backend =
            |name: &String| config.stores.values().any(|store| store.backend() == name);
        let configured = added.into_iter().filter(|name| !is_backend(name)).map(|name| {
            let (own, bytes) = (config.plugins[&name].clone(), self.specs.components.remove(&name));
            Configured::new(name, own, bytes)
        });
        let of_skills = skills.iter().flat_map(|skill| {
            skill.components().iter().map(|file| {
                let mut own = config.plugins[&skill.plugin_name()].clone();
                own.source = Some(file.clone());
                Configured::new(skill.plugin_name(), own, None)
            })
        });
        let plugins = Plugins { configured: configured.chain(of_skills).collect(), installed };
        let (Loader { tools, commands, .. }, state_dir) = (loader, state_dir.map(Path::to_owned));
        let runner = GuestRunner::new(engine);
        let registry = Arc::new(Box::pin(Registry::new(tools, plugins, &runner, &network)).await);
        let services = Services {
            state,
            state_dir,
            runner,
            network,
            backends,
            registry,
            commands,
            tenant_policies: TenantPolicies::default(),
            skills,
            sandbox_skill_dirs,
            hints: self.hints.unwrap_or(Hints(command_line_hints)),
        };
        let config = HostConfig {
            source: config.source,
            providers: config.providers,
            telegram: config.telegram,
            cluster,
        };
        let host = Host {
            services: services.into(),
            config: config.into(),
            principal: Principal::default(),
        };
        self.config_checks.iter().try_for_each(|check| check(&host))?;
        cluster::connect_backends(&host.services);
        Ok(host)
    }

    fn configure_commands(&mut self, config: &mut Config, state_dir: Option<&Path>) -> Result<()> {
        config.commands.append(&mut self.commands);
        if let Some(source) = state_dir.map(python::installed_at).filter(|file| file.exists()) {
            config.commands.entry(PYTHON.into()).or_insert(CommandConfig { source });
        }
        let is_fit = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| is_name_char(c) || ".+".contains(c))
                && ![SHELL, "sh", "tool"].contains(&name)
        };
        match config.commands.keys().find(|name| !is_fit(name)) {
            Some(name) => Err(Error::config(format!(
                "`{name}` can't name a command: use letters and digits, then also `_`, `-`, `.` and `+`, and not bash, sh or tool"
            ))),
            None => Ok(()),
        }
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

fn command_line_hints(remedy: &Remedy) -> Option<String> {
    match remedy {
        Remedy::Grant { plugin, key, value } => Some(format!("--grant {plugin}.{key}={value}")),
        Remedy::InstallPython => Some("toolcell plugin add python".into()),
        Remedy::Apply { sandbox } => Some(format!("toolcell sandbox apply {sandbox}")),
        _ => None,
    }
}
