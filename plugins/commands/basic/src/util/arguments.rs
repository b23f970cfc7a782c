//! Reading the values of options.

use std::{
    ffi::{OsStr, OsString},
    str::FromStr,
    time::Duration,
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{Error, Result};

use super::report::{fail, quote};

/// The error for a value that can't be a `what`.
pub(crate) fn invalid(what: &str, value: impl AsRef<OsStr>) -> Error {
    Error::new(format_args!("invalid {what}: {}", quote(&value)))
}

/// The value of the option that has just been read, as text.
pub(crate) fn text(parser: &mut Parser) -> Result<String> {
    Ok(parser.value()?.string()?)
}

/// The value of an option that takes one only as `--option=VALUE`.
pub(crate) fn optional_text(parser: &mut Parser) -> Result<Option<String>> {
    Ok(parser.optional_value().map(ValueExt::string).transpose()?)
}

/// The value of the option that has just been read, as a number.
pub(crate) fn number<T: FromStr>(parser: &mut Parser) -> Result<T> {
    let text = text(parser)?;
    text.parse().map_err(|_| invalid("number", text))
}

/// The value of the option that has just been read, as a separator. `\0` stands for NUL.
pub(crate) fn byte(parser: &mut Parser) -> Result<u8> {
    let value = parser.value()?;
    match value.as_encoded_bytes() {
        [byte] => Ok(*byte),
        br"\0" => Ok(0),
        _ => fail!("the separator {} is not a single byte", quote(&value)),
    }
}

/// Reads a time such as `1.5`, `10m` or `inf`.
pub(crate) fn duration(value: &OsStr) -> Result<Duration> {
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

/// Reads a pattern for file names.
pub(crate) fn pattern(parser: &mut Parser) -> Result<glob::Pattern> {
    let text = text(parser)?;
    // The library has no escapes, and knows only `!` for negation.
    if text.contains('\\') || text.contains("[:") {
        fail!("escapes and character classes are not supported in the pattern {}", quote(&text));
    }
    glob::Pattern::new(&text.replace("[^", "[!")).map_err(|_| invalid("pattern", text))
}

/// Fails if there are no operands.
pub(crate) fn require<T>(operands: &[T]) -> Result<()> {
    if operands.is_empty() {
        fail!("missing operand");
    }
    Ok(())
}

/// The files that a filter reads, which is stdin if none is named.
pub(crate) fn or_stdin(names: Vec<OsString>) -> Vec<OsString> {
    if names.is_empty() { vec!["-".into()] } else { names }
}

/// `first` and all that follows it, unparsed. It is a command that is to be run.
pub(crate) fn rest(first: OsString, parser: &mut Parser) -> Result<Vec<OsString>> {
    Ok([first].into_iter().chain(parser.raw_args()?).collect())
}
