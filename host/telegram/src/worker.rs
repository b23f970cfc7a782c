//! The worker of a chat's queue, which takes each item through its stages.

use std::{sync::Arc, time::Duration};

use backon::{ConstantBuilder, Retryable};
use toolcell::{Error, ErrorKind, Result};

use crate::{
    bot::Bot,
    deliver, route,
    state::{
        conversation::ChatQueue,
        inbox::{Item, Stage, Work},
    },
    turn,
};

/// How long a worker waits after the channel's state could not be read or written.
const RETRY_DELAY: Duration = Duration::from_secs(5);

const FAILED: &str = "Something went wrong, and I could not answer. The operator's log says why.";

/// Queues the items that an earlier process has left, oldest first.
pub(crate) async fn resume(bot: &Arc<Bot>) -> Result<()> {
    let mut items = bot.inbox.items.all().await?;
    items.sort_by_key(|(_, item)| item.at);
    for (key, item) in items {
        push(bot, item.queue, key);
    }
    Ok(())
}

/// Stores an item and queues it. Both happen in a task of their own, so that a client that hangs up
/// can't leave an item stored and not queued.
pub(crate) async fn enqueue(bot: &Arc<Bot>, item: Item) -> Result<()> {
    let bot = Arc::clone(bot);
    let task = tokio::spawn(async move {
        let keep_first = |known: &mut Option<Item>| known.get_or_insert_with(|| item.clone()).queue;
        let queue = bot.inbox.items.update(&item.key, keep_first).await?;
        push(&bot, queue, item.key);
        Ok(())
    });
    task.await.map_err(|error| Error::new(ErrorKind::Storage, error.to_string()))?
}

fn push(bot: &Arc<Bot>, queue: ChatQueue, key: String) {
    if bot.inbox.push(queue, key) {
        bot.inbox.spawn_worker(work(Arc::clone(bot), queue));
    }
}

async fn work(bot: Arc<Bot>, queue: ChatQueue) {
    while let Some(key) = bot.inbox.pop(queue) {
        let attempts = (|| finish(&bot, &key))
            .retry(ConstantBuilder::new().with_delay(RETRY_DELAY).without_max_times())
            .notify(|error, _| {
                tracing::error!(%queue, "can't save a message's progress: {error}; trying again");
            });
        // The attempts have no limit, so they end only in success.
        let _ = attempts.await;
    }
}

/// Takes an item from the stage that it has reached to its end.
async fn finish(bot: &Bot, key: &str) -> Result<()> {
    let Some(mut item) = bot.inbox.items.get(key).await? else { return Ok(()) };
    if bot.inbox.is_done(key).await? {
        item.stage = Stage::Done;
    }
    loop {
        item.stage = next_stage(bot, &mut item).await;
        if matches!(item.stage, Stage::Done) {
            break;
        }
        match bot.inbox.items.put(key, &item).await {
            Err(error) if error.kind() == ErrorKind::Limit => tracing::warn!(
                queue = %item.queue,
                "a message goes on unsaved, and a crash would repeat its last step: {error}"
            ),
            saved => saved?,
        }
    }
    let receipt = match item.work {
        Work::Request(request) => Some(request.receipt),
        Work::Message(_) => None,
    };
    for key in item.merged.iter().chain([&item.key]) {
        bot.inbox.mark_done(key, receipt.clone()).await?;
        bot.inbox.items.delete(key).await?;
    }
    Ok(())
}

/// Acts on the item's stage, and returns the one that follows.
async fn next_stage(bot: &Bot, item: &mut Item) -> Stage {
    let next = match item.stage.clone() {
        Stage::New => route::route(bot, item).await,
        Stage::Turn(turn) => turn::take(bot, item, *turn).await,
        Stage::Reply { markdown, sent } => {
            deliver::reply(bot, item, &markdown, sent).await;
            Ok(Stage::Done)
        }
        Stage::Done => Ok(Stage::Done),
    };
    next.unwrap_or_else(|error| {
        tracing::error!(queue = %item.queue, "can't answer a message: {error}");
        // Nobody in the chat has seen a request, so nobody there is told that it has failed.
        if item.is_request() { Stage::Done } else { Stage::reply(FAILED) }
    })
}
