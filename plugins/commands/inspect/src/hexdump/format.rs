//! The formats of `-e`, such as `16/1 "%02x " "\n"`.

use bstr::ByteSlice;

use super::conversion::{Conversion, Kind, number};

enum Piece {
    Text(u8),
    Conversion(Conversion),
}

/// `COUNT/SIZE "TEXT"`.
struct Unit {
    count: Option<usize>,
    pieces: Vec<Piece>,
}

/// Each format is applied to each block of the input, from the block's start.
pub(super) struct Format(Vec<Unit>);

impl Format {
    pub(super) fn parse(text: &[u8]) -> Option<Self> {
        let mut units = Vec::new();
        let mut rest = text.trim_ascii();
        while !rest.is_empty() {
            let (count, after_count) = number(rest);
            let (size, after_size) = match after_count.trim_ascii_start() {
                [b'/', text @ ..] => number(text.trim_ascii_start()),
                text => (None, text),
            };
            let (text, after) =
                after_size.trim_ascii_start().strip_prefix(b"\"")?.split_once_str("\"")?;
            let unit = Unit { count, pieces: parse_pieces(text, size)? };
            if size.is_some_and(|size| unit.size() > size) {
                return None;
            }
            units.push(unit);
            rest = after.trim_ascii_start();
        }
        Some(Self(units))
    }

    /// How many bytes it takes.
    pub(super) fn size(&self) -> usize {
        let sizes = self.0.iter().map(|unit| unit.size().saturating_mul(unit.count.unwrap_or(1)));
        sizes.fold(0, usize::saturating_add)
    }

    /// Repeats the last unit until the format takes a whole block, unless the unit has a count.
    pub(super) fn stretch(&mut self, block: usize) {
        let missing = block - self.size();
        if let Some(last) = self.0.last_mut().filter(|last| last.count.is_none()) {
            last.count = missing.checked_div(last.size()).map(|more| more + 1);
        }
    }

    pub(super) fn print(&self, block: &[u8], offset: u64, out: &mut Vec<u8>) {
        let mut used = 0;
        for unit in self.0.iter().take_while(|unit| !unit.is_final()) {
            let count = unit.count.unwrap_or(1);
            for _ in 0..count {
                unit.print(block, &mut used, offset, out);
            }
            // The last repetition loses the space that separates it from the next.
            if count > 1 && matches!(unit.pieces.last(), Some(Piece::Text(b' ' | b'\t' | b'\n'))) {
                out.pop();
            }
        }
    }

    /// Prints the unit that has `%_A`, and returns whether there is one.
    pub(super) fn print_final(&self, offset: u64, out: &mut Vec<u8>) -> bool {
        let unit = self.0.iter().rfind(|unit| unit.is_final());
        unit.inspect(|unit| unit.print(&[], &mut 0, offset, out)).is_some()
    }
}

impl Unit {
    fn conversions(&self) -> impl Iterator<Item = &Conversion> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Conversion(conversion) => Some(conversion),
            Piece::Text(_) => None,
        })
    }

    fn size(&self) -> usize {
        self.conversions().map(|conversion| conversion.size).sum()
    }

    fn is_final(&self) -> bool {
        self.conversions().any(|conversion| matches!(conversion.kind, Kind::FinalOffset(_)))
    }

    fn print(&self, block: &[u8], used: &mut usize, offset: u64, out: &mut Vec<u8>) {
        for piece in &self.pieces {
            match piece {
                Piece::Text(byte) => out.push(*byte),
                Piece::Conversion(conversion) => {
                    let bytes = block.get(*used..).filter(|bytes| !bytes.is_empty());
                    conversion.print(bytes, offset + *used as u64, out);
                    *used += conversion.size;
                }
            }
        }
    }
}

fn parse_pieces(mut text: &[u8], size: Option<usize>) -> Option<Vec<Piece>> {
    let mut pieces = Vec::new();
    loop {
        let (piece, rest) = match text {
            [] => return Some(pieces),
            [b'%', rest @ ..] => {
                let (conversion, rest) = Conversion::parse(rest, size)?;
                (Piece::Conversion(conversion), rest)
            }
            [b'\\', letter, rest @ ..] => {
                let control = b"abtnvfr".find_byte(*letter).map(|index| 7 + index as u8);
                (Piece::Text(control.unwrap_or(*letter)), rest)
            }
            [byte, rest @ ..] => (Piece::Text(*byte), rest),
        };
        pieces.push(piece);
        text = rest;
    }
}
