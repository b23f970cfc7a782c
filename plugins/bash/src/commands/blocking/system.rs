//! The sandbox's files for a blocking command, read and written a piece at a time.

use std::{
    collections::HashMap,
    io::{self, Cursor, ErrorKind, Read, Seek, SeekFrom, Write},
    path::Path,
    task::Poll,
};

use bashkit::FileSystem;
use toolcell_commands::{FileKind, Metadata, ReadFile, System, WriteFile};
use toolcell_sdk::{exec, fs};

use super::{io_error, poll};
use crate::{commands::io::NOWHERE, files};

/// The directories that bashkit adds to the sandbox's. `/dev/fd` has the files of `<(…)`.
const SHELL_DIRECTORIES: [&str; 5] = ["/bin", "/dev", "/etc", "/proc", "/usr"];

pub(super) struct Sandbox<'a> {
    pub(super) files: &'a dyn FileSystem,
    pub(super) cwd: &'a Path,
    pub(super) env: &'a HashMap<String, String>,
    pub(super) stdin: &'a [u8],
}

impl Sandbox<'_> {
    fn absolute(&self, path: &str) -> String {
        if path.is_empty() { NOWHERE.into() } else { self.cwd.join(path).to_string_lossy().into() }
    }

    /// The content of `path`, if it is one of bashkit's own files.
    fn shell_file(&self, path: &str) -> Option<Vec<u8>> {
        let path = Path::new(path);
        if path == "/dev/null" {
            return Some(Vec::new());
        }
        // bashkit's own is empty while an earlier stage of a pipeline is still running.
        if path == "/dev/stdin" {
            return Some(self.stdin.into());
        }
        if !SHELL_DIRECTORIES.iter().any(|dir| path.starts_with(dir)) {
            return None;
        }
        match poll(self.files.read_file(path)) {
            Poll::Ready(content) => content.ok(),
            Poll::Pending => None,
        }
    }

    fn describe(
        &self,
        path: &str,
        stat: fn(&str) -> Result<fs::Metadata, fs::Error>,
    ) -> io::Result<Metadata> {
        let path = self.absolute(path);
        if let Some(content) = self.shell_file(&path) {
            let size = content.len() as u64;
            return Ok(Metadata { kind: FileKind::Other, size, mode: 0o444, modified: 0 });
        }
        let fs::Metadata { file_type, size, mode, mtime } = stat(&path).map_err(failed)?;
        Ok(Metadata { kind: kind(file_type), size, mode, modified: mtime })
    }
}

impl System for Sandbox<'_> {
    fn open(&self, path: &str) -> io::Result<Box<dyn ReadFile>> {
        let path = self.absolute(path);
        if let Some(content) = self.shell_file(&path) {
            return Ok(Box::new(Cursor::new(content)));
        }
        let size = fs::stat(&path).map_err(failed)?.size;
        Ok(Box::new(File { path, position: 0, size }))
    }

    fn create(&self, path: &str) -> io::Result<Box<dyn WriteFile>> {
        let path = self.absolute(path);
        if path == "/dev/null" {
            return Ok(Box::new(io::empty()));
        }
        fs::write(&path, &[]).map_err(failed)?;
        Ok(Box::new(File { path, position: 0, size: 0 }))
    }

    fn metadata(&self, path: &str) -> io::Result<Metadata> {
        self.describe(path, fs::stat)
    }

    fn symlink_metadata(&self, path: &str) -> io::Result<Metadata> {
        self.describe(path, fs::lstat)
    }

    fn read_dir(&self, path: &str) -> io::Result<Vec<(String, FileKind)>> {
        let entries = fs::readdir(&self.absolute(path)).map_err(failed)?;
        Ok(entries.into_iter().map(|entry| (entry.name, kind(entry.file_type))).collect())
    }

    fn read_link(&self, path: &str) -> io::Result<String> {
        fs::readlink(&self.absolute(path)).map_err(failed)
    }

    fn canonicalize(&self, path: &str) -> io::Result<String> {
        self.metadata(path)?;
        fs::resolve(&self.absolute(path)).map_err(failed)
    }

    fn create_dir_all(&self, path: &str) -> io::Result<()> {
        fs::mkdir(&self.absolute(path), true).map_err(failed)
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        fs::rm(&self.absolute(path), false, false).map_err(failed)
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::mv(&self.absolute(from), &self.absolute(to)).map_err(failed)
    }

    fn symlink(&self, target: &str, path: &str) -> io::Result<()> {
        fs::symlink(target, &self.absolute(path)).map_err(failed)
    }

    fn set_mode(&self, path: &str, mode: u32) -> io::Result<()> {
        fs::chmod(&self.absolute(path), mode).map_err(failed)
    }

    fn set_modified(&self, path: &str, modified: i64) -> io::Result<()> {
        fs::set_times(&self.absolute(path), modified).map_err(failed)
    }

    fn variable(&self, name: &str) -> Option<String> {
        self.env.get(name).cloned()
    }

    fn shell(&self, command: &[u8], stderr: &mut dyn Write) -> io::Result<Vec<u8>> {
        let command = str::from_utf8(command)
            .map_err(|_| io::Error::new(ErrorKind::InvalidInput, "a command line is not UTF-8"))?;
        let command = exec::Command {
            cwd: Some(self.cwd.to_string_lossy().into()),
            env: Some(self.env.clone().into_iter().collect()),
            ..exec::Command::new(["bash", "-c", command])
        };
        let output = exec::run(&command).map_err(|error| io::Error::other(error.to_string()))?;
        stderr.write_all(&output.stderr)?;
        Ok(output.stdout)
    }
}

struct File {
    path: String,
    position: u64,
    size: u64,
}

impl Read for File {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position > 0 && self.position >= self.size {
            return Ok(0);
        }
        let range =
            fs::read_range(&self.path, self.position, buffer.len() as u64).map_err(failed)?;
        buffer[..range.bytes.len()].copy_from_slice(&range.bytes);
        self.position += range.bytes.len() as u64;
        self.size = range.size;
        Ok(range.bytes.len())
    }
}

impl Write for File {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        fs::write_at(&self.path, self.position, bytes).map_err(failed)?;
        self.position += bytes.len() as u64;
        self.size = self.size.max(self.position);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for File {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
        };
        self.position = position.ok_or(ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

fn kind(file_type: fs::FileType) -> FileKind {
    match file_type {
        fs::FileType::File => FileKind::File,
        fs::FileType::Directory => FileKind::Directory,
        fs::FileType::Symlink => FileKind::Symlink,
        fs::FileType::Other => FileKind::Other,
    }
}

fn failed(error: fs::Error) -> io::Error {
    io_error(files::failed(error))
}
