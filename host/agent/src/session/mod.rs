//! The public handle to one session.

mod access;
mod builder;
mod decision;
mod events;
mod fork;
mod info;
mod input;
mod removal;
mod run;

use std::{fmt, sync::Arc};

use futures_util::future::BoxFuture;
use toolcell::{Error, Host, Ownership, Result, Sandbox};

use self::access::{Intent, authorize};
pub(crate) use self::{
    access::{is_person, open_visible},
    removal::expire,
};
pub use self::{
    builder::SessionBuilder,
    decision::{DEFAULT_DENIAL, Decision},
    events::Events,
    info::{Approval, Info, Starter, Status},
    input::Input,
    run::Run,
};
use crate::{
    event::Event,
    provider::Wire,
    run::{RunOptions, Services, SessionHandle, drive},
    thread::{Entry, Thread},
    util::{blocking, invalid, random_name},
};

/// One agent's durable thread. The handle is cheap to clone, and any number of them, in any
/// process, may be used at once.
///
/// It acts for the user and the member of the [`Sessions`](crate::Sessions::on) that it came from.
#[derive(Clone)]
pub struct Session {
    /// The handle whose rights apply to each method.
    caller: Host,
    services: Arc<Services>,
    handle: SessionHandle,
}

impl Session {
    pub(crate) fn new(caller: Host, services: Arc<Services>, handle: SessionHandle) -> Self {
        Self { caller, services, handle }
    }

    /// Makes an id like the one that a session gets by default. It is short enough to type.
    pub fn random_id() -> String {
        format!("s-{:.12}", random_name())
    }

    /// Its id, which is unique within its tenant. A later session may reuse the id of one that has
    /// been removed.
    pub fn id(&self) -> &str {
        self.handle.id()
    }

    /// Identifies it for good: unlike its id, this is never given to another session.
    pub fn uid(&self) -> &str {
        &self.handle.header.uid
    }

    /// Opens the sandbox that it was given, in the mode that it was given in, or its own sandbox
    /// while it has one.
    pub fn sandbox(&self) -> BoxFuture<'_, Result<Option<Sandbox>>> {
        Box::pin(async {
            authorize(self, Intent::Read).await?;
            self.handle.sandbox_on(&self.caller).await
        })
    }

    /// Saves a message, at any time. A run takes it up at its next turn, unless the run is ending
    /// by then. So follow this with [`run`](Self::run), which waits for that run and does what is
    /// left.
    ///
    /// Returns false if a message with its [key](Input::key) has arrived before.
    ///
    /// # Errors
    ///
    /// [`Invalid`](toolcell::ErrorKind::Invalid) if it is blank or reuses another message's key,
    /// and [`NotFound`](toolcell::ErrorKind::NotFound) if the session or an attachment is gone.
    pub fn send(&self, input: impl Into<Input>) -> BoxFuture<'_, Result<bool>> {
        self.send_input(input.into())
    }

    fn send_input(&self, input: Input) -> BoxFuture<'_, Result<bool>> {
        Box::pin(async move {
            authorize(self, Intent::Talk).await?;
            input::send(self, input).await
        })
    }

    /// Does what the thread calls for, until the model has no more to do: answers what has been
    /// sent, and goes on with a run that was interrupted or ended early. If nothing is left, it
    /// returns the last outcome again.
    ///
    /// Dropping the future is like killing the process: to end the run, [`cancel`](Self::cancel)
    /// it. In a cluster the workers make the run, and this follows it, or the run that is under
    /// way. Dropping the future then leaves it running.
    ///
    /// # Errors
    ///
    /// A failure of the model or of a hook is an [`Outcome`](crate::Outcome). An error means that
    /// the session could not be run or saved. If the thread has work and the run can't start, its
    /// events say so too. This waits for another run of this process, and is
    /// [`Busy`](toolcell::ErrorKind::Busy) while another process is running the session.
    pub fn run(&self) -> Run {
        Run::new(self.clone())
    }

    /// Checks that a run could start, for a caller that will start it in the background and could
    /// not report the failure then. `model` is the one that the next message will ask for.
    ///
    /// # Errors
    ///
    /// [`Invalid`](toolcell::ErrorKind::Invalid) for a subagent,
    /// [`Config`](toolcell::ErrorKind::Config) if the agent or the model is unusable, and
    /// [`NotFound`](toolcell::ErrorKind::NotFound) if the sandbox is gone.
    pub fn check_runnable<'a>(&'a self, model: Option<&'a str>) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            authorize(self, Intent::Read).await?;
            let Self { services, handle, .. } = self;
            if let Some(parent) = &handle.header.parent {
                return Err(invalid(format!("this is a subagent; turn to the session `{parent}`")));
            }
            let thread = handle.load().await?.thread;
            services.check_model(&handle.header.agent, model.or(thread.model.as_deref()))?;
            handle.sandbox_on(&services.host_of_owner(handle).await?).await?;
            Ok(())
        })
    }

    /// Checks that this handle may resume the session, for a caller that will make the run on
    /// another handle.
    ///
    /// # Errors
    ///
    /// [`Denied`](toolcell::ErrorKind::Denied) if it may not.
    pub fn check_resume(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(authorize(self, Intent::Steer))
    }

    /// Lets a call that [waits](Info::approvals) run, in no member's name.
    pub fn approve<'a>(&'a self, call_id: &'a str) -> BoxFuture<'a, Result<()>> {
        self.decide(call_id, Decision::approve())
    }

    /// Refuses a call that waits, in no member's name. The model is told why.
    pub fn deny<'a>(
        &'a self,
        call_id: &'a str,
        why: impl Into<String>,
    ) -> BoxFuture<'a, Result<()>> {
        self.decide(call_id, Decision::deny(why))
    }

    /// Approves or denies a call that waits.
    ///
    /// # Errors
    ///
    /// [`Invalid`](toolcell::ErrorKind::Invalid) if no such call waits. Only the first decision on
    /// a call counts. [`Denied`](toolcell::ErrorKind::Denied) if the handle's member may not call the
    /// tool, or gives a reason of their own for a denial in another member's turn.
    pub fn decide<'a>(&'a self, call_id: &'a str, decision: Decision) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            authorize(self, Intent::Steer).await?;
            decision::decide(self, call_id, decision).await
        })
    }

    /// Has the model summarise all that it has seen, before its next turn. The thread keeps the
    /// originals. If the summary fails, the turn goes on without it.
    pub fn compact(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async {
            authorize(self, Intent::Change).await?;
            let unless_empty = |thread: &Thread| {
                Ok((!thread.context.is_empty()).then_some(Entry::CompactionAsked))
            };
            self.handle.append_if(&unless_empty).await?;
            Ok(())
        })
    }

    /// Has the run end as cancelled, wherever it is, and returns whether there was one to end. The
    /// session can go on afterwards.
    ///
    /// A call that has begun is rolled back, unless it has got to its commit. A run whose process
    /// has died is brought to its end here, if this process has its agent and hooks.
    pub fn cancel(&self) -> BoxFuture<'_, Result<bool>> {
        Box::pin(async move {
            authorize(self, Intent::Change).await?;
            let Self { services, handle, .. } = self;
            let Some(thread) = handle.request_cancel().await? else { return Ok(false) };
            let has_hooks = services.hooks.is_some() || !thread.has_hooks;
            if has_hooks
                && services.agent(&handle.header.agent).is_ok()
                && !handle.is_running().await?
                && let Some(guard) = handle.lock.try_acquire()?
            {
                let options = RunOptions { only_to_end: true, ..RunOptions::default() };
                drive(Arc::clone(services), handle.clone(), guard, options, None).await?;
            }
            Ok(true)
        })
    }

    /// Makes an independent session with a copy of the thread up to the end of `turn`, and of the
    /// sandbox as it was then. The copy of a given sandbox is named after the new session, and is
    /// given to it. Attachments stay with this session. Messages that are unread join the copy's
    /// context, and are answered with the rights of whoever goes on with it.
    ///
    /// The copy belongs to the user of this handle, or without one to the original's owner. It is
    /// shared with nobody.
    ///
    /// Without a turn it copies both as they are, or up to the last whole turn in the middle of
    /// one. Without an id, the new session gets a random one.
    ///
    /// # Errors
    ///
    /// [`AlreadyExists`](toolcell::ErrorKind::AlreadyExists) if the id is taken,
    /// [`Invalid`](toolcell::ErrorKind::Invalid) if there is no such turn, and
    /// [`NotFound`](toolcell::ErrorKind::NotFound) if the sandbox no longer has that turn's files.
    pub fn fork(&self, id: Option<&str>, turn: Option<u64>) -> BoxFuture<'_, Result<Self>> {
        let id = id.map_or_else(Self::random_id, String::from);
        Box::pin(async move {
            authorize(self, Intent::Fork).await?;
            let copy = fork::fork(self, &id, turn).await?;
            Ok(Self::new(self.caller.clone(), Arc::clone(&self.services), copy))
        })
    }

    /// Removes its thread, its subagents, its attachments and its recording. A given sandbox stays.
    ///
    /// # Errors
    ///
    /// [`Conflict`](toolcell::ErrorKind::Conflict) if it is running.
    pub fn remove(self) -> BoxFuture<'static, Result<()>> {
        Box::pin(async move {
            authorize(&self, Intent::Remove).await?;
            removal::remove(&self.services, &self.handle).await
        })
    }

    /// Reads who owns it, and whom it is shared with. A subagent has the ownership of its caller.
    pub fn ownership(&self) -> BoxFuture<'_, Result<Ownership>> {
        Box::pin(async {
            authorize(self, Intent::Read).await?;
            self.services.ownership(&self.handle).await
        })
    }

    /// Shares it or assigns it, and returns the new ownership. `change` may be called again if
    /// someone else changes the ownership meanwhile.
    ///
    /// Its runs use its sandbox with the owner's rights. So whoever may write to the session can have
    /// the agent use that sandbox, within their own member's rights.
    ///
    /// # Errors
    ///
    /// [`Denied`](toolcell::ErrorKind::Denied) unless the owner changes the shares, or the tenant
    /// itself makes the change. [`Invalid`](toolcell::ErrorKind::Invalid) for a subagent.
    pub async fn change_ownership(
        &self,
        change: impl Fn(&mut Ownership) + Send + Sync,
    ) -> Result<Ownership> {
        self.change_ownership_by(&change).await
    }

    fn change_ownership_by<'a>(
        &'a self,
        change: &'a (dyn Fn(&mut Ownership) + Sync),
    ) -> BoxFuture<'a, Result<Ownership>> {
        Box::pin(access::change_ownership(self, change))
    }

    /// Says where it stands.
    pub fn info(&self) -> BoxFuture<'_, Result<Info>> {
        Box::pin(async {
            authorize(self, Intent::Read).await?;
            info::info(&self.services, &self.handle).await
        })
    }

    /// Reads up to `limit` saved events, oldest first: from the start, or `after` an
    /// [id](Event::id). Turns that have been compacted are all still there.
    pub fn events(&self, after: Option<u64>, limit: usize) -> BoxFuture<'_, Result<Vec<Event>>> {
        Box::pin(async move {
            authorize(self, Intent::Read).await?;
            events::read(&self.handle, after.unwrap_or(0), limit).await
        })
    }

    /// Streams its events, from the start or `after` an [id](Event::id), and then as they happen,
    /// whoever runs it and wherever.
    pub fn follow(&self, after: Option<u64>) -> Events {
        Events::new(self, after.unwrap_or(0))
    }

    /// Examines what the [wire recorder](crate::Sessions::record_wire) has of it and its subagents.
    ///
    /// # Errors
    ///
    /// [`NotFound`](toolcell::ErrorKind::NotFound) if nothing was recorded.
    pub fn wire(&self) -> BoxFuture<'_, Result<Wire>> {
        Box::pin(async {
            authorize(self, Intent::Read).await?;
            let root = self.services.root_of(&self.handle).await?;
            let file = self.services.recorder.file(&root.log.tenant, root.id());
            blocking(move || Wire::examine(root.id(), file)).await
        })
    }

    /// Returns the number of entries in its thread. Each later event has an [id](Event::id) of at
    /// least this.
    pub fn length(&self) -> BoxFuture<'_, Result<u64>> {
        Box::pin(async {
            authorize(self, Intent::Read).await?;
            self.handle.log.length().await
        })
    }

    /// Whether a [`run`](Self::run) of it is being awaited, in this process or in another that
    /// would keep this one from running it.
    pub fn is_locked(&self) -> bool {
        self.handle.lock.is_held()
    }

    /// Says who has started its last run since its thread had this [`length`](Self::length), if
    /// anyone has. A supervisor asks this before it resumes a run after a restart.
    pub fn last_starter(&self, length: u64) -> BoxFuture<'_, Result<Option<Starter>>> {
        Box::pin(async move {
            authorize(self, Intent::Read).await?;
            info::last_starter(&self.handle, length).await
        })
    }

    /// Adds an `ended` event with this error, for a run that the thread calls for and that the
    /// caller will not start. The work is left for the next run. If nothing is waiting to be run,
    /// nothing is added.
    pub fn report_start_failure<'a>(&'a self, error: &'a Error) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            if authorize(self, Intent::Change).await.is_ok() {
                self.handle.report_start_failure(error).await;
            }
        })
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("id", &self.id())
            .field("agent", &self.handle.header.agent)
            .finish_non_exhaustive()
    }
}
