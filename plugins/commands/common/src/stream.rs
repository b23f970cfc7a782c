//! Reading input a buffer or a line at a time.

use std::{
    io::{self, BufRead, Read, Seek, SeekFrom, Write},
    ops::Range,
};

use toolcell_os::{Descriptor, FileKind};

/// Copies up to `limit` bytes.
pub fn copy(input: &mut impl BufRead, output: &mut impl Write, mut limit: u64) -> io::Result<()> {
    while limit > 0 {
        let buffer = input.fill_buf()?;
        let length = limit.min(buffer.len() as u64) as usize;
        if length == 0 {
            break;
        }
        output.write_all(&buffer[..length])?;
        input.consume(length);
        limit -= length as u64;
    }
    Ok(())
}

/// Copies all that is left.
pub fn copy_all(input: &mut impl BufRead, output: &mut impl Write) -> io::Result<()> {
    copy(input, output, u64::MAX)
}

/// Calls `each` with every line, which includes its terminator if it has one.
pub fn for_each_line(
    input: &mut impl BufRead,
    terminator: u8,
    mut each: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    // Only a line that spans two buffers is copied.
    let mut partial = Vec::new();
    loop {
        let buffer = input.fill_buf()?;
        if buffer.is_empty() {
            return if partial.is_empty() { Ok(()) } else { each(&partial) };
        }
        let mut start = 0;
        for end in memchr::memchr_iter(terminator, buffer) {
            let line = &buffer[start..=end];
            if partial.is_empty() {
                each(line)?;
            } else {
                partial.extend_from_slice(line);
                each(&partial)?;
                partial.clear();
            }
            start = end + 1;
        }
        partial.extend_from_slice(&buffer[start..]);
        let length = buffer.len();
        input.consume(length);
    }
}

/// Calls `each` with all that is left, a buffer at a time.
pub fn for_each_buffer(
    input: &mut impl BufRead,
    mut each: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    loop {
        let buffer = input.fill_buf()?;
        if buffer.is_empty() {
            return Ok(());
        }
        each(buffer)?;
        let length = buffer.len();
        input.consume(length);
    }
}

/// The next line, without its terminator.
pub fn next_line(input: &mut impl BufRead, terminator: u8) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    let length = input.read_until(terminator, &mut line)?;
    line.pop_if(|last| *last == terminator);
    Ok((length > 0).then_some(line))
}

/// Writes `line` and then `terminator`.
#[inline]
pub fn write_line(output: &mut impl Write, line: &[u8], terminator: u8) -> io::Result<()> {
    output.write_all(line)?;
    output.write_all(&[terminator])
}

/// The part of a regular file that is yet to be read. `None` for anything else.
pub fn unread_range(mut file: &Descriptor) -> io::Result<Option<Range<u64>>> {
    let found = file.metadata()?;
    if found.kind != FileKind::File {
        return Ok(None);
    }
    Ok(Some(file.stream_position()?.min(found.size)..found.size))
}

/// Takes up to `length` bytes off the end of `range`, reads them, and puts them before `text`.
pub fn read_backwards(
    mut file: &Descriptor,
    range: &mut Range<u64>,
    length: usize,
    text: &mut Vec<u8>,
) -> io::Result<()> {
    let start = range.end.saturating_sub(length as u64).max(range.start);
    let mut block = vec![0; (range.end - start) as usize];
    file.seek(SeekFrom::Start(start))?;
    file.read_exact(&mut block)?;
    block.append(text);
    *text = block;
    range.end = start;
    Ok(())
}
