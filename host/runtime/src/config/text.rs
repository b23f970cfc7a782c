//! From a file's bytes to text, and from TOML to errors that say where and what.

use std::fmt::Display;

use serde::de::DeserializeOwned;

use crate::{Error, Result, names::suggestion, policy::decode};

/// As [`decode`], for a file that errors call `origin`.
pub(crate) fn decode_file(bytes: &[u8], origin: impl Display) -> Result<String> {
    decode(bytes).map_err(|why| Error::config(format!("{origin}: {why}")))
}

/// `origin` is what errors call the text.
pub(crate) fn parse_toml<T: DeserializeOwned>(text: &str, origin: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        Error::config(format!(
            "{origin}, line {}: {}",
            before.matches('\n').count() + 1,
            explain(&error)
        ))
    })
}

/// The parser's message, with an unknown key answered by the nearest known one.
pub(super) fn explain(error: &toml::de::Error) -> String {
    let message = error.message().trim_end();
    let Some((key, known)) =
        message.strip_prefix("unknown field `").and_then(|rest| rest.rsplit_once("`, expected"))
    else {
        return message.to_owned();
    };
    let known: Vec<_> = known.split('`').skip(1).step_by(2).collect();
    match suggestion(key, known.iter().copied()) {
        none if none.is_empty() => {
            format!("unknown key `{key}`; the keys here are {}", known.join(", "))
        }
        nearest => format!("unknown key `{key}`{nearest}"),
    }
}
