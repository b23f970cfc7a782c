//! `base64`, `base32` and `basenc`.

use std::io::{self, Read, Write};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Input, Result, Stdout,
    arguments::{number, one_or_stdin},
    fail,
    report::{Context, print},
    stream::{for_each_buffer, write_line},
};

const HELP: &str = "\
Usage: base64|base32|basenc [OPTION]... [FILE]

Encodes a file as text.

  -d, --decode          decode it
  -i, --ignore-garbage  and pass over what is not of the alphabet
  -w, --wrap N          end a line after N characters, and not 76; 0 is never

basenc needs one of --base64, --base64url, --base32, --base32hex, --base16, --base2msbf and --base2lsbf.";

/// It is a multiple of the bytes in a group, for every encoding.
const BLOCK: u64 = 15 << 12;
const PADDING: u8 = b'=';

#[derive(Clone, Copy)]
pub(crate) struct Encoding {
    alphabet: &'static [u8],
    /// Whether the lowest bit of each byte comes first.
    is_reversed: bool,
}

pub(crate) const BASE64: Encoding =
    Encoding::new(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/");
const BASE64_URL: Encoding =
    Encoding::new(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_");
pub(crate) const BASE32: Encoding = Encoding::new(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567");
const BASE32_HEX: Encoding = Encoding::new(b"0123456789ABCDEFGHIJKLMNOPQRSTUV");
const BASE16: Encoding = Encoding::new(b"0123456789ABCDEF");
const BASE2: Encoding = Encoding::new(b"01");

/// `basenc` has no encoding until an option names one.
pub(crate) fn main(mut parser: Parser, mut encoding: Option<Encoding>) -> Result<u8> {
    let is_basenc = encoding.is_none();
    let mut decodes = false;
    let mut ignores_garbage = false;
    let mut width = 76;
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('d') | Long("decode") => decodes = true,
            Short('i') | Long("ignore-garbage") => ignores_garbage = true,
            Short('w') | Long("wrap") => width = number(&mut parser)?,
            Long("base64") if is_basenc => encoding = Some(BASE64),
            Long("base64url") if is_basenc => encoding = Some(BASE64_URL),
            Long("base32") if is_basenc => encoding = Some(BASE32),
            Long("base32hex") if is_basenc => encoding = Some(BASE32_HEX),
            Long("base16") if is_basenc => encoding = Some(BASE16),
            Long("base2msbf") if is_basenc => encoding = Some(BASE2),
            Long("base2lsbf") if is_basenc => {
                encoding = Some(Encoding { is_reversed: true, ..BASE2 })
            }
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    let Some(encoding) = encoding else { fail!("missing encoding type") };
    let name = one_or_stdin(names)?;
    let input = Input::open(&name).about(&name)?;
    if decodes {
        encoding.decode(input, ignores_garbage)?;
    } else {
        encoding.encode(input, width).about(&name)?;
    }
    Ok(0)
}

impl Encoding {
    const fn new(alphabet: &'static [u8]) -> Self {
        Self { alphabet, is_reversed: false }
    }

    /// How many bits a character stands for.
    fn bits(self) -> u32 {
        self.alphabet.len().ilog2()
    }

    /// The fewest characters that stand for whole bytes.
    fn group(self) -> usize {
        8 >> self.bits().trailing_zeros()
    }

    fn in_order(self, byte: u8) -> u8 {
        if self.is_reversed { byte.reverse_bits() } else { byte }
    }

    fn encode(self, mut input: Input, width: usize) -> io::Result<()> {
        let mut block = Vec::new();
        let mut text = Vec::new();
        while input.by_ref().take(BLOCK).read_to_end(&mut block)? > 0 {
            self.encode_block(&block, &mut text);
            block.clear();
            if width == 0 {
                Stdout.write_all(text.drain(..).as_slice())?;
                continue;
            }
            for line in text.drain(..text.len() / width * width).as_slice().chunks(width) {
                write_line(&mut Stdout, line, b'\n')?;
            }
        }
        if !text.is_empty() {
            text.push(b'\n');
        }
        Stdout.write_all(&text)
    }

    fn encode_block(self, block: &[u8], text: &mut Vec<u8>) {
        let start = text.len();
        let bits = self.bits();
        let character = |value: u32| self.alphabet[value as usize & (self.alphabet.len() - 1)];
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
    fn decode(self, mut input: Input, ignores_garbage: bool) -> io::Result<()> {
        let invalid = || io::Error::other("invalid input");
        let mut values = [None; 256];
        for (value, character) in (0_u8..).zip(self.alphabet) {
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
