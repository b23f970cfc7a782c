//! The format of `-y`, with the texts side by side.

use std::io::{self, Write};

use bstr::ByteSlice;
use toolcell_command::Stdout;
use unicode_width::UnicodeWidthChar;

use super::{
    changes::{Comparison, Row},
    color::Color,
    options::Options,
};

const TAB: usize = 8;
/// The least room between the columns.
const GUTTER: usize = 3;

struct Layout<'a> {
    options: &'a Options,
    /// The width of each column.
    width: usize,
    /// Where the right column starts.
    right: usize,
}

pub(super) fn print(comparison: &Comparison<'_>, options: &Options) -> io::Result<()> {
    let layout = Layout::new(options);
    let Comparison { old: left, new: right, .. } = comparison;
    for row in comparison.rows() {
        match row {
            Row::Shared { .. } if options.suppress_common => {}
            Row::Shared { old, .. } if options.left_column => layout.row(left[old], b'(', b"")?,
            Row::Shared { old, new } => layout.row(left[old], b' ', right[new])?,
            Row::Changed(change) => {
                let (old, new) = (&left[change.old], &right[change.new]);
                for index in 0..old.len().max(new.len()) {
                    match (old.get(index), new.get(index)) {
                        (Some(old), Some(new)) => layout.row(old, pair_mark(old, new), new)?,
                        (Some(old), None) => layout.row(old, b'<', b"")?,
                        (None, _) => layout.row(b"", b'>', new[index])?,
                    }
                }
            }
        }
    }
    Ok(())
}

/// The mark between two lines that differ. It leans if only one of them has a line break.
fn pair_mark(old: &[u8], new: &[u8]) -> u8 {
    match (old.ends_with(b"\n"), new.ends_with(b"\n")) {
        (true, false) => b'/',
        (false, true) => b'\\',
        _ => b'|',
    }
}

impl<'a> Layout<'a> {
    /// The right column starts at a tab stop, so that the tabs in its lines keep their effect.
    fn new(options: &'a Options) -> Self {
        let step = if options.expand_tabs { 1 } else { TAB };
        let right = (options.width + step + GUTTER) / (2 * step) * step;
        let width = right.saturating_sub(GUTTER).min(options.width.saturating_sub(right));
        Self { options, width, right: if width == 0 { options.width } else { right } }
    }

    fn row(&self, left: &[u8], mark: u8, right: &[u8]) -> io::Result<()> {
        let mut row = Vec::new();
        let mut column = self.cell(&mut row, left, 0);
        if mark != b' ' {
            let middle = (self.width + self.right).saturating_sub(1) / 2;
            self.pad(&mut row, column, middle);
            row.push(mark);
            column = middle + 1;
        }
        if !matches!(right, b"" | b"\n") {
            self.pad(&mut row, column, self.right);
            self.cell(&mut row, right, self.right);
        }
        if left.ends_with(b"\n") || right.ends_with(b"\n") {
            row.push(b'\n');
        }
        match mark {
            b'<' => Color::Removed.print(self.options, &[&row]),
            b'>' => Color::Added.print(self.options, &[&row]),
            _ => Stdout.write_all(&row),
        }
    }

    /// Adds as much of `line` as fits the column that starts at `start`, and returns its width.
    fn cell(&self, row: &mut Vec<u8>, line: &[u8], start: usize) -> usize {
        let mut wanted = 0;
        let mut used = 0;
        for (from, to, character) in line.char_indices() {
            match character {
                '\n' => {}
                '\r' => {
                    row.push(b'\r');
                    self.pad(row, 0, start);
                    (wanted, used) = (0, 0);
                }
                '\t' => {
                    let stop = (wanted / TAB + 1) * TAB;
                    if wanted == used && self.options.expand_tabs {
                        self.pad(row, used, stop.min(self.width));
                        used = stop.min(self.width);
                    } else if wanted == used && stop < self.width {
                        row.push(b'\t');
                        used = stop;
                    }
                    wanted = stop;
                }
                _ => {
                    let is_valid = to - from == character.len_utf8();
                    wanted += if is_valid { character.width().unwrap_or(0) } else { 0 };
                    if wanted <= self.width {
                        row.extend(&line[from..to]);
                        used = wanted;
                    }
                }
            }
        }
        used
    }

    fn pad(&self, row: &mut Vec<u8>, mut from: usize, to: usize) {
        while !self.options.expand_tabs && (from / TAB + 1) * TAB <= to {
            row.push(b'\t');
            from = (from / TAB + 1) * TAB;
        }
        row.resize(row.len() + to.saturating_sub(from), b' ');
    }
}
