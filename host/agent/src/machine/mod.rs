//! The agent loop, as a pure state machine: [`Signal`]s in, [`Effect`]s out.
//!
//! It sees counts, indices and flags, and no content, clock or randomness. So replaying the same
//! signals gives the same machine, whether a thread replays them or a workflow engine does.
//!
//! Threads' checkpoints and workflows' histories store these types, so their serde names are fixed.

mod calls;
#[cfg(test)]
mod tests;

use std::fmt;

use serde::{Deserialize, Serialize};

pub(crate) use self::calls::Order;
use self::calls::{Calls, Stage};

/// Why a run has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// The model has finished an answer that calls no tool.
    Completed,
    /// It was still calling tools, or answering, at the limit on turns.
    MaxTurns,
    /// The model has failed or refused, or a hook has failed.
    Failed,
    /// Someone has cancelled it, or a wait has run out.
    Cancelled,
}

/// Writes `completed`, `max_turns`, `failed` or `cancelled`.
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The settings of a run that the machine needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) max_turns: u32,
    pub(crate) parallel: bool,
    pub(crate) hooked: bool,
}

/// The point of a run at which a hook is called. A call is given by its index in the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Point {
    /// Before the first turn.
    Start,
    /// Before a call.
    Before(usize),
    /// After a call.
    After(usize),
    /// At the end of the run.
    End(Reason),
}

/// What one entry of a thread tells the [`Machine`]. It has counts and flags, and no content.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Signals(pub(crate) Vec<Signal>);

/// Something that has happened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Signal {
    /// A message has arrived. It `interrupts` if it is from the member that the turn acts for.
    Message {
        interrupts: bool,
    },
    /// This many messages have joined the context without an answer.
    #[serde(rename = "shelved")]
    Skipped(usize),
    Started(Plan),
    Hooked {
        point: Point,
        wait: bool,
    },
    Answered {
        read: usize,
        /// Whether the next turn has a message to read.
        has_news: bool,
        calls: Vec<Order>,
        is_full: bool,
        /// Whether it has no calls and was cut short, so that the model is asked to go on.
        #[serde(default)]
        is_unfinished: bool,
    },
    Overflowed,
    CompactionAsked,
    Compacted,
    Approved(usize),
    Refused(usize),
    Result(usize),
    Failed,
    Cancelled,
    Ended,
}

/// Something that a run has to do. Each effect ends in entries for the thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effect {
    /// Call a hook, and apply the agent's rules on approval.
    Hook(Point),
    /// Replace the older part of the context with a summary.
    Compact,
    /// Ask the model for its next answer.
    #[serde(rename = "ask")]
    CallModel,
    /// Make the call that has this index in the last answer.
    Call(usize),
    /// Without making a call, give it the result that an earlier attempt has left, or an error.
    #[serde(rename = "settle")]
    RecoverCall(usize),
    /// Wait for input, and cancel the run when the time is up.
    Wait,
    /// Clean up, and end the run.
    Close(Reason),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
enum Phase {
    #[default]
    Idle,
    Starting,
    Working,
    /// The open calls get their results, and then the last hook is called.
    Ending(Reason),
    Closing(Reason),
}

/// Decides what a run does next. It is a pure function of the [`Signals`] that it has been fed, so
/// a copy can be kept wherever the run is scheduled.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    plan: Plan,
    phase: Phase,
    calls: Calls,
    /// The number of answers in this run.
    turns: u32,
    /// The number of answers since a message was last read.
    spent: u32,
    unread: usize,
    /// Whether a message that the next turn reads has come since the last start or answer.
    has_news: bool,
    /// Whether a message has come from the turn's own member since the last answer.
    is_interrupted: bool,
    /// Whether the context ends in something that the model has not answered.
    owes_answer: bool,
    /// Whether the last answer of this run made calls, or is unfinished.
    is_mid_task: bool,
    is_waiting: bool,
    is_cancelled: bool,
    is_full: bool,
    is_compaction_asked: bool,
    /// How often in a row the model has found the context too long.
    overflows: u8,
}

impl Machine {
    /// Lists the effects that should be under way now. An effect that is under way and no longer
    /// listed should be dropped.
    pub fn effects(&self) -> Vec<Effect> {
        match self.phase {
            Phase::Idle => vec![],
            Phase::Starting => vec![Effect::Hook(Point::Start)],
            Phase::Closing(reason) => vec![Effect::Close(reason)],
            _ if self.calls.are_open() => self.calls.effects(self.plan.parallel),
            Phase::Ending(reason) => vec![Effect::Hook(Point::End(reason))],
            Phase::Working if self.is_waiting => vec![Effect::Wait],
            Phase::Working if self.is_full || self.is_compaction_asked => vec![Effect::Compact],
            Phase::Working => vec![Effect::CallModel],
        }
    }

    /// Takes in the signals of the thread's next entry.
    pub fn feed(&mut self, signals: Signals) {
        for signal in signals.0 {
            self.apply(signal);
        }
    }

    pub(crate) fn apply(&mut self, signal: Signal) {
        let hooked = self.plan.hooked;
        match signal {
            Signal::Message { interrupts } => {
                self.unread += 1;
                if interrupts || !self.is_mid_task {
                    self.has_news = true;
                    self.is_waiting = false;
                }
                self.is_interrupted |= interrupts;
            }
            Signal::Skipped(count) => {
                self.unread = self.unread.saturating_sub(count);
                self.owes_answer |= count > 0;
            }
            Signal::Started(plan) => self.start(plan),
            Signal::Hooked { point, wait } => self.hooked(point, wait),
            Signal::Answered { read, has_news, calls, is_full, is_unfinished } => {
                self.unread = self.unread.saturating_sub(read);
                self.turns += 1;
                self.spent = if read > 0 { 1 } else { self.spent + 1 };
                self.has_news = has_news;
                self.is_interrupted = false;
                self.is_mid_task = is_unfinished || !calls.is_empty();
                self.owes_answer = self.is_mid_task;
                self.is_full = is_full;
                self.overflows = 0;
                self.calls = Calls::new(calls, hooked);
            }
            Signal::Overflowed => {
                self.is_full = true;
                self.overflows = self.overflows.saturating_add(1);
            }
            Signal::CompactionAsked => self.is_compaction_asked = true,
            Signal::Compacted => {
                self.is_full = false;
                self.is_compaction_asked = false;
            }
            Signal::Approved(call) => self.calls.set(call, Stage::Ready),
            Signal::Refused(call) => self.calls.set(call, Stage::Dropped),
            Signal::Result(call) => {
                self.calls.set(call, if hooked { Stage::Ran } else { Stage::Done })
            }
            Signal::Failed if self.is_cancelled => {}
            Signal::Failed => self.end(Reason::Failed),
            Signal::Cancelled => self.is_cancelled = true,
            Signal::Ended => {
                let Self { plan, unread, owes_answer, is_full, is_compaction_asked, turns, .. } =
                    *self;
                *self = Self {
                    plan,
                    unread,
                    owes_answer,
                    is_full,
                    is_compaction_asked,
                    turns,
                    ..Self::default()
                };
            }
        }
        self.advance();
    }

    fn start(&mut self, plan: Plan) {
        self.plan = plan;
        if self.phase == Phase::Idle {
            self.turns = 0;
            self.has_news = false;
            self.phase = if plan.hooked { Phase::Starting } else { Phase::Working };
        } else if self.is_interrupted {
            // Someone who writes to a session after a crash may no longer want its open calls.
            self.calls.drop_unfinished();
        }
    }

    fn hooked(&mut self, point: Point, wait: bool) {
        match (point, self.phase) {
            (Point::Before(call), _) => {
                self.calls.set(call, if wait { Stage::Approval } else { Stage::Ready });
                return;
            }
            (Point::After(call), _) => self.calls.set(call, Stage::Done),
            (Point::Start, _) => self.phase = Phase::Working,
            (Point::End(_), Phase::Ending(reason)) if !wait || reason == Reason::Cancelled => {
                self.phase = Phase::Closing(reason);
            }
            (Point::End(_), _) => {
                self.phase = Phase::Working;
                self.has_news = self.unread > 0;
            }
        }
        self.is_waiting |= wait && !self.has_news && self.phase == Phase::Working;
    }

    /// Makes the transitions that need no effect.
    fn advance(&mut self) {
        if self.is_interrupted {
            self.calls.drop_unapproved();
        }
        match self.phase {
            Phase::Starting | Phase::Working if self.is_cancelled => self.end(Reason::Cancelled),
            Phase::Working if self.is_waiting || self.calls.are_open() => {}
            Phase::Working if !self.has_work() => self.end(Reason::Completed),
            Phase::Working
                if self.is_mid_task && !self.has_news && self.spent >= self.plan.max_turns =>
            {
                self.end(Reason::MaxTurns)
            }
            _ => {}
        }
        if let Phase::Ending(reason) = self.phase
            && !self.plan.hooked
            && !self.calls.are_open()
        {
            self.phase = Phase::Closing(reason);
        }
    }

    fn end(&mut self, reason: Reason) {
        self.calls.drop_unfinished();
        self.is_waiting = false;
        self.is_mid_task = false;
        self.spent = 0;
        self.overflows = 0;
        self.phase = Phase::Ending(reason);
    }

    /// Whether no run is under way.
    pub fn is_idle(&self) -> bool {
        self.phase == Phase::Idle
    }

    pub(crate) fn is_ending(&self) -> bool {
        self.is_cancelled || matches!(self.phase, Phase::Ending(_) | Phase::Closing(_))
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.is_cancelled
    }

    pub(crate) fn can_cancel(&self) -> bool {
        !self.is_idle() || self.has_news
    }

    pub(crate) fn has_work(&self) -> bool {
        self.unread > 0 || self.owes_answer
    }

    pub(crate) fn has_open_calls(&self) -> bool {
        self.calls.are_open()
    }

    pub(crate) fn awaits_approval(&self, call: usize) -> bool {
        self.calls.stage(call) == Some(Stage::Approval)
    }

    pub(crate) fn is_mid_task(&self) -> bool {
        self.is_mid_task
    }

    pub(crate) fn turns(&self) -> u32 {
        self.turns
    }

    pub(crate) fn is_compaction_asked(&self) -> bool {
        self.is_compaction_asked
    }

    pub(crate) fn overflows(&self) -> u8 {
        self.overflows
    }
}
