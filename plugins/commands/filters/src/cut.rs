//! `cut`. As in coreutils 9.1, a character is a byte.

use std::io::{self, Read, Write};

use lexopt::{Parser, prelude::*};
use memchr::memchr_iter;
use toolcell_command::{
    Input, Result, Stdout,
    arguments::{or_stdin, text},
    fail,
    report::{Context, for_each, print},
    stream::for_each_line,
};

use crate::ranges::Ranges;

const HELP: &str = "\
Usage: cut OPTION... [FILE]...

Prints parts of each line. A LIST is such as 1,3-5,8-.

  -b, --bytes LIST             these bytes; -c is the same
  -f, --fields LIST            these fields
  -d, --delimiter BYTE         what separates fields, which is a tab
  -s, --only-delimited         leave out lines that have just one field
      --complement             print all the other parts
      --output-delimiter TEXT  put TEXT between the parts
  -z, --zero-terminated        lines end with NUL";

struct Cut {
    ranges: Ranges,
    /// There is none when bytes are cut.
    delimiter: Option<u8>,
    joiner: Vec<u8>,
    skips_undelimited: bool,
    terminator: u8,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut ranges = None;
    let mut cuts_fields = false;
    let mut delimiter = None;
    let mut joiner = None;
    let mut skips_undelimited = false;
    let mut is_complement = false;
    let mut terminator = b'\n';
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('b' | 'c' | 'f') | Long("bytes" | "characters" | "fields") => {
                cuts_fields = matches!(argument, Short('f') | Long("fields"));
                if ranges.replace(Ranges::parse(&text(&mut parser)?)?).is_some() {
                    fail!("only one list may be specified");
                }
            }
            Short('d') | Long("delimiter") => match parser.value()?.as_encoded_bytes() {
                [] => delimiter = Some(0),
                [byte] => delimiter = Some(*byte),
                _ => fail!("the delimiter must be a single character"),
            },
            Long("output-delimiter") => {
                let value = parser.value()?.into_encoded_bytes();
                joiner = Some(if value.is_empty() { vec![0] } else { value });
            }
            Short('s') | Long("only-delimited") => skips_undelimited = true,
            Long("complement") => is_complement = true,
            Short('z') | Long("zero-terminated") => terminator = 0,
            // It keeps a character whole, and no character here has several bytes.
            Short('n') => {}
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    let Some(ranges) = ranges else {
        fail!("you must specify a list of bytes, characters, or fields")
    };
    if cuts_fields {
        delimiter.get_or_insert(b'\t');
    } else if delimiter.is_some() || skips_undelimited {
        fail!("-d and -s apply only to fields");
    }
    let cut = Cut {
        ranges: if is_complement { ranges.complement() } else { ranges },
        delimiter,
        joiner: joiner.unwrap_or(delimiter.into_iter().collect()),
        skips_undelimited,
        terminator,
    };
    for_each(or_stdin(names), |name| {
        Input::open(&name).and_then(|input| cut.print(input)).about(&name)
    })
}

impl Cut {
    fn print(&self, mut input: Input) -> io::Result<()> {
        let mut output = Vec::new();
        let mut print_line = |line: &[u8]| {
            let line = line.strip_suffix(&[self.terminator]).unwrap_or(line);
            output.clear();
            match self.delimiter {
                Some(delimiter) => self.add_fields(line, delimiter, &mut output),
                None => self.add_bytes(line, &mut output),
            }
            Stdout.write_all(&output)
        };
        if self.delimiter != Some(self.terminator) {
            return for_each_line(&mut input, self.terminator, print_line);
        }
        // The lines are then the fields of a single record.
        let mut all = Vec::new();
        if input.read_to_end(&mut all)? == 0 { Ok(()) } else { print_line(&all) }
    }

    fn add_bytes(&self, line: &[u8], output: &mut Vec<u8>) {
        for range in self.ranges.0.iter().take_while(|range| range.start < line.len()) {
            if !output.is_empty() {
                output.extend_from_slice(&self.joiner);
            }
            output.extend_from_slice(&line[range.start..range.end.min(line.len())]);
        }
        output.push(self.terminator);
    }

    fn add_fields(&self, line: &[u8], delimiter: u8, output: &mut Vec<u8>) {
        let mut ends = memchr_iter(delimiter, line).peekable();
        if ends.peek().is_none() {
            if !self.skips_undelimited {
                output.extend_from_slice(line);
                output.push(self.terminator);
            }
            return;
        }
        let mut ranges = self.ranges.0.as_slice();
        let mut joiner: &[u8] = &[];
        let mut start = 0;
        for (index, end) in ends.chain([line.len()]).enumerate() {
            let [range, later @ ..] = ranges else { break };
            if index >= range.start {
                output.extend_from_slice(joiner);
                output.extend_from_slice(&line[start..end]);
                joiner = &self.joiner;
            }
            if index + 1 == range.end {
                ranges = later;
            }
            start = end + 1;
        }
        output.push(self.terminator);
    }
}
