//! Numbers as text.

use std::{cmp::Ordering, rc::Rc};

use super::Value;

pub(crate) struct Literal {
    pub(super) value: f64,
    /// The number in the canonical form of IEEE 754's decimals, which keeps zeros at the end.
    pub(super) text: String,
}

impl Literal {
    /// Tells apart integers that are too long for an `f64`, such as ids.
    pub(super) fn compare(&self, other: &Self) -> Ordering {
        match (self.text.parse::<i128>(), other.text.parse::<i128>()) {
            (Ok(a), Ok(b)) => a.cmp(&b),
            _ => self.value.partial_cmp(&other.value).unwrap_or(Ordering::Equal),
        }
    }

    pub(super) fn negated(&self) -> Value {
        let text = match self.text.strip_prefix('-') {
            Some(positive) => positive.to_owned(),
            None if self.value == 0.0 => self.text.clone(),
            None => format!("-{}", self.text),
        };
        Value::Literal(Rc::new(Self { value: -self.value, text }))
    }
}

impl Value {
    pub(crate) fn parse_number(text: &str) -> Option<Self> {
        let value: f64 = text.parse().ok()?;
        let unsigned = text.trim_start_matches(['-', '+']);
        if is_printed_alike(unsigned) || unsigned.starts_with(char::is_alphabetic) {
            return Some(Self::Number(value));
        }
        let sign = if text.starts_with('-') { "-" } else { "" };
        Some(match canonical(unsigned) {
            Some(digits) => {
                Self::Literal(Rc::new(Literal { value, text: format!("{sign}{digits}") }))
            }
            None => Self::Number(value),
        })
    }
}

/// Whether a number would surely be printed as it is written, so that its text need not be kept.
fn is_printed_alike(text: &str) -> bool {
    text.len() <= 15
        && !text.contains(['e', 'E'])
        && !(text.contains('.') && (text.ends_with('0') || text.contains(".0000")))
}

fn canonical(text: &str) -> Option<String> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let digits = &digits[digits.find(|digit| digit != '0').unwrap_or(digits.len() - 1)..];
    let exponent = i64::from(exponent.parse::<i32>().ok()?) - fraction.len() as i64;
    let point = digits.len() as i64 + exponent;
    Some(if exponent <= 0 && point > -6 {
        positional(digits, point)
    } else {
        format!("{}E{:+}", positional(digits, 1), point - 1)
    })
}

/// Writes `digits` with the decimal point after the first `point` of them.
fn positional(digits: &str, point: i64) -> String {
    match usize::try_from(point) {
        Ok(point) if point >= digits.len() => digits.to_owned() + &"0".repeat(point - digits.len()),
        Ok(point @ 1..) => format!("{}.{}", &digits[..point], &digits[point..]),
        _ => format!("0.{}{digits}", "0".repeat(point.unsigned_abs() as usize)),
    }
}

/// Writes the fewest digits that read as `value` again. JSON has neither NaN nor infinity.
pub(super) fn write(value: f64, out: &mut String) {
    if value.is_nan() {
        return out.push_str("null");
    }
    if value.is_sign_negative() {
        out.push('-');
    }
    let value = value.abs().min(f64::MAX);
    if value < 1e15 && value.trunc() == value {
        return out.push_str(itoa::Buffer::new().format(value as i64));
    }
    let scientific = format!("{value:e}");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let exponent: i64 = exponent.parse().unwrap_or_default();
    let digits = mantissa.replace('.', "");
    if (-4..digits.len() as i64 + 15).contains(&exponent) {
        out.push_str(&positional(&digits, exponent + 1));
    } else {
        out.push_str(&format!("{mantissa}e{exponent:+03}"));
    }
}
