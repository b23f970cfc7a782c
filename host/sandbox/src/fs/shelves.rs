//! Read-only directories beside `/workspace` and `/tmp`, such as `/skills/NAME`.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use super::{DirEntry, FileType, Fs, Guard, HostDir, Mounted};
use crate::{
    Error, Limits, Mount, MountMode, Result, State,
    path::{GuestPath, from_host},
    tree::{Body, Entry},
};

#[derive(Clone)]
enum Shelf {
    /// A directory that only holds other shelves.
    Parent,
    Host(Arc<Mounted>),
    /// The one file of this name in a directory of the host.
    File(Arc<Mounted>, String),
    Link(Arc<str>),
    /// An empty directory that no listing shows.
    Marker,
}

/// What a transaction may read beyond its sandbox's own files. No revision records it.
#[derive(Clone, Default)]
pub struct Shelves(BTreeMap<GuestPath, Shelf>);

impl Shelves {
    /// Shows a directory of the host at `at`, which is given from the root: `skills/pdf`.
    pub fn add_dir(&mut self, state: &State, at: &str, dir: &Path) -> Result<()> {
        let (mount, names) = (Mount::new(dir, MountMode::ReadOnly)?, Arc::clone(&state.0.names));
        let guard = Guard::new(&mount.dir, names, &state.0.storage.settings)?;
        self.add(at, Shelf::Host(Mounted::new(mount, guard).into()))
    }

    /// As [`Self::add_dir`], for a directory that toolcell keeps itself.
    pub fn add_own_dir(&mut self, state: &State, at: &str, dir: &Path) -> Result<()> {
        let (mount, names) = (Mount::new(dir, MountMode::ReadOnly)?, Arc::clone(&state.0.names));
        let guard = Guard::for_own(&mount.dir, names, &state.0.storage.settings)?;
        self.add(at, Shelf::Host(Mounted::new(mount, guard).into()))
    }

    /// Shows a file of the host in place of what a shelf has at `at`. Nothing beside the file
    /// comes into sight.
    pub fn replace_file(&mut self, state: &State, at: &str, file: &Path) -> Result<()> {
        let file = file.canonicalize().map_err(Error::io(file.display()))?;
        let mount = Mount::new(file.parent().unwrap_or(&file), MountMode::ReadOnly)?;
        let guard = Guard::new(&mount.dir, Arc::clone(&state.0.names), &state.0.storage.settings)?;
        let name = from_host(file.file_name().unwrap_or_default());
        let path = GuestPath::root().join(at, &Limits::default())?;
        self.0.insert(path, Shelf::File(Mounted::new(mount, guard).into(), name));
        Ok(())
    }

    /// Makes `at` and its directory exist, without being listed. A guest that knows the path can
    /// test for it.
    pub fn add_marker(&mut self, at: &str) -> Result<()> {
        let path = GuestPath::root().join(at, &Limits::default())?;
        self.0.insert(path.parent(), Shelf::Marker);
        self.0.insert(path, Shelf::Marker);
        Ok(())
    }

    /// Shows at `at` a symlink to a path of the sandbox, through which nothing can be changed.
    pub fn add_link(&mut self, at: &str, target: &str) -> Result<()> {
        self.add(at, Shelf::Link(target.into()))
    }

    fn add(&mut self, at: &str, shelf: Shelf) -> Result<()> {
        let path = GuestPath::root().join(at, &Limits::default())?;
        if !path.is_fixed() {
            self.0.insert(path.parent(), Shelf::Parent);
        }
        self.0.insert(path, shelf);
        Ok(())
    }

    pub(super) fn has(&self, path: &GuestPath) -> bool {
        self.0.contains_key(path)
    }

    /// What is at `path`, if it is there only to lead to a shelf's files.
    pub(super) fn entry(&self, path: &GuestPath) -> Option<Entry> {
        match self.0.get(path)? {
            Shelf::Parent | Shelf::Marker => Some(Entry::DIR),
            Shelf::Host(_) | Shelf::File(..) => None,
            Shelf::Link(target) => {
                Some(Entry { mode: 0o777, mtime: 0, body: Body::Symlink(Arc::clone(target)) })
            }
        }
    }

    pub(super) fn children(&self, dir: &GuestPath) -> impl Iterator<Item = DirEntry> {
        let shelves = self.0.iter().filter(|_| dir.is_fixed());
        shelves.filter(|(path, _)| path.parent() == *dir).filter_map(|(path, shelf)| {
            let file_type = match shelf {
                Shelf::Link(_) => FileType::Symlink,
                Shelf::Parent | Shelf::Host(_) => FileType::Directory,
                Shelf::File(..) | Shelf::Marker => return None,
            };
            Some(DirEntry { name: path.split().1.into(), file_type })
        })
    }

    /// The host's directory that `path` lies in, and where in it.
    pub(super) fn find<'a>(&self, path: &'a GuestPath) -> Option<(&Arc<Mounted>, &'a str)> {
        self.0.iter().find_map(|(top, shelf)| match shelf {
            Shelf::Host(mounted) => Some((mounted, path.below(top.as_str())?)),
            Shelf::Parent | Shelf::File(..) | Shelf::Link(_) | Shelf::Marker => None,
        })
    }
}

impl Fs {
    /// Puts shelves in sight.
    pub fn show(&mut self, shelves: Arc<Shelves>) {
        self.shelves = shelves;
    }

    /// The directory of the host, mounted or on a shelf, that `path` lies in, and where in it.
    pub(crate) fn host_at<'a>(
        &'a mut self,
        path: &'a GuestPath,
    ) -> Result<Option<(&'a mut HostDir, &'a str)>> {
        if let Some(relative) = self.on_host(path) {
            return Ok(Some((self.host()?, relative)));
        }
        let found = match self.shelves.0.get(path) {
            Some(Shelf::File(mounted, name)) => Some((mounted, name.as_str())),
            _ => self.shelves.find(path),
        };
        let Some((mounted, relative)) = found else { return Ok(None) };
        let open = match self.open_shelf.take().filter(|(last, _)| Arc::ptr_eq(last, mounted)) {
            Some(open) => open,
            None => (Arc::clone(mounted), mounted.open()?),
        };
        Ok(Some((&mut self.open_shelf.insert(open).1, relative)))
    }
}
