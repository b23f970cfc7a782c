//! `unzip`. It never asks a question: a file that exists is kept unless `-o` is given.

mod extract;
mod list;
mod options;
mod report;

use std::{
    collections::HashSet,
    io::{self, ErrorKind, Write},
};

use lexopt::Parser;
use toolcell_command::{Error, Result, Stdout, fs};
use toolcell_os::{self as os, FileKind};
use zip::{
    CompressionMethod,
    result::{ZipError, ZipResult},
};

pub(crate) use self::report::ERROR;
use self::{
    extract::Extractor,
    options::{HELP, Mode, Options},
    report::{BAD_ARGUMENTS, NO_ARCHIVE, NO_MATCH, OVERLAPPING, Report, WARNING, verb},
};
use crate::{
    wildcards::wildcards,
    zip_format::{Archive, open, split_name},
};

pub(crate) fn main(parser: Parser) -> Result<u8> {
    let options =
        Options::parse(parser).map_err(|error| Error::from(error).with_code(BAD_ARGUMENTS))?;
    let archive = if options.mode == Mode::Help { None } else { options.archive.as_ref() };
    let Some(name) = archive else {
        return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?);
    };
    let quiet = options.quiet > 0 || options.mode == Mode::Names;
    let mut report = Report { quiet, code: 0 };
    for (number, path) in find_archives(name)?.iter().enumerate() {
        report
            .progress(format_args!("{}Archive:  {path}\n", if number > 0 { "\n" } else { "" }))?;
        let mut archive = match open(path) {
            Ok(archive) => archive,
            Err(error) => {
                report.problem(
                    NO_ARCHIVE,
                    format!("{path} is no zip file, or is cut short: {error}"),
                );
                continue;
            }
        };
        match unpack(&mut archive, path, &options, &mut report) {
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
fn find_archives(name: &str) -> Result<Vec<String>> {
    let is_file = |path: &String| os::metadata(path).is_ok_and(|it| it.kind != FileKind::Directory);
    if let Some(path) =
        ["", ".zip", ".ZIP"].map(|end| [name, end].concat()).into_iter().find(is_file)
    {
        return Ok(vec![path]);
    }
    let (dir, pattern) = split_name(name);
    let pattern =
        wildcards(&[pattern.into()], false).map_err(|why| Error::new(why).with_code(NO_ARCHIVE))?;
    let names = fs::names(if dir.is_empty() { "." } else { dir }).unwrap_or_default();
    let names = names.into_iter().filter_map(|name| name.into_string().ok());
    let matching = names.filter(|name| pattern.is_match(name));
    let mut paths: Vec<String> =
        matching.map(|name| [dir, &name].concat()).filter(is_file).collect();
    paths.sort();
    if paths.is_empty() {
        return Err(
            Error::new(format!("cannot find or open {name} or {name}.zip")).with_code(NO_ARCHIVE)
        );
    }
    Ok(paths)
}

fn unpack(
    archive: &mut Archive,
    path: &str,
    options: &Options,
    report: &mut Report,
) -> ZipResult<()> {
    if !archive.comment().is_empty() && (!report.quiet || options.mode == Mode::Comment) {
        writeln!(Stdout, "{}", String::from_utf8_lossy(archive.comment()).trim_end())?;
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
            return list::list(archive, &selected, verbose, options.quiet < 2);
        }
        Mode::Names => {
            return Ok(selected.iter().try_for_each(|(_, name)| writeln!(Stdout, "{name}"))?);
        }
        Mode::Extract | Mode::Test | Mode::Print => {}
    }
    if archive.has_overlapping_files()? {
        report.problem(OVERLAPPING, format!("{path} has entries that overlap, as a zip bomb does"));
        return Ok(());
    }

    let mut extractor = match options.mode {
        Mode::Extract => Some(Extractor::new(options)?),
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
            writeln!(Stdout, "At least one error was detected in {path}.")?;
        } else if options.patterns.is_empty() && options.excluded.is_empty() {
            writeln!(Stdout, "No errors detected in compressed data of {path}.")?;
        } else {
            writeln!(Stdout, "No errors detected in {path} for the {count} file{plural} tested.")?;
        }
    }
    Ok(())
}

/// The index and name of each entry that the patterns ask for.
fn select(
    archive: &Archive,
    options: &Options,
    report: &mut Report,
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

fn test(archive: &mut Archive, index: usize, name: &str, report: &mut Report) -> ZipResult<()> {
    io::copy(&mut archive.by_index(index)?, &mut io::sink())?;
    Ok(report.progress(format_args!("    testing: {name:22}   OK\n"))?)
}

fn print(archive: &mut Archive, index: usize, name: &str, report: &mut Report) -> ZipResult<()> {
    let mut entry = archive.by_index(index)?;
    let is_stored = entry.compression() == CompressionMethod::Stored;
    report.progress(format_args!("{}: {name:22}  \n", verb(is_stored)))?;
    io::copy(&mut entry, &mut Stdout)?;
    Ok(report.progress(format_args!("\n"))?)
}
