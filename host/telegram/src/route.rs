//! Decides what becomes of a message: the reply to a command, a turn, or context for a later turn.

use std::time::Duration;

use serde_json::json;
use tokio::time::timeout;
use toolcell::{Error, ErrorKind, Result};

use crate::{
    api::{message::Message, types::User},
    bot::Bot,
    config::ROUTER,
    gather, prompt,
    state::inbox::{Item, Stage, Work},
    team::{Paired, Redeemed},
    turn,
};

const ROUTER_TIMEOUT: Duration = Duration::from_secs(10);

/// How many of the earlier messages the router is shown.
const ROUTER_CONTEXT: usize = 10;

const HOW_TO_PAIR: &str = "I work only for people who are paired with me. Ask whoever runs me for the link that \
                           `toolcell telegram pair NAME` prints, or send me its code in a private chat as `/start CODE`.";

const HELP: &str = "Write to me, and send me files or voice messages. In a group, mention me or reply to me.\n\n\
                    /new starts a new conversation, with the same files.\n/stop ends what I am doing.";

pub(crate) async fn route(bot: &Bot, item: &mut Item) -> Result<Stage> {
    let message = match item.work.clone() {
        Work::Message(message) => *message,
        Work::Request(request) => return turn::for_request(bot, item.queue, request).await,
    };
    let Some(message) = gather::newest_version(bot, item, message).await? else {
        return Ok(Stage::Done);
    };
    let paired = match message.person() {
        Some(user) => bot.team.paired_with(user.id).await?,
        None => None,
    };
    if let Some(stage) = run_command(bot, item, &message, paired.is_some()).await? {
        return Ok(stage);
    }
    if paired.is_some() {
        bot.team.registry.refresh(&bot.api, message.chat.id).await;
    }
    let messages = gather::gather(bot, item, message).await?;
    let is_addressed = messages.iter().any(|message| message.is_for(bot.me()));
    match (&paired, messages[0].person()) {
        (Some(paired), _) if is_addressed || should_answer(bot, item, &messages, paired).await => {
            turn::for_messages(bot, item, &messages, paired).await
        }
        (None, Some(user)) if is_addressed => tell_how_to_pair(bot, user).await,
        _ => {
            observe(bot, item, &messages, paired.as_ref()).await;
            Ok(Stage::Done)
        }
    }
}

/// Returns `None` unless the message is one of the bot's commands, sent by a person.
async fn run_command(
    bot: &Bot,
    item: &Item,
    message: &Message,
    is_paired: bool,
) -> Result<Option<Stage>> {
    let Some(user) = message.person() else { return Ok(None) };
    let Some((name, argument)) = message.command(bot.me()) else { return Ok(None) };
    Ok(Some(match name.as_str() {
        "start" if !argument.is_empty() => pair(bot, message, user, argument, &item.key).await?,
        "start" | "help" | "new" | "stop" if !is_paired => tell_how_to_pair(bot, user).await?,
        "start" | "help" => Stage::reply(HELP),
        // A `/stop` that finds a turn takes effect on arrival, and never gets here.
        "stop" => Stage::reply("I was not doing anything."),
        "new" => {
            bot.conversations.reset(item.queue).await?;
            Stage::reply("This is a new conversation. The files are as they were.")
        }
        _ => return Ok(None),
    }))
}

async fn pair(bot: &Bot, message: &Message, user: &User, code: &str, key: &str) -> Result<Stage> {
    Ok(match bot.team.redeem(code, user.id, key).await? {
        Redeemed::As(member) => {
            tracing::info!(member, user = user.id, "paired");
            bot.team.registry.link(&message.chat, user, &member).await?;
            Stage::reply(format!("You are paired as `{member}`.\n\n{HELP}"))
        }
        Redeemed::Wrong => {
            tracing::warn!(user = user.id, "a wrong pairing code");
            Stage::reply("That code is wrong, used or expired. Ask for a new one.")
        }
        Redeemed::TooOften { is_first: true } => {
            Stage::reply("That was too many wrong codes. Try again in 15 minutes.")
        }
        Redeemed::TooOften { is_first: false } => Stage::Done,
    })
}

/// A stranger gets this reply only a few times in a row, so that nobody can make the bot flood a chat.
async fn tell_how_to_pair(bot: &Bot, user: &User) -> Result<Stage> {
    let excess = bot.team.count_attempt("stranger", user.id).await?;
    Ok(if excess == 0 { Stage::reply(HOW_TO_PAIR) } else { Stage::Done })
}

/// Keeps messages as context. Nobody has asked for anything, so a failure is only logged.
async fn observe(bot: &Bot, item: &Item, messages: &[Message], paired: Option<&Paired>) {
    let shown = prompt::observed(messages, paired);
    let key = messages[0].key();
    let kept = bot.conversations.observe(item.queue, &key, shown, bot.settings.observe).await;
    if let Err(error) = kept {
        tracing::warn!(queue = %item.queue, "can't keep a message as context: {error}");
    }
}

/// Whether one of the next messages is for the bot, and will have this one as its context.
async fn is_followed_by_question(bot: &Bot, item: &Item) -> bool {
    for key in bot.inbox.waiting(item.queue).iter().take(bot.settings.observe) {
        if let Ok(Some((next, _))) = bot.inbox.message(key).await
            && next.is_for(bot.me())
            && let Ok(Some(_)) = bot.team.paired_with(next.from.id).await
        {
            return true;
        }
    }
    false
}

/// Asks `router_model` whether the agent should answer a message that does not address it.
async fn should_answer(bot: &Bot, item: &Item, messages: &[Message], paired: &Paired) -> bool {
    let Some(model) = &bot.settings.router_model else { return false };
    if messages[0].is_change_of_state() || is_followed_by_question(bot, item).await {
        return false;
    }
    let id = format!("{}-router", item.queue);
    // A crash may have left a session of this id.
    remove_session(bot, &id).await;
    let asked = timeout(ROUTER_TIMEOUT, ask_router(bot, item, messages, paired, &id, model)).await;
    remove_session(bot, &id).await;
    match asked.unwrap_or_else(|_| Err(Error::new(ErrorKind::Timeout, "it took too long"))) {
        Ok(answer) => {
            answer.trim_matches(|c: char| !c.is_alphanumeric()).eq_ignore_ascii_case("answer")
        }
        Err(error) => {
            tracing::warn!(
                queue = %item.queue,
                "`router_model` has failed, so the message is observed: {error}"
            );
            false
        }
    }
}

async fn ask_router(
    bot: &Bot,
    item: &Item,
    messages: &[Message],
    paired: &Paired,
    session_id: &str,
    model: &str,
) -> Result<String> {
    let chat = bot.team.registry.get(item.queue.chat).await?;
    let mut before = bot.conversations.observed(item.queue).await?;
    before.drain(..before.len().saturating_sub(ROUTER_CONTEXT));
    let question = json!({
        "chat": chat.map(|chat| chat.for_model()),
        "before": before,
        "message": prompt::observed(messages, Some(paired)),
    });
    let session = bot.sessions.session(ROUTER).id(session_id).create().await?;
    let outcome = session.run().model(model).message(question.to_string()).await?;
    outcome.message.ok_or_else(|| Error::new(ErrorKind::Model, outcome.error.unwrap_or_default()))
}

async fn remove_session(bot: &Bot, id: &str) {
    if let Ok(session) = bot.sessions.get(id).await
        && let Err(error) = session.remove().await
    {
        tracing::warn!("can't remove the session `{id}`: {error}");
    }
}
