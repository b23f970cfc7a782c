//! Finding the paragraphs of a file, and printing them.

use std::io::{self, BufRead, Write};

use toolcell_command::{Input, Stdout};

use super::breaks::{self, Shape, Word, has_period};

/// GNU's lays out a longer paragraph in parts, as its buffers fill up.
const MOST_WORDS: usize = 998;
const MOST_BYTES: usize = 5000;
const TAB: usize = 8;
/// Of the lines after a tag that has none.
const TAGGED_INDENT: usize = 3;

#[derive(Default)]
pub(super) struct Options {
    pub(super) width: usize,
    pub(super) goal: usize,
    pub(super) only_splits: bool,
    pub(super) is_uniform: bool,
    pub(super) has_crown: bool,
    pub(super) is_tagged: bool,
    prefix: Vec<u8>,
    spaces_before_prefix: usize,
    spaces_after_prefix: usize,
}

impl Options {
    pub(super) fn set_prefix(&mut self, text: &[u8]) {
        self.spaces_before_prefix = text.iter().take_while(|byte| **byte == b' ').count();
        let text = &text[self.spaces_before_prefix..];
        self.spaces_after_prefix = text.iter().rev().take_while(|byte| **byte == b' ').count();
        self.prefix = text[..text.len() - self.spaces_after_prefix].into();
    }
}

struct Line {
    /// The column of the prefix, and how many of its bytes the line has.
    margin: usize,
    matched: usize,
    /// The column of `text`.
    indent: usize,
    /// What follows the prefix and the blanks around it, with the newline.
    text: Vec<u8>,
}

pub(super) struct Formatter<'a> {
    options: &'a Options,
    input: Input,
    /// Once the input has had a tab, the output has tabs too.
    uses_tabs: bool,
    /// Of the last paragraph's lines after its first.
    indent: usize,
}

impl<'a> Formatter<'a> {
    pub(super) fn new(options: &'a Options, input: Input) -> Self {
        Self { options, input, uses_tabs: false, indent: 0 }
    }

    pub(super) fn run(&mut self) -> io::Result<()> {
        let mut next = self.read()?;
        while let Some(line) = next {
            next = if self.is_fillable(&line) {
                self.fill(&line)?
            } else {
                self.copy(&line)?;
                self.read()?
            };
        }
        Ok(())
    }

    fn read(&mut self) -> io::Result<Option<Line>> {
        let mut bytes = Vec::new();
        if self.input.read_until(b'\n', &mut bytes)? == 0 {
            return Ok(None);
        }
        let Options { prefix, spaces_before_prefix, .. } = self.options;
        let mut text = bytes.as_slice();
        let start = self.skip_blanks(&mut text, 0);
        let matched = prefix.iter().zip(text).take_while(|(one, other)| one == other).count();
        text = &text[matched..];
        let mut indent = start + matched;
        if matched == prefix.len() {
            indent = self.skip_blanks(&mut text, indent);
        }
        let margin = if prefix.is_empty() { start.min(*spaces_before_prefix) } else { start };
        Ok(Some(Line { margin, matched, indent, text: text.into() }))
    }

    /// Returns the column after the blanks.
    fn skip_blanks(&mut self, text: &mut &[u8], mut column: usize) -> usize {
        while let [blank @ (b' ' | b'\t'), rest @ ..] = *text {
            self.uses_tabs |= *blank == b'\t';
            column = (column + 1).next_multiple_of(if *blank == b'\t' { TAB } else { 1 });
            *text = rest;
        }
        column
    }

    fn is_fillable(&self, line: &Line) -> bool {
        let Options { prefix, spaces_before_prefix, spaces_after_prefix, .. } = self.options;
        !line.is_blank()
            && line.margin >= *spaces_before_prefix
            && line.indent >= line.margin + prefix.len() + spaces_after_prefix
    }

    fn copy(&self, line: &Line) -> io::Result<()> {
        let has_start = !line.is_blank() || line.indent > line.margin;
        if has_start {
            self.print_blanks(0, line.margin)?;
            Stdout.write_all(&self.options.prefix[..line.matched])?;
        }
        if !line.is_blank() {
            self.print_blanks(line.margin + line.matched, line.indent)?;
        }
        let adds_newline =
            line.text.is_empty() && has_start && line.matched == self.options.prefix.len();
        Stdout.write_all(if adds_newline { b"\n" } else { &line.text })
    }

    /// Prints the paragraph that starts with `first`, and returns the line after it.
    fn fill(&mut self, first: &Line) -> io::Result<Option<Line>> {
        let Options { only_splits, has_crown, is_tagged, goal, width, .. } = *self.options;
        let mut words = Vec::new();
        self.add_words(first, &mut words)?;
        let mut next = self.read()?;
        let belongs = |this: &Self, line: &Line| {
            !only_splits && this.is_fillable(line) && line.margin == first.margin
        };
        self.indent = match next.as_ref().filter(|line| belongs(self, line)) {
            Some(second) if has_crown || is_tagged && second.indent != first.indent => {
                second.indent
            }
            _ if only_splits || has_crown || !is_tagged => first.indent,
            _ if self.indent != first.indent => self.indent,
            _ if first.indent == 0 => TAGGED_INDENT,
            _ => 0,
        };
        while let Some(line) =
            next.take_if(|line| belongs(self, line) && line.indent == self.indent)
        {
            self.add_words(&line, &mut words)?;
            next = self.read()?;
        }

        let shape = Shape { first_indent: first.indent, indent: self.indent, goal, width };
        for (index, line) in breaks::lines(&words, &shape).into_iter().enumerate() {
            self.print_blanks(0, first.margin)?;
            Stdout.write_all(&self.options.prefix)?;
            let mut column = first.margin + self.options.prefix.len();
            let mut start = if index == 0 { first.indent } else { self.indent }.max(column);
            for word in line {
                self.print_blanks(column, start)?;
                Stdout.write_all(&word.text)?;
                column = start + word.text.len();
                start = column + word.gap;
            }
            Stdout.write_all(b"\n")?;
        }
        Ok(next)
    }

    fn add_words(&mut self, line: &Line, words: &mut Vec<Word>) -> io::Result<()> {
        let mut text = line.text.strip_suffix(b"\n").unwrap_or(&line.text);
        let mut column = line.indent;
        let mut bytes: usize = words.iter().map(|word| word.text.len()).sum();
        while !text.is_empty() {
            let length = 1 + text[1..]
                .iter()
                .take_while(|byte| !matches!(byte, b' ' | b'\t'..=b'\r'))
                .count();
            let word = &text[..length];
            text = &text[length..];
            let end = column + length;
            column = self.skip_blanks(&mut text, end);
            let ends_sentence = has_period(word) && (text.is_empty() || column > end + 1);
            let is_uniform = text.is_empty() || self.options.is_uniform;
            let gap = if is_uniform { 1 + usize::from(ends_sentence) } else { column - end };
            words.push(Word { text: word.into(), gap, ends_sentence });
            bytes += length;
            if words.len() > MOST_WORDS || bytes > MOST_BYTES {
                return Err(io::Error::other(format!(
                    "a paragraph of over {MOST_WORDS} words or {MOST_BYTES} bytes is not supported here; use fold -s"
                )));
            }
        }
        Ok(())
    }

    fn print_blanks(&self, mut column: usize, end: usize) -> io::Result<()> {
        let last_stop = end / TAB * TAB;
        if self.uses_tabs && column + 1 < last_stop {
            Stdout.write_all(&b"\t".repeat(last_stop / TAB - column / TAB))?;
            column = last_stop;
        }
        Stdout.write_all(&b" ".repeat(end - column))
    }
}

impl Line {
    fn is_blank(&self) -> bool {
        matches!(self.text[..], [] | [b'\n'])
    }
}
