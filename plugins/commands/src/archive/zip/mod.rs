//! `zip`. It writes a new archive beside the old one and renames it, so a failure changes nothing.

mod options;
mod sources;
mod write;

use std::{
    collections::HashSet,
    fmt::Display,
    io::{self, BufReader, Cursor, ErrorKind, Write},
};

use zip::{CompressionMethod, ZipArchive, result::ZipResult};

use self::{
    options::{HELP, Mode, Options},
    sources::{Selection, Sources, entry_name},
    write::{Step, Writer},
};
use super::{Archive, NANOSECONDS, modified, saving, wildcards};
use crate::{
    FileKind, Process, System,
    process::{Failure, warn},
    system::{TemporaryFile, split_name},
};

/// Info-ZIP's exit codes.
const BAD_ARCHIVE: u8 = 3;
const TEST_FAILED: u8 = 8;
const NOTHING_TO_DO: u8 = 12;
const CANNOT_WRITE: u8 = 15;
const BAD_ARGUMENTS: u8 = 16;
const CANNOT_READ: u8 = 18;

/// What an old archive says of one entry.
struct OldEntry {
    name: String,
    size: u64,
    modified: Option<i64>,
}

/// Runs `zip`, and returns its exit code.
pub fn zip(process: Process<'_>) -> u8 {
    process.run("zip", CANNOT_WRITE, run)
}

fn run(process: &mut Process<'_>) -> Result<u8, Failure> {
    let mut options =
        Options::parse(process.options()).map_err(|error| Failure::usage(BAD_ARGUMENTS, error))?;
    if options.mode == Mode::Help {
        return Ok(process.stdout.write_all(HELP.as_bytes()).map(|()| 0)?);
    }
    if options.operands.is_empty() {
        return Err(Failure::new(BAD_ARGUMENTS, format!("no archive was named\n{HELP}")));
    }
    let mut archive = options.operands.remove(0);
    if archive != "-" && !split_name(&archive).1.contains('.') {
        archive += ".zip";
    }
    if options.paths_on_stdin {
        let list = io::read_to_string(&mut *process.stdin)?;
        options.operands.extend(list.lines().filter(|line| !line.is_empty()).map(String::from));
    }

    let system = process.system;
    let (old, entries) = read_old(system, &archive).map_err(about(&archive, BAD_ARCHIVE))?;
    if options.mode == Mode::List {
        if old.is_none() || !options.operands.is_empty() {
            return Err(Failure::new(BAD_ARGUMENTS, "-sf takes only an archive that exists"));
        }
        return list(&entries, process.stdout);
    }
    if options.test && options.operands.is_empty() && options.mode == Mode::Add {
        test(system, &archive).map_err(about(&archive, TEST_FAILED))?;
        return confirm_test(&archive, &options, process.stdout);
    }

    let selection = Selection::new(&options)?;
    let mut sources = Sources::new(&options, system, &selection, &archive);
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
        warn(process.stderr, "zip", format!("name not matched: {path}"));
    }
    for why in &sources.unreadable {
        warn(process.stderr, "zip", format!("left out {why}"));
    }
    if sources.found.is_empty() && options.mode != Mode::Delete
        || deleted.is_empty() && steps.iter().all(|step| matches!(step, Step::Keep(_)))
    {
        return match options.mode {
            Mode::Sync if !sources.found.is_empty() => Ok(0),
            Mode::Update | Mode::Freshen => Ok(NOTHING_TO_DO),
            _ => Err(Failure::new(NOTHING_TO_DO, format!("Nothing to do! ({archive})"))),
        };
    }

    let mut writer = Writer { options: &options, system, stdin: process.stdin };
    if archive == "-" {
        let mut bytes = Cursor::new(Vec::new());
        writer.write(&steps, old, &mut bytes).map_err(about(&archive, CANNOT_WRITE))?;
        process.stdout.write_all(bytes.get_ref())?;
    } else {
        replace(&archive, &mut writer, &steps, old)?;
        if !options.quiet {
            report(system, &archive, &steps, &deleted, process.stdout)?;
        }
        if options.test {
            confirm_test(&archive, &options, process.stdout)?;
        }
    }
    if options.remove_files {
        remove_files(&steps, system)?;
    }
    Ok(if sources.unreadable.is_empty() { 0 } else { CANNOT_READ })
}

fn about<E: Display>(path: &str, code: u8) -> impl Fn(E) -> Failure {
    move |error| Failure::new(code, format!("{path}: {error}"))
}

fn open(system: &dyn System, path: &str) -> ZipResult<Archive> {
    ZipArchive::new(BufReader::new(system.open(path)?))
}

fn read_old(system: &dyn System, path: &str) -> ZipResult<(Option<Archive>, Vec<OldEntry>)> {
    if path == "-" || system.metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound)
    {
        return Ok((None, Vec::new()));
    }
    let mut archive = open(system, path)?;
    if archive.has_duplicate_names() {
        return Err(
            io::Error::other("it has several entries of one name, and can't be changed").into()
        );
    }
    let entries = (0..archive.len()).map(|index| {
        let entry = archive.by_index_raw(index)?;
        Ok(OldEntry { name: entry.name()?.into(), size: entry.size(), modified: modified(&entry) })
    });
    let entries = entries.collect::<ZipResult<_>>()?;
    Ok((Some(archive), entries))
}

/// The entries of the new archive, and the names of the old one that it drops.
type Plan<'a> = (Vec<Step<'a>>, Vec<&'a str>);

fn plan_addition<'a>(entries: &'a [OldEntry], mode: Mode, sources: &'a Sources<'_>) -> Plan<'a> {
    let mut steps = Vec::new();
    let mut deleted = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let Some(source) = sources.indices.get(&entry.name).map(|&at| &sources.found[at]) else {
            match mode {
                Mode::Sync => deleted.push(entry.name.as_str()),
                _ => steps.push(Step::Keep(index)),
            }
            continue;
        };
        let time = Some(source.metadata.modified.div_euclid(NANOSECONDS));
        let is_file = source.metadata.kind == FileKind::File;
        let replaces = match mode {
            Mode::Update | Mode::Freshen => time > entry.modified,
            Mode::Sync => time != entry.modified || is_file && source.metadata.size != entry.size,
            _ => true,
        };
        steps.push(if replaces { Step::Add { source, replaces } } else { Step::Keep(index) });
    }
    if mode != Mode::Freshen {
        let old_names: HashSet<&str> = entries.iter().map(|entry| entry.name.as_str()).collect();
        let new = sources.found.iter().filter(|source| !old_names.contains(source.name.as_str()));
        steps.extend(new.map(|source| Step::Add { source, replaces: false }));
    }
    (steps, deleted)
}

fn plan_deletion<'a>(
    entries: &'a [OldEntry],
    options: &Options,
    selection: &Selection,
    unmatched: &mut Vec<String>,
) -> Result<Plan<'a>, Failure> {
    let names: Vec<String> = options.operands.iter().map(|path| entry_name(path).into()).collect();
    let patterns = wildcards(&names, false).map_err(|why| Failure::new(BAD_ARGUMENTS, why))?;
    let mut used = HashSet::new();
    let mut steps = Vec::new();
    let mut deleted = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let matches = patterns.matches(&entry.name);
        if !matches.is_empty() && selection.admits(&entry.name) {
            deleted.push(entry.name.as_str());
        } else {
            steps.push(Step::Keep(index));
        }
        used.extend(matches);
    }
    let unused = names.into_iter().enumerate().filter(|(index, _)| !used.contains(index));
    unmatched.extend(unused.map(|(_, name)| name));
    Ok((steps, deleted))
}

fn replace(
    archive: &str,
    writer: &mut Writer<'_>,
    steps: &[Step<'_>],
    old: Option<Archive>,
) -> Result<(), Failure> {
    let system = writer.system;
    let failed = about::<io::Error>(archive, CANNOT_WRITE);
    let path = if old.is_some() { system.canonicalize(archive)? } else { archive.into() };
    let (temporary, mut file) = TemporaryFile::beside(system, &path).map_err(&failed)?;
    writer.write(steps, old, &mut file).map_err(about(archive, CANNOT_WRITE))?;
    drop(file);
    if writer.options.test {
        test(system, temporary.path()).map_err(about(archive, TEST_FAILED))?;
    }
    if let Ok(before) = system.metadata(&path) {
        system.set_mode(temporary.path(), before.mode).map_err(&failed)?;
    }
    temporary.rename(&path).map_err(failed)
}

/// Reads every entry, which checks its CRC.
fn test(system: &dyn System, path: &str) -> ZipResult<()> {
    let mut archive = open(system, path)?;
    for index in 0..archive.len() {
        io::copy(&mut archive.by_index(index)?, &mut io::sink())?;
    }
    Ok(())
}

fn confirm_test(archive: &str, options: &Options, stdout: &mut dyn Write) -> Result<u8, Failure> {
    if !options.quiet {
        writeln!(stdout, "test of {archive} OK")?;
    }
    Ok(0)
}

fn list(entries: &[OldEntry], stdout: &mut dyn Write) -> Result<u8, Failure> {
    writeln!(stdout, "Archive contains:")?;
    for entry in entries {
        writeln!(stdout, "  {}", entry.name)?;
    }
    let bytes = entries.iter().fold(0_u64, |total, entry| total.saturating_add(entry.size));
    writeln!(stdout, "Total {} entries ({bytes} bytes)", entries.len())?;
    Ok(0)
}

fn report(
    system: &dyn System,
    path: &str,
    steps: &[Step<'_>],
    deleted: &[&str],
    stdout: &mut dyn Write,
) -> Result<(), Failure> {
    for name in deleted {
        writeln!(stdout, "deleting: {name}")?;
    }
    let archive = open(system, path).map_err(about(path, BAD_ARCHIVE))?;
    for (index, step) in steps.iter().enumerate() {
        let Step::Add { source, replaces } = step else { continue };
        let entry = archive.by_index_data(index).map_err(about(path, BAD_ARCHIVE))?;
        let verb = if *replaces { "updating" } else { "  adding" };
        let is_stored = entry.compression() == CompressionMethod::Stored;
        let method = if is_stored { "stored" } else { "deflated" };
        let saving = saving(entry.size(), entry.compressed_size());
        writeln!(stdout, "{verb}: {} ({method} {saving}%)", source.name)?;
    }
    Ok(())
}

/// `-m`. A directory stays if something in it was left out.
fn remove_files(steps: &[Step<'_>], system: &dyn System) -> Result<(), Failure> {
    let added = steps.iter().filter_map(|step| match step {
        Step::Add { source, .. } if source.path != "-" => Some(source.path.as_str()),
        _ => None,
    });
    let mut paths: Vec<&str> = added.collect();
    paths.sort_unstable();
    for path in paths.into_iter().rev() {
        match system.remove(path) {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {}
            outcome => outcome.map_err(about(path, CANNOT_WRITE))?,
        }
    }
    Ok(())
}
