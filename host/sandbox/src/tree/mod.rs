//! A sandbox's own content, as immutable objects named by their hash.
//!
//! One ordered map, the [`btree`], serves thrice: a [`Table`] maps paths to [`Record`]s, a
//! [`Content`] maps a file's offsets to chunks, and a [`List`] numbers to pages.
//! A change writes a few new nodes and shares the
//! rest, so keeping or copying a version costs a pointer.

mod btree;
mod content;
mod list;
mod objects;
mod record;
mod staging;
mod table;

pub(crate) use content::{CHUNK, Content};
pub(crate) use list::List;
pub(crate) use objects::{Hash, Link, NodeCache, Objects, decode, encode};
pub(crate) use record::{Body, Entry, HostFile, Record, same, same_body, same_bytes};
pub(crate) use table::Table;
