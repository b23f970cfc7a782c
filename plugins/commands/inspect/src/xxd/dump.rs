//! Prints bytes in each of xxd's styles.

use std::io::{self, Read, Write};

use super::options::{Options, Style};
use crate::input::{printable, read_row};

/// `offset` is that of the first byte.
pub(super) fn rows(
    input: &mut impl Read,
    mut offset: u64,
    options: &Options,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut row = Vec::new();
    let mut line = Vec::new();
    let mut print = |offset: u64, row: &[u8], out: &mut dyn Write| {
        format_row(offset, row, options, &mut line)?;
        out.write_all(&line)
    };
    let size = options.columns as u64;
    let zeros = vec![0; options.columns];
    // The number of rows of zeros so far, of which only the first has been printed.
    let mut zero_rows = 0;
    loop {
        let is_end = read_row(input, options.columns, &mut row)? == 0;
        if options.skip_zeros && row == zeros {
            zero_rows += 1;
        } else {
            // The last row is always printed, and a star never stands for just one.
            match zero_rows - u64::from(is_end && zero_rows > 1) {
                ..2 => {}
                2 => print(offset - (zero_rows - 1) * size, &zeros, out)?,
                _ => out.write_all(b"*\n")?,
            }
            if is_end {
                return if zero_rows > 1 { print(offset - size, &zeros, out) } else { Ok(()) };
            }
            zero_rows = 0;
        }
        if zero_rows < 2 {
            print(offset, &row, out)?;
        }
        offset += row.len() as u64;
    }
}

fn format_row(offset: u64, row: &[u8], options: &Options, line: &mut Vec<u8>) -> io::Result<()> {
    line.clear();
    let offset = offset.wrapping_add(options.added_offset);
    if options.decimal { write!(line, "{offset:08}: ") } else { write!(line, "{offset:08x}: ") }?;
    let start = line.len();
    let Options { columns, group, style, .. } = *options;
    let digits = if style == Style::Bits { 8 } else { 2 };
    for bytes in row.chunks(group) {
        match style {
            Style::Bits => bytes.iter().try_for_each(|byte| write!(line, "{byte:08b}"))?,
            Style::LittleEndian => {
                line.resize(line.len() + digits * (group - bytes.len()), b' ');
                line.extend(bytes.iter().rev().flat_map(|byte| hex(*byte, options)));
            }
            _ => line.extend(bytes.iter().flat_map(|byte| hex(*byte, options))),
        }
        line.push(b' ');
    }
    line.resize(start + columns * digits + columns.div_ceil(group) + 1, b' ');
    line.extend(row.iter().copied().map(printable));
    line.push(b'\n');
    Ok(())
}

pub(super) fn plain(
    input: &mut impl Read,
    options: &Options,
    out: &mut dyn Write,
) -> io::Result<()> {
    let is_one_row = options.columns == 0;
    let mut row = Vec::new();
    let mut line = Vec::new();
    while read_row(input, if is_one_row { 4096 } else { options.columns }, &mut row)? > 0 {
        line.clear();
        line.extend(row.iter().flat_map(|byte| hex(*byte, options)));
        if !is_one_row {
            line.push(b'\n');
        }
        out.write_all(&line)?;
    }
    if is_one_row { out.write_all(b"\n") } else { Ok(()) }
}

/// Without a `name`, only the elements are printed.
pub(super) fn include(
    input: &mut impl Read,
    name: Option<&[u8]>,
    options: &Options,
    out: &mut dyn Write,
) -> io::Result<()> {
    let name = name.map(identifier);
    if let Some(name) = &name {
        writeln!(out, "unsigned char {name}[] = {{")?;
    }
    let mut count = 0_u64;
    let mut row = Vec::new();
    while read_row(input, options.columns, &mut row)? > 0 {
        for (index, byte) in row.iter().enumerate() {
            out.write_all(if index > 0 {
                b", "
            } else if count > 0 {
                b",\n  "
            } else {
                b"  "
            })?;
            out.write_all(if options.upper_case { b"0X" } else { b"0x" })?;
            out.write_all(&hex(*byte, options))?;
        }
        count += row.len() as u64;
    }
    if count > 0 {
        writeln!(out)?;
    }
    name.map_or(Ok(()), |name| writeln!(out, "}};\nunsigned int {name}_len = {count};"))
}

fn identifier(name: &[u8]) -> String {
    let prefix = if name.first().is_some_and(u8::is_ascii_digit) { "__" } else { "" };
    let letters =
        name.iter().map(|byte| if byte.is_ascii_alphanumeric() { char::from(*byte) } else { '_' });
    prefix.chars().chain(letters).collect()
}

fn hex(byte: u8, options: &Options) -> [u8; 2] {
    let digits = if options.upper_case { b"0123456789ABCDEF" } else { b"0123456789abcdef" };
    [digits[usize::from(byte >> 4)], digits[usize::from(byte & 15)]]
}
