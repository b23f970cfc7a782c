//! Decodes a response's events into an answer, as they come or from a recording.

use serde_json::Value;

use super::{Api, ResponseFailure, anthropic, chat, responses, stop::Stop};
use crate::{Answer, Part, Usage, message::text_of, model::LENGTH};

pub(crate) enum StreamDecoder {
    Chat(chat::StreamDecoder),
    Responses(responses::StreamDecoder),
    Anthropic(anthropic::StreamDecoder),
}

/// What an event has brought.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Decoded {
    Nothing,
    /// The answer has grown. This has the text that was added, which may be empty.
    More(String),
    End,
}

impl StreamDecoder {
    pub(crate) fn new(api: Api) -> Self {
        match api {
            Api::Chat => Self::Chat(chat::StreamDecoder::default()),
            Api::Responses => Self::Responses(responses::StreamDecoder::default()),
            Api::Anthropic => Self::Anthropic(anthropic::StreamDecoder::default()),
        }
    }

    pub(crate) fn push(&mut self, data: &str) -> Result<Decoded, ResponseFailure> {
        let event: Value = match serde_json::from_str(data) {
            Ok(event) => event,
            Err(_) if data.trim() == "[DONE]" => Value::String(data.trim().into()),
            // Skipping a piece of the answer could leave arguments that are valid but wrong.
            Err(error) if data.contains("\"delta\"") => {
                return Err(ResponseFailure::retryable(format!(
                    "a piece of its answer is not JSON: {error}"
                )));
            }
            Err(_) => return Ok(Decoded::Nothing),
        };
        if let Some(failure) = ResponseFailure::in_event(&event) {
            return Err(failure);
        }
        match self {
            Self::Chat(decoder) => decoder.push(&event),
            Self::Responses(decoder) => Ok(decoder.push(&event)),
            Self::Anthropic(decoder) => Ok(decoder.push(event)),
        }
    }

    fn stop(&self) -> Option<&Stop> {
        match self {
            Self::Chat(decoder) => decoder.stop.as_ref(),
            Self::Responses(decoder) => decoder.stop.as_ref(),
            Self::Anthropic(decoder) => decoder.stop.as_ref(),
        }
    }

    /// Whether the provider has said why the answer stops.
    pub(super) fn has_stopped(&self) -> bool {
        self.stop().is_some()
    }

    pub(super) fn is_ollama(&self) -> bool {
        matches!(self, Self::Chat(decoder) if decoder.is_ollama)
    }

    /// What the provider has counted so far.
    pub(super) fn usage(&self) -> Usage {
        match self {
            Self::Chat(decoder) => decoder.usage,
            Self::Responses(decoder) => decoder.usage,
            Self::Anthropic(decoder) => decoder.usage(),
        }
    }

    pub(crate) fn finish(self) -> Result<Answer, ResponseFailure> {
        let stop = self
            .stop()
            .ok_or_else(|| ResponseFailure::retryable("its response broke off".into()))?;
        let cut_short = stop.cut_short()?;
        let stop_details = stop.details.clone();
        let usage = self.usage();
        let parts = self.into_parts();
        Ok(Answer { parts, usage, cut_short, stop_details, context_window: None })
    }

    /// Finishes an answer of a format 1 recording. A session of that time ran an answer's complete
    /// calls however the answer had ended, and took any text that had not broken off as complete.
    pub(crate) fn finish_leniently(self) -> Result<Answer, ResponseFailure> {
        let has_stopped = self.has_stopped();
        let is_whole = self.stop().is_some_and(|stop| stop.cut_short() == Ok(None));
        let answer = Answer { usage: self.usage(), parts: self.into_parts(), ..Answer::new() };
        let has_calls = answer.parts.iter().any(|part| matches!(part, Part::Call(_)));
        if !has_stopped && !has_calls {
            return Err(ResponseFailure::retryable("its response broke off".into()));
        }
        let is_cut_short = !is_whole && (has_calls || text_of(&answer.parts).trim().is_empty());
        Ok(Answer { cut_short: is_cut_short.then(|| LENGTH.into()), ..answer })
    }

    fn into_parts(self) -> Vec<Part> {
        match self {
            Self::Chat(decoder) => decoder.into_parts(),
            Self::Responses(decoder) => decoder.into_parts(),
            Self::Anthropic(decoder) => decoder.into_parts(),
        }
    }
}
