//! tar's command line.

use std::{
    ffi::{OsStr, OsString},
    io::Read,
    path::PathBuf,
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{Error, Input, Result, arguments::refuse_variables};
use toolcell_os::os_string;

use crate::codec::Codec;

pub(super) const HELP: &str = "\
Usage: tar -c|-r|-t|-x [OPTION]... [NAME]...

  -c, --create    -r, --append    -t, --list    -x, --extract
  -f, --file=ARCHIVE        the archive; without it, stdin or stdout
  -z, -j, -J                gzip, bzip2 or xz (--gzip, --bzip2, --xz); reading detects them
  -a, --auto-compress       compress as the archive's name suggests
  -C, --directory=DIR       the names after it are in DIR
  -T, --files-from=FILE     read names from FILE; after --null they end in NULs
  --exclude=PATTERN         leave these out; also -X FILE (--exclude-from) and --exclude-vcs
  -v, --verbose             print each name; twice, or with -t, print details
To create:
  -h, --dereference         store what symlinks lead to
  --no-recursion            store directories without their contents
  --remove-files            remove the files afterwards
  --owner=NAME, --group=NAME, --numeric-owner, --mtime=DATE, --sort=name, --format=gnu
To list or extract:
  --wildcards               each NAME is a pattern
  --strip-components=N      drop N leading directories
  -O, --to-stdout           print the files' contents
  -k, --keep-old-files      fail on a file that exists; --skip-old-files keeps it in silence,
                            and --overwrite replaces it, as by default
  -m, --touch               do not restore times
  -p, --same-permissions    do not apply the umask (--no-same-permissions does)
  --no-same-owner           do not restore owners, which is always so

Nothing is extracted outside DIR. A hard link becomes a copy.
";

/// The options that take a word of their own in the old style, as in `tar xf ARCHIVE`.
const WITH_VALUE: &str = "fCTXH";

const VERSION_CONTROL: [&str; 12] = [
    ".git",
    ".gitattributes",
    ".gitignore",
    ".gitmodules",
    ".hg",
    ".hgignore",
    ".hgtags",
    ".svn",
    ".bzr",
    ".bzrignore",
    "CVS",
    ".cvsignore",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Create,
    Append,
    List,
    Extract,
}

/// What to do about a file that is in the way.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Existing {
    #[default]
    Replace,
    Fail,
    Skip,
}

/// A name on the command line, with the options that come before it.
pub(super) struct Operand {
    pub(super) name: Vec<u8>,
    pub(super) directory: PathBuf,
    /// How many of [`Options::excluded`] apply to it in a new archive.
    pub(super) exclusions: usize,
}

/// A user or a group.
pub(super) struct Owner {
    pub(super) name: String,
    pub(super) id: u64,
}

#[derive(Default)]
pub(super) struct Options {
    pub(super) mode: Option<Mode>,
    /// `None` for stdin or stdout.
    pub(super) archive: Option<PathBuf>,
    pub(super) codec: Option<Codec>,
    pub(super) operands: Vec<Operand>,
    /// Where all the `-C` options lead.
    pub(super) directory: PathBuf,
    pub(super) excluded: Vec<String>,
    pub(super) has_name_file: bool,
    pub(super) verbosity: u8,
    pub(super) dereference: bool,
    pub(super) no_recursion: bool,
    pub(super) remove_files: bool,
    pub(super) owner: Option<Owner>,
    pub(super) group: Option<Owner>,
    pub(super) numeric_owner: bool,
    /// In seconds since 1970.
    pub(super) modified: Option<i64>,
    pub(super) wildcards: bool,
    pub(super) strip: usize,
    pub(super) to_stdout: bool,
    pub(super) existing: Existing,
    pub(super) touch: bool,
    pub(super) same_permissions: bool,
}

impl Options {
    /// Returns `None` for `--help`.
    pub(super) fn parse(mut parser: Parser) -> Result<Option<Self>> {
        refuse_variables(&["TAR_OPTIONS"])?;
        let mut parser = Parser::from_args(expand_old_style(parser.raw_args()?));
        let mut options = Self::default();
        let mut auto_compress = false;
        let mut separator = b'\n';
        while let Some(argument) = parser.next()? {
            match argument {
                Short('c') | Long("create") => options.set_mode(Mode::Create)?,
                Short('r') | Long("append") => options.set_mode(Mode::Append)?,
                Short('t') | Long("list") => options.set_mode(Mode::List)?,
                Short('x') | Long("extract" | "get") => options.set_mode(Mode::Extract)?,
                Short('f') | Long("file") => {
                    options.archive = Some(parser.value()?).filter(|it| it != "-").map(Into::into);
                }
                Short('z') | Long("gzip" | "gunzip") => options.codec = Some(Codec::Gzip),
                Short('j') | Long("bzip2") => options.codec = Some(Codec::Bzip2),
                Short('J') | Long("xz") => options.codec = Some(Codec::Xz),
                Short('a') | Long("auto-compress") => auto_compress = true,
                Short('C') | Long("directory") => options.directory.push(parser.value()?),
                Long("null") => separator = 0,
                Short('T') | Long("files-from") => {
                    options.has_name_file = true;
                    for name in read_list(&parser.value()?, separator)? {
                        options.add_operand(name);
                    }
                }
                Long("exclude") => options.excluded.push(parser.value()?.string()?),
                Short('X') | Long("exclude-from") => {
                    for pattern in read_list(&parser.value()?, b'\n')? {
                        options.excluded.push(pattern.string()?);
                    }
                }
                Long("exclude-vcs") => options.excluded.extend(VERSION_CONTROL.map(String::from)),
                Short('v') | Long("verbose") => options.verbosity = 2.min(options.verbosity + 1),
                Short('h') | Long("dereference") => options.dereference = true,
                Long("no-recursion") => options.no_recursion = true,
                Long("remove-files") => options.remove_files = true,
                Long("owner") => options.owner = Some(Owner::parse(&parser.value()?.string()?)),
                Long("group") => options.group = Some(Owner::parse(&parser.value()?.string()?)),
                Long("numeric-owner") => options.numeric_owner = true,
                Long("mtime") => options.modified = Some(parse_time(&parser.value()?.string()?)?),
                Long("sort") => expect(&parser.value()?, &["name", "none"])?,
                Short('H') | Long("format") => expect(&parser.value()?, &["gnu"])?,
                Long("wildcards") => options.wildcards = true,
                Long("strip-components" | "strip") => options.strip = parser.value()?.parse()?,
                Short('O') | Long("to-stdout") => options.to_stdout = true,
                Short('k') | Long("keep-old-files") => options.existing = Existing::Fail,
                Long("skip-old-files") => options.existing = Existing::Skip,
                Long("overwrite") => options.existing = Existing::Replace,
                Short('m') | Long("touch") => options.touch = true,
                Short('p') | Long("same-permissions" | "preserve-permissions") => {
                    options.same_permissions = true;
                }
                Long("no-same-permissions") => options.same_permissions = false,
                Long("no-same-owner") => {}
                Long("help") => return Ok(None),
                Value(name) => options.add_operand(name),
                other => return Err(other.unexpected().into()),
            }
        }
        if auto_compress && options.mode == Some(Mode::Create) {
            let name = options.archive.as_deref().unwrap_or("".as_ref()).to_string_lossy();
            let fits = |codec: &Codec| codec.suffixes().iter().any(|(end, _)| name.ends_with(end));
            options.codec = Codec::ALL.into_iter().find(fits).or(options.codec);
        }
        Ok(Some(options))
    }

    fn set_mode(&mut self, mode: Mode) -> Result<()> {
        if self.mode.replace(mode).is_some_and(|other| other != mode) {
            return Err(Error::new("You may not specify more than one of -c, -r, -t and -x"));
        }
        Ok(())
    }

    fn add_operand(&mut self, name: OsString) {
        self.operands.push(Operand {
            name: name.into_encoded_bytes(),
            directory: self.directory.clone(),
            exclusions: self.excluded.len(),
        });
    }
}

impl Owner {
    /// The sandbox's only user.
    pub(super) fn sandbox() -> Self {
        Self { name: "sandbox".into(), id: 1000 }
    }

    /// Reads `NAME`, `ID` or `NAME:ID`.
    fn parse(text: &str) -> Self {
        let (name, id) = match (text, text.split_once(':')) {
            ("0" | "root", _) => ("root", Ok(0)),
            (_, Some((name, id))) => (name, id.parse()),
            (_, None) if text.parse::<u32>().is_ok() => ("", text.parse()),
            (_, None) => (text, text.parse()),
        };
        Self { name: name.into(), id: id.unwrap_or(Self::sandbox().id) }
    }
}

/// Turns `xzf A` into `-x -z -f A`.
fn expand_old_style(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments = arguments.peekable();
    let letters = arguments.next_if(|first| !first.as_encoded_bytes().starts_with(b"-"));
    let mut expanded = Vec::new();
    for letter in letters.unwrap_or_default().to_string_lossy().chars() {
        expanded.push(format!("-{letter}").into());
        if WITH_VALUE.contains(letter) {
            expanded.extend(arguments.next());
        }
    }
    expanded.extend(arguments);
    expanded
}

fn read_list(path: &OsStr, separator: u8) -> Result<Vec<OsString>> {
    let mut text = Vec::new();
    let read = Input::open(path).and_then(|mut input| input.read_to_end(&mut text));
    read.map_err(|error| Error::io(path.display(), &error))?;
    let items = text.split(|byte| *byte == separator).filter(|item| !item.is_empty());
    Ok(items.map(os_string).collect())
}

/// Checks a value whose supported forms all mean what is done anyway.
fn expect(value: &OsStr, supported: &[&str]) -> Result<()> {
    if supported.iter().any(|other| value == *other) {
        return Ok(());
    }
    Err(Error::new(format_args!(
        "'{}' is not supported here, but '{}' is",
        value.display(),
        supported[0]
    )))
}

fn parse_time(text: &str) -> Result<i64> {
    let now = toolcell_time::local(toolcell_time::now())?;
    Ok(toolcell_time::parse(text, &now)?.as_second())
}
