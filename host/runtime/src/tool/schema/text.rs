//! Looking at JSON text without building its values, which take many times the room of the text.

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

/// Whether `json` holds more than `most` values. Short text is not looked at.
pub fn has_more_values(json: &[u8], most: u64) -> bool {
    json.len() as u64 >= most && count_values(json) > most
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
