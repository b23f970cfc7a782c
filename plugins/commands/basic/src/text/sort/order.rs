//! The order of lines.

use std::{cmp::Ordering, ops::Range};

use super::key::{Key, Modifiers, RANKED_BYTES, compare_bytes};

/// Ranking again is not worth it for this few lines, or this far into their keys.
const FEW_LINES: usize = 4;
const MAX_OFFSET: usize = 128;

/// A line without its terminator, with its first key found and ranked in advance.
pub(super) struct Line<'a> {
    rank: u64,
    key: Range<usize>,
    pub(super) text: &'a [u8],
}

/// A [`Line`] that outlives the buffer that it was read into.
#[derive(Default)]
pub(super) struct OwnedLine {
    rank: u64,
    key: Range<usize>,
    text: Vec<u8>,
}

impl OwnedLine {
    pub(super) fn set(&mut self, line: &Line<'_>) {
        self.rank = line.rank;
        self.key = line.key.clone();
        self.text.clear();
        self.text.extend_from_slice(line.text);
    }

    pub(super) fn as_line(&self) -> Line<'_> {
        Line { rank: self.rank, key: self.key.clone(), text: &self.text }
    }
}

pub(super) struct Order {
    first_key: Key,
    other_keys: Vec<Key>,
    separator: Option<u8>,
    tie_break: TieBreak,
}

/// What decides between lines whose keys are equal.
#[derive(PartialEq)]
enum TieBreak {
    Bytes,
    BytesReversed,
    /// They keep their order.
    Input,
    /// The key is the whole line, so they are the same.
    Needless,
}

impl Order {
    /// A key that has no modifiers of its own gets the `global` ones.
    pub(super) fn new(
        mut keys: Vec<Key>,
        global: Modifiers,
        separator: Option<u8>,
        is_stable: bool,
    ) -> Self {
        let mut plain = Modifiers::default();
        plain.is_reversed = global.is_reversed;
        let tie_break = if keys.is_empty() && global == plain {
            TieBreak::Needless
        } else if is_stable {
            TieBreak::Input
        } else if global.is_reversed {
            TieBreak::BytesReversed
        } else {
            TieBreak::Bytes
        };

        if keys.is_empty() {
            keys.push(Key::default());
        }
        for key in keys.iter_mut().filter(|key| key.modifiers == Modifiers::default()) {
            key.modifiers = global;
        }
        Self { first_key: keys.remove(0), other_keys: keys, separator, tie_break }
    }

    pub(super) fn line<'a>(&self, text: &'a [u8]) -> Line<'a> {
        let key = self.first_key.find(text, self.separator);
        Line { rank: self.first_key.rank(&text[key.clone()]), key, text }
    }

    #[inline]
    pub(super) fn compare(&self, a: &Line<'_>, b: &Line<'_>) -> Ordering {
        a.rank.cmp(&b.rank).then_with(|| self.compare_text(a, b))
    }

    fn compare_text(&self, a: &Line<'_>, b: &Line<'_>) -> Ordering {
        let mut order = self.first_key.compare(&a.text[a.key.clone()], &b.text[b.key.clone()]);
        for key in &self.other_keys {
            let find = |line: &Line<'_>| key.find(line.text, self.separator);
            order = order.then_with(|| key.compare(&a.text[find(a)], &b.text[find(b)]));
        }
        order.then_with(|| match self.tie_break {
            TieBreak::Bytes => compare_bytes(a.text, b.text),
            TieBreak::BytesReversed => compare_bytes(b.text, a.text),
            TieBreak::Input | TieBreak::Needless => Ordering::Equal,
        })
    }

    /// Sorts lines that lie in one buffer, in the order of the input.
    pub(super) fn sort(&self, lines: &mut [Line<'_>]) {
        self.sort_from(lines, 0);
    }

    /// Sorting by the ranks alone is several times faster than comparing text. Lines that tie, as
    /// those of a log do, are ranked again by the bytes of their keys that follow `offset`.
    fn sort_from(&self, lines: &mut [Line<'_>], offset: usize) {
        lines.sort_unstable_by_key(|line| line.rank);
        let offset = offset + RANKED_BYTES;
        let may_descend = offset <= MAX_OFFSET && self.first_key.is_ranked_by_first_bytes();
        for tied in lines.chunk_by_mut(|a, b| a.rank == b.rank) {
            if may_descend
                && tied.len() > FEW_LINES
                && tied.iter().any(|line| line.key.len() > offset)
            {
                let rank = tied[0].rank;
                for line in tied.iter_mut() {
                    let rest = line.text[line.key.clone()].get(offset..);
                    line.rank = self.first_key.rank(rest.unwrap_or_default());
                }
                self.sort_from(tied, offset);
                tied.iter_mut().for_each(|line| line.rank = rank);
            } else {
                self.sort_by_text(tied);
            }
        }
    }

    fn sort_by_text(&self, lines: &mut [Line<'_>]) {
        let is_stable = self.tie_break == TieBreak::Input;
        lines.sort_unstable_by(|a, b| match self.compare_text(a, b) {
            Ordering::Equal if is_stable => a.text.as_ptr().cmp(&b.text.as_ptr()),
            order => order,
        });
    }
}
