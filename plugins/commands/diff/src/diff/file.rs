//! One of the two files that are compared.

use std::{
    ffi::{OsStr, OsString},
    io::{self, BufRead, Read},
    path::PathBuf,
};

use bstr::ByteSlice;
use toolcell_command::{Error, Input, Result, fs, inherited};
use toolcell_os::{self as os, FileKind, Metadata};

use super::options::{Format, Options};
use crate::quote;

/// A file is binary if it has a NUL among this many bytes at its start.
const SNIFFED: usize = 4096;

pub(super) struct File<'a> {
    pub(super) path: PathBuf,
    label: Option<&'a OsStr>,
    /// `None` for a missing file that counts as empty.
    metadata: Option<Metadata>,
}

impl<'a> File<'a> {
    /// `side` is 0 for the old file and 1 for the new one.
    pub(super) fn new(path: PathBuf, side: usize, options: &'a Options) -> Result<Self> {
        let found = if path.as_os_str() == "-" {
            inherited(0)?.metadata()
        } else if options.no_dereference {
            os::symlink_metadata(&path)
        } else {
            os::metadata(&path)
        };
        let metadata = match found {
            Ok(metadata) => Some(metadata),
            Err(error) if options.new_file && error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(Error::io(path.display(), &error)),
        };
        Ok(Self { path, label: options.labels.get(side).map(OsString::as_os_str), metadata })
    }

    pub(super) fn kind(&self) -> Option<FileKind> {
        self.metadata.map(|metadata| metadata.kind)
    }

    pub(super) fn describe_kind(&self) -> &'static str {
        match self.metadata {
            None | Some(Metadata { kind: FileKind::File, size: 0, .. }) => "regular empty file",
            Some(Metadata { kind, .. }) => match kind {
                FileKind::File => "regular file",
                FileKind::Directory => "directory",
                FileKind::Symlink => "symbolic link",
                FileKind::Pipe => "fifo",
                FileKind::Device => "character special file",
            },
        }
    }

    /// What messages call it.
    pub(super) fn name(&self) -> &[u8] {
        self.label.unwrap_or(self.path.as_os_str()).as_encoded_bytes()
    }

    /// What the header of a unified or context diff says of it.
    pub(super) fn header(&self, format: Format) -> Result<Vec<u8>> {
        if self.label.is_some() {
            return Ok(self.name().to_vec());
        }
        let time = toolcell_time::local(self.metadata.map_or(0, |found| found.modified))?;
        let is_traditional = format == Format::Context && os::is_c_locale("LC_TIME");
        let time = toolcell_time::format(
            &time,
            if is_traditional { "\t%a %b %e %T %Y" } else { "\t%F %T.%N %z" },
        )?;
        Ok([quote::c_string(self.name()), time.into_bytes()].concat())
    }

    /// The names in a directory.
    pub(super) fn list(&self) -> Result<Vec<OsString>> {
        if self.metadata.is_none() {
            return Ok(Vec::new());
        }
        fs::names(&self.path).map_err(|error| self.error(&error))
    }

    pub(super) fn link_target(&self) -> Result<PathBuf> {
        fs::read_link(&self.path).map_err(|error| self.error(&error))
    }

    pub(super) fn open(&self) -> Result<Content<'_>> {
        let reader: Box<dyn BufRead> = match self.metadata {
            Some(_) => Box::new(Input::open(&self.path).map_err(|error| self.error(&error))?),
            None => Box::new(io::empty()),
        };
        Ok(Content { file: self, reader })
    }

    fn error(&self, error: &io::Error) -> Error {
        Error::io(self.path.display(), error)
    }
}

/// A file that is being read.
pub(super) struct Content<'a> {
    file: &'a File<'a>,
    reader: Box<dyn BufRead>,
}

impl Content<'_> {
    pub(super) fn is_binary(&mut self) -> Result<bool> {
        Ok(self.fill()?.iter().take(SNIFFED).any(|byte| *byte == 0))
    }

    /// Compares the bytes, without holding more than a buffer of them.
    pub(super) fn equals(mut self, mut other: Self) -> Result<bool> {
        loop {
            let (left, right) = (self.fill()?, other.fill()?);
            let length = left.len().min(right.len());
            if length == 0 || left[..length] != right[..length] {
                return Ok(left.is_empty() && right.is_empty());
            }
            self.reader.consume(length);
            other.reader.consume(length);
        }
    }

    pub(super) fn read(mut self, strip_cr: bool) -> Result<Vec<u8>> {
        let size = self.file.metadata.map_or(0, |found| found.size);
        let mut text = Vec::new();
        let read = text
            .try_reserve_exact(size.try_into().unwrap_or(usize::MAX))
            .map_err(io::Error::from)
            .and_then(|()| self.reader.read_to_end(&mut text));
        read.map_err(|error| self.file.error(&error))?;
        Ok(if strip_cr { text.replace("\r\n", "\n") } else { text })
    }

    fn fill(&mut self) -> Result<&[u8]> {
        self.reader.fill_buf().map_err(|error| self.file.error(&error))
    }
}
