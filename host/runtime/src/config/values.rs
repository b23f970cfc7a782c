//! The kinds of value that config keys take.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de::Error};
use toml::Value;
use toolcell_sandbox::Durability;

/// Bytes: a number, or text such as `64MiB`.
#[derive(Clone, Copy, Debug)]
pub struct Size(pub u64);

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let bytes = match &value {
            Value::Integer(bytes) => u64::try_from(*bytes).ok(),
            Value::String(text) => {
                text.trim().parse::<bytesize::ByteSize>().ok().map(|size| size.0)
            }
            _ => None,
        };
        let why =
            || D::Error::custom(format!(r#"{value} is not a size above zero, such as "64MiB""#));
        bytes.filter(|&bytes| bytes > 0).map(Self).ok_or_else(why)
    }
}

/// A time: seconds, or text such as `10s` or `1h 30m`.
#[derive(Clone, Copy, Debug)]
pub struct Time(pub Duration);

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let time = match &value {
            Value::Integer(seconds) => u64::try_from(*seconds).ok().map(Duration::from_secs),
            Value::Float(seconds) => Duration::try_from_secs_f64(*seconds).ok(),
            // In lower case, or `5M` would be five months.
            Value::String(text) => humantime::parse_duration(&text.trim().to_lowercase()).ok(),
            _ => None,
        };
        let why = || {
            D::Error::custom(format!(
                r#"{value} is not a time above zero, such as "10s" or "200ms""#
            ))
        };
        time.filter(|time| !time.is_zero()).map(Self).ok_or_else(why)
    }
}

pub(super) fn durability<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Durability, D::Error> {
    match String::deserialize(deserializer)?.to_lowercase().as_str() {
        "normal" => Ok(Durability::Normal),
        "full" => Ok(Durability::Full),
        other => {
            Err(D::Error::custom(format!(r#"durability is "normal" or "full", not "{other}""#)))
        }
    }
}
