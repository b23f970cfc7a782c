//! Joins the updates that belong to one message: an album, a long text that the sender's app has
//! split, and edits that arrive while the message waits.

use std::time::Duration;

use tokio::time::sleep;
use toolcell::Result;

use crate::{
    api::message::Message,
    bot::Bot,
    html::{MAX_LENGTH, length},
    state::{
        inbox::Item,
        records::{millis, now},
    },
};

/// The messages of an album arrive with less than this between them.
const ALBUM_PAUSE: Duration = Duration::from_millis(700);

const MAX_ALBUM_SIZE: usize = 10;

/// How long the next piece of a text is waited for, and how often it is looked for meanwhile.
const PIECE_TIMEOUT: Duration = Duration::from_millis(1500);
const PIECE_POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Nothing marks a message as a piece of a longer text, so its length has to tell. Apps cut a text
/// at the limit, or at a break in the second half of what would fit, and drop the blanks there.
const MIN_PIECE_LENGTH: usize = MAX_LENGTH / 2 - 48;

/// The most seconds between the dates of two pieces.
const MAX_PIECE_GAP: u64 = 3;

const MAX_PIECES: usize = 64;

/// How many messages of other people may come between two pieces.
const MAX_BETWEEN: usize = 20;

/// Returns the messages of an album, or else one message with the whole text.
pub(crate) async fn gather(bot: &Bot, item: &mut Item, first: Message) -> Result<Vec<Message>> {
    if first.is_edit {
        Ok(vec![first])
    } else if first.media_group_id.is_some() {
        album(bot, item, first).await
    } else {
        Ok(vec![whole_text(bot, item, first).await?])
    }
}

/// A message that was edited while it waited is answered once, as it is now, and the edit finishes
/// with `item`. Returns `None` if `message` is an edit whose successor has been answered that way.
pub(crate) async fn newest_version(
    bot: &Bot,
    item: &mut Item,
    message: Message,
) -> Result<Option<Message>> {
    let update = match bot.versions.newest_update(&message).await? {
        // The keys of updates sort by their ids.
        Some(update) if update > item.key && !item.merged.contains(&update) => update,
        _ => return Ok(Some(message)),
    };
    let Some((mut newest, _)) = bot.inbox.message(&update).await? else {
        return Ok(if message.is_edit { None } else { Some(message) });
    };
    item.merged.push(update);
    newest.is_edit = message.is_edit;
    Ok(Some(newest))
}

async fn album(bot: &Bot, item: &mut Item, first: Message) -> Result<Vec<Message>> {
    let album = first.media_group_id.clone();
    let sender = first.from.id;
    let mut messages = vec![first];
    let mut count_before = 0;
    while messages.len() > count_before && messages.len() < MAX_ALBUM_SIZE {
        count_before = messages.len();
        sleep(ALBUM_PAUSE).await;
        for key in bot.inbox.waiting(item.queue) {
            if !item.merged.contains(&key)
                && let Some((other, _)) = bot.inbox.message(&key).await?
                && !other.is_edit
                && other.media_group_id == album
                && other.from.id == sender
            {
                item.merged.push(key);
                messages.extend(newest_version(bot, item, other).await?);
            }
        }
    }
    Ok(messages)
}

async fn whole_text(bot: &Bot, item: &mut Item, mut whole: Message) -> Result<Message> {
    let mut last = whole.clone();
    let mut arrived_at = item.at;
    let mut pieces = 1;
    while text_length(&last) >= MIN_PIECE_LENGTH && pieces < MAX_PIECES {
        let is_overdue = now().abs_diff(arrived_at) > millis(PIECE_TIMEOUT);
        match next_of_sender(bot, item, &last).await? {
            Some((key, next, at)) if continues(&last, &next) => {
                item.merged.push(key);
                if let Some(newest) = newest_version(bot, item, next.clone()).await? {
                    let separator = if text_length(&last) >= MAX_LENGTH { "" } else { "\n" };
                    whole.append(separator, newest);
                }
                last = next;
                arrived_at = at;
                pieces += 1;
            }
            None if !is_overdue => sleep(PIECE_POLL_INTERVAL).await,
            _ => break,
        }
    }
    Ok(whole)
}

/// The next waiting message from the sender of `last`, with its key and the time of its arrival.
async fn next_of_sender(
    bot: &Bot,
    item: &Item,
    last: &Message,
) -> Result<Option<(String, Message, u64)>> {
    let waiting = bot.inbox.waiting(item.queue).into_iter();
    for key in waiting.filter(|key| !item.merged.contains(key)).take(MAX_BETWEEN + 1) {
        if let Some((next, at)) = bot.inbox.message(&key).await?
            && !next.is_edit
            && next.from.id == last.from.id
            && next.author() == last.author()
        {
            return Ok(Some((key, next, at)));
        }
    }
    Ok(None)
}

fn text_length(message: &Message) -> usize {
    message.plain_text().map_or(0, length)
}

/// Whether `next` looks like the rest of `piece`. Two texts that would fit in one message are not.
fn continues(piece: &Message, next: &Message) -> bool {
    let origin = |message: &Message| message.forward_origin.as_ref().map(|origin| origin.name());
    next.plain_text().is_some()
        && text_length(piece) + text_length(next) >= 2 * MIN_PIECE_LENGTH
        && next.date.abs_diff(piece.date) <= MAX_PIECE_GAP
        && origin(piece) == origin(next)
}
