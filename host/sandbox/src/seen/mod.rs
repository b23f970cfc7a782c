//! The true base of a write: the version of the file that its writer last saw.
//!
//! A model reads a file in one call and writes it back in another, and the user may save in
//! between. So each call notes what it reads and writes ([`Accesses`]), and each client remembers
//! what it has been shown ([`Memory`]). Before a call commits, a write whose base is not what the
//! file had is merged with the difference, or refused.

mod accesses;
mod log;
mod memory;
mod remember;

use serde::{Deserialize, Serialize, Serializer};

pub use self::accesses::Purpose;
pub(crate) use self::{
    accesses::{Accesses, FirstRead, MAX_LOOKUPS, WriteKind, Written},
    memory::{Memory, NamedMemories},
    remember::{Updates, belief_after, follow_changes, is_shown, remember_reads},
};
use crate::{
    Error, Result,
    tree::{Body, Content, Entry, MAX_TEXT, Objects, same_bytes},
};

/// The most bytes of a host's file that are remembered. Of a larger file only the size and time are
/// remembered, so a stale write to it can't be merged, and is refused.
pub(crate) const MAX_REMEMBERED: usize = 1 << 20;

/// What a client has seen at a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Version {
    Absent,
    /// A file of the host, with as much of its start as was read.
    Host {
        size: u64,
        mtime: i64,
        #[serde(serialize_with = "at_once")]
        bytes: Vec<u8>,
    },
    /// A file of the sandbox. Its objects may be collected meanwhile.
    Stored(Content),
    /// A file of the sandbox that the client has written and never read.
    Made(Content),
    /// A directory, with the sorted hashes of the names in it.
    Listed(Vec<u64>),
}

impl Version {
    /// Returns `None` for a directory or a symlink, which has no lines to lose.
    pub(crate) fn of(entry: Option<&Entry>) -> Option<Self> {
        match entry.map(|entry| &entry.body) {
            None => Some(Self::Absent),
            Some(Body::File(content)) => Some(Self::Stored(content.clone())),
            Some(Body::OnHost(file)) => {
                Some(Self::Host { size: file.size, mtime: file.mtime, bytes: Vec::new() })
            }
            Some(Body::Dir | Body::Symlink(_)) => None,
        }
    }

    /// A file that is in no revision, and so is remembered by its bytes.
    pub(crate) fn of_bytes(mut bytes: Vec<u8>) -> Self {
        let size = bytes.len() as u64;
        if bytes.len() > MAX_REMEMBERED {
            bytes = Vec::new();
        }
        Self::Host { size, mtime: 0, bytes }
    }

    /// The size of a file, and `None` for anything else.
    pub(crate) fn size(&self) -> Option<u64> {
        match self {
            Self::Host { size, .. } => Some(*size),
            Self::Stored(content) | Self::Made(content) => Some(content.size()),
            Self::Absent | Self::Listed(_) => None,
        }
    }

    /// If both are the same version of a host's file, returns whether this one has more of its
    /// bytes.
    pub(crate) fn has_more_of(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (
                Self::Host { size, mtime, bytes },
                Self::Host { size: other_size, mtime: other_mtime, bytes: known },
            ) if (size, mtime) == (other_size, other_mtime)
                && (bytes.starts_with(known) || known.starts_with(bytes)) =>
            {
                Some(bytes.len() > known.len())
            }
            _ => None,
        }
    }

    /// The bytes of memory that it takes, beyond its own.
    pub(crate) fn weight(&self) -> usize {
        match self {
            Self::Host { bytes, .. } => bytes.len(),
            Self::Listed(names) => size_of_val(names.as_slice()),
            Self::Absent | Self::Stored(_) | Self::Made(_) => 0,
        }
    }

    /// The whole file, if it is known and small enough to merge.
    pub(crate) async fn bytes(&self, objects: &mut Objects) -> Result<Option<Vec<u8>>> {
        match self {
            Self::Host { size, bytes, .. } if bytes.len() as u64 == *size => {
                Ok(Some(bytes.clone()))
            }
            Self::Stored(content) | Self::Made(content) if content.size() <= MAX_TEXT => {
                unless_collected(content.read(objects, 0, u64::MAX).await)
            }
            _ => Ok(None),
        }
    }

    /// Whether this is the version that `entry` has. Modes don't count.
    pub(crate) async fn is(&self, objects: &mut Objects, entry: Option<&Entry>) -> Result<bool> {
        let Some(entry) = entry else { return Ok(*self == Self::Absent) };
        if !entry.is_file() || self.size() != Some(entry.metadata().size) {
            return Ok(false);
        }
        match (self, entry.content()) {
            (Self::Stored(own) | Self::Made(own), Some(other)) => {
                Ok(unless_collected(same_bytes(objects, own, other).await)? == Some(true))
            }
            (Self::Host { size, bytes, .. }, Some(other)) if bytes.len() as u64 == *size => {
                Ok(*bytes == other.read(objects, 0, u64::MAX).await?)
            }
            (Self::Host { mtime, .. }, _) => Ok(*mtime == entry.mtime),
            _ => Ok(false),
        }
    }
}

/// Serializes the bytes in one step. Postcard's output is the same as with serde's default, which
/// goes byte by byte.
fn at_once<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

pub(crate) fn unless_collected<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(Error::Damaged(_)) => Ok(None),
        read => read.map(Some),
    }
}

/// Hashes with FNV-1a, whose result stays the same between processes and releases.
pub(crate) fn hash_name(name: &str) -> u64 {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    name.bytes().fold(0xcbf2_9ce4_8422_2325, step)
}
