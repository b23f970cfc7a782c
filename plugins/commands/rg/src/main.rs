//! `rg`, on ripgrep's own libraries. It searches one file after another, in name order.

mod filter;
mod matcher;
mod options;
mod search;
mod walk;

use std::{
    cmp::Reverse,
    io::{self, ErrorKind, Write},
    time::Instant,
};

use grep_printer::PathPrinterBuilder;
use toolcell_command::{Command, Error, Result, Stdout, warn};
use toolcell_os::{self as os, FileKind, SignalAction, signal};

use crate::{
    filter::Filter,
    options::{Mode, Options, SortKey},
    search::Search,
    walk::{Haystack, Walk},
};

const NO_MATCH: u8 = 1;
const ERROR: u8 = 2;

fn main() {
    toolcell_command::dispatch(&[Command { name: "rg", main: rg, error_code: ERROR }])
}

fn rg(parser: lexopt::Parser) -> Result<u8> {
    os::set_signal_action(signal::PIPE, SignalAction::Ignore);
    let options = Options::parse(parser)?;
    let filter = Filter::new(&options)?;
    let mut run = Run { options: &options, has_matched: false, has_failed: false };
    let printed = match options.mode {
        Mode::Print(text) => run.print(text),
        Mode::ListTypes => filter.types.definitions().iter().try_for_each(|definition| {
            run.print(&format!("{}: {}\n", definition.name(), definition.globs().join(", ")))
        }),
        Mode::ListFiles => run.list(haystacks(&options, &filter)),
        _ if options.max_count == Some(0) || (options.patterns.is_empty() && !options.invert) => {
            Ok(())
        }
        _ => {
            run.search(Search::new(&options, names_files(&options))?, haystacks(&options, &filter))
        }
    };
    match printed.and_then(|()| Stdout.flush()) {
        // For ripgrep, `rg … | head` is a success.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => os::exit(0),
        Err(error) => Err(error.into()),
        Ok(()) if run.has_matched && (options.quiet || !run.has_failed) => Ok(0),
        Ok(()) if run.has_failed => Ok(ERROR),
        Ok(()) => Ok(NO_MATCH),
    }
}

type Haystacks<'a> = Box<dyn Iterator<Item = Result<Haystack>> + 'a>;

/// The errors that its methods return are those of stdout.
struct Run<'a> {
    options: &'a Options,
    has_matched: bool,
    has_failed: bool,
}

impl Run<'_> {
    fn print(&mut self, text: &str) -> io::Result<()> {
        self.has_matched = true;
        Stdout.write_all(text.as_bytes())
    }

    fn list(&mut self, haystacks: Haystacks<'_>) -> io::Result<()> {
        let mut printer = PathPrinterBuilder::new()
            .color_specs(self.options.color_specs())
            .terminator(self.options.path_terminator.unwrap_or(b'\n'))
            .build(search::stdout(self.options));
        for haystack in haystacks {
            let Ok(haystack) = haystack.map_err(|error| self.report(error)) else { continue };
            self.has_matched = true;
            if self.options.quiet {
                break;
            }
            printer.write(haystack.name())?;
        }
        Ok(())
    }

    fn search(&mut self, mut search: Search<'_>, haystacks: Haystacks<'_>) -> io::Result<()> {
        let started = Instant::now();
        let mut has_searched = false;
        for haystack in haystacks {
            let Ok(haystack) = haystack.map_err(|error| self.report(error)) else { continue };
            has_searched = true;
            match search.run(&haystack) {
                Ok(found) => self.has_matched |= found,
                Err(error) if error.kind() == ErrorKind::BrokenPipe => return Err(error),
                Err(error) => self.report(Error::io(haystack.name().display(), &error)),
            }
            if self.has_matched && self.options.quiet && !self.options.stats {
                break;
            }
        }
        if !has_searched && self.options.paths.is_empty() {
            self.report(Error::new(
                "No files were searched. Either there are none, or a glob, a type or an ignore \
                 file leaves them all out; `rg --files -uu` lists the files.",
            ));
        }
        search.print_stats(started.elapsed())
    }

    fn report(&mut self, error: Error) {
        self.has_failed = true;
        if !self.options.no_messages {
            warn(error);
        }
    }
}

/// Whether output says which file each match is from.
fn names_files(options: &Options) -> bool {
    let is_one_file = match &options.paths[..] {
        [path] => !os::metadata(path).is_ok_and(|found| found.kind == FileKind::Directory),
        _ => false,
    };
    options.with_filename.unwrap_or(options.vimgrep || !is_one_file)
}

fn haystacks<'a>(options: &'a Options, filter: &'a Filter<'a>) -> Haystacks<'a> {
    let walk = Walk::new(options, filter);
    // A walk is in the order of paths.
    if matches!(options.sort, (SortKey::Path, false) | (SortKey::None, _)) {
        return Box::new(walk);
    }
    let path = |haystack: &Result<Haystack>| Some(haystack.as_ref().ok()?.path.clone());
    let modified = |haystack: &Result<Haystack>| Some(os::metadata(path(haystack)?).ok()?.modified);
    let mut all: Vec<_> = walk.collect();
    match options.sort {
        (SortKey::Modified, false) => all.sort_by_cached_key(modified),
        (SortKey::Modified, true) => all.sort_by_cached_key(|one| Reverse(modified(one))),
        _ => all.sort_by_cached_key(|one| Reverse(path(one))),
    }
    Box::new(all.into_iter())
}
