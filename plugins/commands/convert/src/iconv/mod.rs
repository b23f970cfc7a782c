//! `iconv`, as that of the GNU C library behaves.

mod charset;
mod transliterate;

use std::{
    ffi::OsString,
    io::{BufRead, Write},
    path::Path,
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{Error, Input, Result, Stdout, TemporaryFile, warn};
use toolcell_os::{self as os, Descriptor, FileKind, Open};

use self::{
    charset::{Charset, Decoded},
    transliterate::transliterate,
};

const HELP: &str = "\
Usage: iconv [OPTION]... [FILE]...

Converts text from one encoding to another. Both are UTF-8 unless they are named.
  -f, --from-code=NAME   the encoding of the input
  -t, --to-code=NAME     that of the output. After NAME, //TRANSLIT replaces the characters that it
                         lacks, and //IGNORE drops them but still exits with 1
  -c                     drop what can't be converted
  -o, --output=FILE      write to FILE
  -l, --list             list the encodings
";

const BAD_USAGE: u8 = 64;

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut from = String::new();
    let mut to = String::new();
    let mut drop_silently = false;
    let mut output = None;
    let mut files = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('f') | Long("from-code") => from = parser.value()?.string()?,
            Short('t') | Long("to-code") => to = parser.value()?.string()?,
            Short('c') => drop_silently = true,
            Short('o') | Long("output") => {
                output = Some(parser.value()?).filter(|path| path != "-")
            }
            Short('l') | Long("list") => {
                charset::names().try_for_each(|name| writeln!(Stdout, "{name}//"))?;
                return Ok(0);
            }
            Long("help") => return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?),
            Value(file) => files.push(file),
            other => return Err(Error::from(other.unexpected()).with_code(BAD_USAGE)),
        }
    }
    if files.is_empty() {
        files.push("-".into());
    }
    let has_suffix =
        |suffix: &str| to.split(['/', ',']).any(|part| part.eq_ignore_ascii_case(suffix));
    let mut converter = Converter {
        from: &from,
        to: charset(&to)?,
        transliterates: has_suffix("TRANSLIT"),
        drops: drop_silently || has_suffix("IGNORE"),
        has_dropped: false,
    };
    charset(&from)?;
    let code = match output {
        Some(path) => converter.convert_to_file(&files, path.as_ref())?,
        None => converter.convert_all(&files, &mut Stdout)?,
    };
    if converter.has_dropped && !drop_silently {
        return Err(Error::new("illegal input sequences have been dropped"));
    }
    Ok(code)
}

fn charset(name: &str) -> Result<Charset> {
    Charset::named(name.split('/').next().unwrap_or(name)).ok_or_else(|| {
        Error::new(format_args!(
            "the encoding {name} is not supported here; -l lists those that are"
        ))
    })
}

struct Converter<'a> {
    from: &'a str,
    to: Charset,
    transliterates: bool,
    drops: bool,
    has_dropped: bool,
}

impl Converter<'_> {
    /// A file that exists may be one of the inputs, so it is replaced only after a success.
    fn convert_to_file(&mut self, files: &[OsString], path: &Path) -> Result<u8> {
        let failed =
            |error| Error::io(format_args!("cannot open output file {}", path.display()), &error);
        let Some(existing) = os::metadata(path).ok().filter(|found| found.kind == FileKind::File)
        else {
            return self
                .convert_all(files, &mut Descriptor::open(path, Open::write()).map_err(failed)?);
        };
        let path = os::canonicalize(path).map_err(failed)?;
        let (temporary, mut file) = TemporaryFile::beside(&path).map_err(failed)?;
        let code = self.convert_all(files, &mut file)?;
        file.flush()?;
        drop(file);
        if code == 0 {
            os::set_mode(temporary.path(), existing.mode)?;
            temporary.rename(&path)?;
        }
        Ok(code)
    }

    fn convert_all(&mut self, files: &[OsString], out: &mut dyn Write) -> Result<u8> {
        let mut code = 0;
        for file in files {
            match Input::open(file) {
                Ok(input) => self.convert(input, out)?,
                Err(error) => {
                    warn(Error::io(
                        format_args!("cannot open input file `{}'", file.display()),
                        &error,
                    ));
                    code = 1;
                }
            }
        }
        Ok(code)
    }

    fn convert(&mut self, mut input: Input, out: &mut dyn Write) -> Result<()> {
        let mut from = charset(self.from)?;
        let mut pending = Vec::new();
        let mut converted = Vec::new();
        let mut position = 0;
        loop {
            let bytes = input.fill_buf()?;
            let count = bytes.len();
            pending.extend_from_slice(bytes);
            input.consume(count);
            let used = self.convert_bytes(&mut from, &pending, &mut converted);
            out.write_all(&converted)?;
            converted.clear();
            let used = used.map_err(|stop| match stop {
                Stop::IllegalAt(index) => Error::new(format_args!(
                    "illegal input sequence at position {}",
                    position + index as u64
                )),
                Stop::NoStandIn(character) => {
                    Error::new(format_args!("transliterating {character} is not supported here"))
                }
            })?;
            pending.drain(..used);
            position += used as u64;
            match (count, pending.len()) {
                (0, 0) => return Ok(()),
                (0, _) => {
                    return Err(Error::new(
                        "incomplete character or shift sequence at end of buffer",
                    ));
                }
                _ => {}
            }
        }
    }

    /// Returns how many bytes make whole characters.
    fn convert_bytes(
        &mut self,
        from: &mut Charset,
        bytes: &[u8],
        out: &mut Vec<u8>,
    ) -> Result<usize, Stop> {
        let keeps_ascii = from.extends_ascii() && self.to.extends_ascii();
        let mut used = 0;
        while let rest @ [first, ..] = &bytes[used..] {
            if keeps_ascii && first.is_ascii() {
                let length = encoding_rs::Encoding::ascii_valid_up_to(rest);
                out.extend_from_slice(&rest[..length]);
                used += length;
                continue;
            }
            let (is_converted, length) = match from.decode(rest) {
                Decoded::Character(character, length) => (self.encode(character, out)?, length),
                Decoded::Mark(length) => (true, length),
                Decoded::Invalid(length) => (false, length),
                Decoded::Incomplete => break,
            };
            if !is_converted && !self.drops {
                return Err(Stop::IllegalAt(used));
            }
            self.has_dropped |= !is_converted;
            used += length;
        }
        Ok(used)
    }

    /// Returns whether the character could be converted.
    fn encode(&mut self, character: char, out: &mut Vec<u8>) -> Result<bool, Stop> {
        if self.to.encode(character, out) {
            return Ok(true);
        }
        if !self.transliterates {
            return Ok(false);
        }
        let is_for_ascii = !self.to.encode('°', &mut Vec::new());
        let stand_in = transliterate(character, is_for_ascii).ok_or(Stop::NoStandIn(character))?;
        Ok(stand_in.chars().all(|part| self.to.encode(part, out)))
    }
}

/// Why a conversion has stopped.
enum Stop {
    IllegalAt(usize),
    NoStandIn(char),
}
