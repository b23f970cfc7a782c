//! The command line.

use std::{
    ffi::{OsStr, OsString},
    io::Read,
};

use lexopt::{Arg, prelude::*};
use toolcell_command::{Error, Input, Result};

use crate::value::{Parser, Style, Value as Json};

pub(crate) const HELP: &str = "\
Usage: jq [OPTION]... [FILTER] [FILE]...
Runs a filter on each JSON value of the files, and prints what it yields.

  -n, --null-input           run once, on null; `input' and `inputs' read the files
  -R, --raw-input            read each line as a string
  -s, --slurp                read all input as one array, or with -R as one string
  -c, --compact-output       print each value on one line
  -r, --raw-output           print strings without quotes or escapes
  -j, --join-output          as -r, with no line break after a value
      --raw-output0          as -r, with a NUL after each value
  -a, --ascii-output         escape what is not ASCII
  -S, --sort-keys            print the keys of objects in order
  -M, --monochrome-output    print without colours, as always
      --tab                  indent with tabs
      --indent N             indent with N spaces, up to 7
      --unbuffered           flush after each value
  -f, --from-file            read the filter from the file that FILTER names
      --arg NAME TEXT        set $NAME to a string
      --argjson NAME JSON    set $NAME to a value
      --slurpfile NAME FILE  set $NAME to an array of the values in FILE
      --rawfile NAME FILE    set $NAME to the text of FILE
      --args, --jsonargs     take what follows for $ARGS.positional, and not for files
  -e, --exit-status          exit with 1 if the last value is false or null, and 4 if there is none
  -h, --help                 print this help
";

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) filter: String,
    pub(crate) files: Vec<OsString>,
    pub(crate) named: Vec<(String, Json)>,
    pub(crate) positional: Vec<Json>,
    pub(crate) is_null_input: bool,
    pub(crate) is_raw_input: bool,
    pub(crate) is_slurped: bool,
    pub(crate) style: Style,
    pub(crate) is_raw_output: bool,
    /// What follows each value.
    pub(crate) terminator: &'static str,
    pub(crate) is_unbuffered: bool,
    pub(crate) sets_exit_code: bool,
}

type Conversion = fn(OsString) -> Result<Json>;

impl Options {
    /// Returns `None` if help is asked for.
    pub(crate) fn parse(mut parser: lexopt::Parser) -> Result<Option<Self>> {
        let mut options = Self { terminator: "\n", ..Self::default() };
        options.style.indent = Some("  ".into());
        let mut filter = None;
        let mut is_from_file = false;
        let mut positional: Option<Conversion> = None;
        while let Some(argument) = next(&mut parser)? {
            match argument {
                Short('n') | Long("null-input") => options.is_null_input = true,
                Short('R') | Long("raw-input") => options.is_raw_input = true,
                Short('s') | Long("slurp") => options.is_slurped = true,
                Short('c') | Long("compact-output") => options.style.indent = None,
                Short('r') | Long("raw-output") => options.is_raw_output = true,
                Short('j') | Long("join-output") => options.print_raw_with(""),
                Long("raw-output0") => options.print_raw_with("\0"),
                Short('a') | Long("ascii-output") => options.style.is_ascii = true,
                Short('S') | Long("sort-keys") => options.style.sorts_keys = true,
                Short('M') | Long("monochrome-output") => {}
                Long("tab") => options.style.indent = Some("\t".into()),
                Long("indent") => match parser.value()?.parse()? {
                    width @ 0..=7 => options.style.indent = Some(" ".repeat(width)),
                    _ => return Err(Error::new("--indent takes a number up to 7")),
                },
                Long("unbuffered") => options.is_unbuffered = true,
                Short('f') | Long("from-file") => is_from_file = true,
                Long("arg") => options.define(&mut parser, text)?,
                Long("argjson") => options.define(&mut parser, json)?,
                Long("slurpfile") => options.define(&mut parser, json_file)?,
                Long("rawfile") => {
                    options.define(&mut parser, |path| Ok(read(&path)?[..].into()))?
                }
                Long("args") => positional = Some(text),
                Long("jsonargs") => positional = Some(json),
                Short('e') | Long("exit-status") => options.sets_exit_code = true,
                Short('h') | Long("help") => return Ok(None),
                Value(operand) => match positional {
                    _ if filter.is_none() => filter = Some(operand),
                    Some(convert) => options.positional.push(convert(operand)?),
                    None => options.files.push(operand),
                },
                _ => return Err(argument.unexpected().into()),
            }
        }
        options.filter = match filter {
            Some(path) if is_from_file => String::from_utf8_lossy(&read(&path)?).into_owned(),
            Some(filter) => filter.to_string_lossy().into_owned(),
            None => ".".into(),
        };
        Ok(Some(options))
    }

    fn print_raw_with(&mut self, terminator: &'static str) {
        self.is_raw_output = true;
        self.terminator = terminator;
    }

    /// As in jq, the first definition of a name counts.
    fn define(&mut self, parser: &mut lexopt::Parser, convert: Conversion) -> Result<()> {
        let name = parser.value()?.string()?;
        let value = convert(parser.value()?)?;
        if self.named.iter().all(|(other, _)| *other != name) {
            self.named.push((name, value));
        }
        Ok(())
    }
}

/// The next argument. One such as `-1` or `-.a` is not an option.
fn next(parser: &mut lexopt::Parser) -> Result<Option<Arg<'_>>> {
    let is_negation = |argument: &OsStr| matches!(argument.as_encoded_bytes(), [b'-', next, ..] if *next != b'-' && !next.is_ascii_alphabetic());
    match parser.try_raw_args().and_then(|mut rest| rest.next_if(is_negation)) {
        Some(operand) => Ok(Some(Value(operand))),
        None => Ok(parser.next()?),
    }
}

fn text(argument: OsString) -> Result<Json> {
    Ok(argument.as_encoded_bytes().into())
}

fn json(argument: OsString) -> Result<Json> {
    Json::parse(argument.as_encoded_bytes())
        .map_err(|error| Error::new(format_args!("invalid JSON text in an argument: {error}")))
}

fn json_file(path: OsString) -> Result<Json> {
    let values = Parser::new(&read(&path)?[..]).slurp();
    values.map_err(|error| Error::new(format_args!("{}: {error}", path.display())))
}

fn read(path: &OsString) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match Input::open(path).and_then(|mut input| input.read_to_end(&mut bytes)) {
        Ok(_) => Ok(bytes),
        Err(error) => Err(Error::io(path.display(), &error)),
    }
}
