//! The wall clock, in the units that are stored.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

fn since_epoch() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// The time in milliseconds since 1970.
pub fn now_ms() -> i64 {
    millis(since_epoch())
}

pub(crate) fn now_ns() -> i64 {
    since_epoch().as_nanos().try_into().unwrap_or(i64::MAX)
}

/// A duration in milliseconds, as far as an `i64` holds it.
pub fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

/// The time, in milliseconds since 1970, at or before which something is `days` old at `now`.
pub(crate) fn days_before(now: u64, days: u32) -> u64 {
    const DAY: u64 = 24 * 60 * 60 * 1000;
    now.saturating_sub(u64::from(days) * DAY)
}
