//! What is reported of each file, and where its offset is left.

use std::{
    io::{self, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use toolcell_command::{Error, Result, inherited, warn};
use toolcell_os::FileKind;

use super::{
    matcher::Matcher,
    options::{Binary, Options, Report},
    print::Printer,
    scan::{Outcome, Scan},
    walk::File,
};

pub(super) struct Search<'a> {
    options: &'a Options,
    matcher: &'a Matcher,
    printer: Printer<'a>,
    report: Report,
    /// The file that stdout leads to, if searching it might never end.
    output: Option<PathBuf>,
    /// It is kept from one file to the next.
    buffer: Vec<u8>,
    pub(super) has_failed: bool,
}

impl<'a> Search<'a> {
    pub(super) fn new(options: &'a Options, matcher: &'a Matcher) -> Self {
        let stdout = inherited(1).ok().and_then(|stdout| stdout.path());
        let is_discarded = stdout.as_deref() == Some(Path::new("/dev/null"));
        let report = if is_discarded { Report::Nothing } else { options.report };
        let prints_many = report == Report::Lines && options.max_count.is_none_or(|most| most > 1);
        Self {
            options,
            matcher,
            printer: Printer::new(options, matcher),
            report,
            output: if prints_many { stdout } else { None },
            buffer: Vec::new(),
            has_failed: false,
        }
    }

    /// Reports what is wrong with one file. The search goes on with the next.
    pub(super) fn report(&mut self, error: Error) {
        self.has_failed = true;
        if !self.options.no_messages {
            warn(error);
        }
    }

    /// Returns whether a line has been selected.
    pub(super) fn run(&mut self, file: &File) -> Result<bool> {
        let name = file.name.display();
        if file.kind == FileKind::File
            && self.output.is_some()
            && file.descriptor.path() == self.output
        {
            self.report(Error::new(format_args!("{name}: input file is also the output")));
            return Ok(false);
        }

        self.printer.start_file(file)?;
        let scan = Scan::new(self.options, self.report, self.matcher, &mut self.printer);
        let outcome = scan.run(file, &mut self.buffer)?;
        if let Some(error) = &outcome.read_error {
            self.report(Error::io(&name, error));
        } else if file.is_stdin
            && let Err(error) = self.leave_stdin(file, &outcome)
        {
            self.report(Error::io(&name, &error));
        }

        let has_matched = outcome.count > 0;
        match self.report {
            Report::Lines
                if outcome.has_hidden_lines && self.options.binary == Binary::Summarize =>
            {
                warn(format_args!("{name}: binary file matches"));
            }
            Report::Count => self.printer.count(outcome.count)?,
            Report::FilesWithMatch if has_matched => self.printer.file_name()?,
            Report::FilesWithoutMatch if !has_matched => self.printer.file_name()?,
            _ => {}
        }
        Ok(has_matched)
    }

    /// After `-m`, the next reader of a file goes on from the last selected line. If the search has
    /// ended early only to save time, the input is used up, so that its writer gets no SIGPIPE.
    fn leave_stdin(&self, file: &File, outcome: &Outcome) -> io::Result<()> {
        let mut stdin = &file.descriptor;
        let has_reached_limit = self.options.max_count == Some(outcome.count);
        match (self.options.report, file.kind) {
            (Report::Nothing | Report::FilesWithMatch | Report::FilesWithoutMatch, _) => Ok(()),
            (_, FileKind::File) if has_reached_limit => {
                stdin.seek_relative(-(outcome.unused as i64))
            }
            _ if has_reached_limit || outcome.is_at_end => Ok(()),
            (_, FileKind::File) => stdin.seek(SeekFrom::End(0)).map(|_| ()),
            _ => io::copy(&mut stdin, &mut io::sink()).map(|_| ()),
        }
    }
}
