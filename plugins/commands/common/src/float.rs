//! Finite numbers in the notations of C's `printf`.

/// As `%.*e`.
pub fn exponential(value: f64, precision: usize) -> String {
    let (mantissa, exponent) = split(value, precision);
    format!("{mantissa}e{exponent:+03}")
}

/// As `%.*g`.
pub fn general(value: f64, precision: usize) -> String {
    let decimals = precision.saturating_sub(1);
    let (mantissa, exponent) = split(value, decimals);
    match usize::try_from(decimals as i32 - exponent) {
        Ok(decimals) if exponent >= -4 => trim_zeros(&format!("{value:.decimals$}")).into(),
        _ => format!("{}e{exponent:+03}", trim_zeros(&mantissa)),
    }
}

fn split(value: f64, precision: usize) -> (String, i32) {
    let text = format!("{value:.precision$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.into(), exponent.parse().unwrap_or(0))
}

fn trim_zeros(number: &str) -> &str {
    if number.contains('.') { number.trim_end_matches('0').trim_end_matches('.') } else { number }
}
