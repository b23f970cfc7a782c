//! `edit_file`.
//!
//! Text is matched as the model saw it, decoded and with CRLF as LF. The change is then made to
//! the file's own bytes, so that none outside it is ever rewritten.

use std::ops::Range;

use memchr::memmem::Finder;
use schemars::JsonSchema;
use serde::Deserialize;
use toolcell_sdk::{Result, fs, tool};

use crate::{
    paths,
    text::{self, Encoding, plural},
};

/// How many line numbers a message lists.
const LISTED: usize = 10;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Edit {
    /// The text to find, exactly as in the file, including its indentation.
    old: String,
    /// The text to put in its place, taken literally. Empty deletes.
    new: String,
    /// Replace every occurrence, instead of requiring exactly one.
    replace_all: Option<bool>,
}

/// Change a file by replacing exact text. Each `old` must occur exactly once, so include enough
/// of the lines around it, or set replace_all.
///
/// Edits are made in order, each to the result of the one before. If one fails, none is made.
/// The file keeps its line endings and encoding: write `\n` even if it uses CRLF.
#[tool(files = "write")]
fn edit_file(
    /// The file, relative to the workspace or absolute.
    path: String,
    /// The replacements to make.
    #[schemars(length(min = 1))]
    edits: Vec<Edit>,
) -> Result<String> {
    let (path, mut bytes) = paths::at(&path, fs::read)?;
    let (encoding, mark) =
        Encoding::detect(&bytes).ok_or_else(|| format!("`{path}` is a binary file, not text"))?;
    let (mut count, mut lines) = (0, Vec::new());
    for (edit, number) in edits.iter().zip(1..) {
        let which = if edits.len() > 1 { format!("edit {number} of ") } else { String::new() };
        let changed = apply(edit, &mut bytes, encoding, mark);
        let changed =
            changed.map_err(|why| format!("{which}`{path}`: {why}\nNothing was changed."))?;
        count += changed.len() as u64;
        lines.extend(changed);
    }
    fs::write(&path, &bytes)?;
    Ok(format!("Edited {path}: {} at {}.\n", plural(count, "replacement"), list(&lines)))
}

/// Makes one edit. Returns the line of each replacement.
fn apply(
    edit: &Edit,
    bytes: &mut Vec<u8>,
    encoding: Encoding,
    mark: usize,
) -> Result<Vec<usize>, String> {
    let (old, new) = (edit.old.replace("\r\n", "\n"), edit.new.replace("\r\n", "\n"));
    if old.is_empty() {
        return Err(
            "`old` is empty. To insert, replace a neighbouring line with itself and the new text."
                .into(),
        );
    }
    if old == new {
        return Err(
            "`old` and `new` are the same, line endings aside. To change those, use write_file."
                .into(),
        );
    }
    let decoded = encoding.decode(&bytes[mark..]);
    let has_crlf = decoded.contains("\r\n");
    let view = if has_crlf { decoded.replace("\r\n", "\n").into() } else { decoded };
    let starts = find(&view, &old, edit.replace_all == Some(true))?;
    let lines = line_numbers(&view, &starts);

    let (differing, new) = difference(&old, &new);
    let legacy = encoding == Encoding::Utf8 && mark == 0 && text::is_legacy(bytes);
    let encode = |new: &str| match legacy {
        true => text::to_windows_1252(new)
            .map_err(|c| format!("the file is not UTF-8, and its encoding has no `{c}`.")),
        false => Ok(encoding.encode(new)),
    };
    let (with_lf, with_crlf) = (encode(new)?, encode(&new.replace('\n', "\r\n"))?);
    let mut cursor = Cursor { bytes, encoding, byte: mark, seen: 0, crlf: false };
    let (mut edited, mut copied) = (Vec::with_capacity(bytes.len()), 0);
    for start in starts {
        let (from, to) = (cursor.seek(start + differing.start), cursor.seek(start + differing.end));
        edited.extend_from_slice(&bytes[copied..from]);
        let crlf = has_crlf && new.contains('\n') && cursor.uses_crlf();
        edited.extend_from_slice(if crlf { &with_crlf } else { &with_lf });
        copied = to;
    }
    edited.extend_from_slice(&bytes[copied..]);
    *bytes = edited;
    Ok(lines)
}

fn find(view: &str, old: &str, all: bool) -> Result<Vec<usize>, String> {
    let finder = Finder::new(old);
    let mut starts: Vec<_> = finder.find_iter(view.as_bytes()).collect();
    if let ([only], false) = (starts.as_slice(), all) {
        // A second match that overlaps the first is as ambiguous as any.
        let next = only + 1;
        starts.extend(finder.find(&view.as_bytes()[next..]).map(|at| next + at));
    }
    match starts.len() {
        0 => Err(format!("`old` was not found.{}", nearest(view, old).unwrap_or_default())),
        count if count > 1 && !all => Err(format!(
            "`old` occurs {count} times, at {}. Include more of the text around it, or set replace_all.",
            list(&line_numbers(view, &starts))
        )),
        _ => Ok(starts),
    }
}

/// Points to the line most like the first line of `old` that the file does not have.
fn nearest(view: &str, old: &str) -> Option<String> {
    const COMPARED: usize = 200;
    let clip = |line: &str| line[..line.floor_char_boundary(COMPARED)].to_owned();
    let mut wanted = old.lines().filter(|line| !line.trim().is_empty());
    let wanted = clip(
        wanted
            .clone()
            .take(LISTED)
            .find(|line| !view.contains(line))
            .or_else(|| wanted.next())?
            .trim(),
    );
    let mut best = (0.0, 0, "");
    for (line, number) in view.lines().zip(1..) {
        let likeness = match line.contains(&wanted) {
            true => 1.0,
            false => strsim::sorensen_dice(&wanted, &clip(line.trim())),
        };
        if likeness > best.0 {
            best = (likeness, number, line);
        }
    }
    let (likeness, number, line) = best;
    (likeness > 0.0).then(|| format!(" The nearest is line {number}; check its spelling, its indentation and the lines around it:\n{}", clip(line)))
}

/// The part of `old` that differs from `new`, and what `new` has there.
fn difference<'a>(old: &str, new: &'a str) -> (Range<usize>, &'a str) {
    let shared = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
        pairs.take_while(|(one, other)| one == other).map(|(c, _)| c.len_utf8()).sum()
    };
    let prefix = shared(&mut old.chars().zip(new.chars()));
    let suffix = shared(&mut old[prefix..].chars().rev().zip(new[prefix..].chars().rev()));
    (prefix..old.len() - suffix, &new[prefix..new.len() - suffix])
}

fn line_numbers(view: &str, starts: &[usize]) -> Vec<usize> {
    let (mut line, mut counted) = (1, 0);
    let number = |&start: &usize| {
        line += memchr::memchr_iter(b'\n', &view.as_bytes()[counted..start]).count();
        counted = start;
        line
    };
    starts.iter().map(number).collect()
}

fn list(lines: &[usize]) -> String {
    let shown: Vec<_> = lines.iter().take(LISTED).map(usize::to_string).collect();
    let (noun, more) = (
        if lines.len() == 1 { "line" } else { "lines" },
        if lines.len() > LISTED { ", …" } else { "" },
    );
    format!("{noun} {}{more}", shown.join(", "))
}

/// Walks the file's bytes and the view of them in step.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    bytes: &'a [u8],
    encoding: Encoding,
    byte: usize,
    /// The position in the view.
    seen: usize,
    /// Whether the last line ending passed was CRLF.
    crlf: bool,
}

impl Cursor<'_> {
    /// Moves forward to a position of the view, and returns the byte that it stands for.
    fn seek(&mut self, position: usize) -> usize {
        while self.seen < position && self.step().is_some() {}
        self.byte
    }

    /// How the line under the cursor ends; for a last line with no ending, the one before.
    fn uses_crlf(mut self) -> bool {
        // Bounded, or many replacements in one huge line would each walk to its end.
        let horizon = self.seen + 4096;
        while self.seen < horizon && self.step().is_some_and(|c| c != '\n') {}
        self.crlf
    }

    fn step(&mut self) -> Option<char> {
        let (mut c, mut len) = self.encoding.first_char(&self.bytes[self.byte..])?;
        if c == '\n' {
            self.crlf = false;
        } else if c == '\r'
            && let Some(('\n', more)) = self.encoding.first_char(&self.bytes[self.byte + len..])
        {
            (c, len, self.crlf) = ('\n', len + more, true);
        }
        self.byte += len;
        self.seen += c.len_utf8();
        Some(c)
    }
}
