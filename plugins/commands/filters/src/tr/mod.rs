//! `tr`.

mod set;

use std::{array, io::Write};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Input, Result, Stdout,
    arguments::{require, rest},
    fail,
    report::{Context, print},
    stream::for_each_buffer,
};

use self::set::Set;

const HELP: &str = r"Usage: tr [OPTION]... SET1 [SET2]

Replaces each byte of SET1 on stdin with that of SET2. A set may have escapes such as \n and \015,
ranges such as a-z, classes such as [:digit:], and repeats such as [x*3] and [x*].

  -c, -C, --complement   take all bytes that are not in SET1
  -d, --delete           delete the bytes of SET1
  -s, --squeeze-repeats  print a run of one byte of the last set once
  -t, --truncate-set1    cut SET1 to the length of SET2";

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut is_complement = false;
    let mut deletes = false;
    let mut squeezes = false;
    let mut truncates = false;
    let mut operands = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('c' | 'C') | Long("complement") => is_complement = true,
            Short('d') | Long("delete") => deletes = true,
            Short('s') | Long("squeeze-repeats") => squeezes = true,
            Short('t') | Long("truncate-set1") => truncates = true,
            Long("help") => return print(HELP),
            Value(first) => operands = rest(first, &mut parser)?,
            other => return Err(other.unexpected().into()),
        }
    }
    require(&operands)?;
    let fewest = if deletes == squeezes { 2 } else { 1 };
    let most = if deletes && !squeezes { 1 } else { 2 };
    if !(fewest..=most).contains(&operands.len()) {
        fail!("{} operand", if operands.len() < fewest { "missing" } else { "extra" });
    }
    let mut first = Set::parse(operands[0].as_encoded_bytes(), None)?;
    if is_complement {
        first.complement();
    }
    let length = (!deletes).then_some(first.bytes.len());
    let second =
        operands.get(1).map(|text| Set::parse(text.as_encoded_bytes(), length)).transpose()?;

    let replacements = match &second {
        Some(second) if !deletes => first.translation(second, truncates)?,
        _ => array::from_fn(|byte| byte as u8),
    };
    let is_deleted = if deletes { first.members() } else { [false; 256] };
    let is_squeezed = second.as_ref().unwrap_or(&first).members();
    let mut output = Vec::new();
    let mut previous = None;
    for_each_buffer(&mut Input::open("-")?, |buffer| {
        output.clear();
        output.extend(buffer.iter().map(|byte| replacements[usize::from(*byte)]));
        if deletes {
            output.retain(|byte| !is_deleted[usize::from(*byte)]);
        }
        if squeezes {
            output.retain(|byte| {
                previous.replace(*byte) != Some(*byte) || !is_squeezed[usize::from(*byte)]
            });
        }
        Stdout.write_all(&output)
    })
    .about("-")?;
    Ok(0)
}
