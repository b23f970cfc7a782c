//! Copying a state directory while it is in use.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
};

use rusqlite::Connection;

use super::StateDir;
use crate::{Error, Result};

/// These are not copied, because they belong to running processes, or can be made again. The
/// database is copied by SQLite.
const LEFT_OUT: [&str; 8] =
    ["state.db", "state.db-wal", "state.db-shm", "locks", "running", "served", "cache", "reserve"];

/// Makes `to` a state directory with what this one has at one moment, or makes nothing.
pub(super) fn copy_state(state: &StateDir, to: &Path) -> Result<()> {
    let from = state.dir.as_ref().ok_or_else(|| {
        Error::Invalid("a host that lives in memory has nothing to back up".into())
    })?;
    let failed = |error| Error::io(format_args!("can't back up to {}", to.display()))(error);
    let to = std::path::absolute(to).map_err(failed)?;
    let parent = to.parent().unwrap_or(&to).canonicalize().map_err(failed)?;
    if to.symlink_metadata().is_ok() || parent.starts_with(from) {
        return Err(Error::Invalid(format!(
            "{} exists, or lies in the state directory; name a new directory elsewhere",
            to.display()
        )));
    }
    let temporary = tempfile::Builder::new()
        .prefix(".toolcell-backup")
        .permissions(fs::Permissions::from_mode(0o700))
        .tempdir_in(&parent)
        .map_err(failed)?;

    // Files are written before the rows that name them, and the lease keeps them from the collector.
    let _lease = state.readers.lease()?;
    let database = temporary.path().join("state.db");
    state.db.read(|conn| Ok(conn.execute("VACUUM INTO ?", [database.to_string_lossy()])?))?;
    Connection::open(&database)?.pragma_update(None, "journal_mode", "WAL")?;
    let copy_rest = || {
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            if !LEFT_OUT.iter().any(|left_out| name == *left_out) {
                copy(&from.join(&name), &temporary.path().join(name))?;
            }
        }
        File::open(&database)?.sync_all()?;
        File::open(temporary.path())?.sync_all()?;
        fs::rename(temporary.path(), &to)?;
        File::open(&parent)?.sync_all()
    };
    copy_rest().map_err(failed)
}

/// Copies a file or a tree, and leaves out what is removed meanwhile. Whoever changes several files
/// of a directory together locks that directory, so it is locked here too.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let copied = from.symlink_metadata().and_then(|meta| match meta.file_type() {
        kind if kind.is_symlink() => symlink(from.read_link()?, to),
        kind if kind.is_file() => fs::copy(from, to).and_then(|_| File::open(to)?.sync_all()),
        kind if kind.is_dir() => {
            let dir = File::open(from)?;
            dir.lock_shared()?;
            fs::create_dir(to)?;
            for entry in fs::read_dir(from)? {
                let entry = entry?;
                copy(&entry.path(), &to.join(entry.file_name()))?;
            }
            File::open(to)?.sync_all()
        }
        _ => Ok(()),
    });
    copied.or_else(|error| {
        if error.kind() == io::ErrorKind::NotFound && !from.exists() { Ok(()) } else { Err(error) }
    })
}
