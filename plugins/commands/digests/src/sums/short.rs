//! The checksums of 16 and 32 bits, which `sum` and `cksum` print in decimal.

use std::{
    array,
    ffi::OsString,
    io::{self, Write},
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Input, Result, Stdout,
    arguments::or_stdin,
    report::{Context, for_each, print},
    stream::for_each_buffer,
};

const HELP: &str = "\
Usage: sum [OPTION]... [FILE]...

Prints a checksum of 16 bits and the number of blocks.

  -r          as BSD does, with blocks of 1 KiB; this is the default
  -s, --sysv  as System V does, with blocks of 512 bytes";

const POLYNOMIAL: u32 = 0x04C1_1DB7;

#[derive(Clone, Copy)]
pub(super) enum Checksum {
    Bsd,
    SystemV,
    Crc,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut checksum = Checksum::Bsd;
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('r') => checksum = Checksum::Bsd,
            Short('s') | Long("sysv") => checksum = Checksum::SystemV,
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    checksum.print(names, b'\n')
}

impl Checksum {
    pub(super) fn print(self, names: Vec<OsString>, terminator: u8) -> Result<u8> {
        let shows_names = !names.is_empty();
        for_each(or_stdin(names), |name| {
            let mut line = Input::open(&name)
                .and_then(|input| self.describe(input))
                .about(&name)?
                .into_bytes();
            if shows_names {
                line.push(b' ');
                line.extend_from_slice(name.as_encoded_bytes());
            }
            line.push(terminator);
            Ok(Stdout.write_all(&line)?)
        })
    }

    fn describe(self, input: Input) -> io::Result<String> {
        Ok(match self {
            Self::Bsd => {
                let (sum, size) =
                    fold(input, |sum: u16, byte| sum.rotate_right(1).wrapping_add(byte.into()))?;
                format!("{sum:05} {:5}", size.div_ceil(1024))
            }
            Self::SystemV => {
                let (sum, size) = fold(input, |sum: u32, byte| sum.wrapping_add(byte.into()))?;
                let add_halves = |sum: u32| (sum & 0xFFFF) + (sum >> 16);
                format!("{} {}", add_halves(add_halves(sum)), size.div_ceil(512))
            }
            Self::Crc => {
                let shift = |crc: u32, _| (crc << 1) ^ ((crc >> 31) * POLYNOMIAL);
                let table: [u32; 256] =
                    array::from_fn(|byte| (0..8).fold((byte as u32) << 24, shift));
                let step =
                    |crc: u32, byte: u8| (crc << 8) ^ table[usize::from((crc >> 24) as u8 ^ byte)];
                let (crc, size) = fold(input, step)?;
                let size_bytes =
                    size.to_le_bytes().into_iter().take(8 - size.leading_zeros() as usize / 8);
                format!("{} {size}", !size_bytes.fold(crc, step))
            }
        })
    }
}

/// Returns the size of the input too.
fn fold<T: Copy + Default>(mut input: Input, step: impl Fn(T, u8) -> T) -> io::Result<(T, u64)> {
    let mut state = T::default();
    let mut size = 0;
    for_each_buffer(&mut input, |buffer| {
        state = buffer.iter().copied().fold(state, &step);
        size += buffer.len() as u64;
        Ok(())
    })?;
    Ok((state, size))
}
