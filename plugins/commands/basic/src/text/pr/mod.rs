//! `pr`.

mod layout;

use std::{
    ffi::{OsStr, OsString},
    io::{self, BufRead, Write},
    num::NonZero,
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Input, Result, Stdout,
    arguments::{invalid, number, optional_text, or_stdin, text},
    fail,
    report::{Context, for_each, print},
};
use toolcell_os as os;

use self::layout::Layout;
use crate::util::time;

const HELP: &str = "\
Usage: pr [OPTION]... [FILE]...

Prints files in pages, or in columns.

  -N, --columns N              in N columns
  -a, --across                 filled a row at a time
  -m, --merge                  with a column for each file
  -w, --width N                cut to fit in N characters, which is 72
  -s[C], --separator[=C]       separated by C or a tab, and without -w neither cut nor padded
  -S[TEXT], --sep-string=TEXT  separated by TEXT
  -n[C][N], --number-lines     with numbers of N digits, followed by C or a tab; -N is the first
  -o, --indent N               indented by N spaces
  -d, --double-space           with an empty line after each line
  -l, --length N               in pages of N lines, which is 66
  -f, -F, --form-feed          each ended by a form feed
  -h, --header TEXT            with TEXT in place of the file's name
  -D, --date-format FORMAT     and the time in this format
  -t, -T, --omit-header        without headers and footers";

/// The height of a header, and of a footer.
const MARGIN: usize = 5;

struct Options {
    layout: Layout,
    is_across: bool,
    first_number: i64,
    is_double_spaced: bool,
    length: usize,
    has_margins: bool,
    has_form_feeds: bool,
    title: Option<String>,
    date_format: String,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut options = Options {
        layout: Layout::default(),
        is_across: false,
        first_number: 1,
        is_double_spaced: false,
        length: 66,
        has_margins: true,
        has_form_feeds: false,
        title: None,
        date_format: "%F %R".into(),
    };
    let layout = &mut options.layout;
    let mut columns = String::new();
    let mut has_width = false;
    let mut has_plain_separator = false;
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short(digit @ '0'..='9') => columns.push(digit),
            Long("columns") => columns = text(&mut parser)?,
            Short('a') | Long("across") => options.is_across = true,
            Short('m') | Long("merge") => layout.is_merged = true,
            Short('w') | Long("width") => {
                layout.width = number::<u16>(&mut parser)?.into();
                has_width = true;
            }
            Short('s') | Long("separator") => {
                layout.separator = optional_text(&mut parser)?.unwrap_or("\t".into());
                has_plain_separator = true;
            }
            Short('S') | Long("sep-string") => {
                layout.separator = optional_text(&mut parser)?.unwrap_or_default()
            }
            Short('n') | Long("number-lines") => {
                layout.set_numbering(&optional_text(&mut parser)?.unwrap_or_default())?
            }
            Short('N') | Long("first-line-number") => {
                options.first_number = number::<i32>(&mut parser)?.into()
            }
            Short('o') | Long("indent") => layout.indent = number::<u16>(&mut parser)?.into(),
            Short('d') | Long("double-space") => options.is_double_spaced = true,
            Short('l') | Long("length") => {
                options.length = number::<NonZero<usize>>(&mut parser)?.get()
            }
            Short('f' | 'F') | Long("form-feed") => options.has_form_feeds = true,
            Short('h') | Long("header") => options.title = Some(text(&mut parser)?),
            Short('D') | Long("date-format") => options.date_format = text(&mut parser)?,
            Short('t' | 'T') | Long("omit-header" | "omit-pagination") => {
                options.has_margins = false
            }
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    let names = or_stdin(names);
    layout.is_aligned = has_width || !has_plain_separator;
    layout.columns = match (layout.is_merged, columns.as_str()) {
        (true, "") => names.len(),
        (true, _) => fail!("cannot specify number of columns when printing in parallel"),
        (false, "") => 1,
        (false, _) => columns
            .parse::<NonZero<u16>>()
            .map_err(|_| invalid("number of columns", &columns))?
            .get()
            .into(),
    };
    layout.check_width()?;
    options.has_margins &= options.length > 2 * MARGIN;

    if options.layout.is_merged {
        return print_pages(&names, &options).map(|()| 0);
    }
    for_each(names.chunks(1), |name| print_pages(name, &options))
}

/// Prints one file, or several side by side.
fn print_pages(names: &[OsString], options: &Options) -> Result<()> {
    let mut inputs =
        names.iter().map(|name| Input::open(name).about(name)).collect::<Result<Vec<_>>>()?;
    let spacing = if options.is_double_spaced { 2 } else { 1 };
    let body = options.length - if options.has_margins { 2 * MARGIN } else { 0 };
    let rows = (body / spacing).max(1);
    let layout = &options.layout;
    let mut first_number = options.first_number;
    for page in 1.. {
        let (table, lines) = if layout.is_merged {
            read_merged(&mut inputs, rows)?
        } else {
            read_columns(&mut inputs[0], rows, options)?
        };
        if table.is_empty() {
            break;
        }
        if options.has_margins {
            print_header(if layout.is_merged { "-".as_ref() } else { &names[0] }, page, options)?;
        }
        for row in &table {
            Stdout.write_all(&layout.row(row, first_number))?;
            Stdout.write_all(&b"\n\n"[..spacing])?;
        }
        first_number += lines as i64;
        if options.has_margins && options.has_form_feeds {
            Stdout.write_all(b"\x0C")?;
        } else if options.has_margins {
            Stdout.write_all(&b"\n".repeat((rows - table.len()) * spacing + MARGIN))?;
        }
    }
    Ok(())
}

/// The rows of a page. A cell is the place of its line on the page, and the line.
type Table = Vec<Vec<(usize, Vec<u8>)>>;

/// Returns a page, and by how much it advances the line numbers.
fn read_merged(inputs: &mut [Input], rows: usize) -> io::Result<(Table, usize)> {
    let mut table = Table::new();
    for place in 0..rows {
        let lines = inputs.iter_mut().map(read_line).collect::<io::Result<Vec<_>>>()?;
        if lines.iter().all(Option::is_none) {
            break;
        }
        table.push(lines.into_iter().map(|line| (place, line.unwrap_or_default())).collect());
    }
    Ok((table, rows))
}

fn read_columns(input: &mut Input, rows: usize, options: &Options) -> io::Result<(Table, usize)> {
    let columns = options.layout.columns;
    let lines =
        std::iter::from_fn(|| read_line(input).transpose()).take(rows.saturating_mul(columns));
    let lines = lines.collect::<io::Result<Vec<_>>>()?;
    let count = lines.len();
    let mut table = vec![Vec::new(); count.div_ceil(columns)];
    // On the last page, the columns are as even as they can be.
    let height = |column: usize| count / columns + usize::from(column < count % columns);
    let mut rows_downwards = (0..columns).flat_map(|column| 0..height(column));
    for (place, line) in lines.into_iter().enumerate() {
        let row =
            if options.is_across { place / columns } else { rows_downwards.next().unwrap_or(0) };
        table[row].push((place, line));
    }
    Ok((table, count))
}

fn read_line(input: &mut Input) -> io::Result<Option<Vec<u8>>> {
    let line = input.split(b'\n').next().transpose()?;
    if line.as_ref().is_some_and(|line| line.contains(&b'\x0C')) {
        return Err(io::Error::other("form feeds in the input are not supported here"));
    }
    Ok(line)
}

fn print_header(name: &OsStr, page: u64, options: &Options) -> Result<()> {
    let (name, modified) = if name == "-" {
        (OsStr::new(""), time::now())
    } else {
        (name, os::metadata(name)?.modified)
    };
    let date = time::format(modified, &options.date_format)?;
    let title = options.title.clone().unwrap_or_else(|| name.display().to_string());
    let page = format!("Page {page}");
    let used: usize = [&date, &title, &page].iter().map(|text| text.chars().count()).sum();
    let room = options.layout.width.saturating_sub(used);
    let [indent, left, right] = [options.layout.indent, (room / 2).max(1), room.div_ceil(2).max(1)]
        .map(|width| " ".repeat(width));
    Ok(write!(Stdout, "{indent}\n\n{indent}{date}{left}{title}{right}{page}\n\n\n")?)
}
