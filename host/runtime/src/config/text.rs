//! Reads text files and TOML, with errors that name the file and the line.

use std::{fmt::Display, fs, path::Path};

use serde::de::DeserializeOwned;

use super::tree::{self, Fault, Node};
use crate::{Error, Result, policy::decode_text};

/// As [`decode_text`], for a file that errors call `origin`.
pub(crate) fn decode_file(bytes: &[u8], origin: impl Display) -> Result<String> {
    decode_text(bytes).map_err(|error| error.about(origin))
}

/// Reads a text file. `what` says in an error what the file is, such as "the config".
pub(super) fn read_file(path: &Path, what: &str) -> Result<String> {
    let bytes = fs::read(path).map_err(|error| {
        Error::config(format!("can't read {what} {}: {error}", path.display())).with_source(error)
    })?;
    decode_file(&bytes, path.display())
}

/// Parses a whole document as one type. Errors call the text `origin`.
pub(crate) fn parse_toml<T: DeserializeOwned>(text: &str, origin: &str) -> Result<T> {
    tree::parse(text)
        .and_then(|root| Node::table(root).read())
        .map_err(|fault| located(origin, fault))
}

/// Turns a fault in the document `origin` into an error that names the document and the line.
pub(super) fn located(origin: &str, fault: Fault) -> Error {
    Error::config(format!("{origin}, line {}: {fault}", fault.line.unwrap_or(1)))
}

pub(crate) fn to_json(value: &toml::Value) -> serde_json::Value {
    match value {
        toml::Value::Table(table) => {
            table.iter().map(|(key, value)| (key.as_str(), to_json(value))).collect()
        }
        toml::Value::Array(items) => items.iter().map(to_json).collect(),
        toml::Value::Datetime(time) => time.to_string().into(),
        scalar => serde_json::json!(scalar),
    }
}
