//! A host's agents and models, and the way to its sessions.

use std::{collections::HashMap, fmt, path::PathBuf, sync::Arc};

use tokio::{io::AsyncRead, task::JoinSet};
use toolcell::{
    Error, ErrorKind, Host, Result,
    layers::{HostExt, Members, Remote, TenantExt, Used, check_name},
};

use crate::{
    Agent, Attachment, Hooks, Model, Session, SessionBuilder, Threads, Upload, Usage,
    attachment::Vault,
    config::{self, Agents, Settings},
    layers::OpenScheduler,
    provider::Providers,
    scheduler::Scheduler,
    session::Seats,
    thread::{InState, Log},
    upstream::SharedUpstreams,
    wire::{Recorder, Replay},
};

/// Sets up [`Sessions`].
#[must_use]
pub struct SessionsBuilder {
    host: Host,
    agents: Vec<Agent>,
    models: HashMap<String, Arc<dyn Model>>,
    hooks: Option<Arc<dyn Hooks>>,
    threads: Option<Arc<dyn Threads>>,
    replay: Option<PathBuf>,
    pub(crate) open_scheduler: Option<OpenScheduler>,
    pub(crate) checks_tool_names: bool,
    pub(crate) expires_in_background: bool,
}

impl SessionsBuilder {
    /// Adds an agent to those of the config.
    pub fn agent(mut self, agent: Agent) -> Self {
        self.agents.push(agent);
        self
    }

    /// Gives a name to a model of yours, or to a [`Provider`](crate::Provider) that is set up by hand.
    pub fn model(mut self, name: impl Into<String>, model: impl Model) -> Self {
        self.models.insert(name.into(), Arc::new(model));
        self
    }

    /// The hooks of all sessions.
    pub fn hooks(self, hooks: impl Hooks) -> Self {
        Self { hooks: Some(Arc::new(hooks)), ..self }
    }

    /// Keeps threads in storage of yours.
    pub fn threads(self, threads: impl Threads) -> Self {
        Self { threads: Some(Arc::new(threads)), ..self }
    }

    /// Has a [recording](Sessions::record_wire) answer in place of every model. Tools really run.
    pub fn replay(self, file: impl Into<PathBuf>) -> Self {
        Self { replay: Some(file.into()), ..self }
    }

    /// Reads the config's agents, and checks them all. A name in an agent's `tools` or `approve`
    /// that is no tool's is a [`Config`](ErrorKind::Config) error.
    pub async fn build(self) -> Result<Sessions> {
        let Self {
            host,
            agents,
            models,
            hooks,
            threads,
            replay,
            open_scheduler,
            checks_tool_names,
            expires_in_background,
        } = self;
        let scheduler =
            host.cluster().map(|_| join(&host, open_scheduler, replay.is_some())).transpose()?;
        // A cluster's sessions are run, and would be recorded, on other machines.
        let own_dir = host.state_dir().filter(|_| scheduler.is_none());
        let (settings, agents) = config::load(&host, agents)?;
        if checks_tool_names {
            crate::rules::check(&host, &agents)?;
        }
        let replay = replay.map(|file| Replay::open(&file)).transpose()?;
        let shared = Shared {
            threads: threads.unwrap_or_else(|| Arc::new(InState(host.state().0.clone()))),
            replay: replay.map(|replay| Arc::new(replay) as _),
            providers: Providers::default(),
            seats: Seats::new(own_dir),
            recorder: Recorder::new(own_dir),
            upstreams: SharedUpstreams::default(),
            members: Members::of(&host)?,
            vault: Vault::open(&host, &settings)?,
            scheduler,
            settings,
            agents,
            models,
            hooks,
        };
        let mut sessions = Sessions { host, shared: shared.into(), expiry: None };
        // In a cluster, the worker that tidies the bucket does it.
        if let Some(limit) = sessions.shared.settings.expire_after
            && expires_in_background
            && sessions.shared.scheduler.is_none()
        {
            let mut task = JoinSet::new();
            task.spawn(sessions.clone().keep_expiring(limit.0));
            sessions.expiry = Some(task.into());
        }
        Ok(sessions)
    }
}

fn join(host: &Host, open: Option<OpenScheduler>, replays: bool) -> Result<Arc<dyn Scheduler>> {
    let why = match open {
        _ if replays => {
            "a cluster's workers can't read a recording here; replay it with a config without [cluster]"
        }
        _ if Recorder::is_wanted() => {
            "a cluster would leave each worker a part of the recording; unset TOOLCELL_PROVIDER_EVENTS"
        }
        None => "the host is of a cluster, so its sessions need `toolcell_cluster::Clustered` too",
        Some(open) => return open(host),
    };
    Err(Error::new(ErrorKind::Config, why))
}

impl fmt::Debug for SessionsBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SessionsBuilder").field("agents", &self.agents).finish_non_exhaustive()
    }
}

/// The sessions and attachments of one tenant. Cheap to clone.
#[derive(Clone)]
pub struct Sessions {
    pub(crate) host: Host,
    pub(crate) shared: Arc<Shared>,
    /// The task that removes idle sessions. It is aborted with the last clone.
    expiry: Option<Arc<JoinSet<()>>>,
}

pub(crate) struct Shared {
    pub(crate) settings: Settings,
    pub(crate) agents: Agents,
    pub(crate) members: Members,
    models: HashMap<String, Arc<dyn Model>>,
    providers: Providers,
    replay: Option<Arc<dyn Model>>,
    pub(crate) hooks: Option<Arc<dyn Hooks>>,
    threads: Arc<dyn Threads>,
    pub(crate) seats: Arc<Seats>,
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) vault: Arc<Vault>,
    pub(crate) upstreams: SharedUpstreams,
    /// None if sessions are run by the process that asks.
    pub(crate) scheduler: Option<Arc<dyn Scheduler>>,
}

impl Sessions {
    /// Starts to set up sessions on a host, for its tenant.
    pub fn builder(host: &Host) -> SessionsBuilder {
        let (agents, models, hooks, threads, replay, open_scheduler) = Default::default();
        SessionsBuilder {
            host: host.clone(),
            agents,
            models,
            hooks,
            threads,
            replay,
            open_scheduler,
            checks_tool_names: true,
            expires_in_background: true,
        }
    }

    /// The same agents and models, for another tenant.
    pub fn tenant(&self, name: &str) -> Result<Self> {
        let host = self.host.tenant(name)?;
        Ok(Self { host, shared: Arc::clone(&self.shared), expiry: self.expiry.clone() })
    }

    /// Starts to describe a new session of an agent.
    pub fn session(&self, agent: impl Into<String>) -> SessionBuilder {
        SessionBuilder::new(self.clone(), agent.into())
    }

    /// Finds a session. If there is none, the error is [`NotFound`](ErrorKind::NotFound).
    pub async fn get(&self, id: &str) -> Result<Session> {
        let log = self.log(id)?;
        let header = log.header().await?;
        Ok(Session::new(self.clone(), log, header))
    }

    /// The ids of up to `limit` sessions, subagents' too, newest first: the newest of all, or
    /// those made `before` one.
    pub async fn list(&self, before: Option<&str>, limit: u64) -> Result<Vec<String>> {
        self.shared.threads.list(self.tenant_name(), before, limit).await
    }

    /// Stores a file, for [`Input::attach`](crate::Input::attach). Past the limit on its size,
    /// no more of `content` is read.
    pub async fn attach(
        &self,
        upload: Upload,
        content: impl AsyncRead + Unpin,
    ) -> Result<Attachment> {
        let attachment = self.shared.vault.receive(self.tenant_name(), upload, content).await?;
        self.host.count(Used { bytes_in: attachment.size, ..Used::default() });
        Ok(attachment)
    }

    /// An attachment as it is now. It is remembered for a week after it has expired.
    pub async fn attachment(&self, id: &str) -> Result<Attachment> {
        self.shared.vault.get(self.tenant_name(), id).await
    }

    /// As [`attachment`](Self::attachment), for the member who asks, or for no member. One that
    /// anyone else has uploaded is [`NotFound`](ErrorKind::NotFound).
    pub async fn attachment_of(&self, member: Option<&str>, id: &str) -> Result<Attachment> {
        self.shared.vault.get_own(self.tenant_name(), member, id).await
    }

    /// Switches the wire recorder on or off, for all tenants and in the middle of runs too. It
    /// starts on if `TOOLCELL_PROVIDER_EVENTS` is set. A host that lives in memory, or in a
    /// cluster, records nothing.
    pub fn record_wire(&self, on: bool) {
        self.shared.recorder.switch(on);
    }

    /// Says why an agent could not run with this model, or with its own, without asking it anything.
    pub fn check(&self, agent: &str, model: Option<&str>) -> Result<()> {
        let agent = self.agent(agent)?;
        self.model(model.or(agent.model.as_deref()), &agent).map(drop)
    }

    /// Adds a model's answer to the tenant's usage.
    pub(crate) fn count(&self, usage: Usage) {
        self.host.count(Used {
            input_tokens: usage.input,
            output_tokens: usage.output,
            ..Used::default()
        });
    }

    pub(crate) fn remote(&self) -> Option<&Arc<Remote>> {
        self.host.state().0.remote()
    }

    pub(crate) fn tenant_name(&self) -> &str {
        self.host.state().1.as_str()
    }

    pub(crate) fn log(&self, id: &str) -> Result<Log> {
        check_name("session", id)?;
        Ok(Log {
            threads: Arc::clone(&self.shared.threads),
            tenant: self.tenant_name().into(),
            id: id.into(),
        })
    }

    pub(crate) fn agent(&self, name: &str) -> Result<Arc<Agent>> {
        let found = self.shared.agents.get(name).cloned();
        found.ok_or_else(|| {
            Error::new(ErrorKind::Config, config::no_agent(name, &self.shared.agents))
        })
    }

    /// The model of a name, with the name that it goes by in the thread.
    pub(crate) fn model(
        &self,
        name: Option<&str>,
        agent: &Agent,
    ) -> Result<(String, Arc<dyn Model>)> {
        let Shared { replay, models, providers, .. } = &*self.shared;
        if let Some(replay) = replay {
            return Ok(("replay".into(), Arc::clone(replay)));
        }
        let name = name.ok_or_else(|| {
            let why = format!(
                "the agent `{0}` has no model; give --model openai/NAME or anthropic/NAME, or `model` under [agents.{0}] in the config",
                agent.name
            );
            Error::new(ErrorKind::Config, why)
        })?;
        let model = match models.get(name) {
            Some(model) => Arc::clone(model),
            None => Arc::new(providers.get(&self.host, name)?),
        };
        Ok((name.into(), model))
    }
}

impl fmt::Debug for Sessions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sessions").field("host", &self.host).finish_non_exhaustive()
    }
}
