//! Decoding the files that an operator writes.

/// The text of a whole file, which is UTF-8 or what its byte order mark says. The error names the
/// line that is not, and the fix.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let text = toolcell_text::decode(bytes).map_err(|error| match error {
        toolcell_text::Error::Utf32 => error.to_string(),
        toolcell_text::Error::Malformed { .. } => format!("{error}; save it as UTF-8"),
    })?;
    match text.split_once('\0') {
        Some((before, _)) => Err(format!(
            "line {} has a NUL, as UTF-16 without a byte order mark does; save it as UTF-8",
            before.matches('\n').count() + 1
        )),
        None => Ok(text.into_owned()),
    }
}
