//! `nl`.

use std::{
    io::{self, Write},
    num::NonZero,
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Input, Result, Stdout,
    arguments::{invalid, number, or_stdin, text},
    fail,
    report::{Context, for_each, print},
    stream::for_each_line,
};

const HELP: &str = r"Usage: nl [OPTION]... [FILE]...

Numbers lines. The lines \:\:\:, \:\: and \: start a header, a body and a footer.

  -b, --body-numbering STYLE    number all lines (a), those that are not empty (t), or none (n)
  -h, --header-numbering STYLE  the same for headers; -f is for footers
  -n, --number-format FORMAT    align numbers left (ln), right (rn), or right with zeros (rz)
  -w, --number-width N          their width, which is 6
  -s, --number-separator TEXT   what follows them, which is a tab
  -v, --starting-line-number N  the first number
  -i, --line-increment N        the step
  -l, --join-blank-lines N      with the style a, count N empty lines as one
  -p, --no-renumber             don't start again in each section
  -d, --section-delimiter CC    use CC in place of \:";

#[derive(Clone, Copy)]
enum Style {
    All,
    Nonempty,
    None,
}

#[derive(Clone, Copy)]
enum Format {
    Left,
    Right,
    Zeros,
}

struct Options {
    header: Style,
    body: Style,
    footer: Style,
    format: Format,
    width: u16,
    separator: Vec<u8>,
    first: i64,
    step: i64,
    joined_blanks: u64,
    renumbers: bool,
    delimiter: Vec<u8>,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut options = Options {
        header: Style::None,
        body: Style::Nonempty,
        footer: Style::None,
        format: Format::Right,
        width: 6,
        separator: b"\t".into(),
        first: 1,
        step: 1,
        joined_blanks: 1,
        renumbers: true,
        delimiter: br"\:".into(),
    };
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('h') | Long("header-numbering") => options.header = style(&mut parser)?,
            Short('b') | Long("body-numbering") => options.body = style(&mut parser)?,
            Short('f') | Long("footer-numbering") => options.footer = style(&mut parser)?,
            Short('n') | Long("number-format") => {
                options.format = match text(&mut parser)?.as_str() {
                    "ln" => Format::Left,
                    "rn" => Format::Right,
                    "rz" => Format::Zeros,
                    other => return Err(invalid("line numbering format", other)),
                };
            }
            Short('w') | Long("number-width") => {
                options.width = number::<NonZero<u16>>(&mut parser)?.get()
            }
            Short('s') | Long("number-separator") => {
                options.separator = parser.value()?.into_encoded_bytes()
            }
            Short('v') | Long("starting-line-number") => options.first = number(&mut parser)?,
            Short('i') | Long("line-increment") => options.step = number(&mut parser)?,
            Short('l') | Long("join-blank-lines") => options.joined_blanks = number(&mut parser)?,
            Short('p') | Long("no-renumber") => options.renumbers = false,
            Short('d') | Long("section-delimiter") => {
                options.delimiter = parser.value()?.into_encoded_bytes();
                if options.delimiter.len() == 1 {
                    options.delimiter.push(b':');
                }
            }
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }

    let mut numberer = Numberer { style: options.body, next: options.first, blanks: 0, options };
    for_each(or_stdin(names), |name| {
        let mut input = Input::open(&name).about(&name)?;
        for_each_line(&mut input, b'\n', |line| numberer.print(line)).about(&name)
    })
}

fn style(parser: &mut Parser) -> Result<Style> {
    match text(parser)?.as_str() {
        "a" => Ok(Style::All),
        "t" => Ok(Style::Nonempty),
        "n" => Ok(Style::None),
        other if other.starts_with('p') => fail!("the style p is not supported here; use awk"),
        other => Err(invalid("numbering style", other)),
    }
}

struct Numberer {
    options: Options,
    style: Style,
    next: i64,
    /// How many empty lines have gone without a number.
    blanks: u64,
}

impl Numberer {
    fn print(&mut self, line: &[u8]) -> io::Result<()> {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        if let Some(style) = self.section_started_by(line) {
            self.style = style;
            if self.options.renumbers {
                self.next = self.options.first;
            }
            return Stdout.write_all(b"\n");
        }

        let width = usize::from(self.options.width);
        if self.is_numbered(line) {
            let number = self.next;
            match self.options.format {
                Format::Left => write!(Stdout, "{number:<width$}")?,
                Format::Right => write!(Stdout, "{number:width$}")?,
                Format::Zeros => write!(Stdout, "{number:0width$}")?,
            }
            Stdout.write_all(&self.options.separator)?;
            let next = number.checked_add(self.options.step);
            self.next = next.ok_or_else(|| io::Error::other("line number overflow"))?;
        } else {
            Stdout.write_all(&b" ".repeat(width + self.options.separator.len()))?;
        }
        Stdout.write_all(line)?;
        Stdout.write_all(b"\n")
    }

    fn section_started_by(&self, line: &[u8]) -> Option<Style> {
        let Options { header, body, footer, delimiter, .. } = &self.options;
        if delimiter.is_empty() || !line.chunks(delimiter.len()).all(|part| part == delimiter) {
            return None;
        }
        match line.len() / delimiter.len() {
            1 => Some(*footer),
            2 => Some(*body),
            3 => Some(*header),
            _ => None,
        }
    }

    fn is_numbered(&mut self, line: &[u8]) -> bool {
        match self.style {
            Style::All if line.is_empty() && self.blanks + 1 < self.options.joined_blanks => {
                self.blanks += 1;
                false
            }
            Style::All => {
                self.blanks = 0;
                true
            }
            Style::Nonempty => !line.is_empty(),
            Style::None => false,
        }
    }
}
