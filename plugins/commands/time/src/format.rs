//! The formats of `date`. jiff gives the value of each directive, and the flags are applied here.

use jiff::{
    Zoned,
    fmt::strtime::{BrokenDownTime, Config, PosixCustom},
};
use toolcell_command::{Error, Result, fail};

const NUMBERS: &str = "CdeGgHIjklmMqsSuUVwWyY";
const TEXTS: &str = "aAbBchnpPrRtTxXZ";
const OTHERS: &str = "DFNz%";

/// Expands the directives of strftime(3), and `%N` and `%q`.
pub fn format(time: &Zoned, mut format: &str) -> Result<String> {
    let mut text = String::new();
    while let Some((literal, rest)) = format.split_once('%') {
        text += literal;
        let after_flags = rest.trim_start_matches(['-', '_', '0', '^', '#', '+']);
        let after_width = after_flags.trim_start_matches(|digit: char| digit.is_ascii_digit());
        let after_colons = after_width.trim_start_matches(':');
        // These ask for a locale's own era or digits.
        let end = after_colons.strip_prefix(['E', 'O']).unwrap_or(after_colons);
        let colons = &after_width[..after_width.len() - after_colons.len()];
        let is_known =
            |letter: &char| [NUMBERS, TEXTS, OTHERS].iter().any(|known| known.contains(*letter));
        match end
            .chars()
            .next()
            .filter(|letter| is_known(letter) && (colons.is_empty() || *letter == 'z'))
        {
            Some(letter) => {
                let flags = &rest[..rest.len() - after_flags.len()];
                let digits = &after_flags[..after_flags.len() - after_width.len()];
                let width = format!("0{digits}").parse::<u16>().map_err(Error::new)?.into();
                text += &Directive { flags, width, colons, letter }.expand(time)?;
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

struct Directive<'a> {
    flags: &'a str,
    /// It is 0 if there is none.
    width: usize,
    colons: &'a str,
    letter: char,
}

impl Directive<'_> {
    fn expand(&self, time: &Zoned) -> Result<String> {
        let Self { flags, width, colons, letter } = *self;
        let config = Config::new().custom(PosixCustom::new());
        let mut text = match letter {
            // jiff would round a time before 1970 up.
            's' => time.timestamp().as_nanosecond().div_euclid(1_000_000_000).to_string(),
            _ => BrokenDownTime::from(time)
                .to_string_with_config(&config, format!("%{colons}{letter}"))
                .map_err(Error::new)?,
        };
        let padding = flags.chars().rfind(|flag| "-_0+".contains(*flag));
        if flags.is_empty() && width == 0 {
            return Ok(text);
        }
        if letter == 'N' && matches!(padding, None | Some('0')) && width > 0 {
            return Ok(format!("{text:0<width$.width$}"));
        }
        if OTHERS.contains(letter) || padding == Some('+') {
            fail!("flags and widths are not supported here in this use of %{letter}");
        }

        let mut width = width;
        let mut default_padding = '_';
        if NUMBERS.contains(letter) {
            if width == 0 {
                width = text.len();
            }
            if !"ekl".contains(letter) {
                default_padding = '0';
            }
            text = text.trim_start().parse::<i64>().map_err(Error::new)?.to_string();
        } else if flags.contains('#') && "pZ".contains(letter) {
            text.make_ascii_lowercase();
        } else if flags.contains('^') && letter != 'P'
            || flags.contains('#') && "aAbBh".contains(letter)
        {
            text.make_ascii_uppercase();
        }
        Ok(match padding.unwrap_or(default_padding) {
            '-' => text,
            '_' => format!("{text:>width$}"),
            _ if let Some(digits) = text.strip_prefix('-') => {
                format!("-{digits:0>0$}", width.saturating_sub(1))
            }
            _ => format!("{text:0>width$}"),
        })
    }
}
