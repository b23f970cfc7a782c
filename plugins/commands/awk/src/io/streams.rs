//! The redirections that are open, by the string that names them.

use std::io::{self, BufWriter, Write};

use foldhash::fast::FixedState;
use indexmap::IndexMap;
use toolcell_command::{Error, Input, Result, Stdout, inherited};
use toolcell_os::{self as os, Command, Descriptor, Open, Pid, SignalAction, Status, signal};

use super::Reader;
use crate::{
    syntax::ast::{Redirection, Source},
    text::Text,
    value::{Array, NumberFormat},
};

#[derive(Default)]
pub(crate) struct Streams {
    readers: Table<Reader>,
    writers: Table<BufWriter<Descriptor>>,
    /// `ENVIRON`, which commands get as it is when they start.
    pub(crate) environment: Array,
}

type Table<T> = IndexMap<Text, Stream<T>, FixedState>;

struct Stream<T> {
    end: T,
    /// The command at the other end, if it is a pipe.
    child: Option<Pid>,
}

impl Streams {
    pub(crate) fn reader(&mut self, source: Source, name: &Text) -> io::Result<&mut Reader> {
        if !self.readers.contains_key(name) {
            let stream = match source {
                Source::File => Stream { end: Reader::open(name)?, child: None },
                Source::Command => {
                    let (ours, theirs) = Descriptor::pipe()?;
                    let child = Some(self.spawn(name, Some((1, theirs)))?);
                    Stream { end: Reader::new(Input::new(ours)?), child }
                }
            };
            self.readers.insert(name.clone().compact(), stream);
        }
        Ok(&mut self.readers[name].end)
    }

    pub(crate) fn write(&mut self, how: Redirection, name: &Text, bytes: &[u8]) -> Result<()> {
        let written = match (&**name, self.writers.get_mut(name)) {
            (_, Some(stream)) => stream.end.write_all(bytes),
            (b"", _) => return Err(Error::new("the target of a redirection is an empty string")),
            (b"-" | b"/dev/stdout" | b"/dev/fd/1", _) => Stdout.write_all(bytes),
            (b"/dev/stderr" | b"/dev/fd/2", _) => {
                Stdout.flush().and_then(|()| inherited(2)?.write_all(bytes))
            }
            (_, None) => self.open_writer(how, name).and_then(|writer| writer.write_all(bytes)),
        };
        written.map_err(|error| Error::io(format_args!("cannot write to `{name}'"), &error))
    }

    fn open_writer(&mut self, how: Redirection, name: &Text) -> io::Result<&mut impl Write> {
        let path = os::os_string(&**name);
        let (descriptor, child) = match how {
            Redirection::Write => (Descriptor::open(path, Open::write())?, None),
            Redirection::Append => (Descriptor::open(path, Open::append())?, None),
            Redirection::Pipe => {
                // A command that stops reading must not end us with output still buffered.
                os::set_signal_action(signal::PIPE, SignalAction::Catch);
                let (theirs, ours) = Descriptor::pipe()?;
                (ours, Some(self.spawn(name, Some((0, theirs)))?))
            }
        };
        let stream = Stream { end: BufWriter::new(descriptor), child };
        Ok(&mut self.writers.entry(name.clone().compact()).or_insert(stream).end)
    }

    /// Runs a command, and returns what `system` does.
    pub(crate) fn system(&mut self, command: &[u8]) -> io::Result<u16> {
        wait(Some(self.spawn(command, None)?))
    }

    fn spawn(&mut self, script: &[u8], pipe: Option<(u32, Descriptor)>) -> io::Result<Pid> {
        self.flush_all()?;
        let mut command = Command::new(vec!["sh".into(), "-c".into(), os::os_string(script)])?;
        command.program = "/bin/sh".into();
        command.env.clear();
        for name in self.environment.keys() {
            let value = self.environment.get(&name).unwrap_or_default();
            let value = value.text(&NumberFormat::default());
            command.env.push((os::os_string(&*name.into_text()), os::os_string(&*value)));
        }
        if let Some((number, end)) = pipe {
            command.set_descriptor(number, end);
        }
        command.spawn()
    }

    pub(crate) fn flush_all(&mut self) -> io::Result<()> {
        Stdout.flush()?;
        self.writers.values_mut().try_for_each(|stream| stream.end.flush())
    }

    /// Returns false if nothing of that name is open.
    pub(crate) fn flush(&mut self, name: &[u8]) -> io::Result<bool> {
        Stdout.flush()?;
        match self.writers.get_mut(name) {
            Some(stream) => stream.end.flush().map(|()| true),
            None => Ok(name == b"/dev/stdout" || name == b"/dev/stderr"),
        }
    }

    /// Returns the exit code of the command, 0 for a file, or `None` if it is not open.
    pub(crate) fn close(&mut self, name: &[u8]) -> io::Result<Option<u16>> {
        if let Some(stream) = self.writers.shift_remove(name) {
            if stream.child.is_some() {
                Stdout.flush()?;
            }
            return close_writer(stream).map(Some);
        }
        let Some(Stream { end, child }) = self.readers.shift_remove(name) else {
            return Ok((name == b"/dev/stdout" || name == b"/dev/stderr").then_some(0));
        };
        drop(end);
        wait(child).map(Some)
    }

    /// As in gawk, the newest is closed first, and what commands print comes before the rest of
    /// our own output.
    pub(crate) fn close_all(&mut self) -> io::Result<()> {
        while let Some((_, stream)) = self.writers.pop() {
            close_writer(stream)?;
        }
        while let Some((_, Stream { end, child })) = self.readers.pop() {
            drop(end);
            wait(child)?;
        }
        Ok(())
    }
}

fn close_writer(Stream { mut end, child }: Stream<BufWriter<Descriptor>>) -> io::Result<u16> {
    match end.flush() {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => return Err(error),
        _ => drop(end),
    }
    wait(child)
}

/// Returns the exit code, or 256 and the number of the signal.
fn wait(child: Option<Pid>) -> io::Result<u16> {
    while child.is_some() {
        match os::wait(child, None)? {
            Some((_, Status::Exited(code))) => return Ok(code.into()),
            Some((_, Status::Signaled(signal))) => return Ok(256 + u16::from(signal)),
            None => {}
        }
    }
    Ok(0)
}
