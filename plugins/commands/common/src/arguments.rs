//! Reading the values of options.

use std::{
    ffi::{OsStr, OsString},
    str::FromStr,
    time::Duration,
};

use lexopt::{Parser, prelude::*};

use crate::{Error, Result, fail, report::quote};

/// The error for a value that can't be a `what`.
pub fn invalid(what: &str, value: impl AsRef<OsStr>) -> Error {
    Error::new(format_args!("invalid {what}: {}", quote(&value)))
}

/// The value of the option that has just been read, as text.
pub fn text(parser: &mut Parser) -> Result<String> {
    Ok(parser.value()?.string()?)
}

/// The value of an option that takes one only as `--option=VALUE`.
pub fn optional_text(parser: &mut Parser) -> Result<Option<String>> {
    Ok(parser.optional_value().map(ValueExt::string).transpose()?)
}

/// The value of the option that has just been read, as a number.
pub fn number<T: FromStr>(parser: &mut Parser) -> Result<T> {
    let text = text(parser)?;
    text.parse().map_err(|_| invalid("number", text))
}

/// The value of the option that has just been read, as a separator. `\0` stands for NUL.
pub fn byte(parser: &mut Parser) -> Result<u8> {
    let value = parser.value()?;
    match value.as_encoded_bytes() {
        [byte] => Ok(*byte),
        br"\0" => Ok(0),
        _ => fail!("the separator {} is not a single byte", quote(&value)),
    }
}

/// Reads a time such as `1.5`, `10m` or `inf`.
pub fn duration(value: &OsStr) -> Result<Duration> {
    let text = value.to_string_lossy();
    let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86_400.0)];
    let (number, unit) = units
        .into_iter()
        .find_map(|(suffix, unit)| Some((text.strip_suffix(suffix)?, unit)))
        .unwrap_or((&text, 1.0));
    match number.parse::<f64>() {
        Ok(number) if number >= 0.0 => {
            Ok(Duration::try_from_secs_f64(number * unit).unwrap_or(Duration::MAX))
        }
        _ => Err(invalid("time interval", value)),
    }
}

/// Reads a number such as `10`, `2K` (2048), `2KB` (2000) or `1b` (512). One that is too large
/// becomes the largest.
pub fn parse_size(text: &str) -> Option<u64> {
    let (digits, suffix) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let mut letters = suffix.chars();
    let unit = match letters.next() {
        None if digits.is_empty() => return None,
        None => 1,
        Some('b') if suffix == "b" => 512,
        Some(prefix) => {
            let power = "KMGTPE".find(prefix.to_ascii_uppercase())? as u32 + 1;
            match letters.as_str() {
                "" | "iB" => 1024_u64.pow(power),
                "B" => 1000_u64.pow(power),
                _ => return None,
            }
        }
    };
    let number = if digits.is_empty() { 1 } else { digits.parse().unwrap_or(u64::MAX) };
    Some(number.saturating_mul(unit))
}

/// The value of the option that has just been read, as for [`parse_size`].
pub fn size(parser: &mut Parser) -> Result<u64> {
    let text = text(parser)?;
    parse_size(&text).ok_or_else(|| invalid("size", text))
}

/// Reads a number such as the `72` of `fold -72`, whose `first` digit has been taken for an option.
pub fn digits<T: FromStr>(first: char, parser: &mut Parser) -> Result<T> {
    let text = format!("{first}{}", optional_text(parser)?.unwrap_or_default());
    text.parse().map_err(|_| invalid("number", text))
}

/// The one file that a filter reads, which is stdin if none is named.
pub fn one_or_stdin(mut names: Vec<OsString>) -> Result<OsString> {
    if let Some(extra) = names.get(1) {
        fail!("extra operand {}", quote(extra));
    }
    Ok(names.pop().unwrap_or("-".into()))
}

/// Fails if one of these variables is set. The real program would heed it, and this one can't.
pub fn refuse_variables(names: &[&str]) -> Result<()> {
    if let Some(name) =
        names.iter().find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
    {
        fail!("the variable {name} is not supported here; unset it");
    }
    Ok(())
}

/// Fails if there are no operands.
pub fn require<T>(operands: &[T]) -> Result<()> {
    if operands.is_empty() {
        fail!("missing operand");
    }
    Ok(())
}

/// The files that a filter reads, which is stdin if none is named.
pub fn or_stdin(names: Vec<OsString>) -> Vec<OsString> {
    if names.is_empty() { vec!["-".into()] } else { names }
}

/// `first` and all that follows it, unparsed. It is a command that is to be run.
pub fn rest(first: OsString, parser: &mut Parser) -> Result<Vec<OsString>> {
    Ok([first].into_iter().chain(parser.raw_args()?).collect())
}
