//! Reading a part of an input, for the two commands that dump bytes.

use std::io::{self, Read, Seek};

use toolcell_command::Input;
use toolcell_os::FileKind;

/// Reads a number as C does, where `0x` starts a hexadecimal one and `0` an octal one.
pub(crate) fn parse_number(text: &str) -> Result<u64, std::num::ParseIntError> {
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => u64::from_str_radix(text, if text.starts_with('0') { 8 } else { 10 }),
    }
}

/// Passes over up to `count` bytes of an input that has not been read yet. Returns how many.
pub(crate) fn skip(input: &mut Input, count: u64) -> io::Result<u64> {
    let mut descriptor = input.descriptor();
    let found = descriptor.metadata()?;
    if found.kind != FileKind::File {
        return io::copy(&mut input.take(count), &mut io::sink());
    }
    let count = count.min(found.size.saturating_sub(descriptor.stream_position()?));
    descriptor.seek_relative(count.cast_signed())?;
    Ok(count)
}

/// Replaces `row` with the next `size` bytes, or with those that are left.
pub(crate) fn read_row(input: &mut impl Read, size: usize, row: &mut Vec<u8>) -> io::Result<usize> {
    row.clear();
    input.take(size as u64).read_to_end(row)
}

/// A byte as it is shown in the text column of a dump.
pub(crate) fn printable(byte: u8) -> u8 {
    if (b' '..=b'~').contains(&byte) { byte } else { b'.' }
}
