//! A run that is spread over a cluster, apart from how Temporal schedules it.
//!
//! The workflow keeps the run's [`Progress`], and asks for one [`Step`] for each effect. Any worker
//! makes a step, and answers with a [`Report`]. The process that has asked for the run follows its
//! thread, and gets streamed text through `live`.

pub(crate) mod follow;
pub(crate) mod live;
mod progress;
mod step;

pub(crate) use self::{
    progress::{Progress, Report, Step, Task},
    step::Steps,
};
