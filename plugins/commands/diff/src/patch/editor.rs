//! Finds where hunks belong in a text, and applies them.

use bstr::ByteSlice;

use super::hunk::Hunk;

/// A text that is being patched from top to bottom. Line numbers start at 1.
pub(super) struct Editor<'a> {
    lines: Vec<&'a [u8]>,
    ignore_whitespace: bool,
    output: Vec<u8>,
    /// How many lines have been copied to the output or dropped.
    done: i64,
    /// How far the last hunk that was found lay from where it said it was.
    pub(super) offset: i64,
    /// How many more lines the applied hunks have added than removed.
    pub(super) growth: i64,
}

impl<'a> Editor<'a> {
    pub(super) fn new(text: &'a [u8], ignore_whitespace: bool) -> Self {
        let lines = text.lines_with_terminator().collect();
        let output = Vec::with_capacity(text.len());
        Self { lines, ignore_whitespace, output, done: 0, offset: 0, growth: 0 }
    }

    /// The number of the line nearest to the hunk's own at which it fits, when `fuzz` lines of
    /// context at each end need not match.
    ///
    /// A diff has as much context after a change as before it, except at the ends of the file.
    /// So a hunk that has less on one side belongs at that end, until the fuzz evens it out.
    pub(super) fn locate(&self, hunk: &Hunk, fuzz: usize) -> Option<i64> {
        let expected = hunk.old.start + self.offset;
        let length = hunk.old.lines.len() as i64;
        if length == 0 {
            return (expected != 0).then_some(expected);
        }
        let (before, after) = hunk.context();
        let checked = before.max(after) - fuzz;
        let skipped = (before.saturating_sub(checked), after.saturating_sub(checked));
        let fits = |start: &i64| self.matches(hunk, *start, skipped);

        let at_end = self.lines.len() as i64 - length + 1;
        let lowest = self.done + 1;
        if before < checked && hunk.old.start <= 1 {
            return Some(1).filter(|start| self.done <= before as i64 && fits(start));
        }
        if after < checked {
            return Some(at_end).filter(|start| *start >= lowest && fits(start));
        }
        let highest = at_end + skipped.1 as i64;
        // If a hunk claims to be above the previous one, GNU's patch looks as far again above it
        // first. What it finds there is reported as out of order.
        let nearest =
            if expected > highest { expected - highest } else { (expected - lowest).min(0) };
        (nearest..=(highest - expected).max(expected - lowest)).find_map(|distance| {
            let later = Some(expected + distance).filter(|start| *start <= highest);
            let earlier = Some(expected - distance).filter(|start| *start >= lowest);
            later.filter(fits).or_else(|| earlier.filter(fits))
        })
    }

    fn matches(&self, hunk: &Hunk, start: i64, (skip_first, skip_last): (usize, usize)) -> bool {
        let lines = &hunk.old.lines[..hunk.old.lines.len() - skip_last];
        (start..).zip(lines).skip(skip_first).all(|(number, wanted)| {
            self.line(number).is_some_and(|line| {
                line == wanted.text || self.ignore_whitespace && words(line).eq(words(&wanted.text))
            })
        })
    }

    fn line(&self, number: i64) -> Option<&'a [u8]> {
        self.lines.get(usize::try_from(number - 1).ok()?).copied()
    }

    /// Whether one of the hunk and the text has CRLF where the hunk belongs, and the other has not.
    pub(super) fn has_other_line_endings(&self, hunk: &Hunk, start: i64) -> bool {
        let line = self.line(start.min(self.lines.len() as i64));
        let pair = hunk.old.lines.first().zip(line);
        pair.is_some_and(|(one, other)| one.text.ends_with(b"\r\n") != other.ends_with(b"\r\n"))
    }

    /// Returns false if the hunk would change lines above those of an earlier hunk. Context is
    /// taken from the text, not from the hunk.
    pub(super) fn apply(&mut self, hunk: &Hunk, start: i64) -> bool {
        if start + hunk.context().0 as i64 <= self.done {
            return false;
        }
        let mut number = start;
        for (mark, text) in hunk.unified_lines() {
            if mark != b' ' {
                self.copy_through(number - 1);
            }
            match mark {
                b'+' => self.push(text),
                b'-' => self.done += 1,
                _ => {}
            }
            number += i64::from(mark != b'+');
        }
        self.growth += hunk.new.lines.len() as i64 - hunk.old.lines.len() as i64;
        true
    }

    pub(super) fn finish(mut self) -> Vec<u8> {
        self.copy_through(self.lines.len() as i64);
        self.output
    }

    fn copy_through(&mut self, last: i64) {
        for number in self.done + 1..=last {
            let Some(line) = self.line(number) else { break };
            self.push(line);
        }
        self.done = self.done.max(last);
    }

    fn push(&mut self, line: &[u8]) {
        if self.output.last().is_some_and(|last| *last != b'\n') {
            self.output.push(b'\n');
        }
        self.output.extend(line);
    }
}

/// The words of a line. If it is indented, an empty word comes first.
fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let line = line.trim_end_with(|c| matches!(c, ' ' | '\t' | '\n'));
    let parts = line.split(|byte| matches!(byte, b' ' | b'\t')).enumerate();
    parts.filter(|(index, part)| *index == 0 || !part.is_empty()).map(|(_, part)| part)
}
