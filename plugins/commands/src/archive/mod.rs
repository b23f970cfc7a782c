//! `zip` and `unzip`, as Info-ZIP's behave. Times in archives are taken as UTC.

mod unzip;
mod zip;

use std::io::BufReader;

use ::zip::{DateTime, ExtraField, ZipArchive, read::ZipFile};
use chrono::{Datelike, NaiveDate, Timelike};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

pub use self::{unzip::unzip, zip::zip};
use crate::ReadFile;

const NANOSECONDS: i64 = 1_000_000_000;

type Reader = BufReader<Box<dyn ReadFile>>;
type Archive = ZipArchive<Reader>;
type Entry<'a> = ZipFile<'a, Reader>;

/// Patterns for the names in an archive, in which `*` also matches `/`.
fn wildcards(patterns: &[String], ignore_case: bool) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        // Braces mean nothing here, and neither does a second star.
        let mut plain = pattern.replace('{', "[{]").replace('}', "[}]");
        while plain.contains("**") {
            plain = plain.replace("**", "*");
        }
        let mut glob = GlobBuilder::new(&plain);
        glob.case_insensitive(ignore_case).backslash_escape(true).allow_unclosed_class(true);
        set.add(glob.build()?);
    }
    set.build()
}

/// When an entry was modified, in seconds since 1970.
fn modified(entry: &Entry<'_>) -> Option<i64> {
    let exact = entry.extra_data_fields().find_map(|field| match field {
        ExtraField::ExtendedTimestamp(times) => times.mod_time(),
        _ => None,
    });
    exact.map(i64::from).or_else(|| {
        let time = entry.last_modified()?;
        let date =
            NaiveDate::from_ymd_opt(time.year().into(), time.month().into(), time.day().into());
        let time =
            date?.and_hms_opt(time.hour().into(), time.minute().into(), time.second().into());
        Some(time?.and_utc().timestamp())
    })
}

/// The format's own time has steps of two seconds, and runs from 1980 to 2107.
fn dos_time(seconds: i64) -> Option<DateTime> {
    let time = chrono::DateTime::from_timestamp(seconds + seconds % 2, 0)?;
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(|n| n as u8);
    DateTime::from_date_and_time(time.year().try_into().ok()?, month, day, hour, minute, second)
        .ok()
}

/// How much smaller an entry is in the archive, in percent. Info-ZIP rounds to tenths first.
fn saving(size: u64, compressed_size: u64) -> i64 {
    if size == 0 {
        return 0;
    }
    let tenths = (1000.0 - 1000.0 * compressed_size as f64 / size as f64).round();
    (tenths / 10.0).round() as i64
}
