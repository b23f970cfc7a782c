//! bashkit's filesystem, over `fs`.

use std::{
    borrow::Cow,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    time::Duration,
};

use bashkit::{
    DirEntry, FileSystem, FileSystemExt, FileType, Metadata, Result, async_trait,
    time::{SystemTime, UNIX_EPOCH},
};
use toolcell_sdk::fs;

pub(crate) struct Files;

fn text(path: &Path) -> Cow<'_, str> {
    path.to_string_lossy()
}

/// In the words that GNU's commands use, unless the host has a reason to give.
pub(crate) fn failed(error: fs::Error) -> bashkit::Error {
    let (kind, why) = match error {
        fs::Error::NotFound(_) => (ErrorKind::NotFound, "No such file or directory".into()),
        fs::Error::AlreadyExists(_) => (ErrorKind::AlreadyExists, "File exists".into()),
        fs::Error::NotADirectory(_) => (ErrorKind::NotADirectory, "Not a directory".into()),
        fs::Error::IsADirectory(_) => (ErrorKind::IsADirectory, "is a directory".into()),
        fs::Error::NotEmpty(_) => (ErrorKind::DirectoryNotEmpty, "Directory not empty".into()),
        fs::Error::SymlinkLoop(_) => (ErrorKind::Other, "Too many levels of symbolic links".into()),
        fs::Error::ReadOnly(why) | fs::Error::Denied(why) => (ErrorKind::PermissionDenied, why),
        other => (ErrorKind::Other, other.to_string()),
    };
    io::Error::new(kind, why).into()
}

fn metadata(fs::Metadata { file_type, size, mode, mtime }: fs::Metadata) -> Metadata {
    let file_type = match file_type {
        fs::FileType::File => FileType::File,
        fs::FileType::Directory => FileType::Directory,
        fs::FileType::Symlink => FileType::Symlink,
        fs::FileType::Other => FileType::Fifo,
    };
    let modified = UNIX_EPOCH + Duration::from_nanos(mtime.try_into().unwrap_or(0));
    Metadata { file_type, size, mode, modified, created: modified }
}

impl FileSystemExt for Files {}

#[async_trait]
impl FileSystem for Files {
    async fn read_file(&self, path: &Path) -> Result<Vec<u8>> {
        match &*text(path) {
            "/dev/random" | "/dev/urandom" => {
                Ok(wasip2::random::random::get_random_bytes(64 << 10))
            }
            path => fs::read(path).map_err(failed),
        }
    }

    async fn write_file(&self, path: &Path, content: &[u8]) -> Result<()> {
        fs::write(&text(path), content).map_err(failed)
    }

    async fn append_file(&self, path: &Path, content: &[u8]) -> Result<()> {
        fs::append(&text(path), content).map_err(failed)
    }

    async fn mkdir(&self, path: &Path, recursive: bool) -> Result<()> {
        fs::mkdir(&text(path), recursive).map_err(failed)
    }

    async fn remove(&self, path: &Path, recursive: bool) -> Result<()> {
        fs::rm(&text(path), recursive, false).map_err(failed)
    }

    /// bashkit follows a last symlink itself.
    async fn stat(&self, path: &Path) -> Result<Metadata> {
        // It asks about each directory on a path, and that of the spills can't be asked about.
        let path = if path.ends_with("__tool_chain_spill__") { Path::new("/") } else { path };
        fs::lstat(&text(path)).map(metadata).map_err(failed)
    }

    async fn read_dir(&self, path: &Path) -> Result<Vec<DirEntry>> {
        let dir = text(path);
        let describe = |fs::DirEntry { name, .. }| {
            // One that has just gone, or can't be asked about, is passed over.
            let found = fs::lstat(&[dir.trim_end_matches('/'), "/", &name].concat()).ok()?;
            Some(DirEntry { name, metadata: metadata(found) })
        };
        Ok(fs::readdir(&dir).map_err(failed)?.into_iter().filter_map(describe).collect())
    }

    async fn exists(&self, path: &Path) -> Result<bool> {
        Ok(fs::lstat(&text(path)).is_ok())
    }

    async fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        fs::mv(&text(from), &text(to)).map_err(failed)
    }

    async fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        fs::cp(&text(from), &text(to), false).map_err(failed)
    }

    async fn symlink(&self, target: &Path, link: &Path) -> Result<()> {
        fs::symlink(&text(target), &text(link)).map_err(failed)
    }

    async fn read_link(&self, path: &Path) -> Result<PathBuf> {
        fs::readlink(&text(path)).map(Into::into).map_err(failed)
    }

    async fn chmod(&self, path: &Path, mode: u32) -> Result<()> {
        fs::chmod(&text(path), mode).map_err(failed)
    }

    async fn set_modified_time(&self, path: &Path, time: SystemTime) -> Result<()> {
        let nanoseconds = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        fs::set_times(&text(path), nanoseconds.try_into().unwrap_or(i64::MAX)).map_err(failed)
    }
}
