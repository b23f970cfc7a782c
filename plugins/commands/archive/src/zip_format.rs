//! What `zip` and `unzip` share.

use std::{
    io::{self, BufReader},
    path::Path,
};

use jiff::civil;
use toolcell_os::{Descriptor, Open};
use zip::{DateTime, ExtraField, ZipArchive, read::ZipFile, result::ZipResult};

use crate::local_time;

pub(crate) type Archive = ZipArchive<BufReader<Descriptor>>;
pub(crate) type Entry<'a> = ZipFile<'a, BufReader<Descriptor>>;

pub(crate) fn open(path: impl AsRef<Path>) -> ZipResult<Archive> {
    ZipArchive::new(BufReader::new(Descriptor::open(path, Open::read())?))
}

/// A path's directory with its slash, which may be empty, and its last name.
pub(crate) fn split_name(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// `name` in `dir`. An empty `dir` is the working directory.
pub(crate) fn join(dir: &str, name: &str) -> String {
    let slash = if dir.is_empty() || dir.ends_with('/') { "" } else { "/" };
    [dir, slash, name].concat()
}

/// When an entry was modified, in seconds since 1970.
pub(crate) fn modified(entry: &Entry<'_>) -> io::Result<Option<i64>> {
    let exact = entry.extra_data_fields().find_map(|field| match field {
        ExtraField::ExtendedTimestamp(times) => times.mod_time(),
        _ => None,
    });
    if let Some(seconds) = exact {
        return Ok(Some(seconds.into()));
    }
    let local = entry.last_modified().and_then(|time| {
        let [month, day, hour, minute, second] =
            [time.month(), time.day(), time.hour(), time.minute(), time.second()]
                .map(u8::cast_signed);
        civil::DateTime::new(time.year().cast_signed(), month, day, hour, minute, second, 0).ok()
    });
    local.map(local_time::to_seconds).transpose()
}

/// The format's own time is local, has steps of two seconds, and runs from 1980 to 2107.
pub(crate) fn dos_time(seconds: i64) -> io::Result<DateTime> {
    let time = local_time::from_seconds(seconds + seconds % 2)?.and_then(|time| {
        let [month, day, hour, minute, second] =
            [time.month(), time.day(), time.hour(), time.minute(), time.second()]
                .map(i8::cast_unsigned);
        DateTime::from_date_and_time(time.year().try_into().ok()?, month, day, hour, minute, second)
            .ok()
    });
    Ok(time.unwrap_or_default())
}

/// How much smaller an entry is in the archive, in percent. Info-ZIP rounds to tenths first.
pub(crate) fn saving(size: u64, compressed_size: u64) -> i64 {
    if size == 0 {
        return 0;
    }
    let tenths = (1000.0 - 1000.0 * compressed_size as f64 / size as f64).round();
    (tenths / 10.0).round() as i64
}
