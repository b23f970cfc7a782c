//! One JSON-RPC message as it arrives. A call's arguments are taken out as text before rmcp parses
//! the rest, since its values would round long integers and take a hundred times the room.

use std::{borrow::Cow, sync::Arc};

use parking_lot::Mutex;
use rmcp::{
    ErrorData,
    model::{ClientJsonRpcMessage, GetExtensions, JsonRpcMessage},
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use toolcell::has_more_json_values;

use super::id::IdScanner;

/// The most JSON values of a message, not counting a call's arguments.
const MAX_VALUES: u64 = 10_000;

const BOM: &[u8] = b"\xEF\xBB\xBF";

pub(crate) struct Frame<'a> {
    /// The message, with `{}` in place of the arguments.
    pub(crate) message: Cow<'a, [u8]>,
    pub(crate) arguments: ArgumentText,
}

/// A call's arguments on their way to its handler. Clones share the text, which may be large.
#[derive(Clone, Debug, Default)]
pub(crate) struct ArgumentText(Arc<Mutex<Option<String>>>);

impl ArgumentText {
    pub(super) fn take(&self) -> Option<String> {
        self.0.lock().take()
    }
}

/// The answer to a message that can't be parsed.
#[derive(Serialize)]
pub(crate) struct Refusal {
    jsonrpc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<Box<RawValue>>,
    error: Box<ErrorData>,
}

impl Refusal {
    pub(super) fn new(scanned: IdScanner, error: ErrorData) -> Self {
        Self { jsonrpc: "2.0", id: scanned.request_id(), error: error.into() }
    }

    fn for_frame(frame: &[u8], error: ErrorData) -> Self {
        let mut scanner = IdScanner::default();
        scanner.feed(frame);
        Self::new(scanner, error)
    }
}

impl<'a> Frame<'a> {
    pub(crate) fn split(frame: &'a [u8]) -> Result<Self, Refusal> {
        let frame = frame.strip_prefix(BOM).unwrap_or(frame);
        let (message, arguments) = match find_arguments(frame) {
            Some(arguments) => {
                // The arguments are a slice of the frame, so their address gives their offset.
                let start = arguments.as_ptr().addr() - frame.as_ptr().addr();
                let rest = [&frame[..start], b"{}", &frame[start + arguments.len()..]].concat();
                (Cow::Owned(rest), Some(arguments.to_owned()))
            }
            None => (Cow::Borrowed(frame), None),
        };
        if has_more_json_values(&message, MAX_VALUES) {
            let why = format!(
                "a message may hold {MAX_VALUES} values, beside the object that is a call's `arguments`"
            );
            return Err(Refusal::for_frame(&message, ErrorData::invalid_request(why, None)));
        }
        Ok(Self { message, arguments: ArgumentText(Arc::new(Mutex::new(arguments))) })
    }

    /// A request gets its [`ArgumentText`] as an extension.
    pub(super) fn parse(self) -> Result<ClientJsonRpcMessage, Refusal> {
        let mut message: ClientJsonRpcMessage =
            serde_json::from_slice(&self.message).map_err(|error| {
                let error = if error.is_data() {
                    ErrorData::invalid_request(format!("this is no MCP message: {error}"), None)
                } else {
                    ErrorData::parse_error(format!("the message is not JSON: {error}"), None)
                };
                Refusal::for_frame(&self.message, error)
            })?;
        if let JsonRpcMessage::Request(request) = &mut message {
            request.request.extensions_mut().insert(self.arguments);
        }
        Ok(message)
    }
}

/// The text of the `arguments` of a `tools/call`, if they are an object.
fn find_arguments(frame: &[u8]) -> Option<&str> {
    #[derive(Deserialize)]
    struct Request<'a> {
        method: String,
        #[serde(borrow)]
        params: Params<'a>,
    }
    #[derive(Deserialize)]
    struct Params<'a> {
        #[serde(borrow)]
        arguments: &'a RawValue,
    }
    let Request { method, params } = serde_json::from_slice(frame).ok()?;
    let arguments = params.arguments.get();
    (method == "tools/call" && arguments.starts_with('{')).then_some(arguments)
}
