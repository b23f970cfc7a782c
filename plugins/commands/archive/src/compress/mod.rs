//! `gzip`, `bzip2` and `xz`, each with its two other names.

mod convert;
mod options;
mod problem;

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use lexopt::Parser;
use toolcell_command::{Result, Stdout, TemporaryFile, fs, warn};
use toolcell_os::{self as os, FileKind, Metadata, os_string};

pub(crate) use self::options::Alias;
use self::{
    convert::{Summary, convert},
    options::{Mode, Options, help},
    problem::Problem,
};
use crate::codec::Codec;

pub(crate) fn main(parser: Parser, codec: Codec, alias: Alias) -> Result<u8> {
    let Some(options) = Options::parse(parser, codec, alias)? else {
        return Ok(Stdout.write_all(help(codec).as_bytes()).map(|()| 0)?);
    };
    let pending = options.files.iter().rev().cloned().collect();
    let mut program = Program { codec, options, pending, listed: 0, total: Summary::default() };
    let mut code = 0;
    while let Some(path) = program.pending.pop() {
        let Err(problem) = program.handle(&path) else { continue };
        let is_warning = problem.is_warning(codec);
        if !is_warning || !program.options.quiet {
            let name = if path.as_os_str() == "-" { Path::new("stdin") } else { &path };
            warn(format_args!("{}: {problem}", name.display()));
        }
        if !is_warning || code == 0 {
            code = problem.code(codec);
        }
    }
    if program.listed > 1 && !program.options.quiet {
        list(&program.total, "(totals)".as_ref())?;
    }
    Ok(code)
}

struct Program {
    codec: Codec,
    options: Options,
    /// The files that are left, with the next one last.
    pending: Vec<PathBuf>,
    /// How many files `-l` has listed, and their sizes.
    listed: usize,
    total: Summary,
}

impl Program {
    fn handle(&mut self, path: &Path) -> Result<(), Problem> {
        if path.as_os_str() == "-" {
            return self.stream(path);
        }
        let path = &self.complete(path);
        let Options { mode, to_stdout, force, recursive, .. } = self.options;
        let is_replaced = !to_stdout && matches!(mode, Mode::Compress | Mode::Decompress);
        let found =
            if is_replaced && !force { os::symlink_metadata(path) } else { os::metadata(path) }?;
        match found.kind {
            FileKind::Directory if recursive => {
                self.pending.extend(fs::names(path)?.iter().rev().map(|name| path.join(name)));
                Ok(())
            }
            FileKind::Directory => Err(Problem::Directory),
            // Files that are in the wanted form already are passed over in silence.
            _ if recursive && self.plain_name(path).is_some() == (mode == Mode::Compress) => Ok(()),
            _ if !is_replaced => self.stream(path),
            FileKind::File => self.replace(path, &found),
            FileKind::Symlink => Err(Problem::Symlink),
            FileKind::Pipe | FileKind::Device => Err(Problem::NotRegular),
        }
    }

    /// `gunzip f` means `f.gz` if there is no `f`.
    fn complete(&self, path: &Path) -> PathBuf {
        let longer = self.compressed_name(path);
        let may_complete = self.codec == Codec::Gzip && self.options.mode != Mode::Compress;
        if may_complete && os::metadata(path).is_err() && os::metadata(&longer).is_ok() {
            longer
        } else {
            path.into()
        }
    }

    /// Converts a file and leaves it as it is.
    fn stream(&mut self, path: &Path) -> Result<(), Problem> {
        let mode = self.options.mode;
        let out: &mut dyn Write = match mode {
            Mode::Compress | Mode::Decompress => &mut Stdout,
            Mode::Test | Mode::List => &mut io::sink(),
        };
        let summary = convert(self.codec, &self.options, path, out)?;
        if mode == Mode::List {
            if self.listed == 0 && !self.options.quiet {
                writeln!(
                    Stdout,
                    "{:>19} {:>19}  ratio uncompressed_name",
                    "compressed", "uncompressed"
                )?;
            }
            let name =
                if path.as_os_str() == "-" { Some("stdout".into()) } else { self.plain_name(path) };
            list(&summary, name.as_deref().unwrap_or(path))?;
            self.listed += 1;
            self.total.plain += summary.plain;
            self.total.compressed += summary.compressed;
            self.total.overhead = summary.overhead;
        }
        self.conclude(path, &summary)
    }

    fn replace(&self, path: &Path, found: &Metadata) -> Result<(), Problem> {
        let options = &self.options;
        let output = match (options.mode, self.plain_name(path)) {
            (Mode::Compress, Some(_)) if !options.force || self.codec != Codec::Gzip => {
                return Err(Problem::HasSuffix);
            }
            (Mode::Compress, _) => self.compressed_name(path),
            (_, Some(plain)) => plain,
            (_, None) if self.codec == Codec::Bzip2 => {
                let output = path.with_added_extension("out");
                warn(format_args!(
                    "{}: unknown suffix -- using {}",
                    path.display(),
                    output.display()
                ));
                output
            }
            (_, None) => return Err(Problem::UnknownSuffix),
        };
        if !options.force && os::symlink_metadata(&output).is_ok() {
            return Err(Problem::OutputExists(output));
        }
        let (temporary, mut file) = TemporaryFile::beside(&output)?;
        let summary = convert(self.codec, options, path, &mut file)?;
        file.flush()?;
        drop(file);
        os::set_modified(temporary.path(), found.modified)?;
        os::set_mode(temporary.path(), found.mode)?;
        temporary.rename(&output)?;
        if !options.keep {
            fs::remove_file(path)?;
        }
        self.conclude(path, &summary)
    }

    fn conclude(&self, path: &Path, summary: &Summary) -> Result<(), Problem> {
        if self.options.verbose {
            warn(format_args!("{}: OK, {:.1}% saved", path.display(), summary.saving()));
        }
        if summary.has_garbage { Err(Problem::TrailingGarbage) } else { Ok(()) }
    }

    fn compressed_name(&self, path: &Path) -> PathBuf {
        let mut name = path.as_os_str().to_owned();
        name.push(self.options.suffix.as_deref().unwrap_or(self.codec.suffixes()[0].0));
        name.into()
    }

    /// Returns `None` if `path` lacks the suffix of a compressed file.
    fn plain_name(&self, path: &Path) -> Option<PathBuf> {
        let own = self.options.suffix.as_deref().map(|suffix| (suffix, ""));
        own.iter().chain(self.codec.suffixes()).find_map(|(suffix, replacement)| {
            let stem = path.as_os_str().as_encoded_bytes().strip_suffix(suffix.as_bytes())?;
            let is_named = stem.last().is_some_and(|last| *last != b'/');
            is_named.then(|| os_string([stem, replacement.as_bytes()].concat()).into())
        })
    }
}

/// Prints a row of `gzip -l`.
fn list(summary: &Summary, name: &Path) -> io::Result<()> {
    let Summary { plain, compressed, .. } = summary;
    writeln!(Stdout, "{compressed:19} {plain:19} {:5.1}% {}", summary.saving(), name.display())
}
