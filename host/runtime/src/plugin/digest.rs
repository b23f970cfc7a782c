//! SHA-256 digests of components.

use sha2::{Digest, Sha256};

use crate::{Error, Result};

/// Returns the digest as registries write it: `sha256:` and 64 hexadecimal digits.
pub(crate) fn sha256(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

pub(crate) fn verify(what: &str, bytes: &[u8], expected: &str) -> Result<()> {
    check_digest(what, &sha256(bytes), expected)
}

pub(crate) fn check_digest(what: &str, found: &str, expected: &str) -> Result<()> {
    if found != expected {
        return Err(Error::plugin(format!(
            "digest mismatch: {what} should be {expected}, and is {found}"
        )));
    }
    Ok(())
}
