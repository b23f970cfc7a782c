//! Where a time comes from: the clock, a file, or text.

use std::{env, ffi::OsStr};

use jiff::{Timestamp, Zoned, tz::TimeZone};
use toolcell_command::{Error, Result};

/// The zone that `TZ` names. jiff has the database, since a sandbox has no `/usr/share/zoneinfo`.
pub(crate) fn local_zone() -> Result<TimeZone> {
    let Some(name) = env::var_os("TZ") else { return Ok(TimeZone::UTC) };
    TimeZone::try_system()
        .map_err(|_| Error::new(format_args!("unknown time zone '{}'", name.display())))
}

pub(crate) fn of_file(path: &OsStr) -> Result<Timestamp> {
    let found = toolcell_os::metadata(path).map_err(|error| Error::io(path.display(), &error))?;
    Timestamp::from_nanosecond(found.modified.into()).map_err(Error::new)
}

/// Reads a date such as `2024-03-01 12:00` or `3 days ago`, which is relative to `now`.
pub(crate) fn parse(text: &str, now: &Zoned) -> Result<Timestamp> {
    // No text at all means the start of the day.
    let text = if text.trim().is_empty() { "00:00" } else { text };
    let parsed = parse_datetime::parse_datetime_at_date(now.clone(), text).ok();
    let time = parsed.and_then(|parsed| Some(parsed.as_zoned()?.timestamp()));
    time.ok_or_else(|| invalid(text))
}

pub(crate) fn invalid(text: &str) -> Error {
    Error::new(format_args!("invalid date '{text}'"))
}
