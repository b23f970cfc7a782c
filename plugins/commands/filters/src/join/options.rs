//! The command line of `join`.

use std::{ffi::OsString, num::NonZero};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result,
    arguments::{invalid, number, text},
    fail,
};

pub(super) const HELP: &str = "\
Usage: join [OPTION]... FILE1 FILE2

Prints a line for each pair of lines with the same key. The files are sorted by it.

  -1 N, -2 N, -j N       the key is the field N of the first file, the second, or both
  -t BYTE                what separates fields, in place of blanks
  -a 1|2                 also print the lines of that file that have no partner
  -v 1|2                 print only those
  -o LIST                print these fields, as in 0,1.2,2.1, where 0 is the key
  -o auto                print as many fields as the first lines have
  -e TEXT                stands for a field that is missing or empty
  -i, --ignore-case      ignore the case of ASCII letters in keys
      --header           join the first lines, whatever their keys
      --check-order      stop at a line that is out of order; --nocheck-order ignores it
  -z, --zero-terminated  lines end with NUL";

#[derive(Clone, Copy)]
pub(super) enum Column {
    Key,
    Field { side: usize, index: usize },
}

#[derive(Default)]
pub(super) struct Options {
    pub(super) keys: [usize; 2],
    pub(super) separator: Option<u8>,
    pub(super) prints_unpaired: [bool; 2],
    pub(super) hides_pairs: bool,
    pub(super) columns: Vec<Column>,
    pub(super) has_automatic_columns: bool,
    pub(super) filler: Vec<u8>,
    pub(super) ignores_case: bool,
    pub(super) has_header: bool,
    pub(super) checks_order: Option<bool>,
    pub(super) terminator: u8,
    pub(super) names: Vec<OsString>,
}

impl Options {
    /// Returns `None` for `--help`.
    pub(super) fn parse(mut parser: Parser) -> Result<Option<Self>> {
        let mut options = Self { terminator: b'\n', ..Self::default() };
        let field =
            |parser: &mut Parser| number::<NonZero<usize>>(parser).map(|field| field.get() - 1);
        while let Some(argument) = parser.next()? {
            match argument {
                Short('1') => options.keys[0] = field(&mut parser)?,
                Short('2') => options.keys[1] = field(&mut parser)?,
                Short('j') => options.keys = [field(&mut parser)?; 2],
                Short('t') => {
                    options.separator = Some(match parser.value()?.as_encoded_bytes() {
                        [] => b'\n',
                        [byte] => *byte,
                        br"\0" => 0,
                        _ => fail!("the separator must be a single character"),
                    });
                }
                Short(letter @ ('a' | 'v')) => {
                    let file = text(&mut parser)?;
                    options.prints_unpaired
                        [side(&file).ok_or_else(|| invalid("file number", &file))?] = true;
                    options.hides_pairs |= letter == 'v';
                }
                Short('o') => match text(&mut parser)?.as_str() {
                    "auto" => options.has_automatic_columns = true,
                    list => {
                        for item in list.split([',', ' ', '\t']) {
                            options
                                .columns
                                .push(column(item).ok_or_else(|| invalid("field", item))?);
                        }
                    }
                },
                Short('e') => options.filler = parser.value()?.into_encoded_bytes(),
                Short('i') | Long("ignore-case") => options.ignores_case = true,
                Long("header") => options.has_header = true,
                Long("check-order") => options.checks_order = Some(true),
                Long("nocheck-order") => options.checks_order = Some(false),
                Short('z') | Long("zero-terminated") => options.terminator = 0,
                Long("help") => return Ok(None),
                Value(name) => options.names.push(name),
                other => return Err(other.unexpected().into()),
            }
        }
        Ok(Some(options))
    }
}

fn side(file: &str) -> Option<usize> {
    ["1", "2"].iter().position(|number| *number == file)
}

fn column(item: &str) -> Option<Column> {
    if item == "0" {
        return Some(Column::Key);
    }
    let (file, field) = item.split_once('.')?;
    Some(Column::Field { side: side(file)?, index: field.parse::<usize>().ok()?.checked_sub(1)? })
}
