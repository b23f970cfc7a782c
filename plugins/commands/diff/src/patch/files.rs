//! Reads and writes the files that are patched, their backups and their rejects.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsStr,
    io::{self, Write},
    path::{Path, PathBuf},
};

use toolcell_command::{Error, Result, Stdout, TemporaryFile, fs};
use toolcell_os::{self as os, Descriptor, FileKind, Open, os_string};

use super::{header::Move, options::Options};
use crate::quote;

/// A regular file, or a symlink with its target as the content.
#[derive(Clone)]
pub(super) struct File {
    pub(super) content: Vec<u8>,
    pub(super) mode: u32,
    pub(super) kind: FileKind,
}

impl File {
    pub(super) fn empty(kind: FileKind) -> Self {
        Self { content: Vec::new(), mode: 0o666 & !os::umask(), kind }
    }

    /// Returns `None` if nothing is at `path`.
    fn read(path: &Path) -> Result<Option<Self>> {
        let Ok(found) = os::symlink_metadata(path) else { return Ok(None) };
        let content = match found.kind {
            FileKind::File => fs::read(path),
            FileKind::Symlink => {
                fs::read_link(path).map(|target| target.into_os_string().into_encoded_bytes())
            }
            _ => Ok(Vec::new()),
        };
        let content = content.map_err(failure("open", path))?;
        Ok(Some(Self { content, mode: found.mode, kind: found.kind }))
    }

    /// Replaces what is at `path` in one step.
    fn write(&self, path: &Path) -> io::Result<()> {
        if let Some(parent) = path.parent() {
            fs::create_dir_all(parent)?;
        }
        if self.kind == FileKind::Symlink {
            let target = os_string(&*self.content);
            return TemporaryFile::symlink(target.as_ref(), path)?.rename(path);
        }
        let (temporary, mut writer) = TemporaryFile::beside(path)?;
        writer.write_all(&self.content)?;
        writer.flush()?;
        drop(writer);
        os::set_mode(temporary.path(), self.mode)?;
        temporary.rename(path)
    }
}

/// What this run has done to files. With `--dry-run` it does nothing.
pub(super) struct Files<'a> {
    options: &'a Options,
    /// The patched files, each of which is backed up only before its first change.
    changed: HashSet<PathBuf>,
    /// The reject files and the file of `-o`, which are added to once they have been started.
    started: HashSet<PathBuf>,
    /// What files held before a git diff changed them. git describes a copy by the source as it
    /// was before all the diffs of a commit.
    originals: HashMap<PathBuf, File>,
    /// The files that another was renamed over. If two files swap names, the second rename takes
    /// the original, and leaves what is there now.
    renamed_over: HashSet<PathBuf>,
}

impl<'a> Files<'a> {
    pub(super) fn new(options: &'a Options) -> Self {
        Self {
            options,
            changed: HashSet::new(),
            started: HashSet::new(),
            originals: HashMap::new(),
            renamed_over: HashSet::new(),
        }
    }

    /// Reads the file that a diff starts from.
    pub(super) fn read_source(&self, path: &Path, moved: Option<Move>) -> Result<Option<File>> {
        let wants_original = match moved {
            Some(Move::Copy) => true,
            Some(Move::Rename) => self.renamed_over.contains(path),
            None => false,
        };
        match self.originals.get(path) {
            Some(original) if wants_original => Ok(Some(original.clone())),
            _ => File::read(path),
        }
    }

    pub(super) fn keep_original(&mut self, path: &Path) -> Result<()> {
        if let Some(file) = File::read(path)? {
            self.originals.insert(path.into(), file);
        }
        Ok(())
    }

    /// Removes `source`, whose content has been written to `destination`.
    pub(super) fn finish_rename(&mut self, source: &Path, destination: &Path) -> Result<()> {
        if self.originals.contains_key(destination) {
            self.renamed_over.insert(destination.into());
        }
        if self.renamed_over.remove(source) { Ok(()) } else { self.remove(source) }
    }

    pub(super) fn back_up(&mut self, path: &Path, original: &File) -> Result<()> {
        if self.options.dry_run || !self.changed.insert(path.into()) {
            return Ok(());
        }
        let backup = with_suffix(path, &self.options.suffix);
        original.write(&backup).map_err(failure("create", &backup))
    }

    pub(super) fn replace(&mut self, path: &Path, file: &File) -> Result<()> {
        if self.options.dry_run {
            return Ok(());
        }
        self.changed.insert(path.into());
        file.write(path).map_err(failure("create", path))
    }

    /// Removes a file, and the directories that this leaves empty.
    pub(super) fn remove(&self, path: &Path) -> Result<()> {
        if self.options.dry_run || os::symlink_metadata(path).is_err() {
            return Ok(());
        }
        fs::remove_file(path).map_err(failure("remove", path))?;
        for dir in path.ancestors().skip(1) {
            if fs::remove_dir(dir).is_err() {
                break;
            }
        }
        Ok(())
    }

    /// Adds to a file that the command line names.
    pub(super) fn append(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        if self.options.dry_run {
            return Ok(());
        }
        if path.as_os_str() == "-" {
            return Ok(Stdout.write_all(bytes)?);
        }
        let how = if self.started.insert(path.into()) { Open::write() } else { Open::append() };
        let written = Descriptor::open(path, how).and_then(|mut file| file.write_all(bytes));
        written.map_err(failure("create", path))
    }

    /// Saves the failed hunks of the file `patched`. Returns where, unless they are dropped.
    pub(super) fn reject(&mut self, patched: &Path, hunks: &[u8]) -> Result<Option<PathBuf>> {
        let path = match &self.options.reject_file {
            _ if self.options.dry_run => return Ok(None),
            Some(path) if path.as_os_str() == "-" => return Ok(None),
            Some(path) => path.clone(),
            None => {
                let path = with_suffix(patched, ".rej".as_ref());
                // A symlink of this name is replaced, not followed.
                if self.started.insert(path.clone()) {
                    File::empty(FileKind::File).write(&path).map_err(failure("create", &path))?;
                }
                path
            }
        };
        self.append(&path, hunks)?;
        Ok(Some(path))
    }
}

fn with_suffix(path: &Path, suffix: &OsStr) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn failure(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::io(format_args!("**** Can't {verb} file {} ", quote::shell(path)), &error)
}
