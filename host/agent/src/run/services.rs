//! What all the sessions of a tenant use.

use std::sync::Arc;

use tokio::task::JoinSet;
use toolcell::{Error, ErrorKind, Host, Ownership, Result, names::check_name};

use super::{Executor, Models, RunLocks, SessionHandle};
use crate::{
    agent::Agent,
    attachment::AttachmentStore,
    config::{self, Agents, Settings},
    hooks::Hooks,
    mcp::SharedServers,
    message::Usage,
    thread::{Header, Log, Threads},
    util::if_found,
    wire_log::Recorder,
};

/// The host is the tenant's own handle, with no user or member. Everything else is shared by all
/// tenants.
#[derive(Clone)]
pub(crate) struct Services {
    pub(crate) host: Host,
    pub(crate) settings: Arc<Settings>,
    pub(crate) agents: Arc<Agents>,

    pub(crate) models: Arc<Models>,
    pub(crate) hooks: Option<Arc<dyn Hooks>>,
    pub(crate) threads: Arc<dyn Threads>,
    pub(crate) attachments: Arc<AttachmentStore>,
    pub(crate) mcp_servers: Arc<SharedServers>,
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) locks: Arc<RunLocks>,
    pub(crate) executor: Arc<dyn Executor>,
    /// The task that removes idle sessions. It is aborted when the last clone is dropped.
    pub(crate) _expiry: Option<Arc<JoinSet<()>>>,
}

impl Services {
    pub(crate) fn for_tenant(&self, name: &str) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { host: self.host.tenant(name)?, ..self.clone() }))
    }

    pub(crate) fn tenant(&self) -> &str {
        self.host.tenant_name()
    }

    pub(crate) fn log(&self, id: &str) -> Result<Log> {
        check_name("session", id)?;
        Ok(Log { threads: Arc::clone(&self.threads), tenant: self.tenant().into(), id: id.into() })
    }

    /// Opens a session that exists.
    pub(crate) async fn open(&self, id: &str) -> Result<SessionHandle> {
        let log = self.log(id)?;
        let header = log.header().await?;
        Ok(self.handle(log, header))
    }

    /// Opens the subagent that a call of `parent` has started, if there is one. A session that only
    /// has the subagent's id does not count.
    pub(crate) async fn open_subagent(
        &self,
        parent: &SessionHandle,
        turn: u64,
        call: usize,
    ) -> Result<Option<SessionHandle>> {
        let found = if_found(self.open(&parent.header.subagent_id(turn, call)).await)?;
        Ok(found.filter(|child| child.header.parent.as_deref() == Some(parent.id())))
    }

    /// Opens the outermost caller of a subagent. Any other session is its own root.
    pub(crate) async fn root_of(&self, session: &SessionHandle) -> Result<SessionHandle> {
        let mut root = session.clone();
        while let Some(parent) = &root.header.parent {
            root = self.open(parent).await?;
        }
        Ok(root)
    }

    /// Reads who owns a session. A subagent belongs to whoever owns its outermost caller.
    pub(crate) async fn ownership(&self, session: &SessionHandle) -> Result<Ownership> {
        let header = match if_found(self.root_of(session).await)? {
            Some(root) => root.header,
            // The caller has been removed, and the subagent is about to be.
            None => Arc::clone(&session.header),
        };
        let record = self.host.ownership_record(&header.ownership_key()).await?;
        Ok(record
            .unwrap_or_else(|| Ownership { owner: header.owner.clone(), ..Default::default() }))
    }

    /// Returns the handle on which a session's runs open and make its sandbox, whoever starts them.
    /// It is that of the session's owner, so a session never reaches more than its owner does.
    pub(crate) async fn host_of_owner(&self, session: &SessionHandle) -> Result<Host> {
        match self.ownership(session).await?.owner {
            Some(owner) => self.host.as_user(&owner),
            None => Ok(self.host.clone()),
        }
    }

    pub(crate) fn handle(&self, log: Log, header: Header) -> SessionHandle {
        SessionHandle {
            host: self.host.clone(),
            executor: Arc::clone(&self.executor),
            lock: self.locks.of(&log),
            header: header.into(),
            log,
        }
    }

    pub(crate) fn agent(&self, name: &str) -> Result<Arc<Agent>> {
        let found = self.agents.get(name).cloned();
        found.ok_or_else(|| Error::new(ErrorKind::Config, config::no_agent(name, &self.agents)))
    }

    /// Fails if an agent could not run with `model`, or else with its own model.
    pub(crate) fn check_model(&self, agent: &str, model: Option<&str>) -> Result<()> {
        let agent = self.agent(agent)?;
        self.models.find(&self.host, &agent, model.or(agent.model.as_deref()))?;
        Ok(())
    }

    /// Adds a model's tokens to the tenant's usage.
    pub(crate) fn count_tokens(&self, usage: Usage) {
        self.host.add_usage(toolcell::Usage {
            input_tokens: usage.input,
            output_tokens: usage.output,
            ..Default::default()
        });
    }
}
