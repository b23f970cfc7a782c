//! Sending to a chat.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use crate::{
    channel::Bot,
    html::{self, Part},
    inbox::{Item, Stage, Work},
};

/// Telegram shows it for five seconds.
const TYPING: Duration = Duration::from_secs(4);

impl Bot {
    /// The chat, by the id that it has now, and the topic.
    async fn address(&self, item: &Item) -> Value {
        let chat = self.team.registry.get(item.lane.home).await.ok().flatten();
        let mut address = json!({ "chat_id": chat.map_or(item.lane.home, |chat| chat.id) });
        if let Some(topic) = item.lane.topic {
            address["message_thread_id"] = topic.into();
        }
        address
    }

    /// Shows that the bot is at work. It ends no earlier than the last sign of that has arrived,
    /// which would otherwise linger after the answer.
    pub(crate) async fn typing<T>(&self, item: &Item, work: impl Future<Output = T>) -> T {
        let is_done = Notify::new();
        let work = async { (work.await, is_done.notify_one()).0 };
        let show = async {
            let mut action = self.address(item).await;
            action["action"] = "typing".into();
            loop {
                let shown = timeout(
                    Duration::from_secs(1),
                    self.api.call::<Value>("sendChatAction", action.clone()),
                )
                .await;
                let pause = shown
                    .ok()
                    .and_then(Result::err)
                    .map_or(TYPING, |failure| failure.pause(0).max(TYPING));
                if timeout(pause, is_done.notified()).await.is_ok() {
                    return;
                }
            }
        };
        tokio::join!(work, show).0
    }

    /// Sends the parts from `sent` on, and notes each but the last.
    pub(crate) async fn deliver(&self, item: &mut Item, markdown: &str, sent: usize) -> Stage {
        let parts = html::render(&self.api.masked(markdown));
        for (index, part) in parts.iter().enumerate().skip(sent) {
            if !self.send(item, part, index == 0).await {
                break;
            }
            if index + 1 < parts.len() {
                item.stage = Stage::Reply { markdown: markdown.into(), sent: index + 1 };
                if let Err(error) = self.inbox.items.put(&item.key, item).await {
                    tracing::warn!(lane = %item.lane, "can't note how much of an answer is sent: {error}");
                }
            }
        }
        Stage::Done
    }

    /// For what need not outlast a crash.
    pub(crate) async fn say(&self, item: &Item, markdown: &str) {
        for part in html::render(markdown) {
            self.send(item, &part, false).await;
        }
    }

    /// Tries for as long as that may help. Returns whether the part has arrived.
    async fn send(&self, item: &Item, part: &Part, is_reply: bool) -> bool {
        let (mut to, mut is_plain, mut failures) = (self.address(item).await, false, 0);
        let mut stuck = None;
        loop {
            let mut message = to.clone();
            message["text"] = json!(if is_plain { &part.plain } else { &part.html });
            // Telegram would fetch whatever a model has been talked into linking to.
            message["link_preview_options"] = json!({ "is_disabled": true });
            if !is_plain {
                message["parse_mode"] = "HTML".into();
            }
            if let Work::Message(asked) = &item.work
                && is_reply
                && asked.chat.kind != "private"
                && to["chat_id"] == asked.chat.id
            {
                message["reply_parameters"] =
                    json!({ "message_id": asked.message_id, "allow_sending_without_reply": true });
            }
            let Err(failure) = self.api.call::<Value>("sendMessage", message).await else {
                return true;
            };
            let (chat, registry) =
                (to["chat_id"].as_i64().unwrap_or_default(), &self.team.registry);
            match (failure.status, failure.parameters.migrate_to_chat_id) {
                (_, Some(new)) if new != chat && chat == item.lane.home => {
                    drop(registry.migrate(chat, new).await);
                    to["chat_id"] = new.into();
                }
                (Some(400), _) if !is_plain => is_plain = true,
                (Some(status @ 400..429), _) if status != 401 => {
                    tracing::warn!(lane = %item.lane, "an answer can't be delivered: {failure}");
                    if failure.status == Some(403) {
                        drop(registry.set_bot(chat, false).await);
                    }
                    return false;
                }
                _ => {
                    if failure.status != Some(429) {
                        stuck.get_or_insert_with(|| self.health.stuck());
                    }
                    tracing::warn!(lane = %item.lane, "{failure}; trying again");
                    sleep(failure.pause(failures)).await;
                    failures += 1;
                }
            }
        }
    }
}
