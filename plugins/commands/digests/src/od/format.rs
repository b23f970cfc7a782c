//! The ways in which `od` shows bytes.

use toolcell_command::{Result, arguments::invalid, float};

const CONTROL_NAMES: &str = "nul soh stx etx eot enq ack bel bs ht nl vt ff cr so si \
                             dle dc1 dc2 dc3 dc4 nak syn etb can em sub esc fs gs rs us sp";

#[derive(Clone, Copy)]
enum Kind {
    Name,
    Character,
    Signed,
    Unsigned,
    Octal,
    Hexadecimal,
    Float,
}

pub(super) struct Format {
    kind: Kind,
    /// The bytes in a field.
    pub(super) size: usize,
    /// Whether the line's printable bytes follow it.
    pub(super) has_text: bool,
}

impl Format {
    /// Reads a list such as `x1zc`.
    pub(super) fn parse(list: &str) -> Result<Vec<Self>> {
        let mut rest = list.as_bytes();
        let mut formats = Vec::new();
        while !rest.is_empty() {
            formats
                .push(Self::take(&mut rest).ok_or_else(|| invalid("or unsupported type", list))?);
        }
        Ok(formats)
    }

    fn take(text: &mut &[u8]) -> Option<Self> {
        let (kind, default_size) = match text.split_off_first()? {
            b'a' => (Kind::Name, 1),
            b'c' => (Kind::Character, 1),
            b'd' => (Kind::Signed, 4),
            b'u' => (Kind::Unsigned, 4),
            b'o' => (Kind::Octal, 4),
            b'x' => (Kind::Hexadecimal, 4),
            b'f' => (Kind::Float, 8),
            _ => return None,
        };
        let given_size = match (kind, text.first()) {
            (Kind::Name | Kind::Character, _) => None,
            (Kind::Float, Some(b'4' | b'F')) => Some(4),
            (Kind::Float, Some(b'8' | b'D')) => Some(8),
            (Kind::Float, _) => None,
            (_, Some(b'1' | b'C')) => Some(1),
            (_, Some(b'2' | b'S')) => Some(2),
            (_, Some(b'4' | b'I')) => Some(4),
            (_, Some(b'8' | b'L')) => Some(8),
            _ => None,
        };
        *text = &text[usize::from(given_size.is_some())..];
        let has_text = text.starts_with(b"z");
        *text = &text[usize::from(has_text)..];
        Some(Self { kind, size: given_size.unwrap_or(default_size), has_text })
    }

    /// The most columns that a field takes.
    pub(super) fn width(&self) -> usize {
        let largest = u64::MAX >> (64 - 8 * self.size);
        match self.kind {
            Kind::Name | Kind::Character => 3,
            Kind::Signed => (largest / 2).ilog10() as usize + 2,
            Kind::Unsigned => largest.ilog10() as usize + 1,
            Kind::Octal => (8 * self.size).div_ceil(3),
            Kind::Hexadecimal => 2 * self.size,
            Kind::Float if self.size == 4 => 15,
            Kind::Float => 24,
        }
    }

    pub(super) fn show(&self, value: u64) -> String {
        let width = self.width();
        let unused_bits = 64 - 8 * self.size;
        match self.kind {
            Kind::Name => match value as u8 & 0x7F {
                0x7F => "del".into(),
                byte => CONTROL_NAMES
                    .split(' ')
                    .nth(byte.into())
                    .map_or(char::from(byte).into(), String::from),
            },
            Kind::Character => match value as u8 {
                0 => r"\0".into(),
                byte @ 7..=13 => format!("\\{}", char::from(b"abtnvfr"[usize::from(byte) - 7])),
                byte @ b' '..=b'~' => char::from(byte).into(),
                byte => format!("{byte:03o}"),
            },
            Kind::Signed => ((value << unused_bits).cast_signed() >> unused_bits).to_string(),
            Kind::Unsigned => value.to_string(),
            Kind::Octal => format!("{value:0width$o}"),
            Kind::Hexadecimal => format!("{value:0width$x}"),
            Kind::Float if self.size == 4 => {
                let number = f32::from_bits(value as u32);
                shortest(number.into(), if number.is_normal() { f32::DIGITS } else { 1 }, |text| {
                    text.parse() == Ok(number)
                })
            }
            Kind::Float => {
                let number = f64::from_bits(value);
                shortest(number, if number.is_normal() { f64::DIGITS } else { 1 }, |text| {
                    text.parse() == Ok(number)
                })
            }
        }
    }
}

/// As `%g`, with the lowest precision from `least` on that tells the number from its neighbours.
fn shortest(number: f64, least: u32, is_exact: impl Fn(&str) -> bool) -> String {
    if !number.is_finite() {
        let sign = if number.is_sign_negative() { "-" } else { "" };
        return format!("{sign}{}", if number.is_nan() { "nan" } else { "inf" });
    }
    let mut texts = (least as usize..=17).map(|precision| float::general(number, precision));
    texts.find(|text| is_exact(text)).unwrap_or_default()
}
