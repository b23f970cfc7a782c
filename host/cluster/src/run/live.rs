//! Carries streamed text and notices from a worker to whoever follows a run.
//!
//! They go through one document in the bucket for each session, which holds the last few. A
//! follower makes that document, so nothing is written while nobody follows. Nothing depends on
//! their arriving.

use std::{collections::VecDeque, convert::Infallible, sync::Arc, time::Duration};

use futures::TryStreamExt;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use toolcell::Result;
use toolcell_agent::{
    Event, EventKind,
    backend::{Listener, LiveEvent, RunCursor},
};

use crate::{
    bucket::{Bucket, Listed},
    time::{millis, now},
};

const DIR: &str = "live";
const MAX_PIECES: usize = 64;

/// How often a worker publishes. A step that is quicker publishes no text, since its answer has it.
pub(super) const PUBLISH_INTERVAL: Duration = Duration::from_millis(200);

/// How long a subscription lasts unless it is renewed.
const SUBSCRIPTION: Duration = Duration::from_secs(60);

#[derive(Clone, Serialize, Deserialize)]
enum Piece {
    Text(String),
    Notice(String),
    Restarted,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct LiveDoc {
    /// When the subscription ends, in milliseconds since 1970.
    followed_until: u64,
    /// How many pieces came before those in `pieces`.
    dropped: u64,
    /// Each piece, with the thread's length when it was published.
    pieces: VecDeque<(u64, Piece)>,
}

fn key(uid: &str) -> String {
    format!("{DIR}/{uid}")
}

/// The worker's end.
pub(super) struct LivePublisher {
    bucket: Arc<Bucket>,
    key: String,
    unsent: Arc<Mutex<Vec<Piece>>>,
}

impl LivePublisher {
    pub(super) fn new(bucket: Arc<Bucket>, uid: &str) -> Self {
        Self { bucket, key: key(uid), unsent: Arc::default() }
    }

    /// Returns a listener that collects a run's live events for publishing.
    pub(super) fn listener(&self) -> Listener {
        let unsent = Arc::clone(&self.unsent);
        Arc::new(move |event: Event| {
            let mut unsent = unsent.lock();
            match (event.kind, unsent.last_mut()) {
                (EventKind::Text { text, .. }, Some(Piece::Text(last))) => last.push_str(&text),
                (EventKind::Text { text, .. }, _) => unsent.push(Piece::Text(text)),
                (EventKind::Notice { text, .. }, _) => unsent.push(Piece::Notice(text)),
                (EventKind::Restarted { .. }, _) => unsent.push(Piece::Restarted),
                _ => {}
            }
        })
    }

    /// Tells the followers to drop the text that they have of the current answer.
    pub(super) fn restart_text(&self) {
        self.unsent.lock().push(Piece::Restarted);
    }

    /// Publishes what is collected, until the future is dropped. `length` is the thread's.
    pub(super) async fn keep_publishing(&self, length: u64) -> Infallible {
        let mut pause = PUBLISH_INTERVAL;
        loop {
            tokio::time::sleep(pause).await;
            pause = if self.flush(length).await { PUBLISH_INTERVAL } else { 10 * PUBLISH_INTERVAL };
        }
    }

    /// Returns false if there is something to publish and nobody follows.
    async fn flush(&self, length: u64) -> bool {
        let unsent = std::mem::take(&mut *self.unsent.lock());
        if unsent.is_empty() {
            return true;
        }
        let add = |doc: Option<LiveDoc>| {
            let mut doc = doc.filter(|doc| doc.followed_until > now())?;
            doc.pieces.extend(unsent.iter().map(|piece| (length, piece.clone())));
            let excess = doc.pieces.len().saturating_sub(MAX_PIECES);
            doc.pieces.drain(..excess);
            doc.dropped += excess as u64;
            Some(doc)
        };
        let is_published = self.bucket.update(&self.key, add).await.unwrap_or(false);
        if !is_published {
            // Someone may start to follow later, and an answer's text is useless without its start.
            self.unsent.lock().splice(..0, unsent);
        }
        is_published
    }

    /// Publishes the last notices, before a step's entries are saved. Text alone is dropped, since
    /// the saved answer has it.
    pub(super) async fn finish(&self, length: u64) {
        if self.unsent.lock().iter().any(|piece| !matches!(piece, Piece::Text(_))) {
            self.flush(length).await;
        }
        self.unsent.lock().clear();
    }
}

/// The follower's end.
pub(super) struct LiveSubscriber {
    bucket: Arc<Bucket>,
    key: String,
    doc: LiveDoc,
    /// How many pieces have been relayed or skipped.
    seen: u64,
    /// Notices that were published at a shorter length of the thread are old.
    notices_since: u64,
    /// Text that was published at a shorter length of the thread belongs to a saved answer.
    text_since: u64,
    /// The text of the next answer that has been relayed so far.
    relayed_text: String,
    /// Whether pieces after `relayed_text` have been missed, so that later ones would not fit.
    has_gap: bool,
}

impl LiveSubscriber {
    pub(super) fn new(bucket: Arc<Bucket>, cursor: &RunCursor) -> Self {
        Self {
            bucket,
            key: key(cursor.uid()),
            doc: LiveDoc::default(),
            seen: 0,
            notices_since: cursor.length(),
            text_since: cursor.length(),
            relayed_text: String::new(),
            has_gap: false,
        }
    }

    pub(super) fn seen(&self) -> u64 {
        self.seen
    }

    /// Reads the document, and renews the subscription when half of it has passed.
    pub(super) async fn fetch(&mut self) -> Result<()> {
        let renew = |doc: Option<LiveDoc>| {
            self.doc = doc.unwrap_or_default();
            let is_due = self.doc.followed_until < now() + millis(SUBSCRIPTION / 2);
            let followed_until = now() + millis(SUBSCRIPTION);
            is_due.then(|| LiveDoc { followed_until, ..self.doc.clone() })
        };
        self.bucket.update(&self.key, renew).await?;
        Ok(())
    }

    /// Relays the new pieces that were published before the cursor's next entry.
    pub(super) fn relay(&mut self, cursor: &RunCursor) {
        for (number, (length, piece)) in (self.doc.dropped..).zip(&self.doc.pieces) {
            if *length > cursor.length() {
                break;
            }
            if number < self.seen {
                continue;
            }
            let is_of_next_answer = *length >= self.text_since;
            self.has_gap |= number > self.seen && is_of_next_answer;
            self.seen = number + 1;
            match piece.clone() {
                Piece::Notice(text) if *length >= self.notices_since => {
                    cursor.relay(LiveEvent::Notice(text));
                }
                Piece::Restarted if is_of_next_answer => {
                    if !self.relayed_text.is_empty() {
                        cursor.relay(LiveEvent::Restarted);
                    }
                    self.relayed_text.clear();
                    self.has_gap = false;
                }
                Piece::Text(text) if is_of_next_answer && !self.has_gap => {
                    self.relayed_text.push_str(&text);
                    cursor.relay(LiveEvent::Text(text));
                }
                _ => {}
            }
        }
    }

    /// Relays the rest of an answer's `text`. The answer is the cursor's next entry.
    pub(super) fn finish_answer(&mut self, cursor: &RunCursor, text: &str) {
        let rest = text.strip_prefix(&self.relayed_text).unwrap_or(text);
        if !rest.is_empty() {
            cursor.relay(LiveEvent::Text(rest.into()));
        }
        self.relayed_text.clear();
        self.has_gap = false;
        self.text_since = cursor.length() + 1;
    }
}

/// Deletes the documents that nobody has followed for an hour.
pub(crate) async fn sweep(bucket: &Bucket) -> Result<()> {
    let cutoff = now().saturating_sub(millis(Duration::from_hours(1)));
    let delete_if_old = |Listed { name, written_at, .. }| async move {
        if written_at.unsigned_abs() < cutoff {
            bucket.delete(&key(&name)).await?;
        }
        Ok(())
    };
    Ok(bucket.list(DIR.into()).try_for_each_concurrent(16, delete_if_old).await?)
}
