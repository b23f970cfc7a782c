//! Checking the files that a list of digests names.

use std::{
    ffi::OsStr,
    io::{ErrorKind, Write},
};

use toolcell_command::{
    Error, Input, Result, Stdout, fail, report::Context, stream::next_line, warn,
};
use toolcell_os as os;

use super::{
    algorithm::Algorithm,
    line::{Entry, escape},
};

/// Each level prints what those before it do.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(super) enum Verbosity {
    Status,
    Failures,
    #[default]
    Results,
    BadLines,
}

#[derive(Default, PartialEq)]
pub(super) struct Checker {
    pub(super) verbosity: Verbosity,
    pub(super) ignores_missing: bool,
    pub(super) is_strict: bool,
    has_marks: Option<bool>,
}

impl Checker {
    /// Returns whether all is well.
    pub(super) fn check(&mut self, list: &OsStr, algorithm: Option<Algorithm>) -> Result<bool> {
        let mut input = Input::open(list).about(list)?;
        let [mut entries, mut bad_lines, mut unreadable, mut different, mut equal] = [0; 5];
        let mut number = 0;
        while let Some(line) = next_line(&mut input, b'\n').about(list)? {
            number += 1;
            let line = line.strip_suffix(b"\r").unwrap_or(&line);
            if matches!(line, [] | [b'#', ..]) {
                continue;
            }
            let entry = Entry::parse(line, algorithm, &mut self.has_marks);
            let Some(entry) = entry.filter(|entry| list != "-" || entry.name != b"-") else {
                bad_lines += 1;
                if self.verbosity == Verbosity::BadLines {
                    warn(format_args!(
                        "{}: {number}: improperly formatted checksum line",
                        list.display()
                    ));
                }
                continue;
            };
            entries += 1;
            let name = os::os_string(entry.name.as_slice());
            let (count, verdict, level) = match entry.algorithm.hash(&name, entry.digest.len() * 4)
            {
                Ok(digest) if digest.as_bytes() == entry.digest => {
                    (&mut equal, "OK", Verbosity::Results)
                }
                Ok(_) => (&mut different, "FAILED", Verbosity::Failures),
                Err(error) if self.ignores_missing && error.kind() == ErrorKind::NotFound => {
                    continue;
                }
                Err(error) => {
                    warn(Error::io(name.display(), &error));
                    (&mut unreadable, "FAILED open or read", Verbosity::Failures)
                }
            };
            *count += 1;
            if self.verbosity >= level {
                let shown = if entry.name.contains(&b'\n') {
                    [b"\\".into(), escape(&entry.name)].concat()
                } else {
                    entry.name
                };
                Stdout.write_all(&shown)?;
                writeln!(Stdout, ": {verdict}")?;
            }
        }
        if entries == 0 {
            fail!("{}: no properly formatted checksum lines found", list.display());
        }
        if self.verbosity > Verbosity::Status {
            summarise(bad_lines, "line is", "lines are", "improperly formatted");
            summarise(unreadable, "listed file", "listed files", "could not be read");
            summarise(different, "computed checksum", "computed checksums", "did NOT match");
            if self.ignores_missing && equal == 0 {
                warn(format_args!("{}: no file was verified", list.display()));
            }
        }
        Ok(equal > 0 && unreadable + different == 0 && !(self.is_strict && bad_lines > 0))
    }
}

fn summarise(count: u64, one: &str, several: &str, fault: &str) {
    if count > 0 {
        warn(format_args!("WARNING: {count} {} {fault}", if count == 1 { one } else { several }));
    }
}
