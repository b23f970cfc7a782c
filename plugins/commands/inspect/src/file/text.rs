//! The encoding and the line endings of a text.

/// Only this many bytes at the start are looked at.
const EXAMINED: usize = 64 << 10;
/// A line is very long if it has more characters.
const LONG_LINE: usize = 300;

pub(super) struct Text {
    /// The name of the encoding in a description.
    pub(super) encoding: &'static str,
    /// Its name in a MIME type.
    pub(super) charset: &'static str,
    /// The start of the text, decoded.
    pub(super) content: String,
}

impl Text {
    /// Returns `None` if the bytes are no text.
    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        let bytes = &bytes[..bytes.len().min(EXAMINED)];
        let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
            let units = rest.as_chunks().0.iter().copied().map(unit);
            char::decode_utf16(units).map(|it| it.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
        };
        let latin1 = || bytes.iter().copied().map(char::from).collect();
        // The last character may have been cut in two.
        let utf8 = match str::from_utf8(bytes) {
            Err(error) if error.error_len().is_none() => {
                str::from_utf8(&bytes[..error.valid_up_to()])
            }
            other => other,
        };
        let (encoding, charset, content): (_, _, String) = match (bytes, utf8) {
            _ if bytes.is_ascii() => ("ASCII", "us-ascii", latin1()),
            ([0xef, 0xbb, 0xbf, ..], Ok(text)) => {
                ("Unicode text, UTF-8 (with BOM)", "utf-8", text[3..].into())
            }
            (_, Ok(text)) if !text.is_ascii() => ("Unicode text, UTF-8", "utf-8", text.into()),
            ([0xff, 0xfe, rest @ ..], _) => {
                ("Unicode text, UTF-16, little-endian", "utf-16le", utf16(rest, u16::from_le_bytes))
            }
            ([0xfe, 0xff, rest @ ..], _) => {
                ("Unicode text, UTF-16, big-endian", "utf-16be", utf16(rest, u16::from_be_bytes))
            }
            _ if bytes.iter().any(|byte| (0x80..0xa0).contains(byte)) => {
                ("Non-ISO extended-ASCII", "unknown-8bit", latin1())
            }
            _ => ("ISO-8859", "iso-8859-1", latin1()),
        };
        let is_binary =
            |c: char| c.is_ascii_control() && !matches!(c, '\x07'..='\r' | '\x1a' | '\x1b');
        (!content.contains(is_binary)).then_some(Self { encoding, charset, content })
    }

    /// What is unusual about it, as clauses that each start with a comma.
    pub(super) fn remarks(&self) -> String {
        let text = &self.content;
        let mut remarks = String::new();
        let longest = text.split(['\n', '\r']).map(|line| line.chars().count()).max();
        if let Some(length) = longest.filter(|length| *length > LONG_LINE) {
            remarks += &format!(", with very long lines ({length})");
        }
        let crlf = text.matches("\r\n").count();
        let endings = [
            ("CRLF", crlf),
            ("CR", text.trim_end_matches('\r').matches('\r').count() - crlf),
            ("LF", text.matches('\n').count() - crlf),
        ];
        let used: Vec<_> =
            endings.iter().filter(|(_, count)| *count > 0).map(|(name, _)| *name).collect();
        match used[..] {
            ["LF"] => {}
            [] => remarks += ", with no line terminators",
            _ => remarks += &format!(", with {} line terminators", used.join(", ")),
        }
        if text.contains('\x1b') {
            remarks += ", with escape sequences";
        }
        if text.contains('\x08') {
            remarks += ", with overstriking";
        }
        remarks
    }
}
