//! The machine's own files, as a `System`.

use std::{
    fs::{self, File, Permissions},
    io::{self, Write},
    os::unix::{
        ffi::OsStrExt,
        fs::{MetadataExt, PermissionsExt, symlink},
    },
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, UNIX_EPOCH},
};

use toolcell_commands::{FileKind, Metadata, ReadFile, System, WriteFile};

pub(crate) struct Native<'a> {
    pub(crate) cwd: &'a Path,
    pub(crate) locale: &'a str,
}

impl Native<'_> {
    fn at(&self, path: &str) -> PathBuf {
        if path.is_empty() { PathBuf::new() } else { self.cwd.join(path) }
    }
}

impl System for Native<'_> {
    fn open(&self, path: &str) -> io::Result<Box<dyn ReadFile>> {
        Ok(Box::new(File::open(self.at(path))?))
    }

    fn create(&self, path: &str) -> io::Result<Box<dyn WriteFile>> {
        Ok(Box::new(File::create(self.at(path))?))
    }

    fn metadata(&self, path: &str) -> io::Result<Metadata> {
        fs::metadata(self.at(path)).map(describe)
    }

    fn symlink_metadata(&self, path: &str) -> io::Result<Metadata> {
        fs::symlink_metadata(self.at(path)).map(describe)
    }

    fn read_dir(&self, path: &str) -> io::Result<Vec<(String, FileKind)>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(self.at(path))? {
            let entry = entry?;
            entries.push((entry.file_name().into_string().unwrap(), kind(entry.file_type()?)));
        }
        entries.sort_by(|one, other| one.0.cmp(&other.0));
        Ok(entries)
    }

    fn read_link(&self, path: &str) -> io::Result<String> {
        Ok(fs::read_link(self.at(path))?.to_str().unwrap().into())
    }

    fn canonicalize(&self, path: &str) -> io::Result<String> {
        Ok(fs::canonicalize(self.at(path))?.to_str().unwrap().into())
    }

    fn create_dir_all(&self, path: &str) -> io::Result<()> {
        fs::create_dir_all(self.at(path))
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        match self.symlink_metadata(path)?.kind {
            FileKind::Directory => fs::remove_dir(self.at(path)),
            _ => fs::remove_file(self.at(path)),
        }
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.at(from), self.at(to))
    }

    fn symlink(&self, target: &str, path: &str) -> io::Result<()> {
        symlink(target, self.at(path))
    }

    fn set_mode(&self, path: &str, mode: u32) -> io::Result<()> {
        fs::set_permissions(self.at(path), Permissions::from_mode(mode))
    }

    fn set_modified(&self, path: &str, modified: i64) -> io::Result<()> {
        File::open(self.at(path))?.set_modified(UNIX_EPOCH + Duration::from_nanos(modified as u64))
    }

    fn variable(&self, name: &str) -> Option<String> {
        (name == "LC_ALL").then(|| self.locale.into())
    }

    fn shell(&self, command: &[u8], stderr: &mut dyn Write) -> io::Result<Vec<u8>> {
        let command = std::ffi::OsStr::from_bytes(command);
        let output = Command::new("sh").arg("-c").arg(command).current_dir(self.cwd).output()?;
        stderr.write_all(&output.stderr)?;
        Ok(output.stdout)
    }
}

fn describe(found: fs::Metadata) -> Metadata {
    Metadata {
        kind: kind(found.file_type()),
        size: found.len(),
        mode: found.mode() & 0o777,
        modified: found.mtime() * 1_000_000_000 + found.mtime_nsec(),
    }
}

fn kind(file_type: fs::FileType) -> FileKind {
    if file_type.is_file() {
        FileKind::File
    } else if file_type.is_dir() {
        FileKind::Directory
    } else if file_type.is_symlink() {
        FileKind::Symlink
    } else {
        FileKind::Other
    }
}
