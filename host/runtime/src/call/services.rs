//! What all the calls of one host share.

use std::{path::PathBuf, sync::Arc};

use toolcell_sandbox::{Account, Sandbox, State, Stores, Tenant};

use crate::{
    Error, ErrorKind, Remedy, Result,
    call::{BackendClient, Backends, CallInfo, GuestRunner, TenantPolicies, TenantPolicy},
    error::Hints,
    names::includes,
    net::Network,
    plugin::{Commands, PYTHON, Plugin, READ_SKILL, Registry, Skills, Tool, skills},
    policy::Limits,
};

pub(crate) struct Services {
    pub(crate) state: State,
    /// `None` if the state lives in memory.
    pub(crate) state_dir: Option<PathBuf>,
    pub(crate) runner: GuestRunner,
    pub(crate) network: Arc<Network>,
    pub(crate) backends: Backends,
    pub(crate) registry: Arc<Registry>,
    pub(crate) commands: Commands,
    /// The keys of `commands`, which are what `/usr/bin` shows.
    pub(crate) command_names: Arc<[String]>,
    pub(crate) tenant_policies: TenantPolicies,
    /// The skills in the host's directories.
    pub(crate) skills: Skills,
    /// The directories inside each sandbox that are searched for more skills.
    pub(crate) sandbox_skill_dirs: Vec<String>,
    pub(crate) hints: Hints,
}

impl Services {
    pub(crate) fn limits(&self) -> &Limits {
        self.runner.engine.limits()
    }

    /// Finds a tool, listed or not, by its published name or by the name that its plugin gives it.
    pub(crate) fn tool(&self, name: &str) -> Option<Tool> {
        if name == READ_SKILL && self.skills.iter().len() == 0 && self.sandbox_skill_dirs.is_empty()
        {
            return None;
        }
        let tools = self.registry.current();
        let by_declared_name = || tools.listed.iter().find(|tool| tool.0.declared_name == name);
        tools.by_name.get(name).or_else(by_declared_name).cloned()
    }

    pub(crate) fn command(&self, name: &str) -> Result<&Arc<Plugin>> {
        if let Some(command) = self.commands.get(name) {
            return Ok(command);
        }
        let why = if matches!(name.strip_prefix(PYTHON), Some("" | "3")) {
            let how = self.hints.command_for(&Remedy::InstallPython);
            let how = how.map(|command| format!(" with `{command}`")).unwrap_or_default();
            format!("Python is not installed; the user can add it{how}")
        } else {
            format!(
                "there is no command `{name:.100}`. This sandbox has no git, compiler, package manager or \
                 network; `ls /usr/bin` lists the commands that it has"
            )
        };
        Err(Error::new(ErrorKind::NotFound, why))
    }

    /// Every plugin, command and backend that has WebAssembly, each once.
    pub(crate) fn components(&self) -> Vec<Arc<Plugin>> {
        let tools = self.registry.current();
        let tools =
            tools.by_name.values().chain(self.backends.loaded().map(|backend| &backend.tool));
        let all = tools.map(|tool| &tool.0.plugin).chain(self.commands.values());
        let mut components: Vec<_> = all.filter(|plugin| plugin.has_component()).cloned().collect();
        components.sort_by_key(Arc::as_ptr);
        components.dedup_by(|one, other| Arc::ptr_eq(one, other));
        components
    }

    /// The host's skills, and those that `sandbox` has now.
    pub(crate) async fn skills_in(&self, sandbox: &Sandbox) -> Result<Skills> {
        if self.sandbox_skill_dirs.is_empty() {
            return Ok(self.skills.clone());
        }
        Box::pin(skills::in_sandbox(&self.skills, sandbox, &self.sandbox_skill_dirs)).await
    }

    pub(crate) fn tenant_policy(
        &self,
        tenant: &Tenant,
        account: Account,
    ) -> Result<Arc<TenantPolicy>> {
        self.tenant_policies.get(tenant, account, &self.network)
    }

    /// Whether the config lets anything use a connection of this name.
    pub(crate) fn can_use_connection(&self, name: &str) -> bool {
        let tools = self.registry.current();
        tools.by_name.values().any(|tool| includes(&tool.0.plugin.allowed.connections, name))
            || self.network.connection_names().any(|any| any == name)
    }

    /// The secrets of all connections and stores, except those that a callback gives.
    pub(crate) fn known_secrets(&self) -> impl Iterator<Item = String> {
        self.network.known_secrets().chain(self.backends.known_secrets())
    }

    /// A project's stores, outside any sandbox.
    pub(crate) fn stores(
        self: &Arc<Self>,
        tenant: &Tenant,
        project: Arc<str>,
        info: &Arc<CallInfo>,
    ) -> Stores {
        let mut stores = self.state.stores(tenant, project, Arc::clone(&info.task));
        self.connect_stores(&mut stores, tenant, info);
        stores
    }

    /// Lets a call's stores reach their backends, which then run on that call's clock.
    pub(crate) fn connect_stores(
        self: &Arc<Self>,
        stores: &mut Stores,
        tenant: &Tenant,
        info: &Arc<CallInfo>,
    ) {
        if !self.backends.by_store.is_empty() {
            let client = BackendClient::new(Arc::clone(self), tenant.clone(), Arc::clone(info));
            stores.connect(Box::new(client));
        }
    }
}
