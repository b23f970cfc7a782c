//! The calls of one answer, and which of them may be under way.

use serde::{Deserialize, Serialize};

use super::{Effect, Point};

/// How many of an answer's calls run side by side.
const AT_ONCE: usize = 16;

/// How a call takes its turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Order {
    /// Beside its neighbours that only read.
    Reads,
    /// After all before it, and before all after it.
    Writes,
    /// Not at all: its arguments are not whole.
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Stage {
    Unhooked,
    Approval,
    /// It may have begun.
    Ready,
    /// It needs a result, and must not run for it.
    Dropped,
    /// It has a result that the hook has yet to see.
    Ran,
    Done,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Calls {
    all: Vec<(Order, Stage)>,
    /// How many at the start are done.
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

    /// Those after one may rest on it, so they go too unless they have been let run.
    pub(super) fn drop_unapproved(&mut self) {
        if self.all.iter().skip(self.done).take(AT_ONCE).any(|(_, stage)| *stage == Stage::Approval)
        {
            self.drop_where(|stage| matches!(stage, Stage::Unhooked | Stage::Approval));
        }
    }

    fn drop_where(&mut self, is_dropped: impl Fn(Stage) -> bool) {
        self.all
            .iter_mut()
            .filter(|(_, stage)| is_dropped(*stage))
            .for_each(|(_, stage)| *stage = Stage::Dropped);
    }

    /// Hooks are called one at a time, and for the calls whose turn has come. So that no hook that
    /// has begun gives way to another, all `Before`s of those come first, and `After`s go in order.
    pub(super) fn effects(&self, parallel: bool) -> Vec<Effect> {
        let open = self.all.iter().copied().enumerate().skip(self.done);
        let shares =
            |(_, (order, _)): &(usize, (Order, Stage))| parallel && *order != Order::Writes;
        let width = open.clone().take(AT_ONCE).take_while(shares).count().max(1);
        let (mut effects, mut before) = (Vec::new(), None);
        for (call, (_, stage)) in open.take(width) {
            match stage {
                Stage::Unhooked => before = before.or(Some(Point::Before(call))),
                Stage::Approval if !effects.contains(&Effect::Wait) => effects.push(Effect::Wait),
                Stage::Ready => effects.push(Effect::Call(call)),
                Stage::Dropped => effects.push(Effect::Settle(call)),
                Stage::Approval | Stage::Ran | Stage::Done => {}
            }
        }
        let after = (self.stage(self.done) == Some(Stage::Ran)).then_some(Point::After(self.done));
        effects.extend(before.or(after).map(Effect::Hook));
        effects
    }
}
