//! The steps that make a host from what its builder was given.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
    sync::Arc,
};

use toolcell_sandbox::{ReadOnlyMounts, Settings, State};

use super::{
    Host,
    storage::{self, SharedStorage, StorageRequest},
};
use crate::{
    Error, Result,
    call::{Backends, GuestRunner, Principal, Services, TenantPolicies},
    config::{CommandConfig, Config, Tables},
    error::Hints,
    names::is_name_char,
    net::Network,
    plugin::{
        Bundle, Found, InstalledPlugins, Loader, NativeTool, PYTHON, PluginOverrides, PluginSpecs,
        Registry, SHELL, Skills, Tools, Tree, not_in_cluster, pull_pinned, python,
    },
    policy::SecretCallback,
    wasm::{Cache, Engine, OnCompile, PluginKind},
};

pub(super) enum ConfigSource {
    File(PathBuf),
    Text(String),
    Typed(Box<Config>),
}

pub(super) type ConfigChange = Box<dyn FnOnce(&mut Config) + Send + Sync>;

/// What a [`HostBuilder`](super::HostBuilder) has been given. Its methods describe the fields.
#[derive(Default)]
pub(super) struct Setup {
    pub(super) state_dir: Option<PathBuf>,
    pub(super) cache_dir: Option<PathBuf>,
    pub(super) in_memory: bool,
    pub(super) config: Option<ConfigSource>,
    pub(super) config_changes: Vec<ConfigChange>,
    pub(super) tables: Vec<Tables>,
    pub(super) denies_unknown_tables: bool,
    pub(super) plugins: PluginOverrides,
    pub(super) requires_plugins: bool,
    pub(super) commands: BTreeMap<String, CommandConfig>,
    pub(super) skill_dirs: Vec<PathBuf>,
    pub(super) bundle: Bundle,
    pub(super) native_tools: Vec<NativeTool>,
    pub(super) secrets: Option<SecretCallback>,
    pub(super) on_compile: Option<OnCompile>,
    pub(super) hints: Hints,
    pub(super) storage: Option<SharedStorage>,
}

pub(super) async fn build(mut setup: Setup) -> Result<Host> {
    let dirs = Dirs::find(&setup)?;
    let state_dir = dirs.state.as_deref();

    let mut config = read_config(&mut setup, state_dir)?;
    let storage = storage::choose(&config, setup.storage.take())?;
    check_config(&config, &setup, storage.as_ref())?;

    // Plugins are installed on one machine, so a host that shares its state leaves them out.
    let installed = state_dir.map(InstalledPlugins::new);
    let usable = if storage.is_some() { None } else { installed.clone() };
    let found = find_skills(&config, setup.hints).await;
    let specs = PluginSpecs::resolve(&config, &setup.plugins, &found, usable.as_ref())?;
    config.assign_store_dirs(state_dir)?;
    let network = Arc::new(Network::new(&config, setup.secrets)?);

    let mut tools = Tools::default();
    if storage.is_some() {
        tools.errors = refuse_installed(installed.as_ref());
    }
    let settings = settings(&mut config, &specs, &found, &dirs);
    let plugins = specs.iter().collect();
    let state =
        storage::open(storage, StorageRequest { config: &config, plugins, state_dir, settings })?;
    let skills = Skills::on_host(found, &state, python_packages(&config, &state)?);

    let engine = Engine::new(config.limits.clone(), Cache::new(dirs.cache), setup.on_compile);
    let mut components = setup.plugins.components;
    pull_components(&specs, installed.as_ref(), &engine, &mut components).await;
    let mut loader = Loader {
        config: &config,
        specs: &specs,
        engine: &engine,
        network: &network,
        bundle: setup.bundle,
        hints: setup.hints,
        tools,
        commands: BTreeMap::new(),
    };
    loader.load(setup.native_tools)?;
    let backends = Backends::load(&mut loader, &components).await;
    let Loader { tools, commands, .. } = loader;
    let runner = GuestRunner::new(engine);
    let reloadable = specs.into_reloadable(components, &config, &skills, usable);
    let registry = Arc::new(Registry::new(tools, reloadable, &runner, &network).await);
    if setup.requires_plugins
        && let Some(error) = registry.current().errors.first()
    {
        return Err(error.clone());
    }

    let services = Arc::new(Services {
        state,
        state_dir: dirs.state,
        runner,
        network,
        backends,
        registry,
        command_names: commands.keys().cloned().collect(),
        commands,
        tenant_policies: TenantPolicies::default(),
        skills,
        sandbox_skill_dirs: config.sandbox_skill_dirs(),
        hints: setup.hints,
    });
    storage::connect_backends(&services);
    Ok(Host { services, config: Arc::new(config), principal: Principal::default() })
}

struct Dirs {
    /// Where the state is, or would be if the host did not live in memory. Sandboxes never see it.
    home: Option<PathBuf>,
    /// `None` if the host lives in memory.
    state: Option<PathBuf>,
    cache: Option<PathBuf>,
}

impl Dirs {
    fn find(setup: &Setup) -> Result<Self> {
        let home = (setup.state_dir.clone())
            .or_else(|| env_path("TOOLCELL_HOME"))
            .or_else(|| Some(dirs::data_local_dir()?.join("toolcell")));
        let cache = (setup.cache_dir.clone())
            .or_else(|| env_path("TOOLCELL_CACHE"))
            .or_else(|| Some(home.as_ref()?.join("cache")));
        if home.is_none() && !setup.in_memory {
            return Err(Error::config(
                "there is no home directory to keep the state in; set TOOLCELL_HOME",
            ));
        }
        let state = if setup.in_memory { None } else { home.clone() };
        Ok(Self { home, state, cache })
    }
}

fn env_path(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Reads the config, and adds what the builder was given on top of it.
fn read_config(setup: &mut Setup, state_dir: Option<&Path>) -> Result<Config> {
    let mut config = match setup.config.take() {
        Some(ConfigSource::File(file)) => Config::load(file)?,
        Some(ConfigSource::Text(text)) => Config::parse(&text)?,
        Some(ConfigSource::Typed(config)) => *config,
        None => match state_dir.map(|dir| dir.join("config.toml")) {
            // A dangling symlink counts as a file, so that it is reported.
            Some(file) if file.symlink_metadata().is_ok() => Config::load(file)?,
            _ => Config::default(),
        },
    };
    for change in setup.config_changes.drain(..) {
        change(&mut config);
    }
    config.commands.append(&mut setup.commands);
    if let Some(source) = state_dir.map(python::installed_at).filter(|file| file.exists()) {
        config.commands.entry(PYTHON.into()).or_insert(CommandConfig { source });
    }
    config.skill_dirs.splice(..0, setup.skill_dirs.drain(..));
    Ok(config)
}

fn check_config(config: &Config, setup: &Setup, storage: Option<&SharedStorage>) -> Result<()> {
    let declared = setup.tables.iter().flat_map(|tables| tables.names).copied();
    let declared: Vec<_> =
        declared.chain([storage.map_or(storage::CLUSTER, |own| own.table)]).collect();
    config.check(&declared, setup.denies_unknown_tables)?;
    if let Some(name) = config.commands.keys().find(|name| !is_command_name(name)) {
        return Err(Error::config(format!(
            "`{name}` can't name a command: use letters and digits, then also `_`, `-`, `.` and `+`, and not bash, sh or tool"
        )));
    }
    setup.tables.iter().try_for_each(|tables| (tables.check)(config))
}

fn is_command_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| is_name_char(c) || ".+".contains(c))
        && ![SHELL, "sh", "tool"].contains(&name)
}

async fn find_skills(config: &Config, hints: Hints) -> Found {
    let mut found = Found::new(hints);
    for dir in config.host_skill_dirs() {
        found.search(&mut Tree::Host, dir).await;
    }
    found
}

/// Returns an error for each installed plugin.
fn refuse_installed(installed: Option<&InstalledPlugins>) -> Vec<Error> {
    let entries = installed.and_then(|installed| installed.entries().ok()).unwrap_or_default();
    entries.keys().map(|name| not_in_cluster(name)).collect()
}

/// Adds to the config's settings the paths that only the builder knows of.
fn settings(config: &mut Config, specs: &PluginSpecs, skills: &Found, dirs: &Dirs) -> Settings {
    let mut settings = config.settings();
    for plugin in specs.iter().map(|spec| &spec.config) {
        settings.protected_paths.extend(plugin.file().map(PathBuf::from));
        settings.protected_paths.extend(plugin.policy.clone());
    }
    settings.protected_paths.extend(skills.paths());
    settings.hidden_paths.extend(dirs.home.iter().chain(&dirs.cache).cloned());
    settings
}

/// Returns the read-only mount of `python.packages`, if the config has that key.
fn python_packages(config: &Config, state: &State) -> Result<ReadOnlyMounts> {
    let mut mounts = ReadOnlyMounts::default();
    if let Some(dir) = &config.python.packages {
        let added = mounts.add_dir(state, "packages", dir);
        added.map_err(|error| storage::misconfigured(error).about("python.packages"))?;
    }
    Ok(mounts)
}

/// Adds to `components` each plugin whose `source` is in a registry, or why it can't be pulled.
async fn pull_components(
    specs: &PluginSpecs,
    cache: Option<&InstalledPlugins>,
    engine: &Engine,
    components: &mut BTreeMap<String, Result<Vec<u8>>>,
) {
    for spec in specs.iter() {
        if let (PluginKind::Tools, Some(reference)) = (spec.kind, spec.config.reference()) {
            let pulled = pull_pinned(reference, cache, engine.limits()).await;
            components.insert(spec.name.clone(), pulled);
        }
    }
}
