//! Turns a dump back into bytes.

use std::io::{self, BufRead, BufWriter, Read, Seek, SeekFrom, Write};

use toolcell_os::{Descriptor, FileKind};

/// White space is passed over, and any other character drops half a byte before it.
pub(super) fn plain(input: impl BufRead, out: &mut impl Write) -> io::Result<()> {
    let mut high = None;
    for character in input.bytes() {
        let character = character?;
        match (high, digit(character)) {
            (Some(first), Some(low)) => {
                out.write_all(&[first << 4 | low])?;
                high = None;
            }
            _ if character.is_ascii_whitespace() => {}
            (_, next) => high = next,
        }
    }
    Ok(())
}

/// Each row goes to its own offset, so that a dump of a few rows patches a file.
pub(super) fn rows(
    input: impl BufRead,
    columns: usize,
    out: &mut BufWriter<Descriptor>,
) -> io::Result<()> {
    let can_seek = out.get_ref().metadata()?.kind == FileKind::File;
    let mut position = 0;
    for line in input.split(b'\n') {
        let line = line?;
        let Some((offset, bytes)) = parse_row(&line, columns) else { continue };
        if offset != position && can_seek {
            out.seek(SeekFrom::Current(offset.wrapping_sub(position).cast_signed()))?;
        } else {
            let gap = offset
                .checked_sub(position)
                .ok_or_else(|| io::Error::other("cannot seek backwards"))?;
            io::copy(&mut io::repeat(0).take(gap), out)?;
        }
        out.write_all(&bytes)?;
        position = offset + bytes.len() as u64;
    }
    Ok(())
}

/// The bytes end after `columns` of them, or where two characters in a row are no digits.
fn parse_row(line: &[u8], columns: usize) -> Option<(u64, Vec<u8>)> {
    let line = &line[line.iter().position(u8::is_ascii_hexdigit)?..];
    let (offset, rest) = line.split_at(line.iter().position(|byte| !byte.is_ascii_hexdigit())?);
    let offset = u64::from_str_radix(str::from_utf8(offset).ok()?, 16).ok()?;
    let mut rest = rest[1..].trim_ascii_start();
    let mut bytes = Vec::new();
    while let [first, second, ..] = *rest
        && bytes.len() < columns
    {
        match (digit(first), digit(second)) {
            (Some(high), Some(low)) => {
                bytes.push(high << 4 | low);
                rest = &rest[2..];
            }
            (None, Some(_)) => rest = &rest[1..],
            (_, None) => break,
        }
    }
    Some((offset, bytes))
}

fn digit(character: u8) -> Option<u8> {
    char::from(character).to_digit(16).map(|value| value as u8)
}
