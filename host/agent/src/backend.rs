//! Traits for running sessions, and keeping their attachments, somewhere else than on this machine.
//!
//! Most programs need nothing of this module. `toolcell-cluster` is built on it.
//!
//! # Running sessions elsewhere
//!
//! An [`Executor`] is handed each run as a [`RunCursor`]. One that has the run made by other
//! processes sends them the cursor's [`Assignment`], and then reads the thread until the run has
//! ended. Such a process makes the run one step at a time:
//!
//! 1. It opens a cursor with [`Sessions::open_run`](crate::Sessions::open_run), and calls
//!    [`RunCursor::begin`].
//! 2. The cursor's [`Machine`] lists the [`Effect`]s that should be under way.
//! 3. [`RunCursor::prepare`] turns an effect into work, which ends in [`NewEntries`].
//! 4. [`RunCursor::append`] saves those entries, and the machine then lists the next effects. When
//!    it lists none, the run has ended.
//!
//! A step may be made twice, even at the same time: a call that changes something is
//! [named](toolcell::Call::named), and only one of two appends at the same length succeeds.
//!
//! # Keeping attachments elsewhere
//!
//! Implement [`AttachmentStorage`]. For threads, see [`Threads`](crate::Threads).

pub use crate::{
    attachment::{AttachmentRecord, AttachmentStorage, TenantAttachments},
    event::Listener,
    machine::{Effect, Machine, Point, Signals},
    run::{
        Assignment, EntryKind, Executor, LiveEvent, NewEntries, Prepared, RunCursor, RunEnd,
        SavedEntry, Setup, Watch,
    },
};
