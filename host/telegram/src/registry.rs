//! The chats that members have written in.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::timeout;
use toolcell::{Host, Result};

use crate::{
    api::{Api, types},
    records::{Records, millis, now},
};

const REFRESH: Duration = Duration::from_mins(10);

/// How long a turn waits for one.
const PATIENCE: Duration = Duration::from_secs(2);

/// How many members a model is shown.
const SHOWN: usize = 100;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Chat {
    pub(crate) id: i64,
    /// The id that it had first, after which its sessions and sandbox are named.
    pub(crate) home: i64,
    /// Then this is all that is left of a group.
    moved_to: Option<i64>,
    kind: String,
    title: String,
    is_forum: bool,
    pub(crate) purpose: String,
    pub(crate) when_to_use: String,
    /// Those who are paired, by their account's id.
    members: BTreeMap<i64, Person>,
    pub(crate) has_bot: bool,
    refreshed_at: u64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Person {
    member: String,
    name: String,
}

impl Chat {
    fn new(id: i64) -> Self {
        Self { id, home: id, ..Self::default() }
    }

    pub(crate) fn is_private(&self) -> bool {
        self.kind == "private"
    }

    /// Only its messages tell whether a private one has.
    pub(crate) fn may_have_topics(&self) -> bool {
        self.is_forum || self.is_private()
    }

    pub(crate) fn has(&self, member: &str) -> bool {
        self.members.values().any(|person| person.member == member)
    }

    pub(crate) fn for_model(&self) -> Value {
        let Self { id, kind, title, purpose, when_to_use, has_bot, .. } = self;
        let members = Vec::from_iter(self.members.values().take(SHOWN));
        json!({ "id": id, "type": kind, "title": title, "purpose": purpose, "when_to_use": when_to_use, "members": members, "has_bot": has_bot })
    }

    fn describe(&mut self, chat: &types::Chat) {
        (self.kind, self.title) = (chat.kind.clone(), chat.name());
    }
}

pub(crate) struct Registry(Records<Chat>);

impl Registry {
    pub(crate) async fn open(host: &Host) -> Result<Self> {
        Records::open(host, "chats").await.map(Self)
    }

    /// By any id that it has had.
    pub(crate) async fn get(&self, id: i64) -> Result<Option<Chat>> {
        match self.0.get(id).await? {
            Some(Chat { moved_to: Some(new), .. }) => self.0.get(new).await,
            found => Ok(found),
        }
    }

    pub(crate) async fn all(&self) -> Result<Vec<Chat>> {
        Ok(self
            .0
            .all()
            .await?
            .into_iter()
            .map(|(_, chat)| chat)
            .filter(|chat| chat.moved_to.is_none())
            .collect())
    }

    /// Changes one that is there.
    pub(crate) async fn change(&self, id: i64, change: impl Fn(&mut Chat)) -> Result<Option<Chat>> {
        let Some(Chat { id, .. }) = self.get(id).await? else { return Ok(None) };
        let change = |chat: &mut Option<Chat>| {
            chat.iter_mut().for_each(&change);
            chat.clone()
        };
        self.0.update(id, change).await
    }

    /// Notes that a member is in a chat. If that is news, a refresh is due.
    pub(crate) async fn link(
        &self,
        seen: &types::Chat,
        user: &types::User,
        member: &str,
    ) -> Result<()> {
        let link = |chat: &mut Option<Chat>| {
            let chat = chat.get_or_insert_with(|| Chat::new(seen.id));
            if chat.kind.is_empty() {
                chat.describe(seen);
            }
            let before =
                chat.members.insert(user.id, Person { member: member.into(), name: user.name() });
            if before.is_none() {
                chat.refreshed_at = 0;
            }
            (chat.has_bot, chat.is_forum) = (true, seen.is_forum);
        };
        self.0.update(seen.id, link).await
    }

    /// Asks Telegram about a chat, if that is due. After a failure it still is.
    pub(crate) async fn refresh(&self, api: &Api, id: i64) {
        let refresh = async {
            let is_due = |chat: &Chat| now().saturating_sub(chat.refreshed_at) >= millis(REFRESH);
            let Some(Chat { id, .. }) = self.get(id).await?.filter(is_due) else { return Ok(()) };
            let fresh: types::Chat =
                timeout(PATIENCE, api.call("getChat", json!({ "chat_id": id }))).await??;
            self.change(id, |chat| {
                chat.describe(&fresh);
                chat.refreshed_at = now();
            })
            .await?;
            Ok::<_, Box<dyn std::error::Error + Send + Sync>>(())
        };
        if let Err(error) = refresh.await {
            tracing::warn!(chat = id, "can't refresh the chat's entry: {error}");
        }
    }

    pub(crate) async fn retitle(&self, seen: &types::Chat) -> Result<()> {
        self.change(seen.id, |chat| chat.describe(seen)).await.map(drop)
    }

    pub(crate) async fn unlink(&self, id: i64, user: i64) -> Result<()> {
        self.change(id, |chat| drop(chat.members.remove(&user))).await.map(drop)
    }

    pub(crate) async fn unlink_everywhere(&self, user: i64) -> Result<()> {
        for chat in self.all().await?.iter().filter(|chat| chat.members.contains_key(&user)) {
            self.unlink(chat.id, user).await?;
        }
        Ok(())
    }

    /// Without the bot nobody hears who leaves, so all are unlinked. What the old id of a group
    /// says after its move is not about the supergroup.
    pub(crate) async fn set_bot(&self, id: i64, has_bot: bool) -> Result<()> {
        let set = |chat: &mut Chat| {
            if chat.id == id {
                chat.has_bot = has_bot;
                chat.members.retain(|_, _| has_bot);
            }
        };
        self.change(id, set).await.map(drop)
    }

    /// A group has become a supergroup. Telegram says so twice, and may bring a message first.
    pub(crate) async fn migrate(&self, from: i64, to: i64) -> Result<()> {
        let old = self.0.get(from).await?.filter(|old| old.moved_to.is_none() && from != to);
        let Some(old) = old else { return Ok(()) };
        let adopt = |new: &mut Option<Chat>| {
            let mut members = old.members.clone();
            members.extend(new.take().into_iter().flat_map(|new| new.members));
            *new = Some(Chat {
                id: to,
                kind: "supergroup".into(),
                members,
                has_bot: true,
                refreshed_at: 0,
                ..old.clone()
            });
        };
        self.0.update(to, adopt).await?;
        self.0.put(from, &Chat { moved_to: Some(to), ..Chat::new(from) }).await
    }
}
