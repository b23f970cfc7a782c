//! Setting up a host's sessions.

use std::{collections::HashMap, fmt, path::PathBuf, sync::Arc};

use futures_util::future::BoxFuture;
use tokio::task::JoinSet;
use toolcell::{Host, Result};

use super::{Sessions, expiry};
use crate::{
    agent::Agent,
    attachment::{AttachmentStorage, AttachmentStore, LocalStorage},
    config,
    hooks::Hooks,
    mcp::SharedServers,
    model::Model,
    provider::{Providers, Replay},
    rules,
    run::{Executor, LocalExecutor, Models, RunLocks, Services, Setup},
    thread::{HostThreads, Threads},
    wire_log::Recorder,
};

/// Sets up [`Sessions`]. It comes from [`Sessions::builder`].
#[must_use]
pub struct SessionsBuilder {
    host: Host,
    agents: Vec<Agent>,
    models: HashMap<String, Arc<dyn Model>>,
    hooks: Option<Arc<dyn Hooks>>,
    threads: Arc<dyn Threads>,
    attachments: Arc<dyn AttachmentStorage>,
    executor: Arc<dyn Executor>,
    replay: Option<PathBuf>,
    checks_tool_names: bool,
    expires_in_background: bool,
}

impl SessionsBuilder {
    pub(super) fn new(host: &Host) -> Self {
        Self {
            host: host.clone(),
            agents: Vec::new(),
            models: HashMap::new(),
            hooks: None,
            threads: Arc::new(HostThreads(Arc::clone(host.storage()))),
            attachments: Arc::new(LocalStorage { state_dir: host.state_dir().map(PathBuf::from) }),
            executor: Arc::new(LocalExecutor),
            replay: None,
            checks_tool_names: true,
            expires_in_background: true,
        }
    }

    /// The host that the sessions will use.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// Adds an agent to those of the config.
    pub fn agent(mut self, agent: Agent) -> Self {
        self.agents.push(agent);
        self
    }

    /// Gives a name to a model of yours, or to a [`Provider`](crate::Provider) that you have set up.
    pub fn model(mut self, name: impl Into<String>, model: impl Model) -> Self {
        self.models.insert(name.into(), Arc::new(model));
        self
    }

    /// Sets the hooks of all sessions.
    pub fn hooks(self, hooks: impl Hooks) -> Self {
        Self { hooks: Some(Arc::new(hooks)), ..self }
    }

    /// Keeps threads in storage of yours.
    pub fn threads(self, threads: impl Threads) -> Self {
        Self { threads: Arc::new(threads), ..self }
    }

    /// Keeps attachments in storage of yours.
    pub fn attachment_storage(self, storage: impl AttachmentStorage) -> Self {
        Self { attachments: Arc::new(storage), ..self }
    }

    /// Has runs made by an executor of yours, and not by the task that awaits them.
    pub fn executor(self, executor: impl Executor) -> Self {
        Self { executor: Arc::new(executor), ..self }
    }

    /// Has a [recording](Sessions::record_wire) answer in place of every model. Tools really run.
    pub fn replay(self, file: impl Into<PathBuf>) -> Self {
        Self { replay: Some(file.into()), ..self }
    }

    /// Whether to check that the names in each agent's `tools` and `approve` are those of tools,
    /// as is done by default. A program that runs no session, and lacks some plugins, can skip it.
    pub fn check_tool_names(self, check: bool) -> Self {
        Self { checks_tool_names: check, ..self }
    }

    /// Whether a background task removes the sessions that have [expired](Sessions::expire), as it
    /// does by default.
    pub fn background_expiry(self, on: bool) -> Self {
        Self { expires_in_background: on, ..self }
    }

    /// Reads the config's agents, and checks all agents.
    ///
    /// # Errors
    ///
    /// [`Config`](toolcell::ErrorKind::Config) for a mistake in an agent, such as a name in its
    /// `tools` or `approve` that is no tool's.
    pub fn build(self) -> BoxFuture<'static, Result<Sessions>> {
        Box::pin(async move { self.build_now() })
    }

    fn build_now(self) -> Result<Sessions> {
        let host = &self.host.tenant(self.host.tenant_name())?;
        let executor = &self.executor;
        let replays = self.replay.is_some();
        executor.check(&Setup { host, replays, records: Recorder::is_wanted() })?;
        let (settings, agents) = config::load(host, self.agents)?;
        let providers = Providers::new(host.configuration())?;
        if self.checks_tool_names {
            rules::check(host, &agents)?;
        }
        let mut models = Models { named: self.models, providers, replay: None };
        if let Some(file) = &self.replay {
            models.replay = Some(Arc::new(Replay::open(file)?));
        }
        let run_dir = if executor.runs_in_process() { host.state_dir() } else { None };
        let mut services = Services {
            host: host.clone(),
            agents: agents.into(),

            models: models.into(),
            hooks: self.hooks,
            threads: self.threads,
            attachments: AttachmentStore::open(self.attachments, settings.attachment_ttl.0)?,
            mcp_servers: SharedServers::new().into(),
            recorder: Recorder::new(run_dir).into(),
            locks: RunLocks::new(run_dir).into(),
            executor: Arc::clone(executor),
            settings: settings.into(),
            _expiry: None,
        };
        if let Some(limit) = services.settings.expire_after
            && self.expires_in_background
        {
            let mut task = JoinSet::new();
            task.spawn(expiry::keep_expiring(services.clone(), limit.0));
            services._expiry = Some(task.into());
        }
        Ok(Sessions { caller: self.host, services: services.into() })
    }
}

impl fmt::Debug for SessionsBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SessionsBuilder").field("agents", &self.agents).finish_non_exhaustive()
    }
}
