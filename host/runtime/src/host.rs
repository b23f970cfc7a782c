//! The host: its tools, its state, and the tenant that a handle speaks for.

use std::{collections::HashMap, fmt, sync::Arc};

use toolcell_sandbox::{State, Tenant, Tidied};

use crate::{
    Error, ErrorKind, HostBuilder, Result, Sandbox, SandboxBuilder, Tool, engine::Engine,
    error::suggestion,
};

/// Runs tools in sandboxes, for one tenant. Cheap to clone.
#[derive(Clone)]
pub struct Host {
    pub(crate) shared: Arc<Shared>,
    pub(crate) tenant: Tenant,
}

pub(crate) struct Shared {
    pub(crate) state: State,
    pub(crate) engine: Engine,
    pub(crate) tools: Tools,
}

/// The tools in the order of their plugins, and why some are missing.
#[derive(Default)]
pub(crate) struct Tools {
    listed: Vec<Tool>,
    by_name: HashMap<String, Tool>,
    pub(crate) errors: Vec<Error>,
}

impl Tools {
    /// The first tool of a name keeps it.
    pub(crate) fn add(&mut self, tool: Tool) {
        if let Some(first) = self.by_name.get(tool.name()) {
            let (name, plugin, first) = (tool.name(), tool.plugin(), first.plugin());
            let why = format!(
                "the tool `{name}` of the plugin `{plugin}` is left out: the plugin `{first}` has one of that name"
            );
            return self.errors.push(Error::new(ErrorKind::Plugin, why));
        }
        self.by_name.insert(tool.name().into(), tool.clone());
        self.listed.push(tool);
    }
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

    /// The tools that can be called.
    pub fn tools(&self) -> impl Iterator<Item = Tool> + use<> {
        self.shared.tools.listed.clone().into_iter()
    }

    /// Why each plugin or tool that is missing was left out. One failure does not stop the others.
    pub fn load_errors(&self) -> Vec<Error> {
        self.shared.tools.errors.clone()
    }

    /// The most bytes that a call's arguments may have, for a transport that has to bound them.
    pub fn max_arguments(&self) -> u64 {
        self.shared.engine.limits().arguments.0
    }

    /// Starts to load, or compile, every plugin in the background, so that first calls need not.
    pub fn warm(&self) {
        self.tools().for_each(|tool| self.shared.engine.prepare(&tool.0.plugin));
    }

    /// Starts to describe a sandbox, to make or to find.
    pub fn sandbox(&self) -> SandboxBuilder {
        SandboxBuilder::new(self.clone())
    }

    /// The tenant's sandboxes, in name order.
    pub async fn sandboxes(&self) -> Result<Vec<Sandbox>> {
        Ok(self.shared.state.list(&self.tenant)?.into_iter().map(Sandbox).collect())
    }

    /// Removes, for all tenants, the revisions and sandboxes that retention no longer covers, and
    /// the content that nothing needs any more. Calls go on meanwhile.
    ///
    /// The host does this by itself from time to time.
    pub async fn tidy(&self) -> Result<Tidied> {
        Ok(self.shared.state.tidy().await?)
    }

    pub(crate) fn find(&self, name: &str) -> Result<Tool> {
        let Tools { listed, by_name, .. } = &self.shared.tools;
        let found =
            by_name.get(name).or_else(|| listed.iter().find(|tool| tool.0.declared_name == name));
        found.cloned().ok_or_else(|| {
            let mut hint = suggestion(name, listed.iter().map(Tool::name));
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
