//! Showing the times of files.

use toolcell_command::Result;
pub(crate) use toolcell_time::now;

/// The format of `ls --full-time` and `stat`.
pub(crate) const FULL_ISO: &str = "%F %T.%N %z";

/// Shows a time in the zone that `TZ` names.
pub(crate) fn format(nanoseconds: i64, format: &str) -> Result<String> {
    toolcell_time::format(&toolcell_time::local(nanoseconds)?, format)
}
