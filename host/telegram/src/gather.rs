//! Messages that were sent as one and arrive one by one: an album, and a text that the sender's
//! app has split because it is too long.

use std::time::Duration;

use tokio::time::sleep;
use toolcell::Result;

use crate::{
    api::message::Message,
    channel::Bot,
    html::{LONGEST, length},
    inbox::Item,
    records::{millis, now},
};

/// An album's messages come with less than this between them.
const ALBUM_PAUSE: Duration = Duration::from_millis(700);

/// How long the next piece of a text is waited for, and how often it is looked for meanwhile.
const PIECE_PAUSE: Duration = Duration::from_millis(1500);
const PIECE_POLL: Duration = Duration::from_millis(100);

/// Nothing marks a piece as one. Apps cut a text at the limit, or at a break in the second half of
/// what would fit, and they drop the blanks there.
const SHORTEST_PIECE: usize = LONGEST / 2 - 48;

/// The most seconds between the dates of two pieces.
const PIECE_GAP: u64 = 3;

const MOST_PIECES: usize = 64;

/// How many messages of other people may come between two pieces.
const MOST_BETWEEN: usize = 20;

fn text_length(message: &Message) -> usize {
    message.plain_text().map_or(0, length)
}

/// Two messages that would have fitted in one were not split from one.
fn continues(piece: &Message, next: &Message) -> bool {
    let origin = |message: &Message| message.forward_origin.as_ref().map(|origin| origin.name());
    next.plain_text().is_some()
        && text_length(piece) + text_length(next) >= 2 * SHORTEST_PIECE
        && next.date.abs_diff(piece.date) <= PIECE_GAP
        && origin(piece) == origin(next)
}

impl Bot {
    /// An album's messages, or else one message with the whole text.
    pub(crate) async fn gather(&self, item: &mut Item, first: Message) -> Result<Vec<Message>> {
        if first.is_edit {
            Ok(vec![first])
        } else if first.media_group_id.is_some() {
            self.album(item, first).await
        } else {
            Ok(vec![self.whole_text(item, first).await?])
        }
    }

    async fn album(&self, item: &mut Item, first: Message) -> Result<Vec<Message>> {
        let album = first.media_group_id.clone();
        let sender = first.from.id;
        let mut messages = vec![first];
        let mut known = 0;
        while messages.len() > known && messages.len() < 10 {
            known = messages.len();
            sleep(ALBUM_PAUSE).await;
            for key in self.inbox.waiting(item.lane) {
                if !item.merged.contains(&key)
                    && let Some((other, _)) = self.inbox.message(&key).await?
                    && !other.is_edit
                    && (&other.media_group_id, other.from.id) == (&album, sender)
                {
                    item.merged.push(key);
                    messages.extend(self.newest_version(item, other).await?);
                }
            }
        }
        Ok(messages)
    }

    async fn whole_text(&self, item: &mut Item, mut whole: Message) -> Result<Message> {
        let mut last = whole.clone();
        let mut arrived_at = item.at;
        let mut pieces = 1;
        while text_length(&last) >= SHORTEST_PIECE && pieces < MOST_PIECES {
            let is_overdue = now().abs_diff(arrived_at) > millis(PIECE_PAUSE);
            match self.next_of_sender(item, &last).await? {
                Some((key, next, at)) if continues(&last, &next) => {
                    item.merged.push(key);
                    if let Some(newest) = self.newest_version(item, next.clone()).await? {
                        whole.append(if text_length(&last) >= LONGEST { "" } else { "\n" }, newest);
                    }
                    last = next;
                    arrived_at = at;
                    pieces += 1;
                }
                None if !is_overdue => sleep(PIECE_POLL).await,
                _ => break,
            }
        }
        Ok(whole)
    }

    /// The next message that waits from the sender of `last`, with its key and when it came.
    async fn next_of_sender(
        &self,
        item: &Item,
        last: &Message,
    ) -> Result<Option<(String, Message, u64)>> {
        let waiting = self.inbox.waiting(item.lane).into_iter();
        for key in waiting.filter(|key| !item.merged.contains(key)).take(MOST_BETWEEN + 1) {
            if let Some((next, at)) = self.inbox.message(&key).await?
                && !next.is_edit
                && (next.from.id, next.author()) == (last.from.id, last.author())
            {
                return Ok(Some((key, next, at)));
            }
        }
        Ok(None)
    }
}
