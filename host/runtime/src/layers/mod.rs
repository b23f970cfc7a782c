//! What toolcell's other crates need of this one. It is hidden from the docs, and changes freely.

pub mod parse;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use serde::de::DeserializeOwned;
pub use toolcell_sandbox::{
    Account, Bucket, Listed, Remote, RemoteSettings, Reply, SpillRef, Stamp, State, Tenant, Token,
    Used, When, check_name, stop_landings,
};
use toolcell_sandbox::{Backends, OTHER_STORES, Scope};
pub use toolcell_text::decode_lossy;

use crate::{
    Call, Error, Host, HostBuilder, NativeTool, Output, Result, Sandbox, Tool,
    backend::Reach,
    call::{Origin, new_id},
    config::parse_toml,
    grant::{Rights, includes},
    plugin::Source,
};
pub use crate::{
    cluster::{ClusterConfig, OpenBucket},
    config::{
        ProviderConfig, ProviderCredentials, decode,
        values::{Size, Time},
    },
    diagnosis::Diagnosis,
    error::suggestion,
    grant::{Members, RuleNames, includes_tool, names_tool},
    native::External,
    nested::{Interceptor, Proceed, ToolSource},
    net::{Endpoint, HostPattern, Launcher, Link, Mask, causes},
    sandbox::idle_rules,
    schema::has_more_values,
    skill::skill_files,
    tenant::{Grants, OwnConnection, Tenancy, TenantExt, Terms},
    tool::is_plain,
    transfer::{Reader, write_from},
};

/// Lets a host take `[cluster]`.
pub fn with_bucket(mut builder: HostBuilder, open: OpenBucket) -> HostBuilder {
    builder.open_bucket = Some(open);
    builder
}

/// Checks tables of the config that this crate passes over.
pub type ConfigCheck = fn(&Host) -> Result<()>;

/// Has building the host fail on a mistake in those tables, whether or not they are then used.
pub fn with_config_checks(mut builder: HostBuilder, checks: &[ConfigCheck]) -> HostBuilder {
    builder.config_checks.extend(checks);
    builder
}

/// Gives the one plugin that was added to the builder a Wassette policy.
pub fn with_policy(mut builder: HostBuilder, file: PathBuf) -> HostBuilder {
    builder.roster.policy = Some(file);
    builder
}

/// A host, as a layer above sees it.
pub trait HostExt {
    fn state(&self) -> (&State, &Tenant);
    fn state_dir(&self) -> Option<&Path>;
    /// Parses the config again, for the tables that this crate passes over.
    fn config<T: DeserializeOwned>(&self) -> Result<T>;
    fn cluster(&self) -> Option<&ClusterConfig>;
    /// Fails unless each store's backend can be reached, and has what a cluster needs.
    fn check_stores(&self) -> impl Future<Output = Result<()>> + Send;
    fn diagnose(&self) -> Result<Diagnosis>;
    /// A key of `[telegram]`, with its secrets filled in.
    fn telegram_secret(&self, key: &str) -> impl Future<Output = Result<Option<String>>> + Send;
    /// Refuses the sandbox of another host or tenant.
    fn check_owns(&self, sandbox: &Sandbox) -> Result<()>;
    /// Any tool that can be called, listed or not.
    fn tool(&self, name: &str) -> Result<Tool>;
    /// The names of all those.
    fn tool_names(&self) -> HashSet<String>;
    /// A tool that is not the host's and can call none, for [`CallExt::of`].
    fn adopt(&self, tool: NativeTool) -> Tool;
    /// The most bytes that a call's arguments may have, for a transport that has to bound them.
    fn max_arguments(&self) -> u64;
    /// Starts to load, or compile, the plugins in the background, so that first calls need not.
    /// Installed ones are compiled already, and wait for their first call.
    fn prepare(&self);
    /// Fails, and suggests another, unless the config or the tenant has this connection.
    fn check_connection(&self, connection: &str) -> Result<()>;
    /// `servers` under `[mcp]`.
    fn mcp_servers(&self) -> &[String];
    /// Whether the config lets anything use a connection of this name.
    fn can_use_connection(&self, name: &str) -> bool;
    /// Up to `limit` sandboxes, in name order.
    fn sandboxes_after(
        &self,
        name: &str,
        limit: u32,
    ) -> impl Future<Output = Result<Vec<Sandbox>>> + Send;
    /// Spills what is too large for a model.
    fn fit(&self, result: Result<Output>) -> impl Future<Output = Result<Output>> + Send;
    /// Starts these spills' time anew, with `more` on top.
    fn keep_spills(
        &self,
        spills: Vec<SpillRef>,
        more: Duration,
    ) -> impl Future<Output = Result<()>> + Send;
    /// What a named call has left, without making it. None if it has left nothing.
    fn recall(
        &self,
        sandbox: &Sandbox,
        name: &str,
    ) -> impl Future<Output = Option<Result<Output>>> + Send;
}

impl HostExt for Host {
    fn state(&self) -> (&State, &Tenant) {
        (&self.shared.state, &self.tenant)
    }

    fn state_dir(&self) -> Option<&Path> {
        self.shared.state_dir.as_deref()
    }

    fn config<T: DeserializeOwned>(&self) -> Result<T> {
        let (text, origin) = &self.shared.config_source;
        parse_toml(text, origin)
    }

    fn cluster(&self) -> Option<&ClusterConfig> {
        self.shared.cluster.as_ref()
    }

    async fn check_stores(&self) -> Result<()> {
        let reach = Reach { host: self.clone(), origin: Origin::new().into() };
        for store in self.shared.backends.by_store.keys() {
            let scope = Scope {
                store: if store == OTHER_STORES { "toolcell-check" } else { store },
                project: "toolcell-check",
            };
            reach
                .apply(scope, Vec::new(), Some(&new_id()))
                .await
                .map_err(|error| Error::from(error).about(format_args!("[stores.{store:?}]")))?;
        }
        Ok(())
    }

    fn diagnose(&self) -> Result<Diagnosis> {
        Diagnosis::of(self)
    }

    async fn telegram_secret(&self, key: &str) -> Result<Option<String>> {
        let Some(template) = self.shared.telegram.0.get(key) else { return Ok(None) };
        let filled = template.fill(self.shared.network.asker(self.tenant.as_str(), None)).await;
        filled
            .map(|filled| Some(filled.text.trim().into()))
            .map_err(|why| Error::config(format!("`{key}`: {why}")))
    }

    fn check_owns(&self, sandbox: &Sandbox) -> Result<()> {
        self.check_own(sandbox)
    }

    fn tool(&self, name: &str) -> Result<Tool> {
        self.find(name)
    }

    fn tool_names(&self) -> HashSet<String> {
        self.shared.registry.current().by_name.keys().cloned().collect()
    }

    fn adopt(&self, tool: NativeTool) -> Tool {
        tool.into_tool(Rights::default(), self.shared.engine.limits())
    }

    fn max_arguments(&self) -> u64 {
        self.shared.engine.limits().arguments.0
    }

    fn prepare(&self) {
        let tools = self.shared.registry.current();
        let plugins = tools.listed.iter().map(|tool| &tool.0.plugin);
        plugins
            .filter(|plugin| {
                plugin.native.is_none() && !matches!(plugin.source, Source::Installed(..))
            })
            .for_each(|plugin| self.shared.engine.prepare(plugin));
    }

    fn check_connection(&self, connection: &str) -> Result<()> {
        let network = &self.shared.network;
        let tenancy = self.find_tenancy()?;
        if network.programs.contains_key(connection)
            || network.in_sight_of(tenancy.as_deref()).any(|any| any.name == connection)
        {
            return Ok(());
        }
        Err(network.unknown(connection))
    }

    fn mcp_servers(&self) -> &[String] {
        &self.shared.network.mcp_servers
    }

    fn can_use_connection(&self, name: &str) -> bool {
        let tools = self.shared.registry.current();
        tools.by_name.values().any(|tool| includes(&tool.0.plugin.allowed.connections, name))
            || self.shared.network.connection_names().any(|any| any == name)
    }

    async fn sandboxes_after(&self, name: &str, limit: u32) -> Result<Vec<Sandbox>> {
        self.list_sandboxes(name, limit).await
    }

    async fn fit(&self, result: Result<Output>) -> Result<Output> {
        self.fit_for_model(result, true).await
    }

    async fn keep_spills(&self, spills: Vec<SpillRef>, more: Duration) -> Result<()> {
        Ok(self.shared.state.spills(&self.tenant).keep(spills, more).await?)
    }

    async fn recall(&self, sandbox: &Sandbox, name: &str) -> Option<Result<Output>> {
        let recorded = sandbox.inner.recall(name).await;
        recorded.map_err(Error::from).and_then(crate::run::conclude).transpose()
    }
}

/// A call, as a layer above makes it.
pub trait CallExt {
    /// Calls this very tool, whichever has its name by now.
    fn of(tool: Tool, arguments: String) -> Self;
    /// Shows a directory at `/attachments`.
    fn attachments(self, dir: Option<PathBuf>) -> Self;
    /// Lets it call no tools but these from inside.
    fn only(self, tools: Option<Arc<[String]>>) -> Self;
    /// Lets it be a call of one of these, and call them from inside.
    fn more_tools(self, source: Arc<dyn ToolSource>) -> Self;
    /// Passes each call that it makes from inside through `interceptor`.
    fn intercepted(self, interceptor: Arc<dyn Interceptor>) -> Self;
    /// Spares it reading its tenant's terms, which have just been read.
    fn tenancy(self, tenancy: Option<Arc<Tenancy>>) -> Self;
}

impl CallExt for Call {
    fn of(tool: Tool, arguments: String) -> Self {
        let call = Self::from_json(tool.name(), arguments);
        Self { found: Some(tool), ..call }
    }

    fn attachments(mut self, dir: Option<PathBuf>) -> Self {
        self.origin.attachments = dir;
        self
    }

    fn more_tools(mut self, source: Arc<dyn ToolSource>) -> Self {
        self.origin.more_tools = Some(source);
        self
    }

    fn intercepted(mut self, interceptor: Arc<dyn Interceptor>) -> Self {
        self.origin.interceptor = Some(interceptor);
        self
    }

    fn tenancy(self, tenancy: Option<Arc<Tenancy>>) -> Self {
        Self { tenancy, ..self }
    }

    fn only(self, only: Option<Arc<[String]>>) -> Self {
        Self { only, ..self }
    }
}

/// Marks the tool of another program. To the sandbox it is read-only, so it takes no lock.
pub fn external(tool: NativeTool, effect: External) -> NativeTool {
    let mut tool = tool.read_only();
    tool.external = Some(effect);
    tool
}

/// Whether `tool` has been marked so.
pub fn is_external(tool: &Tool) -> bool {
    tool.external().is_some()
}

/// Whether `tool` may change anything, be that in the sandbox or in the program that it is of.
pub fn may_write(tool: &Tool) -> bool {
    tool.may_write()
}

/// The arguments under the names that `tool` gets them by, or none if they have no alias from its
/// published schema.
pub fn unalias(tool: &Tool, arguments: &str) -> Option<String> {
    tool.checker().ok()?.unalias(arguments)
}

/// Whether `tool` may call other tools.
pub fn may_call_tools(tool: &Tool) -> bool {
    tool.may_call_tools()
}

/// Whether making a call of `tool` twice is as good as making it once.
pub fn is_harmless(tool: &Tool) -> bool {
    let Rights { tools, commands, .. } = &tool.0.requests;
    tool.is_read_only() && !tool.has_network() && tools.is_empty() && commands.is_empty()
}
