//! Bracket expressions, such as `[^a-z[:digit:]]`.

use crate::{
    Dialect, Error, Syntax,
    text::{Literal, escape},
};

/// POSIX's classes, and what they hold in UTF-8 text.
const CLASSES: [(&str, &str); 12] = [
    ("alnum", r"\p{Alphabetic}\p{Nd}"),
    ("alpha", r"[\p{Alphabetic}\p{Nd}--0-9]"),
    ("blank", r"[\t\p{Zs}--\xA0\x{2007}\x{202F}]"),
    ("cntrl", r"\p{Cc}\x{2028}\x{2029}"),
    ("digit", "0-9"),
    ("graph", r"[^\p{Cc}\p{Cn}\s]\xA0\x{2007}\x{202F}"),
    ("lower", r"\p{Lowercase}"),
    ("print", r"[^\p{Cc}\p{Cn}\x{2028}\x{2029}]"),
    ("punct", r"[^\p{Alphabetic}\p{Nd}\p{Cc}\p{Cn}\s]\xA0\x{2007}\x{202F}"),
    ("space", r"[\s--\x85\xA0\x{2007}\x{202F}]"),
    ("upper", r"\p{Uppercase}"),
    ("xdigit", "0-9A-Fa-f"),
];

enum Item {
    Literal(Literal),
    Class(String),
}

/// Translates what follows a `[`, and returns what follows its `]`.
pub(crate) fn translate<'a>(
    text: &'a [u8],
    syntax: Syntax,
    pattern: &mut String,
) -> Result<&'a [u8], Error> {
    let is_wildcard = syntax.dialect == Dialect::Wildcard;
    let negated = text.starts_with(b"^") || (is_wildcard && text.starts_with(b"!"));
    let list = &text[usize::from(negated)..];
    let mut rest = list;
    let mut members = String::new();
    loop {
        let is_first = rest.len() == list.len();
        match rest {
            [b']', ..] if !is_first => break,
            [b'-', next, ..] if !is_first && *next != b']' && !is_wildcard => {
                return Err(Error::Range);
            }
            _ => {}
        }
        let start = item(&mut rest, syntax)?;
        let end = match rest {
            [b'-', next, ..] if *next != b']' => {
                rest = &rest[1..];
                Some(item(&mut rest, syntax)?)
            }
            _ => None,
        };
        match (start, end) {
            (Item::Class(class), None) => members.push_str(&class),
            (Item::Literal(Literal::Character(code)), None) => members.push_str(&escape(code)),
            (Item::Literal(Literal::Stray(_)), None) => {}
            (Item::Literal(start), Some(Item::Literal(end))) => {
                members.push_str(&range(start, end)?);
            }
            _ => return Err(Error::Range),
        }
    }
    if let [b':', _, .., b':'] = list[..list.len() - rest.len()]
        && !matches!(syntax.dialect, Dialect::Awk | Dialect::Emacs | Dialect::Wildcard)
    {
        return Err(Error::BareClass);
    }

    if negated && let Some(line_end) = syntax.multiline {
        members.push_str(&escape(line_end.into()));
    }
    if members.is_empty() {
        members.push_str("a&&b");
    }
    pattern.push_str(&format!("[{}{members}]", if negated { "^" } else { "" }));
    Ok(&rest[1..])
}

fn range(start: Literal, end: Literal) -> Result<String, Error> {
    let (start, end) = match (start, end) {
        (Literal::Character(start), Literal::Character(end)) => (start, end),
        // As in glibc, stray bytes stand for the code points of the same numbers here.
        (Literal::Character(start), Literal::Stray(_)) => (start, 0xFF),
        (Literal::Stray(_), Literal::Stray(_)) => (0x80, 0xFF),
        (Literal::Stray(_), Literal::Character(_)) => return Err(Error::Range),
    };
    if start <= end { Ok(format!("{}-{}", escape(start), escape(end))) } else { Err(Error::Range) }
}

fn item(rest: &mut &[u8], syntax: Syntax) -> Result<Item, Error> {
    let literal = match *rest {
        [b'[', b':', ..] if syntax.dialect != Dialect::Emacs => return class(name(rest)?, syntax),
        [b'[', b'.' | b'=', ..] => {
            let mut name = name(rest)?;
            let literal = Literal::take(&mut name, syntax.utf8).ok_or(Error::Collation)?;
            return if name.is_empty() {
                Ok(Item::Literal(literal))
            } else {
                Err(Error::Collation)
            };
        }
        [b'\\', escaped @ ..] if syntax.dialect == Dialect::Awk => {
            *rest = escaped;
            Literal::take_awk_escape(rest, syntax.utf8)
        }
        [b'\\', escaped @ ..] if syntax.dialect == Dialect::Wildcard => {
            *rest = escaped;
            Literal::take(rest, syntax.utf8)
        }
        _ => Literal::take(rest, syntax.utf8),
    };
    literal.map(Item::Literal).ok_or(Error::UnclosedBracket)
}

/// Takes `[:name:]`, `[.name.]` or `[=name=]` off `rest`.
fn name<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8], Error> {
    let (opening, inner) = rest.split_at(2);
    let length = inner.windows(2).position(|pair| pair == [opening[1], b']']);
    let (name, closing) = inner.split_at(length.ok_or(Error::UnclosedBracket)?);
    *rest = &closing[2..];
    Ok(name)
}

fn class(name: &[u8], syntax: Syntax) -> Result<Item, Error> {
    let class = CLASSES.iter().find(|(known, _)| known.as_bytes() == name);
    let (name, unicode) = class.ok_or(Error::ClassName)?;
    Ok(Item::Class(if syntax.utf8 { (*unicode).into() } else { format!("[:{name}:]") }))
}
