//! `zip`. It writes a new archive beside the old one and renames it, so a failure changes nothing.

mod options;
mod plan;
mod sources;
mod write;

use std::{
    fmt::Display,
    io::{self, ErrorKind, Write},
    path::Path,
};

use lexopt::Parser;
use toolcell_command::{Error, Input, Result, Stdout, TemporaryFile, fs, warn};
use toolcell_os::{self as os, FileKind};
use zip::{CompressionMethod, ZipWriter, result::ZipResult};

use self::{
    options::{HELP, Mode, Options},
    plan::{OldEntry, plan_addition, plan_deletion},
    sources::{Selection, Sources},
    write::{Step, write},
};
use crate::zip_format::{Archive, modified, open, saving, split_name};

/// Info-ZIP's exit codes.
const BAD_ARCHIVE: u8 = 3;
const TEST_FAILED: u8 = 8;
const NOTHING_TO_DO: u8 = 12;
pub(crate) const CANNOT_WRITE: u8 = 15;
const BAD_ARGUMENTS: u8 = 16;
const CANNOT_READ: u8 = 18;

pub(crate) fn main(parser: Parser) -> Result<u8> {
    let mut options =
        Options::parse(parser).map_err(|error| Error::from(error).with_code(BAD_ARGUMENTS))?;
    if options.mode == Mode::Help {
        return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?);
    }
    if options.operands.is_empty() {
        return Err(Error::new(format!("no archive was named\n{HELP}")).with_code(BAD_ARGUMENTS));
    }
    let mut archive = options.operands.remove(0);
    if archive != "-" && !split_name(&archive).1.contains('.') {
        archive += ".zip";
    }
    if options.paths_on_stdin {
        let list = io::read_to_string(Input::open("-")?)?;
        options.operands.extend(list.lines().filter(|line| !line.is_empty()).map(String::from));
    }

    let (old, entries) = read_old(&archive).map_err(about(&archive, BAD_ARCHIVE))?;
    if options.mode == Mode::List {
        if old.is_none() || !options.operands.is_empty() {
            return Err(
                Error::new("-sf takes only an archive that exists").with_code(BAD_ARGUMENTS)
            );
        }
        return list(&entries);
    }
    if options.test && options.operands.is_empty() && options.mode == Mode::Add {
        test(&archive).map_err(about(&archive, TEST_FAILED))?;
        return confirm_test(&archive, &options);
    }

    let selection = Selection::new(&options)?;
    let mut sources = Sources::new(&options, &selection, &archive);
    let (steps, deleted) = if options.mode == Mode::Delete {
        plan_deletion(&entries, &options, &selection, &mut sources.missing)?
    } else {
        for path in &options.operands {
            sources.add(path)?;
        }
        if options.operands.is_empty() && matches!(options.mode, Mode::Update | Mode::Freshen) {
            for entry in &entries {
                sources.add(&entry.name)?;
            }
            sources.missing.clear();
        }
        plan_addition(&entries, options.mode, &sources)
    };
    for path in &sources.missing {
        warn(format!("name not matched: {path}"));
    }
    for why in &sources.unreadable {
        warn(format!("left out {why}"));
    }
    if sources.found.is_empty() && options.mode != Mode::Delete
        || deleted.is_empty() && steps.iter().all(|step| matches!(step, Step::Keep(_)))
    {
        return match options.mode {
            Mode::Sync if !sources.found.is_empty() => Ok(0),
            Mode::Update | Mode::Freshen => Ok(NOTHING_TO_DO),
            _ => Err(Error::new(format!("Nothing to do! ({archive})")).with_code(NOTHING_TO_DO)),
        };
    }

    if archive == "-" {
        write(&steps, old, ZipWriter::new_stream(Stdout), &options)
            .map_err(about(&archive, CANNOT_WRITE))?;
    } else {
        replace(&archive, &steps, old, &options)?;
        if !options.quiet {
            report(&archive, &steps, &deleted)?;
        }
        if options.test {
            confirm_test(&archive, &options)?;
        }
    }
    if options.remove_files {
        remove_files(&steps)?;
    }
    Ok(if sources.unreadable.is_empty() { 0 } else { CANNOT_READ })
}

fn about<E: Display>(path: &str, code: u8) -> impl Fn(E) -> Error {
    move |error| Error::new(format!("{path}: {error}")).with_code(code)
}

fn read_old(path: &str) -> ZipResult<(Option<Archive>, Vec<OldEntry>)> {
    if path == "-" || os::metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        return Ok((None, Vec::new()));
    }
    let mut archive = open(path)?;
    if archive.has_duplicate_names() {
        return Err(
            io::Error::other("it has several entries of one name, and can't be changed").into()
        );
    }
    let entries = (0..archive.len()).map(|index| {
        let entry = archive.by_index_raw(index)?;
        Ok(OldEntry { name: entry.name()?.into(), size: entry.size(), modified: modified(&entry)? })
    });
    let entries = entries.collect::<ZipResult<_>>()?;
    Ok((Some(archive), entries))
}

fn replace(
    archive: &str,
    steps: &[Step<'_>],
    old: Option<Archive>,
    options: &Options,
) -> Result<()> {
    let failed = about::<io::Error>(archive, CANNOT_WRITE);
    let path = if old.is_some() { os::canonicalize(archive)? } else { archive.into() };
    let (temporary, mut file) = TemporaryFile::beside(&path).map_err(&failed)?;
    write(steps, old, ZipWriter::new(&mut file), options).map_err(about(archive, CANNOT_WRITE))?;
    drop(file);
    if options.test {
        test(temporary.path()).map_err(about(archive, TEST_FAILED))?;
    }
    if let Ok(before) = os::metadata(&path) {
        os::set_mode(temporary.path(), before.mode).map_err(&failed)?;
    }
    temporary.rename(&path).map_err(failed)
}

/// Reads every entry, which checks its CRC.
fn test(path: impl AsRef<Path>) -> ZipResult<()> {
    let mut archive = open(path)?;
    for index in 0..archive.len() {
        io::copy(&mut archive.by_index(index)?, &mut io::sink())?;
    }
    Ok(())
}

fn confirm_test(archive: &str, options: &Options) -> Result<u8> {
    if !options.quiet {
        writeln!(Stdout, "test of {archive} OK")?;
    }
    Ok(0)
}

fn list(entries: &[OldEntry]) -> Result<u8> {
    writeln!(Stdout, "Archive contains:")?;
    for entry in entries {
        writeln!(Stdout, "  {}", entry.name)?;
    }
    let bytes = entries.iter().fold(0_u64, |total, entry| total.saturating_add(entry.size));
    writeln!(Stdout, "Total {} entries ({bytes} bytes)", entries.len())?;
    Ok(0)
}

fn report(path: &str, steps: &[Step<'_>], deleted: &[&str]) -> Result<()> {
    for name in deleted {
        writeln!(Stdout, "deleting: {name}")?;
    }
    let archive = open(path).map_err(about(path, BAD_ARCHIVE))?;
    for (index, step) in steps.iter().enumerate() {
        let Step::Add { source, replaces } = step else { continue };
        let entry = archive.by_index_data(index).map_err(about(path, BAD_ARCHIVE))?;
        let verb = if *replaces { "updating" } else { "  adding" };
        let is_stored = entry.compression() == CompressionMethod::Stored;
        let method = if is_stored { "stored" } else { "deflated" };
        let saving = saving(entry.size(), entry.compressed_size());
        writeln!(Stdout, "{verb}: {} ({method} {saving}%)", source.name)?;
    }
    Ok(())
}

/// `-m`. A directory stays if something in it was left out.
fn remove_files(steps: &[Step<'_>]) -> Result<()> {
    let added = steps.iter().filter_map(|step| match step {
        Step::Add { source, .. } if source.path != "-" => Some(source.path.as_str()),
        _ => None,
    });
    let mut paths: Vec<&str> = added.collect();
    paths.sort_unstable();
    for path in paths.into_iter().rev() {
        let is_directory = os::symlink_metadata(path)?.kind == FileKind::Directory;
        match if is_directory { fs::remove_dir(path) } else { fs::remove_file(path) } {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {}
            outcome => outcome.map_err(about(path, CANNOT_WRITE))?,
        }
    }
    Ok(())
}
