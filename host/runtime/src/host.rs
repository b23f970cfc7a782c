//! The host: its tools, its state, and the tenant that a handle speaks for.

use std::{collections::BTreeMap, fmt, path::PathBuf, sync::Arc};

use toolcell_sandbox::{State, Stores, Tenant, Tidied};

use crate::{
    Error, ErrorKind, HostBuilder, Result, Sandbox, SandboxBuilder, Skills, Tool,
    backend::{Backends, Reach},
    call::Origin,
    cluster::ClusterConfig,
    config::{ProviderConfig, Secrets},
    engine::Engine,
    error::suggestion,
    load::Commands,
    net::Network,
    plugin::Plugin,
    python::PYTHON,
    registry::{Registry, Tools},
    skill::READ_SKILL,
    tenant::Tenancies,
};

const NO_PYTHON: &str =
    "Python is not installed; the user can add it with `toolcell plugin add python`";

/// Runs tools in sandboxes, for one tenant. Cheap to clone.
#[derive(Clone)]
pub struct Host {
    pub(crate) shared: Arc<Shared>,
    pub(crate) tenant: Tenant,
}

pub(crate) struct Shared {
    pub(crate) state: State,
    /// None if the state lives in memory.
    pub(crate) state_dir: Option<PathBuf>,
    pub(crate) engine: Engine,
    pub(crate) network: Arc<Network>,
    pub(crate) backends: Backends,
    pub(crate) registry: Arc<Registry>,
    pub(crate) commands: Commands,
    pub(crate) tenancies: Tenancies,
    /// Those of the host's directories.
    pub(crate) skills: Skills,
    pub(crate) sandbox_skill_dirs: Vec<String>,
    /// The config's text, and what errors call it.
    pub(crate) config_source: (String, String),
    pub(crate) providers: BTreeMap<String, ProviderConfig>,
    pub(crate) telegram: Secrets,
    pub(crate) cluster: Option<ClusterConfig>,
}

impl Host {
    /// Starts to set up a host.
    pub fn builder() -> HostBuilder {
        HostBuilder::default()
    }

    /// The same host, for another tenant. A host starts as that of the tenant `local`.
    ///
    /// Sandboxes, spills, stores and named calls belong to a tenant, and no other can reach them.
    pub fn tenant(&self, name: &str) -> Result<Self> {
        Ok(Self { shared: Arc::clone(&self.shared), tenant: Tenant::new(name)? })
    }

    /// The tools that the tenant can call. `read_skill` is one only if there are skills.
    pub fn tools(&self) -> Result<Vec<Tool>> {
        let describe = |tool| self.shared.skills.describe(tool);
        Ok(self.listed()?.into_iter().filter_map(describe).collect())
    }

    /// The skills of the host's directories, as they were when it was built. [`Sandbox::skills`]
    /// adds those inside a sandbox.
    pub fn skills(&self) -> Skills {
        self.shared.skills.clone()
    }

    /// Why each plugin, command, backend or tool that is missing was left out. One failure does not stop the others.
    pub fn load_errors(&self) -> Vec<Error> {
        self.shared.registry.current().errors.clone()
    }

    /// Loads every plugin, command and backend, and compiles those that are not in the cache yet,
    /// so that no first call has to. Returns how many there are in all.
    pub async fn warm(&self) -> Result<usize> {
        let (shared, tools) = (&self.shared, self.shared.registry.current());
        let backends = shared
            .backends
            .by_store
            .values()
            .flat_map(|(_, backend)| backend)
            .map(|backend| &backend.tool);
        let of_tools = tools.by_name.values().chain(backends).map(|tool| &tool.0.plugin);
        let mut plugins = Vec::from_iter(
            of_tools.chain(shared.commands.values()).filter(|plugin| plugin.native.is_none()),
        );
        plugins.sort_by_key(|plugin| Arc::as_ptr(plugin));
        plugins.dedup_by_key(|plugin| Arc::as_ptr(plugin));
        for plugin in &plugins {
            shared.engine.ready(plugin).await?;
        }
        Ok(plugins.len())
    }

    /// Starts to describe a sandbox, to make or to find.
    pub fn sandbox(&self) -> SandboxBuilder {
        SandboxBuilder::new(self.clone())
    }

    /// The tenant's sandboxes, in name order.
    pub async fn sandboxes(&self) -> Result<Vec<Sandbox>> {
        self.list_sandboxes("", u32::MAX).await
    }

    /// Removes, for all tenants, the revisions and sandboxes that retention no longer covers, and
    /// the content that nothing needs any more. Calls go on meanwhile.
    ///
    /// The host does this by itself from time to time, and in a cluster a worker does.
    pub async fn tidy(&self) -> Result<Tidied> {
        Ok(self.shared.state.tidy().await?)
    }

    /// Makes `dir`, which must be new, a state directory with all tenants' sandboxes, stores and
    /// sessions as they are at one moment. Calls go on meanwhile, in any process.
    ///
    /// Mounted directories are not in it, nor stores that are kept elsewhere.
    pub async fn backup(&self, dir: impl Into<PathBuf>) -> Result<()> {
        Ok(self.shared.state.backup(dir.into()).await?)
    }

    pub(crate) async fn list_sandboxes(&self, after: &str, limit: u32) -> Result<Vec<Sandbox>> {
        let found = self.shared.state.list(&self.tenant, after, limit).await?;
        Ok(found.into_iter().map(|inner| Sandbox::new(self, inner)).collect())
    }

    /// Refuses the sandbox of another host or tenant.
    pub(crate) fn check_own(&self, sandbox: &Sandbox) -> Result<()> {
        if !Arc::ptr_eq(&sandbox.host.shared, &self.shared) || sandbox.host.tenant != self.tenant {
            return Err(toolcell_sandbox::Error::NoSandbox(sandbox.name().into()).into());
        }
        Ok(())
    }

    /// Lets a call's stores reach their backends, which then run on that call's clock.
    pub(crate) fn connect(&self, stores: &mut Stores, origin: &Arc<Origin>) {
        if !self.shared.backends.by_store.is_empty() {
            stores.connect(Box::new(Reach { host: self.clone(), origin: Arc::clone(origin) }));
        }
    }

    pub(crate) fn command(&self, name: &str) -> Result<&Arc<Plugin>> {
        self.shared.commands.get(name).ok_or_else(|| {
            let why = match name.strip_prefix(PYTHON) {
                Some("" | "3") => NO_PYTHON.into(),
                _ => format!(
                    "there is no command `{name:.100}`; the shell's own run through `bash -c`"
                ),
            };
            Error::new(ErrorKind::NotFound, why)
        })
    }

    pub(crate) fn find(&self, name: &str) -> Result<Tool> {
        let Tools { listed, by_name, unlisted, .. } = &*self.shared.registry.current();
        let found =
            by_name.get(name).or_else(|| listed.iter().find(|tool| tool.0.declared_name == name));
        let may_have_skills =
            || self.shared.skills.iter().len() + self.shared.sandbox_skill_dirs.len() > 0;
        found.filter(|_| name != READ_SKILL || may_have_skills()).cloned().ok_or_else(|| {
            let listed = self.tools().unwrap_or_default();
            let mut hint = match unlisted.get(name) {
                Some(why) => format!(": {why}"),
                None => suggestion(name, listed.iter().map(Tool::name)),
            };
            if hint.is_empty() {
                hint = format!(
                    "; the tools are {}",
                    Vec::from_iter(listed.iter().map(Tool::name)).join(", ")
                );
            }
            Error::new(
                ErrorKind::UnknownTool,
                format!("there is no tool named `{name:.100}`{hint}"),
            )
        })
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").field("tenant", &self.tenant.as_str()).finish_non_exhaustive()
    }
}
