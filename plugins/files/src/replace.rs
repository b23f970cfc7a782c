//! One replacement of exact text.
//!
//! Text is matched as the model saw it, with CRLF as LF. The change is then made to the text with
//! its own line endings, so that nothing outside the match is rewritten.

use std::{borrow::Cow, ops::Range};

use memchr::memmem::{self, Finder};
use schemars::JsonSchema;
use serde::Deserialize;
use toolcell_text::GIVE_ENCODING;

use crate::text::stands_alone;

/// How many line numbers a message lists.
const LISTED: usize = 10;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Edit {
    /// The text to find, exactly as in the file, including its indentation.
    old: String,
    /// The text to put in its place, taken literally. Empty deletes.
    new: String,
    /// Replace every occurrence, instead of requiring exactly one.
    replace_all: Option<bool>,
}

/// Makes one edit to `text`, and returns the line of each replacement.
///
/// `text` is UTF-8, unless `unknown_encoding` says where it is not. Only ASCII can then be matched
/// and inserted, since that alone is the same in whichever encoding it has.
pub(crate) fn apply(
    edit: &Edit,
    text: &mut Vec<u8>,
    unknown_encoding: Option<toolcell_text::Error>,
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
            "`old` and `new` are the same, line endings aside. To change those, use write_file with `verbatim`."
                .into(),
        );
    }
    let could_mix = |error| {
        format!("{error}, so this edit could mix encodings. To edit the file, {GIVE_ENCODING}.")
    };
    if let Some(error) = unknown_encoding
        && !(old.is_ascii() && new.is_ascii())
    {
        return Err(could_mix(error));
    }
    let view = with_lf(text);
    let has_crlf = view.len() < text.len();
    let starts = find(&view, &old, edit.replace_all == Some(true))?;
    let lines = line_numbers(&view, &starts);

    let (differing, new) = difference(&old, &new);
    if let Some(error) = unknown_encoding
        && starts.iter().any(|start| may_split_character(&view, start + differing.start))
    {
        return Err(could_mix(error));
    }
    let new_with_crlf = new.replace('\n', "\r\n");
    let mut cursor = Cursor { text, byte: 0, seen: 0, crlf: false };
    let (mut edited, mut copied) = (Vec::with_capacity(text.len()), 0);
    for start in starts {
        let (from, to) = (cursor.seek(start + differing.start), cursor.seek(start + differing.end));
        edited.extend_from_slice(&text[copied..from]);
        let crlf = has_crlf && new.contains('\n') && cursor.uses_crlf();
        edited.extend_from_slice(if crlf { new_with_crlf.as_bytes() } else { new.as_bytes() });
        copied = to;
    }
    edited.extend_from_slice(&text[copied..]);
    *text = edited;
    Ok(lines)
}

fn with_lf(text: &[u8]) -> Cow<'_, [u8]> {
    let (mut view, mut copied) = (Vec::new(), 0);
    for carriage_return in memmem::find_iter(text, b"\r\n") {
        view.extend_from_slice(&text[copied..carriage_return]);
        copied = carriage_return + 1;
    }
    if copied == 0 {
        return text.into();
    }
    view.extend_from_slice(&text[copied..]);
    view.into()
}

/// Whether the byte at `at` looks like ASCII, but could be the second byte of a character.
fn may_split_character(view: &[u8], at: usize) -> bool {
    at > 0 && !view[at - 1].is_ascii() && view.get(at).is_some_and(|&byte| !stands_alone(byte))
}

fn find(view: &[u8], old: &str, all: bool) -> Result<Vec<usize>, String> {
    let finder = Finder::new(old);
    let mut starts: Vec<_> = finder.find_iter(view).collect();
    if let ([only], false) = (starts.as_slice(), all) {
        // A second match that overlaps the first is as ambiguous as any.
        let next = only + 1;
        starts.extend(finder.find(&view[next..]).map(|at| next + at));
    }
    match starts.len() {
        0 => Err(format!(
            "`old` was not found.{}",
            nearest(&String::from_utf8_lossy(view), old).unwrap_or_default()
        )),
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

fn line_numbers(view: &[u8], starts: &[usize]) -> Vec<usize> {
    let (mut line, mut counted) = (1, 0);
    let number = |&start: &usize| {
        line += memchr::memchr_iter(b'\n', &view[counted..start]).count();
        counted = start;
        line
    };
    starts.iter().map(number).collect()
}

pub(crate) fn list(lines: &[usize]) -> String {
    let shown: Vec<_> = lines.iter().take(LISTED).map(usize::to_string).collect();
    let (noun, more) = (
        if lines.len() == 1 { "line" } else { "lines" },
        if lines.len() > LISTED { ", …" } else { "" },
    );
    format!("{noun} {}{more}", shown.join(", "))
}

/// Walks the text and the view of it in step.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    text: &'a [u8],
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
        while self.seen < horizon && self.step().is_some_and(|byte| byte != b'\n') {}
        self.crlf
    }

    fn step(&mut self) -> Option<u8> {
        let is_crlf = self.text[self.byte..].starts_with(b"\r\n");
        self.byte += usize::from(is_crlf);
        let byte = *self.text.get(self.byte)?;
        if byte == b'\n' {
            self.crlf = is_crlf;
        }
        self.byte += 1;
        self.seen += 1;
        Some(byte)
    }
}
