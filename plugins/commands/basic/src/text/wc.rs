//! `wc`.

use std::{
    ffi::{OsStr, OsString},
    io::{self, Read, Seek, SeekFrom, Write},
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    BUFFER, Input, Result, Stdout,
    arguments::or_stdin,
    fail, inherited,
    report::{Context, Failures, print, quote},
    stream::{for_each_line, unread_range},
};
use toolcell_os::{self as os, Descriptor, FileKind, Open};
use unicode_width::UnicodeWidthChar;

const HELP: &str = "\
Usage: wc [OPTION]... [FILE]...

Counts lines (-l), words (-w), characters (-m) and bytes (-c), and finds the widest line (-L).
Without an option it is -lwc. --files0-from FILE takes the names from FILE, each ended by NUL.";

/// The columns, in the order in which they are printed.
const LINES: usize = 0;
const WORDS: usize = 1;
const CHARACTERS: usize = 2;
const BYTES: usize = 3;
const WIDEST: usize = 4;

/// The buffer starts small, since clearing a large one would be most of `echo hi | wc -c`.
const FIRST_BUFFER: usize = 1 << 10;

type Counts = [u64; 5];

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut columns = Vec::new();
    let mut names = Vec::new();
    let mut list = None;
    while let Some(argument) = parser.next()? {
        match argument {
            Short('l') | Long("lines") => columns.push(LINES),
            Short('w') | Long("words") => columns.push(WORDS),
            Short('m') | Long("chars") => columns.push(CHARACTERS),
            Short('c') | Long("bytes") => columns.push(BYTES),
            Short('L') | Long("max-line-length") => columns.push(WIDEST),
            Long("files0-from") => list = Some(parser.value()?),
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    if columns.is_empty() {
        columns = vec![LINES, WORDS, BYTES];
    }
    columns.sort_unstable();
    columns.dedup();

    let is_named = !names.is_empty() || list.is_some();
    let names = match &list {
        Some(_) if !names.is_empty() => {
            fail!("file operands cannot be combined with --files0-from")
        }
        Some(list) => read_names(list).cannot("read", list)?,
        None => or_stdin(names),
    };
    let is_one_number = columns.len() == 1 && names.len() == 1;
    let is_streamed = list.is_some_and(|list| regular_size(&list).is_ok_and(|size| size.is_none()));
    let width = if is_one_number || is_streamed { 1 } else { column_width(&names) };
    let print_row = |counts: &Counts, name: &OsStr| {
        let numbers = columns.iter().map(|&column| format!("{:width$}", counts[column]));
        let mut row = numbers.collect::<Vec<_>>().join(" ").into_bytes();
        if is_named {
            row.push(b' ');
            row.extend(on_one_line(name));
        }
        row.push(b'\n');
        Stdout.write_all(&row)
    };

    let mut total = Counts::default();
    let mut failures = Failures::default();
    for name in &names {
        let Some(file) = failures.check(open(name).about(name)) else { continue };
        let mut counter = Counter::default();
        failures.check(counter.read(&file, &columns).about(name));
        print_row(&counter.counts, name)?;
        for column in [LINES, WORDS, CHARACTERS, BYTES] {
            total[column] += counter.counts[column];
        }
        total[WIDEST] = total[WIDEST].max(counter.counts[WIDEST]);
    }
    if names.len() > 1 {
        print_row(&total, "total".as_ref())?;
    }
    Ok(failures.exit_code())
}

/// A name with a newline is quoted for a shell.
fn on_one_line(name: &OsStr) -> Vec<u8> {
    let bytes = name.as_encoded_bytes();
    if !bytes.contains(&b'\n') {
        return bytes.into();
    }
    let lines =
        bytes.split(|byte| *byte == b'\n').map(|line| quote(&os::os_string(line)).to_string());
    lines.collect::<Vec<_>>().join(r"$'\n'").into()
}

fn open(name: &OsStr) -> io::Result<Descriptor> {
    if name == "-" { inherited(0) } else { Descriptor::open(name, Open::read()) }
}

fn read_names(list: &OsStr) -> io::Result<Vec<OsString>> {
    let mut names = Vec::new();
    for_each_line(&mut Input::open(list)?, 0, |name| {
        names.push(os::os_string(name.strip_suffix(b"\0").unwrap_or(name)));
        Ok(())
    })?;
    Ok(names)
}

fn regular_size(name: &OsStr) -> io::Result<Option<u64>> {
    let found = if name == "-" { inherited(0)?.metadata()? } else { os::metadata(name)? };
    Ok((found.kind == FileKind::File).then_some(found.size))
}

/// Wide enough for the sum of the files' sizes, and at least 7 if one has no known size.
fn column_width(names: &[OsString]) -> usize {
    let sizes: Vec<_> = names.iter().filter_map(|name| regular_size(name).ok()).collect();
    let least = if sizes.contains(&None) { 7 } else { 1 };
    sizes.iter().flatten().sum::<u64>().to_string().len().max(least)
}

#[derive(Default)]
struct Counter {
    counts: Counts,
    is_in_word: bool,
    column: u64,
}

impl Counter {
    fn read(&mut self, mut file: &Descriptor, columns: &[usize]) -> io::Result<()> {
        if columns == [BYTES]
            && let Some(range) = unread_range(file)?
        {
            self.counts[BYTES] = range.end - range.start;
            file.seek(SeekFrom::Start(range.end))?;
        }
        let decodes = columns.iter().any(|column| ![LINES, BYTES].contains(column));
        let is_utf8 = decodes && !os::is_c_locale("LC_CTYPE");
        let measures = columns.contains(&WIDEST);

        let mut buffer = vec![0; FIRST_BUFFER];
        // The bytes at the start of the buffer that may be the first part of a character.
        let mut kept = 0;
        loop {
            let end = kept + file.read(&mut buffer[kept..])?;
            if end == kept {
                return Ok(());
            }
            self.counts[BYTES] += (end - kept) as u64;
            self.counts[LINES] += memchr::memchr_iter(b'\n', &buffer[kept..end]).count() as u64;
            if is_utf8 && !buffer[..end].is_ascii() {
                for chunk in buffer[..end].utf8_chunks() {
                    chunk.valid().chars().for_each(|character| self.add(character));
                    kept = chunk.invalid().len();
                }
                buffer.copy_within(end - kept..end, 0);
            } else if measures {
                let characters = buffer[..end].iter().map(|&byte| char::from(byte.min(0x7F)));
                characters.for_each(|character| self.add(character));
            } else if decodes {
                self.add_bytes(&buffer[..end]);
            }
            if end == buffer.len() {
                buffer.resize(BUFFER, 0);
            }
        }
    }

    /// As [`Self::add`] for each byte, without the widths, and without branches.
    fn add_bytes(&mut self, bytes: &[u8]) {
        let mut words = 0_u32;
        let mut is_in_word = self.is_in_word;
        for byte in bytes {
            let is_visible = byte.is_ascii_graphic();
            let is_space = (*byte == b' ') | (b'\t'..=b'\r').contains(byte);
            words += u32::from(is_visible & !is_in_word);
            is_in_word = is_visible | is_in_word & !is_space;
        }
        self.is_in_word = is_in_word;
        self.counts[WORDS] += u64::from(words);
        self.counts[CHARACTERS] += bytes.len() as u64;
    }

    /// A control character neither starts a word nor ends one.
    fn add(&mut self, character: char) {
        self.counts[CHARACTERS] += 1;
        self.column = match character {
            '\n' | '\r' | '\x0C' => 0,
            '\t' => (self.column + 1).next_multiple_of(8),
            _ => self.column + character.width().unwrap_or(0) as u64,
        };
        self.counts[WIDEST] = self.counts[WIDEST].max(self.column);
        if character.is_whitespace() {
            self.is_in_word = false;
        } else if !character.is_control() && !self.is_in_word {
            self.is_in_word = true;
            self.counts[WORDS] += 1;
        }
    }
}
