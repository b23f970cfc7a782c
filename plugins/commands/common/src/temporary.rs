//! Replacing a file in one step.

use std::{
    io::{self, BufWriter},
    path::{Path, PathBuf},
};

use toolcell_os::{self as os, Descriptor, Open};

use crate::{BUFFER, fs};

/// A file that is written beside its destination, and is removed unless it is renamed to it.
#[derive(Debug)]
pub struct TemporaryFile {
    path: PathBuf,
    is_renamed: bool,
}

impl TemporaryFile {
    /// Makes an empty file in the directory of `destination`, and opens it.
    pub fn beside(destination: &Path) -> io::Result<(Self, BufWriter<Descriptor>)> {
        let how = Open { exclusive: true, ..Open::write() };
        let (temporary, file) = Self::create(destination, |path| Descriptor::open(path, how))?;
        Ok((temporary, BufWriter::with_capacity(BUFFER, file)))
    }

    /// Makes a symlink to `target` in the directory of `destination`.
    pub fn symlink(target: &Path, destination: &Path) -> io::Result<Self> {
        Self::create(destination, |path| os::symlink(target, path)).map(|(link, ())| link)
    }

    fn create<T>(
        destination: &Path,
        make: impl Fn(&Path) -> io::Result<T>,
    ) -> io::Result<(Self, T)> {
        let dir = destination.parent().unwrap_or(Path::new(""));
        let mut number = os::id();
        loop {
            let path = dir.join(format!(".partial{number}"));
            match make(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                made => return made.map(|made| (Self { path, is_renamed: false }, made)),
            }
        }
    }

    /// Where it is until it is renamed.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Puts it in place of `destination`.
    pub fn rename(mut self, destination: &Path) -> io::Result<()> {
        fs::rename(&self.path, destination)?;
        self.is_renamed = true;
        Ok(())
    }
}

impl Drop for TemporaryFile {
    fn drop(&mut self) {
        if !self.is_renamed {
            // The failure that has led here is the one to report.
            let _ = fs::remove_file(&self.path);
        }
    }
}
