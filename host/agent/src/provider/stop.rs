//! What a provider's reason for stopping means for the answer.

use super::{Recovery, ResponseFailure};
use crate::model::{LENGTH, PAUSED, REFUSAL};

/// Why a response has ended, in the provider's words.
pub(super) struct Stop {
    pub(super) reason: String,
    /// What it has said of a refusal.
    pub(super) details: Option<String>,
}

impl Stop {
    pub(super) fn new(reason: &str) -> Self {
        Self { reason: reason.into(), details: None }
    }

    /// The answer's `cut_short`, or the failure that the response amounts to. Only a reason that
    /// is known to be good leaves an answer whole.
    pub(super) fn cut_short(&self) -> Result<Option<String>, ResponseFailure> {
        let reason = self.reason.to_ascii_lowercase();
        // Gemini puts a category first: `function_call_filter: MALFORMED_FUNCTION_CALL`.
        let (category, reason) = reason.split_once(": ").unwrap_or(("", &reason));
        let failure = |recovery| {
            let why = format!("its answer stopped early ({:.100})", self.reason);
            ResponseFailure { recovery, is_recorded: true, ..ResponseFailure::fatal(why) }
        };
        let cut_short = match reason {
            _ if category == "content_filter" => REFUSAL,
            "end_turn" | "stop_sequence" | "tool_use" | "completed" | "stop" | "tool_calls"
            | "function_call" | "eos" | "eos_token" => return Ok(None),
            "length" | "max_tokens" | "max_output_tokens" => LENGTH,
            "pause_turn" | "compaction" => PAUSED,
            "refusal" | "content_filter" | "safety" => REFUSAL,
            "model_context_window_exceeded" | "model_length" => {
                return Err(failure(Recovery::Compact));
            }
            "insufficient_system_resource"
            | "malformed_function_call"
            | "schema_enforcement_failed"
            | "server_timeout" => return Err(failure(Recovery::Retry(None))),
            _ => return Ok(Some(format!("{:.100}", self.reason))),
        };
        Ok(Some(cut_short.into()))
    }
}
