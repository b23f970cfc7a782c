//! The items that have been accepted and are not finished, and the order in which they wait.

use std::{
    collections::{HashMap, VecDeque, hash_map::Entry},
    time::Duration,
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use toolcell::{Host, Member, Result};

use super::{
    conversation::ChatQueue,
    records::{Records, now},
};
use crate::api::message::Message;

/// How long the key of a finished item is kept. Telegram may send an update again for one day.
const REMEMBERED_DAYS: u32 = 3;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Work {
    Message(Box<Message>),
    Request(QueuedRequest),
}

/// A request from outside the chat that has passed its checks.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct QueuedRequest {
    pub(crate) receipt: Receipt,
    pub(crate) text: String,
    pub(crate) contact: Option<String>,
    pub(crate) requester: Option<String>,
    pub(crate) act_as: bool,
}

/// What is needed to answer a request that is sent again under the same key.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Receipt {
    /// The session that the requester was told of. If a `/new` waits before the request, the request
    /// goes to a later session.
    pub(crate) session: String,
    /// A hash of the request.
    pub(crate) fingerprint: String,
}

/// All that is sent to the session for one turn. It is saved, so that a crash does not change it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Turn {
    pub(crate) session: String,
    pub(crate) text: String,
    pub(crate) attachments: Vec<String>,
    pub(crate) member: Member,
    pub(crate) model: Option<String>,
}

/// How far an item has come. Each stage is saved before it is acted on.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stage {
    New,
    Turn(Box<Turn>),
    /// The reply is split into messages, of which the first `sent` have been sent.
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
    /// When it arrived, in milliseconds since 1970.
    pub(crate) at: u64,
    #[serde(rename = "lane")]
    pub(crate) queue: ChatQueue,
    pub(crate) work: Work,
    pub(crate) stage: Stage,
    /// The keys of the items that finish with this one: the rest of its album or long text, and
    /// their edits.
    #[serde(rename = "album")]
    pub(crate) merged: Vec<String>,
}

impl Item {
    pub(crate) fn new(key: String, queue: ChatQueue, work: Work) -> Self {
        Self { key, at: now(), queue, work, stage: Stage::New, merged: Vec::new() }
    }

    pub(crate) fn is_request(&self) -> bool {
        matches!(self.work, Work::Request(_))
    }
}

pub(crate) struct Inbox {
    pub(crate) items: Records<Item>,
    /// The keys of the finished items. That of a request has its receipt.
    done: Records<Option<Receipt>>,
    /// The keys that wait in each queue. A queue has an entry for as long as its worker runs.
    queues: Mutex<HashMap<ChatQueue, VecDeque<String>>>,
    workers: TaskTracker,
    stop_workers: CancellationToken,
}

impl Inbox {
    pub(crate) async fn open(host: &Host) -> Result<Self> {
        Ok(Self {
            items: Records::open(host, "inbox").await?,
            done: Records::open(host, "done").await?,
            queues: Mutex::default(),
            workers: TaskTracker::new(),
            stop_workers: CancellationToken::new(),
        })
    }

    /// An item is marked as done before it leaves `items`, so reading in this order can't miss it.
    pub(crate) async fn contains(&self, key: &str) -> Result<bool> {
        Ok(self.items.get(key).await?.is_some() || self.is_done(key).await?)
    }

    pub(crate) async fn is_done(&self, key: &str) -> Result<bool> {
        Ok(self.done.get(key).await?.is_some())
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

    /// The message that is stored under a key, with the time at which it arrived.
    pub(crate) async fn message(&self, key: &str) -> Result<Option<(Message, u64)>> {
        Ok(match self.items.get(key).await? {
            Some(Item { work: Work::Message(message), at, .. }) => Some((*message, at)),
            _ => None,
        })
    }

    pub(crate) async fn prune(&self) -> Result<()> {
        self.done.prune(REMEMBERED_DAYS).await
    }

    pub(crate) fn waiting(&self, queue: ChatQueue) -> Vec<String> {
        match self.queues.lock().get(&queue) {
            Some(keys) => keys.iter().cloned().collect(),
            None => Vec::new(),
        }
    }

    pub(crate) fn count_waiting(&self, queue: ChatQueue) -> usize {
        self.queues.lock().get(&queue).map_or(0, VecDeque::len)
    }

    /// Adds a key to a queue. Returns true if the queue has no worker, which the caller must then start.
    pub(crate) fn push(&self, queue: ChatQueue, key: String) -> bool {
        match self.queues.lock().entry(queue) {
            Entry::Occupied(mut keys) => {
                keys.get_mut().push_back(key);
                false
            }
            Entry::Vacant(vacant) => {
                vacant.insert([key].into());
                true
            }
        }
    }

    /// Takes a queue's next key. After `None`, the queue's worker must end.
    pub(crate) fn pop(&self, queue: ChatQueue) -> Option<String> {
        let mut queues = self.queues.lock();
        let next = queues.get_mut(&queue)?.pop_front();
        if next.is_none() || self.workers.is_closed() {
            queues.remove(&queue);
            return None;
        }
        next
    }

    pub(crate) fn spawn_worker(&self, worker: impl Future<Output = ()> + Send + 'static) {
        self.workers.spawn(self.stop_workers.clone().run_until_cancelled_owned(worker));
    }

    /// Gives each worker up to `limit` to finish its current item, and then stops it.
    pub(crate) async fn close(&self, limit: Duration) {
        self.workers.close();
        // An item that is not finished in time stays stored for the next process.
        let _ = timeout(limit, self.workers.wait()).await;
        self.stop_workers.cancel();
        self.workers.wait().await;
    }
}
