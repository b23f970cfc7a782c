//! `read_file`.

use std::borrow::Cow;

use toolcell_sdk::{Output, Result, context, fs, tool};
use toolcell_text::GIVE_ENCODING;

use crate::{
    media, paths,
    text::{Encoding, Format, MAX_CHAR, SAMPLE, plural, stands_alone},
};

/// Kept free beneath the spill threshold, for the notes.
const NOTE: usize = 384;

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
    offset: Option<u64>,
    /// How many bytes to return. Not a number of lines.
    #[schemars(range(min = 1))]
    limit: Option<u64>,
    /// The file's encoding, if it is not UTF-8 and has no byte order mark: windows-1252, gbk, …
    encoding: Option<String>,
) -> Result<Output> {
    let given = Encoding::given(encoding.as_deref())?;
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
    let format = if is_spill {
        Some(Format::plain(Encoding::utf8()))
    } else {
        Format::of(&head, given).map_err(|error| format!("`{path}`: {error}"))?
    };
    let Format { encoding, bom } = format.ok_or_else(|| {
        format!(
            "`{path}` is a binary file of {}, not text or an image. If it is UTF-16 without a \
             byte order mark, give `encoding`: utf-16le or utf-16be",
            plural(size, "byte")
        )
    })?;
    let file = TextFile { path: &path, head, size, encoding, start: bom as u64, page };
    if by_bytes {
        file.bytes(offset.unwrap_or(0), limit.unwrap_or(u64::MAX))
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
        if from == self.size {
            return Ok(Output::new()
                .text("")
                .note(format!("The file ends at offset {}.", self.size)));
        }
        let base = self.look_back(from)?;
        let (skip, len) =
            ((from - base) as usize, to.saturating_sub(from).min(self.page as u64) as usize);
        let window = self.read(base, skip + len + 2 * MAX_CHAR)?;
        let start = self.encoding.boundary(&window, skip);
        let used = self.fit_page(&window[start..], (skip + len).saturating_sub(start));
        let page = &window[start..start + used];
        let (start, end) = (base + start as u64, base + (start + used) as u64);
        let read_on = (end < self.size).then(|| {
            format!("Bytes {start} to {end} of {}. Read on with offset={end}.", self.size)
        });
        Ok(self.show(page, read_on))
    }

    /// An offset from which decoding tells whether `from` is in the middle of a character.
    fn look_back(&self, from: u64) -> Result<u64> {
        if !self.encoding.is_legacy_multibyte() {
            return Ok(from.saturating_sub(MAX_CHAR as u64) / MAX_CHAR as u64 * MAX_CHAR as u64);
        }
        let mut end = from;
        while end > 0 {
            let start = end.saturating_sub(SAMPLE as u64);
            let block = self.read(start, (end - start) as usize)?;
            if let Some(at) = block.iter().rposition(|&byte| stands_alone(byte)) {
                return Ok(start + at as u64);
            }
            end = start;
        }
        Ok(0)
    }

    /// The text of `bytes`, then how to read on, then whether they were valid.
    fn show(&self, bytes: &[u8], read_on: Option<String>) -> Output {
        let (text, is_malformed) = self.encoding.decode(bytes);
        let mut output = Output::new().text(text);
        if let Some(note) = read_on {
            output = output.note(note);
        }
        if is_malformed {
            let mut note = format!(
                "This text is not {}: \u{FFFD} stands for the bytes that are not.",
                self.encoding.name()
            );
            if self.start == 0 {
                note += &format!(" To read the file, {GIVE_ENCODING}.");
            }
            output = output.note(note);
        }
        output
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
        let used = self.fit_page(&window, wanted.unwrap_or(window.len()));
        if self.size == self.start {
            return Ok(Output::new().text("").note("The file is empty."));
        }
        if wanted == Some(used) || start + used as u64 >= self.size {
            return Ok(self.show(&window[..used], None));
        }
        let (size, whole) =
            (self.size, self.encoding.line_ends(&window[..used]).zip(first..).last());
        Ok(match whole {
            Some((end, line)) => self.show(&window[..end], Some(format!(
                "Lines {first} to {line} of a file of {size} bytes. Read on with start_line={}, or offset={}.",
                line + 1,
                start + end as u64,
            ))),
            None => self.show(&window[..used], Some(format!(
                "Line {first} is longer than a page, in a file of {size} bytes. Read on with offset={}.",
                start + used as u64,
            ))),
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

    /// How many bytes to show: `len` up to a character's end, or as many as fit a page.
    fn fit_page(&self, bytes: &[u8], len: usize) -> usize {
        let mut len = len.min(self.page);
        loop {
            let end = self.encoding.boundary(bytes, len);
            let (text, _) = self.encoding.decode(&bytes[..end]);
            if text.len() < self.page + MAX_CHAR {
                return end;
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
