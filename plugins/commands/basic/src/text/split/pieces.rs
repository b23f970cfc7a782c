//! Naming and writing the pieces.

use std::{
    env,
    ffi::OsString,
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use toolcell_command::{Stdout, report::quote};
use toolcell_os::{self as os, Command, Descriptor, Open, Pid, SignalAction, signal};

const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyz";
pub(super) const DECIMAL: &[u8] = b"0123456789";
pub(super) const HEXADECIMAL: &[u8] = b"0123456789abcdef";

const USUAL_LENGTH: u8 = 2;

pub(super) struct Pieces {
    pub(super) prefix: OsString,
    pub(super) digits: &'static [u8],
    /// Without a length or a first number, suffixes get longer as they run out.
    pub(super) length: Option<u8>,
    pub(super) first: Option<u64>,
    pub(super) ending: OsString,
    pub(super) skips_empty: bool,
    pub(super) filter: Option<OsString>,
    pub(super) is_verbose: bool,
    /// The canonical path of the input, which no piece may overwrite.
    pub(super) input: Option<PathBuf>,
    opened: u64,
}

impl Default for Pieces {
    fn default() -> Self {
        Self {
            prefix: "x".into(),
            digits: LETTERS,
            length: None,
            first: None,
            ending: OsString::new(),
            skips_empty: false,
            filter: None,
            is_verbose: false,
            input: None,
            opened: 0,
        }
    }
}

impl Pieces {
    /// Makes all suffixes as long as the last of `count` must be.
    pub(super) fn make_room_for(&mut self, count: u64) {
        let last = (count - 1).saturating_add(self.first.unwrap_or(0));
        let needed = last.max(1).ilog(self.digits.len() as u64) as u8 + 1;
        self.length.get_or_insert(needed.max(USUAL_LENGTH));
    }

    pub(super) fn open_next(&mut self) -> io::Result<Piece> {
        let suffix =
            self.suffix().ok_or_else(|| io::Error::other("output file suffixes exhausted"))?;
        let name = OsString::from_iter([&*self.prefix, &os::os_string(suffix), &self.ending]);
        self.opened += 1;
        if let Some(filter) = &self.filter {
            return Piece::start(filter.clone(), name);
        }
        if self.input.is_some() && os::canonicalize(&name).ok() == self.input {
            return Err(io::Error::other(format!(
                "{} would overwrite input; aborting",
                quote(&name)
            )));
        }
        if self.is_verbose {
            writeln!(Stdout, "creating file {}", quote(&name))?;
        }
        let file = Descriptor::open(&name, Open::write()).map_err(|error| {
            io::Error::other(format!("{}: {}", quote(&name), os::describe(&error)))
        })?;
        Ok(Piece { writer: BufWriter::new(file), filter: None })
    }

    fn suffix(&self) -> Option<Vec<u8>> {
        let base = self.digits.len() as u64;
        let mut number = self.opened.checked_add(self.first.unwrap_or(0))?;
        let mut length = u32::from(self.length.unwrap_or(USUAL_LENGTH));
        let mut suffix = Vec::new();
        if self.length.is_none() && self.first.is_none() {
            // After `yz` comes `zaaa`, so that the names still sort in their order.
            while let Some(beyond) = number.checked_sub((base - 1) * base.pow(length - 1)) {
                number = beyond;
                length += 1;
                suffix.extend(self.digits.last());
            }
        }
        let start = suffix.len();
        for _ in 0..length {
            suffix.insert(start, self.digits[(number % base) as usize]);
            number /= base;
        }
        (number == 0).then_some(suffix)
    }
}

/// A file, or a pipe to the command of `--filter`.
pub(super) struct Piece {
    writer: BufWriter<Descriptor>,
    filter: Option<Pid>,
}

impl Piece {
    fn start(filter: OsString, name: OsString) -> io::Result<Self> {
        let (reader, writer) = Descriptor::pipe()?;
        let shell = env::var_os("SHELL").unwrap_or("sh".into());
        let mut command = Command::new(vec![shell, "-c".into(), filter])?;
        command.env.retain(|(variable, _)| variable != "FILE");
        command.env.push(("FILE".into(), name));
        command.set_descriptor(0, reader);
        // A filter such as `head` need not read all of its piece.
        os::set_signal_action(signal::PIPE, SignalAction::Catch);
        Ok(Self { writer: BufWriter::new(writer), filter: Some(command.spawn()?) })
    }

    pub(super) fn close(mut self) -> io::Result<()> {
        self.flush()?;
        drop(self.writer);
        let Some(filter) = self.filter else { return Ok(()) };
        loop {
            while os::take_signal().is_some() {}
            match os::wait(Some(filter), None)? {
                Some((_, status)) if status.code() == 0 => return Ok(()),
                Some((_, status)) => {
                    return Err(io::Error::other(format!(
                        "the filter has exited with {}",
                        status.code()
                    )));
                }
                None => {}
            }
        }
    }

    fn is_unwanted(&self, error: &io::Error) -> bool {
        self.filter.is_some() && error.kind() == io::ErrorKind::BrokenPipe
    }
}

impl Write for Piece {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer
            .write(bytes)
            .or_else(|error| if self.is_unwanted(&error) { Ok(bytes.len()) } else { Err(error) })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer
            .flush()
            .or_else(|error| if self.is_unwanted(&error) { Ok(()) } else { Err(error) })
    }
}
