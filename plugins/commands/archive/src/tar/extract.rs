//! Makes files of members, and never outside the target directory.

use std::{
    io::{self, BufWriter, Read, Write},
    path::{Path, PathBuf},
};

use tar::EntryType;
use toolcell_command::{BUFFER, fs};
use toolcell_os::{self as os, Descriptor, FileKind, Open, os_string};

use super::{
    member::Member,
    options::{Existing, Options},
    report::Report,
};
use crate::{NANOSECONDS, target::Target};

pub(super) struct Extractor<'a> {
    options: &'a Options,
    target: Target,
    /// Directories get their modes and times last, since a mode might keep files out, and a new
    /// file changes the time.
    directories: Vec<(PathBuf, Member)>,
}

impl<'a> Extractor<'a> {
    pub(super) fn new(options: &'a Options, directory: &Path) -> io::Result<Self> {
        Ok(Self { options, target: Target::open(directory)?, directories: Vec::new() })
    }

    /// Where a member of this name goes within the target. `None` if `--strip-components` leaves
    /// nothing of it.
    pub(super) fn place(&self, name: &[u8], report: &mut Report) -> Option<PathBuf> {
        let parts = report.safe_name(name).split(|byte| *byte == b'/');
        let mut parts = parts.filter(|part| !part.is_empty()).skip(self.options.strip).peekable();
        if self.options.strip > 0 && parts.peek().is_none() {
            return None;
        }
        Some(parts.filter(|part| *part != b".").map(os_string).collect())
    }

    pub(super) fn extract(
        &mut self,
        member: Member,
        relative: PathBuf,
        content: &mut dyn Read,
        report: &mut Report,
    ) -> io::Result<()> {
        if relative.as_os_str().is_empty() && member.kind != EntryType::Directory {
            return Err(io::Error::other("it would replace the target directory"));
        }
        if member.kind == EntryType::Link {
            let Some(original) = self.place(&member.link, report) else { return Ok(()) };
            return self.copy(&member, &original, &relative);
        }
        let path = self.target.prepare(&relative)?;
        let existing = os::symlink_metadata(&path).ok().map(|found| found.kind);
        match member.kind {
            EntryType::Directory if existing == Some(FileKind::Directory) => {
                if self.options.existing == Existing::Replace {
                    self.directories.push((relative, member));
                }
            }
            EntryType::Directory | EntryType::Symlink | EntryType::Regular
                if !self.clear(&path)? => {}
            EntryType::Directory => {
                fs::create_dir(&path)?;
                self.directories.push((relative, member));
            }
            EntryType::Symlink => os::symlink(os_string(member.link), path)?,
            EntryType::Regular => {
                if self.write(&member, content, &path)? < member.size {
                    return Err(io::Error::other("the archive ends in the middle of it"));
                }
            }
            _ => return Err(io::Error::other("this kind of file is not supported here")),
        }
        Ok(())
    }

    pub(super) fn finish(mut self, report: &mut Report) {
        for (relative, member) in std::mem::take(&mut self.directories).iter().rev() {
            // A later member may have put a symlink in its place, or above it.
            let restored = self.target.prepare(relative).and_then(|path| {
                let is_directory = os::symlink_metadata(&path)?.kind == FileKind::Directory;
                if is_directory { self.restore(member, &path) } else { Ok(()) }
            });
            if let Err(error) = restored {
                report.fail_to("change mode or time", &member.name, &error);
            }
        }
    }

    /// Removes what is at `path`. Returns false if it is to be kept.
    fn clear(&self, path: &Path) -> io::Result<bool> {
        let Ok(found) = os::symlink_metadata(path) else { return Ok(true) };
        match self.options.existing {
            Existing::Fail => Err(io::Error::other("File exists")),
            Existing::Skip => Ok(false),
            Existing::Replace if found.kind == FileKind::Directory => {
                fs::remove_dir(path).map(|()| true)
            }
            Existing::Replace => fs::remove_file(path).map(|()| true),
        }
    }

    /// Stands in for a hard link.
    fn copy(&mut self, member: &Member, original: &Path, relative: &Path) -> io::Result<()> {
        let original = self.target.prepare(original)?;
        let path = self.target.prepare(relative)?;
        let kind = os::symlink_metadata(&original)?.kind;
        if original == path || !self.clear(&path)? {
            return Ok(());
        }
        if kind == FileKind::Symlink {
            return os::symlink(fs::read_link(original)?, path);
        }
        self.write(member, &mut Descriptor::open(original, Open::read())?, &path)?;
        Ok(())
    }

    /// Returns the size of the new file.
    fn write(&self, member: &Member, content: &mut dyn Read, path: &Path) -> io::Result<u64> {
        let file = Descriptor::open(path, Open { exclusive: true, ..Open::write() })?;
        let mut file = BufWriter::with_capacity(BUFFER, file);
        let size = io::copy(content, &mut file)?;
        file.flush()?;
        drop(file);
        self.restore(member, path)?;
        Ok(size)
    }

    fn restore(&self, member: &Member, path: &Path) -> io::Result<()> {
        if !self.options.touch {
            os::set_modified(path, member.modified.saturating_mul(NANOSECONDS))?;
        }
        let umask = if self.options.same_permissions { 0 } else { os::umask() };
        os::set_mode(path, member.mode & 0o777 & !umask)
    }
}
