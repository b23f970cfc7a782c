//! Sending to a chat.

use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    api::{Failure, InputFile},
    channel::Bot,
    conversation::Lane,
    html::{self, Part},
    inbox::{Item, Stage, Work},
};

impl Bot {
    /// The chat, by the id that it has now, and the topic.
    pub(crate) async fn address(&self, lane: Lane) -> Value {
        let chat = self.team.registry.get(lane.home).await.ok().flatten();
        let mut address = json!({ "chat_id": chat.map_or(lane.home, |chat| chat.id) });
        if let Some(topic) = lane.topic {
            address["message_thread_id"] = topic.into();
        }
        address
    }

    /// Sends the parts from `sent` on, and notes each but the last.
    pub(crate) async fn deliver(&self, item: &mut Item, markdown: &str, sent: usize) -> Stage {
        let parts = html::render(&self.api.masked(markdown));
        for (index, part) in parts.iter().enumerate().skip(sent) {
            let reply = if index == 0 { self.reply_to(item).await } else { json!({}) };
            if let Err(failure) = self.send_text(item.lane, part, reply).await {
                tracing::warn!(lane = %item.lane, "an answer can't be delivered: {failure}");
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

    /// The parameters that make a message in a group a reply to what was asked there.
    async fn reply_to(&self, item: &Item) -> Value {
        match &item.work {
            Work::Message(asked)
                if asked.chat.kind != "private"
                    && self.address(item.lane).await["chat_id"] == asked.chat.id =>
            {
                json!({ "reply_parameters": { "message_id": asked.message_id, "allow_sending_without_reply": true } })
            }
            _ => json!({}),
        }
    }

    /// Sends a part with further `parameters`: as HTML, or else as plain text. Returns the message.
    pub(crate) async fn send_text(
        &self,
        lane: Lane,
        part: &Part,
        mut parameters: Value,
    ) -> Result<Value, Failure> {
        // Telegram would fetch whatever a model has been talked into linking to.
        parameters["link_preview_options"] = json!({ "is_disabled": true });
        let mut styled = parameters.clone();
        styled["text"] = json!(part.html);
        styled["parse_mode"] = "HTML".into();
        match self.send(lane, "sendMessage", styled, None).await {
            Err(failure) if failure.status == Some(400) => {
                parameters["text"] = json!(part.plain);
                self.send(lane, "sendMessage", parameters, None).await
            }
            sent => sent,
        }
    }

    /// Calls a method that sends a message, and tries again for as long as that may help.
    pub(crate) async fn send(
        &self,
        lane: Lane,
        method: &str,
        mut parameters: Value,
        file: Option<&InputFile>,
    ) -> Result<Value, Failure> {
        for (name, value) in self.address(lane).await.as_object().into_iter().flatten() {
            parameters[name] = value.clone();
        }
        let registry = &self.team.registry;
        let mut failures = 0;
        let mut stuck = None;
        loop {
            let sent = match file {
                Some(file) => self.api.upload(method, &parameters, file).await,
                None => self.api.call(method, parameters.clone()).await,
            };
            let Err(failure) = sent else { return sent };
            let chat = parameters["chat_id"].as_i64().unwrap_or_default();
            match (failure.status, failure.parameters.migrate_to_chat_id) {
                (_, Some(new)) if new != chat && chat == lane.home => {
                    if let Err(error) = registry.migrate(chat, new).await {
                        tracing::warn!(%lane, "can't note that the group has moved: {error}");
                    }
                    parameters["chat_id"] = new.into();
                    // Messages have other ids in the supergroup.
                    if let Some(parameters) = parameters.as_object_mut() {
                        parameters.remove("reply_parameters");
                    }
                }
                (Some(status @ 400..429), _) if status != 401 => {
                    if status == 403
                        && let Err(error) = registry.set_bot(chat, false).await
                    {
                        tracing::warn!(%lane, "can't note that the bot is shut out: {error}");
                    }
                    return Err(failure);
                }
                _ => {
                    if failure.status != Some(429) {
                        stuck.get_or_insert_with(|| self.health.stuck());
                    }
                    tracing::warn!(%lane, "{failure}; trying again");
                    sleep(failure.pause(failures)).await;
                    failures += 1;
                }
            }
        }
    }
}
