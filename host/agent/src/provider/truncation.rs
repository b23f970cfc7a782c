//! Notices that a server has not read all of a request.
//!
//! When a request is longer than its context, Ollama drops the oldest messages, the task among
//! them, and answers as if nothing were amiss. Only the tokens that it reports give it away.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Recovery, ResponseFailure};
use crate::{Answer, Part, Request, util::to_json};

/// No server runs with a smaller context than this, so a lower count never means a full context.
const MIN_CONTEXT: u64 = 1024;

/// The number of bytes in a token of dense code, and in a token of plain prose.
const DENSE: i64 = 3;
const SPARSE: i64 = 5;

/// The `api` of the opaque part that holds a [`PromptSize`].
const PROMPT_SIZE: &str = "prompt-size";

/// How long the request for an answer was. The next request's tokens are estimated from it.
#[derive(Serialize, Deserialize)]
struct PromptSize {
    tokens: u32,
    bytes: u32,
}

impl PromptSize {
    /// Estimates the tokens of a later request that has this many `bytes`.
    fn estimate(&self, bytes: u32, bytes_per_token: i64) -> u64 {
        let growth = (i64::from(bytes) - i64::from(self.bytes)) / bytes_per_token;
        u64::from(self.tokens).saturating_add_signed(growth)
    }
}

/// Fails with a full context if `answer` was made from a part of the request.
pub(super) fn check(
    request: &Request,
    answer: &mut Answer,
    is_ollama: bool,
) -> Result<(), ResponseFailure> {
    let read = answer.usage.input;
    if read == 0 || (read < MIN_CONTEXT && !is_ollama) {
        return Ok(());
    }
    let mut words = 0;
    let mut bytes = 0;
    for_each_text(request, |text| {
        words += text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).count();
        bytes += text.len();
    });
    let window = answer.context_window.map(u64::from);
    // A word is at least one token, and a token at least one byte.
    let may_overflow = window.is_none_or(|window| bytes as u64 > window);
    let mut is_truncated =
        may_overflow && read.saturating_add(answer.usage.cache_read) < words as u64;

    if is_ollama && let Some(window) = window {
        // One short message that is dropped hardly shows in the count, so the count is also
        // compared with that of the last request.
        let schemas = request.tools.iter().map(|tool| to_json(tool.input_schema()).len());
        let size = PromptSize {
            tokens: read.try_into().unwrap_or(u32::MAX),
            bytes: (bytes + schemas.sum::<usize>()).try_into().unwrap_or(u32::MAX),
        };
        let is_short_of = |last: PromptSize| {
            // The request may be too long, and the count is lower than it can be, or at the limit.
            last.estimate(size.bytes, DENSE) > window
                && (read < last.estimate(size.bytes, SPARSE) || read > window / 20 * 19)
        };
        is_truncated |= read >= window || last_size(request).is_some_and(is_short_of);
        answer.parts.push(Part::Opaque { api: PROMPT_SIZE.into(), value: json!(size) });
    }
    if !is_truncated {
        return Ok(());
    }
    let why = format!(
        "it has read only {read} tokens of the request, since the rest does not fit its context (for Ollama, raise OLLAMA_CONTEXT_LENGTH)"
    );
    Err(ResponseFailure { recovery: Recovery::Compact, ..ResponseFailure::fatal(why) })
}

fn last_size(request: &Request) -> Option<PromptSize> {
    let mut parts = request.messages.iter().rev().flat_map(|message| &message.parts);
    parts.find_map(|part| match part {
        Part::Opaque { api, value } if api == PROMPT_SIZE => PromptSize::deserialize(value).ok(),
        _ => None,
    })
}

/// Visits the texts that every chat template puts in the prompt. Some templates leave out reasoning
/// and parts of schemas, so those are not counted.
fn for_each_text(request: &Request, mut visit: impl FnMut(&str)) {
    if let Some(system) = &request.system {
        visit(system);
    }
    for tool in &request.tools {
        visit(tool.description());
    }
    for part in request.messages.iter().flat_map(|message| message.leaves()) {
        match part {
            Part::Text(text) => visit(text),
            Part::Call(call) if !call.is_broken => visit(&call.arguments),
            _ => {}
        }
    }
}
