//! What one call has read and written of a mounted directory.

use std::{collections::BTreeMap, sync::Arc};

use super::{Version, memory::Memory};
use crate::{
    path::GuestPath,
    tree::{Entry, Record},
};

/// The most paths that one call notes as absent or as listed.
pub(crate) const MAX_LOOKUPS: usize = 256;

/// What a call reads files for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It shows them to its client, which has then seen them.
    Show,
    /// It works on them. Its client has seen only the files that the result contains whole.
    Work,
    /// It searches them, or finds out their encoding. Nobody has seen them.
    Inspect,
}

/// How much a write depends on what its writer believed the file to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum WriteKind {
    /// It does not depend on the content: it appends, or sets a mode or a time.
    Extend,
    /// It depends on the offsets that it writes at.
    Patch,
    /// It depends on all of the content: it replaces or removes the file.
    Replace,
}

pub(crate) struct FirstRead {
    pub(crate) version: Version,
    /// It is false if the call only copied or moved the file, or asked whether it exists, as a
    /// shell does before it writes. Such a read is a write's base only where the client knows no
    /// version.
    pub(crate) is_opened: bool,
}

pub(crate) struct Written {
    pub(crate) kind: WriteKind,
    /// The path's record before the call's first write to it.
    pub(crate) found: Record,
    /// For the target of a move: where the file came from, and what it was there.
    pub(crate) moved: Option<(GuestPath, Entry)>,
}

pub(crate) struct Accesses {
    pub(crate) memory: Arc<Memory>,
    pub(crate) purpose: Purpose,
    /// The first version that the call read of each path, unless it had written there by then. The
    /// values are boxed, so that the map's first node is a small allocation.
    pub(crate) reads: BTreeMap<GuestPath, Box<FirstRead>>,
    pub(crate) listings: BTreeMap<GuestPath, Vec<u64>>,
    pub(crate) writes: BTreeMap<GuestPath, Written>,
    pub(crate) content: usize,
    pub(crate) absences: usize,
}

impl Accesses {
    pub(crate) fn new(memory: Arc<Memory>, purpose: Purpose) -> Self {
        Self {
            memory,
            purpose,
            reads: BTreeMap::new(),
            listings: BTreeMap::new(),
            writes: BTreeMap::new(),
            content: 0,
            absences: 0,
        }
    }
}
