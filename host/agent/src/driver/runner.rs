//! What the effects of one run share.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures_util::future::OptionFuture;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, OnceCell};
use toolcell::{ErrorKind, MountMode, Result, Sandbox, Tool, layers::HostExt};

use super::toolbox::Toolbox;
use crate::{
    Agent, Message, Model, Request, Session,
    attachment::{Holding, Shown},
    machine::Plan,
    scheduler::Assignment,
    session::Options,
    tap::Tap,
    thread::{Entry, Place, Thread},
    upstream::Upstreams,
    util::{millis, patiently},
};

/// What a subagent has from the turn that calls it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Caller {
    pub(super) depth: u8,
    pub(super) model: Option<String>,
    /// What needs approval there needs it here.
    pub(super) approve: Option<Arc<[String]>>,
    pub(super) attachments: Option<Holding>,
}

pub(super) struct Runner {
    pub(super) session: Session,
    pub(super) agent: Arc<Agent>,
    pub(super) own_tools: Vec<Tool>,
    pub(super) options: Options,
    pub(super) tap: Arc<Tap>,
    sandbox: parking_lot::Mutex<Arc<OnceCell<Sandbox>>>,
    /// That of the last turn, by its number.
    pub(super) toolbox: Mutex<Option<(u64, Arc<Toolbox>)>>,
    pub(super) upstreams: Upstreams,
    pub(super) shown: Shown,
}

impl Runner {
    pub(super) fn new(session: Session, options: Options) -> Result<Self> {
        let (sessions, agent) = (&session.sessions, session.header.agent.clone());
        let track = match &options.track {
            Some(track) => track.clone(),
            None => sessions.shared.recorder.track(&session.log, &agent),
        };
        let tap = Tap {
            session: session.log.id.clone(),
            agent,
            listener: options.listener.clone(),
            refused_files: Default::default(),
            discarded: Default::default(),
            track,
        };
        let (sandbox, toolbox, upstreams, shown) = Default::default();
        // A run can be ended without its agent, which may have left the config.
        let mut agent = match sessions.agent(&tap.agent) {
            Err(_) if options.only_to_end => Agent::new(&*tap.agent).into(),
            found => found?,
        };
        if let Some(inherited) = options.caller.as_ref().and_then(|caller| caller.approve.as_ref())
        {
            let own = agent.approve.clone().unwrap_or_default();
            Arc::make_mut(&mut agent).approve = Some([&own[..], inherited].concat().into());
        }
        let own_tools = agent
            .native_tools
            .iter()
            .flatten()
            .map(|tool| sessions.host.adopt(tool.clone()))
            .collect();
        Ok(Self {
            agent,
            own_tools,
            tap: tap.into(),
            session,
            options,
            sandbox,
            toolbox,
            upstreams,
            shown,
        })
    }

    /// Finds out, before anything is saved, whether a run is bound to fail.
    pub(super) async fn prepare(&self, thread: &Thread, model: Option<&str>) -> Result<()> {
        if thread.is_expired {
            return Err(self.session.expired());
        }
        self.model(self.model_name(thread, model).as_deref())?;
        if let Place::Given { .. } = self.session.header.place {
            self.sandbox().await?;
        }
        Ok(())
    }

    /// The entry that a run begins with.
    pub(super) fn started(&self) -> Entry {
        let (Self { agent, options, .. }, has_hooks) =
            (self, self.session.sessions.shared.hooks.is_some());
        let plan = Plan {
            max_turns: options.max_turns.or(agent.max_turns).map_or(100, u32::from),
            parallel: agent.parallel.unwrap_or(true),
            hooked: has_hooks || agent.approve.is_some(),
        };
        Entry::Started {
            plan,
            model: options.model.clone(),
            has_hooks,
            is_served: options.is_served,
        }
    }

    /// The run for a cluster to make, from when the thread has `at` entries.
    pub(super) fn assignment(&self, at: u64) -> Assignment {
        let Options { model, max_turns, call_timeout, caller, only_to_end, .. } =
            self.options.clone();
        let Session { log, header, .. } = &self.session;
        let (tenant, session, uid) =
            (log.tenant.to_string(), log.id.to_string(), header.uid.clone());
        Assignment { tenant, session, uid, at, model, max_turns, call_timeout, caller, only_to_end }
    }

    /// When the thread's wait runs out.
    pub(super) fn deadline(&self, thread: &Thread) -> u64 {
        thread.waiting_since.saturating_add(millis(self.session.sessions.shared.settings.wait.0))
    }

    pub(super) async fn keep_spills(&self, spills: &BTreeSet<String>, more: Duration) {
        let spills = Vec::from_iter(spills.iter().filter_map(|spill| spill.parse().ok()));
        if !spills.is_empty()
            && let Err(error) = self.session.sessions.host.keep_spills(spills, more).await
        {
            tracing::warn!("can't keep the spills of a session: {error}");
        }
    }

    /// `chosen` is the message's own.
    pub(super) fn model_name(&self, thread: &Thread, chosen: Option<&str>) -> Option<String> {
        let of_caller = self.options.caller.as_ref().and_then(|caller| caller.model.as_ref());
        let standing = [
            self.options.model.as_ref(),
            thread.model.as_ref(),
            self.agent.model.as_ref(),
            of_caller,
        ];
        chosen.map(String::from).or_else(|| standing.into_iter().flatten().next().cloned())
    }

    pub(super) fn model(&self, name: Option<&str>) -> Result<(String, Arc<dyn Model>)> {
        self.session.sessions.model(name, &self.agent)
    }

    /// One with no system prompt and no tools.
    pub(super) fn request(&self, messages: Vec<Arc<Message>>) -> Request {
        let settings = &self.session.sessions.shared.settings;
        Request {
            system: None,
            messages,
            tools: Vec::new(),
            max_tokens: self.agent.max_tokens.map(u32::from),
            options: self.agent.options.clone().unwrap_or_default(),
            tap: Arc::clone(&self.tap),
            is_streamed: true,
            retries: settings.retries,
            stall_timeout: settings.stall_timeout.0,
        }
    }

    /// The session's sandbox. Its own is made now, unless a run that was killed has left it.
    pub(super) async fn sandbox(&self) -> Result<Sandbox> {
        let (host, header) = (&self.session.sessions.host, &self.session.header);
        let open = || async {
            match (self.session.sandbox().await?, &header.place) {
                (Some(found), _) => {
                    // Opening it finishes what a crash has left of a write to its directory.
                    if let Some((dir, mode @ MountMode::ReadWrite)) = found.mount() {
                        host.sandbox().name(found.name()).mount(dir, mode).open().await?;
                    }
                    Ok(found)
                }
                (None, Place::Own { fork_of: Some(source), .. }) => {
                    host.sandbox().name(source).get().await?.fork(header.sandbox_name()).await
                }
                (None, Place::Own { project: Some(project), .. }) => {
                    host.sandbox().name(header.sandbox_name()).project(project).open().await
                }
                (None, _) => host.sandbox().name(header.sandbox_name()).open().await,
            }
        };
        let cell = Arc::clone(&self.sandbox.lock());
        cell.get_or_try_init(|| Box::pin(open())).await.cloned()
    }

    /// The sandbox, if it is open.
    pub(super) fn opened(&self) -> Option<Sandbox> {
        self.sandbox.lock().get().cloned()
    }

    /// Opens the sandbox if an earlier step of the run has, on whichever machine.
    pub(super) async fn reopen(&self, thread: &Thread) -> Result<()> {
        let may_be_there =
            matches!(self.session.header.place, Place::Given { .. }) || thread.revision.is_some();
        if self.opened().is_none() && may_be_there {
            match self.session.sandbox().await {
                Ok(Some(found)) => drop(self.sandbox.lock().set(found)),
                Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) async fn revision(&self) -> Result<Option<u64>> {
        let Some(sandbox) = self.opened() else { return Ok(None) };
        match patiently(|| sandbox.revision()).await {
            Err(error) if error.kind() == ErrorKind::Unavailable => Err(error),
            found => Ok(found.ok()),
        }
    }

    /// What a call has left from before it was cut off, if anything.
    pub(super) async fn recall(&self, name: &str) -> Option<Result<toolcell::Output>> {
        let host = &self.session.sessions.host;
        match self.session.sandbox().await {
            // In a cluster, an attempt may be about to make the sandbox, and has to be called off.
            Ok(found) if found.is_some() || self.session.sessions.remote().is_some() => {
                match self.sandbox().await {
                    Ok(sandbox) => Some(host.fit(host.recall(&sandbox, name).await?).await),
                    Err(error) => (error.kind() == ErrorKind::Unavailable).then_some(Err(error)),
                }
            }
            Err(error) if error.kind() != ErrorKind::NotFound => Some(Err(error)),
            _ => None,
        }
    }

    /// Cleans up, given the session's own sandbox, and returns the run's last entry.
    pub(super) async fn close(&self, own: Option<Sandbox>, ended: Entry) -> Result<Vec<Entry>> {
        self.upstreams.close().await;
        *self.sandbox.lock() = Arc::default();
        match OptionFuture::from(own.map(Sandbox::remove)).await {
            Some(Err(error)) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Ok(vec![ended]),
        }
    }
}
