//! Chooses which of the earlier answers' reasoning goes back to a provider.
//!
//! Reasoning is signed or encrypted, and only the server that wrote it can read it. Claude also
//! binds each thinking block to its *prefix*: the system prompt, the tools and all that was sent
//! before it. It refuses a request in which a block's prefix has changed, as it does when turns
//! are compacted, an image expires, or a member with other tools speaks.
//!
//! So an answer keeps its [`Provenance`], and its reasoning is left out of a request that it does
//! not fit. The next answer is bound to the request as it was sent, and so fits those after it.

use std::{borrow::Cow, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Api, anthropic};
use crate::{Answer, Message, Part, Request};

/// The `api` of the opaque part that holds a provenance.
const PROVENANCE: &str = "provenance";

/// The request that an answer was made for.
#[derive(Serialize, Deserialize)]
pub(super) struct Provenance {
    /// The endpoint's id.
    server: String,
    /// A hash of the request's system prompt, tools and messages, if the model binds to them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    prefix: Option<String>,
    /// Whether the server has refused the reasoning of earlier answers, which stays out for good.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    drops_earlier: bool,
}

impl Provenance {
    pub(super) fn new(server: &str, drops_earlier: bool) -> Self {
        Self { server: server.into(), prefix: None, drops_earlier }
    }

    fn of(message: &Message) -> Option<Self> {
        message.parts.iter().rev().find_map(|part| match part {
            Part::Opaque { api, value } if api == PROVENANCE => Self::deserialize(value).ok(),
            _ => None,
        })
    }

    pub(super) fn attach_to(self, answer: &mut Answer) {
        if self.drops_earlier || answer.parts.iter().any(has_reasoning) {
            answer.parts.push(Part::Opaque { api: PROVENANCE.into(), value: json!(self) });
        }
    }
}

/// Takes the reasoning that does not fit `next` out of `messages`, and returns `next` with its prefix.
pub(super) fn select(
    messages: &mut Cow<'_, [Arc<Message>]>,
    request: &Request,
    next: Provenance,
    binds_prefix: bool,
) -> Provenance {
    let drops_earlier = |message: &Arc<Message>| {
        Provenance::of(message).is_some_and(|own| own.drops_earlier && own.server == next.server)
    };
    let first_kept = if next.drops_earlier {
        messages.len()
    } else {
        messages.iter().rposition(drops_earlier).unwrap_or(0)
    };
    let mut prefix = binds_prefix.then(|| Prefix::new(request));
    for index in 0..messages.len() {
        let fits = |message: &Message| match Provenance::of(message) {
            Some(own) => {
                own.server == next.server && own.prefix == prefix.as_ref().map(Prefix::hash)
            }
            None => !binds_prefix,
        };
        let message = &messages[index];
        if message.parts.iter().any(has_reasoning) && (index < first_kept || !fits(message)) {
            drop_reasoning(Arc::make_mut(&mut messages.to_mut()[index]));
        }
        if let Some(prefix) = &mut prefix {
            prefix.add(&messages[index]);
        }
    }
    Provenance { prefix: prefix.as_ref().map(Prefix::hash), ..next }
}

/// Gemini signs its reasoning in a field of a call.
fn has_reasoning(part: &Part) -> bool {
    match part {
        Part::Opaque { api, value } => match Api::from_name(api) {
            Some(Api::Anthropic) => anthropic::is_thinking(value),
            Some(Api::Chat | Api::Responses) => true,
            None => false,
        },
        Part::Call(call) => !call.extra.is_empty(),
        _ => false,
    }
}

fn drop_reasoning(message: &mut Message) {
    for part in &mut message.parts {
        if let Part::Call(call) = part {
            call.extra.clear();
        }
    }
    message.parts.retain(|part| !has_reasoning(part));
}

/// A running hash of a request.
struct Prefix(blake3::Hasher);

impl Prefix {
    fn new(request: &Request) -> Self {
        let mut prefix = Self(blake3::Hasher::new());
        prefix.add(&request.system);
        for tool in &request.tools {
            prefix.add(&(tool.name(), tool.description(), tool.input_schema()));
        }
        prefix
    }

    fn add(&mut self, content: &impl Serialize) {
        // One large update is several times faster than the many small ones of a serializer.
        self.0.update(crate::util::to_json(content).as_bytes());
    }

    fn hash(&self) -> String {
        self.0.finalize().to_hex()[..24].into()
    }
}
