//! The wall clock, in the units that are stored.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

fn since_epoch() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

pub(crate) fn now_ms() -> i64 {
    millis(since_epoch())
}

pub(crate) fn now_ns() -> i64 {
    since_epoch().as_nanos().try_into().unwrap_or(i64::MAX)
}

pub(crate) fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}
