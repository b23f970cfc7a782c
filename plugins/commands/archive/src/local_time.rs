//! Times in the zone that `TZ` names.

use std::io;

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};

fn zone() -> io::Result<TimeZone> {
    toolcell_time::local_zone().map_err(|error| io::Error::other(error.to_string()))
}

/// `None` for a time beyond the year 9999.
pub(crate) fn from_seconds(seconds: i64) -> io::Result<Option<DateTime>> {
    let zone = zone()?;
    Ok(Timestamp::from_second(seconds).ok().map(|time| zone.to_datetime(time)))
}

pub(crate) fn to_seconds(time: DateTime) -> io::Result<i64> {
    Ok(zone()?.to_timestamp(time).map_err(io::Error::other)?.as_second())
}

/// A time as a listing shows it.
pub(crate) fn show(seconds: i64) -> io::Result<String> {
    Ok(from_seconds(seconds)?
        .map_or(seconds.to_string(), |time| time.strftime("%F %R").to_string()))
}
