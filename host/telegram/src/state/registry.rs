//! The chats that members have written in.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::timeout;
use toolcell::{Host, Result};

use super::records::{Records, millis, now};
use crate::api::{Api, types};

/// How often Telegram is asked for a chat's details.
const REFRESH_INTERVAL: Duration = Duration::from_mins(10);

/// How long a turn waits for those details.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(2);

/// How many members a model is shown.
const MAX_SHOWN_MEMBERS: usize = 100;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct ChatEntry {
    pub(crate) id: i64,
    /// The id that it had first, after which its sessions and sandbox are named.
    #[serde(rename = "home")]
    pub(crate) first_id: i64,
    /// The id of the supergroup that this group has become. The entry then only points there.
    moved_to: Option<i64>,
    kind: String,
    title: String,
    is_forum: bool,
    pub(crate) purpose: String,
    pub(crate) when_to_use: String,
    /// The paired members who are in the chat, by their account's id.
    members: BTreeMap<i64, Person>,
    pub(crate) has_bot: bool,
    refreshed_at: u64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Person {
    member: String,
    name: String,
}

impl ChatEntry {
    fn new(id: i64) -> Self {
        Self { id, first_id: id, ..Self::default() }
    }

    pub(crate) fn is_private(&self) -> bool {
        self.kind == "private"
    }

    /// Any private chat may have topics, since only its messages tell whether it does.
    pub(crate) fn may_have_topics(&self) -> bool {
        self.is_forum || self.is_private()
    }

    pub(crate) fn has_member(&self, member: &str) -> bool {
        self.members.values().any(|person| person.member == member)
    }

    pub(crate) fn for_model(&self) -> Value {
        let Self { id, kind, title, purpose, when_to_use, has_bot, .. } = self;
        let members: Vec<_> = self.members.values().take(MAX_SHOWN_MEMBERS).collect();
        json!({
            "id": id,
            "type": kind,
            "title": title,
            "purpose": purpose,
            "when_to_use": when_to_use,
            "members": members,
            "has_bot": has_bot,
        })
    }

    fn copy_details(&mut self, chat: &types::Chat) {
        self.kind = chat.kind.clone();
        self.title = chat.name();
    }
}

pub(crate) struct Registry(Records<ChatEntry>);

impl Registry {
    pub(crate) async fn open(host: &Host) -> Result<Self> {
        Records::open(host, "chats").await.map(Self)
    }

    /// Finds a chat by any id that it has had.
    pub(crate) async fn get(&self, id: i64) -> Result<Option<ChatEntry>> {
        match self.0.get(id).await? {
            Some(ChatEntry { moved_to: Some(new), .. }) => self.0.get(new).await,
            found => Ok(found),
        }
    }

    pub(crate) async fn all(&self) -> Result<Vec<ChatEntry>> {
        Ok(self
            .0
            .all()
            .await?
            .into_iter()
            .map(|(_, chat)| chat)
            .filter(|chat| chat.moved_to.is_none())
            .collect())
    }

    /// Changes a chat if it is known, and returns it as changed.
    pub(crate) async fn change(
        &self,
        id: i64,
        change: impl Fn(&mut ChatEntry),
    ) -> Result<Option<ChatEntry>> {
        let Some(ChatEntry { id, .. }) = self.get(id).await? else { return Ok(None) };
        self.0.update_existing(id, change).await
    }

    /// Notes that a member is in a chat. A member who is new there makes a refresh due.
    pub(crate) async fn link(
        &self,
        seen: &types::Chat,
        user: &types::User,
        member: &str,
    ) -> Result<()> {
        let link = |chat: &mut Option<ChatEntry>| {
            let chat = chat.get_or_insert_with(|| ChatEntry::new(seen.id));
            if chat.kind.is_empty() {
                chat.copy_details(seen);
            }
            let before =
                chat.members.insert(user.id, Person { member: member.into(), name: user.name() });
            if before.is_none() {
                chat.refreshed_at = 0;
            }
            chat.has_bot = true;
            chat.is_forum = seen.is_forum;
        };
        self.0.update(seen.id, link).await
    }

    /// Asks Telegram about a chat, if that is due. After a failure, the next call asks again.
    pub(crate) async fn refresh(&self, api: &Api, id: i64) {
        let refresh = async {
            let is_due = |chat: &ChatEntry| {
                now().saturating_sub(chat.refreshed_at) >= millis(REFRESH_INTERVAL)
            };
            let Some(ChatEntry { id, .. }) = self.get(id).await?.filter(is_due) else {
                return Ok(());
            };
            let fresh: types::Chat =
                timeout(REFRESH_TIMEOUT, api.call("getChat", json!({ "chat_id": id }))).await??;
            self.change(id, |chat| {
                chat.copy_details(&fresh);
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
        self.change(seen.id, |chat| chat.copy_details(seen)).await?;
        Ok(())
    }

    pub(crate) async fn unlink(&self, id: i64, user: i64) -> Result<()> {
        self.change(id, |chat| {
            chat.members.remove(&user);
        })
        .await?;
        Ok(())
    }

    pub(crate) async fn unlink_everywhere(&self, user: i64) -> Result<()> {
        for chat in self.all().await?.iter().filter(|chat| chat.members.contains_key(&user)) {
            self.unlink(chat.id, user).await?;
        }
        Ok(())
    }

    /// Records whether the bot is in a chat. Without the bot nobody learns who leaves, so all members
    /// are unlinked. News about a group's old id does not apply to the supergroup that it has become.
    pub(crate) async fn set_bot(&self, id: i64, has_bot: bool) -> Result<()> {
        let set = |chat: &mut ChatEntry| {
            if chat.id == id {
                chat.has_bot = has_bot;
                if !has_bot {
                    chat.members.clear();
                }
            }
        };
        self.change(id, set).await?;
        Ok(())
    }

    /// A group has become a supergroup. Telegram says so twice, and may bring a message first.
    pub(crate) async fn migrate(&self, from: i64, to: i64) -> Result<()> {
        let old = self.0.get(from).await?.filter(|old| old.moved_to.is_none() && from != to);
        let Some(old) = old else { return Ok(()) };
        let adopt = |new: &mut Option<ChatEntry>| {
            let mut members = old.members.clone();
            members.extend(new.take().into_iter().flat_map(|new| new.members));
            *new = Some(ChatEntry {
                id: to,
                kind: "supergroup".into(),
                members,
                has_bot: true,
                refreshed_at: 0,
                ..old.clone()
            });
        };
        self.0.update(to, adopt).await?;
        self.0.put(from, &ChatEntry { moved_to: Some(to), ..ChatEntry::new(from) }).await
    }
}
