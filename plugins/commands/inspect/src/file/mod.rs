//! `file`, for the common kinds of files. Any other kind is called text or data.

mod binary;
mod kind;
mod language;
mod media;
mod text;

use std::{
    ffi::{OsStr, OsString},
    io::{self, Read, Write},
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{Error, Input, Result, Stdout, fs};
use toolcell_os::{self as os, FileKind};

use self::{kind::Kind, text::Text};

const HELP: &str = "\
Usage: file [OPTION]... FILE...

Says what each FILE holds. It knows encodings, line endings, scripts, and common formats of data,
images and archives. Any other file is called text or data.
  -b, --brief           print no names
  -i, --mime            print the MIME type (--mime-type) and the encoding (--mime-encoding)
  -L, --dereference     follow symlinks; -h (--no-dereference) does not, as by default
  -N, --no-pad          do not line the descriptions up
  -E                    exit with 1 if a file can't be read
";

/// Only this many bytes at the start of a file are read.
const EXAMINED: u64 = 7 << 20;

const BINARY: &str = "binary";
const OCTETS: &str = "application/octet-stream";

#[derive(Default)]
struct Options {
    brief: bool,
    mime_type: bool,
    mime_encoding: bool,
    dereference: bool,
    no_pad: bool,
    strict: bool,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut options = Options::default();
    let mut files: Vec<OsString> = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('b') | Long("brief") => options.brief = true,
            Short('i') | Long("mime") => {
                options.mime_type = true;
                options.mime_encoding = true;
            }
            Long("mime-type") => options.mime_type = true,
            Long("mime-encoding") => options.mime_encoding = true,
            Short('L') | Long("dereference") => options.dereference = true,
            Short('h') | Long("no-dereference") => options.dereference = false,
            Short('N') | Long("no-pad") => options.no_pad = true,
            Short('E') => options.strict = true,
            Long("help") => return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?),
            Value(file) => files.push(file),
            other => return Err(other.unexpected().into()),
        }
    }
    let widths = files.iter().map(|file| printable(file).chars().count());
    let width = widths.max().ok_or_else(|| Error::new("missing operand"))?;
    let width = if options.no_pad { 0 } else { width + 1 };

    let mut code = 0;
    for file in &files {
        let name = printable(file);
        if !options.brief {
            write!(
                Stdout,
                "{:width$} ",
                format!("{}:", if name == "-" { "/dev/stdin" } else { &name })
            )?;
        }
        let answer = match identify(file, options.dereference) {
            Ok((kind, charset)) => match (options.mime_type, options.mime_encoding) {
                (true, true) => format!("{}; charset={charset}", kind.mime),
                (true, false) => kind.mime.into(),
                (false, true) => charset.into(),
                (false, false) => kind.description,
            },
            Err(error) if options.strict => {
                code = 1;
                format!("ERROR: cannot stat `{name}' ({})", os::describe(&error))
            }
            Err(error) => format!("cannot open `{name}' ({})", os::describe(&error)),
        };
        writeln!(Stdout, "{answer}")?;
    }
    Ok(code)
}

/// A name with octal escapes for the bytes that are not UTF-8.
fn printable(name: &OsStr) -> String {
    let mut text = String::new();
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("\\{byte:03o}")));
    }
    text
}

/// Returns the kind of a file, and the name of its encoding.
fn identify(path: &OsStr, dereference: bool) -> io::Result<(Kind, &'static str)> {
    let found = if path == "-" {
        FileKind::File
    } else if dereference {
        os::metadata(path)?.kind
    } else {
        os::symlink_metadata(path)?.kind
    };
    let kind = match found {
        FileKind::Directory => Kind::new("directory", "inode/directory"),
        FileKind::Pipe => Kind::new("fifo (named pipe)", "inode/fifo"),
        FileKind::Device => Kind::new("character special", "inode/chardevice"),
        FileKind::Symlink => {
            let state = if os::metadata(path).is_ok() { "" } else { "broken " };
            let target = fs::read_link(path)?;
            Kind::new(
                format!("{state}symbolic link to {}", printable(target.as_os_str())),
                "inode/symlink",
            )
        }
        FileKind::File => {
            let mut bytes = Vec::new();
            Input::open(path)?.take(EXAMINED).read_to_end(&mut bytes)?;
            return Ok(identify_content(&bytes));
        }
    };
    Ok((kind, BINARY))
}

fn identify_content(bytes: &[u8]) -> (Kind, &'static str) {
    match bytes.len() {
        0 => return (Kind::new("empty", "inode/x-empty"), BINARY),
        1 => return (Kind::new("very short file (no magic)", OCTETS), BINARY),
        _ => {}
    }
    let text = Text::decode(bytes);
    let kind = binary::identify(bytes, (bytes.len() as u64) < EXAMINED)
        .or_else(|| media::identify(bytes))
        .or_else(|| Some(language::identify(text.as_ref()?, bytes)))
        .unwrap_or_else(|| Kind::new("data", OCTETS));
    (kind, text.map_or(BINARY, |text| text.charset))
}
