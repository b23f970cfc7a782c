//! Objects that a transaction has made and not committed: in memory, then in a nameless file.

use std::{collections::HashMap, fs::File, io, os::unix::fs::FileExt, path::Path};

use bytes::Bytes;

use super::hash::Hash;

const IN_MEMORY: u64 = 8 << 20;

enum Slot {
    Memory(Bytes),
    File { offset: u64, len: usize },
}

#[derive(Default)]
pub(super) struct Staging {
    objects: HashMap<Hash, Slot>,
    bytes: u64,
    file: Option<File>,
    file_len: u64,
}

impl Staging {
    pub(super) fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(super) fn contains(&self, hash: &Hash) -> bool {
        self.objects.contains_key(hash)
    }

    pub(super) fn len_of(&self, hash: &Hash) -> usize {
        match self.objects.get(hash) {
            Some(Slot::Memory(bytes)) => bytes.len(),
            Some(Slot::File { len, .. }) => *len,
            None => 0,
        }
    }

    /// Without a `dir` to overflow into, everything stays in memory.
    pub(super) fn put(&mut self, hash: Hash, bytes: Bytes, dir: Option<&Path>) -> io::Result<()> {
        if self.contains(&hash) {
            return Ok(());
        }
        let len = bytes.len();
        self.bytes += len as u64;
        let place = match dir {
            Some(dir) if self.bytes > IN_MEMORY => {
                let file = match &mut self.file {
                    Some(file) => file,
                    none => none.insert(tempfile::tempfile_in(dir)?),
                };
                let offset = self.file_len;
                file.write_all_at(&bytes, offset)?;
                self.file_len += len as u64;
                Slot::File { offset, len }
            }
            _ => Slot::Memory(bytes),
        };
        self.objects.insert(hash, place);
        Ok(())
    }

    pub(super) fn get(&self, hash: &Hash) -> io::Result<Option<Bytes>> {
        Ok(match (self.objects.get(hash), &self.file) {
            (Some(Slot::Memory(bytes)), _) => Some(bytes.clone()),
            (Some(&Slot::File { offset, len }), Some(file)) => {
                let mut bytes = vec![0; len];
                file.read_exact_at(&mut bytes, offset)?;
                Some(bytes.into())
            }
            _ => None,
        })
    }
}
