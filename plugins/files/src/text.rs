//! The one rule for what is text, and how its bytes become characters.
//!
//! A byte order mark names the encoding. Without one, a file with a NUL in its first 8 KiB is
//! binary, and any other is UTF-8, in which a stray byte is read as Windows-1252.

use std::borrow::Cow;

/// How much of a file decides whether it is text.
pub(crate) const SAMPLE: usize = 8 << 10;

/// The longest that a character is, in any of these encodings.
pub(crate) const MAX_CHAR: usize = 4;

/// Windows-1252 from 0x80 to 0x9F. Elsewhere its bytes are their own code points.
const WINDOWS_1252: [char; 32] = [
    '€', '\u{81}', '‚', 'ƒ', '„', '…', '†', '‡', 'ˆ', '‰', 'Š', '‹', 'Œ', '\u{8D}', 'Ž', '\u{8F}',
    '\u{90}', '‘', '’', '“', '”', '•', '–', '—', '˜', '™', 'š', '›', 'œ', '\u{9D}', 'ž', 'Ÿ',
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Utf8,
    /// UTF-16 or UTF-32, by the bytes in a unit.
    Wide {
        unit: usize,
        big_endian: bool,
    },
}

impl Encoding {
    /// The encoding of a file that starts with `head`, and the length of its mark. None if binary.
    pub(crate) fn detect(head: &[u8]) -> Option<(Self, usize)> {
        let wide = |unit, big_endian| Some((Self::Wide { unit, big_endian }, unit));
        match head {
            [0xFF, 0xFE, 0, 0, ..] => wide(4, false),
            [0, 0, 0xFE, 0xFF, ..] => wide(4, true),
            [0xFF, 0xFE, ..] => wide(2, false),
            [0xFE, 0xFF, ..] => wide(2, true),
            [0xEF, 0xBB, 0xBF, ..] => Some((Self::Utf8, 3)),
            _ => memchr::memchr(0, &head[..head.len().min(SAMPLE)])
                .is_none()
                .then_some((Self::Utf8, 0)),
        }
    }

    /// The first character of `bytes`, and how many of them it takes.
    pub(crate) fn first_char(self, bytes: &[u8]) -> Option<(char, usize)> {
        let &first = bytes.first()?;
        let Self::Wide { unit, .. } = self else {
            let valid =
                bytes[..bytes.len().min(MAX_CHAR)].utf8_chunks().next()?.valid().chars().next();
            return Some(valid.map_or((from_windows_1252(first), 1), |c| (c, c.len_utf8())));
        };
        let (code, len) = match (self.unit_at(bytes, 0), self.unit_at(bytes, unit)) {
            (Some(high @ 0xD800..0xDC00), Some(low @ 0xDC00..0xE000)) if unit == 2 => {
                (0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00), 4)
            }
            (Some(code), _) => (code, unit),
            (None, _) => (u32::MAX, bytes.len()),
        };
        Some((char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), len))
    }

    fn unit_at(self, bytes: &[u8], at: usize) -> Option<u32> {
        let Self::Wide { unit, big_endian } = self else {
            return bytes.get(at).copied().map(u32::from);
        };
        let bytes = bytes.get(at..at + unit)?.iter();
        let push = |code: u32, byte: &u8| code << 8 | u32::from(*byte);
        Some(if big_endian { bytes.fold(0, push) } else { bytes.rfold(0, push) })
    }

    pub(crate) fn decode(self, mut bytes: &[u8]) -> Cow<'_, str> {
        let mut text = String::new();
        if self == Self::Utf8 {
            if let Ok(valid) = simdutf8::basic::from_utf8(bytes) {
                return valid.into();
            }
            for chunk in bytes.utf8_chunks() {
                text.push_str(chunk.valid());
                text.extend(chunk.invalid().iter().copied().map(from_windows_1252));
            }
        } else {
            while let Some((c, len)) = self.first_char(bytes) {
                text.push(c);
                bytes = &bytes[len..];
            }
        }
        text.into()
    }

    pub(crate) fn encode(self, text: &str) -> Vec<u8> {
        let Self::Wide { unit, big_endian } = self else { return text.into() };
        let units: Vec<u32> = match unit {
            2 => text.encode_utf16().map(u32::from).collect(),
            _ => text.chars().map(u32::from).collect(),
        };
        let byte = |code: u32, index| {
            code.to_le_bytes()[if big_endian { unit - 1 - index } else { index }]
        };
        units.into_iter().flat_map(|code| (0..unit).map(move |index| byte(code, index))).collect()
    }

    /// The first character boundary at or after `at`. `bytes` starts at a multiple of the unit,
    /// and has up to [`MAX_CHAR`] bytes of the file on either side of `at`.
    pub(crate) fn boundary(self, bytes: &[u8], at: usize) -> usize {
        let unit = match self {
            Self::Utf8 => 1,
            Self::Wide { unit, .. } => unit,
        };
        let at = at.next_multiple_of(unit).min(bytes.len());
        let starts = (at.saturating_sub(MAX_CHAR - unit)..at).step_by(unit);
        let ends = starts.filter_map(|start| Some(start + self.first_char(&bytes[start..])?.1));
        ends.fold(at, usize::max)
    }

    /// Where each line of `bytes` that has a line feed ends.
    pub(crate) fn line_ends(self, bytes: &[u8]) -> impl DoubleEndedIterator<Item = usize> {
        memchr::memchr_iter(b'\n', bytes).filter_map(move |at| match self {
            Self::Utf8 => Some(at + 1),
            Self::Wide { unit, big_endian } => {
                let start = at - at % unit;
                let low = if big_endian { start + unit - 1 } else { start };
                (at == low && self.unit_at(bytes, start)? == u32::from(b'\n'))
                    .then_some(start + unit)
            }
        })
    }
}

fn from_windows_1252(byte: u8) -> char {
    WINDOWS_1252.get(usize::from(byte).wrapping_sub(0x80)).copied().unwrap_or(byte.into())
}

/// Whether `bytes` hold stray bytes, and no UTF-8 beyond ASCII.
pub(crate) fn is_legacy(bytes: &[u8]) -> bool {
    !bytes.is_ascii() && bytes.utf8_chunks().all(|chunk| chunk.valid().is_ascii())
}

/// Fails with the first character that Windows-1252 does not have.
pub(crate) fn to_windows_1252(text: &str) -> Result<Vec<u8>, char> {
    let byte = |c: char| match u8::try_from(c) {
        Ok(byte) if byte.is_ascii() => Ok(byte),
        _ => (0x80..=0xFF).find(|&byte| from_windows_1252(byte) == c).ok_or(c),
    };
    text.chars().map(byte).collect()
}

/// `count` with `noun` in the right number.
pub(crate) fn plural(count: u64, noun: &str) -> String {
    match (count, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count} {stem}ies"),
        (_, None) => format!("{count} {noun}s"),
    }
}
