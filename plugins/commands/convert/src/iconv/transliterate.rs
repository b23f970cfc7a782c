//! ASCII stand-ins for Latin letters and punctuation, for `//TRANSLIT`.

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
    ("µ", "u"), ("ß", "ss"), ("Æ", "AE"), ("æ", "ae"), ("Œ", "OE"), ("œ", "oe"), ("Ø", "O"),
    ("ø", "o"), ("ÐĐ", "D"), ("ðđ", "d"), ("Þ", "TH"), ("þ", "th"), ("ŁĿ", "L"), ("łŀ", "l"),
    ("Ħ", "H"), ("ħ", "h"), ("ı", "i"), ("ĸ", "q"), ("ŉ", "'n"), ("Ŋ", "N"), ("ŋ", "n"),
    ("Ŧ", "T"), ("ŧ", "t"), ("¨¯", "?"), ("\u{200b}\u{2060}\u{feff}", ""),
];

/// Returns a question mark if there is no stand-in.
pub(super) fn transliterate(character: char) -> String {
    if let Some((_, text)) = STAND_INS.iter().find(|(group, _)| group.contains(character)) {
        return (*text).into();
    }
    let mut text = String::new();
    decompose_compatible(character, |part| {
        text.extend(Some(part).filter(|it| !is_combining_mark(*it)))
    });
    if text.is_ascii() { text } else { "?".into() }
}
