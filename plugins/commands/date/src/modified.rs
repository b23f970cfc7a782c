//! The time of a file.

use std::ffi::OsStr;

use jiff::Timestamp;
use toolcell_command::{Error, Result, report::Context};

pub(crate) fn modified(path: &OsStr) -> Result<Timestamp> {
    let found = toolcell_os::metadata(path).about(path)?;
    Timestamp::from_nanosecond(found.modified.into()).map_err(Error::new)
}
