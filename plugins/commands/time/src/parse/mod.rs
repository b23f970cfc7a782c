//! Reading dates, as "Date input formats" in the manual of coreutils describes them.

mod items;
mod token;

use jiff::{
    SignedDuration, Span, Timestamp, Zoned,
    civil::{Date, DateTime, Time},
    tz::{AmbiguousOffset, Offset, TimeZone, TimeZoneOffsetInfo},
};
use toolcell_command::{Error, Result};

use self::{
    items::{Items, SECOND, Zone},
    token::{Token, tokens},
};
use crate::zone::zone_named;

/// Reads a date such as `2024-03-01 12:00` or `3 days ago`, which is relative to `now`.
pub fn parse(text: &str, now: &Zoned) -> Result<Timestamp> {
    let with_zone = text.trim_start().strip_prefix("TZ=\"").and_then(|rest| rest.split_once('"'));
    let time = match with_zone {
        Some((name, rest)) => read(rest, &now.with_time_zone(zone_named(name)?)),
        None => read(text, now),
    };
    time.ok_or_else(|| Error::new(format_args!("invalid date '{text}'")))
}

fn read(text: &str, now: &Zoned) -> Option<Timestamp> {
    // A zone shows all of its abbreviations within a year.
    let quarters = (0..4).filter_map(|quarter| {
        now.timestamp().checked_add(SignedDuration::from_hours(24 * 90 * quarter)).ok()
    });
    let mut seasons: Vec<_> = quarters.map(|time| now.time_zone().to_offset_info(time)).collect();
    seasons.retain(|season| !matches!(season.abbreviation(), "UTC" | "GMT"));
    let names: Vec<_> = seasons.iter().map(TimeZoneOffsetInfo::abbreviation).collect();
    let nanoseconds = match tokens(text, &names)?[..] {
        [Token::Symbol(b'@'), Token::Unsigned(seconds) | Token::Signed(seconds)] => {
            i128::from(seconds.signed()) * SECOND
        }
        [Token::Symbol(b'@'), Token::Decimal { nanoseconds, .. }] => nanoseconds,
        ref tokens => resolve(Items::read(tokens)?, now, &seasons)?,
    };
    (Timestamp::MIN.as_nanosecond()..=Timestamp::MAX.as_nanosecond())
        .contains(&nanoseconds)
        .then(|| Timestamp::from_nanosecond(nanoseconds).ok())?
}

/// Returns nanoseconds since 1970.
fn resolve(items: Items, now: &Zoned, seasons: &[TimeZoneOffsetInfo<'_>]) -> Option<i128> {
    let mut date = match items.month_and_day {
        Some((month, day)) => {
            let year = items.year.unwrap_or(now.year().into()).try_into().ok()?;
            Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()?
        }
        None => now.date(),
    };
    let is_absolute =
        items.month_and_day.is_some() || items.weekday.is_some() || items.time.is_some();
    let time = items.time.unwrap_or(if is_absolute || items.shift.is_none() {
        Time::midnight()
    } else {
        now.time()
    });

    // An offset that is fixed here stays, even if a shift leads into another season.
    let zone = now.time_zone();
    let start = date.to_datetime(time);
    let fixed_offset = match items.zone {
        Some(Zone::Minutes(minutes)) => {
            Some(Offset::from_seconds((minutes * 60).try_into().ok()?).ok()?)
        }
        Some(Zone::Local(index)) => Some(offset_in_season(zone, start, &seasons[index])?),
        None if !is_absolute && items.shift.is_some() => Some(now.offset()),
        None if matches!(
            zone.to_ambiguous_timestamp(start).offset(),
            AmbiguousOffset::Gap { .. }
        ) =>
        {
            return None;
        }
        None => None,
    };

    if let (Some((ordinal, weekday)), None) = (items.weekday, items.month_and_day) {
        let ahead = (weekday - i64::from(date.weekday().to_sunday_zero_offset())).rem_euclid(7);
        let weeks = ordinal - i64::from(ordinal > 0 && ahead > 0);
        date = add_days(date, ahead + 7 * weeks)?;
    }
    let shift = items.shift.unwrap_or_default();
    // A day that the new month lacks runs over into the month after it.
    let month =
        date.first_of_month().checked_add(Span::new().try_months(shift.months).ok()?).ok()?;
    let end =
        add_days(month, shift.days.checked_add(i64::from(date.day()) - 1)?)?.to_datetime(time);
    let offset = fixed_offset.unwrap_or(match zone.to_ambiguous_timestamp(end).offset() {
        AmbiguousOffset::Unambiguous { offset } => offset,
        AmbiguousOffset::Gap { before, .. } => before,
        // Of a time that comes twice, the C library finds the one whose offset holds at that time in UTC.
        AmbiguousOffset::Fold { .. } => zone.to_offset(Offset::UTC.to_timestamp(end).ok()?),
    });
    Some(offset.to_timestamp(end).ok()?.as_nanosecond() + shift.nanoseconds)
}

/// Fails for a time such as `July 1 CET`, when the zone has summer time.
fn offset_in_season(
    zone: &TimeZone,
    time: DateTime,
    season: &TimeZoneOffsetInfo<'_>,
) -> Option<Offset> {
    let candidates = match zone.to_ambiguous_timestamp(time).offset() {
        AmbiguousOffset::Unambiguous { offset } => [offset; 2],
        AmbiguousOffset::Fold { before, after } => [before, after],
        AmbiguousOffset::Gap { .. } => return None,
    };
    candidates.into_iter().find(|offset| {
        offset.to_timestamp(time).is_ok_and(|time| zone.to_offset_info(time).dst() == season.dst())
    })
}

fn add_days(date: Date, days: i64) -> Option<Date> {
    date.checked_add(Span::new().try_days(days).ok()?).ok()
}
