//! How objects are named and encoded.

use std::fmt;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Error, Result};

/// The name of an object: the BLAKE3 hash of its bytes. It is displayed in hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hash(pub [u8; 32]);

impl Hash {
    /// Hashes some bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(f)
    }
}

/// A reference to an object. It says what kind of object that is, so that the object's own
/// references can be found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Link {
    /// Plain bytes, which refer to nothing.
    Chunk(Hash),
    /// A node of the tree that maps a file's offsets to chunks.
    Extents(Hash),
    /// A node of the tree that maps paths to what is there.
    Records(Hash),
}

impl Link {
    /// The object's name.
    pub fn hash(self) -> Hash {
        let (Self::Chunk(hash) | Self::Extents(hash) | Self::Records(hash)) = self;
        hash
    }
}

/// Encodes plain data in the compact form that is stored, which is postcard.
///
/// # Panics
///
/// Panics if the value's `Serialize` fails.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let buffer = Vec::with_capacity(1024);
    postcard::to_extend(value, buffer).expect("plain data encodes into a Vec without fail")
}

/// Reverses [`encode`], and ignores any bytes after the value.
///
/// # Errors
///
/// [`Error::Damaged`], which names `what` could not be decoded.
pub fn decode<T: DeserializeOwned>(bytes: &[u8], what: impl fmt::Display) -> Result<T> {
    postcard::from_bytes(bytes)
        .map_err(|error| Error::Damaged(format!("{what} can't be decoded: {error}")))
}
