//! `column`, as that of util-linux behaves.

use std::{
    env,
    io::{self, Write},
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{Error, Result, Stdout};
use unicode_width::UnicodeWidthChar;

use crate::lines;

const HELP: &str = "\
Usage: column [OPTION]... [FILE]...

Arranges lines in columns, or with -t the fields of lines in a table.
  -t, --table                  make a table
  -s, --separator=CHARACTERS   split fields at each of these, instead of at white space
  -o, --output-separator=TEXT  put TEXT between fields, instead of two spaces
  -N, --table-columns=NAMES    print a heading; the names have commas between them
  -R, --table-right=COLUMNS    align these columns to the right, by number or name
  -L, --keep-empty-lines       keep empty lines
  -c, --output-width=N         without -t, fill N characters instead of $COLUMNS or 80
  -x, --fillrows               without -t, fill rows before columns
";

const TAB: usize = 8;

#[derive(Default)]
struct Options {
    is_table: bool,
    separators: Option<String>,
    gap: Option<String>,
    names: Vec<String>,
    right: Vec<String>,
    keep_empty: bool,
    width: Option<usize>,
    fill_rows: bool,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut options = Options::default();
    let mut files = Vec::new();
    let list = |text: String| text.split(',').map(String::from).collect();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('t') | Long("table") => options.is_table = true,
            Short('s') | Long("separator") => options.separators = Some(parser.value()?.string()?),
            Short('o') | Long("output-separator") => options.gap = Some(parser.value()?.string()?),
            Short('N') | Long("table-columns") => options.names = list(parser.value()?.string()?),
            Short('R') | Long("table-right") => options.right = list(parser.value()?.string()?),
            Short('L') | Long("keep-empty-lines") => options.keep_empty = true,
            Short('c') | Long("output-width") => options.width = Some(parser.value()?.parse()?),
            Short('x') | Long("fillrows") => options.fill_rows = true,
            Short('h') | Long("help") => {
                return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?);
            }
            Value(file) => files.push(file),
            other => return Err(other.unexpected().into()),
        }
    }
    if options.is_table && options.fill_rows {
        return Err(Error::new("mutually exclusive arguments: --table --fillrows"));
    }
    if !options.is_table && (!options.names.is_empty() || !options.right.is_empty()) {
        return Err(Error::new("option --table required for all --table-*"));
    }

    let mut lines = Vec::new();
    let code = lines::for_each(&files, |line| {
        if !line.trim_ascii().is_empty() {
            lines.push(decode(line.strip_suffix(b"\n").unwrap_or(line)));
        } else if options.keep_empty {
            lines.push(String::new());
        }
        Ok(())
    });
    if options.is_table {
        print_table(&lines, &options)?;
    } else {
        print_filled(&lines, &options)?;
    }
    Ok(code)
}

/// A byte that is not UTF-8 becomes `\xNN`.
fn decode(line: &[u8]) -> String {
    let mut text = String::new();
    for chunk in line.utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    text
}

fn width(text: &str) -> usize {
    text.chars().filter_map(UnicodeWidthChar::width).sum()
}

fn print_table(lines: &[String], options: &Options) -> Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    let heading =
        (!options.names.is_empty()).then(|| options.names.iter().map(String::as_str).collect());
    let rows = || heading.clone().into_iter().chain(lines.iter().map(|line| fields(line, options)));
    let mut widths = Vec::new();
    for row in rows() {
        widths.resize(widths.len().max(row.len()), 0);
        for (most, field) in widths.iter_mut().zip(row) {
            *most = width(field).max(*most);
        }
    }
    let index_of = |column: &String| {
        let by_number = column.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        let index = by_number.or_else(|| options.names.iter().position(|name| name == column));
        index.ok_or_else(|| Error::new(format_args!("undefined column name '{column}'")))
    };
    let right = options.right.iter().map(index_of).collect::<Result<Vec<_>>>()?;

    for row in rows() {
        for (index, most) in widths.iter().enumerate() {
            let field = row.get(index).copied().unwrap_or_default();
            let padding = " ".repeat(most - width(field));
            let is_last = index + 1 == widths.len();
            let (before, after) =
                if right.contains(&index) { (&*padding, "") } else { ("", &*padding) };
            if !is_last {
                write!(Stdout, "{before}{field}{after}{}", options.gap.as_deref().unwrap_or("  "))?;
            } else if !field.is_empty() {
                write!(Stdout, "{before}{field}")?;
            }
        }
        writeln!(Stdout)?;
    }
    Ok(())
}

fn fields<'a>(line: &'a str, options: &Options) -> Vec<&'a str> {
    match &options.separators {
        Some(separators) => line.split(|c| separators.contains(c)).collect(),
        None => line.split([' ', '\t']).filter(|field| !field.is_empty()).collect(),
    }
}

fn print_filled(lines: &[String], options: &Options) -> io::Result<()> {
    let total = options.width.or_else(|| env::var("COLUMNS").ok()?.parse().ok()).unwrap_or(80);
    let stops = lines.iter().map(|line| width(line)).max().unwrap_or(0) / TAB + 1;
    let columns = (total / (stops * TAB)).max(1);
    let rows = lines.len().div_ceil(columns);
    for row in 0..rows {
        let (first, step) = if options.fill_rows { (row * columns, 1) } else { (row, rows) };
        let mut tabs = 0;
        for line in lines[first..].iter().step_by(step).take(columns) {
            write!(Stdout, "{}{line}", "\t".repeat(tabs))?;
            tabs = stops - width(line) / TAB;
        }
        writeln!(Stdout)?;
    }
    Ok(())
}
