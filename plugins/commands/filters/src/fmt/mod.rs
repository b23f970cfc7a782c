//! `fmt`. As in coreutils 9.1, a byte takes one column.

mod breaks;
mod paragraphs;

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Input, Result,
    arguments::{digits, number, or_stdin},
    fail,
    report::{Context, for_each, print},
};

use self::paragraphs::{Formatter, Options};

const HELP: &str = "\
Usage: fmt [OPTION]... [FILE]...

Fills each paragraph, which is a run of lines with the same indentation.

  -w, --width N           the most columns, which is 75
  -g, --goal N            the best number of columns, which is 93% of that
  -s, --split-only        break long lines, but join none
  -u, --uniform-spacing   put one space after a word, and two after a sentence
  -c, --crown-margin      the first line of a paragraph may have its own indentation
  -t, --tagged-paragraph  it must have its own
  -p, --prefix TEXT       fill only the lines that start with TEXT";

const WIDTH: usize = 75;
const WIDEST: usize = 2500;

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut options = Options::default();
    let mut width = None;
    let mut goal = None;
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('w') | Long("width") => width = Some(number(&mut parser)?),
            Short(first @ '0'..='9') => width = Some(digits(first, &mut parser)?),
            Short('g') | Long("goal") => goal = Some(number(&mut parser)?),
            Short('s') | Long("split-only") => options.only_splits = true,
            Short('u') | Long("uniform-spacing") => options.is_uniform = true,
            Short('c') | Long("crown-margin") => options.has_crown = true,
            Short('t') | Long("tagged-paragraph") => options.is_tagged = true,
            Short('p') | Long("prefix") => options.set_prefix(parser.value()?.as_encoded_bytes()),
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    if width > Some(WIDEST) || goal > width.or(Some(WIDTH)) {
        fail!("the width is at most {WIDEST}, and the goal at most the width");
    }
    options.width = width.unwrap_or(goal.map_or(WIDTH, |goal| goal + 10));
    options.goal = goal.unwrap_or(options.width * 187 / 200);
    for_each(or_stdin(names), |name| {
        Input::open(&name).and_then(|input| Formatter::new(&options, input).run()).about(&name)
    })
}
