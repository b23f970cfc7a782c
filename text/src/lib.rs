//! The one rule by which bytes become text, for the host and the bundled plugins alike.
//!
//! A byte order mark names the encoding. Without one, the encoding is the one that somebody has
//! declared, or else UTF-8. Nothing is guessed from the content.

mod path;

use std::borrow::Cow;

use encoding_rs::DecoderResult;
pub use encoding_rs::{Decoder, Encoding, ISO_2022_JP, UTF_8, UTF_16BE, UTF_16LE};
pub use path::check_path;

/// How a model can read text that is not UTF-8.
pub const GIVE_ENCODING: &str = "give its `encoding`, such as windows-1252, gbk or shift_jis";

/// Why bytes can't be decoded. It quotes none of them, since they may be a secret.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Error {
    /// They start with the byte order mark of UTF-32.
    #[error("it is UTF-32, which toolcell does not read; convert it to UTF-8")]
    Utf32,
    /// They are not valid in their encoding.
    #[error("line {line} is not {}", encoding.name())]
    Malformed {
        /// The first line that is not, counting from 1.
        line: usize,
        /// The encoding that they should have.
        encoding: &'static Encoding,
    },
}

/// The encoding of this name in the WHATWG Encoding Standard. Spellings such as Python's `latin-1`
/// and `euc_kr` are accepted too.
pub fn for_label(label: &str) -> Result<&'static Encoding, String> {
    [label.to_owned(), label.replace('_', "-"), label.replace(['_', '-'], "")]
        .iter()
        .find_map(|spelling| Encoding::for_label_no_replacement(spelling.as_bytes()))
        .ok_or_else(|| {
            format!(
                "`{label:.100}` is not an encoding that toolcell knows; give a name such as \
                 utf-8, utf-16le, windows-1252, iso-8859-2, gbk, big5, shift_jis or euc-kr"
            )
        })
}

/// The encoding that a tool's optional argument names.
pub fn for_argument(label: Option<&str>) -> Result<Option<&'static Encoding>, String> {
    label.filter(|label| !label.is_empty()).map(for_label).transpose()
}

/// The encoding that a byte order mark at the start of `bytes` names, and the mark's length.
pub fn for_bom(bytes: &[u8]) -> Result<Option<(&'static Encoding, usize)>, Error> {
    match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => Err(Error::Utf32),
        _ => Ok(Encoding::for_bom(bytes)),
    }
}

/// The text of a whole file, which is UTF-8 or what its byte order mark says.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    let (encoding, bom) = for_bom(bytes)?.unwrap_or((UTF_8, 0));
    decode_as(encoding, &bytes[bom..])
}

/// The text of `bytes`, from which any byte order mark has been removed.
pub fn decode_as<'a>(encoding: &'static Encoding, bytes: &'a [u8]) -> Result<Cow<'a, str>, Error> {
    encoding
        .decode_without_bom_handling_and_without_replacement(bytes)
        .ok_or_else(|| Error::Malformed { line: first_malformed_line(encoding, bytes), encoding })
}

/// As [`decode`], with `declared` in place of UTF-8 and `�` for what is malformed. If anything
/// is, the second value says where.
pub fn decode_lossy<'a>(
    bytes: &'a [u8],
    declared: Option<&'static Encoding>,
) -> Result<(Cow<'a, str>, Option<Error>), Error> {
    let (encoding, bom) = for_bom(bytes)?.unwrap_or((declared.unwrap_or(UTF_8), 0));
    let bytes = &bytes[bom..];
    let (text, is_malformed) = encoding.decode_without_bom_handling(bytes);
    let error = || Error::Malformed { line: first_malformed_line(encoding, bytes), encoding };
    Ok((text, is_malformed.then(error)))
}

fn first_malformed_line(encoding: &'static Encoding, mut bytes: &[u8]) -> usize {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let mut buffer = [0; 4096];
    let mut line = 1;
    loop {
        let (result, read, written) =
            decoder.decode_to_utf8_without_replacement(bytes, &mut buffer, true);
        line += buffer[..written].iter().filter(|&&byte| byte == b'\n').count();
        bytes = &bytes[read..];
        if result != DecoderResult::OutputFull {
            return line;
        }
    }
}

/// `text` in `encoding`, without a byte order mark. Fails with the first character that the
/// encoding lacks.
pub fn encode<'a>(encoding: &'static Encoding, text: &'a str) -> Result<Cow<'a, [u8]>, char> {
    if encoding == UTF_8 {
        return Ok(text.as_bytes().into());
    }
    if encoding == UTF_16LE {
        return Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
    }
    if encoding == UTF_16BE {
        return Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
    }
    // For a character that it lacks, an encoder writes `&#NNN;` or one that looks like it (`\` for
    // `¥` in Shift_JIS). Reading the bytes back reveals both.
    let bytes = encoding.encode(text).0;
    let read_back = encoding.decode_without_bom_handling(&bytes).0;
    let changed = text.chars().zip(read_back.chars()).find(|(given, read)| given != read);
    match changed {
        Some((given, _)) => Err(given),
        None => Ok(bytes),
    }
}
