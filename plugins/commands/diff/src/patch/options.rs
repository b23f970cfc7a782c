//! patch's command line.

use std::{
    ffi::OsString,
    fmt::Display,
    io::{self, Write},
    path::PathBuf,
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{Error, Result, Stdout, inherited};

use super::hunk::Format;

pub(super) const HELP: &str = "\
Usage: patch [OPTION]... [FILE [PATCH]]

Applies a unified, context, normal or git diff. A question gets its default answer.
The exit code is 1 if a hunk was not applied, and 2 after an error.
  -p, --strip=N              drop N leading directories from names; without it, all are dropped
  -i, --input=PATCH          read PATCH instead of stdin
  -d, --directory=DIR        work in DIR
  -o, --output=FILE          write the result to FILE (- is stdout)
  -r, --reject-file=FILE     write failed hunks to FILE instead of NAME.rej (- drops them)
  -R, --reverse              undo the patch
  -N, --forward              skip a patch that seems to be applied already
  -t, --batch                undo a patch that seems to be applied already
  -f, --force                never take a patch to be applied already
  -F, --fuzz=N               let up to N lines of context differ at each end (default 2)
  -l, --ignore-whitespace    let the amount of white space differ
  -b, --backup               keep each original as NAME.orig, or with the suffix of -z (--suffix)
  --no-backup-if-mismatch    keep no original when a patch does not fit exactly
  -E, --remove-empty-files   remove a file that ends up empty
  -u, -c, -n                 take only unified, context or normal diffs
  --binary                   keep the carriage returns of a patch
  --dry-run                  change nothing
  -s, --silent, --quiet      print only failures
  --verbose                  print more
";

#[derive(Default)]
pub(super) struct Options {
    /// The file to patch, whichever the patch names.
    pub(super) file: Option<PathBuf>,
    pub(super) input: Option<PathBuf>,
    pub(super) directory: Option<PathBuf>,
    pub(super) output: Option<PathBuf>,
    pub(super) reject_file: Option<PathBuf>,
    pub(super) strip: Option<usize>,
    pub(super) format: Option<Format>,
    pub(super) reverse: bool,
    pub(super) forward: bool,
    pub(super) batch: bool,
    pub(super) force: bool,
    pub(super) fuzz: usize,
    pub(super) ignore_whitespace: bool,
    pub(super) backup: bool,
    pub(super) backup_if_mismatch: bool,
    pub(super) suffix: OsString,
    pub(super) remove_empty: bool,
    pub(super) binary: bool,
    pub(super) dry_run: bool,
    pub(super) silent: bool,
    pub(super) verbose: bool,
}

impl Options {
    /// Returns `None` for `--help`.
    pub(super) fn parse(mut parser: Parser) -> Result<Option<Self>> {
        let mut options =
            Self { fuzz: 2, backup_if_mismatch: true, suffix: ".orig".into(), ..Self::default() };
        let mut operands = 0;
        while let Some(argument) = parser.next()? {
            match argument {
                Short('p') | Long("strip") => options.strip = Some(parser.value()?.parse()?),
                Short('i') | Long("input") => options.input = Some(parser.value()?.into()),
                Short('d') | Long("directory") => options.directory = Some(parser.value()?.into()),
                Short('o') | Long("output") => options.output = Some(parser.value()?.into()),
                Short('r') | Long("reject-file") => {
                    options.reject_file = Some(parser.value()?.into());
                }
                Short('R') | Long("reverse") => options.reverse = true,
                Short('N') | Long("forward") => options.forward = true,
                Short('t') | Long("batch") => options.batch = true,
                Short('f') | Long("force") => options.force = true,
                Short('F') | Long("fuzz") => options.fuzz = parser.value()?.parse()?,
                Short('l') | Long("ignore-whitespace") => options.ignore_whitespace = true,
                Short('b') | Long("backup") => options.backup = true,
                Short('z') | Long("suffix") => options.suffix = parser.value()?,
                Long("backup-if-mismatch") => options.backup_if_mismatch = true,
                Long("no-backup-if-mismatch") => options.backup_if_mismatch = false,
                Short('E') | Long("remove-empty-files") => options.remove_empty = true,
                Short('u') | Long("unified") => options.format = Some(Format::Unified),
                Short('c') | Long("context") => options.format = Some(Format::Context),
                Short('n') | Long("normal") => options.format = Some(Format::Normal),
                Long("binary") => options.binary = true,
                Long("dry-run") => options.dry_run = true,
                Short('s') | Long("silent" | "quiet") => options.silent = true,
                Long("verbose") => options.verbose = true,
                Long("help") => return Ok(None),
                Value(operand) if operands < 2 => {
                    let place = if operands == 0 { &mut options.file } else { &mut options.input };
                    *place = Some(operand.into());
                    operands += 1;
                }
                other => return Err(other.unexpected().into()),
            }
        }
        if options.suffix.is_empty() {
            return Err(Error::new("**** backup suffix is empty"));
        }
        Ok(Some(options))
    }

    pub(super) fn writes_to_stdout(&self) -> bool {
        self.output.as_ref().is_some_and(|path| path.as_os_str() == "-")
    }

    /// Prints a line on stdout, or on stderr if stdout takes the patched text.
    pub(super) fn say(&self, message: impl Display) -> io::Result<()> {
        if self.writes_to_stdout() {
            Stdout.flush()?;
            return inherited(2)?.write_all(format!("{message}\n").as_bytes());
        }
        writeln!(Stdout, "{message}")
    }

    /// As [`Self::say`], unless `--silent` is given.
    pub(super) fn note(&self, message: impl Display) -> io::Result<()> {
        if self.silent { Ok(()) } else { self.say(message) }
    }

    /// As [`Self::say`], if `--verbose` is given.
    pub(super) fn detail(&self, message: impl Display) -> io::Result<()> {
        if self.verbose { self.say(message) } else { Ok(()) }
    }

    /// Reports a sign that a patch goes the wrong way, and decides what to do about it.
    pub(super) fn on_wrong_direction(&self, sign: &str, is_reversed: bool) -> io::Result<Decision> {
        if self.forward {
            self.say(format_args!("{sign}  Skipping patch."))?;
            Ok(Decision::Skip)
        } else if self.force {
            self.note(format_args!("{sign}  Applying it anyway."))?;
            Ok(Decision::Apply)
        } else if self.batch {
            let verb = if is_reversed { "Ignoring" } else { "Assuming" };
            self.say(format_args!("{sign}  {verb} -R."))?;
            Ok(Decision::Turn)
        } else {
            let verb = if is_reversed { "Ignore" } else { "Assume" };
            self.say(format_args!("{sign}  {verb} -R? [n] \nApply anyway? [n] "))?;
            self.note("Skipping patch.")?;
            Ok(Decision::Skip)
        }
    }
}

/// What to do with a patch that seems to go the wrong way.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Decision {
    Apply,
    /// Apply it in the other direction.
    Turn,
    Skip,
}
