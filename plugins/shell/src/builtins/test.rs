//! `test` and `[`. The tests themselves are shared with `[[ ]]`.

use crate::{
    stack::{Level, TOO_DEEP},
    state::Shell,
    syntax::{is_binary_test, is_unary_test},
    text::{self, Bytes, show},
    unwind::{Result, misuse},
};

pub(crate) fn bracket(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    match arguments {
        [words @ .., last] if last == b"]" => test(shell, words),
        _ => Err(misuse!("missing `]'")),
    }
}

pub(crate) fn test(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let words: Vec<&[u8]> = arguments.iter().map(Vec::as_slice).collect();
    Ok((!by_count(shell, &words)?).into())
}

/// POSIX decides by the number of words, so that an operand may look like an operator.
fn by_count(shell: &mut Shell, words: &[&[u8]]) -> Result<bool> {
    match *words {
        [] => Ok(false),
        [word] => Ok(!word.is_empty()),
        [b"!", word] => Ok(word.is_empty()),
        [operator, operand] if is_unary_test(operator) => shell.test_unary(operator[1], operand),
        [operator, _] => Err(misuse!("{}: unary operator expected", show(operator))),
        [left, operator, right] if is_binary_test(operator) => {
            shell.test_binary(left, operator, right, integer)
        }
        [left, b"-a", right] => Ok(!left.is_empty() && !right.is_empty()),
        [left, b"-o", right] => Ok(!left.is_empty() || !right.is_empty()),
        [b"!", _, _] | [b"!", _, _, _] => Ok(!by_count(shell, &words[1..])?),
        [b"(", _, b")"] | [b"(", _, _, b")"] => by_count(shell, &words[1..words.len() - 1]),
        [_, operator, _] => Err(misuse!("{}: binary operator expected", show(operator))),
        _ => {
            let mut rest = words;
            let holds = disjunction(shell, &mut rest)?;
            if rest.is_empty() { Ok(holds) } else { Err(misuse!("too many arguments")) }
        }
    }
}

fn integer(_: &mut Shell, word: &[u8]) -> Result<i64> {
    text::integer(word).ok_or_else(|| misuse!("{}: integer expression expected", show(word)))
}

fn eat(rest: &mut &[&[u8]], word: &str) -> bool {
    rest.first() == Some(&word.as_bytes()) && rest.split_off_first().is_some()
}

fn disjunction(shell: &mut Shell, rest: &mut &[&[u8]]) -> Result<bool> {
    let mut any = false;
    loop {
        let mut all = term(shell, rest)?;
        while eat(rest, "-a") {
            all &= term(shell, rest)?;
        }
        any |= all;
        if !eat(rest, "-o") {
            return Ok(any);
        }
    }
}

fn term(shell: &mut Shell, rest: &mut &[&[u8]]) -> Result<bool> {
    let _level = Level::enter().ok_or_else(|| misuse!("{TOO_DEEP}"))?;
    if eat(rest, "!") {
        return Ok(!term(shell, rest)?);
    }
    if eat(rest, "(") {
        let holds = disjunction(shell, rest)?;
        return if eat(rest, ")") { Ok(holds) } else { Err(misuse!("`)' expected")) };
    }
    let length = match **rest {
        [] => return Err(misuse!("argument expected")),
        [_, operator, _, ..] if is_binary_test(operator) => 3,
        [operator, _, ..] if is_unary_test(operator) => 2,
        _ => 1,
    };
    by_count(shell, rest.split_off(..length).unwrap_or_default())
}
