//! The kinds of value that config keys take.

use std::{fmt::Display, time::Duration};

use serde::{Deserialize, Deserializer, de::Error};
use toml::Value;
use toolcell_sandbox::Durability;

/// A number of bytes. In the config it is a number, or text such as `"64MiB"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

impl Size {
    /// `count` times 1,024 bytes.
    pub const fn kib(count: u64) -> Self {
        Self(count.saturating_mul(1 << 10))
    }

    /// `count` times 1,024 KiB.
    pub const fn mib(count: u64) -> Self {
        Self(count.saturating_mul(1 << 20))
    }

    /// `count` times 1,024 MiB.
    pub const fn gib(count: u64) -> Self {
        Self(count.saturating_mul(1 << 30))
    }
}

impl From<u64> for Size {
    fn from(bytes: u64) -> Self {
        Self(bytes)
    }
}

impl From<Size> for u64 {
    fn from(size: Size) -> Self {
        size.0
    }
}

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

/// A length of time. In the config it is a number of seconds, or text such as `"1h 30min"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub Duration);

impl From<Duration> for Time {
    fn from(duration: Duration) -> Self {
        Self(duration)
    }
}

impl From<Time> for Duration {
    fn from(time: Time) -> Self {
        time.0
    }
}

impl Time {
    /// Longer times overflow the clocks that they are added to.
    const LONGEST: Duration = Duration::from_hours(1000 * 366 * 24);

    /// `count` seconds.
    pub const fn secs(count: u64) -> Self {
        Self(Duration::from_secs(count))
    }

    /// Parses a number of seconds, or text with units as [`Time::text`] does.
    ///
    /// # Errors
    /// As those of [`Time::text`].
    pub fn seconds_or_text(text: &str) -> crate::Result<Duration> {
        match text.trim().parse::<f64>() {
            Ok(seconds) => Self::check(Duration::try_from_secs_f64(seconds).ok(), text),
            Err(_) => Self::text(text),
        }
    }

    /// Parses text with units, in any letter case: `10s`, `1H 30min`.
    ///
    /// # Errors
    /// [`Config`](crate::ErrorKind::Config) if the time is malformed, zero or over 1,000 years, or
    /// has a lone `M`, which could be minutes or months.
    pub fn text(text: &str) -> crate::Result<Duration> {
        if text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
            return Err(crate::Error::config(format!(
                "`M` in {text:?} could be minutes or months; write {:?} or {:?}",
                text.replacen('M', "min", 1),
                text.replacen('M', "months", 1)
            )));
        }
        let time = humantime::parse_duration(&text.trim().to_lowercase());
        Self::check(time.ok(), format_args!("{text:?}"))
    }

    fn check(time: Option<Duration>, given: impl Display) -> crate::Result<Duration> {
        match time {
            Some(time) if time > Self::LONGEST => Err(crate::Error::config(format!(
                "{given} is over 1,000 years; give a shorter time"
            ))),
            Some(time) if !time.is_zero() => Ok(time),
            _ => Err(crate::Error::config(format!(
                r#"{given} is not a time above zero, such as "10s" or "200ms""#
            ))),
        }
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let time = match &value {
            Value::Integer(seconds) => {
                Self::check(u64::try_from(*seconds).ok().map(Duration::from_secs), &value)
            }
            Value::Float(seconds) => {
                Self::check(Duration::try_from_secs_f64(*seconds).ok(), &value)
            }
            Value::String(text) => Self::text(text),
            _ => Self::check(None, &value),
        };
        time.map(Self).map_err(D::Error::custom)
    }
}

pub(crate) fn durability<'de, D: Deserializer<'de>>(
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
