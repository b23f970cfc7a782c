//! The filesystem that one transaction sees: the sandbox's own records over a host's directory.
//!
//! Every operation first turns the guest's text into a [`GuestPath`] without symlinks
//! (`resolve`), then asks the `guard` about that path, and only then reads or writes.

mod confine;
mod guard;
mod handle;
mod host_dir;
mod read;
mod records;
mod reference;
mod resolve;
mod shelves;
mod subtree;
mod walk;
mod write;

use std::{collections::BTreeMap, sync::Arc};

pub use confine::PathRules;
pub(crate) use guard::{Guard, NameRules};
pub use handle::Opening;
pub(crate) use host_dir::{HostDir, Mounted, host_error};
pub(crate) use read::{BLOCK, Source};
pub(crate) use reference::DIRECTORY_BITS;
pub use shelves::Shelves;
pub use walk::Walker;

use crate::{
    Error, Limits, MountMode, Result,
    path::GuestPath,
    revision::Head,
    seen::Accesses,
    spill::Spills,
    tree::{Entry, Objects},
};

/// What a path is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum FileType {
    File,
    Directory,
    Symlink,
    /// A FIFO, socket or device of the host.
    Other,
}

/// What `stat` tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Metadata {
    /// What the path is.
    pub file_type: FileType,
    /// Bytes of a file or of a symlink's target; 0 for a directory.
    pub size: u64,
    /// Permission bits.
    pub mode: u32,
    /// Nanoseconds since 1970.
    pub mtime: i64,
}

/// One line of a listing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DirEntry {
    /// Relative to the directory that was listed or walked.
    pub name: String,
    /// A symlink is not followed.
    pub file_type: FileType,
}

/// Part of a file.
#[derive(Debug)]
pub struct Range {
    /// What was asked for, as far as the file goes.
    pub bytes: Vec<u8>,
    /// The size of the whole file.
    pub size: u64,
}

/// Something that exists at a path.
#[derive(Clone)]
pub(crate) struct Node {
    pub(crate) meta: Metadata,
    /// None if it is the host's.
    pub(crate) own: Option<Entry>,
}

impl Node {
    pub(crate) fn is_dir(&self) -> bool {
        self.meta.file_type == FileType::Directory
    }
}

impl From<Entry> for Node {
    fn from(entry: Entry) -> Self {
        Self { meta: entry.metadata(), own: Some(entry) }
    }
}

/// A transaction's files. Each method is the WIT function of the same name, where its contract
/// is written. One that fails has changed nothing, unless the error must end the transaction.
pub struct Fs {
    pub(crate) objects: Objects,
    pub(crate) head: Head,
    pub(crate) mounted: Option<Arc<Mounted>>,
    /// Opened on first use and closed with the transaction, so an idle sandbox holds no handle.
    host: Option<HostDir>,
    shelves: Arc<Shelves>,
    /// The shelf that was used last.
    open_shelf: Option<(Arc<Mounted>, HostDir)>,
    pub(crate) open_file: Option<(Opening, Option<GuestPath>, Source)>,
    openings: u64,
    spills: Spills,
    writable: bool,
    pub(crate) changed_workspace: bool,
    /// The held files that were read, each with whether the host's copy has changed.
    pub(crate) held_reads: BTreeMap<GuestPath, bool>,
    /// Set for a client's call on a mounted directory.
    pub(crate) accesses: Option<Box<Accesses>>,
    /// The bytes of the host's files that were copied because they were removed or moved.
    copied_to_remove: u64,
    confinement: Option<Box<confine::Confinement>>,
    /// While it is traced: the paths that it has come across.
    pub(crate) touched: Option<BTreeMap<GuestPath, bool>>,
}

impl Fs {
    pub(crate) fn new(
        spills: Spills,
        mounted: Option<Arc<Mounted>>,
        head: Head,
        writable: bool,
    ) -> Self {
        let objects = Objects::new(Arc::clone(&spills.storage));
        Self {
            objects,
            head,
            mounted,
            host: None,
            shelves: Arc::default(),
            open_shelf: None,
            open_file: None,
            openings: 0,
            spills,
            writable,
            changed_workspace: false,
            held_reads: BTreeMap::new(),
            accesses: None,
            copied_to_remove: 0,
            confinement: None,
            touched: None,
        }
    }

    /// Fails if the bucket has, for code that passes over the files that it can't read.
    pub fn check_reached(&self) -> Result<()> {
        self.objects.outage.clone().map_or(Ok(()), |why| Err(crate::Error::Unavailable(why)))
    }

    /// The tenant's spills, which are outside the transaction.
    pub fn spills(&mut self) -> &mut Spills {
        &mut self.spills
    }

    pub(crate) fn limits(&self) -> &Limits {
        self.objects.limits()
    }

    pub(crate) fn mount_mode(&self) -> Option<MountMode> {
        self.mounted.as_ref().map(|mounted| mounted.mount.mode)
    }

    /// Where `path` lies in the host's directory, if it does.
    pub(crate) fn on_host<'a>(&self, path: &'a GuestPath) -> Option<&'a str> {
        self.mounted.as_ref().and(path.in_workspace())
    }

    /// Drops the handles on the host's directories, which may have been renamed or replaced.
    pub(crate) fn close_host(&mut self) {
        self.host = None;
    }

    pub(crate) fn host(&mut self) -> Result<&mut HostDir> {
        match (&mut self.host, &self.mounted) {
            (Some(host), _) => Ok(host),
            (none, Some(mounted)) => Ok(none.insert(mounted.open()?)),
            (_, None) => Err(Error::Invalid("the sandbox has no mounted directory".into())),
        }
    }
}
