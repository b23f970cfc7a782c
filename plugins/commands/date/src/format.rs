//! The formats of `date`. jiff expands each directive; this adds what GNU's does beyond it.

use jiff::{
    Zoned,
    fmt::strtime::{BrokenDownTime, Config, PosixCustom},
};
use toolcell_command::{Error, Result};

/// The directives that jiff pads itself, and those that it does not.
const NUMBERS: &str = "CdeGgHIjklmMNqSuUVwWyYz";
const TEXTS: &str = "aAbBcDFhnpPrRstTxXZ%";

pub(crate) fn expand(mut format: &str, time: &Zoned) -> Result<String> {
    let mut text = String::new();
    while let Some((literal, rest)) = format.split_once('%') {
        text += literal;
        let end =
            rest.trim_start_matches(|flag: char| flag.is_ascii_digit() || "-_^#:+".contains(flag));
        let flags = &rest[..rest.len() - end.len()];
        // These ask for a locale's own era or digits.
        let end = end.strip_prefix(['E', 'O']).unwrap_or(end);
        match end
            .chars()
            .next()
            .filter(|letter| NUMBERS.contains(*letter) || TEXTS.contains(*letter))
        {
            Some(letter) => {
                text += &directive(flags, letter, time)?;
                format = &end[1..];
            }
            None => {
                text.push('%');
                format = rest;
            }
        }
    }
    Ok(text + format)
}

fn directive(flags: &str, letter: char, time: &Zoned) -> Result<String> {
    let config = Config::new().custom(PosixCustom::new());
    let expand = |flags: &str| {
        let directive = format!("%{flags}{letter}");
        BrokenDownTime::from(time).to_string_with_config(&config, directive).map_err(Error::new)
    };
    if NUMBERS.contains(letter) {
        return expand(flags);
    }

    let text = if letter == 's' {
        // jiff would round a time before 1970 up.
        time.timestamp().as_nanosecond().div_euclid(1_000_000_000).to_string()
    } else {
        expand(flags.matches(['^', '#']).next().unwrap_or(""))?
    };
    let digits = flags.trim_start_matches(['_', '^', '#']);
    let width = usize::from(digits.parse::<u16>().unwrap_or(0));
    let has_zeros = digits.starts_with('0') || letter == 's' && !flags.contains('_');
    Ok(if has_zeros { format!("{text:0>width$}") } else { format!("{text:>width$}") })
}
