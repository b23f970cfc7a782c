//! What a cluster is asked to do with a run, and how it keeps its place in one.
//!
//! All that is serialised here stays in workflows' histories, so it is a stored format. It has
//! ids, counts and flags, and no content.

use std::{num::NonZeroU32, time::Duration};

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use toolcell::Result;

use crate::{
    driver::Caller,
    machine::{Effect, Machine, Signal},
};

/// Has runs made elsewhere, a [`Step`] at a time. A `key` stands for one session.
#[async_trait]
pub trait Scheduler: Send + Sync + 'static {
    /// Starts a run unless one is under way. Returns whether it has, and the end of either.
    async fn start(&self, run: &Assignment) -> Result<(bool, BoxFuture<'static, Result<()>>)>;

    async fn is_running(&self, key: &str) -> Result<bool>;

    /// Tells the run, if there is one, that the thread has grown to `length`.
    async fn wake(&self, key: &str, length: u64) -> Result<()>;
}

/// A run to make.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    pub(crate) tenant: String,
    pub(crate) session: String,
    pub(crate) uid: String,
    /// The thread's length when it was asked for. If a run has begun or ended since, none is added.
    pub(crate) at: u64,
    pub(crate) model: Option<String>,
    pub(crate) max_turns: Option<NonZeroU32>,
    pub(crate) call_timeout: Option<Duration>,
    pub(crate) caller: Option<Caller>,
    pub(crate) only_to_end: bool,
}

impl Assignment {
    pub fn key(&self) -> String {
        key(&self.tenant, &self.session, &self.uid)
    }
}

pub(crate) fn key(tenant: &str, session: &str, uid: &str) -> String {
    format!("{tenant}/{session}/{uid}")
}

/// A piece of a run, for any worker. Making it twice does no harm.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub(crate) run: Assignment,
    /// The length of the thread that it follows from.
    pub(crate) at: u64,
    pub(crate) task: Task,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Begin,
    /// Read what has been added from outside.
    CatchUp,
    Perform(Effect),
}

/// What has come of a step.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// The thread's length by then.
    pub(crate) length: u64,
    /// For each of its last entries.
    pub(crate) signals: Vec<Vec<Signal>>,
    /// In their place, for whoever has no machine yet or a wrong one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) machine: Option<Machine>,
    /// When a wait runs out, in milliseconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) deadline: Option<u64>,
    /// A run that must end before the step is made again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subagent: Option<Assignment>,
}

/// How far a run has got.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Progress {
    run: Assignment,
    /// None until it has begun.
    machine: Option<Machine>,
    length: u64,
    deadline: u64,
}

impl Progress {
    pub fn new(run: Assignment) -> Self {
        Self { length: run.at, run, machine: None, deadline: 0 }
    }

    /// All that should be under way, given that the thread is known to have `length` entries.
    /// With nothing, the run has ended.
    pub fn tasks(&self, length: u64) -> Vec<Task> {
        match &self.machine {
            None => vec![Task::Begin],
            Some(machine) if machine.is_idle() => vec![],
            Some(machine) => {
                let news = (length > self.length).then_some(Task::CatchUp);
                machine.effects().into_iter().map(Task::Perform).chain(news).collect()
            }
        }
    }

    pub fn step(&self, task: Task) -> Step {
        Step { run: self.run.clone(), at: self.length, task }
    }

    /// When [`Effect::Wait`] is to be performed, in milliseconds since 1970.
    pub fn deadline(&self) -> u64 {
        self.deadline
    }

    /// Steps that run side by side tell of the same entries, in any order.
    pub fn absorb(&mut self, Report { length, signals, machine, deadline, .. }: Report) {
        let Some(news) = length.checked_sub(self.length) else { return };
        match (machine, &mut self.machine) {
            (Some(given), own) => *own = Some(given),
            (None, Some(own)) => {
                let known = signals.len().saturating_sub(news as usize);
                signals.into_iter().skip(known).flatten().for_each(|signal| own.apply(signal));
            }
            (None, None) => return,
        }
        (self.length, self.deadline) = (length, deadline.unwrap_or(self.deadline));
    }
}
