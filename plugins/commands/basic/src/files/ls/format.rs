//! Printing entries.

use std::{ffi::OsStr, io::Write};

use toolcell_command::{Result, Stdout, fs, report::Context};
use toolcell_os::{self as os, FileKind, Metadata};
use unicode_width::UnicodeWidthStr;

use super::{
    entry::Entry,
    options::{Layout, Options, Quoting},
};
use crate::util::{
    USER, USER_ID, mode,
    size::{SizeFormat, disk_usage},
    time,
};

/// A time is recent for this many nanoseconds.
const HALF_YEAR: i64 = 31_556_952 / 2 * 1_000_000_000;
/// The least space between columns.
const GAP: usize = 2;
const TAB: usize = 8;

pub(super) fn print_total(entries: &[Entry], options: &Options) -> Result<()> {
    if options.layout == Layout::Long || options.shows_usage {
        let total = entries.iter().map(|entry| disk_usage(&entry.found)).sum();
        writeln!(Stdout, "total {}", show_usage(total, options))?;
    }
    Ok(())
}

/// The columns of numbers have room for the entries that are `listed_later` too, as GNU's do.
pub(super) fn print(entries: &[Entry], listed_later: &[Entry], options: &Options) -> Result<()> {
    let usage = |entry: &Entry| show_usage(disk_usage(&entry.found), options);
    let size = |entry: &Entry| {
        options.size_format.as_ref().unwrap_or(&SizeFormat::units(1)).show(entry.found.size)
    };
    let widest = |show: &dyn Fn(&Entry) -> String| {
        entries.iter().chain(listed_later).map(|entry| show(entry).len()).max()
    };
    let usage_width = widest(&usage).unwrap_or(0);
    let size_width = widest(&size).unwrap_or(0);

    let mut cells = Vec::new();
    for entry in entries {
        let mut cell = Vec::new();
        if options.shows_usage {
            write!(cell, "{:>usage_width$} ", usage(entry))?;
        }
        if options.layout == Layout::Long {
            push_long(entry, &format!("{:>size_width$}", size(entry)), options, &mut cell)?;
        } else {
            cell.extend(name(&entry.name, options));
            cell.extend(indicator(&entry.found, options));
        }
        cells.push(cell);
    }
    match options.layout {
        _ if cells.is_empty() => Ok(()),
        Layout::Lines | Layout::Long => print_line(cells.join(&b'\n')),
        Layout::Columns | Layout::Rows => print_grid(&cells, options),
        Layout::Commas => print_with_commas(&cells, options.width),
    }
}

fn print_line(mut line: Vec<u8>) -> Result<()> {
    line.push(b'\n');
    Ok(Stdout.write_all(&line)?)
}

fn show_usage(bytes: u64, options: &Options) -> String {
    options.size_format.as_ref().unwrap_or(&SizeFormat::units(1 << 10)).show(bytes)
}

fn push_long(entry: &Entry, size: &str, options: &Options, line: &mut Vec<u8>) -> Result<()> {
    let found = &entry.found;
    write!(line, "{} 1 ", mode::describe(found))?;
    for is_hidden in [options.hides_owner, options.hides_group] {
        if !is_hidden && options.shows_ids {
            write!(line, "{USER_ID} ")?;
        } else if !is_hidden {
            write!(line, "{USER} ")?;
        }
    }
    let is_recent = (0..HALF_YEAR).contains(&time::now().saturating_sub(found.modified));
    let time = time::format(found.modified, &options.time_formats[usize::from(is_recent)])?;
    write!(line, "{size} {time} ")?;
    line.extend(name(&entry.name, options));
    if found.kind != FileKind::Symlink {
        line.extend(indicator(found, options));
        return Ok(());
    }

    let target = fs::read_link(&entry.path).cannot("read symbolic link", &entry.path)?;
    line.extend(b" -> ");
    line.extend(name(target.as_os_str(), options));
    if options.indicators.contains('@')
        && let Ok(found) = os::metadata(&entry.path)
    {
        line.extend(indicator(&found, options));
    }
    Ok(())
}

fn indicator(file: &Metadata, options: &Options) -> Option<u8> {
    let mark = match file.kind {
        FileKind::Directory => b'/',
        FileKind::Symlink => b'@',
        FileKind::Pipe => b'|',
        FileKind::File if file.mode & 0o111 != 0 => b'*',
        FileKind::File | FileKind::Device => return None,
    };
    options.indicators.as_bytes().contains(&mark).then_some(mark)
}

/// A name, with the quotes or escapes that have been asked for.
pub(super) fn name(name: &OsStr, options: &Options) -> Vec<u8> {
    let (quote, special) = match options.quoting {
        Quoting::None => return name.as_encoded_bytes().into(),
        Quoting::Escapes => ("", ' '),
        Quoting::Quotes => ("\"", '"'),
    };
    let octal = |byte: u8| format!("\\{byte:03o}");
    let mut text = String::from(quote);
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\x07'..='\r' => {
                    text.extend(['\\', char::from(b"abtnvfr"[character as usize - 7])])
                }
                _ if character == '\\' || character == special => text.extend(['\\', character]),
                _ if character.is_control() => {
                    text.extend(character.to_string().bytes().map(octal))
                }
                _ => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().copied().map(octal));
    }
    (text + quote).into()
}

fn width(cell: &[u8]) -> usize {
    String::from_utf8_lossy(cell).width()
}

fn print_with_commas(cells: &[Vec<u8>], limit: usize) -> Result<()> {
    let mut text = cells[0].clone();
    let mut column = width(&text);
    for cell in &cells[1..] {
        let fits = column + GAP + width(cell) < limit;
        text.extend(if fits { b", " } else { b",\n" });
        text.extend(cell);
        column = width(cell) + if fits { column + GAP } else { 0 };
    }
    print_line(text)
}

/// Prints as many columns as fit.
fn print_grid(cells: &[Vec<u8>], options: &Options) -> Result<()> {
    let widths: Vec<usize> = cells.iter().map(|cell| width(cell)).collect();
    let row_and_column = |index: usize, columns: usize| {
        let rows = cells.len().div_ceil(columns);
        if options.layout == Layout::Rows {
            (index / columns, index % columns)
        } else {
            (index % rows, index / rows)
        }
    };
    let column_widths = |columns: usize| {
        let mut column_widths = vec![1 + GAP; columns];
        for (index, width) in widths.iter().enumerate() {
            let (_, column) = row_and_column(index, columns);
            let gap = if column + 1 == columns { 0 } else { GAP };
            column_widths[column] = column_widths[column].max(width + gap);
        }
        column_widths
    };
    let mut choices = (2..=cells.len().min(options.width / (1 + GAP))).rev().map(column_widths);
    let chosen =
        choices.find(|widths| widths.iter().sum::<usize>() < options.width).unwrap_or(vec![0]);

    // Each row's text, and its width.
    let mut rows = vec![(Vec::new(), 0); cells.len().div_ceil(chosen.len())];
    for (index, cell) in cells.iter().enumerate() {
        let (row, column) = row_and_column(index, chosen.len());
        let (text, at) = &mut rows[row];
        let start: usize = chosen[..column].iter().sum();
        while *at < start {
            let takes_tab = options.width != usize::MAX && start / TAB > (*at + 1) / TAB;
            text.push(if takes_tab { b'\t' } else { b' ' });
            *at = if takes_tab { (*at + 1).next_multiple_of(TAB) } else { *at + 1 };
        }
        text.extend(cell);
        *at += widths[index];
    }
    rows.into_iter().try_for_each(|(text, _)| print_line(text))
}
