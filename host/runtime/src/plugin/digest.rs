//! SHA-256 digests of components.

use sha2::{Digest, Sha256};

use crate::{Error, Result};

/// As registries write it.
pub(crate) fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().fold("sha256:".into(), |text, byte| format!("{text}{byte:02x}"))
}

pub(crate) fn verify(what: &str, bytes: &[u8], expected: &str) -> Result<()> {
    check_digest(what, &sha256(bytes), expected)
}

pub(crate) fn check_digest(what: &str, found: &str, expected: &str) -> Result<()> {
    match found == expected {
        true => Ok(()),
        false => Err(Error::plugin(format!(
            "digest mismatch: {what} should be {expected}, and is {found}"
        ))),
    }
}
