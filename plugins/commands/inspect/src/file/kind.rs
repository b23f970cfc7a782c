//! What `file` has found, and helpers for reading the numbers in headers.

/// A kind of file, in words and as a MIME type.
pub(super) struct Kind {
    pub(super) description: String,
    pub(super) mime: &'static str,
}

impl Kind {
    pub(super) fn new(description: impl Into<String>, mime: &'static str) -> Self {
        Self { description: description.into(), mime }
    }
}

/// The big-endian number of `size` bytes at `offset`.
pub(super) fn big(bytes: &[u8], offset: usize, size: usize) -> Option<u64> {
    Some(
        bytes
            .get(offset..)?
            .get(..size)?
            .iter()
            .fold(0, |value, byte| value << 8 | u64::from(*byte)),
    )
}

/// The little-endian number of `size` bytes at `offset`.
pub(super) fn little(bytes: &[u8], offset: usize, size: usize) -> Option<u64> {
    Some(
        bytes
            .get(offset..)?
            .get(..size)?
            .iter()
            .rfold(0, |value, byte| value << 8 | u64::from(*byte)),
    )
}

pub(super) fn has_at(bytes: &[u8], offset: usize, wanted: &[u8]) -> bool {
    bytes.get(offset..).is_some_and(|rest| rest.starts_with(wanted))
}
