//! How two texts differ, in `diff`'s normal and unified forms.

use std::{borrow::Cow, io::Write, ops::Range};

use gix_imara_diff::{Algorithm, Diff, InternedInput};

/// What does not count as a difference.
#[derive(Default)]
pub(super) struct Ignore {
    pub(super) case: bool,
    pub(super) all_space: bool,
    pub(super) space_change: bool,
    pub(super) trailing_space: bool,
    pub(super) trailing_cr: bool,
    pub(super) blank_lines: bool,
}

impl Ignore {
    fn key<'a>(&self, line: &'a [u8]) -> Cow<'a, [u8]> {
        let words = || line.trim_ascii_end().split(u8::is_ascii_whitespace).enumerate();
        let key: Cow<_> = if self.all_space {
            words().flat_map(|(_, word)| word).copied().collect()
        } else if self.space_change {
            Vec::from_iter(
                words().filter(|(at, word)| *at == 0 || !word.is_empty()).map(|(_, word)| word),
            )
            .join(&b' ')
            .into()
        } else if self.trailing_space {
            line.trim_ascii_end().into()
        } else {
            line.strip_suffix(b"\r\n")
                .filter(|_| self.trailing_cr)
                .map_or(line.into(), |line| [line, b"\n"].concat().into())
        };
        if self.case { key.to_ascii_lowercase().into() } else { key }
    }
}

/// The lines that go, and those that come.
type Change = [Range<usize>; 2];

pub(super) struct Changes<'a> {
    lines: [Vec<&'a [u8]>; 2],
    changes: Vec<Change>,
}

impl<'a> Changes<'a> {
    pub(super) fn new(texts: [&'a [u8]; 2], ignore: &Ignore) -> Self {
        let lines = texts.map(|text| Vec::from_iter(text.split_inclusive(|byte| *byte == b'\n')));
        let mut input = InternedInput::default();
        input.update_before(lines[0].iter().map(|line| ignore.key(line)));
        input.update_after(lines[1].iter().map(|line| ignore.key(line)));
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_no_heuristic(&input);
        let changes = diff.hunks().map(|hunk| {
            [hunk.before, hunk.after].map(|range| range.start as usize..range.end as usize)
        });
        let is_blank = |change: &Change| {
            (0..2).all(|side| {
                lines[side][change[side].clone()]
                    .iter()
                    .all(|line| matches!(&*ignore.key(line), b"" | b"\n"))
            })
        };
        let changes = changes.filter(|change| !(ignore.blank_lines && is_blank(change))).collect();
        Self { lines, changes }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    fn push(&self, out: &mut Vec<u8>, mark: &str, side: usize, range: Range<usize>) {
        for line in &self.lines[side][range] {
            out.extend(mark.bytes().chain(line.iter().copied()));
            if !line.ends_with(b"\n") {
                out.extend(b"\n\\ No newline at end of file\n");
            }
        }
    }

    pub(super) fn normal(&self, out: &mut Vec<u8>) {
        let span = |lines: &Range<usize>| {
            if lines.len() > 1 {
                format!("{},{}", lines.start + 1, lines.end)
            } else {
                lines.end.to_string()
            }
        };
        for [old, new] in &self.changes {
            let letter = if old.is_empty() {
                'a'
            } else if new.is_empty() {
                'd'
            } else {
                'c'
            };
            drop(writeln!(out, "{}{letter}{}", span(old), span(new)));
            self.push(out, "< ", 0, old.clone());
            out.extend(if letter == 'c' { "---\n" } else { "" }.bytes());
            self.push(out, "> ", 1, new.clone());
        }
    }

    pub(super) fn unified(&self, out: &mut Vec<u8>, context: usize) {
        let span = |lines: Range<usize>| match lines.len() {
            0 => format!("{},0", lines.start),
            1 => lines.end.to_string(),
            count => format!("{},{count}", lines.start + 1),
        };
        for hunk in self
            .changes
            .chunk_by(|one, next| next[0].start - one[0].end <= context.saturating_mul(2))
        {
            let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
            let before = context.min(first[0].start).min(first[1].start);
            let after = (0..2)
                .fold(context, |most, side| most.min(self.lines[side].len() - last[side].end));
            let [old, new] =
                [0, 1].map(|side| span(first[side].start - before..last[side].end + after));
            drop(writeln!(out, "@@ -{old} +{new} @@"));
            let mut shown = first[0].start - before;
            for [old, new] in hunk {
                self.push(out, " ", 0, shown..old.start);
                self.push(out, "-", 0, old.clone());
                self.push(out, "+", 1, new.clone());
                shown = old.end;
            }
            self.push(out, " ", 0, shown..shown + after);
        }
    }
}
