//! `touch`.

use std::{
    ffi::OsStr,
    io::{self, Write},
};

use jiff::{Timestamp, Zoned, civil::DateTime};
use lexopt::{Parser, prelude::*};
use toolcell_command::{Error, Result, Stdout, arguments::invalid, inherited, warn};
use toolcell_os::{self as os, Descriptor, FileKind, Open};
use toolcell_time as time;

use crate::modified::modified;

const HELP: &str = "\
Usage: touch [OPTION]... FILE...

Sets the time when each file was changed to now, and makes files that are missing.

  -c, --no-create          make no files
  -d, --date TEXT          set this time, as date -d reads it
  -r, --reference FILE     set the time of FILE; -d is then relative to it
  -t [[CC]YY]MMDDhhmm[.ss] set this time
  -a                       without -m, keep the time, since a sandbox has no access times
";

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut creates = true;
    let mut date = None;
    let mut reference = None;
    let mut stamp = None;
    let mut names_access = false;
    let mut names_modification = false;
    let mut paths = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('c') | Long("no-create") => creates = false,
            Short('d') | Long("date") => date = Some(parser.value()?.string()?),
            Short('r') | Long("reference") => reference = Some(modified(&parser.value()?)?),
            Short('t') => stamp = Some(parser.value()?.string()?),
            Short('a') => names_access = true,
            Short('m') => names_modification = true,
            Long("help") => return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?),
            Value(path) => paths.push(path),
            other => return Err(other.unexpected().into()),
        }
    }
    if paths.is_empty() {
        return Err(Error::new("missing file operand"));
    }

    let base = reference.unwrap_or_else(Timestamp::now);
    let local = || time::local_zone().map(|zone| base.to_zoned(zone));
    let time = match (date, stamp) {
        (None, None) => base,
        (Some(date), None) => time::parse(&date, &local()?)?,
        (None, Some(stamp)) if reference.is_none() => {
            parse_stamp(&stamp, &local()?).ok_or_else(|| invalid("date", &stamp))?
        }
        _ => return Err(Error::new("cannot specify times from more than one source")),
    };
    let time = i64::try_from(time.as_nanosecond())
        .map_err(|_| Error::new("the time of a file must be within the years 1678 to 2261"))?;
    let modified = (names_modification || !names_access).then_some(time);

    let mut code = 0;
    for path in paths {
        if let Err(error) = touch(&path, creates, modified) {
            warn(Error::io(format_args!("cannot touch '{}'", path.display()), &error));
            code = 1;
        }
    }
    Ok(code)
}

fn touch(name: &OsStr, creates: bool, modified: Option<i64>) -> io::Result<()> {
    let path = if name == "-" { inherited(1)?.path() } else { Some(name.into()) };
    let Some(path) = path else { return Ok(()) };
    let kind = match os::metadata(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !creates => return Ok(()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Descriptor::open(&path, Open::append())?;
            FileKind::File
        }
        found => found?.kind,
    };
    match (kind, modified) {
        (FileKind::File | FileKind::Directory, Some(modified)) => os::set_modified(&path, modified),
        _ => Ok(()),
    }
}

/// Reads the value of `-t`.
fn parse_stamp(stamp: &str, now: &Zoned) -> Option<Timestamp> {
    let (minutes, seconds) = stamp.split_once('.').unwrap_or((stamp, "00"));
    let (year, rest) = minutes.split_at_checked(minutes.len().checked_sub("MMDDhhmm".len())?)?;
    let year = match year.len() {
        0 => now.year().to_string(),
        2 if year < "69" => format!("20{year}"),
        2 => format!("19{year}"),
        4 => year.into(),
        _ => return None,
    };
    let time = DateTime::strptime("%Y%m%d%H%M.%S", format!("{year}{rest}.{seconds}")).ok()?;
    time::parse(&time.to_string(), now).ok()
}
