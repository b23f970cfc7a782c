//! The form of the output.

use std::io::{self, Write};

use toolcell_command::{Result, Stdout};
use toolcell_os::FileKind;

use super::{
    matcher::Matcher,
    options::{Binary, Options},
    walk::File,
};

/// GNU's default colours, as the parameters of a terminal's escape sequence.
const MATCH: &str = "01;31";
const NAME: &str = "35";
const NUMBER: &str = "32";
const SEPARATOR: &str = "36";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Selected,
    Context,
}

#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    /// With the byte that ends it.
    pub(super) bytes: &'a [u8],
    pub(super) number: u64,
    pub(super) offset: u64,
    pub(super) role: Role,
}

pub(super) struct Printer<'a> {
    options: &'a Options,
    matcher: &'a Matcher,
    name: Vec<u8>,
    shows_name: bool,
    /// The width that `-T` pads numbers to.
    width: usize,
    /// Whether a line has been selected before, so that the next group needs a separator.
    pub(super) has_groups: bool,
}

impl<'a> Printer<'a> {
    pub(super) fn new(options: &'a Options, matcher: &'a Matcher) -> Self {
        Self { options, matcher, name: Vec::new(), shows_name: false, width: 0, has_groups: false }
    }

    pub(super) fn start_file(&mut self, file: &File) -> io::Result<()> {
        let Options { with_filename, operands, initial_tab, line_number, .. } = self.options;
        file.name.as_encoded_bytes().clone_into(&mut self.name);
        self.shows_name = with_filename.unwrap_or(file.is_entry || operands.len() > 1);
        if *initial_tab {
            let largest = match file.kind {
                FileKind::File => file.descriptor.metadata()?.size + u64::from(*line_number),
                _ => i64::MAX as u64,
            };
            self.width = largest.to_string().len();
        }
        Ok(())
    }

    pub(super) fn file_name(&self) -> io::Result<()> {
        self.paint(NAME, &self.name)?;
        self.finish(if self.options.null_after_name { b"\0" } else { b"\n" })
    }

    pub(super) fn count(&self, count: u64) -> io::Result<()> {
        self.name_field(b":")?;
        self.finish(format!("{count}\n").as_bytes())
    }

    pub(super) fn start_group(&mut self) -> io::Result<()> {
        if std::mem::replace(&mut self.has_groups, true)
            && let Some(separator) = &self.options.group_separator
        {
            self.paint(SEPARATOR, separator)?;
            Stdout.write_all(b"\n")?;
        }
        Ok(())
    }

    /// Returns false if something has been left out because it is not valid text.
    pub(super) fn line(&self, line: Line<'_>) -> Result<bool> {
        let Options { only_matching, color, invert, .. } = *self.options;
        let (text, end) = line.bytes.split_at(line.bytes.len() - 1);
        let has_matches = (line.role == Role::Selected) != invert;
        if only_matching {
            return if has_matches { self.parts(line, text, end) } else { Ok(true) };
        }
        if !self.is_text(text) {
            return Ok(false);
        }
        self.prefix(line, 0, !text.is_empty())?;
        let mut printed = 0;
        if color && has_matches {
            self.matcher.for_each_part(text, |part| {
                Stdout.write_all(&text[printed..part.start])?;
                printed = part.end;
                Ok(self.paint(MATCH, &text[part])?)
            })?;
        }
        self.finish(&line.bytes[printed..])?;
        Ok(true)
    }

    /// Prints each match on a line of its own.
    fn parts(&self, line: Line<'_>, text: &[u8], end: &[u8]) -> Result<bool> {
        let mut is_text = true;
        self.matcher.for_each_part(text, |part| {
            is_text &= self.is_text(&text[part.clone()]);
            if is_text {
                self.prefix(line, part.start, true)?;
                self.paint(MATCH, &text[part])?;
                self.finish(end)?;
            }
            Ok(())
        })?;
        Ok(is_text)
    }

    fn is_text(&self, bytes: &[u8]) -> bool {
        !self.options.utf8
            || self.options.binary == Binary::AsText
            || bytes.is_ascii()
            || str::from_utf8(bytes).is_ok()
    }

    /// Prints the fields before the text that starts at `column` of `line`.
    fn prefix(&self, line: Line<'_>, column: usize, has_text: bool) -> io::Result<()> {
        let Options { line_number, byte_offset, initial_tab, .. } = *self.options;
        let separator = if line.role == Role::Selected { b":" } else { b"-" };
        self.name_field(separator)?;
        if line_number {
            self.number_field(line.number, separator)?;
        }
        if byte_offset {
            self.number_field(line.offset + column as u64, separator)?;
        }
        if initial_tab && has_text && (self.shows_name || line_number || byte_offset) {
            Stdout.write_all(b"\t")?;
        }
        Ok(())
    }

    fn name_field(&self, separator: &[u8]) -> io::Result<()> {
        if !self.shows_name {
            return Ok(());
        }
        self.paint(NAME, &self.name)?;
        if self.options.null_after_name {
            Stdout.write_all(b"\0")
        } else {
            self.paint(SEPARATOR, separator)
        }
    }

    fn number_field(&self, mut number: u64, separator: &[u8]) -> io::Result<()> {
        // `write!` would take most of the time of `grep -n`.
        let mut digits = [b' '; 20];
        let mut start = digits.len();
        loop {
            start -= 1;
            digits[start] = b'0' + (number % 10) as u8;
            number /= 10;
            if number == 0 {
                break;
            }
        }
        self.paint(NUMBER, &digits[start.min(digits.len() - self.width)..])?;
        self.paint(SEPARATOR, separator)
    }

    #[inline]
    fn paint(&self, color: &str, text: &[u8]) -> io::Result<()> {
        if !self.options.color {
            return Stdout.write_all(text);
        }
        write!(Stdout, "\x1B[{color}m\x1B[K")?;
        Stdout.write_all(text)?;
        Stdout.write_all(b"\x1B[m\x1B[K")
    }

    /// Prints the last bytes of a line.
    fn finish(&self, bytes: &[u8]) -> io::Result<()> {
        Stdout.write_all(bytes)?;
        if self.options.line_buffered { Stdout.flush() } else { Ok(()) }
    }
}
