//! Asking the agent, from outside a chat, to take something up in it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use toolcell::{Error, ErrorKind, Result};
use utoipa::ToSchema;

use crate::{
    channel::Bot,
    conversation::Lane,
    inbox::{Item, Work},
};

pub(crate) const LONGEST: usize = 4000;

const KEY: &str = "request/";

/// How many requests may wait in a lane.
const MOST_WAITING: usize = 100;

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
    pub(crate) fn check_text(&self) -> Result<()> {
        match self.text.trim().is_empty() || self.text.chars().count() > LONGEST {
            true => Err(Error::new(ErrorKind::Invalid, "`text` must have 1 to 4,000 characters")),
            false => Ok(()),
        }
    }
}

/// What is needed to answer a request that comes again.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Receipt {
    /// As it was told to the requester. A `/new` that waits before it has the last word.
    session: String,
    /// A hash of the request.
    fingerprint: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Accepted {
    pub(crate) receipt: Receipt,
    pub(crate) text: String,
    pub(crate) contact: Option<String>,
    pub(crate) requester: Option<String>,
    pub(crate) act_as: bool,
}

impl Bot {
    /// `caller` is the member who makes it, unless the operator does. Returns the session's id.
    pub(crate) async fn request(
        self: &Arc<Self>,
        request: Request,
        caller: Option<&str>,
        idempotency_key: Option<&str>,
    ) -> Result<String> {
        let key = match idempotency_key {
            Some(key) => format!("{KEY}{}", blake3::hash(key.as_bytes())),
            None => format!("{KEY}{:032x}", rand::random::<u128>()),
        };
        let fingerprint = blake3::hash(json!(request).to_string().as_bytes()).to_string();
        if self.inbox.receipt(&key).await?.is_none() {
            self.accept_request(key.clone(), request, caller, fingerprint.clone()).await?;
        }
        // Another with this key may have come first, even just now.
        match self.inbox.receipt(&key).await? {
            Some(first) if first.fingerprint == fingerprint => Ok(first.session),
            _ => Err(Error::new(
                ErrorKind::Invalid,
                "this key was given to another request; use a new one",
            )),
        }
    }

    async fn accept_request(
        self: &Arc<Self>,
        key: String,
        request: Request,
        caller: Option<&str>,
        fingerprint: String,
    ) -> Result<()> {
        let (lane, requester) = self.check_request(&request, caller).await?;
        if self.inbox.waiting(lane).iter().filter(|key| key.starts_with(KEY)).count()
            >= MOST_WAITING
        {
            return Err(Error::new(
                ErrorKind::Busy,
                format!("{MOST_WAITING} requests are waiting in that chat; try again later"),
            ));
        }
        let (session, Request { text, contact, act_as, .. }) =
            (self.session_of(lane).await?.id().to_owned(), request);
        let accepted = Accepted {
            receipt: Receipt { session, fingerprint },
            text,
            contact,
            requester,
            act_as,
        };
        self.enqueue(Item::new(key, lane, Work::Request(accepted))).await
    }

    /// A member reaches the chats that they are in, and others' private chats with no rights there.
    async fn check_request(
        &self,
        request: &Request,
        caller: Option<&str>,
    ) -> Result<(Lane, Option<String>)> {
        let (invalid, denied) = (
            |why: String| Error::new(ErrorKind::Invalid, why),
            |why: String| Error::new(ErrorKind::Denied, why),
        );
        request.check_text()?;
        let requester = request.requester.as_deref().or(caller);
        match requester {
            Some(name) if caller.is_some_and(|caller| caller != name) => {
                return Err(denied("a member can ask only in their own name".into()));
            }
            Some(name) if self.team.standing(name).await?.is_none() => {
                return Err(invalid(format!("the requester `{name:.128}` is not a member")));
            }
            None if request.act_as => return Err(invalid("`act_as` needs a `requester`".into())),
            _ => {}
        }
        let contact = match &request.contact {
            Some(name) => Some(self.team.member(name).await?.ok_or_else(|| {
                invalid(format!("the contact `{name:.128}` is not a paired member"))
            })?),
            None => None,
        };
        let id = request
            .chat_id
            .or(contact.map(|contact| contact.user_id))
            .ok_or_else(|| invalid("give a `chat_id` or a `contact`".into()))?;
        let is_in = |chat: &crate::registry::Chat| caller.is_none_or(|caller| chat.has(caller));
        let chat =
            self.team.registry.get(id).await?.filter(|chat| chat.is_private() || is_in(chat));
        let chat = chat.ok_or_else(|| {
            invalid(format!(
                "there is no chat {id} to ask in; a member must have written there first"
            ))
        })?;
        match () {
            _ if !chat.has_bot => Err(invalid(format!(
                "the bot has been removed from the chat {id}, or blocked there"
            ))),
            _ if request.act_as && !is_in(&chat) => {
                Err(denied("`act_as` is only for a chat that the requester is in".into()))
            }
            _ if request.topic_id.is_some_and(|topic| topic <= 0 || !chat.may_have_topics()) => {
                Err(invalid(format!("the chat {id} has no such topic")))
            }
            _ => {
                Ok((Lane { home: chat.home, topic: request.topic_id }, requester.map(String::from)))
            }
        }
    }
}
