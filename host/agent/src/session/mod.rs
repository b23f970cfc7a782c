//! A handle to one session, and what can be added to its thread from outside a run.

mod decision;
mod expiry;
mod info;
mod new;
mod run;
mod seat;
mod start;

use std::{fmt, sync::Arc};

use toolcell::{ErrorKind, Member, Result, Sandbox};

pub use self::{
    decision::Decision,
    info::{Approval, Info, Status},
    new::{SessionBuilder, new_id},
    run::{Outcome, Run},
    start::Starter,
};
pub(crate) use self::{
    new::check_depth,
    run::Options,
    seat::{Claim, Seat, Seats},
};
use crate::{
    AttachmentState, Sessions,
    attachment::Owner,
    thread::{Entry, Header, Log, Place, Sent, Thread, Timed},
    util::invalid,
};

/// A message to a session. Text converts into one.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Input {
    sent: Sent,
    attachments: Vec<String>,
}

impl Input {
    /// It may be blank only with an attachment.
    pub fn new(text: impl Into<String>) -> Self {
        Self { sent: Sent { text: text.into(), ..Sent::default() }, attachments: Vec::new() }
    }

    /// Its sender. The turns that answer it have exactly these rights, which are saved with it,
    /// unless someone else [resumes](Run::resumed_by) them.
    pub fn member(mut self, member: impl Into<Arc<Member>>) -> Self {
        self.sent.member = Some(member.into());
        self
    }

    /// The model for the turns that answer it.
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.sent.model = Some(model.into());
        self
    }

    /// Adds an attachment of the same member and of the session's conversation, which from then
    /// on belongs to this session alone.
    pub fn attach(mut self, id: impl Into<String>) -> Self {
        self.attachments.push(id.into());
        self
    }

    /// Makes it arrive once only, however often it is sent. A session remembers its last 1,000
    /// keys, and refuses one of them with another message.
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.sent.key = Some(key.into());
        self
    }

    pub(crate) fn model_name(&self) -> Option<&str> {
        self.sent.model.as_deref()
    }
}

impl<T: Into<String>> From<T> for Input {
    fn from(text: T) -> Self {
        Self::new(text)
    }
}

/// One agent's durable thread. The handle is cheap to clone, and any number of them, in any
/// process, may be used at once.
#[derive(Clone)]
pub struct Session {
    pub(crate) sessions: Sessions,
    pub(crate) log: Log,
    pub(crate) header: Arc<Header>,
    pub(crate) seat: Arc<Seat>,
}

impl Session {
    pub(crate) fn new(sessions: Sessions, log: Log, header: Header) -> Self {
        Self { seat: sessions.shared.seats.of(&log), sessions, log, header: header.into() }
    }

    /// Unique within its tenant.
    pub fn id(&self) -> &str {
        &self.log.id
    }

    /// The sandbox that it was given, in the mode that it was given in, or its own while it has one.
    pub async fn sandbox(&self) -> Result<Option<Sandbox>> {
        match self.sessions.host.sandbox().name(self.header.sandbox_name()).get().await {
            Err(error)
                if error.kind() == ErrorKind::NotFound
                    && matches!(self.header.place, Place::Own { .. }) =>
            {
                Ok(None)
            }
            found => match self.header.mode() {
                Some(mode) => found?.in_mode(mode).map(Some),
                None => found.map(Some),
            },
        }
    }

    /// Saves a message, at any time. A run takes it up at its next turn, unless it is ending by
    /// then. So follow this with [`run`](Self::run), which waits for that one and does what is left.
    ///
    /// Returns false if a message of its [key](Input::key) has arrived before.
    pub async fn send(&self, input: impl Into<Input>) -> Result<bool> {
        let Input { mut sent, attachments } = input.into();
        if self.has_arrived(&sent, &attachments).await? {
            return Ok(false);
        }
        if sent.text.trim().is_empty() && attachments.is_empty() {
            return Err(invalid("the message is blank; give it text or an attachment"));
        }
        if let Some(model) = &sent.model {
            self.sessions.check(&self.header.agent, Some(model))?;
        }
        if !attachments.is_empty() {
            sent.attachments = self
                .sessions
                .shared
                .vault
                .bind(self.owner(sent.member.as_deref()), attachments)
                .await?;
        }
        if let Some(key) = &sent.key {
            let is_new = |thread: &Thread| thread.keys.iter().all(|(known, _)| known != key);
            return Ok(self
                .add(|thread| is_new(thread).then(|| Entry::Message(sent.clone())))
                .await?
                .is_some());
        }
        let length = self.append(Entry::Message(sent)).await?;
        self.wake(length).await.map(|()| true)
    }

    /// Adds an entry without loading the thread, and returns the new length.
    async fn append(&self, entry: Entry) -> Result<u64> {
        let mut entries = vec![entry];
        loop {
            let length = self.log.length().await?;
            if let Some(Timed { entry: Entry::Expired, .. }) = self.log.last(length).await? {
                return Err(self.expired());
            }
            if self.log.append(length, &mut entries).await?.is_some() {
                return Ok(length + 1);
            }
        }
    }

    /// Tells its run, if it has one, that the thread has grown.
    pub(crate) async fn wake(&self, length: u64) -> Result<()> {
        self.seat.news.notify_one();
        let Some(scheduler) = &self.sessions.shared.scheduler else { return Ok(()) };
        scheduler.wake(&self.key(), length).await.map_err(|error| {
            toolcell::Error::new(
                error.kind(),
                format!("{error}. The thread has it, and doing this again tells the run"),
            )
        })
    }

    pub(crate) fn key(&self) -> String {
        crate::scheduler::key(&self.log.tenant, self.id(), &self.header.uid)
    }

    pub(crate) async fn is_running(&self) -> Result<bool> {
        match &self.sessions.shared.scheduler {
            Some(scheduler) => scheduler.is_running(&self.key()).await,
            None => Ok(self.seat.is_taken()),
        }
    }

    async fn has_arrived(&self, sent: &Sent, attachments: &[String]) -> Result<bool> {
        let Some(key) = &sent.key else { return Ok(false) };
        let (thread, length) = self.log.load(&self.header).await?;
        match thread.keys.iter().find(|(known, _)| known == key) {
            Some((_, first)) if *first != sent.fingerprint(attachments) => {
                Err(invalid("this key was given to another message; use a new one"))
            }
            Some(_) => self.wake(length).await.map(|()| true),
            None => Ok(false),
        }
    }

    /// Has the model summarise all that it has seen, before its next turn. The thread keeps the
    /// originals. If that fails, the turn goes on without it.
    pub async fn compact(&self) -> Result<()> {
        self.add(|thread| (!thread.context.is_empty()).then_some(Entry::CompactionAsked))
            .await
            .map(drop)
    }

    /// Has the run end as cancelled, wherever it is, and returns whether there was one to end. The
    /// session can go on afterwards.
    ///
    /// A call that has begun is rolled back, unless it has got to its commit. A run whose process
    /// has died is brought to its end here, if this one has its agent and hooks.
    pub async fn cancel(&self) -> Result<bool> {
        let Some(thread) = self.add_cancellation().await? else { return Ok(false) };
        let has_hooks = self.sessions.shared.hooks.is_some() || !thread.has_hooks;
        if has_hooks
            && self.sessions.agent(&self.header.agent).is_ok()
            && !self.is_running().await?
            && let Some(claim) = self.seat.try_claim()?
        {
            crate::driver::drive(self.clone(), claim, Options::to_end()).await?;
        }
        Ok(true)
    }

    pub(crate) async fn add_cancellation(&self) -> Result<Option<Thread>> {
        self.add(|thread| thread.machine.can_cancel().then_some(Entry::Cancelled(None))).await
    }

    /// Removes its thread, its subagents', its attachments and its recording. A given sandbox
    /// stays. One that is running is a [`Conflict`](ErrorKind::Conflict).
    pub async fn remove(self) -> Result<()> {
        let busy = || {
            toolcell::Error::new(
                ErrorKind::Conflict,
                format!("the session `{}` is running; cancel it first", self.id()),
            )
        };
        let _claim = self.seat.try_claim()?.ok_or_else(busy)?;
        let thread = self.log.load(&self.header).await?.0;
        if self.sessions.shared.scheduler.is_some()
            && !thread.machine.is_idle()
            && self.is_running().await?
        {
            return Err(busy());
        }
        if let Some(sandbox) = self.own_sandbox().await? {
            sandbox.remove().await?;
        }
        self.remove_thread(thread).await
    }

    /// With its subagents, attachments and recording. The thread goes last, so that this can be
    /// done again after a crash.
    async fn remove_thread(&self, thread: Thread) -> Result<()> {
        for id in crate::driver::subagents_of(self).await? {
            match self.sessions.get(&id).await {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                found => Box::pin(found?.remove()).await?,
            }
        }
        for (member, id) in thread.attachments {
            let owner = Owner { member, ..self.owner(None) };
            self.sessions.shared.vault.mark(&owner, id, AttachmentState::Discarded).await?;
        }
        self.sessions.shared.recorder.remove(&self.log)?;
        self.log.threads.remove(&self.log.tenant, &self.log.id).await
    }

    pub(crate) async fn own_sandbox(&self) -> Result<Option<Sandbox>> {
        match self.header.place {
            Place::Own { .. } => self.sandbox().await,
            Place::Given { .. } => Ok(None),
        }
    }

    /// Adds the entry that the thread as it is calls for, if any. Returns the thread before it.
    async fn add(&self, entry: impl Fn(&Thread) -> Option<Entry>) -> Result<Option<Thread>> {
        let (mut thread, mut length) = self.log.load(&self.header).await?;
        while let Some(entry) = entry(&thread) {
            if thread.is_expired {
                return Err(self.expired());
            }
            if self.log.append(length, &mut vec![entry]).await?.is_some() {
                return self.wake(length + 1).await.map(|()| Some(thread));
            }
            for timed in self.log.read(length..self.log.length().await?).await? {
                thread.apply(timed);
                length += 1;
            }
        }
        // It may be there from a try whose signal was lost.
        self.wake(length).await.map(|()| None)
    }

    pub(crate) fn owner(&self, member: Option<&Member>) -> Owner {
        Owner {
            tenant: self.log.tenant.to_string(),
            member: member.map(|member| member.name().into()),
            conversation: self.header.conversation.clone(),
            session: self.header.uid.clone(),
        }
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("id", &self.id())
            .field("agent", &self.header.agent)
            .finish_non_exhaustive()
    }
}
