//! The JSON that clients get of messages' parts.
//!
//! It is separate from the types' own `Serialize`, which is the format that threads are stored in.

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::message::{Part, ToolCall, ToolResult};

pub(crate) trait ClientJson {
    fn json(&self) -> Value;
}

pub(crate) fn client_json<S: Serializer>(
    value: &impl ClientJson,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    value.json().serialize(serializer)
}

impl ClientJson for Part {
    fn json(&self) -> Value {
        match self {
            Self::Text(text) => json!({ "type": "text", "text": text }),
            Self::File(file) => {
                json!({ "type": "file", "name": file.name, "media_type": file.media_type, "base64": file.base64 })
            }
            Self::Call(call) => json!({ "type": "call", "call": call.json() }),
            Self::Result(result) => json!({ "type": "result", "result": result.json() }),
            Self::Opaque { api, value } => json!({ "type": "opaque", "api": api, "value": value }),
        }
    }
}

impl ClientJson for ToolCall {
    fn json(&self) -> Value {
        json!({ "id": self.id, "tool": self.tool, "arguments": self.arguments })
    }
}

impl ClientJson for ToolResult {
    fn json(&self) -> Value {
        json!({ "id": self.id, "parts": self.parts.json(), "is_error": self.is_error })
    }
}

impl<T: ClientJson> ClientJson for Vec<T> {
    fn json(&self) -> Value {
        self.iter().map(T::json).collect()
    }
}

impl<T: ClientJson> ClientJson for Option<T> {
    fn json(&self) -> Value {
        self.as_ref().map(T::json).into()
    }
}
