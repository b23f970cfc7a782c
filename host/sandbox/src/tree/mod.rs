//! A sandbox's own content, as immutable objects that are named by their hash.
//!
//! One kind of ordered map, the [`btree`], has three uses. A [`Table`] maps paths to [`Record`]s, a
//! [`Content`] maps a file's offsets to chunks, and a [`List`] maps numbers to pages. A change
//! writes a few new nodes and shares the rest, so keeping or copying a version costs only its root.

mod btree;
mod content;
mod hash;
mod head;
mod list;
mod objects;
mod record;
mod source;
mod staging;
mod table;

pub(crate) use self::{
    content::{CHUNK, Content, MAX_TEXT},
    record::{Body, Entry, HostFile, Record, same, same_body, same_bytes},
    table::Table,
};
pub use self::{
    hash::{Hash, Link, decode, encode},
    head::Head,
    list::List,
    objects::{NewObjects, Objects},
    source::{ObjectSource, ObjectStore},
};
