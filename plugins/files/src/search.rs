//! Finding the lines of a file that match, and printing them with their context.

use std::{
    borrow::Cow,
    collections::VecDeque,
    fmt::Write,
    mem,
    ops::{ControlFlow, Range},
};

use grep_matcher::{LineMatchKind, Matcher};
use grep_regex::RegexMatcher;
use toolcell_sdk::{Result, fs};

use crate::{
    lines::{self, End},
    literals::Literals,
    paths::{self, FileList},
    text::{Encoding, Format},
};

/// A line longer than this is clipped...
const LONG_LINE: usize = 500;
/// ...to this much on either side of the start of its match.
const SNIPPET: usize = 150;

/// How much of one piece of a very long line is searched again with the next.
const OVERLAP: usize = 4 << 10;

pub(crate) struct Search {
    pub(crate) matcher: RegexMatcher,
    pub(crate) literals: Option<Literals>,
    pub(crate) context: usize,
    /// How many more matches may be shown.
    pub(crate) room: u64,
    pub(crate) text: String,
    pub(crate) encoding: Option<Encoding>,
    /// Whether the pattern is ASCII, and so matches the same in any encoding.
    pub(crate) is_ascii: bool,
    /// The files whose malformed bytes were shown, or may have kept the pattern from matching.
    pub(crate) malformed: FileList,
}

impl Search {
    /// Searches one file, and breaks at the first match past the limit. None if it is binary.
    pub(crate) fn file(&mut self, path: &str, first: fs::Range) -> Result<Option<ControlFlow<()>>> {
        let format = if paths::is_spill(path) {
            Some(Format::plain(Encoding::utf8()))
        } else {
            Format::of(&first.bytes, self.encoding)
                .map_err(|error| format!("`{}`: {error}", paths::shown(path)))?
        };
        let Some(format) = format else { return Ok(None) };
        let shown_before = self.text.len();
        let mut file = FileSearch {
            search: self,
            path,
            line: 1,
            shown: None,
            before: VecDeque::new(),
            after: 0,
            long: None,
            is_malformed: false,
        };
        let flow = lines::for_each_block(path, first, format, |bytes, end| {
            file.block(bytes, format.encoding, end)
        })?;
        if file.is_malformed && (!self.is_ascii || self.text[shown_before..].contains('\u{FFFD}')) {
            self.malformed.add(path);
        }
        Ok(Some(flow))
    }

    /// The next matching line from `from`, which starts a line, and where in it the match starts.
    fn next_line(&self, text: &str, mut from: usize) -> Option<(Range<usize>, usize)> {
        let bytes = text.as_bytes();
        while from < bytes.len() {
            let (LineMatchKind::Confirmed(at) | LineMatchKind::Candidate(at)) = match &self.literals
            {
                Some(literals) => LineMatchKind::Candidate(literals.find(&bytes[from..])?),
                None => self.matcher.find_candidate_line(&bytes[from..]).ok()??,
            };
            let start = memchr::memrchr(b'\n', &bytes[from..from + at])
                .map_or(from, |newline| from + newline + 1);
            let end = memchr::memchr(b'\n', &bytes[from + at..])
                .map_or(bytes.len(), |newline| from + at + newline + 1);
            if let Some(found) =
                self.find(without_ending(&text[start..end]), 0).filter(|_| start < end)
            {
                return Some((start..end, found.start));
            }
            from = end;
        }
        None
    }

    fn find(&self, line: &str, from: usize) -> Option<Range<usize>> {
        self.matcher.find_at(line.as_bytes(), from).ok()?.map(|found| found.start()..found.end())
    }
}

/// A line that is arriving in pieces.
enum LongLine {
    /// No match so far. Holds the end of the last piece.
    Searching(String),
    Shown,
}

struct FileSearch<'a> {
    search: &'a mut Search,
    path: &'a str,
    /// The number of the next line.
    line: u64,
    /// The last line that was shown.
    shown: Option<u64>,
    /// The lines just before the next, which are shown if it matches.
    before: VecDeque<String>,
    /// How many more lines are shown for the last match.
    after: usize,
    long: Option<LongLine>,
    is_malformed: bool,
}

impl FileSearch<'_> {
    fn block(&mut self, bytes: &[u8], encoding: Encoding, end: End) -> ControlFlow<()> {
        if end == End::MidLine || self.long.is_some() {
            let piece = self.decode(bytes, encoding);
            return self.piece(&piece, end != End::MidLine);
        }
        // Most blocks have nothing to show, and need not be decoded.
        if let Search { literals: Some(literals), context: 0, is_ascii: true, .. } = self.search
            && encoding.is_utf8()
            && literals.rule_out(bytes)
        {
            if end == End::Line {
                self.line += newlines(bytes);
            }
            return ControlFlow::Continue(());
        }
        let (text, mut from) = (&*self.decode(bytes, encoding), 0);
        while let Some((line, at)) = self.search.next_line(text, from) {
            self.pass(&text[from..line.start]);
            from = line.end;
            self.hit(clip(without_ending(&text[line]), at))?;
            self.line += 1;
        }
        if end == End::Line || self.after > 0 {
            self.pass(&text[from..]);
        }
        ControlFlow::Continue(())
    }

    fn decode<'b>(&mut self, bytes: &'b [u8], encoding: Encoding) -> Cow<'b, str> {
        let (text, is_malformed) = encoding.decode(bytes);
        self.is_malformed |= is_malformed;
        text
    }

    fn piece(&mut self, piece: &str, is_last: bool) -> ControlFlow<()> {
        let earlier = match self.long.replace(LongLine::Shown) {
            None => Some(String::new()),
            Some(LongLine::Searching(earlier)) => Some(earlier),
            Some(LongLine::Shown) => None,
        };
        if let Some(earlier) = earlier {
            let text = [&earlier, without_ending(piece)].concat();
            // The edges of a piece are not those of the line, so `^` and `$` must not match there.
            let found = self.search.find(&text, usize::from(!earlier.is_empty()));
            match found.filter(|found| is_last || found.end < text.len() || found.len() > OVERLAP) {
                Some(found) => self.hit(clip(&text, found.start))?,
                None if is_last => {
                    self.long = None;
                    self.pass("[a very long line]\n");
                    return ControlFlow::Continue(());
                }
                None => {
                    self.long = Some(LongLine::Searching(
                        text[text.floor_char_boundary(text.len().saturating_sub(OVERLAP))..].into(),
                    ))
                }
            }
        }
        if is_last {
            (self.long, self.line) = (None, self.line + 1);
        }
        ControlFlow::Continue(())
    }

    /// Shows the next line as a match.
    fn hit(&mut self, text: String) -> ControlFlow<()> {
        let Some(room) = self.search.room.checked_sub(1) else { return ControlFlow::Break(()) };
        let before = mem::take(&mut self.before);
        for (number, line) in (self.line - before.len() as u64..).zip(before) {
            self.show(number, '-', &line);
        }
        self.show(self.line, ':', &text);
        (self.search.room, self.after) = (room, self.search.context);
        ControlFlow::Continue(())
    }

    /// Passes over lines that don't match, showing or keeping those that are context.
    fn pass(&mut self, mut lines: &str) {
        while self.after > 0
            && let Some(line) = lines.split_inclusive('\n').next()
        {
            self.show(self.line, '-', &clip(without_ending(line), 0));
            (lines, self.line, self.after) = (&lines[line.len()..], self.line + 1, self.after - 1);
        }
        self.line += newlines(lines.as_bytes());
        let last: Vec<_> = lines.split_inclusive('\n').rev().take(self.search.context).collect();
        self.before.extend(last.into_iter().rev().map(|line| clip(without_ending(line), 0)));
        self.before.drain(..self.before.len().saturating_sub(self.search.context));
    }

    fn show(&mut self, number: u64, mark: char, line: &str) {
        let Search { text, context, .. } = self.search;
        if *context > 0 && !text.is_empty() && self.shown != Some(number - 1) {
            text.push_str("--\n");
        }
        self.shown = Some(number);
        // Writing to a string can't fail.
        let _ = writeln!(text, "{}{mark}{number}{mark}{line}", paths::shown(self.path));
    }
}

fn newlines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

fn without_ending(line: &str) -> &str {
    line.strip_suffix('\n').map_or(line, |line| line.strip_suffix('\r').unwrap_or(line))
}

/// A line, or if it is long, the part around `at`.
fn clip(line: &str, at: usize) -> String {
    if line.len() <= LONG_LINE {
        return line.into();
    }
    let start = line.floor_char_boundary(at.saturating_sub(SNIPPET));
    let end = line.floor_char_boundary(start + 2 * SNIPPET);
    let dots = |cut| if cut { "…" } else { "" };
    format!("{}{}{} [clipped]", dots(start > 0), &line[start..end], dots(end < line.len()))
}
