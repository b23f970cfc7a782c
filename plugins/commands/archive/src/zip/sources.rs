//! Finds the files that go into an archive.

use std::{collections::HashMap, io, path::PathBuf};

use globset::GlobSet;
use toolcell_command::{Error, Result, fs};
use toolcell_os::{self as os, FileKind, Metadata, describe};

use super::{BAD_ARGUMENTS, options::Options};
use crate::{
    wildcards::wildcards,
    zip_format::{join, split_name},
};

/// How deep directories may nest.
const MAX_DEPTH: usize = 256;

pub(super) struct Source {
    /// `-` is stdin.
    pub(super) path: String,
    /// Its name in the archive. That of a directory ends with a slash.
    pub(super) name: String,
    pub(super) metadata: Metadata,
}

/// The patterns of `-x` and `-i`.
pub(super) struct Selection {
    excluded: GlobSet,
    included: GlobSet,
}

impl Selection {
    pub(super) fn new(options: &Options) -> Result<Self> {
        let set =
            |list| wildcards(list, false).map_err(|why| Error::new(why).with_code(BAD_ARGUMENTS));
        Ok(Self { excluded: set(&options.excluded)?, included: set(&options.included)? })
    }

    pub(super) fn admits(&self, name: &str) -> bool {
        !self.excluded.is_match(name) && (self.included.is_empty() || self.included.is_match(name))
    }
}

pub(super) struct Sources<'a> {
    options: &'a Options,
    selection: &'a Selection,
    /// The archive without symlinks, if it exists. It is never put into itself.
    archive: Option<PathBuf>,
    /// The directories being walked, without symlinks.
    ancestors: Vec<PathBuf>,
    pub(super) found: Vec<Source>,
    /// The index in `found` of each name.
    pub(super) indices: HashMap<String, usize>,
    /// Paths at which there is nothing, such as that of a dangling symlink.
    pub(super) missing: Vec<String>,
    /// What was left out because it can't be read, with the reason.
    pub(super) unreadable: Vec<String>,
}

impl<'a> Sources<'a> {
    pub(super) fn new(options: &'a Options, selection: &'a Selection, archive: &str) -> Self {
        Self {
            options,
            selection,
            archive: os::canonicalize(archive).ok(),
            ancestors: Vec::new(),
            found: Vec::new(),
            indices: HashMap::new(),
            missing: Vec::new(),
            unreadable: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, path: &str) -> Result<()> {
        let metadata = match self.metadata(path) {
            Ok(metadata) => metadata,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                self.missing.push(path.into());
                return Ok(());
            }
            Err(error) => {
                self.unreadable.push(format!("{path}: {}", describe(&error)));
                return Ok(());
            }
        };
        let name = entry_name(path);
        match metadata.kind {
            FileKind::Directory => {
                let name = if name == "." { String::new() } else { join(name, "") };
                if !name.is_empty() && !self.options.junk_paths && !self.options.no_directories {
                    self.keep(path, &name, metadata)?;
                }
                if self.options.recursive {
                    self.add_contents(path)?;
                }
            }
            FileKind::Pipe | FileKind::Device => {
                self.unreadable.push(format!("{path}: not a regular file"))
            }
            _ if self.is_archive(path) => {}
            FileKind::File | FileKind::Symlink => self.keep(path, name, metadata)?,
        }
        Ok(())
    }

    fn metadata(&self, path: &str) -> io::Result<Metadata> {
        if path == "-" {
            let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
            let modified = now.as_nanos() as i64;
            Ok(Metadata { kind: FileKind::File, size: 0, mode: 0o600, modified })
        } else if self.options.keep_symlinks {
            os::symlink_metadata(path)
        } else {
            os::metadata(path)
        }
    }

    fn is_archive(&self, path: &str) -> bool {
        self.archive.as_ref().is_some_and(|archive| {
            archive.ends_with(split_name(path).1)
                && os::canonicalize(path).is_ok_and(|real| real == *archive)
        })
    }

    fn add_contents(&mut self, dir: &str) -> Result<()> {
        let listed = os::canonicalize(dir).and_then(|real| {
            if self.ancestors.contains(&real) {
                return Err(io::Error::other(
                    "it leads to a directory above it; -y stores the link",
                ));
            }
            if self.ancestors.len() == MAX_DEPTH {
                return Err(io::Error::other("it is nested too deeply"));
            }
            Ok((real, fs::names(dir)?))
        });
        match listed {
            Ok((real, entries)) => {
                self.ancestors.push(real);
                for name in entries {
                    let path = join(dir, &name.to_string_lossy());
                    if name.to_str().is_some() {
                        self.add(&path)?;
                    } else {
                        self.unreadable.push(format!("{path}: its name is not UTF-8"));
                    }
                }
                self.ancestors.pop();
            }
            Err(error) => self.unreadable.push(format!("{dir}: {}", describe(&error))),
        }
        Ok(())
    }

    fn keep(&mut self, path: &str, name: &str, metadata: Metadata) -> Result<()> {
        if !self.selection.admits(name) {
            return Ok(());
        }
        let stored = if self.options.junk_paths { split_name(name).1 } else { name };
        match self.indices.get(stored).map(|&index| &self.found[index].path) {
            None => {
                self.indices.insert(stored.into(), self.found.len());
                self.found.push(Source { path: path.into(), name: stored.into(), metadata });
            }
            Some(first) if os::canonicalize(first)? == os::canonicalize(path)? => {}
            Some(first) => {
                let why = format!("{first} and {path} would both be named {stored} in the archive");
                return Err(Error::new(why).with_code(BAD_ARGUMENTS));
            }
        }
        Ok(())
    }
}

/// A path without any `/` or `./` at its start.
pub(super) fn entry_name(mut path: &str) -> &str {
    while let Some(rest) = path.strip_prefix('/').or_else(|| path.strip_prefix("./")) {
        path = rest;
    }
    path
}
