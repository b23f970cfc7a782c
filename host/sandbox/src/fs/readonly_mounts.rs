//! Read-only directories beside `/workspace` and `/tmp`, such as `/skills/NAME`.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use super::{
    Fs,
    filter::{MountRules, PathFilter},
    host_dir::{HostDir, Mounted},
};
use crate::{
    Error, Result,
    metadata::{DirEntry, FileType},
    mount::{Mount, MountMode},
    path::{GuestPath, from_host},
    settings::Limits,
    tree::{Body, Entry},
};

#[derive(Clone)]
enum ReadOnlyMount {
    /// A directory that only holds other read-only mounts.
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
pub struct ReadOnlyMounts(BTreeMap<GuestPath, ReadOnlyMount>);

impl ReadOnlyMounts {
    /// Shows a directory of the host at `at`, which is given from the root: `skills/pdf`.
    pub fn add_dir(&mut self, rules: &impl AsRef<MountRules>, at: &str, dir: &Path) -> Result<()> {
        let mount = Mount::new(dir, MountMode::ReadOnly)?;
        let filter = PathFilter::new(&mount.dir, rules.as_ref())?;
        self.add(at, ReadOnlyMount::Host(Mounted::new(mount, filter).into()))
    }

    /// Like [`Self::add_dir`], for a directory that toolcell keeps itself.
    pub fn add_own_dir(
        &mut self,
        rules: &impl AsRef<MountRules>,
        at: &str,
        dir: &Path,
    ) -> Result<()> {
        let mount = Mount::new(dir, MountMode::ReadOnly)?;
        let filter = PathFilter::for_own(&mount.dir, rules.as_ref())?;
        self.add(at, ReadOnlyMount::Host(Mounted::new(mount, filter).into()))
    }

    /// Shows a file of the host in place of what a mount has at `at`. Nothing beside the file
    /// comes into sight.
    pub fn replace_file(
        &mut self,
        rules: &impl AsRef<MountRules>,
        at: &str,
        file: &Path,
    ) -> Result<()> {
        let file = file.canonicalize().map_err(Error::io(file.display()))?;
        let mount = Mount::new(file.parent().unwrap_or(&file), MountMode::ReadOnly)?;
        let filter = PathFilter::new(&mount.dir, rules.as_ref())?;
        let name = from_host(file.file_name().unwrap_or_default());
        let path = GuestPath::root().join(at, &Limits::default())?;
        self.0.insert(path, ReadOnlyMount::File(Mounted::new(mount, filter).into(), name));
        Ok(())
    }

    /// Makes `at` and its directory exist, without being listed. A guest that knows the path can
    /// test for it.
    pub fn add_marker(&mut self, at: &str) -> Result<()> {
        let path = GuestPath::root().join(at, &Limits::default())?;
        self.0.insert(path.parent(), ReadOnlyMount::Marker);
        self.0.insert(path, ReadOnlyMount::Marker);
        Ok(())
    }

    /// Shows at `at` a symlink to a path of the sandbox, through which nothing can be changed.
    pub fn add_link(&mut self, at: &str, target: &str) -> Result<()> {
        self.add(at, ReadOnlyMount::Link(target.into()))
    }

    fn add(&mut self, at: &str, mount: ReadOnlyMount) -> Result<()> {
        let path = GuestPath::root().join(at, &Limits::default())?;
        if !path.is_fixed() {
            self.0.insert(path.parent(), ReadOnlyMount::Parent);
        }
        self.0.insert(path, mount);
        Ok(())
    }

    pub(super) fn has(&self, path: &GuestPath) -> bool {
        self.0.contains_key(path)
    }

    /// What is at `path`, if it is there only to lead to a mount's files.
    pub(super) fn entry(&self, path: &GuestPath) -> Option<Entry> {
        match self.0.get(path)? {
            ReadOnlyMount::Parent | ReadOnlyMount::Marker => Some(Entry::DIR),
            ReadOnlyMount::Host(_) | ReadOnlyMount::File(..) => None,
            ReadOnlyMount::Link(target) => {
                Some(Entry { mode: 0o777, mtime: 0, body: Body::Symlink(Arc::clone(target)) })
            }
        }
    }

    pub(super) fn children(&self, dir: &GuestPath) -> impl Iterator<Item = DirEntry> {
        // No mount lies deeper than in a directory at the root.
        let may_have_mounts = dir.is_fixed();
        let in_dir =
            self.0.iter().filter(move |(path, _)| may_have_mounts && path.parent() == *dir);
        in_dir.filter_map(|(path, mount)| {
            let file_type = match mount {
                ReadOnlyMount::Link(_) => FileType::Symlink,
                ReadOnlyMount::Parent | ReadOnlyMount::Host(_) => FileType::Directory,
                ReadOnlyMount::File(..) | ReadOnlyMount::Marker => return None,
            };
            Some(DirEntry { name: path.split().1.into(), file_type })
        })
    }

    /// The host's directory that `path` lies in, and where in it.
    pub(super) fn find<'a>(&self, path: &'a GuestPath) -> Option<(&Arc<Mounted>, &'a str)> {
        self.0.iter().find_map(|(top, mount)| match mount {
            ReadOnlyMount::Host(mounted) => Some((mounted, path.below(top.as_str())?)),
            ReadOnlyMount::Parent
            | ReadOnlyMount::File(..)
            | ReadOnlyMount::Link(_)
            | ReadOnlyMount::Marker => None,
        })
    }
}

pub(crate) fn show(fs: &mut Fs, readonly: Arc<ReadOnlyMounts>) {
    fs.readonly = readonly;
}

/// The directory of the host, mounted or read-only, that `path` lies in, and where in it.
pub(crate) fn host_at<'a>(
    fs: &'a mut Fs,
    path: &'a GuestPath,
) -> Result<Option<(&'a mut HostDir, &'a str)>> {
    if let Some(relative) = fs.on_host(path) {
        return Ok(Some((fs.host()?, relative)));
    }
    let found = match fs.readonly.0.get(path) {
        Some(ReadOnlyMount::File(mounted, name)) => Some((mounted, name.as_str())),
        _ => fs.readonly.find(path),
    };
    let Some((mounted, relative)) = found else { return Ok(None) };
    let open = match fs.open_readonly.take().filter(|(last, _)| Arc::ptr_eq(last, mounted)) {
        Some(open) => open,
        None => (Arc::clone(mounted), mounted.open()?),
    };
    Ok(Some((&mut fs.open_readonly.insert(open).1, relative)))
}
