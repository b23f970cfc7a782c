//! `tac`.

use std::{
    ffi::OsStr,
    io::{self, Write},
    ops::Range,
};

use lexopt::{Parser, prelude::*};
use memchr::memmem::FinderRev;
use toolcell_command::{
    BUFFER, Input, Result, Stdout,
    arguments::or_stdin,
    report::{Context, for_each, print},
    stream::{copy, copy_all, read_backwards, unread_range},
};
use toolcell_os::Descriptor;

use super::scratch::{ScratchFile, with_cleanup};
use crate::util::paths::temporary_directory;

const HELP: &str = "\
Usage: tac [OPTION]... [FILE]...

Prints the lines of each file, the last one first.

  -s, --separator TEXT  records end with TEXT, not with a newline
  -b, --before          they start with it";

/// More of a pipe than this goes to a scratch file.
const MEMORY: u64 = 8 << 20;

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut separator = b"\n".to_vec();
    let mut is_before = false;
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('s') | Long("separator") => separator = parser.value()?.into_encoded_bytes(),
            Short('b') | Long("before") => is_before = true,
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    if separator.is_empty() {
        separator.push(0);
    }
    let tac = Tac { separator: FinderRev::new(&separator), is_before };
    for_each(or_stdin(names), |name| tac.print_file(&name))
}

struct Tac<'a> {
    separator: FinderRev<'a>,
    is_before: bool,
}

impl Tac<'_> {
    fn print_file(&self, name: &OsStr) -> Result<()> {
        let mut input = Input::open(name).cannot("open", name)?;
        if let Some(range) = unread_range(input.descriptor())? {
            return self.print(input.descriptor(), range, Vec::new()).about(name);
        }
        let mut start = Vec::new();
        copy(&mut input, &mut start, MEMORY).about(name)?;
        if (start.len() as u64) < MEMORY {
            return self.print(input.descriptor(), 0..0, start).about(name);
        }
        with_cleanup(|| {
            let scratch = ScratchFile::new(&temporary_directory(), |file| {
                file.write_all(&start)?;
                copy_all(&mut input, file).about(name)
            })?;
            let input = scratch.open()?;
            let file = input.descriptor();
            Ok(self.print(file, 0..file.metadata()?.size, Vec::new())?)
        })
    }

    /// Prints the records of the input, which is the `unread` part of `file` and then `text`.
    fn print(
        &self,
        file: &Descriptor,
        mut unread: Range<u64>,
        mut text: Vec<u8>,
    ) -> io::Result<()> {
        let length = self.separator.needle().len();
        // How much of the end of `text` is a separator that has been found already.
        let mut searched = 0;
        loop {
            while let Some(at) = self.separator.rfind(&text[..text.len() - searched]) {
                searched = if self.is_before { 0 } else { length };
                Stdout.write_all(&text[at + searched..])?;
                text.truncate(at + searched);
            }
            if unread.is_empty() {
                return Stdout.write_all(&text);
            }
            read_backwards(file, &mut unread, text.len().max(BUFFER), &mut text)?;
        }
    }
}
