//! What has been accepted and not finished, and the lanes that work it off in order.

use std::{
    collections::{HashMap, VecDeque, hash_map::Entry},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use toolcell::{ErrorKind, Host, Result};

use crate::{
    api::message::Message,
    channel::Bot,
    conversation::Lane,
    records::{Records, now},
    request::{Accepted, Receipt},
    turn::Turn,
};

/// Telegram keeps an update for one.
const REMEMBERED_DAYS: u32 = 3;

const FAILED: &str = "Something went wrong, and I could not answer. The operator's log says why.";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Work {
    Message(Box<Message>),
    Request(Accepted),
}

/// How far an item has come. Each is saved before it is acted on.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stage {
    New,
    Turn(Box<Turn>),
    /// The parts that are yet to be sent are those from `sent` on.
    Reply {
        markdown: String,
        sent: usize,
    },
    Done,
}

impl Stage {
    pub(crate) fn reply(markdown: impl Into<String>) -> Self {
        Self::Reply { markdown: markdown.into(), sent: 0 }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Item {
    pub(crate) key: String,
    pub(crate) at: u64,
    pub(crate) lane: Lane,
    pub(crate) work: Work,
    pub(crate) stage: Stage,
    /// The keys of the items that end with it: the rest of its album or paste, and their edits.
    #[serde(rename = "album")]
    pub(crate) merged: Vec<String>,
}

impl Item {
    pub(crate) fn new(key: String, lane: Lane, work: Work) -> Self {
        Self { key, at: now(), lane, work, stage: Stage::New, merged: Vec::new() }
    }
}

pub(crate) struct Inbox {
    pub(crate) items: Records<Item>,
    /// The keys of those that are finished, a request's with its receipt.
    done: Records<Option<Receipt>>,
    /// The keys that wait. A lane is here for as long as its task runs.
    lanes: Mutex<HashMap<Lane, VecDeque<String>>>,
    tasks: TaskTracker,
    is_over: CancellationToken,
}

impl Inbox {
    pub(crate) async fn open(host: &Host) -> Result<Self> {
        let (items, done) =
            (Records::open(host, "inbox").await?, Records::open(host, "done").await?);
        Ok(Self {
            items,
            done,
            lanes: Mutex::default(),
            tasks: TaskTracker::new(),
            is_over: CancellationToken::new(),
        })
    }

    /// In the order in which an item passes through the two.
    pub(crate) async fn knows(&self, key: &str) -> Result<bool> {
        Ok(self.items.get(key).await?.is_some() || self.done.get(key).await?.is_some())
    }

    pub(crate) async fn receipt(&self, key: &str) -> Result<Option<Receipt>> {
        match self.items.get(key).await? {
            Some(Item { work: Work::Request(request), .. }) => Ok(Some(request.receipt)),
            _ => Ok(self.done.get(key).await?.flatten()),
        }
    }

    pub(crate) async fn mark_done(&self, key: &str, receipt: Option<Receipt>) -> Result<()> {
        self.done.put(key, &receipt).await
    }

    pub(crate) fn waiting(&self, lane: Lane) -> Vec<String> {
        self.lanes.lock().get(&lane).map(|keys| keys.iter().cloned().collect()).unwrap_or_default()
    }

    /// The message that is stored under a key, with the time at which it came.
    pub(crate) async fn message(&self, key: &str) -> Result<Option<(Message, u64)>> {
        Ok(match self.items.get(key).await? {
            Some(Item { work: Work::Message(message), at, .. }) => Some((*message, at)),
            _ => None,
        })
    }

    pub(crate) fn length(&self, lane: Lane) -> usize {
        self.lanes.lock().get(&lane).map_or(0, VecDeque::len)
    }

    pub(crate) async fn prune(&self) -> Result<()> {
        self.done.prune(REMEMBERED_DAYS).await
    }

    /// Lanes finish the item in hand, if they can in time, and take no other.
    pub(crate) async fn close(&self, patience: Duration) {
        self.tasks.close();
        drop(timeout(patience, self.tasks.wait()).await);
        self.is_over.cancel();
        self.tasks.wait().await;
    }

    fn next(&self, lane: Lane) -> Option<String> {
        let mut lanes = self.lanes.lock();
        let next = lanes.get_mut(&lane)?.pop_front().filter(|_| !self.tasks.is_closed());
        if next.is_none() {
            lanes.remove(&lane);
        }
        next
    }
}

impl Bot {
    pub(crate) async fn resume(self: &Arc<Self>) -> Result<()> {
        let mut items = self.inbox.items.all().await?;
        items.sort_by_key(|(_, item)| item.at);
        items.into_iter().for_each(|(key, item)| self.line_up(item.lane, key));
        Ok(())
    }

    /// A client that hangs up can't come between storing it and lining it up.
    pub(crate) async fn enqueue(self: &Arc<Self>, item: Item) -> Result<()> {
        let bot = Arc::clone(self);
        let both = tokio::spawn(async move {
            let keep_first =
                |known: &mut Option<Item>| known.get_or_insert_with(|| item.clone()).lane;
            let lane = bot.inbox.items.update(&item.key, keep_first).await?;
            bot.line_up(lane, item.key);
            Ok(())
        });
        both.await.unwrap_or_else(|error| {
            Err(toolcell::Error::new(ErrorKind::Storage, error.to_string()))
        })
    }

    fn line_up(self: &Arc<Self>, lane: Lane, key: String) {
        match self.inbox.lanes.lock().entry(lane) {
            Entry::Occupied(mut keys) => return keys.get_mut().push_back(key),
            Entry::Vacant(place) => place.insert([key].into()),
        };
        let bot = Arc::clone(self);
        self.inbox.tasks.spawn(self.inbox.is_over.clone().run_until_cancelled_owned(async move {
            while let Some(key) = bot.inbox.next(lane) {
                while let Err(error) = bot.finish(&key).await {
                    tracing::error!(%lane, "can't save a message's progress: {error}; trying again");
                    sleep(Duration::from_secs(5)).await;
                }
            }
        }));
    }

    /// Takes an item from wherever it has come to its end.
    async fn finish(&self, key: &str) -> Result<()> {
        let inbox = &self.inbox;
        let Some(mut item) = inbox.items.get(key).await? else { return Ok(()) };
        if inbox.done.get(key).await?.is_some() {
            item.stage = Stage::Done;
        }
        loop {
            let next = match item.stage.clone() {
                Stage::New => self.route(&mut item).await,
                Stage::Turn(turn) => self.take_turn(&item, *turn).await,
                Stage::Reply { markdown, sent } => {
                    Ok(self.deliver(&mut item, &markdown, sent).await)
                }
                Stage::Done => break,
            };
            item.stage = next.unwrap_or_else(|error| {
                tracing::error!(lane = %item.lane, "can't answer a message: {error}");
                // Nobody in the chat knows of a request.
                if let Work::Request(_) = item.work { Stage::Done } else { Stage::reply(FAILED) }
            });
            if !matches!(item.stage, Stage::Done) {
                match inbox.items.put(key, &item).await {
                    Err(error) if error.kind() == ErrorKind::Limit => {
                        tracing::warn!(lane = %item.lane, "a message goes on unsaved, and a crash would repeat its last step: {error}")
                    }
                    saved => saved?,
                }
            }
        }
        let receipt =
            if let Work::Request(request) = item.work { Some(request.receipt) } else { None };
        for key in item.merged.iter().chain([&item.key]) {
            inbox.mark_done(key, receipt.clone()).await?;
            inbox.items.delete(key).await?;
        }
        Ok(())
    }
}
