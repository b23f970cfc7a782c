//! `truncate`.

use std::io::ErrorKind;

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result,
    arguments::{invalid, parse_size, require, text},
    fail, fs,
    report::{Context, for_each, print},
};
use toolcell_os::{self as os, Descriptor, Open};

use crate::util::size::BLOCK;

const HELP: &str = "\
Usage: truncate OPTION... FILE...

Cuts each file short, or fills it up with zeros.

  -s, --size SIZE       the new size. After + or - it is a change, after < or > a bound, and
                        after / or % what to round down or up to a multiple of.
  -r, --reference FILE  start from the size of FILE
  -o, --io-blocks       SIZE counts blocks of 4 KiB
  -c, --no-create       pass over a file that is missing";

#[derive(Clone, Copy)]
struct Resize {
    operator: Option<char>,
    amount: u64,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut resize = None;
    let mut reference = None;
    let mut unit = 1;
    let mut how = Open { truncate: false, ..Open::write() };
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('s') | Long("size") => resize = Some(Resize::parse(&text(&mut parser)?)?),
            Short('r') | Long("reference") => {
                let name = parser.value()?;
                reference = Some(os::metadata(&name).cannot("stat", &name)?.size);
            }
            Short('o') | Long("io-blocks") => unit = BLOCK,
            Short('c') | Long("no-create") => how.create = None,
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    let resize = match (resize, reference) {
        (None, Some(amount)) if unit == 1 => Resize { operator: None, amount },
        (None, _) => fail!("you must specify --size, or --reference alone"),
        (Some(Resize { operator: None, .. }), Some(_)) => {
            fail!("with --reference, the size must be relative")
        }
        (Some(resize), _) => Resize { amount: resize.amount.saturating_mul(unit), ..resize },
    };
    require(&names)?;
    for_each(names, |name| {
        let found = match Descriptor::open(&name, how) {
            Err(error) if how.create.is_none() && error.kind() == ErrorKind::NotFound => {
                return Ok(());
            }
            opened => opened.cannot("open", &name)?.metadata()?,
        };
        let size = resize.apply(reference.unwrap_or(found.size));
        fs::set_len(&name, size).cannot("truncate", &name)
    })
}

impl Resize {
    fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start();
        let operator = text.chars().next().filter(|first| "+-<>/%".contains(*first));
        let number = &text[usize::from(operator.is_some())..];
        match parse_size(number)
            .filter(|size| i64::try_from(*size).is_ok() && !number.ends_with('b'))
        {
            Some(0) if matches!(operator, Some('/' | '%')) => fail!("division by zero"),
            Some(amount) => Ok(Self { operator, amount }),
            None => Err(invalid("size", text)),
        }
    }

    fn apply(self, size: u64) -> u64 {
        match self.operator {
            Some('+') => size.saturating_add(self.amount),
            Some('-') => size.saturating_sub(self.amount),
            Some('<') => size.min(self.amount),
            Some('>') => size.max(self.amount),
            Some('/') => size - size % self.amount,
            Some('%') => size.next_multiple_of(self.amount),
            _ => self.amount,
        }
    }
}
