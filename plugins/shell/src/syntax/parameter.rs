//! Parsing `$name` and `${name…}`.

use std::fmt;

use super::{
    Context, Part, parse_parts,
    scan::{construct_end, matching_end},
};
use crate::text::{self, Bytes, Case, leading_name};

pub(crate) struct Parameter {
    pub name: Name,
    pub subscript: Option<Bytes>,
    /// `${!name}`
    pub is_indirect: bool,
    pub operator: Operator,
}

#[derive(Clone)]
pub(crate) enum Name {
    Variable(String),
    Positional(usize),
    /// One of `@*#?-$!`.
    Special(u8),
}

pub(crate) enum Operator {
    None,
    Length,
    /// `${!name[@]}`
    Keys,
    /// `${!prefix@}` or, with the flag, `${!prefix*}`.
    Names {
        is_star: bool,
    },
    /// `kind` is one of `-=?+`.
    Test {
        kind: u8,
        has_colon: bool,
        word: Vec<Part>,
    },
    Remove {
        is_suffix: bool,
        is_longest: bool,
        pattern: Vec<Part>,
    },
    Replace {
        anchor: Anchor,
        pattern: Vec<Part>,
        replacement: Vec<Part>,
    },
    Slice {
        offset: Vec<Part>,
        length: Option<Vec<Part>>,
    },
    ChangeCase {
        case: Case,
        is_all: bool,
        pattern: Vec<Part>,
    },
    /// The letter after `@`.
    Transform(u8),
}

/// Which matches a replacement is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Anchor {
    First,
    All,
    Start,
    End,
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => name.fmt(f),
            Self::Positional(number) => number.fmt(f),
            Self::Special(symbol) => char::from(*symbol).fmt(f),
        }
    }
}

impl Parameter {
    fn new(name: Name) -> Self {
        Self { name, subscript: None, is_indirect: false, operator: Operator::None }
    }

    /// Reads the name that follows a `$`, and returns its length too.
    pub(super) fn bare(text: &[u8]) -> Option<(Self, usize)> {
        let (name, length) = match *text.first()? {
            digit @ b'0'..=b'9' => (Name::Positional((digit - b'0').into()), 1),
            symbol if b"@*#?-$!".contains(&symbol) => (Name::Special(symbol), 1),
            _ => (Name::Variable(leading_name(text).to_owned()), leading_name(text).len()),
        };
        (length > 0).then(|| (Self::new(name), length))
    }

    /// Reads a name and its subscript, and returns what follows too.
    pub(crate) fn leading(text: &[u8]) -> Option<(Self, &[u8])> {
        let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        if digits > 0 {
            let number = text::digits(&text[..digits]).unwrap_or(u32::MAX);
            return Some((Self::new(Name::Positional(number as usize)), &text[digits..]));
        }
        let (mut parameter, mut length) = Self::bare(text)?;
        if matches!(parameter.name, Name::Variable(_)) && text.get(length) == Some(&b'[') {
            let end = matching_end(text, length).filter(|end| *end > length + 2)?;
            parameter.subscript = Some(text[length + 1..end - 1].to_vec());
            length = end;
        }
        Some((parameter, &text[length..]))
    }

    /// Reads what stands in `${…}`.
    pub(super) fn braced(text: &[u8], context: Context) -> Option<Self> {
        if let [b'#', rest @ ..] = text
            && let Some((parameter, [])) = Self::leading(rest)
        {
            return Some(Self { operator: Operator::Length, ..parameter });
        }
        if let [b'!', rest @ ..] = text
            && !matches!(rest, [b'-' | b'?', _, ..])
            && let Some((parameter, rest)) = Self::leading(rest)
        {
            let operator = match (&parameter.name, parameter.subscript.as_deref(), rest) {
                (Name::Variable(_), None, b"@" | b"*") => Operator::Names { is_star: rest == b"*" },
                (_, Some(b"@" | b"*"), []) => Operator::Keys,
                _ => {
                    let operator = operator(rest, context)?;
                    return Some(Self { operator, is_indirect: true, ..parameter });
                }
            };
            return Some(Self { operator, ..parameter });
        }
        let (parameter, rest) = Self::leading(text)?;
        Some(Self { operator: operator(rest, context)?, ..parameter })
    }
}

fn operator(text: &[u8], context: Context) -> Option<Operator> {
    let pattern = |text| parse_parts(text, Context::Word);
    let Some((&first, rest)) = text.split_first() else { return Some(Operator::None) };
    let is_doubled = rest.first() == Some(&first);
    let operand = &rest[usize::from(is_doubled)..];
    Some(match (first, rest) {
        (b':', [kind @ (b'-' | b'=' | b'?' | b'+'), word @ ..]) => test(*kind, true, word, context),
        (b'-' | b'=' | b'?' | b'+', _) => test(first, false, rest, context),
        (b':', [_, ..]) => {
            let arithmetic = |text| parse_parts(text, Context::Arithmetic);
            let (offset, length) = split(rest, 0, b':');
            Operator::Slice { offset: arithmetic(offset), length: length.map(arithmetic) }
        }
        (b'#' | b'%', _) => {
            let pattern = pattern(operand);
            Operator::Remove { is_suffix: first == b'%', is_longest: is_doubled, pattern }
        }
        (b'/', _) => {
            let (anchor, rest) = match rest {
                [b'/', rest @ ..] => (Anchor::All, rest),
                [b'#', rest @ ..] => (Anchor::Start, rest),
                [b'%', rest @ ..] => (Anchor::End, rest),
                _ => (Anchor::First, rest),
            };
            // In `${name///}`, the third slash is the pattern.
            let skipped = usize::from(anchor == Anchor::All && rest.starts_with(b"/"));
            let (wanted, replacement) = split(rest, skipped, b'/');
            let replacement = pattern(replacement.unwrap_or_default());
            Operator::Replace { anchor, pattern: pattern(wanted), replacement }
        }
        (b'^' | b',' | b'~', _) => {
            let case = match first {
                b'^' => Case::Upper,
                b',' => Case::Lower,
                _ => Case::Toggle,
            };
            Operator::ChangeCase { case, is_all: is_doubled, pattern: pattern(operand) }
        }
        (b'@', [letter]) if b"QEPAaKkULu".contains(letter) => Operator::Transform(*letter),
        _ => return None,
    })
}

fn test(kind: u8, has_colon: bool, word: &[u8], context: Context) -> Operator {
    let context = match context {
        Context::Assignment => context,
        Context::Argument | Context::Word => Context::Word,
        _ => Context::QuotedOperand,
    };
    Operator::Test { kind, has_colon, word: parse_parts(word, context) }
}

/// Divides at the first `separator` from `at` on that is not quoted, or part of a `? :`.
fn split(text: &[u8], mut at: usize, separator: u8) -> (&[u8], Option<&[u8]>) {
    let mut open_conditions = 0;
    while let Some(&byte) = text.get(at) {
        if byte == separator && open_conditions == 0 {
            return (&text[..at], Some(&text[at + 1..]));
        }
        if separator == b':' {
            open_conditions += i32::from(byte == b'?') - i32::from(byte == b':');
        }
        at = construct_end(text, at).unwrap_or(text.len());
    }
    (text, None)
}
