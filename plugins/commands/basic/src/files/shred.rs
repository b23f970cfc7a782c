//! `shred`.

use std::io::Seek;

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Input, Result,
    arguments::{invalid, number, optional_text, require, size},
    fail, fs,
    report::{Context, for_each, print, quote},
    stream::copy,
    warn,
};
use toolcell_os::{self as os, Descriptor, Open};

use crate::util::size::BLOCK;

const HELP: &str = "\
Usage: shred [OPTION]... FILE...

Overwrites each file with random bytes. Earlier revisions of a sandbox keep what it held.

  -n, --iterations N  overwrite it N times, and not 3
  -z, --zero          and then with zeros
  -s, --size N        only N bytes
  -x, --exact         don't round its size up to a block
  -u, --remove        remove it afterwards
      --random-source DEVICE  /dev/urandom or /dev/zero
  -f, --force         make it writable first
  -v, --verbose       name each pass";

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut passes: u16 = 3;
    let mut random = "/dev/urandom";
    let mut ends_with_zeros = false;
    let mut length = None;
    let mut block = BLOCK;
    let mut removes = false;
    let mut is_forced = false;
    let mut is_verbose = false;
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('n') | Long("iterations") => passes = number(&mut parser)?,
            Short('z') | Long("zero") => ends_with_zeros = true,
            Short('s') | Long("size") => length = Some(size(&mut parser)?),
            Short('x') | Long("exact") => block = 1,
            Short('u') => removes = true,
            Long("remove") => match optional_text(&mut parser)?.as_deref() {
                None | Some("unlink" | "wipe" | "wipesync") => removes = true,
                Some(other) => return Err(invalid("way to remove", other)),
            },
            Short('f') | Long("force") => is_forced = true,
            Short('v') | Long("verbose") => is_verbose = true,
            Long("random-source") => {
                let name = parser.value()?;
                let device =
                    ["/dev/urandom", "/dev/zero"].into_iter().find(|device| name == *device);
                random = device.ok_or_else(|| invalid("or unsupported random source", name))?;
            }
            Long("help") => return print(HELP),
            Value(name) if name == "-" => fail!("shredding stdout is not supported here"),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    require(&names)?;
    let mut sources = vec![random; passes.into()];
    sources.extend(ends_with_zeros.then_some("/dev/zero"));
    for_each(names, |name| {
        let found = os::metadata(&name).about(&name)?;
        if is_forced && found.mode & 0o200 == 0 {
            os::set_mode(&name, 0o200).about(&name)?;
        }
        let how = Open { write: true, ..Open::default() };
        let mut file = Descriptor::open(&name, how).cannot("open", &name)?;
        let length = length.unwrap_or(found.size.next_multiple_of(block));
        for (index, source) in sources.iter().enumerate() {
            if is_verbose {
                warn(format_args!("{}: pass {}/{}", quote(&name), index + 1, sources.len()));
            }
            file.rewind().about(&name)?;
            copy(&mut Input::open(source)?, &mut file, length).about(&name)?;
        }
        if removes {
            fs::remove_file(&name).cannot("remove", &name)?;
        }
        Ok(())
    })
}
