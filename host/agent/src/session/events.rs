//! Reading a session's events, and following them as they happen.

use std::{
    collections::VecDeque,
    convert::Infallible,
    fmt,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use futures_util::{
    Stream, StreamExt,
    future::BoxFuture,
    stream::{self, BoxStream},
};
use tokio::{
    sync::broadcast::{self, error::RecvError},
    task::JoinSet,
    time::{sleep, timeout},
};
use toolcell::{ErrorKind, Result};

use super::{Intent, Session, authorize};
use crate::{
    event::Event,
    run::{SessionHandle, Watch},
};

/// How many entries are read at once, and how many events a stream reads ahead.
const ENTRIES_PER_READ: usize = 256;
const EVENTS_PER_PAGE: usize = 64;

/// How many live events may wait for a slow reader. Older ones are dropped.
const LIVE_BACKLOG: usize = 256;

/// After this long without a live event, a stream reads what other processes have saved.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// Reads up to `limit` saved events whose ids are greater than `after`.
pub(super) async fn read(session: &SessionHandle, after: u64, limit: usize) -> Result<Vec<Event>> {
    let mut next = after.saturating_add(1);
    let mut events = Vec::new();
    while events.len() < limit {
        let count = (limit - events.len()).min(ENTRIES_PER_READ) as u64;
        let page = session.log.read(next..next.saturating_add(count)).await?;
        if page.is_empty() {
            // This fails if the page is empty because the session has been removed.
            session.log.length().await?;
            break;
        }
        for timed in page {
            if let Some(kind) = timed.entry.into_event() {
                events.push(Event {
                    id: Some(next),
                    time: timed.time,
                    session: session.log.id.clone(),
                    agent: session.header.agent.clone(),
                    kind,
                });
            }
            next += 1;
        }
    }
    Ok(events)
}

/// The stream of a session's events, from [`Session::follow`].
///
/// It has each of the session's saved events exactly once, in order. Between those come the events
/// that are only seen live, and those of subagents. A reader that falls behind misses some of
/// these. The stream ends when the session has been removed, or this handle can no longer read it.
#[must_use = "a stream does nothing unless it is polled"]
pub struct Events {
    session: Session,
    after: u64,
    stream: BoxStream<'static, Event>,
}

impl Events {
    pub(super) fn new(session: &Session, after: u64) -> Self {
        let (sender, events) = broadcast::channel(LIVE_BACKLOG);
        let listener = Arc::new(move |event: Event| {
            // This fails only once the stream has been dropped.
            let _ = sender.send(event);
        });
        let services = &session.services;
        let watch =
            Watch { services: Arc::clone(services), session: session.handle.clone(), listener };
        let watch = Some(services.executor.watch(watch));
        Self::start(session.clone(), after, Some(Live { events, watch, task: JoinSet::new() }))
    }

    fn start(session: Session, after: u64, live: Option<Live>) -> Self {
        let follower = Follower {
            session: session.clone(),
            live,
            ready: VecDeque::new(),
            last_id: after.min(u64::MAX - 1),
            last_time: 0,
            read_until: u64::MAX,
        };
        let stream = stream::unfold(follower, |mut follower| async move {
            let event = follower.next().await?;
            Some((event, follower))
        });
        Self { session, after, stream: stream.fuse().boxed() }
    }

    /// Makes a stream that starts at the same place, and ends after the events that are saved.
    pub fn saved_only(self) -> Self {
        Self::start(self.session, self.after, None)
    }
}

impl Stream for Events {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        self.stream.poll_next_unpin(context)
    }
}

impl fmt::Debug for Events {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").field("session", &self.session.id()).finish_non_exhaustive()
    }
}

/// The events that the executor reports as they happen.
struct Live {
    events: broadcast::Receiver<Event>,
    /// The executor's future, until the stream is first polled and spawns it in `task`.
    watch: Option<BoxFuture<'static, Result<Infallible>>>,
    task: JoinSet<Result<Infallible>>,
}

/// Saved events always come from the thread, so that none is lost or repeated. A live event that
/// has an id only says how far to read.
struct Follower {
    session: Session,
    live: Option<Live>,
    ready: VecDeque<Event>,
    /// The id and the time of the last saved event that has been read.
    last_id: u64,
    last_time: u64,
    /// The id up to which to read before listening again.
    read_until: u64,
}

impl Follower {
    async fn next(&mut self) -> Option<Event> {
        if let Some(live) = &mut self.live
            && let Some(watch) = live.watch.take()
        {
            live.task.spawn(watch);
        }
        loop {
            if let Some(event) = self.ready.pop_front() {
                return Some(event);
            }
            if self.last_id < self.read_until {
                match self.read_page().await {
                    Ok(()) => {}
                    Err(error) if error.kind() == ErrorKind::Unavailable => {
                        sleep(POLL_INTERVAL).await;
                    }
                    Err(_) => return None,
                }
                continue;
            }
            match timeout(POLL_INTERVAL, self.live.as_mut()?.events.recv()).await {
                Ok(Ok(Event { id: Some(id), session, .. })) if *session == *self.session.id() => {
                    self.read_until = id;
                }
                Ok(Ok(event)) if event.time >= self.last_time => return Some(event),
                // It belongs before a saved event that has already been returned.
                Ok(Ok(_)) => {}
                Ok(Err(RecvError::Closed)) => {
                    sleep(POLL_INTERVAL).await;
                    self.read_until = u64::MAX;
                }
                Ok(Err(RecvError::Lagged(_))) | Err(_) => self.read_until = u64::MAX,
            }
        }
    }

    async fn read_page(&mut self) -> Result<()> {
        // The first page is read before any live event is returned, so this guards those too.
        authorize(&self.session, Intent::Read).await?;
        let mut page = read(&self.session.handle, self.last_id, EVENTS_PER_PAGE).await?;
        page.retain(|event| event.id <= Some(self.read_until));
        let Some(last) = page.last() else {
            self.read_until = 0;
            return Ok(());
        };
        // The events must not be those of a later session that has been given the same id.
        self.session.handle.check_exists().await?;
        self.last_id = last.id.unwrap_or(self.last_id);
        self.last_time = last.time;
        self.ready.extend(page);
        Ok(())
    }
}
