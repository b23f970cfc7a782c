//! The command line of `sort`.

use std::{ffi::OsString, num::NonZero, path::PathBuf};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result,
    arguments::{byte, invalid, number, optional_text, or_stdin, parse_size, text},
    fail,
};

use super::{
    key::{Key, Modifiers},
    order::Order,
};
use crate::util::paths::temporary_directory;

pub(super) const HELP: &str = "\
Usage: sort [OPTION]... [FILE]...

Sorts lines by their bytes, or by:
  -n, --numeric-sort           decimal numbers
  -g, --general-numeric-sort   floating-point numbers, such as 1e3
  -h, --human-numeric-sort     sizes, such as 2K and 1G
  -V, --version-sort           versions, such as 1.9 and 1.10
  -M, --month-sort             months, from JAN to DEC
  -R, --random-sort            a random hash
  -f, --ignore-case            text, in upper case
  -d, --dictionary-order       letters, digits and blanks alone
  -i, --ignore-nonprinting     printable ASCII alone
  -b, --ignore-leading-blanks  what follows the blanks
  -r, --reverse                in reverse

  -k, --key F[.C][OPTS][,F[.C][OPTS]]  sort by the text from one field and character to another
  -t, --field-separator BYTE           fields end at BYTE, and not before blanks
  -s, --stable                         keep lines with equal keys in their order
  -u, --unique                         keep only the first of them
  -o, --output FILE                    write to FILE, which may be an input
  -c, --check                          only check the order; -C is silent
  -m, --merge                          merge files that are sorted
  -z, --zero-terminated                lines end with NUL
  -S, --buffer-size SIZE               sort at most SIZE in memory, and never more than 32M
  -T, --temporary-directory DIR        put the rest in DIR
      --parallel N                     use at most N threads; there is one";

/// Several sorts in one pipeline must fit in the memory of a call.
const MAX_BUFFER: u64 = 32 << 20;
const MIN_BUFFER: u64 = 1 << 10;

#[derive(Clone, Copy)]
pub(super) enum Action {
    Sort,
    Merge,
    Check { is_quiet: bool },
}

pub(super) struct Options {
    pub(super) action: Action,
    pub(super) order: Order,
    pub(super) is_unique: bool,
    pub(super) terminator: u8,
    pub(super) inputs: Vec<OsString>,
    pub(super) output: Option<PathBuf>,
    pub(super) buffer_size: usize,
    pub(super) scratch_directory: PathBuf,
}

impl Options {
    /// Returns `None` for `--help`.
    pub(super) fn parse(mut parser: Parser) -> Result<Option<Self>> {
        let mut action = Action::Sort;
        let mut global = Modifiers::default();
        let mut keys = Vec::new();
        let mut separator = None;
        let mut is_stable = false;
        let mut is_unique = false;
        let mut terminator = b'\n';
        let mut inputs = Vec::new();
        let mut output = None;
        let mut buffer_size = MAX_BUFFER;
        let mut scratch_directory = temporary_directory();
        while let Some(argument) = parser.next()? {
            match argument {
                Short('n') | Long("numeric-sort" | "numeric") => global.add('n')?,
                Short('g') | Long("general-numeric-sort") => global.add('g')?,
                Short('h') | Long("human-numeric-sort") => global.add('h')?,
                Short('V') | Long("version-sort") => global.add('V')?,
                Short('M') | Long("month-sort") => global.add('M')?,
                Short('R') | Long("random-sort") => global.add('R')?,
                Short('f') | Long("ignore-case") => global.add('f')?,
                Short('d') | Long("dictionary-order") => global.add('d')?,
                Short('i') | Long("ignore-nonprinting") => global.add('i')?,
                Short('b') | Long("ignore-leading-blanks") => global.add('b')?,
                Short('r') | Long("reverse") => global.add('r')?,
                Long("sort") => global.add(match text(&mut parser)?.as_str() {
                    "numeric" => 'n',
                    "general-numeric" => 'g',
                    "human-numeric" => 'h',
                    "version" => 'V',
                    "month" => 'M',
                    "random" => 'R',
                    other => return Err(invalid("value for --sort", other)),
                })?,
                Short('k') | Long("key") => keys.push(Key::parse(&text(&mut parser)?)?),
                Short('t') | Long("field-separator") => separator = Some(byte(&mut parser)?),
                Short('s') | Long("stable") => is_stable = true,
                Short('u') | Long("unique") => is_unique = true,
                Short('o') | Long("output") => output = Some(parser.value()?.into()),
                Short('c') => action = Action::Check { is_quiet: false },
                Short('C') => action = Action::Check { is_quiet: true },
                Long("check") => match optional_text(&mut parser)?.as_deref() {
                    None | Some("diagnose-first") => action = Action::Check { is_quiet: false },
                    Some("quiet" | "silent") => action = Action::Check { is_quiet: true },
                    Some(other) => return Err(invalid("value for --check", other)),
                },
                Short('m') | Long("merge") => action = Action::Merge,
                Short('z') | Long("zero-terminated") => terminator = 0,
                Short('S') | Long("buffer-size") => {
                    buffer_size = parse_buffer_size(&text(&mut parser)?)?
                }
                Short('T') | Long("temporary-directory") => {
                    scratch_directory = parser.value()?.into()
                }
                Long("parallel") => {
                    number::<NonZero<u32>>(&mut parser)?;
                }
                Long("help") => return Ok(None),
                Value(name) => inputs.push(name),
                other => return Err(other.unexpected().into()),
            }
        }
        if matches!(action, Action::Check { .. }) && (inputs.len() > 1 || output.is_some()) {
            fail!("-c takes one file, and no -o");
        }
        Ok(Some(Self {
            action,
            order: Order::new(keys, global, separator, is_stable || is_unique),
            is_unique,
            terminator,
            inputs: or_stdin(inputs),
            output,
            buffer_size: buffer_size.clamp(MIN_BUFFER, MAX_BUFFER) as usize,
            scratch_directory,
        }))
    }
}

/// A plain number is in kibibytes, and `b` stands for bytes.
fn parse_buffer_size(text: &str) -> Result<u64> {
    let size = match text.split_at_checked(text.len().saturating_sub(1)) {
        Some((percent, "%")) => percent.parse::<u32>().ok().map(|_| MAX_BUFFER),
        Some((bytes, "b")) => bytes.parse().ok(),
        _ if text.ends_with(|last: char| last.is_ascii_digit()) => parse_size(&format!("{text}K")),
        _ => parse_size(text),
    };
    size.ok_or_else(|| invalid("buffer size", text))
}
