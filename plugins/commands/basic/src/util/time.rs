//! Showing the times of files.

use jiff::{
    Timestamp,
    fmt::strtime::{BrokenDownTime, Config, PosixCustom},
    tz::TimeZone,
};
use toolcell_command::{Error, Result};

/// The format of `ls --full-time` and `stat`.
pub(crate) const FULL_ISO: &str = "%F %T.%N %z";

/// The time in nanoseconds since 1970, as [`toolcell_os::Metadata`] has it.
pub(crate) fn now() -> i64 {
    Timestamp::now().as_nanosecond() as i64
}

/// Shows a time in the zone that `TZ` names.
pub(crate) fn format(nanoseconds: i64, format: &str) -> Result<String> {
    let time = Timestamp::from_nanosecond(nanoseconds.into()).map_err(Error::new)?;
    let zoned = time.to_zoned(TimeZone::try_system().unwrap_or(TimeZone::UTC));
    let config = Config::new().custom(PosixCustom::new());
    BrokenDownTime::from(&zoned).to_string_with_config(&config, format).map_err(Error::new)
}
