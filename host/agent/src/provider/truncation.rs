//! Noticing that a server has not read all of a request.
//!
//! When a request is longer than its context, Ollama drops the oldest messages, the task among
//! them, and answers as if nothing were amiss. Only the tokens that it reports give it away.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Failure, Remedy};
use crate::{Answer, Part, Request, util::to_json};

/// No server is run with a smaller context, so a lower count is not one of a full context.
const SMALLEST_CONTEXT: u64 = 1024;

/// Less than prose and most code have, so that an estimate of tokens errs on the high side.
const BYTES_PER_TOKEN: i64 = 3;

/// The `api` of the opaque part that holds a [`PromptSize`].
const PROMPT_SIZE: &str = "prompt-size";

/// How long the request for an answer was. The next request's tokens are estimated from it.
#[derive(Serialize, Deserialize)]
struct PromptSize {
    tokens: u32,
    bytes: u32,
}

/// Fails with a full context if `answer` was made from a part of the request.
pub(super) fn check(
    request: &Request,
    answer: &mut Answer,
    is_ollama: bool,
) -> Result<(), Failure> {
    let read = answer.usage.input;
    if read == 0 || (read < SMALLEST_CONTEXT && !is_ollama) {
        return Ok(());
    }
    let (mut words, mut bytes) = (0, 0);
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
        // One short message that is dropped hardly shows in the count.
        let schemas = request.tools.iter().map(|tool| to_json(tool.input_schema()).len());
        let size = PromptSize {
            tokens: read.try_into().unwrap_or(u32::MAX),
            bytes: (bytes + schemas.sum::<usize>()).try_into().unwrap_or(u32::MAX),
        };
        is_truncated |= read >= window
            || last_size(request).is_some_and(|last| estimate(&last, size.bytes) > window);
        answer.parts.push(Part::Opaque { api: PROMPT_SIZE.into(), value: json!(size) });
    }
    if !is_truncated {
        return Ok(());
    }
    let why = format!(
        "it has read only {read} tokens of the request, since the rest does not fit its context (for Ollama, raise OLLAMA_CONTEXT_LENGTH)"
    );
    Err(Failure { remedy: Remedy::Compact, ..Failure::lasting(why) })
}

fn estimate(last: &PromptSize, bytes: u32) -> u64 {
    let growth = (i64::from(bytes) - i64::from(last.bytes)) / BYTES_PER_TOKEN;
    u64::from(last.tokens).saturating_add_signed(growth)
}

fn last_size(request: &Request) -> Option<PromptSize> {
    let mut parts = request.messages.iter().rev().flat_map(|message| &message.parts);
    parts.find_map(|part| match part {
        Part::Opaque { api, value } if api == PROMPT_SIZE => PromptSize::deserialize(value).ok(),
        _ => None,
    })
}

/// The texts that every chat template puts in the prompt. Reasoning, and parts of schemas, are
/// left out by some.
fn for_each_text(request: &Request, mut visit: impl FnMut(&str)) {
    request.system.iter().for_each(|system| visit(system));
    request.tools.iter().for_each(|tool| visit(tool.description()));
    for part in request.messages.iter().flat_map(|message| message.leaves()) {
        match part {
            Part::Text(text) => visit(text),
            Part::Call(call) if !call.is_broken => visit(&call.arguments),
            _ => {}
        }
    }
}
