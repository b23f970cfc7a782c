//! `getopts`.

use bstr::ByteSlice;

use super::arguments::{after_dashes, identifier};
use crate::{
    state::Shell,
    text::{self, Bytes, decimal, join},
    unwind::{Result, misuse},
};

pub(crate) fn getopts(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let [accepted, name, given @ ..] = after_dashes(arguments) else {
        return Err(misuse!("usage: getopts optstring name [arg ...]"));
    };
    let words = if given.is_empty() {
        shell.positional.iter().map(|word| word.to_vec()).collect()
    } else {
        given.to_vec()
    };
    let index = shell.scalar("OPTIND").and_then(|index| text::digits(&index)).unwrap_or(1).max(1);
    let mut cursor = Cursor {
        words: &words,
        index: (index as usize - 1).min(words.len()),
        offset: shell.getopts_offset,
    };

    let letter = cursor.next_letter();
    let (found, value) =
        letter.map_or((b'?', None), |letter| interpret(shell, letter, accepted, &mut cursor));
    shell.set("OPTIND", decimal(cursor.index as i64 + 1))?;
    shell.getopts_offset = cursor.offset;
    match value {
        Some(value) => shell.set("OPTARG", value)?,
        None => {
            if let Some(scope) = shell.variables.scope_of("OPTARG") {
                shell.variables.insert(scope, "OPTARG", Default::default());
            }
        }
    }
    shell.set(identifier(name)?, vec![found])?;
    Ok(letter.is_none().into())
}

/// Returns the values of the variable and of `$OPTARG`.
fn interpret(
    shell: &Shell,
    letter: u8,
    accepted: &[u8],
    cursor: &mut Cursor<'_>,
) -> (u8, Option<Bytes>) {
    let found = if letter == b':' { None } else { accepted.find_byte(letter) };
    let (silent_result, message) = match found {
        None => (b'?', "illegal option"),
        Some(at) if accepted.get(at + 1) != Some(&b':') => return (letter, None),
        Some(_) => match cursor.take_value() {
            None => (b':', "option requires an argument"),
            value => return (letter, value),
        },
    };
    if accepted.starts_with(b":") {
        return (silent_result, Some(vec![letter]));
    }
    if shell.scalar("OPTERR").is_none_or(|setting| **setting != *b"0") {
        shell.write_stderr(&join!(*shell.name, ": ", message, " -- ", [letter], "\n"));
    }
    (b'?', None)
}

struct Cursor<'a> {
    words: &'a [Bytes],
    index: usize,
    /// It is 0 before a word has been started.
    offset: usize,
}

impl Cursor<'_> {
    fn next_letter(&mut self) -> Option<u8> {
        let offset = std::mem::take(&mut self.offset);
        let word = self.words.get(self.index).filter(|word| word.len() > 1 && word[0] == b'-')?;
        if word == b"--" {
            self.index += 1;
            return None;
        }
        let offset = if offset < word.len() { offset.max(1) } else { 1 };
        if offset + 1 < word.len() {
            self.offset = offset + 1;
        } else {
            self.index += 1;
        }
        Some(word[offset])
    }

    fn take_value(&mut self) -> Option<Bytes> {
        let value = self.words.get(self.index)?[std::mem::take(&mut self.offset)..].to_vec();
        self.index += 1;
        Some(value)
    }
}
