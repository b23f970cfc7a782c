//! Finds the lines in which two texts differ.

use std::{borrow::Cow, ops::Range};

use bstr::ByteSlice;
use gix_imara_diff::{Algorithm, Diff, InternedInput};

use super::options::{Ignored, IgnoredSpace, Options};

/// Lines of the old text, and the lines of the new text that take their place.
#[derive(Clone)]
pub(super) struct Change {
    pub(super) old: Range<usize>,
    pub(super) new: Range<usize>,
    /// Whether it is printed only when it is close to another change.
    is_ignorable: bool,
}

/// Changes that are printed together, and the lines that they span with their context.
pub(super) struct Hunk<'a> {
    pub(super) changes: &'a [Change],
    pub(super) old: Range<usize>,
    pub(super) new: Range<usize>,
}

/// Two texts as lines, which keep their line breaks, and how they differ.
pub(super) struct Comparison<'a> {
    pub(super) old: Vec<&'a [u8]>,
    pub(super) new: Vec<&'a [u8]>,
    pub(super) changes: Vec<Change>,
}

impl<'a> Comparison<'a> {
    pub(super) fn new(old: &'a [u8], new: &'a [u8], options: &Options) -> Self {
        let old: Vec<_> = old.lines_with_terminator().collect();
        let new: Vec<_> = new.lines_with_terminator().collect();

        // A change that could be in several places moves down, but as in GNU's diff no further
        // into the common end of the texts than the context reaches.
        let start = count_equal(old.iter(), new.iter()).saturating_sub(options.context);
        let end = count_equal(old[start..].iter().rev(), new[start..].iter().rev());
        let end = end.saturating_sub(options.context);

        let ignored = &options.ignored;
        let mut input = InternedInput::default();
        input.update_before(old[start..old.len() - end].iter().map(|line| key(line, ignored)));
        input.update_after(new[start..new.len() - end].iter().map(|line| key(line, ignored)));
        let algorithm = if options.minimal { Algorithm::MyersMinimal } else { Algorithm::Myers };
        let mut diff = Diff::compute(algorithm, &input);
        diff.postprocess_no_heuristic(&input);

        let place = |range: Range<u32>| start + range.start as usize..start + range.end as usize;
        let is_blank = |line: &&[u8]| matches!(&*key(line, ignored), b"" | b"\n");
        let changes = diff.hunks().map(|hunk| {
            let (before, after) = (place(hunk.before), place(hunk.after));
            let mut lines = old[before.clone()].iter().chain(&new[after.clone()]);
            let is_ignorable = ignored.blank_lines && lines.all(is_blank);
            Change { old: before, new: after, is_ignorable }
        });
        let changes = changes.collect();
        Self { old, new, changes }
    }

    pub(super) fn differs(&self) -> bool {
        self.changes.iter().any(|change| !change.is_ignorable)
    }

    pub(super) fn hunks(&self, context: usize) -> impl Iterator<Item = Hunk<'_>> {
        let are_close = move |one: &Change, next: &Change| {
            let gap = next.old.start - one.old.end;
            if next.is_ignorable { gap < context } else { gap <= context.saturating_mul(2) }
        };
        let groups = self.changes.chunk_by(are_close);
        groups.filter(|group| group.iter().any(|change| !change.is_ignorable)).map(move |changes| {
            let (first, last) = (&changes[0], &changes[changes.len() - 1]);
            let widen = |start: usize, end: usize, length: usize| {
                start.saturating_sub(context)..end.saturating_add(context).min(length)
            };
            Hunk {
                changes,
                old: widen(first.old.start, last.old.end, self.old.len()),
                new: widen(first.new.start, last.new.end, self.new.len()),
            }
        })
    }

    /// Goes through all the lines of both texts.
    pub(super) fn rows(&self) -> impl Iterator<Item = Row> {
        let mut changes = self.changes.iter().peekable();
        let (mut old, mut new) = (0, 0);
        std::iter::from_fn(move || {
            if let Some(change) = changes.next_if(|change| change.old.start == old) {
                (old, new) = (change.old.end, change.new.end);
                return Some(Row::Changed(change.clone()));
            }
            let row = (old < self.old.len()).then_some(Row::Shared { old, new });
            (old, new) = (old + 1, new + 1);
            row
        })
    }
}

/// A step through both texts.
pub(super) enum Row {
    /// The indices of a line that both have.
    Shared {
        old: usize,
        new: usize,
    },
    Changed(Change),
}

fn count_equal<T: PartialEq>(
    one: impl Iterator<Item = T>,
    other: impl Iterator<Item = T>,
) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).count()
}

/// What is compared of a line.
fn key<'a>(line: &'a [u8], ignored: &Ignored) -> Cow<'a, [u8]> {
    let is_space = |byte: &u8| matches!(byte, b' ' | b'\t'..=b'\r');
    let trimmed = || &line[..line.iter().rposition(|byte| !is_space(byte)).map_or(0, |at| at + 1)];
    let key: Cow<'_, [u8]> = match ignored.space {
        IgnoredSpace::None => line.into(),
        IgnoredSpace::Trailing => trimmed().into(),
        IgnoredSpace::Amount => {
            let runs = trimmed().chunk_by(|one, next| is_space(one) && is_space(next));
            runs.map(|run| if is_space(&run[0]) { b' ' } else { run[0] }).collect()
        }
        IgnoredSpace::All => line.iter().copied().filter(|byte| !is_space(byte)).collect(),
    };
    if ignored.case { key.to_ascii_lowercase().into() } else { key }
}
