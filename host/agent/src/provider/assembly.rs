//! Making an answer of a response's events, as they come or from a recording.

use serde_json::Value;

use super::{Api, Failure, anthropic, openai};
use crate::{Answer, Part};

pub(crate) enum Assembly {
    OpenAi(openai::Assembly),
    Anthropic(anthropic::Assembly),
}

/// What an event has brought.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Nothing,
    /// With the text that it adds, if any.
    More(String),
    End,
}

impl Assembly {
    pub(crate) fn new(api: Api) -> Self {
        match api {
            Api::OpenAi => Self::OpenAi(openai::Assembly::default()),
            Api::Anthropic => Self::Anthropic(anthropic::Assembly::default()),
        }
    }

    pub(crate) fn push(&mut self, data: &str) -> Result<Step, Failure> {
        let event: Value = match serde_json::from_str(data) {
            Ok(event) => event,
            Err(_) if data.trim() == "[DONE]" => Value::String(data.trim().into()),
            // To pass over a piece of the answer could leave arguments that are valid, and wrong.
            Err(error) if data.contains("\"delta\"") => {
                return Err(Failure::passing(format!(
                    "a piece of its answer is not JSON: {error}"
                )));
            }
            Err(_) => return Ok(Step::Nothing),
        };
        if let Some(failure) = Failure::in_event(&event) {
            return Err(failure);
        }
        match self {
            Self::OpenAi(assembly) => assembly.push(&event),
            Self::Anthropic(assembly) => Ok(assembly.push(event)),
        }
    }

    /// Whether the provider has said why the answer stops.
    pub(crate) fn has_stopped(&self) -> bool {
        match self {
            Self::OpenAi(assembly) => assembly.stop.is_some(),
            Self::Anthropic(assembly) => assembly.stop.is_some(),
        }
    }

    pub(crate) fn finish(self) -> Result<Answer, Failure> {
        let (parts, usage, stop) = match self {
            Self::OpenAi(assembly) => assembly.finish(),
            Self::Anthropic(assembly) => assembly.finish(),
        };
        let has_calls = parts.iter().any(|part| matches!(part, Part::Call(_)));
        let cut_short = match stop.as_deref() {
            None if has_calls => Some("broken_off".into()),
            None => return Err(Failure::passing("its response broke off".into())),
            Some("length" | "max_tokens" | "model_context_window_exceeded") => {
                Some("length".into())
            }
            Some("content_filter" | "refusal") => Some("refusal".into()),
            Some("pause_turn") => stop,
            Some(_) => None,
        };
        Ok(Answer { parts, usage, cut_short })
    }
}
