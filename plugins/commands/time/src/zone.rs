//! Finding a time zone. jiff has the database, since a sandbox has no `/usr/share/zoneinfo`.

use std::{env, sync::OnceLock};

use jiff::tz::TimeZone;
use toolcell_command::{Error, Result};

/// The zone that `TZ` names.
pub fn local_zone() -> Result<TimeZone> {
    static ZONE: OnceLock<TimeZone> = OnceLock::new();
    if let Some(zone) = ZONE.get() {
        return Ok(zone.clone());
    }
    let zone = zone_named(&env::var_os("TZ").unwrap_or_default().to_string_lossy())?;
    Ok(ZONE.get_or_init(|| zone).clone())
}

/// The zone for a value of `TZ`. An unknown one is an error, where the C library would take UTC.
pub fn zone_named(value: &str) -> Result<TimeZone> {
    let name = value.trim_start_matches(':').trim_start_matches("/usr/share/zoneinfo/");
    let zone = match name {
        "" | "UTC" | "/etc/localtime" => Some(TimeZone::UTC),
        // jiff ignores case, and the C library does not.
        _ => TimeZone::get(name).ok().filter(|zone| zone.iana_name() == Some(name)),
    };
    zone.or_else(|| TimeZone::posix(name).ok())
        .ok_or_else(|| Error::new(format_args!("unknown time zone '{value}'")))
}
