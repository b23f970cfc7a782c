//! `mktemp`.

use std::{
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result, Stdout,
    arguments::text,
    fail,
    report::{Context, print, quote},
};
use toolcell_os::{self as os, Descriptor, Open};

use super::mkdir::make_directory;
use crate::util::paths::{bytes, temporary_directory};

const HELP: &str = "\
Usage: mktemp [OPTION]... [TEMPLATE]

Makes a file with a new name, and prints the name. The last run of three or more X in TEMPLATE
becomes random. Without a template, it is tmp.XXXXXXXXXX in $TMPDIR or /tmp.

  -d, --directory         make a directory
  -p DIR, --tmpdir[=DIR]  make it in DIR, or else in $TMPDIR or /tmp, as -t does
      --suffix TEXT       add TEXT to the name
  -u, --dry-run           only print a name
  -q, --quiet             print no error if it can't be made";

const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
const ATTEMPTS: u32 = 10_000;

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut create: fn(&Path) -> io::Result<()> = create_file;
    let mut directory: Option<PathBuf> = None;
    let mut suffix = String::new();
    let mut is_dry_run = false;
    let mut is_quiet = false;
    let mut template = None;
    while let Some(argument) = parser.next()? {
        match argument {
            Short('d') | Long("directory") => {
                create = |path| make_directory(path, 0o700 & !os::umask())
            }
            Short('p') => directory = Some(parser.value()?.into()),
            Long("tmpdir") => directory = Some(parser.optional_value().unwrap_or_default().into()),
            Short('t') => directory = Some(directory.unwrap_or_default()),
            Long("suffix") => suffix = text(&mut parser)?,
            Short('u') | Long("dry-run") => is_dry_run = true,
            Short('q') | Long("quiet") => is_quiet = true,
            Long("help") => return print(HELP),
            Value(value) if template.is_none() => template = Some(value.string()?),
            other => return Err(other.unexpected().into()),
        }
    }
    let directory = match directory {
        Some(_) if template.as_ref().is_some_and(|template| template.starts_with('/')) => {
            fail!("with a directory, the template may not be absolute");
        }
        Some(directory) if !directory.as_os_str().is_empty() => directory,
        None if template.is_some() => PathBuf::new(),
        _ => temporary_directory(),
    };
    let template = template.unwrap_or("tmp.XXXXXXXXXX".into());
    let (start, end) = template.split_at(template.rfind('X').map_or(0, |last| last + 1));
    let prefix = start.trim_end_matches('X');
    let random = start.len() - prefix.len();
    if random < 3 || end.contains('/') {
        fail!("too few X's in template {}", quote(&template));
    }

    let new_name =
        || Ok(directory.join(format!("{prefix}{}{end}{suffix}", random_letters(random)?)));
    match create_new(new_name, if is_dry_run { check_unused } else { create }) {
        Err(_) if is_quiet => Ok(1),
        made => {
            let path = made.cannot("create a file from the template", directory.join(&template))?;
            Stdout.write_all(&[bytes(&path), b"\n"].concat())?;
            Ok(0)
        }
    }
}

fn create_new(
    new_name: impl Fn() -> io::Result<PathBuf>,
    create: fn(&Path) -> io::Result<()>,
) -> io::Result<PathBuf> {
    for _ in 0..ATTEMPTS {
        let path = new_name()?;
        match create(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            created => return created.map(|()| path),
        }
    }
    Err(io::ErrorKind::AlreadyExists.into())
}

fn create_file(path: &Path) -> io::Result<()> {
    let how = Open { create: Some(0o600 & !os::umask()), exclusive: true, ..Open::write() };
    Descriptor::open(path, how).map(|_| ())
}

fn check_unused(path: &Path) -> io::Result<()> {
    if os::symlink_metadata(path).is_ok() {
        Err(io::ErrorKind::AlreadyExists.into())
    } else {
        Ok(())
    }
}

fn random_letters(count: usize) -> io::Result<String> {
    let mut bytes = vec![0; count];
    Descriptor::open("/dev/urandom", Open::read())?.read_exact(&mut bytes)?;
    Ok(bytes
        .into_iter()
        .map(|byte| char::from(LETTERS[usize::from(byte) % LETTERS.len()]))
        .collect())
}
