//! Dates. A broken-down time is an array of the year, the month from 0, the day, hours, minutes,
//! seconds, the weekday from Sunday, and the day of the year from 0.

use jiff::{
    SignedDuration, Timestamp, Zoned,
    civil::{Date, DateTime},
    fmt::strtime::{BrokenDownTime, Config, PosixCustom},
    tz::TimeZone,
};

use super::{Builtin, function};
use crate::value::{Error, Result, Value};

pub(super) fn all() -> Vec<Builtin> {
    vec![
        function!("now", |_| Ok((Timestamp::now().as_microsecond() as f64 / 1e6).into())),
        function!("gmtime", |input| break_down_seconds(&input, TimeZone::UTC)),
        function!("localtime", |input| break_down_seconds(&input, local_zone()?)),
        function!("mktime", |input| {
            Ok((from_parts(&input, TimeZone::UTC)?.timestamp().as_second() as f64).into())
        }),
        function!("strftime", |input, layout| strftime(&input, &layout, TimeZone::UTC)),
        function!("strflocaltime", |input, layout| strftime(&input, &layout, local_zone()?)),
        function!("strptime", |input, layout| {
            let (Some(text), Some(layout)) = (input.as_str(), layout.as_str()) else {
                return Err(Error::str("strptime/1 requires string inputs and arguments"));
            };
            let mismatch = format!("date \"{text}\" does not match format \"{layout}\"");
            strptime(text, layout)
                .map(|time| break_down(time, 0.0))
                .ok_or_else(|| Error::str(mismatch))
        }),
    ]
}

fn local_zone() -> Result<TimeZone> {
    toolcell_time::local_zone().map_err(Error::str)
}

fn from_seconds(input: &Value, zone: TimeZone) -> Result<Zoned> {
    let time = input.as_number().and_then(|seconds| Timestamp::from_second(seconds as i64).ok());
    time.map(|time| time.to_zoned(zone)).ok_or_else(|| input.error("is not a time in seconds"))
}

/// The parts may be outside their usual ranges.
fn from_parts(input: &Value, zone: TimeZone) -> Result<Zoned> {
    let convert = || {
        let parts = input.as_array()?;
        let part = |index: usize| match parts.get(index) {
            Some(part) => Some(i64::from(part.as_number()? as i32)),
            None => Some(0),
        };
        let months = part(0)? * 12 + part(1)?;
        let year = months.div_euclid(12).try_into().ok()?;
        let first = Date::new(year, months.rem_euclid(12) as i8 + 1, 1).ok()?.at(0, 0, 0, 0);
        let seconds = (((part(2)? - 1) * 24 + part(3)?) * 60 + part(4)?) * 60 + part(5)?;
        first.checked_add(SignedDuration::from_secs(seconds)).ok()?.to_zoned(zone).ok()
    };
    convert().ok_or_else(|| input.error("is not a broken-down time"))
}

fn break_down_seconds(input: &Value, zone: TimeZone) -> Result {
    let fraction = input.as_number().unwrap_or_default().rem_euclid(1.0);
    Ok(break_down(from_seconds(input, zone)?.datetime(), fraction))
}

fn break_down(time: DateTime, fraction: f64) -> Value {
    let parts: [f64; 8] = [
        time.year().into(),
        (time.month() - 1).into(),
        time.day().into(),
        time.hour().into(),
        time.minute().into(),
        f64::from(time.second()) + fraction,
        time.weekday().to_sunday_zero_offset().into(),
        (time.day_of_year() - 1).into(),
    ];
    parts.into_iter().map(Value::from).collect()
}

fn strftime(input: &Value, layout: &Value, zone: TimeZone) -> Result {
    let layout = layout.as_str().ok_or_else(|| layout.error("is not a format"))?;
    let time = if let Value::Array(_) = input { from_parts } else { from_seconds }(input, zone)?;
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    let text = BrokenDownTime::from(&time).to_string_with_config(&config, layout);
    text.map(Value::from).map_err(Error::str)
}

/// As with C's, `%z` reads `+0100`, `+01:00` or `Z`, and the offset is not applied.
fn strptime(text: &str, layout: &str) -> Option<DateTime> {
    let with_colon = |_| BrokenDownTime::parse(layout.replace("%z", "%:z"), text);
    let with_letter = |_| BrokenDownTime::parse(layout.replace("%z", "Z"), text);
    let parsed =
        BrokenDownTime::parse(layout, text).or_else(with_colon).or_else(with_letter).ok()?;
    if let Some(time) = parsed.timestamp() {
        return Some(TimeZone::UTC.to_datetime(time));
    }
    let partial = || {
        let year = parsed.year().unwrap_or(1900);
        Date::new(year, parsed.month().unwrap_or(1), parsed.day().unwrap_or(1))
    };
    Some(parsed.to_date().or_else(|_| partial()).ok()?.to_datetime(parsed.to_time().ok()?))
}
