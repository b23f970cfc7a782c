//! Decodes the files that an operator writes.

use crate::{Error, Result};

/// Decodes a whole text file. It is UTF-8, unless a byte order mark says UTF-16.
///
/// # Errors
///
/// [`Config`](crate::ErrorKind::Config) if the text is malformed or has a NUL. The message names
/// the line.
pub fn decode_text(bytes: &[u8]) -> Result<String> {
    let text = toolcell_text::decode(bytes).map_err(|error| match error {
        toolcell_text::Error::Utf32 => Error::config(error.to_string()),
        toolcell_text::Error::Malformed { .. } => {
            Error::config(format!("{error}; save it as UTF-8"))
        }
    })?;
    match text.split_once('\0') {
        Some((before, _)) => Err(Error::config(format!(
            "line {} has a NUL, as UTF-16 without a byte order mark does; save it as UTF-8",
            before.matches('\n').count() + 1
        ))),
        None => Ok(text.into_owned()),
    }
}
