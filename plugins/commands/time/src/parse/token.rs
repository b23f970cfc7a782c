//! The words and numbers of a date.

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Number {
    /// Without the sign.
    pub(super) value: i64,
    pub(super) digits: usize,
    pub(super) is_negative: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unit {
    Months(i64),
    Days(i64),
    Seconds(i64),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Token {
    Unsigned(Number),
    Signed(Number),
    /// A number with a fraction, in nanoseconds.
    Decimal {
        nanoseconds: i128,
        has_sign: bool,
    },
    Month(i64),
    /// It counts from Sunday.
    Weekday(i64),
    /// The hours that `am` or `pm` adds.
    Meridian(i64),
    /// Such as `last` or `third`.
    Ordinal(i64),
    Unit(Unit),
    /// Such as `yesterday`.
    DayShift(i64),
    Ago,
    /// An offset in minutes.
    Zone(i64),
    /// An abbreviation that the local zone uses, by its index.
    LocalZone(usize),
    /// Punctuation, and the `T` of ISO 8601.
    Symbol(u8),
}

const MONTHS: &str =
    "january february march april may june july august september october november december";
const WEEKDAYS: &str = "sunday monday tuesday wednesday thursday friday saturday";
/// `second` is a unit, so it is missing here.
const ORDINALS: &str =
    "this first - third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth";
#[rustfmt::skip]
const ZONES: &[(&str, i64)] = &[
    ("UTC", 0), ("UT", 0), ("GMT", 0), ("Z", 0), ("WET", 0), ("WEST", 60), ("BST", 60),
    ("CET", 60), ("CEST", 120), ("MET", 60), ("MEST", 120), ("EET", 120), ("EEST", 180),
    ("WAT", 60), ("CAT", 120), ("SAST", 120), ("EAT", 180), ("MSK", 180), ("IST", 330),
    ("SGT", 480), ("KST", 540), ("JST", 540), ("NZST", 720), ("NZDT", 780),
    ("BRT", -180), ("ART", -180), ("NST", -210), ("NDT", -150), ("AST", -240), ("ADT", -180),
    ("EST", -300), ("EDT", -240), ("CST", -360), ("CDT", -300), ("MST", -420), ("MDT", -360),
    ("PST", -480), ("PDT", -420), ("AKST", -540), ("AKDT", -480), ("HST", -600),
];

impl Number {
    pub(super) fn signed(self) -> i64 {
        if self.is_negative { -self.value } else { self.value }
    }
}

/// `local_names` are the abbreviations of the local zone.
pub(super) fn tokens(text: &str, local_names: &[&str]) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.bytes().next() {
        match first {
            b'0'..=b'9' => tokens.push(number(&mut rest, None)?),
            b'+' | b'-' => {
                rest = rest[1..].trim_start();
                if rest.starts_with(|next: char| next.is_ascii_digit()) {
                    tokens.push(number(&mut rest, Some(first))?);
                }
            }
            b'(' => rest = rest.split_once(')')?.1,
            b':' | b'/' | b',' | b'@' => {
                tokens.push(Token::Symbol(first));
                rest = &rest[1..];
            }
            _ => {
                let name =
                    take_while(&mut rest, |byte| byte.is_ascii_alphabetic() || *byte == b'.');
                tokens.push(
                    match local_names.iter().position(|local| local.eq_ignore_ascii_case(name)) {
                        Some(index) => Token::LocalZone(index),
                        None => word(&name.replace('.', "").to_ascii_lowercase())?,
                    },
                );
            }
        }
        rest = rest.trim_start();
    }
    Some(tokens)
}

fn take_while<'a>(text: &mut &'a str, belongs: fn(&u8) -> bool) -> &'a str {
    let taken;
    (taken, *text) = text.split_at(text.bytes().take_while(belongs).count());
    taken
}

fn number(text: &mut &str, sign: Option<u8>) -> Option<Token> {
    let digits = take_while(text, u8::is_ascii_digit);
    // The bound keeps later arithmetic from overflowing.
    let value = digits.parse().ok().filter(|value| *value < 1 << 40)?;
    let number = Number { value, digits: digits.len(), is_negative: sign == Some(b'-') };
    if let [b'.' | b',', b'0'..=b'9', ..] = text.as_bytes() {
        *text = &text[1..];
        let fraction = take_while(text, u8::is_ascii_digit);
        let size: i128 = format!("{value}{fraction:0<9.9}").parse().ok()?;
        return Some(Token::Decimal {
            nanoseconds: if number.is_negative { -size } else { size },
            has_sign: sign.is_some(),
        });
    }
    Some(if sign.is_some() { Token::Signed(number) } else { Token::Unsigned(number) })
}

fn word(word: &str) -> Option<Token> {
    let position = |names: &str, may_be_short: bool| {
        let index =
            names.split(' ').position(|name| name == word || may_be_short && name[..3] == *word);
        index.map(|index| index as i64)
    };
    Some(match word {
        "am" => Token::Meridian(0),
        "pm" => Token::Meridian(12),
        "t" => Token::Symbol(b'T'),
        "ago" => Token::Ago,
        "last" => Token::Ordinal(-1),
        "next" => Token::Ordinal(1),
        "yesterday" => Token::DayShift(-1),
        "today" | "now" => Token::DayShift(0),
        "tomorrow" => Token::DayShift(1),
        "sept" => Token::Month(9),
        "tues" => Token::Weekday(2),
        "wednes" => Token::Weekday(3),
        "thur" | "thurs" => Token::Weekday(4),
        _ if let Some(index) = position(MONTHS, true) => Token::Month(index + 1),
        _ if let Some(index) = position(WEEKDAYS, true) => Token::Weekday(index),
        _ if let Some(index) = position(ORDINALS, false) => Token::Ordinal(index),
        _ if let Some((_, minutes)) =
            ZONES.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)) =>
        {
            Token::Zone(*minutes)
        }
        _ => Token::Unit(match word.strip_suffix('s').unwrap_or(word) {
            "year" => Unit::Months(12),
            "month" => Unit::Months(1),
            "fortnight" => Unit::Days(14),
            "week" => Unit::Days(7),
            "day" => Unit::Days(1),
            "hour" => Unit::Seconds(3600),
            "minute" | "min" => Unit::Seconds(60),
            "second" | "sec" => Unit::Seconds(1),
            _ => return None,
        }),
    })
}
