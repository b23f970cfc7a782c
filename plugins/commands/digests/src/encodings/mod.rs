//! `base64`, `base32` and `basenc`.

mod alphabet;
mod z85;

use std::io::{self, Read, Write};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Input, Result, Stdout,
    arguments::{number, one_or_stdin},
    fail,
    report::{Context, print},
    stream::write_line,
};

use self::alphabet::Alphabet;

const HELP: &str = "\
Usage: base64|base32|basenc [OPTION]... [FILE]

Encodes a file as text.

  -d, --decode          decode it
  -i, --ignore-garbage  and pass over what is not of the alphabet
  -w, --wrap N          end a line after N characters, and not 76; 0 is never

basenc needs one of --base64, --base64url, --base32, --base32hex, --base16, --base2msbf,
--base2lsbf and --z85.";

/// It is a multiple of the bytes in a group, for every encoding.
const BLOCK: u64 = 15 << 12;

#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    Bits(Alphabet),
    Z85,
}

pub(crate) const BASE64: Encoding = Encoding::Bits(Alphabet::new(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
));
const BASE64_URL: Encoding = Encoding::Bits(Alphabet::new(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
));
pub(crate) const BASE32: Encoding =
    Encoding::Bits(Alphabet::new(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"));
const BASE32_HEX: Encoding = Encoding::Bits(Alphabet::new(b"0123456789ABCDEFGHIJKLMNOPQRSTUV"));
const BASE16: Encoding = Encoding::Bits(Alphabet::new(b"0123456789ABCDEF"));
const BASE2: Encoding = Encoding::Bits(Alphabet::new(b"01"));
const BASE2_REVERSED: Encoding = Encoding::Bits(Alphabet { characters: b"01", is_reversed: true });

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
            Long("base2lsbf") if is_basenc => encoding = Some(BASE2_REVERSED),
            Long("z85") if is_basenc => encoding = Some(Encoding::Z85),
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    let Some(encoding) = encoding else { fail!("missing encoding type") };
    let name = one_or_stdin(names)?;
    let input = Input::open(&name).about(&name)?;
    match encoding {
        _ if !decodes => encode(encoding, input, width).about(&name)?,
        Encoding::Bits(alphabet) => alphabet.decode(input, ignores_garbage)?,
        Encoding::Z85 => z85::decode(input, ignores_garbage)?,
    }
    Ok(0)
}

fn encode(encoding: Encoding, mut input: Input, width: usize) -> io::Result<()> {
    let mut block = Vec::new();
    let mut text = Vec::new();
    while input.by_ref().take(BLOCK).read_to_end(&mut block)? > 0 {
        match encoding {
            Encoding::Bits(alphabet) => alphabet.encode_block(&block, &mut text),
            Encoding::Z85 => z85::encode_block(&block, &mut text)?,
        }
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
