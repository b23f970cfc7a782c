//! What tar prints about members, and about its failures.

use std::{
    collections::HashSet,
    fmt::Display,
    io::{self, Write},
};

use bstr::ByteSlice;
use tar::EntryType;
use toolcell_command::{Stdout, inherited, warn};

use super::{
    member::Member,
    options::{Mode, Options},
};
use crate::local_time;

pub(super) struct Report {
    /// 1 prints names, and 2 details.
    verbosity: u8,
    /// Whether stdout is taken by the archive or by files' contents.
    uses_stderr: bool,
    numeric_owner: bool,
    /// The width of owner and size together, which grows as needed.
    width: usize,
    removed_prefixes: HashSet<Vec<u8>>,
    pub(super) has_failed: bool,
}

impl Report {
    pub(super) fn new(options: &Options, mode: Mode) -> Self {
        Self {
            verbosity: options.verbosity + u8::from(mode == Mode::List),
            uses_stderr: options.to_stdout || mode == Mode::Create && options.archive.is_none(),
            numeric_owner: options.numeric_owner,
            width: 19,
            removed_prefixes: HashSet::new(),
            has_failed: false,
        }
    }

    /// `name` is the member's, or the one by which its file was found.
    pub(super) fn member(&mut self, name: &[u8], member: &Member) -> io::Result<()> {
        let mut line = match self.verbosity {
            0 => return Ok(()),
            1 => escape(name),
            _ => self.details(name, member)?,
        };
        line.push('\n');
        if self.uses_stderr {
            Stdout.flush()?;
            return inherited(2)?.write_all(line.as_bytes());
        }
        Stdout.write_all(line.as_bytes())
    }

    fn details(&mut self, name: &[u8], member: &Member) -> io::Result<String> {
        let (letter, link) = match member.kind {
            EntryType::Regular => ('-', None),
            EntryType::Directory => ('d', None),
            EntryType::Symlink => ('l', Some(" -> ")),
            EntryType::Link => ('h', Some(" link to ")),
            EntryType::Char => ('c', None),
            EntryType::Block => ('b', None),
            EntryType::Fifo => ('p', None),
            _ => ('?', None),
        };
        let link = link.map(|arrow| arrow.to_owned() + &escape(&member.link)).unwrap_or_default();
        let [user, group] = [&member.user, &member.group].map(|(name, id)| {
            if name.is_empty() || self.numeric_owner { id.to_string() } else { escape(name) }
        });
        let owner = format!("{user}/{group} ");
        let size = member.size.to_string();
        self.width = self.width.max(owner.len() + size.len());
        let width = self.width - owner.len();
        let time = local_time::show(member.modified)?;
        let permissions = permissions(member.mode);
        Ok(format!("{letter}{permissions} {owner}{size:>width$} {time} {}{link}", escape(name)))
    }

    /// Reports a failure after which the other members are still handled.
    pub(super) fn fail(&mut self, name: &[u8], why: impl Display) {
        warn(format_args!("{}: {why}", escape(name)));
        self.has_failed = true;
    }

    pub(super) fn fail_to(&mut self, verb: &str, name: &[u8], error: &io::Error) {
        self.fail(name, format_args!("Cannot {verb}: {}", toolcell_os::describe(error)));
    }

    /// Drops the start of a name up to its last `..`, and any slashes that then lead, with a
    /// warning. So what is left stays within the directory that it is extracted into.
    pub(super) fn safe_name<'a>(&mut self, name: &'a [u8]) -> &'a [u8] {
        let mut start = 0;
        let mut end = 0;
        for part in name.split_inclusive(|byte| *byte == b'/') {
            if matches!(part, b".." | b"../") || part == b"/" && start == end {
                start = end + part.len();
            }
            end += part.len();
        }
        let (prefix, rest) = name.split_at(start);
        if !prefix.is_empty() && self.removed_prefixes.insert(prefix.to_vec()) {
            warn(format_args!("Removing leading `{}' from member names", prefix.as_bstr()));
        }
        rest
    }
}

fn permissions(mode: u32) -> String {
    let mut text = String::new();
    for (shift, special, letter) in [(6, 0o4000, 's'), (3, 0o2000, 's'), (0, 0o1000, 't')] {
        let bits = mode >> shift;
        text.push(if bits & 4 == 0 { '-' } else { 'r' });
        text.push(if bits & 2 == 0 { '-' } else { 'w' });
        text.push(match (mode & special != 0, bits & 1 != 0) {
            (false, false) => '-',
            (false, true) => 'x',
            (true, false) => letter.to_ascii_uppercase(),
            (true, true) => letter,
        });
    }
    text
}

/// A name with C's escapes for backslashes and for what can't be printed.
fn escape(name: &[u8]) -> String {
    let mut text = String::new();
    let octal = |byte: &u8| format!("\\{byte:03o}");
    for chunk in name.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\\' | '\t' | '\n' | '\r' => text.extend(character.escape_default()),
                _ if character.is_ascii_control() => text += &octal(&(character as u8)),
                _ => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().map(octal));
    }
    text
}
