//! `uniq`.

use std::io::{self, BufWriter, Write};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    BUFFER, Input, Result, Stdout,
    arguments::{digits, invalid, number, optional_text},
    fail,
    report::{Context, print, quote},
    stream::{for_each_line, write_line},
};
use toolcell_os::{Descriptor, Open};

use crate::fields::skip_field;

const HELP: &str = "\
Usage: uniq [OPTION]... [INPUT [OUTPUT]]

Prints the first of each run of equal lines.

  -c, --count               with the length of the run
  -d, --repeated            only for runs of several lines
  -u, --unique              only for runs of one line
  -D, --all-repeated[=HOW]  print all of a run of several; HOW is none, prepend or separate
      --group[=HOW]         print all runs, with empty lines: separate, prepend, append or both
  -f, --skip-fields N       compare from after N fields
  -s, --skip-chars N        and then N bytes
  -w, --check-chars N       compare only N bytes
  -i, --ignore-case         ignore the case of ASCII letters
  -z, --zero-terminated     lines end with NUL";

/// Where empty lines go.
#[derive(Clone, Copy, Default)]
struct Gaps {
    before: bool,
    between: bool,
    after: bool,
}

#[derive(Default)]
struct Options {
    counts: bool,
    hides_single: bool,
    hides_repeated: bool,
    /// Set if every line of a run is printed.
    gaps: Option<Gaps>,
    skipped_fields: usize,
    skipped_bytes: usize,
    compared_bytes: Option<usize>,
    ignores_case: bool,
    terminator: u8,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut options = Options { terminator: b'\n', ..Options::default() };
    let mut groups = false;
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('c') | Long("count") => options.counts = true,
            Short('d') | Long("repeated") => options.hides_single = true,
            Short('u') | Long("unique") => options.hides_repeated = true,
            Short('D') | Long("all-repeated") => {
                let how = if argument == Short('D') { None } else { optional_text(&mut parser)? };
                options.gaps = Some(Gaps::parse(how.as_deref().unwrap_or("none"), false)?);
                options.hides_single = true;
            }
            Long("group") => {
                let how = optional_text(&mut parser)?;
                options.gaps = Some(Gaps::parse(how.as_deref().unwrap_or("separate"), true)?);
                groups = true;
            }
            Short('f') | Long("skip-fields") => options.skipped_fields = number(&mut parser)?,
            Short(first @ '0'..='9') => options.skipped_fields = digits(first, &mut parser)?,
            Short('s') | Long("skip-chars") => options.skipped_bytes = number(&mut parser)?,
            Short('w') | Long("check-chars") => options.compared_bytes = Some(number(&mut parser)?),
            Short('i') | Long("ignore-case") => options.ignores_case = true,
            Short('z') | Long("zero-terminated") => options.terminator = 0,
            Long("help") => return print(HELP),
            Value(name) if names.len() == 2 => fail!("extra operand {}", quote(&name)),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    if options.gaps.is_some() && options.counts
        || groups && (options.hides_single || options.hides_repeated)
    {
        fail!("-c can't go with -D, nor --group with any of -c, -d, -D and -u");
    }
    let name = names.first().cloned().unwrap_or("-".into());
    let input = Input::open(&name).about(&name)?;
    match names.get(1).filter(|output| *output != "-") {
        Some(output) => {
            let file = Descriptor::open(output, Open::write()).about(output)?;
            let mut file = BufWriter::with_capacity(BUFFER, file);
            options.filter(input, &mut file).about(&name)?;
            file.flush().about(output)?;
        }
        None => options.filter(input, &mut Stdout).about(&name)?,
    }
    Ok(0)
}

impl Gaps {
    fn parse(how: &str, is_for_group: bool) -> Result<Self> {
        let (before, between, after) = match (how, is_for_group) {
            ("none", false) => (false, false, false),
            ("separate", _) => (false, true, false),
            ("prepend", _) => (true, true, false),
            ("append", true) => (false, true, true),
            ("both", true) => (true, true, true),
            _ => return Err(invalid("way to separate runs", how)),
        };
        Ok(Self { before, between, after })
    }
}

impl Options {
    fn filter(&self, mut input: Input, output: &mut impl Write) -> io::Result<()> {
        let gaps = self.gaps.unwrap_or_default();
        // A line that needs nothing that follows it is printed at once, for a reader that waits.
        let is_eager = !(self.counts || self.hides_single || self.hides_repeated);
        let mut held = Vec::new();
        let mut count: u64 = 0;
        let mut needs_gap = gaps.before;
        for_each_line(&mut input, self.terminator, |line| {
            let line = line.strip_suffix(&[self.terminator]).unwrap_or(line);
            if count > 0 && !self.are_equal(&held, line) {
                if !is_eager {
                    self.end_run(&held, count, output)?;
                }
                count = 0;
            }
            count += 1;
            if count > 1 && self.gaps.is_none() {
                return Ok(());
            }
            if count == 1 + u64::from(self.hides_single) {
                if needs_gap {
                    output.write_all(&[self.terminator])?;
                }
                needs_gap = gaps.between;
            }
            if is_eager {
                write_line(output, line, self.terminator)?;
            } else if count > 1 {
                write_line(output, &held, self.terminator)?;
            }
            line.clone_into(&mut held);
            Ok(())
        })?;
        if count > 0 && !is_eager {
            self.end_run(&held, count, output)?;
        }
        if count > 0 && gaps.after {
            output.write_all(&[self.terminator])?;
        }
        Ok(())
    }

    fn end_run(&self, line: &[u8], count: u64, output: &mut impl Write) -> io::Result<()> {
        let is_hidden = if count == 1 { self.hides_single } else { self.hides_repeated };
        if is_hidden {
            return Ok(());
        }
        if self.counts {
            write!(output, "{count:7} ")?;
        }
        write_line(output, line, self.terminator)
    }

    fn are_equal(&self, one: &[u8], other: &[u8]) -> bool {
        let [one, other] = [one, other].map(|mut line| {
            for _ in 0..self.skipped_fields.min(line.len()) {
                line = skip_field(line);
            }
            let key = line.get(self.skipped_bytes..).unwrap_or_default();
            self.compared_bytes.and_then(|length| key.get(..length)).unwrap_or(key)
        });
        if self.ignores_case { one.eq_ignore_ascii_case(other) } else { one == other }
    }
}
