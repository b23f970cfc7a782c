//! `expr`.

use std::cmp::Ordering;

use lexopt::Parser;
use num_bigint::BigInt;
use toolcell_command::{Error, Result, Stdout, fail, report::print, stream::write_line};
use toolcell_regex::{Captures, Dialect, Regex, Syntax, first_character, locale_is_utf8};

const HELP: &str = r"Usage: expr EXPRESSION

Prints a value, and exits with 1 if it is empty or 0. From the weakest operator to the strongest:

  A | B, A & B            or, and
  < <= = == != >= >       comparisons, of integers or else of text
  + -, and * / %          arithmetic
  TEXT : REGEX            the length of a match at the start, or its first \(group\)
  match TEXT REGEX, substr TEXT FROM LENGTH, index TEXT CHARACTERS, length TEXT, + WORD, ( A )";

/// The operators, from the weakest.
const LEVELS: &[&[&str]] = &[
    &["|"],
    &["&"],
    &["<", "<=", "=", "==", "!=", ">=", ">"],
    &["+", "-"],
    &["*", "/", "%"],
    &[":"],
];
/// It keeps recursion within the stack.
const MAX_DEPTH: usize = 200;

type Value = Vec<u8>;

struct Evaluator<'a> {
    words: &'a [Value],
    depth: usize,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let words: Vec<Value> = parser.raw_args()?.map(|word| word.into_encoded_bytes()).collect();
    let words = match words.as_slice() {
        [only] if only == b"--help" => return print(HELP),
        [first, rest @ ..] if first == b"--" => rest,
        all => all,
    };
    let mut evaluator = Evaluator { words, depth: 0 };
    let value = evaluator.binary(0, true)?;
    if let Some(extra) = evaluator.words.first() {
        fail!("syntax error: unexpected argument '{}'", String::from_utf8_lossy(extra));
    }
    write_line(&mut Stdout, &value, b'\n')?;
    Ok(u8::from(is_null(&value)))
}

impl Evaluator<'_> {
    /// An operand whose value is not needed is only parsed.
    fn binary(&mut self, level: usize, is_needed: bool) -> Result<Value> {
        let Some(operators) = LEVELS.get(level) else { return self.operand(is_needed) };
        let mut left = self.binary(level + 1, is_needed)?;
        while let Some(&operator) = operators.iter().find(|operator| self.take(operator)) {
            let is_settled =
                operator == "|" && !is_null(&left) || operator == "&" && is_null(&left);
            let right = self.binary(level + 1, is_needed && !is_settled)?;
            if is_needed {
                left = apply(operator, left, right)?;
            }
        }
        Ok(left)
    }

    fn operand(&mut self, is_needed: bool) -> Result<Value> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            fail!("the expression is nested too deeply");
        }
        let word = self.word()?;
        let value = match word.as_slice() {
            b"+" => self.word()?,
            b"(" => {
                let value = self.binary(0, is_needed)?;
                if !self.take(")") {
                    fail!("syntax error: expecting ')'");
                }
                value
            }
            b")" => fail!("syntax error: unexpected ')'"),
            b"length" => number(characters(&self.operand(is_needed)?).len()),
            b"match" => {
                let text = self.operand(is_needed)?;
                let pattern = self.operand(is_needed)?;
                if is_needed { matched(&text, &pattern)? } else { text }
            }
            b"index" => {
                let text = self.operand(is_needed)?;
                let wanted = self.operand(is_needed)?;
                let wanted = characters(&wanted);
                number(
                    characters(&text)
                        .iter()
                        .position(|found| wanted.contains(found))
                        .map_or(0, |index| index + 1),
                )
            }
            b"substr" => {
                let text = self.operand(is_needed)?;
                let [from, length] =
                    [self.operand(is_needed)?, self.operand(is_needed)?].map(|value| count(&value));
                let skipped = from.checked_sub(1).unwrap_or(usize::MAX);
                characters(&text)
                    .into_iter()
                    .skip(skipped)
                    .take(length)
                    .flatten()
                    .copied()
                    .collect()
            }
            _ => word,
        };
        self.depth -= 1;
        Ok(value)
    }

    fn word(&mut self) -> Result<Value> {
        self.words
            .split_off_first()
            .cloned()
            .ok_or_else(|| Error::new("syntax error: missing argument"))
    }

    fn take(&mut self, expected: &str) -> bool {
        let is_next = self.words.first().is_some_and(|word| word == expected.as_bytes());
        self.words = &self.words[usize::from(is_next)..];
        is_next
    }
}

fn apply(operator: &str, left: Value, right: Value) -> Result<Value> {
    let integers = integer(&left).zip(integer(&right));
    let order = integers.as_ref().map_or(left.cmp(&right), |(left, right)| left.cmp(right));
    let truth = |holds: fn(Ordering) -> bool| number(u8::from(holds(order)));
    Ok(match (operator, &integers) {
        ("|", _) => [left, right].into_iter().find(|value| !is_null(value)).unwrap_or(number(0)),
        ("&", _) if is_null(&left) || is_null(&right) => number(0),
        ("&", _) => left,
        (":", _) => matched(&left, &right)?,
        ("<", _) => truth(Ordering::is_lt),
        ("<=", _) => truth(Ordering::is_le),
        ("=" | "==", _) => truth(Ordering::is_eq),
        ("!=", _) => truth(Ordering::is_ne),
        (">=", _) => truth(Ordering::is_ge),
        (">", _) => truth(Ordering::is_gt),
        (_, None) => fail!("non-integer argument"),
        ("+", Some((left, right))) => number(left + right),
        ("-", Some((left, right))) => number(left - right),
        ("*", Some((left, right))) => number(left * right),
        _ if is_null(&right) => fail!("division by zero"),
        ("/", Some((left, right))) => number(left / right),
        (_, Some((left, right))) => number(left % right),
    })
}

fn matched(text: &[u8], pattern: &[u8]) -> Result<Value> {
    let regex =
        Regex::new(pattern, Syntax::new(Dialect::Grep, locale_is_utf8())).map_err(Error::new)?;
    let mut captures = Captures::default();
    let found = regex.captures_at(text, 0, &mut captures).filter(|found| found.start == 0);
    if regex.groups() == 0 {
        return Ok(number(found.map_or(0, |found| characters(&text[found]).len())));
    }
    Ok(found.and_then(|_| regex.group(&captures, 1)).map_or(Vec::new(), |group| text[group].into()))
}

fn characters(mut text: &[u8]) -> Vec<&[u8]> {
    let is_utf8 = locale_is_utf8();
    let mut characters = Vec::new();
    while !text.is_empty() {
        let (first, rest) = text.split_at(first_character(text, is_utf8).len());
        characters.push(first);
        text = rest;
    }
    characters
}

fn integer(value: &[u8]) -> Option<BigInt> {
    let digits = value.strip_prefix(b"-").unwrap_or(value);
    if digits.iter().all(u8::is_ascii_digit) { BigInt::parse_bytes(value, 10) } else { None }
}

/// Anything but a positive integer counts as 0.
fn count(value: &[u8]) -> usize {
    let positive = integer(value).filter(|integer| *integer > BigInt::ZERO);
    positive.map_or(0, |integer| integer.try_into().unwrap_or(usize::MAX))
}

fn number(number: impl ToString) -> Value {
    number.to_string().into_bytes()
}

fn is_null(value: &[u8]) -> bool {
    value.is_empty() || integer(value) == Some(BigInt::ZERO)
}
