//! The files that are listed, and their order.

use std::{cmp::Ordering, ffi::OsString, path::PathBuf};

use toolcell_command::{Result, report::Context};
use toolcell_os::{FileKind, Metadata};

use super::options::{Options, SortBy};
use crate::util::{
    paths::{is_directory, metadata},
    version,
};

pub(super) struct Entry {
    pub(super) name: OsString,
    pub(super) path: PathBuf,
    pub(super) found: Metadata,
}

impl Entry {
    pub(super) fn new(name: OsString, path: PathBuf, follows: bool) -> Result<Self> {
        let found = metadata(&path, follows).cannot("access", &path)?;
        Ok(Self { name, path, found })
    }

    /// An entry for a listing that looks at nothing but names.
    pub(super) fn name_only(name: OsString) -> Self {
        let found = Metadata { kind: FileKind::File, size: 0, mode: 0, modified: 0 };
        Self { name, path: PathBuf::new(), found }
    }

    fn extension(&self) -> &[u8] {
        let name = self.name.as_encoded_bytes();
        memchr::memrchr(b'.', name).map_or(&[], |dot| &name[dot..])
    }
}

pub(super) fn sort(entries: &mut Vec<Entry>, options: &Options) {
    if options.sort_by == SortBy::Nothing {
        return;
    }
    entries.sort_unstable_by(|a, b| {
        let order = match options.sort_by {
            SortBy::Name | SortBy::Nothing => Ordering::Equal,
            SortBy::Time => b.found.modified.cmp(&a.found.modified),
            SortBy::Size => b.found.size.cmp(&a.found.size),
            SortBy::Extension => a.extension().cmp(b.extension()),
            SortBy::Version => {
                version::compare(a.name.as_encoded_bytes(), b.name.as_encoded_bytes())
            }
        };
        order.then_with(|| a.name.cmp(&b.name))
    });
    if options.is_reversed {
        entries.reverse();
    }
    if options.puts_directories_first {
        let files: Vec<_> = entries.extract_if(.., |entry| !is_directory(&entry.path)).collect();
        entries.extend(files);
    }
}
