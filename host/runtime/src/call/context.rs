//! What a running guest can reach: its grant, its transaction, and the host's services.

use std::sync::Arc;

use tokio::sync::MappedMutexGuard;
use toolcell_sandbox::{CallName, Fs, Sandbox, name_as_text};

use super::{
    guest::Fault,
    pipeline::Begun,
    process::{Invocation, Pid, Process, ProcessGroup},
    store_backend::BackendConfig,
    transaction::Turn,
};
use crate::{
    Result,
    call::{CallInfo, Caller, Services, SharedTransaction},
    net::{Egress, HttpRecorder},
    plugin::{Plugin, Tool},
    policy::{Access, Grant, Permission},
};

/// The surroundings of one running tool, command or store backend.
#[derive(Clone)]
pub(crate) struct CallContext {
    pub(super) services: Arc<Services>,
    pub(super) caller: Caller,
    /// The tool that runs. For a command, this is the tool under whose grant it runs.
    pub(super) tool: Tool,
    pub(super) grant: Grant,
    pub(super) sandbox: Sandbox,
    pub(super) transaction: SharedTransaction,
    pub(super) info: Arc<CallInfo>,
    pub(super) name: Option<CallName>,
    /// How many calls this one is inside.
    pub(super) depth: u32,
    pub(super) group: Arc<ProcessGroup>,
    /// `None` for a tool.
    pub(super) process: Option<Arc<Process>>,
    /// Set for a store's backend, but not for the commands that the backend runs.
    pub(super) backend: Option<Arc<BackendConfig>>,
}

impl CallContext {
    /// The context of an outermost call of `tool`.
    pub(super) fn new(begun: &Begun<'_>, tool: Tool) -> Self {
        let request = begun.request;
        let options = &request.info.options;
        let mut grant = begun.caller.grant(Arc::clone(&tool.0.grantee), request.services);
        grant.only.clone_from(&options.only_tools);
        grant.is_replay = options.recording.as_ref().is_some_and(|recording| recording.is_replay);
        Self {
            services: Arc::clone(request.services),
            caller: begun.caller.clone(),
            tool,
            transaction: begun.transaction.clone().for_tool(grant.paths()),
            grant,
            sandbox: request.sandbox.clone(),
            info: Arc::clone(request.info),
            name: begun.name.cloned(),
            depth: 0,
            group: ProcessGroup::new(request.services.limits()),
            process: None,
            backend: None,
        }
    }

    /// Waits for a turn on the transaction, if the grant covers `permission`.
    pub(super) async fn granted(&self, permission: Permission<'_>) -> Result<Turn<'_>, Fault> {
        self.grant.check(permission).map_err(Fault::Denied)?;
        self.caller.check_share(permission).map_err(Fault::Denied)?;
        Ok(match permission {
            Permission::Files(Access::Write) | Permission::WriteStore(_) => {
                self.transaction.write().await?
            }
            _ => self.transaction.read().await?,
        })
    }

    pub(super) async fn files(&self, access: Access) -> Result<MappedMutexGuard<'_, Fs>, Fault> {
        let turn = self.granted(Permission::Files(access)).await?;
        Ok(MappedMutexGuard::map(turn, |transaction| &mut transaction.fs))
    }

    /// Waits until `plugin` can run. The call's clock stops meanwhile.
    pub(super) async fn compile(&self, plugin: &Arc<Plugin>) -> Result<()> {
        let _compiling = self.info.clock.pause();
        self.services.runner.ready(plugin).await
    }

    /// Whether this is the first instance of its call, for which the call's permit stands.
    pub(super) fn is_outermost(&self) -> bool {
        self.depth == 0 && self.process_id() == self.group.leader
    }

    /// A tool has an id too, as the parent of its processes.
    pub(super) fn process_id(&self) -> Pid {
        self.process.as_ref().map_or(self.group.leader, |process| process.id)
    }

    pub(super) fn invocation(&self) -> Invocation {
        match &self.process {
            Some(process) => process.invocation.clone(),
            None => Invocation::from_text(Vec::new(), self.env(), self.cwd().into(), self.umask()),
        }
    }

    pub(super) fn cwd(&self) -> &str {
        self.process.as_ref().map_or("/workspace", |process| &process.invocation.cwd)
    }

    pub(super) fn umask(&self) -> u32 {
        self.process.as_ref().map_or_else(|| self.sandbox.umask(), |own| own.invocation.umask)
    }

    pub(super) fn env(&self) -> Vec<(String, String)> {
        if let Some(process) = &self.process {
            let variables = process.invocation.env.iter();
            return variables
                .map(|(name, value)| (name_as_text(name), name_as_text(value)))
                .collect();
        }
        // The sandbox's environment is part of the sandbox, as its files are.
        if !self.may_read_files() {
            return self.granted_variables();
        }
        let mut env = self.sandbox.env().clone();
        env.extend(self.granted_variables());
        env.into_iter().collect()
    }

    /// The variables of the host's environment that the plugin may have.
    pub(super) fn granted_variables(&self) -> Vec<(String, String)> {
        let of_case = self.info.options.recording.as_ref().and_then(|recording| recording.env());
        of_case.unwrap_or_else(|| self.tool.0.plugin.variables.clone())
    }

    /// The config of the plugin that runs, as JSON.
    pub(super) fn config<'a>(&'a self, plugin: &'a Plugin) -> &'a str {
        if let Some(backend) = &self.backend {
            return &backend.config;
        }
        match &self.info.options.recording {
            Some(recording) if self.depth == 0 => recording.config().unwrap_or(&plugin.config),
            _ => &plugin.config,
        }
    }

    /// Makes the instance's way to the network.
    pub(super) fn egress(&self) -> Egress {
        let recorder =
            self.info.options.recording.clone().map(|recording| recording as Arc<dyn HttpRecorder>);
        let egress = self.caller.egress(self.grant.clone(), &self.services);
        egress.for_call(self.name.clone(), recorder, self.transaction.before_network())
    }

    pub(super) fn may_read_files(&self) -> bool {
        self.grant.check_quietly(Permission::Files(Access::Read)).is_ok()
    }
}
