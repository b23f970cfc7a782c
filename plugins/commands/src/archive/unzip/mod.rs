//! `unzip`. It never asks a question: a file that exists is kept unless `-o` is given.

mod extract;
mod list;
mod options;

use std::{
    collections::HashSet,
    fmt::{self, Display},
    io::{self, BufReader, ErrorKind, Write},
};

use zip::{
    CompressionMethod, ZipArchive,
    result::{ZipError, ZipResult},
};

use self::{
    extract::Extractor,
    options::{HELP, Mode, Options},
};
use super::{Archive, wildcards};
use crate::{
    FileKind, Process, System,
    process::{Failure, warn},
    system::split_name,
};

/// Info-ZIP's exit codes.
const WARNING: u8 = 1;
const ERROR: u8 = 2;
const NO_ARCHIVE: u8 = 9;
const BAD_ARGUMENTS: u8 = 10;
const NO_MATCH: u8 = 11;
const OVERLAPPING: u8 = 12;
const UNSUPPORTED: u8 = 81;

/// Prints what happens, and keeps the exit code of the worst of it.
struct Report<'a> {
    stdout: &'a mut dyn Write,
    stderr: &'a mut dyn Write,
    quiet: bool,
    code: u8,
}

impl Report<'_> {
    fn progress(&mut self, text: fmt::Arguments<'_>) -> io::Result<()> {
        if self.quiet { Ok(()) } else { self.stdout.write_fmt(text) }
    }

    fn problem(&mut self, code: u8, message: impl Display) {
        warn(self.stderr, "unzip", message);
        self.code = self.code.max(code);
    }

    fn failure(&mut self, name: &str, error: impl Into<ZipError>) {
        let (code, why) = match error.into() {
            ZipError::Io(error) if error.kind() == ErrorKind::Unsupported => {
                (UNSUPPORTED, format!("{error}; only deflate is supported here"))
            }
            ZipError::Io(error) => (ERROR, error.to_string()),
            ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => {
                (UNSUPPORTED, "it is encrypted, which is not supported here".into())
            }
            other => (ERROR, other.to_string()),
        };
        self.problem(code, format!("{name}: {why}"));
    }
}

/// Runs `unzip`, and returns its exit code.
pub fn unzip(process: Process<'_>) -> u8 {
    process.run("unzip", ERROR, run)
}

fn run(process: &mut Process<'_>) -> Result<u8, Failure> {
    let options =
        Options::parse(process.options()).map_err(|error| Failure::usage(BAD_ARGUMENTS, error))?;
    let Some(name) = options.archive.as_ref().filter(|_| options.mode != Mode::Help) else {
        return Ok(process.stdout.write_all(HELP.as_bytes()).map(|()| 0)?);
    };
    let system = process.system;
    let quiet = options.quiet > 0 || options.mode == Mode::Names;
    let mut report = Report { stdout: process.stdout, stderr: process.stderr, quiet, code: 0 };
    for (number, path) in find_archives(system, name)?.iter().enumerate() {
        report
            .progress(format_args!("{}Archive:  {path}\n", if number > 0 { "\n" } else { "" }))?;
        let mut archive = match ZipArchive::new(BufReader::new(system.open(path)?)) {
            Ok(archive) => archive,
            Err(error) => {
                report.problem(
                    NO_ARCHIVE,
                    format!("{path} is no zip file, or is cut short: {error}"),
                );
                continue;
            }
        };
        match unpack(&mut archive, path, &options, system, &mut report) {
            Ok(()) => {}
            Err(ZipError::Io(error)) if error.kind() == ErrorKind::BrokenPipe => {
                return Err(error.into());
            }
            Err(error) => report.failure(path, error),
        }
    }
    Ok(report.code)
}

/// `name`, or `name` with `.zip`, or the files that match it as a pattern.
fn find_archives(system: &dyn System, name: &str) -> Result<Vec<String>, Failure> {
    let is_file =
        |path: &String| system.metadata(path).is_ok_and(|it| it.kind != FileKind::Directory);
    if let Some(path) =
        ["", ".zip", ".ZIP"].map(|end| [name, end].concat()).into_iter().find(is_file)
    {
        return Ok(vec![path]);
    }
    let (dir, pattern) = split_name(name);
    let pattern =
        wildcards(&[pattern.into()], false).map_err(|why| Failure::new(NO_ARCHIVE, why))?;
    let entries = system.read_dir(if dir.is_empty() { "." } else { dir }).unwrap_or_default();
    let matching = entries.into_iter().filter(|(name, _)| pattern.is_match(name));
    let paths: Vec<String> =
        matching.map(|(name, _)| [dir, &name].concat()).filter(is_file).collect();
    if paths.is_empty() {
        return Err(Failure::new(NO_ARCHIVE, format!("cannot find or open {name} or {name}.zip")));
    }
    Ok(paths)
}

fn unpack(
    archive: &mut Archive,
    path: &str,
    options: &Options,
    system: &dyn System,
    report: &mut Report<'_>,
) -> ZipResult<()> {
    if !archive.comment().is_empty() && (!report.quiet || options.mode == Mode::Comment) {
        writeln!(report.stdout, "{}", String::from_utf8_lossy(archive.comment()).trim_end())?;
    }
    if archive.is_empty() {
        report.problem(WARNING, format!("{path} is empty"));
        return Ok(());
    }
    if archive.has_duplicate_names() {
        report
            .problem(WARNING, format!("{path} has several entries of one name; the last is used"));
    }
    let code_before = report.code;
    let selected = select(archive, options, report)?;
    match options.mode {
        Mode::Comment | Mode::Help => return Ok(()),
        Mode::List { verbose } => {
            return list::list(archive, &selected, verbose, options.quiet < 2, report.stdout);
        }
        Mode::Names => {
            return Ok(selected
                .iter()
                .try_for_each(|(_, name)| writeln!(report.stdout, "{name}"))?);
        }
        Mode::Extract | Mode::Test | Mode::Print => {}
    }
    if archive.has_overlapping_files()? {
        report.problem(OVERLAPPING, format!("{path} has entries that overlap, as a zip bomb does"));
        return Ok(());
    }

    let mut extractor = match options.mode {
        Mode::Extract => Some(Extractor::new(options, system)?),
        _ => None,
    };
    for (index, name) in &selected {
        let outcome = match &mut extractor {
            Some(extractor) => extractor.extract(archive, *index, name, report),
            None if options.mode == Mode::Test => test(archive, *index, name, report),
            None => print(archive, *index, name, report),
        };
        match outcome {
            Err(ZipError::Io(error)) if error.kind() == ErrorKind::BrokenPipe => {
                return Err(error.into());
            }
            Err(error) => report.failure(name, error),
            Ok(()) => {}
        }
    }
    if let Some(extractor) = extractor {
        extractor.finish(report);
    }

    if options.mode == Mode::Test && options.quiet < 2 {
        let count = selected.len();
        let plural = if count == 1 { "" } else { "s" };
        if report.code > code_before {
            writeln!(report.stdout, "At least one error was detected in {path}.")?;
        } else if options.patterns.is_empty() && options.excluded.is_empty() {
            writeln!(report.stdout, "No errors detected in compressed data of {path}.")?;
        } else {
            writeln!(
                report.stdout,
                "No errors detected in {path} for the {count} file{plural} tested."
            )?;
        }
    }
    Ok(())
}

/// The index and name of each entry that the patterns ask for.
fn select(
    archive: &Archive,
    options: &Options,
    report: &mut Report<'_>,
) -> ZipResult<Vec<(usize, String)>> {
    let wanted = wildcards(&options.patterns, options.ignore_case).map_err(io::Error::other)?;
    let excluded = wildcards(&options.excluded, options.ignore_case).map_err(io::Error::other)?;
    let mut used = HashSet::new();
    let mut selected = Vec::new();
    for (index, name) in archive.file_names().enumerate() {
        let name = name?.into_owned();
        let mut matches = wanted.matches(&name);
        // So that `[Content_Types].xml` needs no escapes.
        matches.extend(options.patterns.iter().position(|pattern| *pattern == name));
        if (options.patterns.is_empty() || !matches.is_empty()) && !excluded.is_match(&name) {
            selected.push((index, name));
        }
        used.extend(matches);
    }
    for (index, pattern) in options.patterns.iter().enumerate() {
        let is_error = selected.is_empty() || !matches!(options.mode, Mode::List { .. });
        if !used.contains(&index) && is_error {
            report.problem(NO_MATCH, format!("filename not matched: {pattern}"));
        }
    }
    Ok(selected)
}

fn test(archive: &mut Archive, index: usize, name: &str, report: &mut Report<'_>) -> ZipResult<()> {
    io::copy(&mut archive.by_index(index)?, &mut io::sink())?;
    Ok(report.progress(format_args!("    testing: {name:22}   OK\n"))?)
}

fn print(
    archive: &mut Archive,
    index: usize,
    name: &str,
    report: &mut Report<'_>,
) -> ZipResult<()> {
    let mut entry = archive.by_index(index)?;
    let is_stored = entry.compression() == CompressionMethod::Stored;
    report.progress(format_args!("{}: {name:22}  \n", verb(is_stored)))?;
    io::copy(&mut entry, report.stdout)?;
    Ok(report.progress(format_args!("\n"))?)
}

fn verb(is_stored: bool) -> &'static str {
    if is_stored { " extracting" } else { "  inflating" }
}
