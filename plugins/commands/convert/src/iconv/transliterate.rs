//! ASCII stand-ins for Latin letters and punctuation, for `//TRANSLIT`.

use std::ops::RangeInclusive;

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

/// The characters that Unicode does not decompose into ASCII, each group with its stand-in.
#[rustfmt::skip]
const STAND_INS: &[(&str, &str)] = &[
    ("‘’‛ʼ´", "'"), ("“”‟", "\""), ("‚¸", ","), ("„", ",,"), ("‐‑‒–―−─\u{ad}", "-"), ("—", "--"),
    ("«≪", "<<"), ("»≫", ">>"), ("‹⟨", "<"), ("›⟩", ">"), ("•◦", "o"), ("·", "."), ("×", "x"),
    ("÷⁄∕╱", "/"), ("∖╲", "\\"), ("¦∣│", "|"), ("†┌┐└┘├┤┬┴┼", "+"), ("¡¬", "!"), ("∗", "*"),
    ("±", "+-"), ("≤⇐", "<="), ("≥", ">="), ("≠", "!="), ("≮", "!<"), ("≯", "!>"), ("∼", "~"),
    ("←", "<-"), ("→", "->"), ("↔", "<->"), ("⇒", "=>"), ("⇔", "<=>"),
    ("©", "(C)"), ("®", "(R)"), ("™", "(TM)"), ("¼", " 1/4 "), ("½", " 1/2 "), ("¾", " 3/4 "),
    ("€", "EUR"), ("£", "GBP"), ("¥", "JPY"), ("₹", "INR"), ("₩", "KRW"), ("₽", "RUB"), ("¢", "c"),
    ("µμ", "u"), ("ẞ", "SS"), ("₪", "ILS"), ("☺☻", ":)"), ("ß", "ss"), ("Æ", "AE"), ("æ", "ae"), ("Œ", "OE"), ("œ", "oe"), ("Ø", "O"),
    ("ø", "o"), ("ÐĐ", "D"), ("ðđ", "d"), ("Þ", "TH"), ("þ", "th"), ("ŁĿ", "L"), ("łŀ", "l"),
    ("Ħ", "H"), ("ħ", "h"), ("ı", "i"), ("ĸ", "q"), ("ŉ", "'n"), ("Ŋ", "N"), ("ŋ", "n"),
    ("Ŧ", "T"), ("ŧ", "t"), ("\u{2007}", "?"), ("\u{200b}\u{2060}\u{feff}", ""),
];

/// Combining marks of these ranges are dropped, and others become a question mark.
const DROPPED_MARKS: &[RangeInclusive<char>] = &[
    '\u{300}'..='\u{36f}',
    '\u{591}'..='\u{6ed}',
    '\u{898}'..='\u{8ff}',
    '\u{1ab0}'..='\u{1ace}',
    '\u{1dc0}'..='\u{20f0}',
    '\u{3099}'..='\u{309a}',
    '\u{fb1e}'..='\u{fe2d}',
];

/// For some characters of these ranges, the C library has stand-ins that follow no rule.
#[rustfmt::skip]
const IRREGULAR: &[RangeInclusive<u32>] = &[
    0x180..=0x19F, 0x1A2..=0x1AE, 0x1B1..=0x1B6, 0x1C4..=0x1C6, 0x1E2..=0x1E5,
    0x1FC..=0x1FF, 0x221..=0x225, 0x234..=0x2DD, 0x58F..=0x58F, 0x1D00..=0x1D99,
    0x1E9A..=0x1E9D, 0x1EFA..=0x1EFF, 0x2035..=0x2037, 0x204A..=0x204A, 0x2061..=0x2063,
    0x20A0..=0x20BE, 0x211E..=0x211E, 0x212E..=0x212E, 0x215F..=0x215F, 0x2189..=0x2189,
    0x21AE..=0x21AE, 0x21CD..=0x21CF, 0x2225..=0x2225, 0x2236..=0x2247, 0x2249..=0x2249,
    0x2262..=0x2262, 0x2270..=0x2279, 0x22D8..=0x22D9, 0x2329..=0x232A, 0x2400..=0x2424,
    0x27CB..=0x27CD, 0x27E6..=0x27EF, 0x2980..=0x298A, 0x29E3..=0x29FF, 0x3008..=0x3009,
    0x30A0..=0x30A0, 0x3378..=0x33DF, 0xFF9E..=0xFF9F, 0x1F12B..=0x1F12E, 0xE0001..=0xE007F,
];

/// For these it has stand-ins from Latin-1, which it takes if the target has them.
const BEYOND_ASCII: &str =
    "\u{385}\u{387}ᶞ\u{1fc1}\u{1fed}\u{1fee}\u{1ffd}\u{202f}′″‴℃℉∙⋅⋯￠￡￢￣￤￥𐞃𐞢";

/// Returns a question mark if the C library has no stand-in, and `None` if it may have one that is
/// not known here.
pub(super) fn transliterate(character: char, is_for_ascii: bool) -> Option<String> {
    if !is_for_ascii && BEYOND_ASCII.contains(character) {
        return None;
    }
    if let Some((_, text)) = STAND_INS.iter().find(|(group, _)| group.contains(character)) {
        return Some((*text).into());
    }
    let is_rare_mark = is_combining_mark(character) && character > '\u{ffff}';
    if is_rare_mark || IRREGULAR.iter().any(|range| range.contains(&character.into())) {
        return None;
    }
    let is_dropped =
        |part| is_combining_mark(part) && DROPPED_MARKS.iter().any(|range| range.contains(&part));
    let mut text = String::new();
    decompose_compatible(character, |part| {
        text.extend(Some(part).filter(|part| !is_dropped(*part)))
    });
    // A spacing accent decomposes into a space and a mark.
    let is_accent = text == " " && !character.is_whitespace();
    Some(match character {
        '⅐'..='⅞' => format!(" {} ", text.replace('⁄', "/")),
        '①'..='⑳' | 'Ⓐ'..='⓪' | '㉑'..='㉟' | '㊱'..='㊿' => format!("({text})"),
        _ if text.is_ascii() && !is_accent => text,
        _ => "?".into(),
    })
}
