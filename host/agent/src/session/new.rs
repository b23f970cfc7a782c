//! Making a session: from nothing, or from another.

use serde_json::{Map, Value};
use toolcell::{Error, ErrorKind, Result, Sandbox, layers::HostExt};

use crate::{
    Session, Sessions,
    thread::{Entry, FORMAT, Header, Place, Thread, Timed},
    util::{invalid, now, random_name},
};

/// Describes a new session. It comes from [`Sessions::session`].
#[derive(Debug)]
#[must_use]
pub struct SessionBuilder {
    sessions: Sessions,
    id: String,
    sandbox: Option<Sandbox>,
    header: Header,
}

/// A session's id, short enough to type.
pub fn new_id() -> String {
    format!("s-{:.12}", random_name())
}

impl SessionBuilder {
    pub(crate) fn new(sessions: Sessions, agent: String) -> Self {
        let header = Header {
            format: FORMAT,
            time: now(),
            uid: random_name(),
            agent: agent.into(),
            parent: None,
            conversation: String::new(),
            metadata: Map::new().into(),
            state: Map::new().into(),
            place: Place::Own { project: None, fork_of: None },
        };
        Self { sessions, id: new_id(), sandbox: None, header }
    }

    /// Its id, in place of a random one: up to 128 letters, digits, `.`, `_` and `-`.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: id.into(), ..self }
    }

    /// The sandbox that it works in, and never removes. Without one, a run makes its own when a
    /// call needs it, and removes that on every exit.
    pub fn sandbox(self, sandbox: &Sandbox) -> Self {
        Self { sandbox: Some(sandbox.clone()), ..self }
    }

    /// The [conversation](crate::Upload::conversation) whose attachments it may be sent.
    pub fn conversation(mut self, conversation: impl Into<String>) -> Self {
        self.header.conversation = conversation.into();
        self
    }

    /// Anything of yours. Hooks can read it.
    pub fn metadata(mut self, metadata: Value) -> Self {
        self.header.metadata = metadata;
        self
    }

    /// What the [state](crate::Context::state) of its hooks starts as. Default: `{}`.
    pub fn state(mut self, state: Value) -> Self {
        self.header.state = state;
        self
    }

    /// Makes it. An id that is taken is [`AlreadyExists`](ErrorKind::AlreadyExists).
    pub async fn create(self) -> Result<Session> {
        let Self { sessions, id, sandbox, mut header } = self;
        sessions.agent(&header.agent)?;
        check_depth(&header.metadata).and(check_depth(&header.state))?;
        if let Some(sandbox) = sandbox {
            sessions.host.check_owns(&sandbox)?;
            header.place = Place::given(&sandbox).await?;
        }
        let log = sessions.log(&id)?;
        log.create(&header, &[]).await?;
        Ok(Session::new(sessions, log, header))
    }
}

/// JSON can be written to any depth, but is read back only to one.
pub(crate) fn check_depth(value: &Value) -> Result<()> {
    fn fits(value: &Value, room: u32) -> bool {
        let mut inner = value
            .as_array()
            .into_iter()
            .flatten()
            .chain(value.as_object().into_iter().flat_map(Map::values));
        inner.all(|value| room > 0 && fits(value, room - 1))
    }
    fits(value, 64)
        .then_some(())
        .ok_or_else(|| invalid("JSON that a session keeps can be nested 64 deep, and no more"))
}

impl Session {
    /// Makes an independent session with a copy of the thread up to the end of `turn`, and of the
    /// sandbox as it was then. The copy of a given sandbox is named after the new session, and is
    /// given to it. Attachments stay with this one. Messages that are unread join the copy's
    /// context, and are answered with the rights of whoever goes on with it.
    ///
    /// Without a turn it copies both as they are, or up to the last whole turn in the middle of
    /// one. Without an id, the new session gets a random one.
    pub async fn fork(&self, id: Option<&str>, turn: Option<u64>) -> Result<Self> {
        let log = self.sessions.log(&id.map_or_else(new_id, Into::into))?;
        if log.length().await.is_ok() {
            return Err(log.taken());
        }
        let (mut entries, turn, revision) = self.up_to(turn).await?;
        let mut header =
            Header { time: now(), uid: random_name(), parent: None, ..Header::clone(&self.header) };
        let copy = match (&mut header.place, self.sandbox().await?) {
            (place @ Place::Given { .. }, Some(sandbox)) => {
                let copy = fork_sandbox(&sandbox, &log.id, revision, turn).await?;
                *place = Place::given(&copy).await?;
                sandbox.copy_reads(self.id(), &copy, &log.id, revision).await?;
                Some(copy)
            }
            (Place::Own { fork_of, .. }, sandbox) => {
                *fork_of = None;
                let name = header.sandbox_name();
                match sandbox {
                    Some(sandbox) => Some(fork_sandbox(&sandbox, &name, revision, turn).await?),
                    None => None,
                }
            }
            (Place::Given { .. }, None) => None,
        };
        entries.push(Timed { time: now(), entry: Entry::Forked { from: self.id().into(), turn } });
        if let Err(error) = log.create(&header, &entries).await {
            if let Some(copy) = copy {
                copy.remove().await?;
            }
            return Err(error);
        }
        Ok(Self::new(self.sessions.clone(), log, header))
    }

    /// The entries to copy, their last turn, and the sandbox's revision unless it is the newest.
    async fn up_to(&self, wanted: Option<u64>) -> Result<(Vec<Timed>, u64, Option<u64>)> {
        let mut entries = self.log.read(1..self.log.length().await?).await?;
        let start = match self.header.place {
            Place::Given { revision, .. } => revision,
            Place::Own { .. } => 0,
        };
        // Turns before a fork happened in another sandbox.
        let (mut thread, mut end, mut inherited) = (Thread::new(&self.header), (0, 0, start), None);
        let mut is_reached = wanted == Some(0);
        for (count, Timed { time, entry }) in (1..).zip(&entries) {
            if let Entry::Forked { from, turn } = entry {
                inherited = Some((from.clone(), *turn));
                thread.revision = None;
            }
            thread.apply(Timed { time: *time, entry: entry.clone() });
            if !is_reached && !thread.machine.has_open_calls() {
                end = (count, thread.turn, thread.revision.unwrap_or(start));
                is_reached = wanted == Some(thread.turn);
            }
        }
        let (count, turn, mut revision) = end;
        match (wanted, inherited) {
            (Some(wanted), _) if !is_reached => {
                return Err(invalid(format!(
                    "the session `{}` has {turn} whole turn(s), so it can't be forked at turn {wanted}",
                    self.id()
                )));
            }
            (_, Some((from, first))) if turn < first => {
                return Err(invalid(format!(
                    "turn {turn} was copied from the session `{from}`, which has its files; fork that one"
                )));
            }
            (_, Some((_, first))) if turn == first => revision = start,
            _ => {}
        }
        entries.truncate(count);
        Ok((entries, turn, (wanted.is_some() || !thread.machine.is_idle()).then_some(revision)))
    }
}

async fn fork_sandbox(
    sandbox: &Sandbox,
    name: &str,
    revision: Option<u64>,
    turn: u64,
) -> Result<Sandbox> {
    let Some(revision) = revision else { return sandbox.fork(name).await };
    sandbox.fork_at(name, revision).await.map_err(|error| match error.kind() {
        ErrorKind::NotFound => Error::new(
            ErrorKind::NotFound,
            format!("the files of turn {turn} are gone: {error}. `keep_revisions` and `keep_for` under [sandbox] say how long they last"),
        ),
        _ => error,
    })
}
