//! How a run has ended.

use serde::Serialize;

use crate::{machine::Reason, message::Usage, thread::Thread};

/// How a run has ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The id of its session.
    pub session: String,
    /// Why it has ended.
    pub reason: Reason,
    /// The text of its last answer, if that had any and called no tool. If the model has continued
    /// an answer that was cut off, the pieces are joined.
    pub message: Option<String>,
    /// Why the last answer stops early, if it does: such as `length` or `refusal`. The run has
    /// then not completed.
    pub cut_short: Option<String>,
    /// Why it has failed, or what has cancelled it if no person has.
    pub error: Option<String>,
    /// How many answers it has had.
    pub turns: u32,
    /// What it has cost, including subagents and summaries.
    pub usage: Usage,
}

impl Outcome {
    /// Returns the outcome of the thread's last run, if that run has ended.
    pub(crate) fn of(session: &str, Thread { run, machine, .. }: &Thread) -> Option<Self> {
        if !machine.is_idle() {
            return None;
        }
        Some(Self {
            session: session.into(),
            reason: run.reason?,
            message: run.message.clone(),
            cut_short: run.cut_short.clone(),
            error: run.error.clone(),
            turns: machine.turns(),
            usage: run.usage,
        })
    }
}
