//! A mounted directory of the host, reached through cap-std and never through a symlink.
//!
//! The sandbox follows symlinks itself, so that its filter checks the path that is really opened.
//! Here each name is opened from its directory's handle, and a symlink is a dead end.

use std::{
    borrow::Cow,
    ffi::OsStr,
    fs::File,
    io::{self, Seek, Write},
    os::unix::fs::PermissionsExt as _,
    path::Path,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU64, Ordering},
    },
};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, MetadataExt, OpenOptions};
use rustix::io::Errno;

use super::filter::{PathFilter, without_credentials};
use crate::{
    Error, Result,
    metadata::{DirEntry, FileType, Metadata},
    mount::Mount,
    path::{GuestPath, below, from_host, to_host},
};

/// What a sandbox keeps about its mount between transactions.
pub(crate) struct Mounted {
    pub(crate) mount: Mount,
    /// The directory's host paths, which guests may use in place of `/workspace`.
    pub(super) aliases: Vec<String>,
    pub(super) filter: Arc<PathFilter>,
    /// The device and inode that the path was last found to lead to without symlinks.
    checked: AtomicU64,
}

impl Mounted {
    pub(crate) fn new(mount: Mount, filter: PathFilter) -> Self {
        let mut aliases =
            [&mount.dir, &mount.alias].map(|path| from_host(path.as_os_str())).to_vec();
        aliases.dedup();
        aliases.retain(|alias| alias != "/");
        Self { mount, aliases, filter: filter.into(), checked: AtomicU64::new(0) }
    }

    pub(super) fn open(&self) -> Result<HostDir> {
        let dir = &self.mount.dir;
        let open = || {
            let root = Dir::open_ambient_dir(dir, cap_std::ambient_authority())?;
            let meta = root.dir_metadata()?;
            // A sandbox on a directory further up could have put a symlink in this one's place.
            let identity = meta.dev().rotate_left(32) ^ meta.ino();
            if self.checked.load(Ordering::Relaxed) != identity {
                if dir.canonicalize()? != *dir {
                    return Err(io::Error::other("a symlink has taken its place"));
                }
                self.checked.store(identity, Ordering::Relaxed);
            }
            Ok(HostDir { root, last: None, filter: Some(Arc::clone(&self.filter)) })
        };
        open()
            .map_err(Error::io(format_args!("can't open the mounted directory {}", dir.display())))
    }

    /// Opens a regular file in one system call, where the kernel can refuse every symlink on the
    /// way. That is quicker than opening the directory, if only one file is wanted.
    #[cfg(target_os = "linux")]
    pub(super) fn open_directly(&self, path: &str) -> io::Result<(File, Metadata)> {
        use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
        let host_path = self.mount.dir.join(to_host(path));
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = openat2(CWD, host_path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?;
        as_shown(Some(&*self.filter), path, regular(file.into())?)
    }

    /// The permission bits that this process's umask leaves to a new file.
    pub(crate) fn permitted_bits() -> u32 {
        // The system call that reads the umask also sets it for all threads, so a probe file is
        // made instead.
        static BITS: LazyLock<u32> = LazyLock::new(|| {
            let all = std::fs::Permissions::from_mode(0o777);
            let probe = tempfile::Builder::new().permissions(all).tempfile();
            let meta = probe.and_then(|probe| probe.as_file().metadata());
            meta.map_or(0o755, |meta| meta.permissions().mode() & 0o777)
        });
        *BITS
    }
}

/// An open directory of the host. Paths are relative to it, and are made of plain names.
pub(crate) struct HostDir {
    root: Dir,
    /// The directory used last, since the next path is usually in or beneath it.
    last: Option<(String, Dir)>,
    /// Decides which files are shown without their credentials.
    filter: Option<Arc<PathFilter>>,
}

impl HostDir {
    /// Opens the regular file at `path` as it really is, for the filter to look into.
    pub(super) fn open_unfiltered(dir: &Path, path: &str) -> io::Result<Option<File>> {
        let root = Dir::open_ambient_dir(dir, cap_std::ambient_authority())?;
        let mut host = Self { root, last: None, filter: None };
        if host.stat(path)?.is_none_or(|meta| meta.file_type != FileType::File) {
            return Ok(None);
        }
        Ok(Some(host.open(path)?.0))
    }

    pub(crate) fn try_clone(&self) -> io::Result<Self> {
        Ok(Self { root: self.root.try_clone()?, last: None, filter: self.filter.clone() })
    }

    pub(crate) fn dir(&mut self, path: &str) -> io::Result<&Dir> {
        if path.is_empty() {
            return Ok(&self.root);
        }
        let last = self.last.take_if(|(last, _)| last == path);
        if let Some(last) = last {
            return Ok(&self.last.insert(last).1);
        }
        let nearer = self.last.as_ref().and_then(|(last, dir)| Some((dir, below(path, last)?)));
        let (start, rest) = nearer.unwrap_or((&self.root, path));
        let dir = descend(start, rest)?;
        Ok(&self.last.insert((path.to_owned(), dir)).1)
    }

    /// A path's directory and its name there.
    pub(crate) fn entry<'a>(&mut self, path: &'a str) -> io::Result<(&Dir, Cow<'a, OsStr>)> {
        let (dir, name) = path.rsplit_once('/').unwrap_or(("", path));
        Ok((self.dir(dir)?, to_host(name)))
    }

    pub(crate) fn stat(&mut self, path: &str) -> io::Result<Option<Metadata>> {
        let found = match path {
            "" => self.root.dir_metadata(),
            _ => self.entry(path).and_then(|(dir, name)| dir.symlink_metadata(name)),
        };
        let meta = unless_absent(found)?.as_ref().map(metadata);
        if meta.is_some_and(|meta| meta.file_type == FileType::File)
            && self.filter.as_ref().is_some_and(|filter| filter.strips_credentials(path))
            && let Ok((_, shown)) = self.open(path)
        {
            return Ok(Some(shown));
        }
        Ok(meta)
    }

    /// Opens a regular file. A FIFO is refused without waiting for its writer.
    pub(crate) fn open(&mut self, path: &str) -> io::Result<(File, Metadata)> {
        let (dir, name) = self.entry(path)?;
        let file = dir.open_with(
            name,
            OpenOptions::new().read(true).follow(FollowSymlinks::No).nonblock(true),
        )?;
        as_shown(self.filter.as_deref(), path, regular(file)?)
    }

    pub(crate) fn read_link(&mut self, path: &str) -> io::Result<String> {
        let (dir, name) = self.entry(path)?;
        Ok(from_host(dir.read_link_contents(name)?.as_os_str()))
    }

    /// A directory's entries in no order. A directory that does not exist has none.
    pub(crate) fn list(
        &mut self,
        path: &str,
    ) -> io::Result<impl Iterator<Item = io::Result<DirEntry>> + use<>> {
        let entries = unless_absent(self.dir(path).and_then(Dir::entries))?;
        Ok(entries.into_iter().flatten().map(|entry| {
            let entry = entry?;
            let mut found = entry.file_type()?;
            // Some filesystems leave the type out of their listings.
            if found == cap_std::fs::FileType::unknown() {
                found = entry.metadata()?.file_type();
            }
            Ok(DirEntry { name: from_host(&entry.file_name()), file_type: file_type(found) })
        }))
    }
}

/// Opens a directory beneath `start`. That takes one system call where the kernel can refuse every
/// symlink on the way. Otherwise, and to find the exact error, it goes name by name.
fn descend(start: &Dir, path: &str) -> io::Result<Dir> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let resolve = ResolveFlags::NO_SYMLINKS | ResolveFlags::BENEATH;
        if let Ok(dir) = openat2(start, to_host(path), flags, Mode::empty(), resolve) {
            return Ok(dir.into());
        }
    }
    let (first, rest) = path.split_once('/').unwrap_or((path, ""));
    let first = start.open_dir_nofollow(to_host(first))?;
    rest.split_terminator('/').try_fold(first, |dir, name| dir.open_dir_nofollow(to_host(name)))
}

fn regular(file: cap_std::fs::File) -> io::Result<(File, Metadata)> {
    let meta = metadata(&file.metadata()?);
    match meta.file_type {
        FileType::File => Ok((file.into_std(), meta)),
        _ => Err(io::Error::other("it is not a regular file")),
    }
}

/// Every read of the host passes through here. A git config with credentials becomes a copy without
/// them.
fn as_shown(
    filter: Option<&PathFilter>,
    path: &str,
    (mut file, meta): (File, Metadata),
) -> io::Result<(File, Metadata)> {
    if !filter.is_some_and(|filter| filter.strips_credentials(path)) {
        return Ok((file, meta));
    }
    let mut size = meta.size;
    if let Some(shown) = without_credentials(&file)? {
        file = tempfile::tempfile()?;
        file.write_all(&shown)?;
        size = shown.len() as u64;
    }
    file.rewind()?;
    Ok((file, Metadata { size, ..meta }))
}

/// A missing name, or a file or symlink where a directory is wanted, means that nothing is there.
fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result.as_ref().err().and_then(Errno::from_io_error) {
        Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(None),
        _ => result.map(Some),
    }
}

fn file_type(found: cap_std::fs::FileType) -> FileType {
    if found.is_file() {
        FileType::File
    } else if found.is_dir() {
        FileType::Directory
    } else if found.is_symlink() {
        FileType::Symlink
    } else {
        FileType::Other
    }
}

fn metadata(meta: &cap_std::fs::Metadata) -> Metadata {
    Metadata {
        file_type: file_type(meta.file_type()),
        size: if meta.is_dir() { 0 } else { meta.len() },
        mode: meta.mode() & 0o777,
        mtime: meta.mtime().saturating_mul(1_000_000_000).saturating_add(meta.mtime_nsec()),
    }
}

/// For `map_err`: an error of the host's filesystem about `path`.
pub(crate) fn host_error(path: &GuestPath) -> impl FnOnce(io::Error) -> Error {
    move |error| match error.kind() {
        io::ErrorKind::NotFound => Error::NotFound(path.to_string()),
        io::ErrorKind::PermissionDenied => Error::Denied {
            path: path.to_string(),
            why: "the host's file permissions refuse it".into(),
        },
        _ => Error::Host { path: path.to_string(), cause: error },
    }
}
