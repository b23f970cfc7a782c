//! The standard streams, and the files that a script names.

use std::{
    io::{self, BufRead, BufWriter, Read, Write},
    mem,
    path::{Path, PathBuf},
};

use toolcell_command::{Error, Result, Stdout, inherited};
use toolcell_os::{self as os, Descriptor, Open};

use super::{
    input::{self, Input},
    options::Options,
    output::Output,
    script::Script,
};

type OutputFile = Output<BufWriter<Descriptor>>;

/// What is printed at the end of the cycle.
pub(super) enum Queued<'a> {
    Text(&'a [u8]),
    Line(Vec<u8>),
    File(&'a Path),
}

enum WrittenFile {
    Stdout { owes_line_end: bool },
    Stderr { owes_line_end: bool },
    File(OutputFile),
}

pub(super) struct Streams<'a> {
    script: &'a Script,
    options: &'a Options,
    stdout: Output<Stdout>,
    /// While this is set, it takes the place of stdout.
    pub(super) edited: Option<OutputFile>,
    pub(super) queue: Vec<Queued<'a>>,
    written: Vec<WrittenFile>,
    /// The files of `R`. One that can't be opened counts as empty.
    read: Vec<Option<toolcell_command::Input>>,
}

impl<'a> Streams<'a> {
    /// Creates every file that the script may write.
    pub(super) fn new(script: &'a Script, options: &'a Options) -> Result<Self> {
        let create = |name: &PathBuf| match name.to_str() {
            Some("/dev/stdout") => Ok(WrittenFile::Stdout { owes_line_end: false }),
            Some("/dev/stderr") => Ok(WrittenFile::Stderr { owes_line_end: false }),
            _ => match Descriptor::open(name, Open::write()) {
                Ok(file) => Ok(WrittenFile::File(Output::new(BufWriter::new(file), options))),
                Err(error) => {
                    Err(Error::io(format_args!("couldn't open file {}", name.display()), &error))
                }
            },
        };
        Ok(Self {
            script,
            options,
            stdout: Output::new(Stdout, options),
            edited: None,
            queue: Vec::new(),
            written: script.written_files.iter().map(create).collect::<Result<_, _>>()?,
            read: Vec::new(),
        })
    }

    /// Where the edited text goes.
    pub(super) fn output(&mut self) -> &mut Output<dyn Write> {
        match &mut self.edited {
            Some(file) => file,
            None => &mut self.stdout,
        }
    }

    /// Opens the files of `R` at their start.
    pub(super) fn rewind(&mut self) {
        self.read = self.script.read_files.iter().map(|name| input::open(name).ok()).collect();
    }

    pub(super) fn write(&mut self, file: usize, text: &[u8], terminated: bool) -> io::Result<()> {
        let (writer, owes_line_end): (&mut dyn Write, _) = match &mut self.written[file] {
            WrittenFile::File(output) => return output.line(text, terminated),
            WrittenFile::Stdout { owes_line_end } => (&mut Stdout, owes_line_end),
            WrittenFile::Stderr { owes_line_end } => {
                Stdout.flush()?;
                (&mut inherited(2)?, owes_line_end)
            }
        };
        if mem::replace(owes_line_end, !terminated) {
            writer.write_all(&[self.options.line_end])?;
        }
        Output::new(writer, self.options).line(text, terminated)
    }

    pub(super) fn queue_line(&mut self, file: usize, input: &mut Input<'_>) -> io::Result<()> {
        let mut line = Vec::new();
        if self.script.read_files[file].as_os_str() == "/dev/stdin" {
            input.stdin.reader()?.read_until(self.options.line_end, &mut line)?;
        } else if let Some(reader) = &mut self.read[file] {
            reader.read_until(self.options.line_end, &mut line)?;
        }
        if !line.is_empty() {
            self.queue.push(Queued::Line(line));
        }
        Ok(())
    }

    #[inline]
    pub(super) fn print_queue(&mut self) -> Result<()> {
        if self.queue.is_empty() {
            return Ok(());
        }
        for queued in mem::take(&mut self.queue) {
            match queued {
                Queued::Text(text) => self.output().text(text)?,
                Queued::Line(line) => self.output().text(&line)?,
                Queued::File(name) => self.print_file(name)?,
            }
        }
        Ok(())
    }

    /// A file that can't be opened counts as empty.
    pub(super) fn print_file(&mut self, name: &Path) -> Result<()> {
        self.output().start_line()?;
        if let Ok(mut file) = input::open(name) {
            io::copy(&mut file, &mut self.output().writer).map_err(|error| {
                Error::io(format_args!("couldn't copy {}", name.display()), &error)
            })?;
        }
        Ok(())
    }

    /// Runs a command line, and returns what it prints.
    pub(super) fn shell(&mut self, line: &[u8]) -> io::Result<Vec<u8>> {
        self.flush_written()?;
        Stdout.flush()?;
        let (mut reader, writer) = Descriptor::pipe()?;
        let mut shell = os::Command::new(vec!["/bin/sh".into(), "-c".into(), os::os_string(line)])?;
        shell.set_descriptor(1, writer);
        let pid = shell.spawn()?;
        let mut printed = Vec::new();
        reader.read_to_end(&mut printed)?;
        os::wait(Some(pid), None)?;
        Ok(printed)
    }

    pub(super) fn flush_written(&mut self) -> io::Result<()> {
        for file in &mut self.written {
            if let WrittenFile::File(output) = file {
                output.writer.flush()?;
            }
        }
        Ok(())
    }
}
