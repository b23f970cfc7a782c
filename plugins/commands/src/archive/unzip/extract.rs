//! Makes files of entries, and never outside the target directory.
//!
//! A name loses its leading `/` and each `..`. A symlink that was there already is followed only
//! if it stays within the target, and the archive's own symlinks are made after all its files.

use std::io::{self, Read, Write};

use zip::{CompressionMethod, result::ZipResult};

use super::{Report, WARNING, options::Options, verb};
use crate::{
    FileKind, System,
    archive::{Archive, Entry, NANOSECONDS, modified},
    system::{TemporaryFile, join, split_name},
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
    system: &'a dyn System,
    /// The target directory, without symlinks and with a final slash.
    root: String,
    /// The last directory that was found to lie within `root`.
    checked: Option<String>,
    /// The path and the target of each symlink that is yet to be made.
    symlinks: Vec<(String, String)>,
    /// New directories, whose modes might keep files out and whose times files would change.
    directories: Vec<(String, Attributes)>,
}

impl<'a> Extractor<'a> {
    pub(super) fn new(options: &'a Options, system: &'a dyn System) -> io::Result<Self> {
        let directory = if options.directory.is_empty() { "." } else { &options.directory };
        if system.metadata(directory).is_err() {
            system.create_dir_all(directory)?;
        }
        let root = join(&system.canonicalize(directory)?, "");
        let (symlinks, directories) = Default::default();
        Ok(Self { options, system, root, checked: None, symlinks, directories })
    }

    pub(super) fn extract(
        &mut self,
        archive: &mut Archive,
        index: usize,
        name: &str,
        report: &mut Report<'_>,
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
        let attributes = Attributes { mode: mode(&entry), modified: modified(&entry) };
        let existing = self.system.symlink_metadata(&path).ok();
        if existing.is_none() && self.options.only_existing {
            return Ok(());
        }

        if is_dir {
            self.make_directories(&join(&relative, ""))?;
            if existing.is_none() {
                report.progress(format_args!("   creating: {path}/\n"))?;
                self.directories.push((path, attributes));
            }
            return Ok(());
        }
        self.make_directories(split_name(&relative).0)?;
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
        let (temporary, mut file) = TemporaryFile::beside(self.system, &path)?;
        io::copy(&mut entry, &mut file)?;
        file.flush()?;
        drop(file);
        self.restore(temporary.path(), &attributes, self.options.no_times < 2)?;
        temporary.rename(&path)?;
        Ok(report.progress(format_args!("{}: {path:22}  \n", verb(is_stored)))?)
    }

    pub(super) fn finish(mut self, report: &mut Report<'_>) {
        for (relative, target) in std::mem::take(&mut self.symlinks) {
            let path = join(&self.options.directory, &relative);
            if let Err(error) = self.make_symlink(&relative, &path, &target) {
                report.failure(&path, error);
            }
        }
        for (path, attributes) in self.directories.iter().rev() {
            if let Err(error) = self.restore(path, attributes, self.options.no_times == 0) {
                report.failure(path, error);
            }
        }
    }

    fn make_symlink(&mut self, relative: &str, path: &str, target: &str) -> io::Result<()> {
        // An earlier symlink may have changed where the path leads.
        self.checked = None;
        self.make_directories(split_name(relative).0)?;
        match self.system.symlink_metadata(path).map(|found| found.kind) {
            Ok(FileKind::Directory) => Err(io::ErrorKind::IsADirectory.into()),
            Ok(_) => TemporaryFile::symlink(self.system, target, path)?.rename(path),
            Err(_) => self.system.symlink(target, path),
        }
    }

    /// Makes each directory of `relative`, which is empty or ends with a slash.
    fn make_directories(&mut self, relative: &str) -> io::Result<()> {
        if self.checked.as_deref() == Some(relative) {
            return Ok(());
        }
        for (slash, _) in relative.match_indices('/') {
            let path = join(&self.options.directory, &relative[..slash]);
            match self.system.symlink_metadata(&path).map(|found| found.kind) {
                Ok(FileKind::Directory) => {}
                Ok(FileKind::Symlink) => {
                    if !join(&self.system.canonicalize(&path)?, "").starts_with(&self.root) {
                        let why = format!("the symlink {path} leads out of the target directory");
                        return Err(io::Error::other(why));
                    }
                }
                Ok(_) => return Err(io::Error::other(format!("{path} is not a directory"))),
                Err(_) => self.system.create_dir_all(&path)?,
            }
        }
        self.checked = Some(relative.into());
        Ok(())
    }

    fn restore(&self, path: &str, attributes: &Attributes, with_time: bool) -> io::Result<()> {
        if let Some(seconds) = attributes.modified
            && with_time
        {
            self.system.set_modified(path, seconds * NANOSECONDS)?;
        }
        match attributes.mode {
            Some(mode) => self.system.set_mode(path, mode),
            None => Ok(()),
        }
    }
}

/// The permission bits, if the archive was made where there are any.
fn mode(entry: &Entry<'_>) -> Option<u32> {
    let mode = entry.unix_mode()? & 0o777;
    (entry.system() == zip::System::Unix && mode != 0).then_some(mode)
}
