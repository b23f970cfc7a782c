//! ZeroMQ's Z85, in which five characters stand for four bytes.

use std::io::{self, Write};

use toolcell_command::{Input, Stdout, stream::for_each_buffer};

const ALPHABET: &[u8; 85] =
    b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

pub(super) fn encode_block(block: &[u8], text: &mut Vec<u8>) -> io::Result<()> {
    let (groups, []) = block.as_chunks() else {
        return Err(io::Error::other("invalid input (length must be a multiple of 4)"));
    };
    for group in groups {
        let value = u32::from_be_bytes(*group);
        text.extend((0..5).rev().map(|place| ALPHABET[(value / 85_u32.pow(place) % 85) as usize]));
    }
    Ok(())
}

pub(super) fn decode(mut input: Input, ignores_garbage: bool) -> io::Result<()> {
    let invalid = || io::Error::other("invalid input");
    let mut value = 0;
    let mut count = 0;
    for_each_buffer(&mut input, |buffer| {
        for character in buffer {
            match ALPHABET.iter().position(|known| known == character) {
                Some(digit) => value = value * 85 + digit as u64,
                None if *character == b'\n' || ignores_garbage => continue,
                None => return Err(invalid()),
            }
            count += 1;
            if count == 5 {
                Stdout.write_all(&u32::try_from(value).map_err(|_| invalid())?.to_be_bytes())?;
                value = 0;
                count = 0;
            }
        }
        Ok(())
    })?;
    if count > 0 { Err(invalid()) } else { Ok(()) }
}
