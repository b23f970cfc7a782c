//! `rg`, on ripgrep's own libraries. It searches one file after another, in name order.

mod filter;
mod matcher;
mod options;
mod search;
mod walk;

use std::{cmp::Reverse, io::ErrorKind, path::Path, time::Instant};

use grep_printer::PathPrinterBuilder;

use self::{
    filter::Filter,
    options::{Mode, Options, SortKey},
    search::Search,
    walk::{Haystack, Walk},
};
use crate::{
    FileKind, Process, System,
    process::{Failure, warn},
};

const NO_MATCH: u8 = 1;
const ERROR: u8 = 2;

/// Runs `rg`, and returns its exit code.
pub fn rg(process: Process<'_>) -> u8 {
    process.run("rg", ERROR, run)
}

fn run(process: &mut Process<'_>) -> Result<u8, Failure> {
    let started = Instant::now();
    let options = Options::parse(process)?;
    let system = process.system;
    let filter = Filter::new(&options, system)?;
    match options.mode {
        Mode::Print(text) => return Ok(process.stdout.write_all(text.as_bytes()).map(|()| 0)?),
        Mode::ListTypes => {
            for definition in filter.types.definitions() {
                writeln!(
                    process.stdout,
                    "{}: {}",
                    definition.name(),
                    definition.globs().join(", ")
                )?;
            }
            return Ok(0);
        }
        _ => {}
    }

    let mut haystacks: Box<dyn Iterator<Item = _>> = Box::new(Walk::new(&options, &filter, system));
    if options.sort != (SortKey::None, false) {
        haystacks = Box::new(sorted(haystacks.collect(), &options, system).into_iter());
    }
    let mut errored = false;
    let mut report = |message: String| {
        errored = true;
        if !options.no_messages {
            warn(process.stderr, "rg", message);
        }
    };
    let mut matched = false;

    if options.mode == Mode::ListFiles {
        let mut printer = PathPrinterBuilder::new()
            .color_specs(options.color_specs())
            .terminator(options.path_terminator.unwrap_or(b'\n'))
            .build(search::colored(process.stdout, &options));
        for haystack in haystacks {
            match haystack {
                Ok(_) if options.quiet => return Ok(0),
                Ok(haystack) => {
                    printer.write(Path::new(haystack.name()))?;
                    matched = true;
                }
                Err(message) => report(message),
            }
        }
    } else {
        if options.max_count == Some(0) || (options.patterns.is_empty() && !options.invert) {
            return Ok(NO_MATCH);
        }
        let mut search = Search::new(&options, names_files(&options, system), process.stdout)?;
        let mut searched = false;
        for haystack in haystacks {
            let Ok(haystack) = haystack.map_err(&mut report) else { continue };
            searched = true;
            let outcome = if haystack.is_stdin() {
                search.run(&haystack, process.stdin)
            } else {
                system.open(&haystack.path).and_then(|mut file| search.run(&haystack, &mut file))
            };
            match outcome {
                Ok(found) => matched |= found,
                Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(0),
                Err(error) => report(format!("{}: {error}", haystack.name())),
            }
            if matched && options.quiet && !options.stats {
                break;
            }
        }
        if !searched && options.paths.is_empty() {
            report(
                "No files were searched. Either there are none, or a glob, a type or an ignore \
                 file leaves them all out; `rg --files -uu` lists the files."
                    .into(),
            );
        }
        search.print_stats(started.elapsed())?;
    }

    Ok(if matched && (options.quiet || !errored) {
        0
    } else if errored {
        ERROR
    } else {
        NO_MATCH
    })
}

/// Whether output says which file each match is from.
fn names_files(options: &Options, system: &dyn System) -> bool {
    let is_one_file = match &options.paths[..] {
        [path] => !system.metadata(path).is_ok_and(|found| found.kind == FileKind::Directory),
        _ => false,
    };
    options.with_filename.unwrap_or(options.vimgrep || !is_one_file)
}

fn sorted(
    mut haystacks: Vec<Result<Haystack, String>>,
    options: &Options,
    system: &dyn System,
) -> Vec<Result<Haystack, String>> {
    let path = |haystack: &Result<Haystack, String>| {
        haystack.as_ref().ok().map(|haystack| Path::new(&haystack.path).to_owned())
    };
    let modified = |haystack: &Result<Haystack, String>| {
        Some(system.metadata(&haystack.as_ref().ok()?.path).ok()?.modified)
    };
    match options.sort {
        (SortKey::Path, true) => haystacks.sort_by_cached_key(|one| Reverse(path(one))),
        (SortKey::Modified, false) => haystacks.sort_by_cached_key(modified),
        (SortKey::Modified, true) => haystacks.sort_by_cached_key(|one| Reverse(modified(one))),
        // A walk is in the order of paths.
        (SortKey::Path, false) | (SortKey::None, _) => {}
    }
    haystacks
}
