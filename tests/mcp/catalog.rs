//! An MCP server over HTTP with whatever tools a test gives it.

use super::*;

/// A tool that takes any arguments.
pub(crate) fn tool(name: &str) -> Value {
    json!({ "name": name, "inputSchema": { "type": "object" } })
}

/// Speaks 2025-11-25, and lists 50 tools a page. A call's result is its argument `result`, or else
/// the text of its request.
pub(crate) fn catalog(
    tools: Vec<Value>,
) -> impl Fn(&Request, &mut dyn Wire) -> std::io::Result<()> + Send + Sync {
    move |request, wire| {
        let message = serde_json::from_slice::<Value>(&request.body).unwrap_or_default();
        let params = &message["params"];
        let result = match message["method"].as_str() {
            Some("initialize") => json!({
                "protocolVersion": "2025-11-25",
                "capabilities": { "tools": {} },
                "serverInfo": { "name": "catalog", "version": "1" },
                "instructions": "Use a first.",
            }),
            _ if !request.headers.contains("mcp-protocol-version: 2025-11-25\n") => {
                return wire.reply(400, "", b"unsupported version");
            }
            Some("tools/list") => {
                let start = params["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
                let end = tools.len().min(start + 50);
                let mut page = json!({ "tools": tools[start..end] });
                if end < tools.len() {
                    page["nextCursor"] = end.to_string().into();
                }
                page
            }
            Some("tools/call") => params["arguments"].get("result").cloned().unwrap_or_else(|| {
                json!({ "content": [{ "type": "text", "text": String::from_utf8_lossy(&request.body) }] })
            }),
            _ => return wire.reply(202, "", b""),
        };
        let body = json!({ "jsonrpc": "2.0", "id": message["id"], "result": result });
        wire.reply(200, "content-type: application/json\r\n", body.to_string().as_bytes())
    }
}
