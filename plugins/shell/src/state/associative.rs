//! Associative arrays, whose keys come in the same order as in bash.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::text::{Bytes, Text};

const FIRST_BUCKETS: usize = 1024;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Associative {
    /// Each value with the number of insertions before its key's.
    entries: FxHashMap<Bytes, (u32, Text)>,
    insertions: u32,
}

impl Associative {
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn get(&self, key: &[u8]) -> Option<&Text> {
        self.entries.get(key).map(|(_, value)| value)
    }

    pub(crate) fn entry(&mut self, key: &[u8]) -> &mut Text {
        self.insertions = self.insertions.wrapping_add(1);
        &mut self.entries.entry(key.to_vec()).or_insert((self.insertions, Text::default())).1
    }

    pub(crate) fn remove(&mut self, key: &[u8]) {
        self.entries.remove(key);
    }

    /// Scripts print arrays without sorting them, so the order is that of bash's table: by the
    /// bucket of the key's FNV-1 hash, and the latest first within a bucket.
    pub(crate) fn ordered(&self) -> Vec<(&Bytes, &Text)> {
        let mut buckets = FIRST_BUCKETS;
        while self.len() > buckets * 2 {
            buckets *= 4;
        }
        let entries: Vec<_> = self.entries.iter().collect();
        let rank = |(index, (key, (age, _))): (usize, &(&Bytes, &(u32, Text)))| {
            (fnv(key) as usize % buckets, !age, index)
        };
        let mut ranks: Vec<_> = entries.iter().enumerate().map(rank).collect();
        ranks.sort_unstable();
        ranks.into_iter().map(|(.., index)| (entries[index].0, &entries[index].1.1)).collect()
    }
}

fn fnv(key: &[u8]) -> u32 {
    key.iter().fold(2_166_136_261, |hash, byte| hash.wrapping_mul(16_777_619) ^ *byte as i8 as u32)
}
