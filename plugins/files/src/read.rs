//! `read_file`.

use std::borrow::Cow;

use toolcell_sdk::{Output, Result, context, fs, tool};

use crate::{
    media, paths,
    text::{Encoding, MAX_CHAR, SAMPLE, plural},
};

/// Kept free beneath the spill threshold, for the note.
const NOTE: usize = 256;

/// Lines are counted in blocks of this size, a multiple of every encoding's unit.
const BLOCK: u64 = 256 << 10;

/// Read a file. Text comes back exactly as it is, without line numbers; PNG, JPEG, GIF and WebP
/// images and PDFs come back as files you can look at.
///
/// A long file comes a page at a time, and a note after the text says how to read on. To read a
/// part, give start_line and end_line, or offset and limit in bytes, but not both kinds.
///
/// This also reads a large result that was saved for you: pass its ref
/// (`__tool_chain_spill__/…`) as the path.
#[tool(read_only, files = "read")]
fn read_file(
    /// The file, relative to the workspace or absolute.
    path: String,
    /// The first line to return, counting from 1.
    #[schemars(range(min = 1))]
    start_line: Option<u64>,
    /// The last line to return, inclusive.
    #[schemars(range(min = 1))]
    end_line: Option<u64>,
    /// The byte to start at, counting from 0. Not a line number.
    offset: Option<i64>,
    /// How many bytes to return. Not a number of lines.
    limit: Option<i64>,
) -> Result<Output> {
    let by_bytes = offset.is_some() || limit.is_some();
    if by_bytes && (start_line.is_some() || end_line.is_some()) {
        return Err("give start_line and end_line, or offset and limit, but not both kinds".into());
    }
    let page = usize::try_from(context::spill_threshold()).unwrap_or(usize::MAX / 2) - NOTE;
    let is_spill = paths::is_spill(&path);
    let sample = match (by_bytes, is_spill) {
        (true, true) => 0,
        (true, false) => SAMPLE,
        (false, _) => SAMPLE.max(page + 2 * MAX_CHAR),
    };
    let (path, fs::Range { bytes: head, size }) =
        match paths::at(&path, |path| fs::read_range(path, 0, sample as u64)) {
            Err(error) if matches!(error.downcast_ref(), Some(fs::Error::IsADirectory(_))) => {
                return Err(format!("{error}; list it with tree or glob").into());
            }
            found => found?,
        };
    if let Some(media_type) = media::sniff(&head).filter(|_| !is_spill) {
        return read_media(&path, media_type, size);
    }
    let detected = if is_spill { Some((Encoding::Utf8, 0)) } else { Encoding::detect(&head) };
    let (encoding, mark) = detected.ok_or_else(|| {
        format!("`{path}` is a binary file of {}, not text or an image", plural(size, "byte"))
    })?;
    let file = TextFile { path: &path, head, size, encoding, start: mark as u64, page };
    if by_bytes {
        let at_least_zero = |number: i64| number.max(0).unsigned_abs();
        file.bytes(offset.map_or(0, at_least_zero), limit.map_or(u64::MAX, at_least_zero))
    } else {
        file.lines(start_line.unwrap_or(1), end_line.unwrap_or(u64::MAX))
    }
}

fn read_media(path: &str, media_type: &str, size: u64) -> Result<Output> {
    if size > media::MAX_SIZE {
        return Err(format!(
            "`{path}` is {media_type} of {size} bytes, and at most {} can be shown",
            media::MAX_SIZE
        )
        .into());
    }
    Ok(Output::new().file(path.rsplit('/').next().unwrap_or(path), media_type, fs::read(path)?))
}

struct TextFile<'a> {
    path: &'a str,
    /// The first bytes, read already.
    head: Vec<u8>,
    size: u64,
    encoding: Encoding,
    /// Where the text starts, after any byte order mark.
    start: u64,
    /// The most bytes of text in one result.
    page: usize,
}

impl TextFile<'_> {
    fn bytes(&self, offset: u64, limit: u64) -> Result<Output> {
        let (from, to) =
            (offset.max(self.start).min(self.size), offset.saturating_add(limit).min(self.size));
        if limit == 0 {
            return Ok(Output::new().text(""));
        }
        if from == self.size {
            return Ok(Output::new()
                .text("")
                .note(format!("The file ends at offset {}.", self.size)));
        }
        // Looking back a little tells whether `from` is in the middle of a character.
        let base = from.saturating_sub(MAX_CHAR as u64) / MAX_CHAR as u64 * MAX_CHAR as u64;
        let (skip, len) =
            ((from - base) as usize, to.saturating_sub(from).min(self.page as u64) as usize);
        let window = self.read(base, skip + len + 2 * MAX_CHAR)?;
        let start = self.encoding.boundary(&window, skip);
        let (text, used) = self.page_of(&window[start..], (skip + len).saturating_sub(start));
        let (start, end) = (base + start as u64, base + (start + used) as u64);
        let output = Output::new().text(text);
        Ok(match end < self.size {
            true => output.note(format!(
                "Bytes {start} to {end} of {}. Read on with offset={end}.",
                self.size
            )),
            false => output,
        })
    }

    fn lines(&self, first: u64, last: u64) -> Result<Output> {
        if last < first {
            return Err(format!("end_line ({last}) is before start_line ({first})").into());
        }
        let start = self.start_of(first)?;
        let window = self.read(start, self.page + MAX_CHAR)?;
        let wanted = usize::try_from(last - first)
            .ok()
            .and_then(|nth| self.encoding.line_ends(&window).nth(nth));
        let (text, used) = self.page_of(&window, wanted.unwrap_or(window.len()));
        if self.size == self.start {
            return Ok(Output::new().text("").note("The file is empty."));
        }
        if wanted == Some(used) || start + used as u64 >= self.size {
            return Ok(Output::new().text(text));
        }
        let (size, whole) =
            (self.size, self.encoding.line_ends(&window[..used]).zip(first..).last());
        Ok(match whole {
            Some((end, line)) => Output::new().text(self.encoding.decode(&window[..end])).note(format!(
                "Lines {first} to {line} of a file of {size} bytes. Read on with start_line={}, or offset={}.",
                line + 1,
                start + end as u64,
            )),
            None => Output::new().text(text).note(format!(
                "Line {first} is longer than a page, in a file of {size} bytes. Read on with offset={}.",
                start + used as u64,
            )),
        })
    }

    /// The byte at which a line starts.
    fn start_of(&self, line: u64) -> Result<u64> {
        let (mut at, mut start, mut reached) = (self.start, self.start, 1);
        while reached < line && at < self.size {
            let block = self.read(at, BLOCK as usize)?;
            for (end, number) in self.encoding.line_ends(&block).zip(reached + 1..=line) {
                (start, reached) = (at + end as u64, number);
            }
            at += BLOCK;
        }
        let lines = reached - u64::from(start >= self.size);
        if line > lines.max(1) {
            return Err(format!(
                "start_line is {line}, but `{}` has {}",
                self.path,
                plural(lines, "line")
            )
            .into());
        }
        Ok(start)
    }

    /// The text of about the first `len` bytes, or as much as fits a page, and the bytes used.
    fn page_of<'a>(&self, bytes: &'a [u8], len: usize) -> (Cow<'a, str>, usize) {
        let mut len = len.min(self.page);
        loop {
            let end = self.encoding.boundary(bytes, len);
            let text = self.encoding.decode(&bytes[..end]);
            if text.len() < self.page + MAX_CHAR {
                return (text, end);
            }
            // Other encodings can grow on the way to UTF-8.
            len = (len as u64 * self.page as u64 / text.len() as u64) as usize;
        }
    }

    fn read(&self, offset: u64, len: usize) -> Result<Cow<'_, [u8]>> {
        let end = offset.saturating_add(len as u64).min(self.size);
        Ok(match end <= self.head.len() as u64 {
            true => self.head[offset.min(end) as usize..end as usize].into(),
            false => fs::read_range(self.path, offset, len as u64)?.bytes.into(),
        })
    }
}
