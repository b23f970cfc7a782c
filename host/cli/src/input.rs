//! Reads text from an argument or from stdin.

use std::{
    fmt::Display,
    io::{self, Read},
};

use anyhow::Result;
use toolcell::config::decode_text;
use toolcell_text::decode_lossy;

use crate::error::usage;

/// Returns `argument`, or stdin if `argument` is `-`. It reads a little more than `limit` bytes, so
/// that the code which enforces the limit sees the excess and can name the limit.
pub(crate) fn json(argument: String, limit: u64) -> Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    // The limit is doubled because PowerShell's redirection writes UTF-16.
    let max_bytes = limit.saturating_mul(2).saturating_add(8);
    let mut bytes = Vec::new();
    let cut_short = io::stdin().take(max_bytes).read_to_end(&mut bytes)? as u64 == max_bytes;
    if cut_short {
        // The cut may have split a character.
        let (text, _) = decode_lossy(&bytes, None).map_err(not_text)?;
        return Ok(text.into_owned());
    }
    Ok(decode_text(&bytes).map_err(not_text)?.trim_ascii().into())
}

/// Reads stdin as UTF-8, or in the encoding that its byte order mark names.
pub(crate) fn text() -> Result<String> {
    const MAX_BYTES: u64 = 16 << 20;
    let mut bytes = Vec::new();
    if io::stdin().take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(usage("stdin is over 16 MiB; --attach it, or --mount its directory"));
    }
    decode_text(&bytes).map_err(not_text)
}

fn not_text(why: impl Display) -> anyhow::Error {
    usage(format!("stdin: {why}"))
}
