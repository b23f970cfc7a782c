//! What the effects of one run share.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use backon::{ConstantBuilder, Retryable};
use parking_lot::Mutex;
use tokio::{sync::OnceCell, time::Instant};
use toolcell::{Error, ErrorKind, MountMode, Result, Sandbox, Tool, names::names_tool};

use super::{
    RunOptions, Services, SessionHandle,
    shown_files::ShownFiles,
    toolbox::{READ_SKILL, Toolbox, Turn},
};
use crate::{
    agent::Agent,
    event::EventSink,
    machine::Plan,
    mcp::RunServers,
    message::Message,
    model::{Model, ProviderState, Request},
    thread::{Entry, SandboxChoice, Thread},
    util::millis,
};

const DEFAULT_MAX_TURNS: u32 = 100;

/// How often the spills that the context cites have their lifetime renewed.
const RENEW_SPILLS_EVERY: Duration = Duration::from_mins(10);

/// How long an outage of the storage is waited out, so that a finished effect is not lost.
const OUTAGE_TIMEOUT: Duration = Duration::from_mins(2);

pub(super) struct RunContext {
    pub(super) services: Arc<Services>,
    pub(super) session: SessionHandle,
    pub(super) options: RunOptions,
    /// The session's agent, with the rules on approval that it inherits from a caller.
    pub(super) agent: Arc<Agent>,
    /// The agent's native tools.
    pub(super) own_tools: Vec<Tool>,
    pub(super) events: Arc<EventSink>,
    pub(super) provider_state: Arc<ProviderState>,
    pub(super) mcp_servers: RunServers,
    pub(super) shown_files: ShownFiles,
    /// The cell is replaced when a run ends, since the session's own sandbox is removed then.
    sandbox: Mutex<Arc<OnceCell<Sandbox>>>,
    /// The toolbox of the latest turn, with that turn's number.
    toolbox: tokio::sync::Mutex<Option<(u64, Arc<Toolbox>)>>,
    /// The spills that have been renewed, and when the first of them was.
    renewed_spills: Mutex<(BTreeSet<String>, Instant)>,
}

impl RunContext {
    pub(super) fn new(
        services: Arc<Services>,
        session: SessionHandle,
        options: RunOptions,
    ) -> Result<Self> {
        let SessionHandle { log, header, lock, host, .. } = &session;
        let mut agent = match services.agent(&header.agent) {
            // A run can be ended without its agent, which may have left the config.
            Err(_) if options.only_to_end => Agent::new(&*header.agent).into(),
            found => found?,
        };
        if let Some(inherited) = options.caller.as_ref().and_then(|caller| caller.approve.as_ref())
        {
            let own = agent.approve.clone().unwrap_or_default();
            Arc::make_mut(&mut agent).approve = Some([&own[..], inherited].concat().into());
        }
        let (followers, wire) = options.reports_to.clone().unwrap_or_else(|| {
            (
                lock.followers(&header.uid),
                services.recorder.open(&log.tenant, &log.id, &header.agent),
            )
        });
        let events = EventSink {
            session: log.id.clone(),
            agent: header.agent.clone(),
            listener: options.listener.clone(),
            followers,
            wire,
            noticed: Arc::default(),
        };
        let native_tools = agent.native_tools.iter().flatten();
        Ok(Self {
            own_tools: native_tools.map(|tool| host.adopt(tool.clone())).collect(),
            events: events.into(),
            provider_state: Arc::default(),
            mcp_servers: RunServers::new(Arc::clone(&services.mcp_servers)),
            shown_files: ShownFiles::default(),
            sandbox: Mutex::default(),
            toolbox: tokio::sync::Mutex::default(),
            renewed_spills: Mutex::new((BTreeSet::new(), Instant::now())),
            services,
            session,
            options,
            agent,
        })
    }

    /// Finds out, before anything is saved, whether a run is bound to fail.
    pub(super) async fn check_can_start(&self, thread: &Thread, model: Option<&str>) -> Result<()> {
        if thread.is_expired {
            return Err(self.session.expired());
        }
        self.model(self.model_name(thread, model).as_deref())?;
        if self.session.header.sandbox.is_given() {
            self.sandbox().await?;
        }
        Ok(())
    }

    /// Makes the entry that a run begins with.
    pub(super) fn started(&self) -> Entry {
        let Self { agent, options, .. } = self;
        let has_hooks = self.services.hooks.is_some();
        let plan = Plan {
            max_turns: options.max_turns.or(agent.max_turns).map_or(DEFAULT_MAX_TURNS, u32::from),
            parallel: agent.parallel.unwrap_or(true),
            hooked: has_hooks || agent.approve.is_some(),
        };
        let model = options.model.clone();
        Entry::Started { plan, model, has_hooks, is_supervised: options.is_supervised }
    }

    /// Sends a notice for each of the agent's `tools` that the config leaves unusable.
    pub(super) fn warn_of_missing_tools(&self) {
        for name in self.agent.tools.as_deref().unwrap_or_default() {
            let is_not_hosts = ["*", READ_SKILL].contains(&name.as_str())
                || name.contains("__")
                || self.own_tools.iter().any(|own| names_tool(name, own.name()))
                || self.agent.subagent_names().contains(name);
            if !is_not_hosts && let Err(error) = self.session.host.tool(name) {
                let agent = &self.agent.name;
                self.events.notice(format!(
                    "the agent `{agent}` goes without one of its `tools`: {error}"
                ));
            }
        }
    }

    /// The number of callers above this session.
    pub(super) fn depth(&self) -> u8 {
        self.options.caller.as_ref().map_or(0, |caller| caller.depth)
    }

    /// When the thread's wait runs out, in milliseconds since 1970.
    pub(super) fn deadline(&self, thread: &Thread) -> u64 {
        thread.waiting_since.saturating_add(millis(self.services.settings.wait.0))
    }

    /// Renews the spills that the context has newly cited, and from time to time all of them.
    pub(super) async fn renew_spills(&self, thread: &Thread) {
        let due = {
            let (renewed, since) = &mut *self.renewed_spills.lock();
            if since.elapsed() > RENEW_SPILLS_EVERY {
                renewed.clear();
                *since = Instant::now();
            }
            let due = &thread.spills - renewed;
            renewed.extend(due.iter().cloned());
            due
        };
        self.keep_spills(&due, RENEW_SPILLS_EVERY).await;
    }

    /// Starts the lifetime of these spills anew, with `extra` on top.
    pub(super) async fn keep_spills(&self, spills: &BTreeSet<String>, extra: Duration) {
        let spills: Vec<_> = spills.iter().filter_map(|spill| spill.parse().ok()).collect();
        if !spills.is_empty()
            && let Err(error) = self.session.host.spills().keep(spills, extra).await
        {
            tracing::warn!("can't keep the spills of a session: {error}");
        }
    }

    /// Chooses the model of a turn. `of_message` is the one that the turn's message asks for.
    pub(super) fn model_name(&self, thread: &Thread, of_message: Option<&str>) -> Option<String> {
        let of_caller = self.options.caller.as_ref().and_then(|caller| caller.model.as_deref());
        of_message
            .or(self.options.model.as_deref())
            .or(thread.model.as_deref())
            .or(self.agent.model.as_deref())
            .or(of_caller)
            .map(String::from)
    }

    pub(super) fn model(&self, name: Option<&str>) -> Result<(String, Arc<dyn Model>)> {
        self.services.models.find(&self.session.host, &self.agent, name)
    }

    /// Makes a request with the agent's settings, but no system prompt and no tools.
    pub(super) fn request(&self, messages: Vec<Arc<Message>>) -> Request {
        Request {
            system: None,
            messages,
            tools: Vec::new(),
            max_tokens: self.agent.max_tokens.map(u32::from),
            options: self.agent.options.clone().unwrap_or_default(),
            events: Arc::clone(&self.events),
            provider_state: Arc::clone(&self.provider_state),
            is_streamed: true,
            retries: self.services.settings.retries,
            stall_timeout: self.services.settings.stall_timeout.0,
        }
    }

    /// Returns the toolbox that the turn's model was shown. After a restart it is assembled again.
    pub(super) async fn toolbox(&self, turn: &Turn) -> Result<Arc<Toolbox>> {
        let mut latest = self.toolbox.lock().await;
        if let Some((number, toolbox)) = &*latest
            && *number == turn.number
        {
            return Ok(Arc::clone(toolbox));
        }
        let toolbox = Arc::new(Toolbox::assemble(self, turn).await?);
        *latest = Some((turn.number, Arc::clone(&toolbox)));
        Ok(toolbox)
    }

    pub(super) async fn fresh_toolbox(&self, turn: &Turn) -> Result<Arc<Toolbox>> {
        *self.toolbox.lock().await = None;
        self.toolbox(turn).await
    }

    /// Returns the session's sandbox, with the rights of the session's owner.
    ///
    /// If it has its own, the first call makes that sandbox, unless
    /// a run that was killed has left it.
    pub(super) async fn sandbox(&self) -> Result<Sandbox> {
        let cell = Arc::clone(&self.sandbox.lock());
        cell.get_or_try_init(|| Box::pin(open_sandbox(&self.services, &self.session)))
            .await
            .cloned()
    }

    /// Returns a handle with the tenant's rights to a sandbox that the run has opened, for the
    /// session's own bookkeeping.
    pub(super) async fn as_tenant(&self, sandbox: Sandbox) -> Result<Sandbox> {
        if sandbox.host().user().is_none() {
            return Ok(sandbox);
        }
        Ok(self.session.sandbox().await?.unwrap_or(sandbox))
    }

    pub(super) fn opened_sandbox(&self) -> Option<Sandbox> {
        self.sandbox.lock().get().cloned()
    }

    /// Opens the sandbox if an earlier effect of the run has opened it, in whichever process.
    pub(super) async fn reopen_sandbox(&self, thread: &Thread) -> Result<()> {
        let may_exist = self.session.header.sandbox.is_given() || thread.revision.is_some();
        if self.opened_sandbox().is_some() || !may_exist {
            return Ok(());
        }
        let owner = self.services.host_of_owner(&self.session).await?;
        let found = self.session.sandbox_on(&owner).await;
        match found {
            Ok(Some(found)) => {
                if is_usable(&self.session, &found).await? {
                    // This fails only if another effect has opened it meanwhile.
                    let _ = self.sandbox.lock().set(found);
                }
            }
            Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
            // An effect that needs the sandbox makes it, or reports the error.
            Ok(None) | Err(_) => {}
        }
        Ok(())
    }

    pub(super) fn forget_sandbox(&self) {
        *self.sandbox.lock() = Arc::default();
    }

    /// Returns the sandbox's revision, if the sandbox is open and still exists.
    pub(super) async fn revision(&self) -> Result<Option<u64>> {
        let Some(sandbox) = self.opened_sandbox() else { return Ok(None) };
        let start = Instant::now();
        let is_outage = |error: &Error| error.kind() == ErrorKind::Unavailable;
        let backoff =
            ConstantBuilder::new().with_delay(Duration::from_millis(250)).without_max_times();
        let revision = (|| sandbox.revision())
            .retry(backoff)
            .when(|error| is_outage(error) && start.elapsed() < OUTAGE_TIMEOUT);
        match revision.await {
            Err(error) if is_outage(&error) => Err(error),
            found => Ok(found.ok()),
        }
    }
}

/// The name of a session's own sandbox can be worked out, so another user may have taken it first.
/// `sandbox` has been opened as the session's owner.
async fn is_usable(session: &SessionHandle, sandbox: &Sandbox) -> Result<bool> {
    if session.header.sandbox.is_given() {
        return Ok(true);
    }
    let owner = sandbox.ownership().await?.owner;
    Ok(owner.is_none() || owner.as_deref() == sandbox.host().user())
}

async fn open_sandbox(services: &Services, session: &SessionHandle) -> Result<Sandbox> {
    let sandbox = find_or_create_sandbox(services, session).await?;
    if !is_usable(session, &sandbox).await? {
        let why = format!("the sandbox `{}` belongs to another user", sandbox.name());
        return Err(Error::new(ErrorKind::AlreadyExists, why));
    }
    Ok(sandbox)
}

async fn find_or_create_sandbox(services: &Services, session: &SessionHandle) -> Result<Sandbox> {
    let host = services.host_of_owner(session).await?;
    let header = &session.header;
    if let Some(found) = session.sandbox_on(&host).await? {
        // Opening it with its mount finishes any write to the directory that a crash has cut off.
        if let Some((dir, mode @ MountMode::ReadWrite)) = found.mount() {
            session.host.sandbox().name(found.name()).mount(dir, mode).open().await?;
        }
        return Ok(found);
    }
    let name = header.sandbox_name();
    match &header.sandbox {
        SandboxChoice::Own { fork_of: Some(source), .. } => {
            host.sandbox().name(source).get().await?.fork(name).await
        }
        SandboxChoice::Own { project: Some(project), .. } => {
            host.sandbox().name(name).project(project).open().await
        }
        _ => host.sandbox().name(name).open().await,
    }
}
