//! A run at one position of its thread, as an executor sees it.

use std::{fmt, sync::Arc};

use futures_util::{FutureExt, TryFutureExt, future::BoxFuture};
use toolcell::Result;

use super::{Assignment, RunContext, RunOptions, Services, SessionHandle, effects};
use crate::{
    event::EventKind,
    machine::{Effect, Machine, Signals},
    message::Part,
    thread::{Cursor, Entry, TimedEntry},
};

/// A run of a session, at one position of its thread.
///
/// Moving past an entry updates the cursor's [`Machine`], and sends the entry's event to the run's
/// listener. A clone has a position of its own, and shares the run's sandbox and connections.
#[derive(Clone)]
pub struct RunCursor {
    pub(super) context: Arc<RunContext>,
    pub(super) cursor: Cursor,
}

/// An entry that has been read from a thread, for [`RunCursor::fold`].
#[derive(Debug)]
pub struct SavedEntry(TimedEntry);

/// What an executor may need to know about a [`SavedEntry`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EntryKind {
    /// A run has begun, or has been resumed.
    Started,
    /// A message, a decision or a cancellation, which was added from outside the run.
    Input,
    /// An answer of the model.
    Answer {
        /// All of its text, as it would have been streamed.
        text: String,
    },
    /// The result of a call.
    Result {
        /// The call's index in the last answer.
        call: usize,
    },
    /// A run has ended.
    Ended,
    /// Anything else.
    Other,
}

/// What an effect has come to, for [`RunCursor::append`].
#[derive(Clone, Debug)]
pub struct NewEntries(Vec<Entry>);

/// An effect that is ready, from [`RunCursor::prepare`].
pub enum Prepared {
    /// Awaiting this performs the effect, and dropping it cancels the effect.
    Work(BoxFuture<'static, Result<NewEntries>>),
    /// The effect needs a subagent's run. Have that run made, and then prepare the effect again.
    Subagent(Box<Assignment>),
}

/// An event that is only seen live, for [`RunCursor::relay`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LiveEvent {
    /// As [`EventKind::Text`].
    Text(String),
    /// As [`EventKind::Notice`].
    Notice(String),
    /// As [`EventKind::Restarted`].
    Restarted,
    /// As [`EventKind::Calling`], for the call that has this index in the last answer.
    Calling(usize),
}

impl SavedEntry {
    /// Says what kind of entry it is.
    pub fn kind(&self) -> EntryKind {
        match &self.0.entry {
            Entry::Started { .. } => EntryKind::Started,
            Entry::Message(_) | Entry::Decided { .. } | Entry::Cancelled(_) => EntryKind::Input,
            Entry::Answer(answer) => {
                let texts = answer.parts.iter().filter_map(|part| match part {
                    Part::Text(text) => Some(text.as_str()),
                    _ => None,
                });
                EntryKind::Answer { text: texts.collect() }
            }
            Entry::Result { call, .. } => EntryKind::Result { call: *call },
            Entry::Ended { .. } => EntryKind::Ended,
            _ => EntryKind::Other,
        }
    }
}

impl RunCursor {
    /// Sets up a run, and loads its thread as it was at `length`, or as it is now.
    pub(crate) async fn load(
        services: Arc<Services>,
        session: SessionHandle,
        options: RunOptions,
        length: Option<u64>,
    ) -> Result<Self> {
        let length = match length {
            Some(length) => length,
            None => session.log.length().await?,
        };
        Self::load_at(Arc::new(RunContext::new(services, session, options)?), length).await
    }

    async fn load_at(context: Arc<RunContext>, length: u64) -> Result<Self> {
        let mut cursor =
            Cursor::load(&context.session.log, &context.session.header, length).await?;
        cursor.events = Some(Arc::clone(&context.events));
        Ok(Self { context, cursor })
    }

    /// The number of entries before the cursor.
    pub fn length(&self) -> u64 {
        self.cursor.length
    }

    /// The state machine, after the entries before the cursor.
    pub fn machine(&self) -> &Machine {
        &self.cursor.thread.machine
    }

    /// Identifies the session. Unlike its id, this is never reused.
    pub fn uid(&self) -> &str {
        &self.context.session.header.uid
    }

    /// Describes the run, from this position on, for another process to make.
    pub fn assignment(&self) -> Assignment {
        Assignment::new(&self.context.session, &self.context.options, self.length())
    }

    /// When [`Effect::Wait`] runs out, in milliseconds since 1970.
    pub fn deadline(&self) -> u64 {
        self.context.deadline(&self.cursor.thread)
    }

    /// Reads the entries that follow the cursor, without moving it.
    ///
    /// # Errors
    ///
    /// [`NotFound`](toolcell::ErrorKind::NotFound) if the session has been removed.
    pub fn read_new(&self) -> BoxFuture<'_, Result<Vec<SavedEntry>>> {
        Box::pin(async { Ok(self.cursor.read_new().await?.into_iter().map(SavedEntry).collect()) })
    }

    /// Moves past the next entry, which [`read_new`](Self::read_new) has returned.
    pub fn fold(&mut self, entry: SavedEntry) -> Signals {
        self.cursor.fold(entry.0)
    }

    /// Moves forwards or backwards, to where the thread had `length` entries.
    pub fn seek(&mut self, length: u64) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            if length < self.length() {
                *self = Self::load_at(Arc::clone(&self.context), length).await?;
            } else if length > self.length() {
                for timed in self.context.session.log.read(self.length()..length).await? {
                    self.cursor.fold(timed);
                }
            }
            Ok(())
        })
    }

    /// Appends the entry that starts the run, as [`append`](Self::append) would.
    ///
    /// # Errors
    ///
    /// It fails without appending if the run is bound to fail, as for a model that has no key.
    pub fn begin(&mut self) -> BoxFuture<'_, Result<Option<Vec<Signals>>>> {
        Box::pin(async {
            let thread = &self.cursor.thread;
            if !thread.machine.is_ending() {
                let model = thread.next_turn().1.model;
                self.context.check_can_start(thread, model.as_deref()).await?;
            }
            let signals = self.append(NewEntries(vec![self.context.started()])).await?;
            if signals.is_some() {
                self.context.warn_of_missing_tools();
            }
            Ok(signals)
        })
    }

    /// Looks up what one of the machine's effects needs. Earlier effects of the run may have been
    /// performed by other processes.
    pub fn prepare(&self, effect: Effect) -> BoxFuture<'_, Result<Prepared>> {
        Box::pin(async move {
            let context = Arc::clone(&self.context);
            let thread = &self.cursor.thread;
            let work = if let Effect::Close(reason) = effect {
                // Finding the sandbox now lets the executor check afterwards that the run is still
                // ending. Otherwise a slow process could find, and remove, the next run's sandbox.
                let own_sandbox = context.session.own_sandbox().await?;
                effects::close(context, own_sandbox, thread.ended(reason)).boxed()
            } else {
                context.reopen_sandbox(thread).await?;
                context.renew_spills(thread).await;
                if let Some(subagent) = effects::due_subagent(&context, thread, effect).await? {
                    return Ok(Prepared::Subagent(subagent.into()));
                }
                effects::start(context, thread, effect, true)
            };
            Ok(Prepared::Work(work.map_ok(NewEntries).boxed()))
        })
    }

    /// Appends entries at the cursor, moves past them, and returns the signals of each.
    ///
    /// Returns `None`, and adds nothing, if the thread has entries after the cursor. Fold those,
    /// and try again if the machine still lists the effect.
    ///
    /// # Errors
    ///
    /// After an error the cursor has not moved, and it is safe to try again.
    pub fn append(
        &mut self,
        mut entries: NewEntries,
    ) -> BoxFuture<'_, Result<Option<Vec<Signals>>>> {
        Box::pin(async move {
            let signals = self.cursor.append(&mut entries.0).await?;
            if signals.is_none() {
                self.context.session.check_exists().await?;
            }
            Ok(signals)
        })
    }

    /// Keeps the spills that the context cites for as long as the session may wait for input. Call
    /// it when the run stops to wait.
    pub fn keep_spills_for_wait(&self) -> BoxFuture<'_, ()> {
        let wait = self.context.services.settings.wait.0;
        Box::pin(self.context.keep_spills(&self.cursor.thread.spills, wait))
    }

    /// Closes the run's connections to MCP servers, for when it goes on in another process.
    pub fn disconnect(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.context.mcp_servers.close())
    }

    /// Ends when this process has added something to the thread from outside the run.
    pub fn appended(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.context.session.lock.appended.notified())
    }

    /// Whether anyone listens to the cursor's events.
    pub fn has_listener(&self) -> bool {
        self.context.events.listener.is_some()
    }

    /// Logs something that an operator may want to know, and sends it to the listener.
    pub fn notice(&self, text: impl Into<String>) {
        self.context.events.notice(text.into());
    }

    /// Sends the listener an event that has happened in another process. It arrives late, so it is
    /// given the time of the entry before the cursor.
    pub fn relay(&self, event: LiveEvent) {
        let thread = &self.cursor.thread;
        self.context.events.emit(None, thread.updated, || {
            Some(match event {
                LiveEvent::Text(text) => EventKind::Text { text },
                LiveEvent::Notice(text) => EventKind::Notice { text },
                LiveEvent::Restarted => EventKind::Restarted,
                LiveEvent::Calling(call) => {
                    EventKind::Calling { call: thread.calls.get(call)?.call.clone() }
                }
            })
        });
    }

    /// If a call of the last answer has started a subagent, opens a cursor just after the
    /// subagent's task. Its events go to this cursor's listener.
    pub fn subagent(&self, call: usize) -> BoxFuture<'_, Result<Option<Self>>> {
        const HEADER_AND_TASK: u64 = 2;
        Box::pin(async move {
            let RunContext { services, session, agent, events, .. } = &*self.context;
            let thread = &self.cursor.thread;
            let open = thread.calls.get(call);
            if !open.is_some_and(|open| agent.subagent_names().contains(&open.call.tool)) {
                return Ok(None);
            }
            let Some(child) = services.open_subagent(session, thread.turn, call).await? else {
                return Ok(None);
            };
            let listener = events.listener.clone();
            let options = RunOptions { listener, only_to_end: true, ..RunOptions::default() };
            Self::load(Arc::clone(services), child, options, Some(HEADER_AND_TASK)).await.map(Some)
        })
    }
}

impl fmt::Debug for RunCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunCursor")
            .field("session", &self.context.session.id())
            .field("length", &self.length())
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Work(_) => f.debug_tuple("Work").finish_non_exhaustive(),
            Self::Subagent(run) => f.debug_tuple("Subagent").field(run).finish(),
        }
    }
}
