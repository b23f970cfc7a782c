//! The primaries that only look at a file.

use std::{cmp::Ordering, io, ops::RangeInclusive, path::PathBuf};

use toolcell_command::fs;
use toolcell_os::{self as os, FileKind};
use toolcell_regex::Regex;

use super::entry::Entry;
use crate::mode;

pub(super) enum Test {
    Constant(bool),
    Name(Regex),
    Path(Regex),
    Link(Regex),
    /// The letters of `-type`.
    Kind(String),
    /// `-xtype`, which follows a symlink only if the walk does not.
    OtherKind(String),
    Empty,
    /// The size is counted in whole units, rounded up.
    Size {
        count: Number,
        unit: u64,
    },
    Modified(RangeInclusive<i64>),
    /// Of the bits in `mask`, the mode has exactly `bits`.
    Mode {
        mask: u32,
        bits: u32,
    },
    /// The mode has at least one of these bits.
    AnyOfMode(u32),
    /// The file, or the target of a symlink, gives its owner this permission.
    Allows(u32),
    /// With no hard links, a file has only one canonical path.
    Same(PathBuf),
}

/// `+N`, `-N` or `N`.
#[derive(Clone, Copy)]
pub(super) struct Number(Ordering, u64);

impl Number {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (order, digits) = split_sign(text);
        Some(Self(order, digits.parse().ok()?))
    }

    pub(super) fn admits(self, value: u64) -> bool {
        value.cmp(&self.1) == self.0
    }
}

/// How a file's value must compare with the number in `text`, and that number.
pub(super) fn split_sign(text: &str) -> (Ordering, &str) {
    match text.split_at_checked(1) {
        Some(("+", number)) => (Ordering::Greater, number),
        Some(("-", number)) => (Ordering::Less, number),
        _ => (Ordering::Equal, text),
    }
}

impl Test {
    pub(super) fn holds(&self, entry: &Entry<'_>) -> io::Result<bool> {
        Ok(match self {
            Self::Constant(value) => *value,
            Self::Name(pattern) => pattern.is_match(entry.name()),
            Self::Path(pattern) => pattern.is_match(entry.bytes()),
            Self::Link(pattern) => entry.link()?.is_some_and(|link| pattern.is_match(&link)),
            Self::Kind(letters) => letters.contains(mode::letter(entry.kind)),
            Self::OtherKind(letters) if entry.is_followed => letters.contains('l'),
            Self::OtherKind(letters) => {
                let kind = entry.target()?.map_or(FileKind::Symlink, |target| target.kind);
                letters.contains(mode::letter(kind))
            }
            Self::Empty => match entry.kind {
                FileKind::Directory => fs::entries(&entry.path)?.is_empty(),
                FileKind::File => entry.metadata()?.size == 0,
                _ => false,
            },
            Self::Size { count, unit } => count.admits(entry.metadata()?.size.div_ceil(*unit)),
            Self::Modified(times) => times.contains(&entry.metadata()?.modified),
            Self::Mode { mask, bits } => entry.metadata()?.mode & mask == *bits,
            Self::AnyOfMode(bits) => entry.metadata()?.mode & bits != 0,
            Self::Allows(bit) => os::metadata(&entry.path).is_ok_and(|found| found.mode & bit != 0),
            Self::Same(_) if entry.kind == FileKind::Symlink => false,
            Self::Same(path) => os::canonicalize(&entry.path)? == *path,
        })
    }
}
