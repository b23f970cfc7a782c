//! Makes files of entries, and never outside the target directory.
//!
//! A name loses its leading `/` and each `..`. A symlink that was there already is followed only
//! if it stays within the target, and the archive's own symlinks are made after all its files.

use std::{
    io::{self, Read, Write},
    path::Path,
};

use toolcell_command::{TemporaryFile, fs};
use toolcell_os::{self as os, FileKind};
use zip::{CompressionMethod, result::ZipResult};

use super::{
    options::Options,
    report::{Report, WARNING, verb},
};
use crate::{
    NANOSECONDS,
    target::Target,
    zip_format::{Archive, Entry, join, modified},
};

/// No target of a symlink is longer.
const LONGEST_PATH: u64 = 4096;

/// What is restored besides the content.
struct Attributes {
    mode: Option<u32>,
    modified: Option<i64>,
}

pub(super) struct Extractor<'a> {
    options: &'a Options,
    target: Target,
    /// The path and the target of each symlink that is yet to be made.
    symlinks: Vec<(String, String)>,
    /// New directories, whose modes might keep files out and whose times files would change.
    directories: Vec<(String, Attributes)>,
}

impl<'a> Extractor<'a> {
    pub(super) fn new(options: &'a Options) -> io::Result<Self> {
        fs::create_dir_all(&options.directory)?;
        let target = Target::open(options.directory.as_ref())?;
        Ok(Self { options, target, symlinks: Vec::new(), directories: Vec::new() })
    }

    pub(super) fn extract(
        &mut self,
        archive: &mut Archive,
        index: usize,
        name: &str,
        report: &mut Report,
    ) -> ZipResult<()> {
        let mut entry = archive.by_index(index)?;
        // Archives from Windows sometimes separate names with backslashes.
        let name = match entry.system() {
            zip::System::Dos if !name.contains('/') => name.replace('\\', "/"),
            _ => name.to_owned(),
        };
        let is_dir = name.ends_with('/');
        let mut names: Vec<&str> =
            name.split('/').filter(|name| !matches!(*name, "" | "." | "..")).collect();
        if self.options.junk_paths {
            names.drain(..names.len().saturating_sub(usize::from(!is_dir)));
        } else if name.starts_with('/') || name.split('/').any(|name| name == "..") {
            report.problem(WARNING, format!("{name}: its leading `/` or its `..` was dropped"));
        }
        if names.is_empty() {
            return Ok(());
        }
        let relative = names.join("/");
        let path = join(&self.options.directory, &relative);
        let attributes = Attributes { mode: mode(&entry), modified: modified(&entry)? };
        let existing = os::symlink_metadata(&path).ok();
        if existing.is_none() && self.options.only_existing {
            return Ok(());
        }

        if is_dir {
            self.target.make_directories(relative.as_ref())?;
            if existing.is_none() {
                report.progress(format_args!("   creating: {path}/\n"))?;
                self.directories.push((relative, attributes));
            }
            return Ok(());
        }
        self.target.prepare(relative.as_ref())?;
        if let Some(existing) = existing {
            let time = Some(existing.modified.div_euclid(NANOSECONDS));
            match self.options.overwrite {
                _ if self.options.only_newer && attributes.modified <= time => return Ok(()),
                Some(false) => return Ok(()),
                Some(true) => {}
                None => {
                    report.problem(WARNING, format!("{path} exists and was kept; -o replaces it"));
                    return Ok(());
                }
            }
        }

        if entry.is_symlink() {
            let target = io::read_to_string(entry.take(LONGEST_PATH))?;
            report.progress(format_args!("    linking: {path:22}  -> {target} \n"))?;
            self.symlinks.push((relative, target));
            return Ok(());
        }
        let is_stored = entry.compression() == CompressionMethod::Stored;
        let (temporary, mut file) = TemporaryFile::beside(path.as_ref())?;
        io::copy(&mut entry, &mut file)?;
        file.flush()?;
        drop(file);
        Self::restore(temporary.path(), &attributes, self.options.no_times < 2)?;
        temporary.rename(path.as_ref())?;
        Ok(report.progress(format_args!("{}: {path:22}  \n", verb(is_stored)))?)
    }

    pub(super) fn finish(mut self, report: &mut Report) {
        for (relative, target) in std::mem::take(&mut self.symlinks) {
            let path = join(&self.options.directory, &relative);
            if let Err(error) = self.make_symlink(&relative, &target) {
                report.failure(&path, error);
            }
        }
        for (relative, attributes) in self.directories.iter().rev() {
            // A new symlink may have changed where the path leads.
            let restored = self.target.make_directories(relative.as_ref()).and_then(|()| {
                let path = join(&self.options.directory, relative);
                Self::restore(path.as_ref(), attributes, self.options.no_times == 0)
            });
            if let Err(error) = restored {
                report.failure(relative, error);
            }
        }
    }

    fn make_symlink(&mut self, relative: &str, target: &str) -> io::Result<()> {
        let path = self.target.prepare(relative.as_ref())?;
        match os::symlink_metadata(&path).map(|found| found.kind) {
            Ok(FileKind::Directory) => Err(io::ErrorKind::IsADirectory.into()),
            Ok(_) => TemporaryFile::symlink(target.as_ref(), &path)?.rename(&path),
            Err(_) => os::symlink(target, path),
        }
    }

    fn restore(path: &Path, attributes: &Attributes, with_time: bool) -> io::Result<()> {
        if let Some(seconds) = attributes.modified
            && with_time
        {
            os::set_modified(path, seconds * NANOSECONDS)?;
        }
        match attributes.mode {
            Some(mode) => os::set_mode(path, mode),
            None => Ok(()),
        }
    }
}

/// The permission bits, if the archive was made where there are any.
fn mode(entry: &Entry<'_>) -> Option<u32> {
    let mode = entry.unix_mode()? & 0o777;
    (entry.system() == zip::System::Unix && mode != 0).then_some(mode)
}
