//! Times of files, which are nanoseconds since 1970.

use std::io;

use jiff::Timestamp;
use toolcell_command::{Error, Result};
use toolcell_time::local;
pub(crate) use toolcell_time::now;

pub(crate) const SECOND: i64 = 1_000_000_000;
pub(crate) const DAY: i64 = 24 * 60 * 60 * SECOND;

/// Shows a time in the zone that `TZ` names.
pub(crate) fn show(time: i64, format: &str) -> io::Result<String> {
    let shown = local(time).and_then(|time| toolcell_time::format(&time, format));
    shown.map_err(|error| io::Error::other(error.to_string()))
}

/// Reads a date as `date -d` does.
pub(crate) fn parse(text: &str) -> Result<i64> {
    toolcell_time::parse(text, &local(now())?).map(clamp)
}

/// The midnight that ends the day of `time`.
pub(crate) fn end_of_day(time: i64) -> Result<i64> {
    Ok(clamp(local(time)?.start_of_day().map_err(Error::new)?.timestamp()) + DAY)
}

/// As `ls -l` shows it: with the year, unless it is within the last six months.
pub(crate) fn brief(time: i64) -> io::Result<String> {
    let is_recent = (0..183 * DAY).contains(&now().saturating_sub(time));
    show(time, if is_recent { "%b %e %H:%M" } else { "%b %e  %Y" })
}

fn clamp(timestamp: Timestamp) -> i64 {
    timestamp.as_nanosecond().clamp(i64::MIN.into(), i64::MAX.into()) as i64
}
