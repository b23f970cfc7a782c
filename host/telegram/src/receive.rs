//! Receives updates, by polling or from the webhook. Telegram is told that an update has arrived only
//! once it is in the inbox, or has had its effect.

use std::sync::Arc;

use backon::{BackoffBuilder, Retryable};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::time::sleep;
use toolcell::Result;

use crate::{
    api::{
        self, ApiError, LONG_POLL,
        message::Message,
        types::{self, GenerationStopped, UPDATE_KINDS, Update, User},
    },
    approvals,
    bot::Bot,
    config::config_error,
    health::Phase,
    session,
    state::{
        conversation::ChatQueue,
        inbox::{Item, Work},
    },
    worker,
};

/// Once a queue is this long, it takes only the messages that a member puts to the bot.
const MAX_WAITING: usize = 1000;

/// Ends only if the config is wrong.
pub(crate) async fn run(bot: &Arc<Bot>) -> Result<()> {
    let me: User = call_to_set_up(bot, "getMe", json!({})).await?;
    if me.can_read_all_group_messages == Some(false) {
        tracing::warn!(
            "in groups where it is no administrator, the bot gets only commands and replies; for mentions too, turn its privacy mode off with @BotFather"
        );
    }
    if let Err(error) = bot.team.remember_bot(&me.username).await {
        tracing::warn!("can't note the bot's name, for links that pair: {error}");
    }
    bot.account.get_or_init(|| me);
    worker::resume(bot).await?;
    bot.health.set(Phase::Ready);
    let Some(webhook) = &bot.webhook else {
        call_to_set_up::<Value>(bot, "deleteWebhook", json!({})).await?;
        tracing::info!("@{} is polling", bot.me().username);
        return poll(bot).await;
    };
    let parameters = json!({
        "url": webhook.url,
        "secret_token": webhook.secret,
        "allowed_updates": UPDATE_KINDS,
        // With more connections, a chat's updates could overtake each other.
        "max_connections": 1,
    });
    call_to_set_up::<Value>(bot, "setWebhook", parameters).await?;
    bot.health.set(Phase::Receiving);
    tracing::info!("@{} has set its webhook", bot.me().username);
    std::future::pending().await
}

/// Calls a method until it succeeds, or until Telegram's answer shows that the config is wrong.
async fn call_to_set_up<T: DeserializeOwned>(
    bot: &Bot,
    method: &str,
    parameters: Value,
) -> Result<T> {
    let is_bad_token =
        |error: &ApiError| method == "getMe" && matches!(error.status, Some(401 | 404));
    let answer = (|| bot.api.call(method, parameters.clone()))
        .retry(api::backoff())
        .when(|error| !is_bad_token(error) && error.status != Some(400))
        .adjust(|error, delay| Some(error.delay(delay)))
        .notify(|error, _| tracing::warn!("{error}; trying again"))
        .await;
    answer.map_err(|error| {
        if is_bad_token(&error) {
            config_error(format_args!("{error}; check `token` and `api_url`"))
        } else {
            config_error(error)
        }
    })
}

async fn poll(bot: &Arc<Bot>) -> Result<()> {
    let mut offset = None;
    let mut delays = api::backoff().build();
    loop {
        // A long poll shows that it works only when it ends, so the poll after a failure is short.
        let is_long = bot.health.phase() == Phase::Receiving;
        let seconds = if is_long { LONG_POLL.as_secs() } else { 0 };
        let mut parameters = json!({ "timeout": seconds, "allowed_updates": UPDATE_KINDS });
        if let Some(offset) = offset {
            parameters["offset"] = json!(offset);
        }
        let error = match bot.api.call::<Vec<Value>>("getUpdates", parameters).await {
            Ok(updates) => {
                // After a quiet week, ids start anew at random, and may lie below an old offset.
                offset = None;
                if is_long {
                    delays = api::backoff().build();
                }
                bot.health.set(Phase::Receiving);
                let Err(error) = accept_all(bot, updates, &mut offset).await else { continue };
                ApiError {
                    message: format!("can't store an update: {error}"),
                    ..Default::default()
                }
            }
            Err(error) => error,
        };
        let advice = match error.status {
            Some(409) => "; another program is using this bot's token",
            _ => "",
        };
        tracing::warn!("{error}{advice}; trying again");
        bot.health.set(Phase::Ready);
        sleep(error.delay(delays.next())).await;
    }
}

/// Moves `offset` past each update that has been accepted.
async fn accept_all(bot: &Arc<Bot>, updates: Vec<Value>, offset: &mut Option<i64>) -> Result<()> {
    for update in updates {
        let Some(id) = update["update_id"].as_i64() else { continue };
        accept(bot, id, update).await?;
        *offset = Some(id.saturating_add(1));
    }
    Ok(())
}

/// Queues a message. Any other update takes effect here, in the order of all updates.
pub(crate) async fn accept(bot: &Arc<Bot>, id: i64, update: Value) -> Result<()> {
    let key = format!("update/{}/{id:020}", bot.api.bot_id());
    if bot.inbox.contains(&key).await? {
        return Ok(());
    }
    let update = Update::deserialize(update)
        .inspect_err(|error| tracing::warn!(id, "an update is passed over: {error}"))
        .unwrap_or_default();
    for change in update.my_chat_member.iter().chain(&update.chat_member) {
        let member = &change.new_chat_member;
        record_presence(bot, &change.chat, &member.user, member.is_present()).await?;
    }
    if let Some(press) = update.callback_query {
        approvals::accept_press(bot, press).await?;
    }
    if let Some(stopped) = update.stopped_message_generation {
        accept_stop(bot, stopped).await?;
    }
    let edit = update.edited_message.map(Message::into_edit);
    match update.message.or(edit) {
        Some(message) if message.is_edit && !bot.versions.is_real_edit(&message, &key).await? => {}
        Some(message) if message.is_service() => accept_service_message(bot, &message).await?,
        Some(message) if matches!(&*message.chat.kind, "private" | "group" | "supergroup") => {
            return accept_message(bot, key, message).await;
        }
        _ => {}
    }
    bot.inbox.mark_done(&key, None).await
}

async fn accept_message(bot: &Arc<Bot>, key: String, message: Message) -> Result<()> {
    bot.versions.record(&message, key.clone()).await?;
    let is_paired = match message.person() {
        // An edit does not show that its author is still in the chat.
        Some(user) if message.is_edit => bot.team.paired_with(user.id).await?.is_some(),
        Some(user) => record_presence(bot, &message.chat, user, true).await?,
        None => false,
    };
    let entry = bot.team.registry.get(message.chat.id).await?;
    let chat = entry.map_or(message.chat.id, |entry| entry.first_id);
    let queue = ChatQueue { chat, topic: message.topic() };
    // A `/stop` can't wait in the queue, behind the turn that it is meant to stop.
    let is_stop = message.command(bot.me()).is_some_and(|(name, _)| name == "stop");
    if is_paired && is_stop && session::stop(bot, queue).await? {
        return bot.inbox.mark_done(&key, None).await;
    }
    let needs_answer = is_paired && message.is_for(bot.me());
    if !needs_answer && bot.inbox.count_waiting(queue) >= MAX_WAITING {
        tracing::warn!(
            %queue,
            "{MAX_WAITING} messages are waiting, so one that no member has put to the bot is dropped"
        );
        return bot.inbox.mark_done(&key, None).await;
    }
    worker::enqueue(bot, Item::new(key, queue, Work::Message(message.into()))).await
}

/// Handles a press on a draft's stop button. Only a private chat has drafts, and its id is its user's.
async fn accept_stop(bot: &Bot, stopped: GenerationStopped) -> Result<()> {
    let queue = ChatQueue { chat: stopped.chat.id, topic: stopped.message_thread_id };
    if bot.conversations.is_drafting(queue, stopped.draft_id)
        && bot.team.paired_with(stopped.chat.id).await?.is_some()
    {
        session::stop(bot, queue).await?;
    }
    Ok(())
}

async fn accept_service_message(bot: &Bot, message: &Message) -> Result<()> {
    let registry = &bot.team.registry;
    let chat = &message.chat;
    for user in &message.new_chat_members {
        record_presence(bot, chat, user, true).await?;
    }
    if let Some(user) = &message.left_chat_member {
        record_presence(bot, chat, user, false).await?;
    }
    match (message.migrate_to_chat_id, message.migrate_from_chat_id) {
        (Some(to), _) => registry.migrate(chat.id, to).await,
        (_, Some(from)) => registry.migrate(from, chat.id).await,
        _ if message.new_chat_title.is_some() => registry.retitle(chat).await,
        _ => Ok(()),
    }
}

/// Records that the bot or a member is in a chat, or has left it. Returns true for a member who is there.
async fn record_presence(
    bot: &Bot,
    chat: &types::Chat,
    user: &User,
    is_present: bool,
) -> Result<bool> {
    let registry = &bot.team.registry;
    if user.id == bot.me().id {
        registry.set_bot(chat.id, is_present).await?;
        return Ok(false);
    }
    let Some(paired) = bot.team.paired_with(user.id).await? else { return Ok(false) };
    if is_present && chat.kind != "channel" {
        registry.link(chat, user, &paired.member).await?;
        return Ok(true);
    }
    registry.unlink(chat.id, user.id).await?;
    Ok(false)
}
