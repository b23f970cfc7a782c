//! Reading and writing numbers in any base.

use num_bigint::{BigInt, Sign};

use crate::number::{Number, power_of_ten};

/// Reads digits and capital letters, with a point at most. A digit that the base lacks counts as
/// its highest, unless it stands alone.
pub(crate) fn parse(text: &str, base: u32) -> Number {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let base = if whole.len() == 1 && fraction.is_empty() { 36 } else { base };
    let digits = whole.chars().chain(fraction.chars()).filter_map(|digit| digit.to_digit(36));
    let digits: Vec<u8> = digits.map(|digit| digit.min(base - 1) as u8).collect();
    let digits = BigInt::from_radix_be(Sign::Plus, &digits, base).unwrap_or_default();
    let scale = fraction.len() as u32;
    Number { digits: digits * power_of_ten(scale) / BigInt::from(base).pow(scale), scale }
}

/// Above base 16, each digit is written as a decimal number.
pub(crate) fn format(number: &Number, base: u32) -> String {
    if number.is_zero() {
        return "0".into();
    }
    let sign = if number.is_negative() { "-" } else { "" };
    let point = if number.scale > 0 { "." } else { "" };
    let unit = power_of_ten(number.scale);
    let magnitude = BigInt::from(number.digits.magnitude().clone());

    // The fraction gets as many places as it takes to be as fine as in decimal.
    let (places, denominator) =
        if base == 10 { (number.scale, unit.clone()) } else { places(base, &unit) };
    let whole = digits(&magnitude / &unit, base, 0);
    let fraction = digits(&magnitude % &unit * denominator / &unit, base, places as usize);
    format!("{sign}{whole}{point}{}", fraction.trim_start())
}

/// The lowest power of `base` that reaches `unit`: its exponent and its value.
fn places(base: u32, unit: &BigInt) -> (u32, BigInt) {
    let mut places = 0;
    let mut power = BigInt::from(1);
    while power < *unit {
        power *= base;
        places += 1;
    }
    (places, power)
}

/// Writes an integer with at least `places` digits. Zero has none of its own.
fn digits(mut value: BigInt, base: u32, places: usize) -> String {
    if base <= 16 {
        let text = if value == BigInt::ZERO { String::new() } else { value.to_str_radix(base) };
        return "0".repeat(places.saturating_sub(text.len())) + &text.to_ascii_uppercase();
    }
    let width = (base - 1).to_string().len();
    let mut digits = Vec::new();
    while value != BigInt::ZERO || digits.len() < places {
        digits.push(format!(" {:0width$}", &value % base));
        value /= base;
    }
    digits.into_iter().rev().collect()
}
