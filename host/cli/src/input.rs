//! What is given as an argument, or on stdin.

use std::{
    fmt::Display,
    io::{self, Read},
};

use anyhow::Result;
use toolcell::layers::{decode, decode_lossy};

use crate::Usage;

/// `argument`, or stdin if that is `-`. It reads a little past `limit`, so that whoever enforces
/// the limit can name it.
pub(crate) fn json(argument: String, limit: u64) -> Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    // Twice, for UTF-16, which is what PowerShell's redirection writes.
    let most = limit.saturating_mul(2).saturating_add(8);
    let mut bytes = Vec::new();
    let cut_short = io::stdin().take(most).read_to_end(&mut bytes)? as u64 == most;
    if cut_short {
        // The cut may have split a character.
        let (text, _) = decode_lossy(&bytes, None).map_err(not_text)?;
        return Ok(text.into_owned());
    }
    Ok(decode(&bytes).map_err(not_text)?.trim_ascii().into())
}

/// Stdin as text, which is UTF-8 or what its byte order mark says.
pub(crate) fn text() -> Result<String> {
    const LARGEST: u64 = 16 << 20;
    let mut bytes = Vec::new();
    if io::stdin().take(LARGEST + 1).read_to_end(&mut bytes)? as u64 > LARGEST {
        return Err(
            Usage("stdin is over 16 MiB; --attach it, or --mount its directory".into()).into()
        );
    }
    Ok(decode(&bytes).map_err(not_text)?)
}

fn not_text(why: impl Display) -> Usage {
    Usage(format!("stdin: {why}"))
}
