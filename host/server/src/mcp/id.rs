//! Finds the id of a request that no parser takes, or that is too long to hold. Many clients write
//! the id last, after whatever is wrong, so this follows only strings and brackets.

use serde_json::value::RawValue;

/// A field of the message is kept up to this length. No id is longer.
const MAX_FIELD_LENGTH: usize = 1024;

#[derive(Default)]
pub(super) struct IdScanner {
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    /// The start of the top-level `"key": value` that is being read.
    field: Vec<u8>,
    id: Option<Box<RawValue>>,
    has_method: bool,
    has_outcome: bool,
}

impl IdScanner {
    pub(super) fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let depth_before = self.depth;
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'"' => self.is_in_string = !self.is_in_string,
                _ if self.is_in_string => self.is_escaped = byte == b'\\',
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if depth_before == 1 && !self.is_in_string && matches!(byte, b',' | b'}') {
                self.end_field();
            } else if depth_before > 0 && self.field.len() < MAX_FIELD_LENGTH {
                self.field.push(byte);
            }
        }
    }

    fn end_field(&mut self) {
        let field = std::mem::take(&mut self.field);
        let Some(colon) = field.iter().position(|byte| *byte == b':') else { return };
        match field[..colon].trim_ascii() {
            br#""id""# if field.len() < MAX_FIELD_LENGTH => {
                let id = serde_json::from_slice::<Box<RawValue>>(&field[colon + 1..]).ok();
                let is_string_or_number = |c: char| matches!(c, '"' | '-' | '0'..='9');
                self.id = id.filter(|id| id.get().starts_with(is_string_or_number));
            }
            br#""method""# => self.has_method = true,
            br#""result""# | br#""error""# => self.has_outcome = true,
            _ => {}
        }
    }

    /// The id as the client wrote it. It is `None` for a response, whose id the client did not choose.
    pub(super) fn request_id(mut self) -> Option<Box<RawValue>> {
        self.end_field();
        if self.has_outcome && !self.has_method { None } else { self.id }
    }
}
