//! `date`.

use std::{
    ffi::{OsStr, OsString},
    io::{BufRead, Write},
};

use jiff::{Timestamp, Zoned, tz::TimeZone};
use lexopt::{Parser, prelude::*};
use toolcell_command::{Error, Input, Result, Stdout, warn};
use toolcell_time as time;

use crate::modified::modified;

const HELP: &str = "\
Usage: date [OPTION]... [+FORMAT]

Prints the time in the zone that TZ names. FORMAT has the directives of strftime(3), and %N.

  -d, --date TEXT       another time, such as '2024-03-01 12:00', '3 days ago' or @1700000000
  -f, --file FILE       one for each line of FILE
  -r, --reference FILE  the time when FILE was changed
  -u, --utc             in UTC
  -I, --iso-8601[=TO]   in ISO 8601, down to the date, hours, minutes, seconds or ns
      --rfc-3339 TO     in RFC 3339, down to the date, seconds or ns
  -R, --rfc-email       as in an email
";

const USUAL_FORMAT: &str = "%a %b %e %T %Z %Y";
const EMAIL_FORMAT: &str = "%a, %d %b %Y %T %z";
const ISO_8601: &[(&str, &str)] = &[
    ("date", "%F"),
    ("hours", "%FT%H%:z"),
    ("minutes", "%FT%R%:z"),
    ("seconds", "%FT%T%:z"),
    ("ns", "%FT%T,%N%:z"),
];
const RFC_3339: &[(&str, &str)] = &[("date", "%F"), ("seconds", "%F %T%:z"), ("ns", "%F %T.%N%:z")];

enum Source {
    Text(String),
    Lines(OsString),
    File(OsString),
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut source = None;
    let mut formats: Vec<String> = Vec::new();
    let mut is_utc = false;
    while let Some(argument) = parser.next()? {
        match argument {
            Short('d') | Long("date") => {
                set_source(&mut source, Source::Text(parser.value()?.string()?))?
            }
            Short('f') | Long("file") => set_source(&mut source, Source::Lines(parser.value()?))?,
            Short('r') | Long("reference") => {
                set_source(&mut source, Source::File(parser.value()?))?
            }
            Short('u') | Long("utc" | "universal") => is_utc = true,
            Short('I') | Long("iso-8601" | "iso") => {
                formats.push(choose(ISO_8601, &parser.optional_value().unwrap_or("date".into()))?);
            }
            Long("rfc-3339") => formats.push(choose(RFC_3339, &parser.value()?)?),
            Short('R') | Long("rfc-email" | "rfc-2822") => formats.push(EMAIL_FORMAT.into()),
            Long("help") => return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?),
            Value(operand) => match operand.string()?.strip_prefix('+') {
                Some(format) => formats.push(format.into()),
                None => {
                    return Err(Error::new("a format starts with +, and the clock can't be set"));
                }
            },
            other => return Err(other.unexpected().into()),
        }
    }
    let format = match formats.as_slice() {
        [] => USUAL_FORMAT,
        [format] => format,
        _ => return Err(Error::new("multiple output formats specified")),
    };

    let zone = if is_utc { TimeZone::UTC } else { time::local_zone()? };
    let now = Timestamp::now().to_zoned(zone.clone());
    let time = match source {
        None => now.timestamp(),
        Some(Source::Text(text)) => time::parse(&text, &now)?,
        Some(Source::File(path)) => modified(&path)?,
        Some(Source::Lines(path)) => return print_each(&path, &now, format),
    };
    print(&time.to_zoned(zone), format)?;
    Ok(0)
}

fn set_source(source: &mut Option<Source>, new: Source) -> Result<()> {
    match (source.replace(new), source) {
        (None, _) | (Some(Source::Text(_)), Some(Source::Text(_))) => Ok(()),
        _ => Err(Error::new("the options to specify dates for printing are mutually exclusive")),
    }
}

/// A precision may be abbreviated, as in `-Is`.
fn choose(formats: &[(&str, &str)], precision: &OsStr) -> Result<String> {
    let precision = precision.to_string_lossy();
    let found =
        formats.iter().find(|(name, _)| !precision.is_empty() && name.starts_with(&*precision));
    let (_, format) =
        found.ok_or_else(|| Error::new(format_args!("invalid precision '{precision}'")))?;
    Ok((*format).into())
}

fn print_each(path: &OsStr, now: &Zoned, format: &str) -> Result<u8> {
    let mut code = 0;
    for line in Input::open(path).map_err(|error| Error::io(path.display(), &error))?.split(b'\n') {
        match time::parse(&String::from_utf8_lossy(&line?), now) {
            Ok(time) => print(&time.to_zoned(now.time_zone().clone()), format)?,
            Err(error) => {
                warn(error);
                code = 1;
            }
        }
    }
    Ok(code)
}

fn print(time: &Zoned, format: &str) -> Result<()> {
    Ok(writeln!(Stdout, "{}", time::format(time, format)?)?)
}
