//! sed's command line.

use std::{ffi::OsString, io::Read, path::PathBuf};

use lexopt::prelude::*;
use toolcell_command::{Error, Input, Result};
use toolcell_regex::{Dialect, Syntax, locale_is_utf8};

use super::BAD_USAGE;

pub(super) const HELP: &str = "\
Usage: sed [OPTION]... {SCRIPT | -e SCRIPT | -f FILE} [FILE]...

Scripts are those of GNU sed.
  -n, --quiet, --silent          print only what the script prints
  -e, --expression=SCRIPT        add to the script
  -f, --file=FILE                add a file's content to the script
  -E, -r, --regexp-extended      use extended regular expressions
  -i[SUFFIX], --in-place[=SUFFIX]  edit the files, keeping a backup if SUFFIX is given
      --follow-symlinks          with -i, edit a symlink's target instead of replacing the link
  -s, --separate                 number each file's lines by itself
  -z, --null-data                lines end with NUL
  -l, --line-length=N            where the command l wraps
  -u, --unbuffered               pass on each line at once
  -b, --binary                   keep carriage returns, as is always done
      --sandbox                  refuse the commands e, r and w
";

/// One `-e` or `-f`.
pub(super) struct Fragment {
    pub(super) text: Vec<u8>,
    pub(super) file: Option<PathBuf>,
}

impl Fragment {
    fn read(path: PathBuf) -> Result<Self> {
        let mut text = Vec::new();
        Input::open(&path).and_then(|mut file| file.read_to_end(&mut text)).map_err(|error| {
            Error::io(format_args!("couldn't open file {}", path.display()), &error)
        })?;
        Ok(Self { text, file: Some(path) })
    }
}

#[derive(Default)]
pub(super) struct Options {
    pub(super) fragments: Vec<Fragment>,
    /// Never empty. `-` is stdin.
    pub(super) files: Vec<PathBuf>,
    pub(super) quiet: bool,
    pub(super) extended: bool,
    /// Present with `-i`, and empty if no backup is kept.
    pub(super) backup_suffix: Option<OsString>,
    pub(super) follow_symlinks: bool,
    pub(super) separate: bool,
    pub(super) unbuffered: bool,
    pub(super) sandbox: bool,
    pub(super) line_end: u8,
    pub(super) line_length: usize,
    pub(super) utf8: bool,
}

impl Options {
    pub(super) fn new(utf8: bool) -> Self {
        Self { line_end: b'\n', line_length: 70, utf8, ..Self::default() }
    }

    /// The syntax of an expression that has no flags.
    pub(super) fn syntax(&self) -> Syntax {
        Syntax::new(if self.extended { Dialect::Extended } else { Dialect::Basic }, self.utf8)
    }

    /// None if help is asked for.
    pub(super) fn parse(mut parser: lexopt::Parser) -> Result<Option<Self>> {
        let usage = |error| Error::from(error).with_code(BAD_USAGE);
        let mut options = Self::new(locale_is_utf8());
        let mut operands = Vec::new();
        while let Some(argument) = parser.next().map_err(usage)? {
            match argument {
                Short('n') | Long("quiet" | "silent") => options.quiet = true,
                Short('E' | 'r') | Long("regexp-extended") => options.extended = true,
                Short('s') | Long("separate") => options.separate = true,
                Short('u') | Long("unbuffered") => options.unbuffered = true,
                Short('z') | Long("null-data" | "zero-terminated") => options.line_end = 0,
                // Line ends are never translated.
                Short('b') | Long("binary") => {}
                Long("follow-symlinks") => options.follow_symlinks = true,
                Long("sandbox") => options.sandbox = true,
                Short('l') | Long("line-length") => {
                    options.line_length = parser.value().and_then(|n| n.parse()).map_err(usage)?;
                }
                Short('i') | Long("in-place") => {
                    options.backup_suffix = Some(parser.optional_value().unwrap_or_default());
                    options.separate = true;
                }
                Short('e') | Long("expression") => {
                    let text = parser.value().map_err(usage)?.into_encoded_bytes();
                    options.fragments.push(Fragment { text, file: None });
                }
                Short('f') | Long("file") => {
                    options.fragments.push(Fragment::read(parser.value().map_err(usage)?.into())?);
                }
                Long("help") => return Ok(None),
                Value(operand) => operands.push(operand),
                other => return Err(usage(other.unexpected())),
            }
        }

        let mut operands = operands.into_iter();
        if options.fragments.is_empty() {
            let missing = || usage(format!("no script was given\n{HELP}").into());
            let text = operands.next().ok_or_else(missing)?.into_encoded_bytes();
            options.fragments.push(Fragment { text, file: None });
        }
        options.files = operands.map(PathBuf::from).collect();
        if options.files.is_empty() {
            if options.backup_suffix.is_some() {
                return Err(Error::new("no input files"));
            }
            options.files.push("-".into());
        }
        Ok(Some(options))
    }
}
