//! Measures JSON text without building its values, which take many times the memory of the text.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

/// How many values `json` holds at any depth, counting itself. Keys are not counted.
///
/// For text that is not JSON, this is at least as many as a parser builds before it fails.
fn count_values(json: &[u8]) -> u64 {
    let mut count = 1;
    let mut is_in_string = false;
    let mut follows_bracket = false;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        if is_in_string {
            match byte {
                b'\\' => _ = bytes.next(),
                b'"' => is_in_string = false,
                _ => {}
            }
        } else if !byte.is_ascii_whitespace() {
            let starts_first_item = follows_bracket && !matches!(byte, b']' | b'}');
            count += u64::from(starts_first_item || *byte == b',');
            follows_bracket = matches!(byte, b'[' | b'{');
            is_in_string = *byte == b'"';
        }
    }
    count
}

/// How deeply the arrays and objects of `json` nest. The text need not be valid.
pub(super) fn depth(json: &[u8]) -> u32 {
    let mut depth = 0_u32;
    let mut deepest = 0;
    let mut is_in_string = false;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' if is_in_string => _ = bytes.next(),
            b'[' | b'{' if !is_in_string => depth = depth.saturating_add(1),
            b']' | b'}' if !is_in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// Whether the JSON text `json` holds more than `max` values at any depth. It does not parse the text.
///
/// A parsed value takes about a hundred bytes however short its text is. So a server bounds the
/// number of values, and not only the size, of what it is about to parse.
pub fn has_more_json_values(json: &[u8], max: u64) -> bool {
    json.len() as u64 >= max && count_values(json) > max
}

/// The fields of a JSON object in their order, each with the text of its value.
pub(super) struct Fields<'a>(pub(super) Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Fields(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(field) = map.next_entry()? {
            self.0.push(field);
        }
        Ok(self)
    }
}
