//! The digits of floating-point numbers, as C's `printf` writes them.

/// No `f64` has more significant digits or decimals than this, and Rust refuses far larger
/// precisions.
const MAX_DIGITS: usize = 1100;

/// Formats a finite number without its sign. The `conversion` is `a`, `e`, `f` or `g`.
pub(super) fn digits(
    value: f64,
    conversion: u8,
    precision: Option<usize>,
    is_alternate: bool,
) -> String {
    let value = value.abs();
    let decimals = precision.unwrap_or(6);
    let (mut mantissa, exponent) = match conversion {
        b'a' => hexadecimal(value, precision),
        b'e' => scientific(value, decimals),
        b'f' => (fixed(value, decimals), None),
        _ => general(value, decimals.max(1)),
    };
    if is_alternate && !mantissa.contains('.') {
        mantissa.push('.');
    } else if !is_alternate && conversion == b'g' && mantissa.contains('.') {
        mantissa.truncate(mantissa.trim_end_matches('0').trim_end_matches('.').len());
    }
    match exponent {
        Some(exponent) if conversion == b'a' => format!("{mantissa}p{exponent:+}"),
        Some(exponent) => format!("{mantissa}e{exponent:+03}"),
        None => mantissa,
    }
}

fn fixed(value: f64, decimals: usize) -> String {
    format!("{value:.*}", decimals.min(MAX_DIGITS)) + &excess_zeros(decimals)
}

fn scientific(value: f64, decimals: usize) -> (String, Option<i32>) {
    let mut text = format!("{value:.*e}", decimals.min(MAX_DIGITS));
    let end = text.rfind('e').unwrap_or_default();
    let exponent = text[end + 1..].parse().ok();
    text.truncate(end);
    (text + &excess_zeros(decimals), exponent)
}

fn excess_zeros(decimals: usize) -> String {
    "0".repeat(decimals.saturating_sub(MAX_DIGITS))
}

fn general(value: f64, significant: usize) -> (String, Option<i32>) {
    let (mantissa, exponent) = scientific(value, significant - 1);
    let power = exponent.unwrap_or_default();
    match (significant - 1).checked_add_signed(-power as isize) {
        Some(decimals) if power >= -4 => (fixed(value, decimals), None),
        _ => (mantissa, exponent),
    }
}

fn hexadecimal(value: f64, precision: Option<usize>) -> (String, Option<i32>) {
    const DIGITS: usize = 13;
    let biased = (value.to_bits() >> 52) as i32;
    let exponent = if value == 0.0 { 0 } else { biased.max(1) - 1023 };
    let significand = value.to_bits() & ((1 << 52) - 1) | u64::from(biased > 0) << 52;
    let needed = DIGITS.saturating_sub(significand.trailing_zeros() as usize / 4);
    let precision = precision.unwrap_or(needed);
    let kept = precision.min(DIGITS);
    let unit = 1_u64 << (4 * (DIGITS - kept));
    let rounded = (significand as f64 / unit as f64).round_ties_even() as u64;
    let mut mantissa = format!("{rounded:0width$x}", width = kept + 1);
    if precision > 0 {
        mantissa.insert(1, '.');
    }
    (mantissa + &"0".repeat(precision - kept), Some(exponent))
}
