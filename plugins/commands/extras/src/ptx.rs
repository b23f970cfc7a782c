//! `ptx`, for contexts that fit in a line. One that would have to be cut or wrapped is refused.

use std::{io::Read, num::NonZero};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Error, Input, Result, Stdout,
    arguments::{number, one_or_stdin},
    fail,
    report::{Context, print},
    stream::write_line,
};
use toolcell_regex::{Dialect, Regex, Syntax};

const HELP: &str = "\
Usage: ptx [OPTION]... [FILE]

Prints each word in order, with the sentence around it. Each side must fit in half of a line.

  -w, --width N      the columns in a line, which is 72
  -g, --gap-size N   the columns before each word, which is 3
  -f, --ignore-case  sort without regard to case
  -O                 print directives for roff
  -G, --traditional  the same, with lines for sentences, and all but blanks for words";

const SENTENCE_END: &str = "[.?!][]\"')}]*(\n|$|\t|  )[ \t\n]*";
/// Each half of a line keeps these columns for the marks of a cut.
const MARKS: usize = 2;

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut width = 72;
    let mut gap = 3;
    let mut ignores_case = false;
    let mut is_roff = false;
    let mut is_traditional = false;
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('w') | Long("width") => width = number::<NonZero<u16>>(&mut parser)?.get().into(),
            Short('g') | Long("gap-size") => {
                gap = number::<NonZero<u16>>(&mut parser)?.get().into()
            }
            Short('f') | Long("ignore-case") => ignores_case = true,
            Short('O') => is_roff = true,
            Short('G') | Long("traditional") => is_traditional = true,
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    let name = one_or_stdin(names)?;
    let mut text = Vec::new();
    Input::open(&name).and_then(|mut input| input.read_to_end(&mut text)).about(&name)?;

    let mut entries = if is_traditional {
        entries(&text, "\n", "[^ \t\n]+")
    } else {
        entries(&text, SENTENCE_END, "[A-Za-z]+")
    }?;
    entries.sort_by_cached_key(|entry| {
        if ignores_case { entry.word.to_ascii_uppercase() } else { entry.word.into() }
    });
    let half: usize = width / 2;
    if entries.iter().any(|entry| {
        entry.before.trim_ascii_end().len() + gap + MARKS > half
            || entry.from_word.len() + MARKS + usize::from(is_traditional) > half
    }) {
        fail!("cutting a sentence short is not supported here; give a larger --width");
    }
    for Entry { before, from_word, .. } in entries {
        // Blanks with nothing else before the word push it to the right.
        let shift = if before.trim_ascii().is_empty() { before.len() } else { 0 };
        let before = before.trim_ascii();
        let line = if is_roff || is_traditional {
            [
                br#".xx "" ""#,
                &flatten(before, true)[..],
                br#"" ""#,
                &flatten(from_word, true),
                br#"" """#,
            ]
            .concat()
        } else {
            [
                b" ".repeat(half + shift - before.len()),
                flatten(before, false),
                b" ".repeat(gap),
                flatten(from_word, false),
            ]
            .concat()
        };
        write_line(&mut Stdout, &line, b'\n')?;
    }
    Ok(0)
}

/// A word, and the two parts of its sentence.
struct Entry<'a> {
    word: &'a [u8],
    before: &'a [u8],
    from_word: &'a [u8],
}

fn entries<'a>(mut text: &'a [u8], sentence_end: &str, word: &str) -> Result<Vec<Entry<'a>>> {
    let compile = |pattern: &str| {
        Regex::new(pattern.as_bytes(), Syntax::new(Dialect::Extended, false)).map_err(Error::new)
    };
    let sentence_end = compile(sentence_end)?;
    let word = compile(word)?;
    let mut entries = Vec::new();
    while !text.is_empty() {
        let end = sentence_end.find_at(text, 0).unwrap_or(text.len()..text.len());
        if end.start == 0 {
            fail!("a sentence is empty");
        }
        let (sentence, rest) = text.split_at(end.end);
        let mut start = 0;
        while let Some(found) = word.find_at(sentence, start) {
            let (before, from_word) = sentence.split_at(found.start);
            start = found.end;
            entries.push(Entry {
                word: &sentence[found],
                before,
                from_word: from_word.trim_ascii_end(),
            });
        }
        text = rest;
    }
    Ok(entries)
}

/// Turns each kind of white space into a space. For roff, it also doubles each quote.
fn flatten(text: &[u8], is_for_roff: bool) -> Vec<u8> {
    let mut flat = Vec::new();
    for &byte in text {
        match byte {
            b'\t'..=b'\r' => flat.push(b' '),
            b'"' if is_for_roff => flat.extend(b"\"\""),
            _ => flat.push(byte),
        }
    }
    flat
}
