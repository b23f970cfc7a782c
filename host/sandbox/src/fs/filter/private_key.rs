//! Telling a private key from a certificate or a public key, which share their file names.

use std::io::{self, Read};

/// How much of a file is searched. It is four times the size of a bundle of all public authorities.
const SEARCHED: u64 = 1 << 20;

/// The ends of PEM's and OpenPGP's labels, and what PuTTY, age and OpenVPN write.
const MARKERS: [&str; 6] = [
    "PRIVATE KEY-----",
    "PRIVATE KEY BLOCK-----",
    "PRIVATE KEY ----",
    "PuTTY-User-Key-File-",
    "AGE-SECRET-KEY-",
    "BEGIN OpenVPN",
];

const INTEGER: u8 = 0x02;
const OCTET_STRING: u8 = 0x04;
const SEQUENCE: u8 = 0x30;

/// Whether the file holds a private key, or is a PEM file too long to tell.
pub(super) fn is_in(file: impl Read) -> io::Result<bool> {
    let mut bytes = Vec::new();
    let is_cut = file.take(SEARCHED).read_to_end(&mut bytes)? as u64 == SEARCHED;
    if is_der_key(&bytes) {
        return Ok(true);
    }
    // Without its zeros, the ASCII of a UTF-16 file reads like any other.
    bytes.retain(|&byte| byte != 0);
    let text = String::from_utf8_lossy(&bytes);
    Ok(MARKERS.iter().any(|marker| text.contains(marker))
        || (is_cut && text.contains("-----BEGIN")))
}

/// A key is a sequence that starts with the version 0 or 1. An encrypted one is a sequence of an
/// algorithm and a string of bytes. Certificates and public keys are neither.
fn is_der_key(bytes: &[u8]) -> bool {
    let Some((SEQUENCE, fields, _)) = der_value(bytes) else { return false };
    matches!(der_value(fields), Some((INTEGER, [0 | 1], _) | (SEQUENCE, _, [OCTET_STRING, ..])))
}

/// The first value's tag and content, and what follows it.
fn der_value(bytes: &[u8]) -> Option<(u8, &[u8], &[u8])> {
    let (tag, len, rest) = match bytes {
        [tag, len @ 0..=0x7f, rest @ ..] | [tag, 0x81, len, rest @ ..] => {
            (*tag, usize::from(*len), rest)
        }
        [tag, 0x82, high, low, rest @ ..] => {
            (*tag, usize::from(u16::from_be_bytes([*high, *low])), rest)
        }
        _ => return None,
    };
    let (content, rest) = rest.split_at_checked(len)?;
    Some((tag, content, rest))
}
