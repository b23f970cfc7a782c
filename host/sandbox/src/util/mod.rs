//! Helpers for time, tasks, locks and files, which know nothing of sandboxes.

mod budget;
mod files;
mod lock;
mod queues;
mod task;
mod time;

pub(crate) use self::{
    budget::YieldBudget,
    files::{open_or_create, private_dir},
    lock::{POLL, lock_file, within},
    task::{blocking, detached, off_executor},
    time::{days_before, now_ns},
};
pub use self::{
    queues::Queues,
    time::{millis, now_ms},
};
