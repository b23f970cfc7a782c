//! `wc`, for UTF-8 text.

use std::io::{self, Read, Write};

use lexopt::prelude::*;
use unicode_width::UnicodeWidthChar;

use crate::{
    FileKind, Process, System,
    process::{Failure, warn},
    system::BUFFER,
};

const HELP: &str = "\
Usage: wc [OPTION]... [FILE]...

Counts lines (-l), words (-w), characters (-m) and bytes (-c), and finds the widest line (-L).
Without an option it is -lwc.
";

/// The columns, in the order in which they are printed.
const LINES: usize = 0;
const WORDS: usize = 1;
const CHARACTERS: usize = 2;
const BYTES: usize = 3;
const WIDEST: usize = 4;

/// Stdin is buffered already, and clearing a large buffer would slow `echo hi | wc -c`.
const STDIN_BUFFER: usize = 1 << 10;

type Counts = [u64; 5];

/// Runs `wc`, and returns its exit code.
pub fn wc(process: Process<'_>) -> u8 {
    process.run("wc", 1, run)
}

fn run(process: &mut Process<'_>) -> Result<u8, Failure> {
    let usage = |error| Failure::usage(1, error);
    let mut columns = Vec::new();
    let mut names = Vec::new();
    let mut parser = process.options();
    while let Some(argument) = parser.next().map_err(usage)? {
        match argument {
            Short('l') | Long("lines") => columns.push(LINES),
            Short('w') | Long("words") => columns.push(WORDS),
            Short('m') | Long("chars") => columns.push(CHARACTERS),
            Short('c') | Long("bytes") => columns.push(BYTES),
            Short('L') | Long("max-line-length") => columns.push(WIDEST),
            Long("help") => return Ok(process.stdout.write_all(HELP.as_bytes()).map(|()| 0)?),
            Value(name) => names.push(name.string().map_err(usage)?),
            other => return Err(usage(other.unexpected())),
        }
    }
    if columns.is_empty() {
        columns = vec![LINES, WORDS, BYTES];
    }
    columns.sort_unstable();
    columns.dedup();

    let is_named = !names.is_empty();
    if !is_named {
        names.push("-".into());
    }
    let is_one_number = columns.len() == 1 && names.len() == 1;
    let width = if is_one_number { 1 } else { column_width(&names, process.system) };
    let print = |stdout: &mut dyn Write, counts: &Counts, name: &str| {
        let numbers = columns.iter().map(|&column| format!("{:width$}", counts[column]));
        let words: Vec<String> = numbers.chain(is_named.then(|| name.into())).collect();
        writeln!(stdout, "{}", words.join(" "))
    };

    let decodes = columns.iter().any(|column| ![LINES, BYTES].contains(column));
    let mut total = Counts::default();
    let mut code = 0;
    for name in &names {
        let mut counter = Counter { decodes, ..Counter::default() };
        let outcome = if name == "-" {
            Ok(counter.read(process.stdin, STDIN_BUFFER))
        } else {
            process.system.open(name).map(|mut file| counter.read(&mut file, BUFFER))
        };
        if outcome.is_ok() {
            print(process.stdout, &counter.counts, name)?;
        }
        if let Err(error) = outcome.flatten() {
            warn(process.stderr, "wc", format!("{name}: {error}"));
            code = 1;
        }
        for column in [LINES, WORDS, CHARACTERS, BYTES] {
            total[column] += counter.counts[column];
        }
        total[WIDEST] = total[WIDEST].max(counter.counts[WIDEST]);
    }
    if names.len() > 1 {
        print(process.stdout, &total, "total")?;
    }
    Ok(code)
}

/// Wide enough for the sum of the files' sizes, and at least 7 if one has no known size.
fn column_width(names: &[String], system: &dyn System) -> usize {
    let mut least = 1;
    let mut bytes = 0;
    for name in names {
        match system.metadata(name) {
            _ if name == "-" => least = 7,
            Ok(found) if found.kind == FileKind::File => bytes += found.size,
            Ok(_) => least = 7,
            Err(_) => {}
        }
    }
    bytes.to_string().len().max(least)
}

#[derive(Default)]
struct Counter {
    counts: Counts,
    /// Whether more than lines and bytes is wanted.
    decodes: bool,
    in_word: bool,
    column: u64,
}

impl Counter {
    fn read(&mut self, reader: &mut dyn Read, buffer_size: usize) -> io::Result<()> {
        let mut buffer = vec![0; buffer_size];
        // The bytes at the start of the buffer that may be the first part of a character.
        let mut kept = 0;
        loop {
            let end = kept + reader.read(&mut buffer[kept..])?;
            if end == kept {
                return Ok(());
            }
            self.counts[BYTES] += (end - kept) as u64;
            self.counts[LINES] += memchr::memchr_iter(b'\n', &buffer[kept..end]).count() as u64;
            if self.decodes {
                for chunk in buffer[..end].utf8_chunks() {
                    chunk.valid().chars().for_each(|character| self.add(character));
                    kept = chunk.invalid().len();
                }
                buffer.copy_within(end - kept..end, 0);
            }
        }
    }

    fn add(&mut self, character: char) {
        self.counts[CHARACTERS] += 1;
        self.column = match character {
            '\n' | '\r' | '\x0C' => 0,
            '\t' => (self.column + 1).next_multiple_of(8),
            _ => self.column + character.width().unwrap_or(0) as u64,
        };
        self.counts[WIDEST] = self.counts[WIDEST].max(self.column);
        if character.is_whitespace() {
            self.in_word = false;
        } else if !character.is_control() && !self.in_word {
            self.in_word = true;
            self.counts[WORDS] += 1;
        }
    }
}
