//! The standard streams, and the files that a script names.

use std::{
    io::{self, BufRead, BufReader, BufWriter, Write},
    mem,
};

use super::{IO_ERROR, input::Input, options::Options, output::Output, script::Script};
use crate::{ReadFile, System, WriteFile, process::Failure};

/// The file that `-i` is writing.
pub(super) type EditedFile = Output<BufWriter<Box<dyn WriteFile>>>;

/// What is printed at the end of the cycle.
pub(super) enum Queued<'a> {
    Text(&'a [u8]),
    Line(Vec<u8>),
    File(&'a str),
}

enum WrittenFile {
    Stdout { owes_line_end: bool },
    Stderr { owes_line_end: bool },
    File(Output<BufWriter<Box<dyn WriteFile>>>),
}

pub(super) struct Streams<'a> {
    script: &'a Script,
    options: &'a Options,
    system: &'a dyn System,
    stdout: Output<&'a mut dyn Write>,
    pub(super) stderr: &'a mut dyn Write,
    /// While this is set, it takes the place of stdout.
    pub(super) edited: Option<EditedFile>,
    pub(super) queue: Vec<Queued<'a>>,
    written: Vec<WrittenFile>,
    /// The files of `R`. One that can't be opened counts as empty.
    read: Vec<Option<BufReader<Box<dyn ReadFile>>>>,
}

impl<'a> Streams<'a> {
    /// Creates every file that the script may write.
    pub(super) fn new(
        script: &'a Script,
        options: &'a Options,
        system: &'a dyn System,
        stdout: &'a mut dyn Write,
        stderr: &'a mut dyn Write,
    ) -> Result<Self, Failure> {
        let create = |name: &String| match name.as_str() {
            "/dev/stdout" => Ok(WrittenFile::Stdout { owes_line_end: false }),
            "/dev/stderr" => Ok(WrittenFile::Stderr { owes_line_end: false }),
            _ => match system.create(name) {
                Ok(file) => Ok(WrittenFile::File(Output::new(BufWriter::new(file), options))),
                Err(error) => {
                    Err(Failure::new(IO_ERROR, format!("couldn't open file {name}: {error}")))
                }
            },
        };
        Ok(Self {
            script,
            options,
            system,
            stdout: Output::new(stdout, options),
            stderr,
            edited: None,
            queue: Vec::new(),
            written: script.written_files.iter().map(create).collect::<Result<_, _>>()?,
            read: Vec::new(),
        })
    }

    /// Where the edited text goes.
    pub(super) fn output(&mut self) -> &mut Output<dyn Write + 'a> {
        match &mut self.edited {
            Some(file) => file,
            None => &mut self.stdout,
        }
    }

    /// Opens the files of `R` at their start.
    pub(super) fn rewind(&mut self) {
        let open = |name: &String| self.system.open(name).ok().map(BufReader::new);
        self.read = self.script.read_files.iter().map(open).collect();
    }

    pub(super) fn write(&mut self, file: usize, text: &[u8], terminated: bool) -> io::Result<()> {
        let (writer, owes_line_end): (&mut dyn Write, _) = match &mut self.written[file] {
            WrittenFile::File(output) => return output.line(text, terminated),
            WrittenFile::Stdout { owes_line_end } => (self.stdout.writer, owes_line_end),
            WrittenFile::Stderr { owes_line_end } => (self.stderr, owes_line_end),
        };
        if mem::replace(owes_line_end, !terminated) {
            writer.write_all(&[self.options.line_end])?;
        }
        Output::new(writer, self.options).line(text, terminated)
    }

    pub(super) fn queue_line(&mut self, file: usize, input: &mut Input<'_>) -> io::Result<()> {
        let mut line = Vec::new();
        if self.script.read_files[file] == "/dev/stdin" {
            input.stdin.read_until(self.options.line_end, &mut line)?;
        } else if let Some(reader) = &mut self.read[file] {
            reader.read_until(self.options.line_end, &mut line)?;
        }
        if !line.is_empty() {
            self.queue.push(Queued::Line(line));
        }
        Ok(())
    }

    pub(super) fn print_queue(&mut self, input: &mut Input<'_>) -> Result<(), Failure> {
        for queued in mem::take(&mut self.queue) {
            match queued {
                Queued::Text(text) => self.output().text(text)?,
                Queued::Line(line) => self.output().text(&line)?,
                Queued::File(name) => self.print_file(name, input)?,
            }
        }
        Ok(())
    }

    /// A file that can't be opened counts as empty.
    pub(super) fn print_file(&mut self, name: &str, input: &mut Input<'_>) -> Result<(), Failure> {
        self.output().start_line()?;
        let copied = if name == "/dev/stdin" {
            io::copy(input.stdin, &mut self.output().writer)
        } else if let Ok(mut file) = self.system.open(name) {
            io::copy(&mut file, &mut self.output().writer)
        } else {
            Ok(0)
        };
        match copied {
            Ok(_) => Ok(()),
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(error.into()),
            Err(error) => Err(Failure::new(IO_ERROR, format!("read error on {name}: {error}"))),
        }
    }

    /// Runs a command line, and returns what it prints.
    pub(super) fn shell(&mut self, command: &[u8]) -> io::Result<Vec<u8>> {
        self.flush_written()?;
        self.system.shell(command, self.stderr)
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
