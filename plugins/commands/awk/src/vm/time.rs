//! `systime`, `mktime` and `strftime`.

use jiff::{
    SignedDuration, Timestamp,
    civil::Date,
    fmt::strtime::{BrokenDownTime, Config, PosixCustom},
    tz::TimeZone,
};
use toolcell_command::{Error, Result};

use super::Machine;
use crate::{compile::Special, value::Value};

const DEFAULT_LAYOUT: &[u8] = b"%a %b %e %H:%M:%S %Z %Y";

impl Machine<'_> {
    /// The zone that `ENVIRON["TZ"]` names, unless the program's argument asks for UTC.
    pub(super) fn time_zone(&self, is_utc: Option<&Value>) -> Result<TimeZone> {
        if is_utc.is_some_and(Value::is_true) {
            return Ok(TimeZone::UTC);
        }
        let name = self.get_element(Special::Environ, "TZ").unwrap_or_default().to_string();
        toolcell_time::zone_named(&name)
    }
}

pub(super) fn now() -> f64 {
    Timestamp::now().as_second() as f64
}

/// Reads `YYYY MM DD HH MM SS`, whose parts may be outside their usual ranges.
pub(super) fn mktime(text: &[u8], zone: &TimeZone) -> Option<f64> {
    let mut words = str::from_utf8(text).ok()?.split_ascii_whitespace();
    let mut next = || words.next()?.parse::<i32>().ok().map(i64::from);
    let [year, month, day, hour, minute] = [next()?, next()?, next()?, next()?, next()?];
    let second = crate::number::leading(words.next()?.as_bytes()) as i32;

    let months = year * 12 + month - 1;
    let year = months.div_euclid(12).try_into().ok()?;
    let first = Date::new(year, months.rem_euclid(12) as i8 + 1, 1).ok()?.at(0, 0, 0, 0);
    let seconds = (((day - 1) * 24 + hour) * 60 + minute) * 60 + i64::from(second);
    let time = first.checked_add(SignedDuration::from_secs(seconds)).ok()?;
    Some(zone.to_timestamp(time).ok()?.as_second() as f64)
}

pub(super) fn strftime(layout: Option<&[u8]>, seconds: f64, zone: TimeZone) -> Result<Vec<u8>> {
    let Ok(time) = Timestamp::from_second(seconds as i64) else {
        return Err(Error::new(format_args!("strftime: the time {seconds} is out of range")));
    };
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    let mut out = String::new();
    BrokenDownTime::from(&time.to_zoned(zone))
        .format_with_config(&config, layout.unwrap_or(DEFAULT_LAYOUT), &mut out)
        .map_err(|error| Error::new(format_args!("strftime: {error}")))?;
    Ok(out.into_bytes())
}
