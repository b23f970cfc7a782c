//! How text and notices get from a cluster's worker to whoever follows a run: through a document
//! in the bucket, which has the last few. The follower makes it, so nothing is written for nobody.
//! Nothing rests on their arriving.

use std::{collections::VecDeque, convert::Infallible, sync::Arc, time::Duration};

use futures_util::TryStreamExt;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use toolcell::{
    Result,
    layers::{Listed, Remote},
};

use crate::{
    Event, EventKind, Session, Sessions,
    tap::Listener,
    util::{millis, now},
};

const DIR: &str = "live";
const MOST_PIECES: usize = 64;

/// How often a worker sends. A step that is quicker sends no text, since its answer has that.
pub(super) const PACE: Duration = Duration::from_millis(200);

/// How long a follower is taken to be there.
const INTEREST: Duration = Duration::from_secs(60);

#[derive(Clone, Serialize, Deserialize)]
enum Piece {
    Text(String),
    Notice(String),
    Restarted,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Live {
    /// In milliseconds since 1970.
    followed_until: u64,
    /// How many have come before these.
    dropped: u64,
    /// Each with the thread's length at its time.
    pieces: VecDeque<(u64, Piece)>,
}

struct Place {
    remote: Option<Arc<Remote>>,
    key: String,
}

impl Place {
    fn of(session: &Session) -> Self {
        Self {
            remote: session.sessions.remote().cloned(),
            key: format!("{DIR}/{}", session.header.uid),
        }
    }
}

/// The worker's end.
pub(super) struct Speaker {
    place: Place,
    unsent: Arc<Mutex<Vec<Piece>>>,
}

impl Speaker {
    pub(super) fn new(session: &Session) -> Self {
        Self { place: Place::of(session), unsent: Arc::default() }
    }

    pub(super) fn listener(&self) -> Listener {
        let unsent = Arc::clone(&self.unsent);
        Arc::new(move |Event { kind, .. }| {
            let mut unsent = unsent.lock();
            match (kind, unsent.last_mut()) {
                (EventKind::Text { text }, Some(Piece::Text(last))) => last.push_str(&text),
                (EventKind::Text { text }, _) => unsent.push(Piece::Text(text)),
                (EventKind::Notice { text }, _) => unsent.push(Piece::Notice(text)),
                (EventKind::Restarted, _) => unsent.push(Piece::Restarted),
                _ => {}
            }
        })
    }

    /// Sends what is said, until it is dropped.
    pub(super) async fn speak(&self, length: u64) -> Infallible {
        let mut pause = PACE;
        loop {
            tokio::time::sleep(pause).await;
            pause = if self.flush(length).await { PACE } else { 10 * PACE };
        }
    }

    /// Returns false if nobody listens.
    async fn flush(&self, length: u64) -> bool {
        let unsent = std::mem::take(&mut *self.unsent.lock());
        let Some(remote) = self.place.remote.as_ref().filter(|_| !unsent.is_empty()) else {
            return true;
        };
        let add = |live: Option<Live>| {
            let mut live = live.filter(|live| live.followed_until > now())?;
            live.pieces.extend(unsent.iter().map(|piece| (length, piece.clone())));
            live.dropped +=
                live.pieces.drain(..live.pieces.len().saturating_sub(MOST_PIECES)).count() as u64;
            Some(live)
        };
        let is_heard = remote.update(&self.place.key, add).await.unwrap_or(false);
        // Kept for whoever comes later, since an answer's text is of no use without its start.
        if !is_heard {
            self.unsent.lock().splice(..0, unsent);
        }
        is_heard
    }

    /// Before a step's entries are saved.
    pub(super) async fn finish(&self, length: u64) {
        if self.unsent.lock().iter().any(|piece| !matches!(piece, Piece::Text(_))) {
            self.flush(length).await;
        }
        self.unsent.lock().clear();
    }
}

/// The follower's end.
pub(super) struct Hearer {
    place: Place,
    live: Live,
    /// How many pieces have been passed.
    heard: u64,
    /// The thread's length before which all is old, and before which text is.
    since: (u64, u64),
    /// What has been told of the next answer, and whether what follows that was missed.
    text: (String, bool),
}

impl Hearer {
    pub(super) fn new(session: &Session, length: u64) -> Self {
        Self {
            place: Place::of(session),
            live: Live::default(),
            heard: 0,
            since: (length, length),
            text: Default::default(),
        }
    }

    pub(super) fn heard(&self) -> u64 {
        self.heard
    }

    pub(super) async fn fetch(&mut self) -> Result<()> {
        let Some(remote) = &self.place.remote else { return Ok(()) };
        let renew = |live: Option<Live>| {
            self.live = live.unwrap_or_default();
            let is_due = self.live.followed_until < now() + millis(INTEREST / 2);
            is_due.then(|| Live { followed_until: now() + millis(INTEREST), ..self.live.clone() })
        };
        Ok(remote.update(&self.place.key, renew).await.map(drop)?)
    }

    /// Tells what was said while the thread had no more than `length` entries.
    pub(super) fn tell(&mut self, tell: impl Fn(EventKind), length: u64) {
        let (told, is_behind) = &mut self.text;
        for (number, (at, piece)) in
            (self.live.dropped..).zip(&self.live.pieces).take_while(|(_, (at, _))| *at <= length)
        {
            if number < self.heard {
                continue;
            }
            *is_behind |= number > self.heard && *at >= self.since.1;
            self.heard = number + 1;
            match piece.clone() {
                Piece::Notice(text) if *at >= self.since.0 => tell(EventKind::Notice { text }),
                Piece::Restarted if *at >= self.since.1 => {
                    if !told.is_empty() {
                        tell(EventKind::Restarted);
                    }
                    told.clear();
                    *is_behind = false;
                }
                Piece::Text(text) if *at >= self.since.1 && !*is_behind => {
                    told.push_str(&text);
                    tell(EventKind::Text { text });
                }
                _ => {}
            }
        }
    }

    /// Tells the rest of an answer's text. `length` is the thread's with that answer.
    pub(super) fn conclude(&mut self, tell: impl Fn(EventKind), whole: &str, length: u64) {
        let rest = whole.strip_prefix(&std::mem::take(&mut self.text).0).unwrap_or(whole);
        if !rest.is_empty() {
            tell(EventKind::Text { text: rest.into() });
        }
        self.since.1 = length;
    }
}

/// Removes the documents that nobody follows any more.
pub(super) async fn sweep(sessions: &Sessions) -> Result<()> {
    let Some(remote) = sessions.remote() else { return Ok(()) };
    let cutoff = now().saturating_sub(millis(Duration::from_hours(1)));
    let remove = |Listed { name, written_at, .. }| async move {
        if written_at.unsigned_abs() < cutoff {
            remote.delete(&format!("{DIR}/{name}")).await
        } else {
            Ok(())
        }
    };
    Ok(remote.list(DIR.into()).try_for_each_concurrent(16, remove).await?)
}
