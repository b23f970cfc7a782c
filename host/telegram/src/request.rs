//! Asking the agent, from outside a chat, to take something up in it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use toolcell::{Error, ErrorKind, Result};
use toolcell_server::Identity;
use utoipa::ToSchema;

use crate::{
    bot::Bot,
    session,
    state::{
        conversation::ChatQueue,
        inbox::{Item, QueuedRequest, Receipt, Work},
    },
    worker,
};

/// The tool with which the agent makes a request. A token needs the right to call it too.
pub(crate) const REQUEST_TOOL: &str = "telegram_request";

/// The most characters of a request's text.
pub(crate) const MAX_TEXT: usize = 4000;

/// What the key of a request's item starts with.
const KEY_PREFIX: &str = "request/";

/// How many requests may wait in a queue.
const MAX_WAITING: usize = 100;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = TelegramRequest)]
pub(crate) struct Request {
    /// What to take up, in at most 4,000 characters. The agent gets it, and the chat does not.
    text: String,
    /// A chat of the registry. Default: the private one of `contact`.
    chat_id: Option<i64>,
    /// In a forum.
    topic_id: Option<i64>,
    /// The member to address.
    contact: Option<String>,
    /// The member who asks, whose roles choose the model. Default: the token's.
    requester: Option<String>,
    /// Whether the turn has the requester's rights, and not those of no member.
    #[serde(default)]
    act_as: bool,
}

impl Request {
    /// Checks a token's rights. A request that the agent makes is checked as a call of its tool instead.
    pub(crate) fn authorize(&self, caller: &Identity) -> Result<()> {
        let Some(member) = caller.member() else { return Ok(()) };
        let name = member.name();
        if !member.may_call(REQUEST_TOOL) {
            return Err(denied(format!("the member `{name}` may not call `{REQUEST_TOOL}`")));
        }
        // The turn would get the rights of the user's Telegram roles, which may exceed the member's.
        if self.act_as && Some(name) != caller.user() {
            return Err(denied("`act_as` needs a token whose user and member have the same name"));
        }
        Ok(())
    }

    pub(crate) fn check_text(&self) -> Result<()> {
        if self.text.trim().is_empty() || self.text.chars().count() > MAX_TEXT {
            return Err(invalid("`text` must have 1 to 4,000 characters"));
        }
        Ok(())
    }
}

/// Queues a request, and returns the id of the chat's session. `caller` is the member who makes the
/// request, or `None` for the operator.
pub(crate) async fn submit(
    bot: &Arc<Bot>,
    request: Request,
    caller: Option<&str>,
    idempotency_key: Option<&str>,
) -> Result<String> {
    let key = match idempotency_key {
        Some(key) => format!("{KEY_PREFIX}{}", blake3::hash(key.as_bytes())),
        None => format!("{KEY_PREFIX}{:032x}", rand::random::<u128>()),
    };
    let fingerprint = blake3::hash(json!(request).to_string().as_bytes()).to_string();
    if bot.inbox.receipt(&key).await?.is_none() {
        accept(bot, key.clone(), request, caller, fingerprint.clone()).await?;
    }
    // Another request with this key may have been stored first, even just now.
    match bot.inbox.receipt(&key).await? {
        Some(first) if first.fingerprint == fingerprint => Ok(first.session),
        _ => Err(invalid("this key was given to another request; use a new one")),
    }
}

async fn accept(
    bot: &Arc<Bot>,
    key: String,
    request: Request,
    caller: Option<&str>,
    fingerprint: String,
) -> Result<()> {
    request.check_text()?;
    let requester = find_requester(bot, &request, caller).await?;
    let queue = find_queue(bot, &request, caller).await?;
    let waiting = bot.inbox.waiting(queue);
    if waiting.iter().filter(|key| key.starts_with(KEY_PREFIX)).count() >= MAX_WAITING {
        return Err(Error::new(
            ErrorKind::Busy,
            format!("{MAX_WAITING} requests are waiting in that chat; try again later"),
        ));
    }
    let session = session::current(bot, queue).await?.id().to_owned();
    let queued = QueuedRequest {
        receipt: Receipt { session, fingerprint },
        text: request.text,
        contact: request.contact,
        requester,
        act_as: request.act_as,
    };
    worker::enqueue(bot, Item::new(key, queue, Work::Request(queued))).await
}

async fn find_requester(
    bot: &Bot,
    request: &Request,
    caller: Option<&str>,
) -> Result<Option<String>> {
    let Some(name) = request.requester.as_deref().or(caller) else {
        if request.act_as {
            return Err(invalid("`act_as` needs a `requester`"));
        }
        return Ok(None);
    };
    if caller.is_some_and(|caller| caller != name) {
        return Err(denied("a member can ask only in their own name"));
    }
    if bot.team.role_of(name).await?.is_none() {
        return Err(invalid(format!("the requester `{name:.128}` is not a member")));
    }
    Ok(Some(name.into()))
}

/// A member reaches the chats that they are in. They also reach other members' private chats, but
/// the turn there does not have their rights.
async fn find_queue(bot: &Bot, request: &Request, caller: Option<&str>) -> Result<ChatQueue> {
    let mut id = request.chat_id;
    if let Some(name) = &request.contact {
        let Some(contact) = bot.team.member(name).await? else {
            return Err(invalid(format!("the contact `{name:.128}` is not a paired member")));
        };
        id.get_or_insert(contact.user_id);
    }
    let id = id.ok_or_else(|| invalid("give a `chat_id` or a `contact`"))?;
    let chat = bot.team.registry.get(id).await?;
    let has_caller =
        chat.as_ref().is_some_and(|chat| caller.is_none_or(|caller| chat.has_member(caller)));
    let Some(chat) = chat.filter(|chat| chat.is_private() || has_caller) else {
        return Err(invalid(format!(
            "there is no chat {id} to ask in; a member must have written there first"
        )));
    };
    if !chat.has_bot {
        return Err(invalid(format!(
            "the bot has been removed from the chat {id}, or blocked there"
        )));
    }
    if request.act_as && !has_caller {
        return Err(denied("`act_as` is only for a chat that the requester is in"));
    }
    if request.topic_id.is_some_and(|topic| topic <= 0 || !chat.may_have_topics()) {
        return Err(invalid(format!("the chat {id} has no such topic")));
    }
    Ok(ChatQueue { chat: chat.first_id, topic: request.topic_id })
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Invalid, message.into())
}

fn denied(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Denied, message.into())
}
