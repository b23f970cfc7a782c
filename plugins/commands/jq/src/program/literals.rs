//! Respelling the literals that jq reads and jaq does not: `.5`, `5.` and `"\ud83d\ude00"`.

use std::ops::Range;

use jaq_core::load::{
    Lexer,
    lex::{Expect, StrPart, Tok, Token},
};

/// jaq's lexer finds each of them, so that strings and comments need no second reader.
pub(super) fn respell(source: &str) -> String {
    let mut source = source.to_owned();
    while let Some((place, text)) = next_change(&source) {
        source.replace_range(place, &text);
    }
    source
}

fn next_change(source: &str) -> Option<(Range<usize>, String)> {
    let offset = |part: &str| part.as_ptr().addr() - source.as_ptr().addr();
    let errors = match Lexer::new(source).lex() {
        Ok(tokens) => {
            let at = offset(leading_point(&tokens)?);
            return Some((at..at, "0".into()));
        }
        Err(errors) => errors,
    };
    let (expected, rest) = errors.first()?;
    let at = offset(rest);
    match expected {
        Expect::Digit if source[..at].ends_with('.') && !rest.starts_with('.') => {
            Some((at - 1..at, String::new()))
        }
        Expect::Unicode if source[..at].ends_with(r"\u") => {
            let (high, low) = rest.get(..r"d83d\ude00".len())?.split_once(r"\u")?;
            let units = [u16::from_str_radix(high, 16).ok()?, u16::from_str_radix(low, 16).ok()?];
            Some((at - r"\u".len()..offset(low) + low.len(), String::from_utf16(&units).ok()?))
        }
        _ => None,
    }
}

/// The first `.` that digits follow at once.
fn leading_point<'a>(tokens: &[Token<&'a str>]) -> Option<&'a str> {
    let mut previous: Option<&str> = None;
    tokens.iter().find_map(|Token(text, kind)| match (previous.replace(text), kind) {
        (Some(point @ "."), Tok::Num) if point.as_bytes().as_ptr_range().end == text.as_ptr() => {
            Some(point)
        }
        (_, Tok::Block(inner)) => leading_point(inner),
        (_, Tok::Str(parts)) => parts.iter().find_map(|part| match part {
            StrPart::Term(token) => leading_point(std::slice::from_ref(token)),
            _ => None,
        }),
        _ => None,
    })
}
