//! A hunk, whichever format it has come in, and its form in a reject file.

use std::mem;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Unified,
    Context,
    Normal,
}

#[derive(Clone)]
pub(super) struct Line {
    /// A space for context, and otherwise `-`, `+` or `!`.
    pub(super) mark: u8,
    /// With its line break, if it has one.
    pub(super) text: Vec<u8>,
}

impl Line {
    pub(super) fn is_context(&self) -> bool {
        self.mark == b' '
    }
}

/// The lines of a hunk before the change, or after it.
#[derive(Clone, Default)]
pub(super) struct Side {
    /// The number of the first line. If there are no lines, it is that of the line that follows.
    pub(super) start: i64,
    pub(super) lines: Vec<Line>,
}

/// Both sides have the same number of context lines.
#[derive(Clone, Default)]
pub(super) struct Hunk {
    pub(super) old: Side,
    pub(super) new: Side,
    /// What follows the line numbers, which is usually a function's name.
    pub(super) heading: Vec<u8>,
}

impl Hunk {
    pub(super) fn reverse(&mut self) {
        mem::swap(&mut self.old, &mut self.new);
        for line in self.old.lines.iter_mut().chain(&mut self.new.lines) {
            line.mark = match line.mark {
                b'-' => b'+',
                b'+' => b'-',
                other => other,
            };
        }
    }

    /// The number of context lines before the first change, and after the last.
    pub(super) fn context(&self) -> (usize, usize) {
        let pairs = self.old.lines.iter().zip(&self.new.lines);
        let pairs_from_end = self.old.lines.iter().rev().zip(self.new.lines.iter().rev());
        let is_context = |(old, new): &(&Line, &Line)| old.is_context() && new.is_context();
        (pairs.take_while(is_context).count(), pairs_from_end.take_while(is_context).count())
    }

    /// The lines in the order of a unified diff, with the marks that they have there.
    pub(super) fn unified_lines(&self) -> impl Iterator<Item = (u8, &[u8])> {
        let mut old = self.old.lines.iter().peekable();
        let mut new = self.new.lines.iter().peekable();
        std::iter::from_fn(move || {
            if let Some(line) = old.next_if(|line| !line.is_context()) {
                Some((b'-', &line.text[..]))
            } else if let Some(line) = new.next_if(|line| !line.is_context()) {
                Some((b'+', &line.text[..]))
            } else {
                new.next();
                old.next().map(|line| (b' ', &line.text[..]))
            }
        })
    }

    /// Adds it to a reject file, with `shift` added to its line numbers.
    pub(super) fn write_reject(&self, format: Format, shift: i64, out: &mut Vec<u8>) {
        if format == Format::Unified {
            let [old, new] = [&self.old, &self.new].map(|side| match side.lines.len() {
                0 => format!("{},0", side.start + shift - 1),
                1 => format!("{}", side.start + shift),
                count => format!("{},{count}", side.start + shift),
            });
            write_line(format!("@@ -{old} +{new} @@").as_bytes(), &self.heading, out);
            for (mark, text) in self.unified_lines() {
                write_line(&[mark], text, out);
            }
            return;
        }
        write_line(b"***************", &self.heading, out);
        let ends = if format == Format::Context { [" ****", " ----"] } else { ["", " -----"] };
        for (side, start, end) in [(&self.old, "***", ends[0]), (&self.new, "---", ends[1])] {
            let first = side.start + shift;
            let range = match side.lines.len() as i64 {
                0 => "0".to_owned(),
                1 => first.to_string(),
                count => format!("{first},{}", first + count - 1),
            };
            out.extend(format!("{start} {range}{end}\n").bytes());
            for line in &side.lines {
                write_line(&[line.mark, b' '], &line.text, out);
            }
        }
    }
}

fn write_line(start: &[u8], text: &[u8], out: &mut Vec<u8>) {
    out.extend(start);
    out.extend(text);
    if !text.ends_with(b"\n") {
        out.extend(b"\n\\ No newline at end of file\n");
    }
}
