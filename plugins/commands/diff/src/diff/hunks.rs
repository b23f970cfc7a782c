//! The formats that print only changes and their context: normal, unified and context.

use std::{
    io::{self, Write},
    ops::Range,
};

use toolcell_command::Stdout;

use super::{
    changes::{Change, Comparison, Hunk},
    color::Color,
    options::Options,
};

/// How much of a function's first line `-p` shows.
const FUNCTION_WIDTH: usize = 40;

pub(super) struct Printer<'a> {
    pub(super) comparison: &'a Comparison<'a>,
    pub(super) options: &'a Options,
}

impl Printer<'_> {
    pub(super) fn normal(&self) -> io::Result<()> {
        let Comparison { old, new, .. } = self.comparison;
        for hunk in self.comparison.hunks(0) {
            let letter = match (hunk.old.is_empty(), hunk.new.is_empty()) {
                (true, _) => 'a',
                (_, true) => 'd',
                _ => 'c',
            };
            self.heading(format!("{}{letter}{}", first_last(&hunk.old), first_last(&hunk.new)))?;
            self.lines("< ", &old[hunk.old], Some(Color::Removed))?;
            if letter == 'c' {
                Stdout.write_all(b"---\n")?;
            }
            self.lines("> ", &new[hunk.new], Some(Color::Added))?;
        }
        Ok(())
    }

    pub(super) fn unified(&self, labels: [Vec<u8>; 2]) -> io::Result<()> {
        let Comparison { old, new, .. } = self.comparison;
        self.header(["--- ", "+++ "], labels)?;
        for hunk in self.comparison.hunks(self.options.context) {
            let ranges = format!("@@ -{} +{} @@", first_count(&hunk.old), first_count(&hunk.new));
            Color::Range.print(self.options, &[ranges.as_bytes()])?;
            self.function(&hunk)?;
            let mut shown = hunk.old.start;
            for change in hunk.changes {
                self.lines(" ", &old[shown..change.old.start], None)?;
                self.lines("-", &old[change.old.clone()], Some(Color::Removed))?;
                self.lines("+", &new[change.new.clone()], Some(Color::Added))?;
                shown = change.old.end;
            }
            self.lines(" ", &old[shown..hunk.old.end], None)?;
        }
        Ok(())
    }

    pub(super) fn context(&self, labels: [Vec<u8>; 2]) -> io::Result<()> {
        let Comparison { old, new, .. } = self.comparison;
        self.header(["*** ", "--- "], labels)?;
        for hunk in self.comparison.hunks(self.options.context) {
            Stdout.write_all(b"***************")?;
            self.function(&hunk)?;
            self.heading(format!("*** {} ****", first_last(&hunk.old)))?;
            self.half(&hunk, old, &hunk.old, |change| &change.old, ("- ", Color::Removed))?;
            self.heading(format!("--- {} ----", first_last(&hunk.new)))?;
            self.half(&hunk, new, &hunk.new, |change| &change.new, ("+ ", Color::Added))?;
        }
        Ok(())
    }

    /// Prints the lines that a hunk in the context format has of one text, unless all are context.
    fn half(
        &self,
        hunk: &Hunk<'_>,
        lines: &[&[u8]],
        span: &Range<usize>,
        side: fn(&Change) -> &Range<usize>,
        (mark, color): (&str, Color),
    ) -> io::Result<()> {
        if hunk.changes.iter().all(|change| side(change).is_empty()) {
            return Ok(());
        }
        let mut shown = span.start;
        for change in hunk.changes {
            let mark = if change.old.is_empty() || change.new.is_empty() { mark } else { "! " };
            self.lines("  ", &lines[shown..side(change).start], Some(color))?;
            self.lines(mark, &lines[side(change).clone()], Some(color))?;
            shown = side(change).end;
        }
        self.lines("  ", &lines[shown..span.end], Some(color))
    }

    fn header(&self, marks: [&str; 2], labels: [Vec<u8>; 2]) -> io::Result<()> {
        for (mark, label) in marks.into_iter().zip(labels) {
            Color::Header.print(self.options, &[mark.as_bytes(), &label])?;
            Stdout.write_all(b"\n")?;
        }
        Ok(())
    }

    fn heading(&self, text: String) -> io::Result<()> {
        Color::Range.print(self.options, &[text.as_bytes()])?;
        Stdout.write_all(b"\n")
    }

    /// Ends the first line of a hunk. With `-p` it gets the last line before the hunk that starts
    /// as a name does.
    fn function(&self, hunk: &Hunk<'_>) -> io::Result<()> {
        let is_start = |line: &&&[u8]| line[0].is_ascii_alphabetic() || b"$_".contains(&line[0]);
        if self.options.show_function
            && let Some(line) = self.comparison.old[..hunk.old.start].iter().rfind(is_start)
        {
            Stdout.write_all(b" ")?;
            Stdout.write_all(line[..line.len().min(FUNCTION_WIDTH)].trim_ascii_end())?;
        }
        Stdout.write_all(b"\n")
    }

    fn lines(&self, mark: &str, lines: &[&[u8]], color: Option<Color>) -> io::Result<()> {
        for line in lines {
            let (text, end) = match line.strip_suffix(b"\n") {
                Some(text) => (text, "\n"),
                None => (*line, "\n\\ No newline at end of file\n"),
            };
            let parts = [mark.as_bytes(), text];
            match color {
                Some(color) => color.print(self.options, &parts)?,
                None => parts.iter().try_for_each(|part| Stdout.write_all(part))?,
            }
            Stdout.write_all(end.as_bytes())?;
        }
        Ok(())
    }
}

/// `FIRST,LAST`. An empty range is named by the line before it.
fn first_last(lines: &Range<usize>) -> String {
    match lines.len() {
        0 | 1 => lines.end.to_string(),
        _ => format!("{},{}", lines.start + 1, lines.end),
    }
}

/// `FIRST,COUNT`. An empty range is named by the line before it.
fn first_count(lines: &Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}
