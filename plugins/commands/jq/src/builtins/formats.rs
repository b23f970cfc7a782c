//! Conversions to and from strings, and the `@` formats.

use std::slice;

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use jaq_core::ValT;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{Builtin, function};
use crate::value::{Error, Result, Value};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

const RESERVED_IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

const HTML: &[(char, &str)] =
    &[('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('\'', "&apos;"), ('"', "&quot;")];

const TSV: &[(char, &str)] = &[('\\', r"\\"), ('\t', r"\t"), ('\r', r"\r"), ('\n', r"\n")];

pub(super) fn all() -> Vec<Builtin> {
    vec![
        function!("tostring", |input| Ok(input.into_string())),
        function!("tojson", |input| Ok(input.to_string().into())),
        function!("fromjson", |input| {
            let json = input.as_str().ok_or_else(|| input.error("only strings can be parsed"))?;
            Value::parse(json.as_bytes())
                .map_err(|error| Error::str(format_args!("{error} (while parsing '{json}')")))
        }),
        function!("tonumber", |input| match input {
            Value::Number(_) | Value::Literal(_) => Ok(input),
            _ => {
                let number = input.as_str().and_then(Value::parse_number);
                number.ok_or_else(|| input.error("cannot be parsed as a number"))
            }
        }),
        function!("@html", |input| Ok(escape(&text(&input), HTML).into())),
        function!("@uri", |input| Ok(utf8_percent_encode(&text(&input), RESERVED_IN_URI)
            .to_string()
            .into())),
        function!("@urid", |input| match percent_decode_str(&text(&input)).decode_utf8() {
            Ok(decoded) => Ok(decoded.as_ref().into()),
            Err(_) => Err(input.error("is not a valid uri encoding")),
        }),
        function!("@base64", |input| Ok(BASE64.encode(text(&input)).into())),
        function!("@base64d", |input| match BASE64.decode(text(&input).trim_end_matches('=')) {
            Ok(decoded) => Ok(decoded[..].into()),
            Err(_) => Err(input.error("is not valid base64 data")),
        }),
        function!("@csv", |input| row(&input, ",", |text| format!(
            "\"{}\"",
            text.replace('"', "\"\"")
        ))),
        function!("@tsv", |input| row(&input, "\t", |text| escape(text, TSV))),
        function!("@sh", |input| shell_words(input.as_array().unwrap_or(slice::from_ref(&input)))),
    ]
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn escape(text: &str, escapes: &[(char, &str)]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match escapes.iter().find(|(special, _)| *special == character) {
            Some((_, replacement)) => escaped.push_str(replacement),
            None => escaped.push(character),
        }
    }
    escaped
}

fn row(input: &Value, separator: &str, quote: fn(&str) -> String) -> Result {
    let items =
        input.as_array().ok_or_else(|| input.error("cannot be a row, as it is not an array"))?;
    let cells = items.iter().map(|item| match item {
        Value::Null => Ok(String::new()),
        Value::String(text) => Ok(quote(text)),
        Value::Array(_) | Value::Object(_) => Err(item.error("is not valid in a csv row")),
        _ => Ok(item.to_string()),
    });
    Ok(cells.collect::<Result<Vec<_>>>()?.join(separator).into())
}

fn shell_words(items: &[Value]) -> Result {
    let words = items.iter().map(|item| match item {
        Value::String(text) => Ok(format!("'{}'", text.replace('\'', r"'\''"))),
        Value::Array(_) | Value::Object(_) => Err(item.error("can not be escaped for shell")),
        _ => Ok(item.to_string()),
    });
    Ok(words.collect::<Result<Vec<_>>>()?.join(" ").into())
}
