//! Getting updates, by polling or from a webhook. Telegram is told that one has arrived only once
//! it is in the inbox, or has had its effect.

use std::sync::Arc;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::time::sleep;
use toolcell::{Host, Result, layers::HostExt};

use crate::{
    api::{
        LONG_POLL,
        message::Message,
        types::{self, GenerationStopped, MemberChange, UPDATES, Update, User},
    },
    channel::Bot,
    config::{Settings, base_url, unusable},
    conversation::Lane,
    health::Phase,
    inbox::{Item, Work},
};

pub(crate) const WEBHOOK_PATH: &str = "/telegram/webhook";

const MOST_WAITING: usize = 1000;

pub(crate) struct Webhook {
    url: String,
    secret: String,
}

impl Webhook {
    pub(crate) async fn of(host: &Host, settings: &Settings) -> Result<Option<Self>> {
        let is_fit = |secret: &str| {
            (1..=256).contains(&secret.len()) && secret.chars().all(toolcell::layers::is_plain)
        };
        match (
            &settings.webhook_url,
            host.telegram_secret("webhook_secret").await.map_err(unusable)?,
        ) {
            (None, None) => Ok(None),
            (Some(url), Some(secret)) if is_fit(&secret) => {
                base_url("webhook_url", url).map(|_| Some(Self { url: url.trim().into(), secret }))
            }
            _ => Err(unusable(
                "`webhook_url` goes with a `webhook_secret` of up to 256 letters, digits, `_` and `-`",
            )),
        }
    }

    /// Hashes are compared in constant time.
    pub(crate) fn admits(&self, secret: &[u8]) -> bool {
        blake3::hash(secret) == blake3::hash(self.secret.as_bytes())
    }
}

impl Bot {
    /// Ends only if the config is wrong.
    pub(crate) async fn receive(self: &Arc<Self>) -> Result<()> {
        let me: User = self.set_up("getMe", json!({})).await?;
        if me.can_read_all_group_messages == Some(false) {
            tracing::warn!(
                "in groups where it is no administrator, the bot gets only commands and replies; for mentions too, turn its privacy mode off with @BotFather"
            );
        }
        if let Err(error) = self.team.remember_bot(&me.username).await {
            tracing::warn!("can't note the bot's name, for links that pair: {error}");
        }
        self.me.get_or_init(|| me);
        self.resume().await?;
        self.health.set(Phase::Ready);
        let Some(Webhook { url, secret }) = &self.webhook else {
            self.set_up::<Value>("deleteWebhook", json!({})).await?;
            tracing::info!("@{} is polling", self.me().username);
            return self.poll().await;
        };
        // With more connections, a chat's updates could overtake each other.
        let webhook = json!({ "url": url, "secret_token": secret, "allowed_updates": UPDATES, "max_connections": 1 });
        self.set_up::<Value>("setWebhook", webhook).await?;
        self.health.set(Phase::Receiving);
        tracing::info!("@{} has set its webhook", self.me().username);
        std::future::pending().await
    }

    async fn set_up<T: DeserializeOwned>(&self, method: &str, parameters: Value) -> Result<T> {
        let mut failures = 0;
        loop {
            let failure = match self.api.call(method, parameters.clone()).await {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            match failure.status {
                Some(401 | 404) if method == "getMe" => {
                    return Err(unusable(format_args!("{failure}; check `token` and `api_url`")));
                }
                Some(400) => return Err(unusable(failure)),
                _ => tracing::warn!("{failure}; trying again"),
            }
            sleep(failure.pause(failures)).await;
            failures += 1;
        }
    }

    async fn poll(self: &Arc<Self>) -> Result<()> {
        let (mut offset, mut failures) = (None, 0);
        loop {
            // A poll that succeeds says so only at its end, so the one after a failure is short.
            let patience =
                if self.health.phase() == Phase::Receiving { LONG_POLL.as_secs() } else { 0 };
            let mut wanted = json!({ "timeout": patience, "allowed_updates": UPDATES });
            if let Some(offset) = offset {
                wanted["offset"] = json!(offset);
            }
            let failure = match self.api.call::<Vec<Value>>("getUpdates", wanted).await {
                Ok(updates) => {
                    // After a quiet week ids start anew, at random, and may lie below an old offset.
                    offset = None;
                    failures = if patience > 0 { 0 } else { failures };
                    self.health.set(Phase::Receiving);
                    match self.accept_all(updates, &mut offset).await {
                        Ok(()) => continue,
                        Err(error) => crate::api::Failure {
                            why: format!("can't store an update: {error}"),
                            ..Default::default()
                        },
                    }
                }
                Err(failure) => failure,
            };
            let advice = if failure.status == Some(409) {
                "; another program is using this bot's token"
            } else {
                ""
            };
            tracing::warn!("{failure}{advice}; trying again");
            self.health.set(Phase::Ready);
            sleep(failure.pause(failures)).await;
            failures += 1;
        }
    }

    async fn accept_all(
        self: &Arc<Self>,
        updates: Vec<Value>,
        offset: &mut Option<i64>,
    ) -> Result<()> {
        for update in updates {
            let Some(id) = update["update_id"].as_i64() else { continue };
            self.accept(id, update).await?;
            *offset = Some(id.saturating_add(1));
        }
        Ok(())
    }

    /// What changes the registry has its effect here, in the order of all updates, and starts no turn.
    pub(crate) async fn accept(self: &Arc<Self>, id: i64, update: Value) -> Result<()> {
        let key = format!("update/{}/{id:020}", self.api.bot());
        if self.inbox.knows(&key).await? {
            return Ok(());
        }
        let update = Update::deserialize(update)
            .inspect_err(|error| tracing::warn!(id, "an update is passed over: {error}"))
            .unwrap_or_default();
        for MemberChange { chat, new_chat_member: new } in
            update.my_chat_member.iter().chain(&update.chat_member)
        {
            self.note_presence(chat, &new.user, new.is_present()).await?;
        }
        if let Some(press) = update.callback_query {
            self.accept_press(press).await?;
        }
        if let Some(stopped) = update.stopped_message_generation {
            self.accept_stop(stopped).await?;
        }
        let edit = update.edited_message.map(Message::into_edit);
        match update.message.or(edit) {
            Some(message) if message.is_edit && !self.versions.is_news(&message, &key).await? => {}
            Some(message) if message.is_service() => self.note_service(&message).await?,
            Some(message)
                if ["private", "group", "supergroup"].contains(&message.chat.kind.as_str()) =>
            {
                return self.accept_message(key, message).await;
            }
            _ => {}
        }
        self.inbox.mark_done(&key, None).await
    }

    async fn accept_message(self: &Arc<Self>, key: String, message: Message) -> Result<()> {
        self.versions.note(&message, key.clone()).await?;
        let is_paired = match message.person() {
            // An edit does not show that its author is still in the chat.
            Some(user) if message.is_edit => self.team.of_user(user.id).await?.is_some(),
            Some(user) => self.note_presence(&message.chat, user, true).await?,
            None => false,
        };
        let home = self
            .team
            .registry
            .get(message.chat.id)
            .await?
            .map_or(message.chat.id, |chat| chat.home);
        let lane = Lane { home, topic: message.topic() };
        // It can't wait its turn behind what it is meant to stop.
        if is_paired
            && message.command(self.me()).is_some_and(|(name, _)| name == "stop")
            && self.stop(lane).await?
        {
            return self.inbox.mark_done(&key, None).await;
        }
        if !(is_paired && message.is_for(self.me())) && self.inbox.length(lane) >= MOST_WAITING {
            tracing::warn!(%lane, "{MOST_WAITING} messages are waiting, so one that no member has put to the bot is dropped");
            return self.inbox.mark_done(&key, None).await;
        }
        self.enqueue(Item::new(key, lane, Work::Message(message.into()))).await
    }

    /// Only a private chat has drafts, and its id is that of its user.
    async fn accept_stop(&self, stopped: GenerationStopped) -> Result<()> {
        let lane = Lane { home: stopped.chat.id, topic: stopped.message_thread_id };
        if self.conversations.is_drafting(lane, stopped.draft_id)
            && self.team.of_user(stopped.chat.id).await?.is_some()
        {
            self.stop(lane).await?;
        }
        Ok(())
    }

    async fn note_service(&self, message: &Message) -> Result<()> {
        let (registry, chat) = (&self.team.registry, &message.chat);
        let arrivals = message.new_chat_members.iter().map(|user| (user, true));
        for (user, is_present) in
            arrivals.chain(message.left_chat_member.iter().map(|user| (user, false)))
        {
            self.note_presence(chat, user, is_present).await?;
        }
        match (message.migrate_to_chat_id, message.migrate_from_chat_id) {
            (Some(to), _) => registry.migrate(chat.id, to).await,
            (_, Some(from)) => registry.migrate(from, chat.id).await,
            _ if message.new_chat_title.is_some() => registry.retitle(chat).await,
            _ => Ok(()),
        }
    }

    /// Returns whether it is a member who is there.
    async fn note_presence(
        &self,
        chat: &types::Chat,
        user: &User,
        is_present: bool,
    ) -> Result<bool> {
        let registry = &self.team.registry;
        match self.team.of_user(user.id).await? {
            _ if user.id == self.me().id => registry.set_bot(chat.id, is_present).await?,
            Some(paired) if is_present && chat.kind != "channel" => {
                return registry.link(chat, user, &paired.member).await.map(|()| true);
            }
            Some(_) => registry.unlink(chat.id, user.id).await?,
            None => {}
        }
        Ok(false)
    }
}
