//! `comm`.

use std::{cmp::Ordering, io::Write};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result, Stdout,
    report::{Context, print},
    stream::{next_line, write_line},
};

use crate::order::{OrderCheck, open_both};

const HELP: &str = "\
Usage: comm [OPTION]... FILE1 FILE2

Prints three columns for two sorted files: the lines of only the first, of only the second, and of both.

  -1, -2, -3                   leave out that column
      --output-delimiter TEXT  put TEXT between columns, and not a tab
      --total                  end with the three counts
      --check-order            stop at a line that is out of order; --nocheck-order ignores it
  -z, --zero-terminated        lines end with NUL";

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut is_shown = [true; 3];
    let mut delimiter = b"\t".to_vec();
    let mut prints_total = false;
    let mut order = OrderCheck::default();
    let mut terminator = b'\n';
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short(column @ '1'..='3') => is_shown[column as usize - '1' as usize] = false,
            Long("output-delimiter") => {
                let value = parser.value()?.into_encoded_bytes();
                delimiter = if value.is_empty() { vec![0] } else { value };
            }
            Long("total") => prints_total = true,
            Long("check-order") => order.is_forced = Some(true),
            Long("nocheck-order") => order.is_forced = Some(false),
            Short('z') | Long("zero-terminated") => terminator = 0,
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    let mut inputs = open_both(&names)?;
    let mut read = |side: usize| next_line(&mut inputs[side], terminator).about(&names[side]);
    let mut lines = [read(0)?, read(1)?];
    let mut ends_unsorted = [false; 2];
    let mut counts = [0_u64; 3];
    loop {
        let (column, line) = match &lines {
            [None, None] => break,
            [Some(first), None] => (0, first),
            [None, Some(second)] => (1, second),
            [Some(first), Some(second)] => match first.cmp(second) {
                Ordering::Less => (0, first),
                Ordering::Greater => (1, second),
                Ordering::Equal => (2, first),
            },
        };
        counts[column] += 1;
        order.has_seen_unpaired |= column != 2;
        if is_shown[column] {
            for _ in is_shown[..column].iter().filter(|is_shown| **is_shown) {
                Stdout.write_all(&delimiter)?;
            }
            write_line(&mut Stdout, line, terminator)?;
        }
        for side in (0..2).filter(|side| column == *side || column == 2) {
            let next = read(side)?;
            // The last two lines count again at the end, when one may have gone without a partner.
            if next.is_some() {
                ends_unsorted[side] = next < lines[side];
            }
            if ends_unsorted[side] {
                order.report(side)?;
            }
            lines[side] = next;
        }
    }
    if prints_total {
        for count in counts {
            write!(Stdout, "{count}")?;
            Stdout.write_all(&delimiter)?;
        }
        write_line(&mut Stdout, b"total", terminator)?;
    }
    order.finish()
}
