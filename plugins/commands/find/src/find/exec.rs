//! `-exec` and `-execdir`.

use std::{ffi::OsString, io::Write, mem};

use toolcell_command::{Error, Result, Stdout, warn};
use toolcell_os::{self as os, Status};

use super::entry::Entry;
use crate::arguments::{LONGEST_COMMAND, replace};

const PLACEHOLDER: &[u8] = b"{}";

pub(super) struct Exec {
    /// With `+`, those before the `{}`.
    words: Vec<OsString>,
    /// True for `-execdir`.
    changes_directory: bool,
    /// Present with `+`.
    batch: Option<Batch>,
    has_failed_batch: bool,
}

/// The paths that one run of the command will get.
#[derive(Default)]
struct Batch {
    directory: Vec<u8>,
    paths: Vec<OsString>,
    /// The bytes in the whole command line.
    size: usize,
}

impl Exec {
    /// Takes the words of the command, and the one that ends it.
    pub(super) fn parse(primary: &str, rest: &mut impl Iterator<Item = OsString>) -> Result<Self> {
        let mut words: Vec<OsString> = Vec::new();
        let has_placeholder =
            |word: &OsString| word.as_encoded_bytes().windows(2).any(|pair| pair == PLACEHOLDER);
        let batch = loop {
            let word = rest.next().ok_or_else(|| {
                Error::new(format_args!(
                    "missing argument to `{primary}'; end it with \\; or {{}} +"
                ))
            })?;
            if word == ";" {
                break None;
            }
            if word == "+" && words.last().is_some_and(has_placeholder) {
                if words.pop().is_none_or(|last| last != "{}") || words.iter().any(has_placeholder)
                {
                    return Err(Error::new(format_args!(
                        "in `{primary} … {{}} +' there must be only one {{}}, by itself"
                    )));
                }
                break Some(Batch::default());
            }
            words.push(word);
        };
        if words.is_empty() && batch.is_none() {
            return Err(Error::new(format_args!("`{primary}' has no command")));
        }
        let changes_directory = primary == "-execdir";
        Ok(Self { words, changes_directory, batch, has_failed_batch: false })
    }

    /// With `;`, runs the command and returns whether it has succeeded. With `+`, it is true.
    pub(super) fn apply(&mut self, entry: &Entry<'_>) -> Result<bool> {
        let (directory, path) = match entry.split() {
            (directory, name) if self.changes_directory && !name.starts_with(b"/") => {
                (directory, [b"./", name].concat())
            }
            _ => (&[][..], entry.bytes().into()),
        };
        let Some(batch) = &self.batch else {
            let words = self.words.iter().map(|word| replace(word, PLACEHOLDER, &path));
            return run(words.collect(), directory);
        };
        if batch.directory != directory || batch.size + path.len() >= LONGEST_COMMAND {
            self.finish()?;
        }
        let batch = self.batch.get_or_insert_default();
        if batch.paths.is_empty() {
            batch.directory = directory.into();
            batch.size = self.words.iter().map(|word| word.len() + 1).sum();
        }
        batch.size += path.len() + 1;
        batch.paths.push(os::os_string(path));
        Ok(true)
    }

    /// Runs the command on the paths so far. Returns whether every batch has succeeded.
    pub(super) fn finish(&mut self) -> Result<bool> {
        if let Some(Batch { directory, paths, .. }) = self.batch.as_mut().map(mem::take)
            && !paths.is_empty()
        {
            self.has_failed_batch |= !run([self.words.clone(), paths].concat(), &directory)?;
        }
        Ok(!self.has_failed_batch)
    }
}

/// An empty `directory` is the working directory.
fn run(words: Vec<OsString>, directory: &[u8]) -> Result<bool> {
    Stdout.flush()?;
    let mut command = os::Command::new(words)?;
    let name = format!("'{}'", command.program.display());
    let status = if directory.is_empty() {
        command.run()
    } else {
        os::canonicalize(os::os_string(directory)).and_then(|directory| {
            command.cwd = directory;
            command.run()
        })
    };
    match status {
        Ok(Status::Exited(code)) => return Ok(code == 0),
        Ok(Status::Signaled(signal)) => warn(format_args!("{name} terminated by signal {signal}")),
        Err(error) => warn(Error::io(name, &error)),
    }
    Ok(false)
}
