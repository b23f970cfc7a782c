//! What the `list` line prints.

use chrono::{DateTime, NaiveDateTime};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use toolcell_sdk::backend::{Entry, Result};

use crate::quote;

#[derive(Deserialize)]
struct Listed<'a> {
    key: String,
    #[serde(borrow)]
    value: &'a RawValue,
    updated_at: Value,
}

pub(crate) fn parse(output: &str) -> Result<Vec<Entry>> {
    if output.is_empty() {
        return Ok(Vec::new());
    }
    let listed: Vec<Listed<'_>> = serde_json::from_str(output).map_err(|error| {
        format!(
            "`list` must print a JSON array of {{key, value, updated_at}}, or nothing, but printed {} ({error})",
            quote(output)
        )
    })?;
    let entry = |Listed { key, value, updated_at }: Listed<'_>| {
        let updated_at = millis(&updated_at).ok_or_else(|| {
            format!(
                "`list` printed {} as the `updated_at` of `{key}`; print a time like \"2026-01-31T12:00:00Z\", \
                 or seconds or milliseconds since 1970",
                quote(&updated_at.to_string())
            )
        })?;
        Ok(Entry {
            key,
            value: value.get().into(),
            version: String::new(),
            task_id: String::new(),
            updated_at,
        })
    };
    listed.into_iter().map(entry).collect()
}

/// A time as databases print them. Without a zone, it is UTC.
fn millis(time: &Value) -> Option<u64> {
    let number = time.as_f64().or_else(|| time.as_str()?.trim().parse().ok());
    if let Some(number) = number {
        // As milliseconds this is 1973, and as seconds the year 5138.
        return (number >= 0.0)
            .then(|| if number < 1e11 { number * 1000.0 } else { number }.round() as u64);
    }
    let text = time.as_str()?.trim().replacen(' ', "T", 1);
    let zoned =
        DateTime::parse_from_str(&text, "%Y-%m-%dT%H:%M:%S%.f%#z").map(|time| time.to_utc());
    let time = zoned.or_else(|_| text.parse::<NaiveDateTime>().map(|time| time.and_utc())).ok()?;
    time.timestamp_millis().try_into().ok()
}
