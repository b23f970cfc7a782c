//! A session's thread: its entries, where they are kept, and the state that they add up to.

mod cursor;
mod entry;
mod header;
mod log;
mod notes;
mod state;
mod storage;

use serde_json::Value;
use toolcell::Result;

pub use self::storage::Threads;
pub(crate) use self::{
    cursor::Cursor,
    entry::{Answered, Entry, Hooked, SentMessage, TimedEntry},
    header::{FORMAT, Header, SandboxChoice},
    log::Log,
    state::{Item, OpenCall, Thread, is_cut_off},
    storage::{HostThreads, nothing_to_list_from},
};
use crate::util::invalid;

/// Refuses JSON that is nested too deeply for a thread. It could be written, but not read back.
pub(crate) fn check_depth(value: &Value) -> Result<()> {
    fn fits(value: &Value, room: u32) -> bool {
        let fits_inside = |inner: &Value| room > 0 && fits(inner, room - 1);
        match value {
            Value::Array(items) => items.iter().all(fits_inside),
            Value::Object(fields) => fields.values().all(fits_inside),
            _ => true,
        }
    }
    if !fits(value, 64) {
        return Err(invalid("JSON that a session keeps can be nested 64 deep, and no more"));
    }
    Ok(())
}
