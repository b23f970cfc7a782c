//! Times of files, which are nanoseconds since 1970.

use jiff::{Timestamp, Zoned, tz::TimeZone};

pub(crate) const SECOND: i64 = 1_000_000_000;
pub(crate) const DAY: i64 = 24 * 60 * 60 * SECOND;

pub(crate) fn now() -> i64 {
    clamp(Timestamp::now())
}

/// A time in the zone that `TZ` names.
pub(crate) fn local(time: i64) -> Zoned {
    let timestamp = Timestamp::from_nanosecond(time.into()).expect("an i64 is within 300 years");
    timestamp.to_zoned(TimeZone::try_system().unwrap_or(TimeZone::UTC))
}

/// Reads a date as `date -d` does.
pub(crate) fn parse(text: &str) -> Option<i64> {
    let parsed = parse_datetime::parse_datetime_at_date(local(now()), text).ok()?;
    Some(clamp(parsed.into_zoned()?.timestamp()))
}

/// The midnight that ends the day of `time`.
pub(crate) fn end_of_day(time: i64) -> i64 {
    local(time).start_of_day().map_or(time, |start| clamp(start.timestamp()) + DAY)
}

/// As `ls -l` shows it: with the year, unless it is within the last six months.
pub(crate) fn brief(time: i64) -> String {
    let is_recent = (0..183 * DAY).contains(&now().saturating_sub(time));
    local(time).strftime(if is_recent { "%b %e %H:%M" } else { "%b %e  %Y" }).to_string()
}

fn clamp(timestamp: Timestamp) -> i64 {
    timestamp.as_nanosecond().clamp(i64::MIN.into(), i64::MAX.into()) as i64
}
