//! `stat`.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result, Stdout,
    arguments::{invalid, require, text},
    fail, fs, inherited,
    report::{Context, for_each, print, quote},
};
use toolcell_os::{FileKind, Metadata};

use crate::util::{
    USER, USER_ID, mode,
    paths::{bytes, metadata},
    size::{BLOCK, disk_usage},
    time,
};

const HELP: &str = r"Usage: stat [-L] [-c FORMAT | --printf FORMAT] FILE...

Describes files, or with -L what symlinks lead to. --printf knows \n, \t and the like, and adds no
newline. A directive may have a width, as in %-10s:

  %n name          %N quoted name and target  %F kind
  %s size          %b blocks of %B bytes      %o size of an I/O block
  %a octal mode    %A mode as in ls -l        %f kind and mode in hex
  %y time changed  %Y in seconds since 1970   %w, %W time of birth, which is unknown
  %U, %u owner     %G, %g group               %h number of links

A sandbox has no inode numbers, devices, or times of access or of a change of status.";

const USUAL_FORMAT: &str = "  Size: %-10s\tBlocks: %-10b IO Block: %-6o %F
Access: (%04a/%10.10A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)
Modify: %y
";

/// The unit of `%b`.
const SECTOR: u64 = 512;
const NANOSECONDS: i64 = 1_000_000_000;

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut follows = false;
    let mut format = None;
    let mut paths: Vec<PathBuf> = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('L') | Long("dereference") => follows = true,
            Short('c') | Long("format") => format = Some(text(&mut parser)? + "\n"),
            Long("printf") => format = Some(unescape(&text(&mut parser)?)?),
            Long("help") => return print(HELP),
            Value(path) => paths.push(path.into()),
            other => return Err(other.unexpected().into()),
        }
    }
    require(&paths)?;
    for_each(&paths, |path| {
        let found =
            if path == Path::new("-") { inherited(0)?.metadata() } else { metadata(path, follows) };
        let file = File { path, found: found.cannot("stat", path)? };
        if format.is_none() {
            let target = file.target()?.map(|target| format!(" -> {}", target.display()));
            writeln!(Stdout, "  File: {}{}", path.display(), target.unwrap_or_default())?;
        }
        Ok(Stdout.write_all(&file.expand(format.as_deref().unwrap_or(USUAL_FORMAT))?)?)
    })
}

fn unescape(format: &str) -> Result<String> {
    let mut text = String::new();
    let mut characters = format.chars().peekable();
    while let Some(character) = characters.next() {
        if character != '\\' {
            text.push(character);
            continue;
        }
        text.push(match characters.next() {
            Some('n') => '\n',
            Some('t') => '\t',
            Some('r') => '\r',
            Some('0') if !characters.peek().is_some_and(char::is_ascii_digit) => '\0',
            Some(plain @ ('\\' | '"')) => plain,
            _ => fail!("an escape in {} is not supported here", quote(format)),
        });
    }
    Ok(text)
}

struct File<'a> {
    path: &'a Path,
    found: Metadata,
}

impl File<'_> {
    fn expand(&self, mut format: &str) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        while let Some((literal, directive)) = format.split_once('%') {
            output.extend(literal.as_bytes());
            let rest = directive
                .trim_start_matches(|flag: char| flag.is_ascii_digit() || "-.".contains(flag));
            let flags = &directive[..directive.len() - rest.len()];
            let letter = rest.chars().next().ok_or_else(|| invalid("directive", directive))?;
            format = &rest[letter.len_utf8()..];

            let (width, precision) = flags
                .split_once('.')
                .map_or((flags, None), |(width, precision)| (width, Some(precision)));
            let value = self.value(
                letter,
                precision.map(|digits| digits.parse::<u16>().map_or(9, usize::from)),
            )?;
            let columns: u16 = width.trim_start_matches('-').parse().unwrap_or(0);
            let is_zero_padded = width.starts_with('0') && "abBfghosuWY".contains(letter);
            let padding = vec![
                if is_zero_padded { b'0' } else { b' ' };
                usize::from(columns).saturating_sub(value.len())
            ];
            output.extend(
                if width.starts_with('-') { [value, padding] } else { [padding, value] }.concat(),
            );
        }
        output.extend(format.as_bytes());
        Ok(output)
    }

    fn value(&self, letter: char, precision: Option<usize>) -> Result<Vec<u8>> {
        let Metadata { size, mode, modified, .. } = self.found;
        let number =
            |value: u64| Ok(format!("{value:0digits$}", digits = precision.unwrap_or(0)).into());
        let mut text: Vec<u8> = match letter {
            's' => return number(size),
            'b' => return number(disk_usage(&self.found) / SECTOR),
            'B' => return number(SECTOR),
            'o' => return number(BLOCK),
            'u' | 'g' => return number(USER_ID.into()),
            'h' => return number(1),
            'W' => return number(0),
            'a' => return Ok(format!("{mode:0digits$o}", digits = precision.unwrap_or(0)).into()),
            'f' => return Ok(format!("{:x}", self.kind().1 | mode).into()),
            'Y' => return Ok(seconds(modified, precision.unwrap_or(0)).into()),
            '%' => "%".into(),
            'n' => bytes(self.path).into(),
            'N' => match self.target()? {
                Some(target) => format!("{} -> {}", quote(self.path), quote(&target)).into(),
                None => quote(self.path).to_string().into(),
            },
            'F' => self.kind().0.into(),
            'A' => mode::describe(&self.found).into(),
            'y' => time::format(modified, time::FULL_ISO)?.into(),
            'w' => "-".into(),
            'U' | 'G' => USER.into(),
            _ => {
                fail!("the directive %{letter} is not supported here; --help lists those that are")
            }
        };
        text.truncate(precision.unwrap_or(usize::MAX));
        Ok(text)
    }

    /// The name of its kind, and that kind's bits in `st_mode`.
    fn kind(&self) -> (&'static str, u32) {
        match self.found.kind {
            FileKind::File if self.found.size == 0 => ("regular empty file", 0o100_000),
            FileKind::File => ("regular file", 0o100_000),
            FileKind::Directory => ("directory", 0o040_000),
            FileKind::Symlink => ("symbolic link", 0o120_000),
            FileKind::Pipe => ("fifo", 0o010_000),
            FileKind::Device => ("character special file", 0o020_000),
        }
    }

    fn target(&self) -> Result<Option<PathBuf>> {
        let is_symlink = self.found.kind == FileKind::Symlink;
        is_symlink.then(|| fs::read_link(self.path)).transpose().cannot("read", self.path)
    }
}

fn seconds(nanoseconds: i64, decimals: usize) -> String {
    if decimals == 0 {
        return nanoseconds.div_euclid(NANOSECONDS).to_string();
    }
    let fraction = format!("{:09}", (nanoseconds % NANOSECONDS).abs());
    format!("{}.{fraction:0<decimals$.decimals$}", nanoseconds / NANOSECONDS)
}
