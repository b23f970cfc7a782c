//! The floating-point numbers of `printf`, which are the long doubles of x86-64.

use std::cmp::Ordering;

use rustc_apfloat::{
    Float as _, FloatConvert, Round, Status,
    ieee::{Double, X87DoubleExtended as LongDouble},
};

use super::number::Layout;
use crate::text::Bytes;

/// No long double has more significant digits.
const MAX_DIGITS: usize = 12_000;

pub(crate) struct Float {
    value: LongDouble,
    /// In POSIX mode, bash uses a double unless the format has an `L`.
    is_double: bool,
}

/// What `strtold` makes of a text.
pub(crate) struct Parsed {
    pub number: Float,
    /// Nothing follows the number.
    pub is_whole: bool,
    pub is_in_range: bool,
}

impl Float {
    pub(crate) fn parse(text: &[u8], is_double: bool) -> Parsed {
        let unsigned = text.trim_ascii_start();
        let is_negative = unsigned.starts_with(b"-");
        let unsigned = &unsigned[sign_length(unsigned)..];
        let lowercase = String::from_utf8_lossy(unsigned).to_ascii_lowercase();
        let (literal, length) = literal(&lowercase);
        let parsed = if is_double {
            let double = Double::from_str_r(&literal, Round::NearestTiesToEven);
            double.map(|double| double.map(|double| double.convert(&mut false).value))
        } else {
            LongDouble::from_str_r(&literal, Round::NearestTiesToEven)
        };
        let parsed = parsed.unwrap_or(Status::INVALID_OP.and(LongDouble::ZERO));
        let value = if is_negative && length > 0 { -parsed.value } else { parsed.value };
        let is_valid = length > 0 && !parsed.status.contains(Status::INVALID_OP);
        Parsed {
            number: Self { value, is_double },
            is_whole: text.is_empty() || (is_valid && length == lowercase.len()),
            is_in_range: !parsed.status.intersects(Status::OVERFLOW | Status::UNDERFLOW),
        }
    }

    /// The conversion is one of `aAeEfFgG`.
    pub(crate) fn format(&self, layout: &Layout, conversion: u8) -> Bytes {
        let mut prefix = layout.sign(self.value.is_negative()).to_owned();
        if !self.value.is_finite() {
            let name = if self.value.is_nan() { "nan" } else { "inf" };
            return layout.number(&prefix, name, false, conversion);
        }
        let precision = layout.precision.unwrap_or(6);
        let (mut digits, exponent) = match conversion.to_ascii_lowercase() {
            b'a' => {
                prefix += "0x";
                self.hexadecimal(layout.precision)
            }
            b'e' => Decimal::of(self.value).scientific(precision),
            b'f' => (Decimal::of(self.value).fixed(precision), String::new()),
            _ => Decimal::of(self.value).general(precision.max(1), layout.has(b'#')),
        };
        if !layout.has(b'#') {
            digits.truncate(digits.trim_end_matches('.').len());
        }
        layout.number(&prefix, &(digits + &exponent), true, conversion)
    }

    /// The digits and the exponent. As in glibc, the first digit has four bits of a long double,
    /// but one of a double.
    fn hexadecimal(&self, precision: Option<usize>) -> (String, String) {
        let (leading_bits, places, lowest) =
            if self.is_double { (1, 13, Double::MIN_EXP) } else { (4, 15, LongDouble::MIN_EXP) };
        let mut exponent = if self.value.is_zero() {
            0
        } else {
            self.value.ilogb().max(lowest) + 1 - leading_bits
        };
        let places = precision.map_or(places, |precision| precision.min(places));
        let scaled = self.value.abs().scalbn(4 * places as i32 - exponent);
        let mut bits = scaled.to_u128_r(128, Round::NearestTiesToEven, &mut false).value;
        if bits >> (4 * places) > 0xF {
            bits >>= 4;
            exponent += 4;
        }
        let mut digits = format!("{bits:00$x}", places + 1);
        digits.insert(1, '.');
        match precision {
            Some(precision) => digits += &"0".repeat(precision - places),
            None => digits.truncate(digits.trim_end_matches('0').len()),
        }
        (digits, format!("p{exponent:+}"))
    }
}

fn sign_length(text: &[u8]) -> usize {
    matches!(text.first(), Some(b'+' | b'-')).into()
}

/// The number with which `text` starts, in the form that the library reads, and its length in `text`.
fn literal(text: &str) -> (String, usize) {
    if let Some(name) = ["infinity", "inf"].into_iter().find(|name| text.starts_with(name)) {
        return ("inf".into(), name.len());
    }
    if let Some(rest) = text.strip_prefix("nan") {
        let is_payload = |next: char| next.is_ascii_alphanumeric() || next == '_';
        let after_payload = rest
            .strip_prefix('(')
            .and_then(|payload| payload.trim_start_matches(is_payload).strip_prefix(')'));
        return ("nan".into(), text.len() - after_payload.unwrap_or(rest).len());
    }
    if let Some(length) = text.strip_prefix("0x").and_then(|rest| number_length(rest, 16, 'p')) {
        let number = &text[..2 + length];
        return (format!("{number}{}", if number.contains('p') { "" } else { "p0" }), number.len());
    }
    number_length(text, 10, 'e').map_or(("0".into(), 0), |length| (text[..length].into(), length))
}

/// The length of the digits, the fraction and the exponent with which `text` starts.
fn number_length(text: &str, radix: u32, exponent_letter: char) -> Option<usize> {
    let is_digit = |next: char| next.is_digit(radix);
    let mut rest = text.trim_start_matches(is_digit);
    rest = rest.strip_prefix('.').map_or(rest, |fraction| fraction.trim_start_matches(is_digit));
    if !text[..text.len() - rest.len()].contains(is_digit) {
        return None;
    }
    if let Some(signed) = rest.strip_prefix(exponent_letter)
        && let digits = &signed[sign_length(signed.as_bytes())..]
        && digits.starts_with(|next: char| next.is_ascii_digit())
    {
        rest = digits.trim_start_matches(|next: char| next.is_ascii_digit());
    }
    Some(text.len() - rest.len())
}

/// The exact magnitude of a number. Each of its formats has a decimal point.
struct Decimal {
    /// In ASCII, without zeros at the end.
    digits: Bytes,
    /// The power of ten of the first digit.
    exponent: i64,
}

impl Decimal {
    fn of(value: LongDouble) -> Self {
        // A width of 0 asks for the scientific form.
        let text = format!("{:1$.MAX_DIGITS$}", value.abs(), 0);
        let (digits, exponent) = text.split_once('E').unwrap_or_default();
        let digits = digits.replace('.', "").trim_end_matches('0').into();
        Self { digits, exponent: exponent.parse().unwrap_or(0) }
    }

    /// Keeps `count` digits. A tie goes to the even neighbour.
    fn round(&mut self, count: i64) {
        if count >= self.digits.len() as i64 {
            return;
        }
        let Ok(count) = usize::try_from(count) else { return self.digits.clear() };
        let goes_up = match self.digits.split_off(count).as_slice().cmp(b"5") {
            Ordering::Equal => self.digits.last().is_some_and(|digit| digit % 2 == 1),
            order => order.is_gt(),
        };
        if goes_up {
            while self.digits.pop_if(|digit| *digit == b'9').is_some() {}
            match self.digits.last_mut() {
                Some(digit) => *digit += 1,
                None => *self = Self { digits: vec![b'1'], exponent: self.exponent + 1 },
            }
        }
    }

    fn fixed(mut self, decimals: usize) -> String {
        self.round(self.exponent + 1 + decimals as i64);
        let digit = |power: i64| {
            let at = usize::try_from(self.exponent - power).ok();
            char::from(*at.and_then(|at| self.digits.get(at)).unwrap_or(&b'0'))
        };
        let whole = (0..=self.exponent.max(0)).rev().map(digit);
        whole.chain(['.']).chain((-(decimals as i64)..0).rev().map(digit)).collect()
    }

    /// The digits and the exponent.
    fn scientific(mut self, decimals: usize) -> (String, String) {
        self.round(1 + decimals as i64);
        let exponent = format!("e{:+03}", self.exponent);
        (Self { exponent: 0, ..self }.fixed(decimals), exponent)
    }

    /// As [`Self::scientific`], or without an exponent if that is small.
    fn general(mut self, significant: usize, keeps_zeros: bool) -> (String, String) {
        self.round(significant as i64);
        let (mut digits, exponent) = if (-4..significant as i64).contains(&self.exponent) {
            let decimals = significant as i64 - 1 - self.exponent;
            (self.fixed(decimals as usize), String::new())
        } else {
            self.scientific(significant - 1)
        };
        if !keeps_zeros {
            digits.truncate(digits.trim_end_matches('0').len());
        }
        (digits, exponent)
    }
}
