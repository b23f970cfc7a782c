//! The ways to find the fields of a string.

use std::ops::Range;

use toolcell_command::{Error, Result};

use crate::{locale, pattern::Matcher};

#[derive(Clone)]
pub(crate) enum Splitter {
    /// Runs of spaces, tabs and newlines separate, and are ignored at either end.
    Blanks,
    /// Either of two bytes separates, which are the same unless records are paragraphs.
    Bytes(u8, u8),
    /// Each character is a field.
    Characters,
    /// Matches separate.
    Separator(Matcher),
    /// Matches are the fields, as with `FPAT`.
    Content(Matcher),
    /// For each field, how many characters to skip and how many to take.
    Widths(Vec<(usize, usize)>),
}

impl Splitter {
    /// The splitter for a value of `FS`, unless that is a regular expression.
    pub(crate) fn plain(separator: &[u8], in_paragraphs: bool) -> Option<Self> {
        match *separator {
            [] => Some(Self::Characters),
            [b' '] => Some(Self::Blanks),
            [byte] => Some(Self::Bytes(byte, if in_paragraphs { b'\n' } else { byte })),
            _ => None,
        }
    }

    /// The splitter for a value of `FIELDWIDTHS`.
    pub(crate) fn widths(list: &[u8]) -> Result<Self> {
        let parse = |item: &str| {
            let (skip, width) = item.split_once(':').unwrap_or(("0", item));
            Some((skip.parse().ok()?, if width == "*" { usize::MAX } else { width.parse().ok()? }))
        };
        let list = String::from_utf8_lossy(list);
        let widths = list.split_ascii_whitespace().map(parse).collect::<Option<_>>();
        widths.map(Self::Widths).ok_or_else(|| Error::new("invalid value of FIELDWIDTHS"))
    }

    /// Adds to `fields`, which earlier calls for the same text have filled, until it has at least
    /// `wanted`. Returns true if there are no more, and must not be called again then.
    pub(crate) fn split(&self, text: &[u8], fields: &mut Vec<Range<usize>>, wanted: usize) -> bool {
        let mut start = 0;
        match self {
            _ if text.is_empty() => {}
            Self::Blanks => return split_at_blanks(text, fields, wanted),
            Self::Bytes(one, other) => return split_at_bytes([*one, *other], text, fields, wanted),
            Self::Characters => {
                while start < text.len() {
                    let end = start + locale::first_length(&text[start..]);
                    fields.push(start..end);
                    start = end;
                }
            }
            Self::Separator(matcher) => {
                for found in matcher.find_all(text).filter(|found| !found.is_empty()) {
                    fields.push(start..found.start);
                    start = found.end;
                }
                fields.push(start..text.len());
            }
            Self::Content(matcher) => fields.extend(matcher.find_all(text)),
            Self::Widths(widths) => {
                for &(skip, width) in widths {
                    if start < text.len() {
                        start += locale::prefix_length(&text[start..], skip);
                        let end = start + locale::prefix_length(&text[start..], width);
                        fields.push(start..end);
                        start = end;
                    }
                }
            }
        }
        true
    }
}

fn split_at_blanks(text: &[u8], fields: &mut Vec<Range<usize>>, wanted: usize) -> bool {
    let is_blank = |byte: &u8| *byte <= b' ' && matches!(byte, b' ' | b'\t' | b'\n');
    let mut end = fields.last().map_or(0, |field| field.end);
    while fields.len() < wanted {
        let Some(blanks) = text[end..].iter().position(|byte| !is_blank(byte)) else {
            return true;
        };
        let start = end + blanks;
        end = text[start..].iter().position(is_blank).map_or(text.len(), |length| start + length);
        fields.push(start..end);
    }
    false
}

fn split_at_bytes(
    [one, other]: [u8; 2],
    text: &[u8],
    fields: &mut Vec<Range<usize>>,
    wanted: usize,
) -> bool {
    let mut start = fields.last().map_or(0, |field| field.end + 1);
    while fields.len() < wanted {
        let Some(length) = text[start..].iter().position(|&byte| byte == one || byte == other)
        else {
            fields.push(start..text.len());
            return true;
        };
        fields.push(start..start + length);
        start += length + 1;
    }
    false
}
