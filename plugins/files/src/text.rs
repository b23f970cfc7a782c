//! Which files are text, and where their characters and lines begin.
//!
//! A byte order mark names the encoding. Without one, it is the one that the caller gives, or else
//! UTF-8, and a file with a NUL in its first 8 KiB is binary.

use std::borrow::Cow;

use toolcell_text::{ISO_2022_JP, UTF_8, UTF_16BE, UTF_16LE};

/// How much of a file decides whether it is text.
pub(crate) const SAMPLE: usize = 8 << 10;

/// The longest that a character is, in any encoding.
pub(crate) const MAX_CHAR: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Encoding(pub(crate) &'static toolcell_text::Encoding);

/// How a text file is stored.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    pub(crate) encoding: Encoding,
    /// The length of its byte order mark, or 0.
    pub(crate) bom: usize,
}

impl Format {
    pub(crate) fn plain(encoding: Encoding) -> Self {
        Self { encoding, bom: 0 }
    }

    /// The format of a file that starts with `head`. None if it is binary.
    pub(crate) fn of(
        head: &[u8],
        given: Option<Encoding>,
    ) -> Result<Option<Self>, toolcell_text::Error> {
        if let Some((encoding, bom)) = toolcell_text::for_bom(head)? {
            return Ok(Some(Self { encoding: Encoding(encoding), bom }));
        }
        let encoding = given.unwrap_or(Encoding::utf8());
        let has_nul = memchr::memchr(0, &head[..head.len().min(SAMPLE)]).is_some();
        Ok((encoding.is_utf16() || !has_nul).then_some(Self::plain(encoding)))
    }
}

impl Encoding {
    pub(crate) fn utf8() -> Self {
        Self(UTF_8)
    }

    /// The encoding that a tool's argument names.
    pub(crate) fn given(label: Option<&str>) -> Result<Option<Self>, String> {
        match toolcell_text::for_argument(label)? {
            // What its bytes mean depends on all that precede them, so it can't be read in parts.
            Some(encoding) if encoding == ISO_2022_JP => {
                Err("the file tools do not read ISO-2022-JP; convert the file to UTF-8".into())
            }
            encoding => Ok(encoding.map(Self)),
        }
    }

    pub(crate) fn name(self) -> &'static str {
        self.0.name()
    }

    pub(crate) fn is_utf8(self) -> bool {
        self.0 == UTF_8
    }

    pub(crate) fn is_utf16(self) -> bool {
        self.0 == UTF_16LE || self.0 == UTF_16BE
    }

    /// Whether a byte from the middle of a character can pass for the start of one, as in GBK,
    /// Big5 and Shift_JIS.
    pub(crate) fn is_legacy_multibyte(self) -> bool {
        !self.is_utf8() && !self.is_utf16() && !self.0.is_single_byte()
    }

    /// The text, with `�` for what is malformed, and whether anything is.
    pub(crate) fn decode(self, bytes: &[u8]) -> (Cow<'_, str>, bool) {
        // In WebAssembly, only this validator uses vector instructions.
        if self.is_utf8()
            && let Ok(valid) = simdutf8::basic::from_utf8(bytes)
        {
            return (valid.into(), false);
        }
        self.0.decode_without_bom_handling(bytes)
    }

    pub(crate) fn encode(self, text: &str) -> Result<Cow<'_, [u8]>, String> {
        toolcell_text::encode(self.0, text).map_err(|lacking| {
            format!("{} has no `{lacking}` (U+{:04X})", self.name(), u32::from(lacking))
        })
    }

    /// The first character boundary at or after `at`. `bytes` has up to [`MAX_CHAR`] bytes of the
    /// file on either side of `at`. In UTF-16 it starts at an even offset, and in a legacy
    /// multibyte encoding at a boundary.
    pub(crate) fn boundary(self, bytes: &[u8], at: usize) -> usize {
        let unit = if self.is_utf16() { 2 } else { 1 };
        let at = at.next_multiple_of(unit).min(bytes.len());
        let mut ends = (at..=bytes.len().min(at + MAX_CHAR - unit)).step_by(unit);
        if self.is_legacy_multibyte() {
            let start = bytes[..at].iter().rposition(|&byte| stands_alone(byte)).unwrap_or(0);
            let is_whole = |&end: &usize| !self.decode(&bytes[start..end]).0.ends_with('\u{FFFD}');
            return ends.find(is_whole).unwrap_or(at);
        }
        let is_valid = |bytes| !self.decode(bytes).1;
        if at == 0 || !self.is_utf16() && bytes.get(at).is_none_or(u8::is_ascii) {
            return at;
        }
        let starts = (at.saturating_sub(MAX_CHAR - unit)..at).step_by(unit);
        ends.find(|&end| starts.clone().any(|start| is_valid(&bytes[start..end]))).unwrap_or(at)
    }

    /// Where each line of `bytes` that has a line feed ends.
    pub(crate) fn line_ends(self, bytes: &[u8]) -> impl DoubleEndedIterator<Item = usize> {
        let is_utf16 = self.is_utf16();
        let line_feed = if self.0 == UTF_16BE { b"\0\n" } else { b"\n\0" };
        memchr::memchr_iter(b'\n', bytes).filter_map(move |at| {
            if !is_utf16 {
                return Some(at + 1);
            }
            let start = at - at % 2;
            bytes[start..].starts_with(line_feed).then_some(start + 2)
        })
    }
}

/// Whether this byte is a whole character in UTF-8 and in every legacy encoding. The bytes from
/// `0` up can also be the later bytes of a character in GB18030, GBK, Big5 or Shift_JIS.
pub(crate) fn stands_alone(byte: u8) -> bool {
    byte < b'0'
}

/// `count` with `noun` in the right number.
pub(crate) fn plural(count: u64, noun: &str) -> String {
    match (count, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count} {stem}ies"),
        (_, None) => format!("{count} {noun}s"),
    }
}
