//! Strings of bytes.

use std::{
    borrow::Borrow,
    fmt::{self, Display},
    hash::{Hash, Hasher},
    ops::{Deref, Range},
    rc::Rc,
};

use bstr::ByteSlice;

/// A part of a shared buffer. Records, fields and substrings are made without copying.
#[derive(Clone, Default)]
pub(crate) struct Text {
    buffer: Option<Rc<Vec<u8>>>,
    start: usize,
    end: usize,
}

impl Text {
    #[inline]
    pub(crate) fn slice(&self, range: Range<usize>) -> Self {
        debug_assert!(range.start <= range.end && range.end <= self.len());
        let buffer = self.buffer.clone();
        Self { buffer, start: self.start + range.start, end: self.start + range.end }
    }

    /// Drops the first `length` bytes.
    #[inline]
    pub(crate) fn advance(&mut self, length: usize) {
        debug_assert!(length <= self.len());
        self.start += length;
    }

    /// Appends in place if nothing else shares the buffer, so that building a string takes linear
    /// time.
    pub(crate) fn append(&mut self, more: &[u8]) {
        if let Some(buffer) = self.buffer.as_mut().and_then(Rc::get_mut)
            && self.start == 0
        {
            buffer.truncate(self.end);
            buffer.extend_from_slice(more);
            self.end = buffer.len();
        } else {
            *self = [self, more].concat().into();
        }
    }

    /// The same bytes, without keeping a much larger buffer alive. It is for what is kept for long.
    pub(crate) fn compact(self) -> Self {
        match &self.buffer {
            Some(buffer) if buffer.capacity() / 2 > self.len() + 8 => self[..].into(),
            _ => self,
        }
    }
}

/// Appends what is usually a field or a separator. In WebAssembly a copy is a call to the host,
/// which costs more than a loop over a few bytes.
#[inline]
pub(crate) fn append_short(out: &mut Vec<u8>, bytes: &[u8]) {
    if bytes.len() > 16 {
        return out.extend_from_slice(bytes);
    }
    for &byte in bytes {
        out.push(byte);
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.buffer.as_ref().map_or(&[], |buffer| &buffer[self.start..self.end])
    }
}

impl From<Vec<u8>> for Text {
    fn from(bytes: Vec<u8>) -> Self {
        Self { start: 0, end: bytes.len(), buffer: (!bytes.is_empty()).then(|| Rc::new(bytes)) }
    }
}

impl From<&[u8]> for Text {
    fn from(bytes: &[u8]) -> Self {
        bytes.to_vec().into()
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl Borrow<[u8]> for Text {
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Text {}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_bstr().fmt(f)
    }
}
