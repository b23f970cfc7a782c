//! Ruling out most names by their first and last bytes, since every entry of a walk is tested.

/// How many bytes of a name's start or end are looked at.
const WIDTH: usize = 3;

const BITS: usize = 1 << 13;

/// A Bloom filter of how the names that some globs match start or end.
pub(super) struct Prefilter {
    bits: Vec<u64>,
    /// It is set by a glob with wildcards at both ends.
    passes_all: bool,
}

impl Default for Prefilter {
    fn default() -> Self {
        Self { bits: vec![0; BITS / 64], passes_all: false }
    }
}

impl Prefilter {
    pub(super) fn add(&mut self, glob: &str) {
        let is_literal = |edge: &&[u8]| !edge.iter().any(|byte| b"*?[]{}\\".contains(byte));
        match edges(glob).into_iter().find(is_literal) {
            Some(edge) => self.bits[bit(edge) / 64] |= 1 << (bit(edge) % 64),
            None => self.passes_all = true,
        }
    }

    /// Returns false only if no glob matches `name`.
    pub(super) fn passes(&self, name: &str) -> bool {
        let is_set = |edge| self.bits[bit(edge) / 64] & (1 << (bit(edge) % 64)) != 0;
        self.passes_all || edges(name).into_iter().any(is_set)
    }
}

fn edges(text: &str) -> [&[u8]; 2] {
    let bytes = text.as_bytes();
    let width = WIDTH.min(bytes.len());
    [&bytes[..width], &bytes[bytes.len() - width..]]
}

fn bit(edge: &[u8]) -> usize {
    edge.iter().fold(0, |hash, &byte| hash * 37 + usize::from(byte)) % BITS
}
