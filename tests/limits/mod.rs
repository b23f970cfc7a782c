//! Each limit, at it and just past it. The server's, the sessions' and Telegram's are in the
//! `limits.rs` of their directories, and some others beside the tests of their subject.

mod ages;
mod calls;
mod files;
mod guests;
mod network;
mod runs;
mod shell;
mod stores;

use crate::support::*;

fn limited(limits: &str) -> Cell {
    World::new().configured(&format!("[limits]\n{limits}"), Held)
}

#[track_caller]
fn assert_limit(error: toolcell::Error, key: &str) {
    assert_has!(error, key);
    assert_eq!(error.kind(), ErrorKind::Limit);
}
