//! Objects: small ones in the table `objects`, and large ones in files.

use std::{fmt, io, num::NonZeroUsize, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use lru::LruCache;
use parking_lot::Mutex;
use rusqlite::{Connection, params};

use super::{blobs::Blobs, db::Db};
use crate::{
    Error, Result,
    tree::{CHUNK, Hash, NewObjects, ObjectStore},
};

/// Larger objects are kept as files, so that the write-ahead log stays short.
const MAX_IN_DATABASE: usize = 64 << 10;

/// No more than this is read of a file, however it is damaged.
const MAX_FILE: u64 = 4 * CHUNK as u64;

/// How many of the objects that were written last stay in memory, and how large they may be.
const RECENT_OBJECTS: NonZeroUsize = NonZeroUsize::new(256).unwrap();
const MAX_RECENT: usize = 8 << 10;

pub(super) struct ObjectTable {
    pub(super) db: Arc<Db>,
    pub(super) files: Blobs,
    /// A call often reads what an earlier one has written: an edit does, and so does a rewrite.
    recent: Mutex<LruCache<Hash, Bytes>>,
}

#[async_trait]
impl ObjectStore for ObjectTable {
    async fn get(&self, hash: Hash) -> Result<Bytes> {
        if let Some(bytes) = self.recent.lock().get(&hash) {
            return Ok(bytes.clone());
        }
        let damaged = |why: &dyn fmt::Display| Error::Damaged(format!("the object {hash} {why}"));
        let sql = "SELECT data FROM objects WHERE hash = ?";
        let bytes = match self.db.row(sql, [hash.0], |row| row.get::<_, Option<Vec<u8>>>(0))? {
            None => return Err(damaged(&"is missing")),
            Some(Some(bytes)) => bytes,
            Some(None) => self
                .read_file(hash)
                .map_err(|error| damaged(&format_args!("can't be read: {error}")))?,
        };
        if Hash::of(&bytes) != hash {
            return Err(damaged(&"does not match its checksum"));
        }
        Ok(bytes.into())
    }
}

impl ObjectTable {
    pub(super) fn new(db: Arc<Db>, files: Blobs) -> Self {
        Self { db, files, recent: Mutex::new(LruCache::new(RECENT_OBJECTS)) }
    }

    pub(super) fn read_file(&self, hash: Hash) -> io::Result<Vec<u8>> {
        let blob = self.files.open(&hash.to_string())?;
        let mut bytes = vec![0; blob.len()?.min(MAX_FILE) as usize];
        blob.read_exact_at(&mut bytes, 0)?;
        Ok(bytes)
    }

    /// Writes the large objects. It comes before the database transaction, to keep that short.
    pub(super) fn write_files(&self, objects: &NewObjects<'_>) -> Result<()> {
        for &hash in objects.hashes() {
            if objects.len_of(hash) > MAX_IN_DATABASE {
                self.write_file(objects, hash)?;
            }
        }
        Ok(())
    }

    fn write_file(&self, objects: &NewObjects<'_>, hash: Hash) -> Result<()> {
        let written = self.files.put(&hash.to_string(), &objects.read(hash)?);
        written.map_err(Error::io("writing to the state directory"))
    }

    /// Adds a row for each object, after [`Self::write_files`].
    pub(super) fn insert(&self, conn: &Connection, objects: &NewObjects<'_>) -> Result<()> {
        let mut insert = conn.prepare_cached("REPLACE INTO objects VALUES (NULL, ?, ?)")?;
        for &hash in objects.hashes() {
            if objects.len_of(hash) <= MAX_IN_DATABASE {
                let bytes = objects.read(hash)?;
                insert.execute(params![hash.0, &*bytes])?;
                if bytes.len() <= MAX_RECENT {
                    // The staged bytes may be a part of a far larger buffer.
                    self.recent.lock().put(hash, Bytes::copy_from_slice(&bytes));
                }
                continue;
            }
            // The collector may have removed the file as an orphan since it was written. It can't
            // do so now, because it needs the database's write lock too.
            if self.files.open(&hash.to_string()).is_err() {
                self.write_file(objects, hash)?;
            }
            insert.execute(params![hash.0, None::<&[u8]>])?;
        }
        Ok(())
    }
}
