//! The command line that gzip, bzip2 and xz nearly share.

use std::path::PathBuf;

use lexopt::{Parser, prelude::*};
use toolcell_command::Result;

use crate::codec::Codec::{self, Bzip2, Gzip, Xz};

const HELP: &str = "\
Replaces each FILE with its compressed or decompressed form. Without a FILE, it is a filter.
  -d, --decompress    decompress
  -c, --stdout        write to stdout, and keep the files
  -k, --keep          keep the files
  -f, --force         replace files that exist; with -dc, pass on what is not compressed
  -t, --test          only check the compressed data
  -1 to -9            compress faster (--fast) or better (--best)
  -q, --quiet         print no warnings
  -v, --verbose       report on each file
";

/// Which of its three names a program is called by.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Alias {
    Compress,
    Decompress,
    Cat,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Mode {
    #[default]
    Compress,
    Decompress,
    Test,
    List,
}

#[derive(Default)]
pub(super) struct Options {
    pub(super) files: Vec<PathBuf>,
    pub(super) mode: Mode,
    pub(super) to_stdout: bool,
    pub(super) keep: bool,
    pub(super) force: bool,
    pub(super) level: Option<u32>,
    pub(super) extreme: bool,
    pub(super) quiet: bool,
    pub(super) verbose: bool,
    pub(super) recursive: bool,
    pub(super) no_name: bool,
    pub(super) suffix: Option<String>,
}

impl Options {
    /// Returns `None` for `--help`.
    pub(super) fn parse(mut parser: Parser, codec: Codec, alias: Alias) -> Result<Option<Self>> {
        let mode = if alias == Alias::Compress { Mode::Compress } else { Mode::Decompress };
        let mut options = Self { mode, to_stdout: alias == Alias::Cat, ..Self::default() };
        while let Some(argument) = parser.next()? {
            match (argument, codec) {
                (Short('d') | Long("decompress" | "uncompress"), _) => {
                    if options.mode == Mode::Compress {
                        options.mode = Mode::Decompress;
                    }
                }
                (Short('z') | Long("compress"), Bzip2 | Xz) => options.mode = Mode::Compress,
                (Short('t') | Long("test"), _) => options.mode = Mode::Test,
                (Short('l') | Long("list"), Gzip) => options.mode = Mode::List,
                (Short('c') | Long("stdout" | "to-stdout"), _) => options.to_stdout = true,
                (Short('k') | Long("keep"), _) => options.keep = true,
                (Short('f') | Long("force"), _) => options.force = true,
                (Short('q') | Long("quiet"), _) => options.quiet = true,
                (Short('v') | Long("verbose"), _) => options.verbose = true,
                (Short(digit @ '1'..='9'), _) | (Short(digit @ '0'), Xz) => {
                    options.level = digit.to_digit(10);
                }
                (Long("fast"), _) => options.level = Some(1),
                (Long("best"), _) => options.level = Some(9),
                (Short('r') | Long("recursive"), Gzip) => options.recursive = true,
                (Short('n') | Long("no-name"), Gzip) => options.no_name = true,
                (Short('S') | Long("suffix"), Gzip | Xz) => {
                    let suffix = parser.value()?.string()?;
                    if suffix.is_empty() || suffix.contains('/') {
                        return Err(
                            lexopt::Error::from(format!("invalid suffix '{suffix}'")).into()
                        );
                    }
                    options.suffix = Some(suffix);
                }
                (Short('e') | Long("extreme"), Xz) => options.extreme = true,
                // It is an upper limit, which one thread always keeps to.
                (Short('T') | Long("threads"), Xz) => _ = parser.value()?.parse::<u32>()?,
                (Short('h') | Long("help"), _) => return Ok(None),
                (Value(file), _) => options.files.push(file.into()),
                (other, _) => return Err(other.unexpected().into()),
            }
        }
        if options.files.is_empty() {
            options.files.push("-".into());
        }
        Ok(Some(options))
    }
}

pub(super) fn help(codec: Codec) -> String {
    let own = match codec {
        Gzip => {
            "  -l, --list          list sizes
  -r, --recursive     take the files in directories
  -n, --no-name       store no name or time
  -S, --suffix=TEXT   use TEXT instead of .gz\n"
        }
        Bzip2 => "  -z, --compress      compress\n",
        Xz => {
            "  -z, --compress      compress; -7 to -9 use the dictionary size of -6
  -e, --extreme       try harder
  -T, --threads=N     use at most N threads; one is used
  -S, --suffix=TEXT   use TEXT instead of .xz\n"
        }
    };
    format!("Usage: {} [OPTION]... [FILE]...\n\n{HELP}{own}", codec.name())
}
