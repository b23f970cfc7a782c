//! Tells, without a system call, that no process has written to the database since something was
//! read.
//!
//! All processes map one counter. A writer makes it odd while it has SQLite's write lock, and even
//! once it has committed. So a value that was read at an even count is current for as long as the
//! count stays the same. A writer that dies leaves the count odd, and then nothing is cached until
//! the next write.

use std::{
    fs::File,
    io::{self, Write},
    path::Path,
    sync::atomic::{AtomicU64, Ordering::SeqCst},
};

use memmap2::MmapRaw;
use parking_lot::Mutex;

use crate::Result;

pub(super) enum CommitCounter {
    Disk(MmapRaw),
    Memory(AtomicU64),
}

/// A value that was read from the database, with the count at which it was read.
pub(super) struct Cached<T>(Mutex<Option<Box<(u64, T)>>>);

impl<T> Cached<T> {
    /// While the count is odd, a commit may change the value without changing the count.
    fn set(&self, count: u64, value: T) {
        if count.is_multiple_of(2) {
            *self.0.lock() = Some(Box::new((count, value)));
        }
    }
}

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl CommitCounter {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        if file.metadata()?.len() < size_of::<u64>() as u64 {
            // The zeros are appended, so that they can't overwrite another process's count. They
            // are really written, so that a full disk is an error here and not a SIGBUS later.
            file.write_all(&0u64.to_ne_bytes())?;
        }
        MmapRaw::map_raw(&file).map(Self::Disk)
    }

    #[expect(unsafe_code, reason = "memory that other processes share")]
    fn count(&self) -> &AtomicU64 {
        match self {
            // SAFETY: the mapping starts a page, has eight bytes, lives as long as `self`, and is
            // only ever used through this.
            Self::Disk(map) => unsafe { AtomicU64::from_ptr(map.as_mut_ptr().cast()) },
            Self::Memory(count) => count,
        }
    }

    /// Runs `commit`, for a caller who has the database's write lock.
    pub(super) fn during<T>(&self, commit: impl FnOnce() -> T) -> T {
        let odd = (self.count().load(SeqCst) | 1).wrapping_add(2);
        self.count().store(odd, SeqCst);
        let done = commit();
        // The write lock is released by now. If the next writer has begun, it makes the count even
        // for both.
        let _next = self.count().compare_exchange(odd, odd.wrapping_add(1), SeqCst, SeqCst);
        done
    }

    pub(super) fn remember<T: Clone>(
        &self,
        cached: &Cached<T>,
        read: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let now = self.count().load(SeqCst);
        if let Some((_, value)) = cached.0.lock().as_deref().filter(|(then, _)| *then == now) {
            return Ok(value.clone());
        }
        let value = read()?;
        cached.set(now, value.clone());
        Ok(value)
    }

    pub(super) fn note<T>(&self, cached: &Cached<T>, value: T) {
        cached.set(self.count().load(SeqCst), value);
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;

    #[test]
    fn a_reading_lasts_until_any_process_begins_to_commit() {
        let dir = tempfile::tempdir().unwrap();
        let open = || CommitCounter::open(&dir.path().join("changes")).unwrap();
        let reader = open();
        let writer = open();
        let cached = Cached::default();
        let read = |value: u8| reader.remember(&cached, || Ok(value)).unwrap();
        assert_eq!([read(1), read(2)], [1, 1]);
        writer.during(|| assert_eq!([read(3), read(4)], [3, 4]));
        assert_eq!([read(5), read(6)], [5, 5]);

        catch_unwind(AssertUnwindSafe(|| writer.during(|| panic!("killed")))).unwrap_err();
        assert_eq!([read(7), read(8)], [7, 8]);
        open().during(|| ());
        assert_eq!([read(9), read(10)], [9, 9]);
    }
}
