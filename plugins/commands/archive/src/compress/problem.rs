//! What can go wrong with a file, and the exit code that each program gives it.

use std::{
    fmt::{self, Display},
    io,
    path::PathBuf,
};

use crate::codec::Codec::{self, Bzip2, Gzip, Xz};

pub(super) enum Problem {
    Io(io::Error),
    Damaged(io::Error),
    NotCompressed(Codec),
    TrailingGarbage,
    Directory,
    Symlink,
    NotRegular,
    HasSuffix,
    UnknownSuffix,
    OutputExists(PathBuf),
}

impl Problem {
    /// For gzip and xz, 1 is an error and 2 a warning. For bzip2, 2 is damaged data.
    pub(super) fn code(&self, codec: Codec) -> u8 {
        match (self, codec) {
            (Self::Io(_), _) => 1,
            (Self::Damaged(_) | Self::NotCompressed(_), Bzip2) => 2,
            (Self::TrailingGarbage, Bzip2) | (Self::HasSuffix, Gzip) => 0,
            (Self::Damaged(_) | Self::NotCompressed(_), _) | (_, Bzip2) => 1,
            (Self::Symlink, Gzip) | (Self::OutputExists(_), Xz) => 1,
            _ => 2,
        }
    }

    pub(super) fn is_warning(&self, codec: Codec) -> bool {
        matches!((self.code(codec), codec), (0, _) | (2, Gzip | Xz))
    }
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Damaged(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                f.write_str("unexpected end of file")
            }
            Self::Damaged(error) => write!(f, "invalid compressed data: {error}"),
            Self::Io(error) => f.write_str(&toolcell_os::describe(error)),
            Self::NotCompressed(codec) => write!(f, "not in {} format", codec.name()),
            Self::TrailingGarbage => f.write_str("decompression OK, trailing garbage ignored"),
            Self::Directory => f.write_str("is a directory -- ignored"),
            Self::Symlink => f.write_str("is a symbolic link -- ignored"),
            Self::NotRegular => f.write_str("is not a regular file -- ignored"),
            Self::HasSuffix => f.write_str("already has the suffix -- unchanged"),
            Self::UnknownSuffix => f.write_str("unknown suffix -- ignored"),
            Self::OutputExists(path) => {
                write!(f, "{} already exists; not overwritten without -f", path.display())
            }
        }
    }
}
