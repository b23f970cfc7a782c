//! What a workflow knows of its run, and what it exchanges with the workers.
//!
//! All of this stays in workflows' histories, so it is a stored format. It has ids, counts and
//! flags, and no content.

use serde::{Deserialize, Serialize};
use toolcell_agent::backend::{Assignment, Effect, Machine, Signals};

/// A piece of a run, which any worker can make. Making it twice does no harm.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Step {
    pub(super) run: Assignment,
    /// The length of the thread when the workflow asked for the step.
    pub(super) at: u64,
    pub(super) task: Task,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Task {
    /// Add the entry that starts the run.
    Begin,
    /// Read what has been added to the thread from outside the run.
    CatchUp,
    Perform(Effect),
}

/// What has come of a step.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Report {
    /// The thread's length after the step.
    pub(super) length: u64,
    /// The signals of the thread's last entries, one item for each entry.
    pub(super) signals: Vec<Signals>,
    /// The whole machine in place of signals, if the workflow has none yet or has a wrong one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) machine: Option<Machine>,
    /// When a wait runs out, in milliseconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) deadline: Option<u64>,
    /// A subagent's run that must end before the step is made again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) subagent: Option<Assignment>,
}

/// How far a run has got.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Progress {
    run: Assignment,
    /// It is `None` until the run has begun.
    machine: Option<Machine>,
    /// How many of the thread's entries the machine has been fed.
    length: u64,
    deadline: u64,
}

impl Progress {
    pub(crate) fn new(run: Assignment) -> Self {
        Self { length: run.asked_at(), run, machine: None, deadline: 0 }
    }

    /// Lists the tasks that should be under way, given that the thread is known to have `length`
    /// entries. If there are none, the run has ended.
    pub(crate) fn tasks(&self, length: u64) -> Vec<Task> {
        let Some(machine) = &self.machine else { return vec![Task::Begin] };
        let mut tasks: Vec<_> = machine.effects().into_iter().map(Task::Perform).collect();
        if !machine.is_idle() && length > self.length {
            tasks.push(Task::CatchUp);
        }
        tasks
    }

    pub(crate) fn step(&self, task: Task) -> Step {
        Step { run: self.run.clone(), at: self.length, task }
    }

    /// When [`Effect::Wait`] is to be performed, in milliseconds since 1970.
    pub(crate) fn deadline(&self) -> u64 {
        self.deadline
    }

    /// Takes in a report. Steps that run side by side report some of the same entries, and their
    /// reports come in any order, so only the entries that are new here are fed to the machine.
    pub(crate) fn apply(&mut self, Report { length, signals, machine, deadline, .. }: Report) {
        let Some(new_entries) = length.checked_sub(self.length) else { return };
        match (machine, &mut self.machine) {
            (Some(given), own) => *own = Some(given),
            (None, Some(own)) => {
                let known = signals.len().saturating_sub(new_entries as usize);
                for signals in signals.into_iter().skip(known) {
                    own.feed(signals);
                }
            }
            (None, None) => return,
        }
        self.length = length;
        self.deadline = deadline.unwrap_or(self.deadline);
    }
}
