//! The encodings in which each character stands for some bits.

use std::io::{self, Write};

use toolcell_command::{Input, Stdout, stream::for_each_buffer};

const PADDING: u8 = b'=';

#[derive(Clone, Copy)]
pub(crate) struct Alphabet {
    pub(super) characters: &'static [u8],
    /// Whether the lowest bit of each byte comes first.
    pub(super) is_reversed: bool,
}

impl Alphabet {
    pub(super) const fn new(characters: &'static [u8]) -> Self {
        Self { characters, is_reversed: false }
    }

    /// How many bits a character stands for.
    fn bits(self) -> u32 {
        self.characters.len().ilog2()
    }

    /// The fewest characters that stand for whole bytes.
    fn group(self) -> usize {
        8 >> self.bits().trailing_zeros()
    }

    fn in_order(self, byte: u8) -> u8 {
        if self.is_reversed { byte.reverse_bits() } else { byte }
    }

    pub(super) fn encode_block(self, block: &[u8], text: &mut Vec<u8>) {
        let start = text.len();
        let bits = self.bits();
        let character = |value: u32| self.characters[value as usize & (self.characters.len() - 1)];
        let mut pending = 0;
        let mut pending_bits = 0;
        for byte in block {
            pending = pending << 8 | u32::from(self.in_order(*byte));
            pending_bits += 8;
            while pending_bits >= bits {
                pending_bits -= bits;
                text.push(character(pending >> pending_bits));
            }
        }
        if pending_bits > 0 {
            text.push(character(pending << (bits - pending_bits)));
        }
        text.resize(start + (text.len() - start).next_multiple_of(self.group()), PADDING);
    }

    /// What precedes an error is still printed.
    pub(super) fn decode(self, mut input: Input, ignores_garbage: bool) -> io::Result<()> {
        let invalid = || io::Error::other("invalid input");
        let mut values = [None; 256];
        for (value, character) in (0_u8..).zip(self.characters) {
            values[usize::from(*character)] = Some(value);
        }
        let bits = self.bits();
        let group = self.group();
        let mut pending = 0_u32;
        let mut pending_bits = 0;
        // How many characters of the group have been read, and whether one has been padding.
        let mut count = 0;
        let mut is_padded = false;
        let mut bytes = Vec::new();
        for_each_buffer(&mut input, |buffer| {
            bytes.clear();
            let outcome = buffer.iter().try_for_each(|&character| {
                match values[usize::from(character)] {
                    Some(value) if !is_padded => {
                        pending = pending << bits | u32::from(value);
                        pending_bits += bits;
                        if pending_bits >= 8 {
                            pending_bits -= 8;
                            bytes.push(self.in_order((pending >> pending_bits) as u8));
                        }
                    }
                    None if character == PADDING && count > 0 && pending_bits < bits => {
                        is_padded = true
                    }
                    None if character == b'\n' || ignores_garbage && character != PADDING => {
                        return Ok(());
                    }
                    _ => return Err(invalid()),
                }
                count += 1;
                if count == group {
                    count = 0;
                    pending_bits = 0;
                    is_padded = false;
                }
                Ok(())
            });
            Stdout.write_all(&bytes).and(outcome)
        })?;
        if count > 0 { Err(invalid()) } else { Ok(()) }
    }
}
