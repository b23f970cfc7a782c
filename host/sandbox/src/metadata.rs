//! What file operations return.

/// What a path is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum FileType {
    File,
    Directory,
    Symlink,
    /// A FIFO, socket or device of the host.
    Other,
}

/// What `stat` tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Metadata {
    /// What the path is.
    pub file_type: FileType,
    /// The bytes of a file or of a symlink's target. It is 0 for a directory.
    pub size: u64,
    /// The permission bits.
    pub mode: u32,
    /// The modification time, in nanoseconds since 1970.
    pub mtime: i64,
}

/// One line of a listing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DirEntry {
    /// Its path, relative to the directory that was listed or walked.
    pub name: String,
    /// What it is. A symlink is not followed.
    pub file_type: FileType,
}

/// Part of a file.
#[derive(Debug)]
pub struct Range {
    /// What was asked for, as far as the file goes.
    pub bytes: Vec<u8>,
    /// The size of the whole file.
    pub size: u64,
}
