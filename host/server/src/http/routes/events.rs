//! A session's events, as a stream that a client can resume.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension,
    extract::{Path, Query, State},
    http::HeaderMap,
    response::{
        IntoResponse,
        sse::{self, KeepAlive, Sse},
    },
};
use futures_util::StreamExt;
use serde::Deserialize;
use tokio::time::sleep;
use toolcell::ErrorKind;
use toolcell_agent::{Event, Session};
use utoipa::IntoParams;

use crate::{
    error::{HttpError, Result},
    http::{app::App, caller::Caller},
};

/// How often a stream checks that its session is still shared with the caller.
const SHARE_CHECK_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(super) struct EventsQuery {
    /// The id to start after, unless `Last-Event-ID` gives one. Default: from the start.
    after: Option<u64>,
    /// With false, the stream ends after the events so far. Default: true.
    follow: Option<bool>,
}

/// Follow a session's events
///
/// Each is a JSON object with a `type`. Those that have an SSE id are saved; the others (`text`,
/// `calling`, `notice`, and those of subagents) are only seen live.
#[utoipa::path(get, path = "/v1/sessions/{session}/events",
    params(EventsQuery, ("Last-Event-ID" = Option<u64>, Header, nullable = false)),
    responses((status = OK, body = Object, content_type = "text/event-stream")))]
pub(super) async fn follow_events(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Arc<Caller>>,
    Path(session): Path<String>,
    Query(query): Query<EventsQuery>,
    headers: HeaderMap,
) -> Result<impl IntoResponse> {
    let session = caller.sessions.get(&session).await?;
    let mut events = session.follow(last_event_id(&headers)?.or(query.after));
    if query.follow == Some(false) {
        events = events.saved_only();
    }
    let id = session.id().to_owned();
    let mut is_closing = app.is_closing.subscribe();
    let end = async move {
        tokio::select! {
            _ = is_closing.wait_for(|is_closing| *is_closing) => {}
            () = until_unshared(&caller, &session) => {}
        }
    };
    let events = events.map(move |event| to_sse(&event, &id)).take_until(end);
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}

fn last_event_id(headers: &HeaderMap) -> Result<Option<u64>> {
    let Some(id) = headers.get("last-event-id") else { return Ok(None) };
    match id.to_str().ok().and_then(|id| id.parse().ok()) {
        Some(id) => Ok(Some(id)),
        None => Err(HttpError::invalid("Last-Event-ID is not an event's id")),
    }
}

/// A subagent's event gets no SSE id, since its id counts in another thread.
fn to_sse(event: &Event, session: &str) -> Result<sse::Event, axum::Error> {
    let mut sse = sse::Event::default();
    if let Some(id) = event.id
        && *event.session == *session
    {
        sse = sse.id(id.to_string());
    }
    sse.json_data(event)
}

/// Ends when a user can no longer open the session. A stream may last for days, so it must not outlast
/// the share that it was opened with.
async fn until_unshared(caller: &Caller, session: &Session) {
    if caller.identity.user().is_none() {
        return std::future::pending().await;
    }
    loop {
        sleep(SHARE_CHECK_INTERVAL).await;
        if let Err(error) = caller.sessions.get(session.id()).await
            && matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Denied)
        {
            return;
        }
    }
}
