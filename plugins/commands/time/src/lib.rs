//! Time zones, and dates as the commands read and print them.

mod format;
mod parse;
mod zone;

pub use format::format;
use jiff::{Timestamp, Zoned};
pub use parse::parse;
use toolcell_command::{Error, Result};
pub use zone::{local_zone, zone_named};

/// The time in nanoseconds since 1970, as the metadata of a file has it.
pub fn now() -> i64 {
    Timestamp::now().as_nanosecond() as i64
}

/// Such a time, in the zone that `TZ` names.
pub fn local(nanoseconds: i64) -> Result<Zoned> {
    let time = Timestamp::from_nanosecond(nanoseconds.into()).map_err(Error::new)?;
    Ok(time.to_zoned(local_zone()?))
}
