//! `du`.

use std::{
    collections::HashSet,
    io::Write,
    path::{Path, PathBuf},
};

use glob::Pattern;
use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result, Stdout,
    arguments::{invalid, number, parse_size, refuse_variables, text},
    fail,
    report::{Context, Failures, print},
};
use toolcell_os::FileKind;

use crate::util::{
    paths::{bytes, metadata, names_in, resolve, resolve_entry},
    pattern::pattern,
    size::{SizeFormat, disk_usage},
};

const HELP: &str = "\
Usage: du [OPTION]... [FILE]...

Prints the size of each directory in kibibytes, as it would be on a disk with blocks of 4K.

  -s, --summarize        only that of each operand
  -d, --max-depth N      only down to N levels below them
  -a, --all              that of each file too
  -c, --total            and the sum
  -S, --separate-dirs    without that of subdirectories
  -t, --threshold SIZE   only where it is at least SIZE
      --exclude PATTERN  without the files that match
      --apparent-size    count bytes, not blocks
      --inodes           count files
  -b, --bytes            the same as --apparent-size -B1
  -h, --human-readable   print sizes as 1.5K and 23M; --si takes powers of 1000
  -B, --block-size SIZE  print them in units of SIZE; -k is 1K, and -m is 1M
  -L, --dereference      follow all symlinks; -D or -H follows operands, and -P none
  -0, --null             end each line with NUL";

#[derive(Clone, Copy, PartialEq)]
enum Measure {
    Blocks,
    Bytes,
    Files,
}

struct Options {
    measure: Measure,
    format: SizeFormat,
    max_depth: usize,
    lists_files: bool,
    separates_directories: bool,
    threshold: u64,
    excluded: Vec<Pattern>,
    /// Symlinks are followed above this depth.
    follow_depth: usize,
    terminator: u8,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    refuse_variables(&["BLOCK_SIZE", "BLOCKSIZE", "DU_BLOCK_SIZE"])?;
    let mut options = Options {
        measure: Measure::Blocks,
        format: SizeFormat::units(1 << 10),
        max_depth: usize::MAX,
        lists_files: false,
        separates_directories: false,
        threshold: 0,
        excluded: Vec::new(),
        follow_depth: 0,
        terminator: b'\n',
    };
    let mut summarizes = false;
    let mut prints_total = false;
    let mut paths: Vec<PathBuf> = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('s') | Long("summarize") => summarizes = true,
            Short('d') | Long("max-depth") => options.max_depth = number(&mut parser)?,
            Short('a') | Long("all") => options.lists_files = true,
            Short('c') | Long("total") => prints_total = true,
            Short('S') | Long("separate-dirs") => options.separates_directories = true,
            Short('t') | Long("threshold") => {
                let text = text(&mut parser)?;
                options.threshold = parse_size(&text).ok_or_else(|| invalid("threshold", text))?;
            }
            Long("exclude") => options.excluded.push(pattern(&mut parser)?),
            Long("apparent-size") => options.measure = Measure::Bytes,
            Long("inodes") => options.measure = Measure::Files,
            Short('b') | Long("bytes") => {
                options.measure = Measure::Bytes;
                options.format = SizeFormat::units(1);
            }
            Short('h') | Long("human-readable") => options.format = SizeFormat::Human(1024),
            Long("si") => options.format = SizeFormat::Human(1000),
            Short('B') | Long("block-size") => {
                options.format = SizeFormat::parse(&text(&mut parser)?)?
            }
            Short('k') => options.format = SizeFormat::units(1 << 10),
            Short('m') => options.format = SizeFormat::units(1 << 20),
            Short('L') | Long("dereference") => options.follow_depth = usize::MAX,
            Short('D' | 'H') | Long("dereference-args") => options.follow_depth = 1,
            Short('P') | Long("no-dereference") => options.follow_depth = 0,
            Short('0') | Long("null") => options.terminator = 0,
            Long("help") => return print(HELP),
            Value(path) => paths.push(path.into()),
            other => return Err(other.unexpected().into()),
        }
    }
    if summarizes {
        if options.lists_files || ![0, usize::MAX].contains(&options.max_depth) {
            fail!("cannot both summarize and show more entries");
        }
        options.max_depth = 0;
    }
    if options.measure == Measure::Files && matches!(options.format, SizeFormat::Units(..)) {
        options.format = SizeFormat::units(1);
    }
    if paths.is_empty() {
        paths.push(".".into());
    }

    let may_repeat = paths.len() > 1 || options.follow_depth > 1;
    let mut walk = Walk {
        options: &options,
        seen: may_repeat.then(HashSet::new),
        failures: Failures::default(),
    };
    let total = paths.iter().map(|path| walk.visit(path, None, 0).total).sum();
    if prints_total {
        options.print(total, "total".as_ref())?;
    }
    Ok(walk.failures.exit_code())
}

impl Options {
    fn print(&self, size: u64, path: &Path) -> Result<()> {
        let line =
            [self.format.show(size).as_bytes(), b"\t", bytes(path), &[self.terminator]].concat();
        Ok(Stdout.write_all(&line)?)
    }

    /// A pattern may match the whole path, or what follows any slash in it.
    fn excludes(&self, path: &Path) -> bool {
        let path = path.to_string_lossy();
        let mut tails = [0].into_iter().chain(path.match_indices('/').map(|(at, _)| at + 1));
        tails.any(|start| self.excluded.iter().any(|pattern| pattern.matches(&path[start..])))
    }
}

#[derive(Default)]
struct Usage {
    total: u64,
    is_directory: bool,
}

struct Walk<'a> {
    options: &'a Options,
    /// The canonical paths of what has been counted, if a file could be met twice.
    seen: Option<HashSet<PathBuf>>,
    failures: Failures,
}

impl Walk<'_> {
    /// `canonical` is that form of `path`, if it is known without resolving the path.
    fn visit(&mut self, path: &Path, canonical: Option<PathBuf>, depth: usize) -> Usage {
        let usage = self.try_visit(path, canonical, depth);
        self.failures.check(usage).unwrap_or_default()
    }

    fn try_visit(
        &mut self,
        path: &Path,
        canonical: Option<PathBuf>,
        depth: usize,
    ) -> Result<Usage> {
        let options = self.options;
        if options.excludes(path) {
            return Ok(Usage::default());
        }
        let follows = depth < options.follow_depth;
        let found = metadata(path, follows).cannot("access", path)?;
        let canonical = match canonical {
            _ if follows => resolve(path)?,
            Some(canonical) => canonical,
            None => resolve_entry(path)?,
        };
        if self.seen.as_mut().is_some_and(|seen| !seen.insert(canonical.clone())) {
            return Ok(Usage::default());
        }

        let is_directory = found.kind == FileKind::Directory;
        let mut total = match options.measure {
            Measure::Blocks => disk_usage(&found),
            Measure::Bytes => found.size,
            Measure::Files => 1,
        };
        let mut in_subdirectories = 0;
        if is_directory {
            let names = self.failures.check(names_in(path).cannot("read directory", path));
            for name in names.unwrap_or_default() {
                let inner = self.visit(&path.join(&name), Some(canonical.join(&name)), depth + 1);
                total += inner.total;
                in_subdirectories += if inner.is_directory { inner.total } else { 0 };
            }
        }
        let shown = if options.separates_directories { total - in_subdirectories } else { total };
        let is_listed =
            depth == 0 || depth <= options.max_depth && (is_directory || options.lists_files);
        if is_listed && shown >= options.threshold {
            options.print(shown, path)?;
        }
        Ok(Usage { total, is_directory })
    }
}
