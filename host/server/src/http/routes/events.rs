//! A session's events, as a stream that can be taken up again.

use std::{collections::VecDeque, convert::Infallible, sync::Arc, time::Duration};

use axum::{
    Extension,
    extract::{Path, Query, State},
    http::HeaderMap,
    response::{
        IntoResponse,
        sse::{self, KeepAlive, Sse},
    },
};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use tokio::{
    sync::broadcast::{self, Receiver, error::RecvError},
    task::JoinSet,
};
use toolcell::{Access, ErrorKind, layers::HostExt};
use toolcell_agent::{Event, Session, layers::watch};
use utoipa::IntoParams;

use super::{App, Caller, Failure, Result};

/// How often the thread is looked at, for what other processes add.
const POLL: Duration = Duration::from_secs(1);
const PAGE: usize = 64;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(super) struct Following {
    /// The id to start after, unless `Last-Event-ID` gives one. Default: from the start.
    after: Option<u64>,
    /// With false, the stream ends after the events so far. Default: true.
    follow: Option<bool>,
}

/// Saved events always come from the thread, so none is lost or repeated. The run only says how
/// far to read, and adds what is live in between.
struct Follower {
    session: Session,
    live: Option<Receiver<Event>>,
    /// What feeds that in a cluster. It is aborted with the set.
    _watch: JoinSet<toolcell::Result<Infallible>>,
    ready: VecDeque<Event>,
    /// The id and the time of the last saved event.
    last: (u64, u64),
    /// Up to which id to read before listening again.
    due: u64,
}

impl Follower {
    async fn next(&mut self) -> Option<Event> {
        loop {
            if let Some(event) = self.ready.pop_front() {
                return Some(event);
            }
            if self.last.0 < self.due {
                let page = match self.session.events(Some(self.last.0), PAGE).await {
                    Err(error) if error.kind() == ErrorKind::Unavailable => {
                        tokio::time::sleep(POLL).await;
                        continue;
                    }
                    page => page.ok()?,
                };
                self.ready.extend(page.into_iter().filter(|event| event.id <= Some(self.due)));
                match self.ready.back() {
                    Some(event) => self.last = (event.id?, event.time),
                    None => self.due = 0,
                }
                continue;
            }
            match tokio::time::timeout(POLL, self.live.as_mut()?.recv()).await {
                Ok(Ok(Event { id: Some(id), session, .. })) if *session == *self.session.id() => {
                    self.due = id
                }
                Ok(Ok(event)) if event.time >= self.last.1 => return Some(event),
                Ok(Ok(_)) => {}
                Ok(Err(RecvError::Closed)) => {
                    tokio::time::sleep(POLL).await;
                    self.due = u64::MAX;
                }
                Ok(Err(_)) | Err(_) => self.due = u64::MAX,
            }
        }
    }
}

/// Follow a session's events
///
/// Each is a JSON object with a `type`. Those that have an SSE id are saved; the others (`text`,
/// `calling`, `notice`, and those of subagents) are only seen live.
#[utoipa::path(get, path = "/v1/sessions/{session}/events",
    params(Following, ("Last-Event-ID" = Option<u64>, Header, nullable = false)),
    responses((status = OK, body = Object, content_type = "text/event-stream")))]
pub(super) async fn follow_events(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    Path(session): Path<String>,
    Query(following): Query<Following>,
    headers: HeaderMap,
) -> Result<impl IntoResponse> {
    let session = caller.session(&session, Access::Read).await?;
    let resumed = headers.get("last-event-id").map(|id| {
        id.to_str()
            .ok()
            .and_then(|id| id.parse().ok())
            .ok_or_else(|| Failure::invalid("Last-Event-ID is not an event's id"))
    });
    let after = resumed.transpose()?.or(following.after).unwrap_or(0);
    let mut _watch = JoinSet::new();
    let live = following.follow.unwrap_or(true).then(|| {
        if caller.host.cluster().is_none() {
            return app.runs.follow(&caller, &session);
        }
        let (sender, live) = broadcast::channel(256);
        _watch.spawn(watch(session.clone(), move |event| drop(sender.send(event))));
        live
    });
    let follower =
        Follower { session, live, _watch, ready: VecDeque::new(), last: (after, 0), due: u64::MAX };
    let events = stream::unfold(follower, async |mut follower| {
        let event = follower.next().await?;
        let id = event.id.filter(|_| *event.session == *follower.session.id());
        Some((
            id.iter()
                .fold(sse::Event::default(), |sse, id| sse.id(id.to_string()))
                .json_data(&event),
            follower,
        ))
    });
    let mut is_closing = app.is_closing.subscribe();
    let events = events
        .take_until(async move { is_closing.wait_for(|is_closing| *is_closing).await.is_ok() });
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}
