//! Sends messages to a chat.

use backon::BackoffBuilder;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    api::{self, ApiError, InputFile},
    bot::Bot,
    html::{self, Part},
    state::{
        conversation::ChatQueue,
        inbox::{Item, Stage, Work},
    },
};

/// The parameters that name a queue's chat, by the id that it has now, and its topic.
pub(crate) async fn address(bot: &Bot, queue: ChatQueue) -> Value {
    let chat = bot.team.registry.get(queue.chat).await.ok().flatten();
    let mut address = json!({ "chat_id": chat.map_or(queue.chat, |chat| chat.id) });
    if let Some(topic) = queue.topic {
        address["message_thread_id"] = topic.into();
    }
    address
}

/// Splits a reply into messages, and sends all but the first `sent`. The count is saved after each
/// message, so that a crash repeats at most one.
pub(crate) async fn reply(bot: &Bot, item: &mut Item, markdown: &str, sent: usize) {
    let queue = item.queue;
    let parts = html::render(&bot.api.mask_token(markdown));
    for (index, part) in parts.iter().enumerate().skip(sent) {
        let parameters = if index == 0 { reply_parameters(bot, item).await } else { json!({}) };
        if let Err(error) = send_text(bot, queue, part, parameters).await {
            tracing::warn!(%queue, "an answer can't be delivered: {error}");
            return;
        }
        if index + 1 < parts.len() {
            item.stage = Stage::Reply { markdown: markdown.into(), sent: index + 1 };
            if let Err(error) = bot.inbox.items.put(&item.key, item).await {
                tracing::warn!(%queue, "can't note how much of an answer is sent: {error}");
            }
        }
    }
}

/// The parameters that make a message in a group a reply to what was asked there.
async fn reply_parameters(bot: &Bot, item: &Item) -> Value {
    if let Work::Message(asked) = &item.work
        && asked.chat.kind != "private"
        && address(bot, item.queue).await["chat_id"] == asked.chat.id
    {
        let reply = json!({ "message_id": asked.message_id, "allow_sending_without_reply": true });
        return json!({ "reply_parameters": reply });
    }
    json!({})
}

/// Sends a part as HTML, or as plain text if Telegram refuses that. Returns the message.
pub(crate) async fn send_text(
    bot: &Bot,
    queue: ChatQueue,
    part: &Part,
    mut parameters: Value,
) -> Result<Value, ApiError> {
    // For a preview, Telegram would fetch whatever a model has been talked into linking to.
    parameters["link_preview_options"] = json!({ "is_disabled": true });
    let mut styled = parameters.clone();
    styled["text"] = json!(part.html);
    styled["parse_mode"] = "HTML".into();
    match send(bot, queue, "sendMessage", styled, None).await {
        Err(error) if error.status == Some(400) => {
            parameters["text"] = json!(part.plain);
            send(bot, queue, "sendMessage", parameters, None).await
        }
        sent => sent,
    }
}

/// Calls a method that sends a message, and tries again for as long as that may help.
pub(crate) async fn send(
    bot: &Bot,
    queue: ChatQueue,
    method: &str,
    mut parameters: Value,
    file: Option<&InputFile>,
) -> Result<Value, ApiError> {
    for (name, value) in address(bot, queue).await.as_object().into_iter().flatten() {
        parameters[name] = value.clone();
    }
    let registry = &bot.team.registry;
    let mut delays = api::backoff().build();
    let mut stuck = None;
    loop {
        let sent = match file {
            Some(file) => bot.api.upload(method, &parameters, file).await,
            None => bot.api.call(method, parameters.clone()).await,
        };
        let Err(error) = sent else { return sent };
        let chat = parameters["chat_id"].as_i64().unwrap_or_default();
        match (error.status, error.parameters.migrate_to_chat_id) {
            (_, Some(supergroup)) if supergroup != chat && chat == queue.chat => {
                if let Err(error) = registry.migrate(chat, supergroup).await {
                    tracing::warn!(%queue, "can't note that the group has moved: {error}");
                }
                parameters["chat_id"] = supergroup.into();
                // Messages have other ids in the supergroup.
                if let Some(parameters) = parameters.as_object_mut() {
                    parameters.remove("reply_parameters");
                }
            }
            (Some(status @ 400..429), _) if status != 401 => {
                if status == 403
                    && let Err(error) = registry.set_bot(chat, false).await
                {
                    tracing::warn!(%queue, "can't note that the bot is shut out: {error}");
                }
                return Err(error);
            }
            _ => {
                if error.status != Some(429) {
                    stuck.get_or_insert_with(|| bot.health.count_stuck());
                }
                tracing::warn!(%queue, "{error}; trying again");
                sleep(error.delay(delays.next())).await;
            }
        }
    }
}
