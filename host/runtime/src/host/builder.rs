//! The options of a host.

use std::{fmt, path::PathBuf, sync::Arc};

use toolcell_sandbox::State;

use futures_util::future::BoxFuture;

use super::{
    Host,
    setup::{self, ConfigSource, Setup},
    storage::{SharedStorage, StorageRequest},
};
use crate::{
    Remedy, Result,
    config::{CommandConfig, Config, Tables},
    error::Hints,
    plugin::{Bundle, NativeTool},
    policy::SecretRequest,
    wasm::Compilation,
};

/// Sets up a [`Host`]. By default it has the bundled tools, and the same state and configuration as
/// the `toolcell` command. [`state_dir`](Self::state_dir) or [`in_memory`](Self::in_memory) keeps
/// a program apart from that command.
#[derive(Default)]
#[must_use]
pub struct HostBuilder(Setup);

impl HostBuilder {
    /// Where the state is kept. Default: `TOOLCELL_HOME`, else `toolcell` in the platform's data
    /// directory. Several processes may share it.
    pub fn state_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.0.state_dir = Some(dir.into());
        self
    }

    /// Where compiled code is kept. Default: `TOOLCELL_CACHE`, else `cache` in the state directory.
    /// It is used only if nobody else can write to it.
    pub fn cache_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.0.cache_dir = Some(dir.into());
        self
    }

    /// Keeps sandboxes, spills and stores in memory only, and does not look for a config file.
    /// Compiled code is still cached.
    pub fn in_memory(mut self) -> Self {
        self.0.in_memory = true;
        self
    }

    /// The config file. Default: `config.toml` in the state directory, if it is there.
    pub fn config_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.0.config = Some(ConfigSource::File(path.into()));
        self
    }

    /// The configuration as TOML, in place of a file.
    pub fn config(mut self, toml: impl Into<String>) -> Self {
        self.0.config = Some(ConfigSource::Text(toml.into()));
        self
    }

    /// The configuration as typed values, in place of a file.
    pub fn with_config(mut self, config: Config) -> Self {
        self.0.config = Some(ConfigSource::Typed(Box::new(config)));
        self
    }

    /// Changes the configuration after it has been read, wherever it comes from. The module
    /// [`config`](crate::config) has an example.
    pub fn configure(mut self, change: impl FnOnce(&mut Config) + Send + Sync + 'static) -> Self {
        self.0.config_changes.push(Box::new(change));
        self
    }

    /// Declares tables of the config that your program reads, so that [`build`](Self::build) fails
    /// on a mistake in them whether or not they are then used.
    pub fn config_tables(mut self, tables: Tables) -> Self {
        self.0.tables.push(tables);
        self
    }

    /// Refuses every top-level table that is neither the host's own nor
    /// [declared](Self::config_tables). Without this, such a table is taken to be another program's,
    /// unless its name is a typo of a known one.
    pub fn deny_unknown_tables(mut self) -> Self {
        self.0.denies_unknown_tables = true;
        self
    }

    /// Keeps the state in a storage that several machines share, if the config has the top-level
    /// table `table`. Such a host has no installed plugins, since those are on one machine.
    ///
    /// `toolcell_cluster::Clustered` calls this to keep the state in an S3 bucket.
    pub fn storage(
        mut self,
        table: &'static str,
        open: impl FnOnce(StorageRequest<'_>) -> Result<State> + Send + Sync + 'static,
    ) -> Self {
        self.0.storage = Some(SharedStorage { table, open: Box::new(open) });
        self
    }

    /// Adds a plugin, named after its file. Until it is granted more, it may only read files.
    pub fn plugin(mut self, path: impl Into<PathBuf>) -> Self {
        self.0.plugins.files.push((path.into(), None));
        self
    }

    /// As [`HostBuilder::plugin`], with the grants of a Wassette policy.
    pub fn plugin_with_policy(
        mut self,
        path: impl Into<PathBuf>,
        policy: impl Into<PathBuf>,
    ) -> Self {
        self.0.plugins.files.push((path.into(), Some(policy.into())));
        self
    }

    /// Makes [`build`](Self::build) fail if a plugin, a command, a backend or a tool can't be
    /// loaded. Without this, it is left out and [`Host::load_errors`] says why.
    pub fn require_plugins(mut self) -> Self {
        self.0.requires_plugins = true;
        self
    }

    /// As [`HostBuilder::plugin`], from a component's bytes.
    pub fn plugin_bytes(mut self, name: impl Into<String>, wasm: impl Into<Vec<u8>>) -> Self {
        self.0.plugins.components.insert(name.into(), Ok(wasm.into()));
        self
    }

    /// Takes the bundled plugins from `toolcell_guests::file`, in a program that has turned off the
    /// cargo feature `bundled`. With `|_| None`, the host has no bundled plugins.
    pub fn bundle(mut self, file: fn(&str) -> Option<&'static [u8]>) -> Self {
        self.0.bundle = Bundle(file);
        self
    }

    /// Adds a function of yours as a tool.
    pub fn tool(mut self, tool: NativeTool) -> Self {
        self.0.native_tools.push(tool);
        self
    }

    /// Makes a WASI program a command of the shell: a 0.2 component, or a preview 1 module.
    pub fn command(mut self, name: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        self.0.commands.insert(name.into(), CommandConfig { source: path.into() });
        self
    }

    /// Adds the skills at and beneath a directory of the host. As in the config, `sandbox:PATH`
    /// names a directory inside each sandbox instead, which is searched anew for every call.
    pub fn skills(mut self, dir: impl Into<PathBuf>) -> Self {
        self.0.skill_dirs.push(dir.into());
        self
    }

    /// Sets a key of `[plugins.PLUGIN]` on top of the configuration, as `PLUGIN.KEY=VALUE`:
    /// `report.files=write`, `report.stores=notes,drafts`, `report.config.region=eu`.
    /// Lists are added to.
    pub fn grant(mut self, grant: impl Into<String>) -> Self {
        self.0.plugins.grants.push(grant.into());
        self
    }

    /// Answers `${callback:NAME}` in the config, for each request that needs it. If `find` returns
    /// `None`, that request fails.
    ///
    /// ```
    /// # async fn vault(_: &str, _: Option<&str>, _: &str) -> Option<String> { None }
    /// let builder = toolcell::Host::builder().secrets(|wanted| async move {
    ///     vault(&wanted.tenant, wanted.member.as_deref(), &wanted.name).await
    /// });
    /// ```
    pub fn secrets<F>(mut self, find: impl Fn(SecretRequest) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Option<String>> + Send + 'static,
    {
        self.0.secrets = Some(Arc::new(move |request| Box::pin(find(request))));
        self
    }

    /// Calls `report` when compiling a plugin starts and ends. It runs on the compiler's thread.
    pub fn on_compile(mut self, report: impl Fn(Compilation<'_>) + Send + Sync + 'static) -> Self {
        self.0.on_compile = Some(Arc::new(report));
        self
    }

    /// Names the command or flag by which the users of your program carry out a remedy, such as
    /// `myagent apply`. It goes into the notes and refusals that reach a model or a guest as plain
    /// text. An error that reaches your program has its [`remedy`](crate::Error::remedy) as data instead.
    pub fn hints(mut self, command_for: fn(&Remedy) -> Option<String>) -> Self {
        self.0.hints = Hints(command_for);
        self
    }

    /// Opens the state and loads the plugins. A plugin that can't be loaded is left out, and
    /// [`Host::load_errors`] says why.
    ///
    /// # Errors
    /// [`Config`](crate::ErrorKind::Config) for a mistake in the config or in a grant, and
    /// [`Storage`](crate::ErrorKind::Storage) if the state can't be opened.
    pub fn build(self) -> BoxFuture<'static, Result<Host>> {
        Box::pin(setup::build(self.0))
    }
}

impl fmt::Debug for HostBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HostBuilder").field("state_dir", &self.0.state_dir).finish_non_exhaustive()
    }
}
