//! The calls of one answer, and which of them may be under way.

use serde::{Deserialize, Serialize};

use super::{Effect, Point};

/// How many of an answer's calls run side by side.
const MAX_PARALLEL_CALLS: usize = 16;

/// When a call may run, relative to the other calls of its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Order {
    /// It may run beside neighbours that also only read.
    Reads,
    /// It runs alone, in the model's order.
    Writes,
    /// It never runs, since its arguments are not valid JSON.
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Stage {
    /// The hook before it has yet to be called.
    Unhooked,
    /// It waits for approval.
    Approval,
    /// It may run, and may have begun.
    Ready,
    /// It must not run, but still needs a result.
    Dropped,
    /// It has a result that the hook has yet to see.
    Ran,
    Done,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Calls {
    all: Vec<(Order, Stage)>,
    /// How many calls at the start of `all` are done.
    done: usize,
}

impl Calls {
    pub(super) fn new(orders: Vec<Order>, hooked: bool) -> Self {
        let stage = |order| match order {
            Order::Never => Stage::Dropped,
            _ if hooked => Stage::Unhooked,
            _ => Stage::Ready,
        };
        Self { all: orders.into_iter().map(|order| (order, stage(order))).collect(), done: 0 }
    }

    pub(super) fn are_open(&self) -> bool {
        self.done < self.all.len()
    }

    pub(super) fn stage(&self, call: usize) -> Option<Stage> {
        self.all.get(call).map(|(_, stage)| *stage)
    }

    pub(super) fn set(&mut self, call: usize, stage: Stage) {
        if let Some((_, own)) = self.all.get_mut(call) {
            *own = stage;
        }
        while self.stage(self.done) == Some(Stage::Done) {
            self.done += 1;
        }
    }

    pub(super) fn drop_unfinished(&mut self) {
        self.drop_where(|stage| matches!(stage, Stage::Unhooked | Stage::Approval | Stage::Ready));
    }

    /// Drops the calls that wait for approval. Later calls may depend on those, so they are dropped
    /// too, unless they have already been allowed to run.
    pub(super) fn drop_unapproved(&mut self) {
        let mut next = self.all.iter().skip(self.done).take(MAX_PARALLEL_CALLS);
        if next.any(|(_, stage)| *stage == Stage::Approval) {
            self.drop_where(|stage| matches!(stage, Stage::Unhooked | Stage::Approval));
        }
    }

    fn drop_where(&mut self, is_dropped: impl Fn(Stage) -> bool) {
        for (_, stage) in &mut self.all {
            if is_dropped(*stage) {
                *stage = Stage::Dropped;
            }
        }
    }

    /// Lists the effects of the calls whose turn has come.
    ///
    /// At most one hook is listed. A hook that has begun must stay listed until it ends, so all the
    /// hooks before those calls come first, and the hooks after them follow in the calls' order.
    pub(super) fn effects(&self, parallel: bool) -> Vec<Effect> {
        let open = self.all.iter().copied().enumerate().skip(self.done);
        let may_share =
            |(_, (order, _)): &(usize, (Order, Stage))| parallel && *order != Order::Writes;
        let width = open.clone().take(MAX_PARALLEL_CALLS).take_while(may_share).count().max(1);
        let mut effects = Vec::new();
        let mut before = None;
        for (call, (_, stage)) in open.take(width) {
            match stage {
                Stage::Unhooked => before = before.or(Some(Point::Before(call))),
                Stage::Approval if !effects.contains(&Effect::Wait) => effects.push(Effect::Wait),
                Stage::Ready => effects.push(Effect::Call(call)),
                Stage::Dropped => effects.push(Effect::RecoverCall(call)),
                Stage::Approval | Stage::Ran | Stage::Done => {}
            }
        }
        let after = (self.stage(self.done) == Some(Stage::Ran)).then_some(Point::After(self.done));
        effects.extend(before.or(after).map(Effect::Hook));
        effects
    }
}
