//! Bracket expressions, such as `[^a-z[:digit:]]`, which patterns and regular expressions share.

use bstr::ByteSlice;

use super::{Case, Encoding};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// `!` negates too, and a backslash escapes.
    Pattern,
    Regex,
}

#[derive(Clone)]
enum Member {
    Range(u32, u32),
    Class(fn(char) -> bool),
}

#[derive(Clone)]
pub(crate) struct Bracket {
    dialect: Dialect,
    is_negated: bool,
    members: Vec<Member>,
}

impl Bracket {
    /// Parses what follows `[`. Returns the length too, which includes the `]`.
    pub(crate) fn parse(
        text: &[u8],
        dialect: Dialect,
        encoding: Encoding,
    ) -> Option<(Self, usize)> {
        let is_negated =
            text.starts_with(b"^") || (dialect == Dialect::Pattern && text.starts_with(b"!"));
        let mut rest = &text[usize::from(is_negated)..];
        let mut members = Vec::new();
        while *rest.first()? != b']' || members.is_empty() {
            if let Some((name, after)) = enclosed(rest, b"[:", b":]") {
                let class = match class(name) {
                    Some(class) => class,
                    None if dialect == Dialect::Pattern => |_| false,
                    None => return None,
                };
                members.push(Member::Class(class));
                rest = after;
                continue;
            }
            let low = character(&mut rest, dialect, encoding)?;
            let mut high = low;
            if rest.starts_with(b"-") && !rest.starts_with(b"-]") {
                rest = &rest[1..];
                high = character(&mut rest, dialect, encoding)?;
            }
            if high < low && dialect == Dialect::Regex {
                return None;
            }
            members.push(Member::Range(low, high));
        }
        Some((Self { dialect, is_negated, members }, text.len() - rest.len() + 1))
    }

    pub(crate) fn of_class(name: &[u8], is_negated: bool) -> Self {
        Self {
            dialect: Dialect::Regex,
            is_negated,
            members: class(name).map(Member::Class).into_iter().collect(),
        }
    }

    pub(crate) fn contains(&self, code: u32, ignores_case: bool) -> bool {
        let has = |code: u32, with_classes: bool| {
            self.members.iter().any(|member| match *member {
                Member::Range(low, high) => (low..=high).contains(&code),
                Member::Class(contains) => {
                    with_classes && char::from_u32(code).is_some_and(contains)
                }
            })
        };
        // In a pattern, a class such as `[:upper:]` never ignores case.
        let has_other_case = || has(Case::Toggle.apply(code), self.dialect == Dialect::Regex);
        (has(code, true) || (ignores_case && has_other_case())) != self.is_negated
    }
}

fn enclosed<'a>(text: &'a [u8], open: &[u8], close: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    text.strip_prefix(open)?.split_once_str(close)
}

fn character(rest: &mut &[u8], dialect: Dialect, encoding: Encoding) -> Option<u32> {
    let symbol = enclosed(rest, b"[.", b".]").or_else(|| enclosed(rest, b"[=", b"=]"));
    if let Some((symbol @ [_, ..], after)) = symbol {
        *rest = after;
        return Some(encoding.decode(symbol).0);
    }
    if dialect == Dialect::Pattern && rest.starts_with(b"\\") {
        *rest = &rest[1..];
    }
    rest.first()?;
    let (code, length) = encoding.decode(rest);
    *rest = &rest[length..];
    Some(code)
}

fn class(name: &[u8]) -> Option<fn(char) -> bool> {
    Some(match name {
        b"alnum" => |c| c.is_alphabetic() || c.is_ascii_digit(),
        b"alpha" => char::is_alphabetic,
        b"ascii" => |c| c.is_ascii(),
        b"blank" => |c| c == ' ' || c == '\t',
        b"cntrl" => char::is_control,
        b"digit" => |c| c.is_ascii_digit(),
        b"graph" => |c| !c.is_control() && !c.is_whitespace(),
        b"lower" => char::is_lowercase,
        b"print" => |c| !c.is_control(),
        b"punct" => |c| !(c.is_control() || c.is_whitespace() || c.is_alphanumeric()),
        b"space" => char::is_whitespace,
        b"upper" => char::is_uppercase,
        b"word" => |c| c.is_alphanumeric() || c == '_',
        b"xdigit" => |c| c.is_ascii_hexdigit(),
        _ => return None,
    })
}
