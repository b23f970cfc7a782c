//! Bracket expressions, such as `[^a-z[:digit:]]`.

use super::Syntax;
use crate::sed::first_character;

const UNMATCHED: &str = "Unmatched [, [^, [:, [., or [=";
const BAD_RANGE: &str = "Invalid range end";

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
    /// None is a byte that is no character, and so matches nothing.
    Character(Option<u32>),
    Class(String),
}

/// Translates what follows a `[`, and returns what follows its `]`.
pub(super) fn translate<'a>(
    text: &'a [u8],
    syntax: Syntax,
    pattern: &mut String,
) -> Result<&'a [u8], &'static str> {
    let negated = text.starts_with(b"^");
    let list = &text[usize::from(negated)..];
    let mut rest = list;
    let mut members = String::new();
    loop {
        let is_first = rest.len() == list.len();
        match rest {
            [b']', ..] if !is_first => break,
            [b'-', next, ..] if !is_first && *next != b']' => return Err(BAD_RANGE),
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
            (Item::Character(code), None) => members.extend(code.map(escape)),
            (Item::Character(Some(start)), Some(Item::Character(Some(end)))) if start <= end => {
                members.push_str(&format!("{}-{}", escape(start), escape(end)));
            }
            // As in glibc, such a byte ends a range at the code point of the same number.
            (Item::Character(Some(start)), Some(Item::Character(None))) if start <= 0xFF => {
                members.push_str(&format!(r"{}-\xFF", escape(start)));
            }
            (Item::Character(None), Some(Item::Character(None))) => members.push_str(r"\x80-\xFF"),
            _ => return Err(BAD_RANGE),
        }
    }
    if let [b':', _, .., b':'] = list[..list.len() - rest.len()] {
        return Err("character class syntax is [[:space:]], not [:space:]");
    }

    if negated && syntax.multiline {
        members.push_str(&escape(syntax.line_end.into()));
    }
    if members.is_empty() {
        members.push_str("a&&b");
    }
    pattern.push_str(&format!("[{}{members}]", if negated { "^" } else { "" }));
    Ok(&rest[1..])
}

fn item(rest: &mut &[u8], syntax: Syntax) -> Result<Item, &'static str> {
    let [b'[', kind @ (b':' | b'.' | b'='), inner @ ..] = *rest else {
        let character = first_character(rest, syntax.utf8);
        if character.is_empty() {
            return Err(UNMATCHED);
        }
        *rest = &rest[character.len()..];
        return Ok(Item::Character(code(character, syntax)));
    };
    let length = inner.windows(2).position(|pair| pair == [*kind, b']']).ok_or(UNMATCHED)?;
    let name = &inner[..length];
    *rest = &inner[length + 2..];
    if *kind != b':' {
        if name.is_empty() || first_character(name, syntax.utf8) != name {
            return Err("Invalid collation character");
        }
        return Ok(Item::Character(code(name, syntax)));
    }
    let class = CLASSES.iter().find(|(known, _)| known.as_bytes() == name);
    let (name, unicode) = class.ok_or("Invalid character class name")?;
    Ok(Item::Class(if syntax.utf8 { (*unicode).into() } else { format!("[:{name}:]") }))
}

/// The code point of a character, or outside UTF-8 its byte. None for a stray byte in UTF-8.
pub(super) fn code(character: &[u8], syntax: Syntax) -> Option<u32> {
    if syntax.utf8 {
        str::from_utf8(character).ok()?.chars().next().map(u32::from)
    } else {
        character.first().copied().map(u32::from)
    }
}

pub(super) fn escape(code: u32) -> String {
    if code <= 0xFF { format!(r"\x{code:02X}") } else { format!(r"\x{{{code:X}}}") }
}
