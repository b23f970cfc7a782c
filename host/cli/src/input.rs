//! What is given as an argument, or on stdin.

use std::io::{self, Read};

use anyhow::Result;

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
    match encoding_rs::UTF_8.decode(&bytes) {
        (_, _, true) if !cut_short => {
            Err(Usage("stdin is not UTF-8, which JSON must be; convert it with iconv".into())
                .into())
        }
        (text, ..) if cut_short => Ok(text.into_owned()),
        (text, ..) => Ok(text.trim_ascii().into()),
    }
}

/// Stdin as text, however an editor has saved it.
pub(crate) fn text() -> Result<String> {
    const LARGEST: u64 = 16 << 20;
    let mut bytes = Vec::new();
    if io::stdin().take(LARGEST + 1).read_to_end(&mut bytes)? as u64 > LARGEST {
        return Err(
            Usage("stdin is over 16 MiB; --attach it, or --mount its directory".into()).into()
        );
    }
    Ok(toolcell::layers::decode(&bytes))
}
