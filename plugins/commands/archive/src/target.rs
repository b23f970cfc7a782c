//! The directory that an archive is extracted into.

use std::{
    io,
    path::{Path, PathBuf},
};

use toolcell_command::fs;
use toolcell_os::{self as os, FileKind};

/// Gives out only paths that lie within the directory. A symlink is followed if it stays there.
pub(crate) struct Target {
    /// As the user has named it. It is empty for the working directory.
    directory: PathBuf,
    /// The same without symlinks.
    real: PathBuf,
    /// The last subdirectory that was found to have no symlink in its path.
    checked: Option<PathBuf>,
}

impl Target {
    pub(crate) fn open(directory: &Path) -> io::Result<Self> {
        let real = os::canonicalize(Path::new(".").join(directory))?;
        if os::metadata(&real)?.kind != FileKind::Directory {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        Ok(Self { directory: directory.into(), real, checked: None })
    }

    /// Makes the directories above `relative`, which has no `..`, and returns its path. The caller
    /// must not follow a symlink at that path itself.
    pub(crate) fn prepare(&mut self, relative: &Path) -> io::Result<PathBuf> {
        self.make_directories(relative.parent().unwrap_or(Path::new("")))?;
        Ok(self.directory.join(".").join(relative))
    }

    /// Makes the directory `relative` and those above it.
    pub(crate) fn make_directories(&mut self, relative: &Path) -> io::Result<()> {
        if self.checked.as_deref() == Some(relative) {
            return Ok(());
        }
        self.checked = None;
        let mut has_symlink = false;
        let mut path = self.directory.clone();
        for name in relative {
            path.push(name);
            let problem = match os::symlink_metadata(&path).map(|found| found.kind) {
                Ok(FileKind::Directory) => continue,
                Ok(FileKind::Symlink) if os::canonicalize(&path)?.starts_with(&self.real) => {
                    has_symlink = true;
                    continue;
                }
                Ok(FileKind::Symlink) => "is a symlink that leads out of the target directory",
                Ok(_) => "is not a directory",
                Err(_) => {
                    fs::create_dir(&path)?;
                    continue;
                }
            };
            return Err(io::Error::other(format!("{} {problem}", path.display())));
        }
        if !has_symlink {
            self.checked = Some(relative.into());
        }
        Ok(())
    }
}
