//! Finds the next diff in a patch, and reads what it says of its file.

use std::{mem, path::PathBuf};

use bstr::ByteSlice;
use toolcell_os::os_string;

use super::{
    hunk::Format,
    options::Options,
    parse::normal_command,
    reader::{Reader, Wrapping, unindent},
};
use crate::quote::parse_c_string;

/// What a diff says of whether a file is there.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Presence {
    #[default]
    Present,
    /// The first hunk is at line 0.
    EmptyOrMissing,
    Missing,
}

/// The file before the change, or after it.
#[derive(Default)]
pub(super) struct Version {
    /// `None` for `/dev/null`, and for a name that has fewer directories than `-p` drops.
    pub(super) name: Option<PathBuf>,
    /// What follows the name.
    pub(super) time: Vec<u8>,
    /// Whether the name is `/dev/null` or the time is the start of 1970.
    is_null: bool,
    pub(super) presence: Presence,
    /// git's mode, which includes the kind of file.
    pub(super) mode: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Move {
    Rename,
    Copy,
}

pub(super) struct Header {
    pub(super) format: Format,
    pub(super) old: Version,
    pub(super) new: Version,
    /// The name after `Index:`.
    pub(super) index: Option<PathBuf>,
    pub(super) moved: Option<Move>,
    pub(super) is_binary: bool,
    pub(super) is_reversed: bool,
    /// Whether hunks follow. git has none for an empty file, or for a change of name or mode.
    pub(super) has_hunks: bool,
    pub(super) is_git: bool,
    /// Whether git's lines describe a change, so that no hunk needs to follow.
    has_git_change: bool,
}

impl Header {
    /// Reads up to the first hunk of the next diff.
    pub(super) fn find(reader: &mut Reader<'_>, options: &Options) -> Option<Self> {
        let mut header = Self::new();
        let mut has_name = options.file.is_some();
        let mut has_crs = false;
        let mut last: (usize, &[u8]) = (0, b"");
        let allows = |format| options.format.is_none_or(|only| only == format);
        reader.wrapping = Wrapping::default();
        while let Some(raw) = reader.next_raw() {
            let (indent, line) = unindent(raw, usize::MAX);
            let previous = if last.0 == indent { last.1 } else { b"" };
            let mut found = |format, lines_back: usize, has_crs: bool| {
                reader.position -= lines_back;
                reader.wrapping = Wrapping { indent, has_crs: has_crs && !options.binary };
                format
            };
            if has_name && allows(Format::Unified) && line.starts_with(b"@@ -") {
                header.format = found(Format::Unified, 1, has_crs);
                header.old.note_first_line(&line[4..]);
                header.new.note_first_line(line.split_once_str("+").map_or(b"", |(_, new)| new));
                return Some(header);
            } else if previous.starts_with(b"********") && line.starts_with(b"*** ") {
                if has_name && allows(Format::Context) {
                    header.format = found(Format::Context, 2, line.ends_with(b"\r\n"));
                    header.finish_context(line, reader);
                    return Some(header);
                }
            } else if line.starts_with(b"< ") || line.starts_with(b"> ") {
                if has_name && allows(Format::Normal) && normal_command(previous).is_some() {
                    header.format = found(Format::Normal, 2, previous.ends_with(b"\r\n"));
                    return Some(header);
                }
            } else if let Some(names) = line.strip_prefix(b"diff --git ") {
                if header.has_git_change {
                    reader.position -= 1;
                    return Some(Self { has_hunks: false, ..header });
                }
                header = Self { is_git: true, ..Self::new() };
                [header.old.name, header.new.name] = git_names(names, options.strip);
                has_name = true;
            } else if header.read_name(line, options.strip) {
                has_name = true;
                has_crs = line.ends_with(b"\r\n");
            } else if header.is_git {
                header.read_git_line(line.trim_ascii_end());
                if header.is_binary {
                    return Some(header);
                }
            }
            last = (indent, line);
        }
        header.has_git_change.then_some(Self { has_hunks: false, ..header })
    }

    fn new() -> Self {
        Self {
            format: Format::Unified,
            old: Version::default(),
            new: Version::default(),
            index: None,
            moved: None,
            is_binary: false,
            is_reversed: false,
            has_hunks: true,
            is_git: false,
            has_git_change: false,
        }
    }

    pub(super) fn reverse(&mut self) {
        mem::swap(&mut self.old, &mut self.new);
        self.is_reversed = !self.is_reversed;
    }

    pub(super) fn is_symlink(&self) -> bool {
        self.new.mode.or(self.old.mode).is_some_and(|mode| mode & 0o170_000 == 0o120_000)
    }

    /// Returns whether `line` is one of those that name a file.
    fn read_name(&mut self, line: &[u8], strip: Option<usize>) -> bool {
        if let Some(text) = line.strip_prefix(b"Index:") {
            self.index = strip_directories(&split_name(text).0, strip);
        } else if let Some(text) = line.strip_prefix(b"+++ ") {
            self.new.read(text, strip);
        } else if let Some(text) = line.strip_prefix(b"*** ") {
            // In a context diff, the line of dashes has the new name. So the two change places
            // once the format is known.
            self.new.read(text, strip);
        } else if let Some(text) = line.strip_prefix(b"--- ") {
            self.old.read(text, strip);
        } else {
            return false;
        }
        true
    }

    /// `old_range` is the line with the numbers of the first hunk's old lines.
    fn finish_context(&mut self, old_range: &[u8], reader: &mut Reader<'_>) {
        mem::swap(&mut self.old, &mut self.new);
        self.old.note_first_line(&old_range[4..]);
        let start = reader.position;
        let mut lines = std::iter::from_fn(|| reader.next());
        if let Some(new_range) = lines.find(|line| line.starts_with(b"--- ")) {
            self.new.note_first_line(&new_range[4..]);
        }
        reader.position = start;
    }

    fn read_git_line(&mut self, line: &[u8]) {
        let mode = |text: &[u8]| u32::from_str_radix(text.to_str().ok()?, 8).ok();
        if let Some(text) = line.strip_prefix(b"old mode ") {
            self.old.mode = mode(text);
        } else if let Some(text) = line.strip_prefix(b"new mode ") {
            self.new.mode = mode(text);
        } else if let Some(text) = line.strip_prefix(b"deleted file mode ") {
            self.old.mode = mode(text);
            self.new.presence = Presence::Missing;
        } else if let Some(text) = line.strip_prefix(b"new file mode ") {
            self.new.mode = mode(text);
            self.old.presence = Presence::Missing;
        } else if let Some(text) = line.strip_prefix(b"index ") {
            if let Some((_, text)) = text.split_once_str(" ") {
                self.old.mode = mode(text);
                self.new.mode = mode(text);
            }
        } else if line.starts_with(b"rename from ") || line.starts_with(b"rename to ") {
            self.moved = Some(Move::Rename);
        } else if line.starts_with(b"copy from ") || line.starts_with(b"copy to ") {
            self.moved = Some(Move::Copy);
        } else if line == b"GIT binary patch" || line.starts_with(b"Binary files ") {
            self.is_binary = true;
        } else {
            return;
        }
        self.has_git_change = true;
    }
}

impl Version {
    fn read(&mut self, text: &[u8], strip: Option<usize>) {
        let (name, time) = split_name(text);
        let date = time.trim_ascii_start();
        let is_epoch = ["1970-01-01 ", "1969-12-31 "].iter().any(|day| date.starts_with_str(day))
            || date.starts_with(b"Thu Jan  1 ") && date.ends_with(b" 1970")
            || date.starts_with(b"Wed Dec 31 ") && date.ends_with(b" 1969");
        self.is_null = is_epoch || name == b"/dev/null";
        if name != b"/dev/null" {
            self.name = strip_directories(&name, strip);
            self.time = time.to_vec();
        }
    }

    /// `range` starts with the number of the first hunk's first line.
    fn note_first_line(&mut self, range: &[u8]) {
        if range.starts_with(b"0") && !range.get(1).is_some_and(u8::is_ascii_digit) {
            self.presence = if self.is_null { Presence::Missing } else { Presence::EmptyOrMissing };
        }
    }
}

/// Separates a name from the time after it. A name can only have spaces if it is quoted, or if a
/// tab ends it.
fn split_name(text: &[u8]) -> (Vec<u8>, &[u8]) {
    let text = text.trim_ascii_start().trim_end_with(|c| c == '\n' || c == '\r');
    parse_c_string(text).unwrap_or_else(|| {
        let end = text.find_byte(b'\t').or(text.find_byte(b' ')).unwrap_or(text.len());
        let name = text[..end].trim_ascii_end();
        (name.to_vec(), &text[name.len()..])
    })
}

/// The two names after `diff --git`.
fn git_names(text: &[u8], strip: Option<usize>) -> [Option<PathBuf>; 2] {
    let text = text.trim_ascii();
    let (old, rest) = parse_c_string(text).unwrap_or_else(|| {
        let end = text.find(" b/").or(text.find_byte(b' ')).unwrap_or(text.len());
        (text[..end].to_vec(), &text[end..])
    });
    let rest = rest.trim_ascii_start();
    let new = parse_c_string(rest).map_or(rest.to_vec(), |(name, _)| name);
    [old, new].map(|name| strip_directories(&name, strip))
}

/// Drops `count` leading directories, or all of them.
fn strip_directories(mut name: &[u8], count: Option<usize>) -> Option<PathBuf> {
    for _ in 0..count.unwrap_or(usize::MAX) {
        match name.split_once_str("/") {
            Some((_, rest)) => name = rest.trim_start_with(|c| c == '/'),
            None if count.is_none() => break,
            None => return None,
        }
    }
    (!name.is_empty()).then(|| os_string(name).into())
}
