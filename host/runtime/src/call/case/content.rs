//! How a case writes bytes, files, entries and times.

use std::time::{Duration, UNIX_EPOCH};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Deserializer, Serialize, de};
use toml::{Table, Value};
use toolcell_sandbox::{Item, StoreEntry};

use crate::config::to_json;

/// JSON as text, or as a table.
pub(super) fn json<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(text) => match serde_json::from_str::<de::IgnoredAny>(&text) {
            Ok(_) => Ok(Some(text)),
            Err(error) => Err(de::Error::custom(format!("it is not JSON: {error}"))),
        },
        table => Ok(Some(to_json(&table).to_string())),
    }
}

fn single(key: &str, value: impl Into<Value>) -> Table {
    Table::from_iter([(key.to_owned(), value.into())])
}

/// Milliseconds since 1970, written as a date and time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(try_from = "Value", into = "String")]
pub(super) struct Time(pub(super) u64);

impl TryFrom<Value> for Time {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let with_offset = |text| chrono::DateTime::parse_from_rfc3339(text).ok().map(Into::into);
        let text = to_json(&value);
        let time = text.as_str().and_then(|text| {
            humantime::parse_rfc3339_weak(text).ok().or_else(|| with_offset(text))
        });
        let since = time.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        since
            .map(|since| Self(since.as_millis() as u64))
            .ok_or_else(|| format!("{value} is not a time such as \"2026-01-31T12:00:00Z\""))
    }
}

impl From<Time> for String {
    fn from(Time(millis): Time) -> Self {
        humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(millis)).to_string()
    }
}

/// Text, or `{ base64 = "…" }`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(try_from = "Value", into = "Value")]
pub(super) struct Body(pub(super) Vec<u8>);

impl TryFrom<Value> for Body {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let text = value.as_str().or(value.get("text").and_then(Value::as_str));
        let encoded = || STANDARD.decode(value.get("base64")?.as_str()?).ok();
        text.map(Into::into)
            .or_else(encoded)
            .map(Self)
            .ok_or(r#"content is text, or { base64 = "…" }"#)
    }
}

impl From<Body> for Value {
    fn from(Body(bytes): Body) -> Self {
        match str::from_utf8(&bytes) {
            Ok(text) if !text.contains('\0') => text.into(),
            _ => single("base64", STANDARD.encode(bytes)).into(),
        }
    }
}

/// A file, directory or symlink. `None` stands for a path that was deleted.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(try_from = "Value", into = "Value")]
pub(super) struct File(pub(super) Option<Item>);

const MODE: u32 = 0o644;

impl TryFrom<Value> for File {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        const HOW: &str = r#"a file is text, or a table with `text` or `base64` and maybe `mode`, or with one of `symlink`, `directory = true` and `deleted = true`"#;
        let keys: Vec<_> =
            value.as_table().into_iter().flat_map(Table::keys).map(String::as_str).collect();
        let mode = value
            .get("mode")
            .map_or(Some(MODE), |mode| u32::from_str_radix(mode.as_str()?, 8).ok())
            .ok_or(HOW)?;
        Ok(Self(match keys[..] {
            ["deleted"] if value["deleted"] == true.into() => None,
            ["directory"] if value["directory"] == true.into() => Some(Item::Directory),
            ["symlink"] => Some(Item::Symlink(value["symlink"].as_str().ok_or(HOW)?.into())),
            _ if keys.iter().any(|key| !["text", "base64", "mode"].contains(key)) => {
                return Err(HOW);
            }
            _ => Some(Item::File { bytes: Body::try_from(value).map_err(|_| HOW)?.0, mode }),
        }))
    }
}

impl From<File> for Value {
    fn from(File(item): File) -> Self {
        let table = match item {
            None => single("deleted", true),
            Some(Item::Directory) => single("directory", true),
            Some(Item::Symlink(target)) => single("symlink", target),
            Some(Item::File { bytes, mode: MODE }) => return Body(bytes).into(),
            Some(Item::File { bytes, mode }) => {
                let content = Self::from(Body(bytes));
                let mut table =
                    content.as_table().cloned().unwrap_or_else(|| single("text", content));
                table.insert("mode".into(), format!("{mode:o}").into());
                table
            }
        };
        table.into()
    }
}

/// JSON text; or a table with that as `value`, and what else an entry has; or `{ deleted = true }`.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(try_from = "Value", into = "Value")]
pub(super) struct Stored(pub(super) Details);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Details {
    #[serde(deserialize_with = "json")]
    pub(super) value: Option<String>,
    pub(super) version: Option<String>,
    pub(super) task_id: Option<String>,
    pub(super) updated_at: Option<Time>,
    deleted: bool,
}

impl From<Option<String>> for Stored {
    fn from(value: Option<String>) -> Self {
        Self(Details { value, ..Details::default() })
    }
}

impl From<StoreEntry> for Stored {
    fn from(StoreEntry { value, version, task_id, updated_at, .. }: StoreEntry) -> Self {
        let version = Some(version);
        let task_id = Some(task_id);
        let updated_at = Some(Time(updated_at));
        Self(Details { value: Some(value), version, task_id, updated_at, deleted: false })
    }
}

impl TryFrom<Value> for Stored {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        const HOW: &str =
            r#"an entry is JSON in quotes, such as '{"n": 1}' or '"text"', or { deleted = true }"#;
        let table = if value.is_table() { value } else { single("value", value).into() };
        match table.try_into::<Details>() {
            Ok(details) if details.deleted != details.value.is_some() => Ok(Self(details)),
            _ => Err(HOW.into()),
        }
    }
}

impl From<Stored> for Value {
    fn from(Stored(Details { value, version, task_id, updated_at, .. }): Stored) -> Self {
        let Some(value) = value else { return single("deleted", true).into() };
        let more = [
            ("version", version),
            ("task_id", task_id),
            ("updated_at", updated_at.map(Into::into)),
        ];
        let mut table = Table::from_iter(
            more.into_iter().filter_map(|(key, text)| Some((key.into(), text?.into()))),
        );
        if table.is_empty() {
            return value.into();
        }
        table.insert("value".into(), value.into());
        table.into()
    }
}
