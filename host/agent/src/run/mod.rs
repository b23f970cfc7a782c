//! Makes a session's runs: performs the machine's effects, and saves what comes of each.
//!
//! [`drive`] decides whether a run is due, and hands a [`RunCursor`] to the [`Executor`]. The
//! default executor, in `local`, performs the effects in this process. Each kind of effect has a
//! file in `effects`, and they all share the run's [`RunContext`].

mod context;
mod cursor;
mod deferred;
mod drive;
mod effects;
mod executor;
mod handle;
mod local;
mod lock;
mod models;
mod options;
mod outcome;
mod services;
mod shown_files;
mod toolbox;

use self::context::RunContext;
pub use self::{
    cursor::{EntryKind, LiveEvent, NewEntries, Prepared, RunCursor, SavedEntry},
    executor::{Executor, RunEnd, Setup, Watch},
    options::Assignment,
    outcome::Outcome,
};
pub(crate) use self::{
    drive::{FirstMessage, drive},
    handle::SessionHandle,
    local::LocalExecutor,
    lock::RunLocks,
    models::Models,
    options::RunOptions,
    services::Services,
};
