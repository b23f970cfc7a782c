//! The tools that don't fit into a request. The model finds and calls them through two others.

use std::{cmp::Reverse, collections::HashSet};

use serde::Deserialize;
use serde_json::{json, value::RawValue};
use toolcell::{Error, ErrorKind, Host, NativeTool, Output, Result, Tool, layers::HostExt};

use super::toolbox::Kind;
use crate::{ToolCall, upstream::Offer};

/// OpenAI refuses a request with more.
pub(super) const MAX_TOOLS: usize = 128;

pub(super) const FIND: &str = "find_deferred_tools";
pub(super) const CALL: &str = "call_deferred_tool";

/// How many of the tools that match a query are described in full.
const MOST_DESCRIBED: usize = 8;

/// If `offers` are too many, takes out and returns whole servers' tools, the largest server's
/// first, and after those the last of the others.
pub(super) fn defer(
    host: &Host,
    offers: &mut Vec<(Tool, Kind)>,
    servers: &[Offer],
) -> Vec<(Tool, Kind)> {
    let mut deferred = Vec::new();
    if offers.len() <= MAX_TOOLS {
        return deferred;
    }
    let room = MAX_TOOLS - [FIND, CALL].len();
    let mut by_size = Vec::from_iter(servers);
    by_size.sort_by_key(|server| Reverse(server.tools.len()));
    let mut sources = String::new();
    for server in by_size {
        if offers.len() <= room || server.tools.is_empty() {
            break;
        }
        let names = HashSet::<&str>::from_iter(server.tools.iter().map(Tool::name));
        deferred.extend(offers.extract_if(.., |(tool, _)| names.contains(tool.name())));
        sources += &format!(" Those of the MCP server `{}` are among them.", server.connection);
    }
    deferred.extend(offers.drain(room.min(offers.len())..));
    offers.extend(stand_ins(&sources).map(|tool| (host.adopt(tool), Kind::StandIn)));
    deferred
}

fn stand_ins(sources: &str) -> [NativeTool; 2] {
    let tool = |name: &str, description: String, schema| {
        NativeTool::new(name, description, schema, |_| async {
            Err("only a session can call this".into())
        })
    };
    let query = json!({ "type": "string", "description": "Some keywords, or a tool's name. Leave it out for all the names." });
    let name = json!({ "type": "string", "description": "The tool's name." });
    let arguments = json!({ "type": "object", "description": "Its arguments." });
    [
        tool(
            FIND,
            format!(
                "You have more tools than can be listed here. Search those, and get their descriptions and schemas.{sources}"
            ),
            json!({ "type": "object", "properties": { "query": query } }),
        ),
        tool(
            CALL,
            format!("Call a tool that {FIND} has found."),
            json!({ "type": "object", "properties": { "name": name, "arguments": arguments }, "required": ["name"] }),
        ),
    ]
}

/// The call that a call of [`CALL`] stands for, or else the call itself. Rules and hooks get this.
pub(super) fn unwrapped(call: ToolCall) -> ToolCall {
    #[derive(Deserialize)]
    struct Wrapped {
        name: String,
        arguments: Option<Box<RawValue>>,
    }
    if call.tool != CALL {
        return call;
    }
    match serde_json::from_str(&call.arguments) {
        // Unwrapping twice must not find another call than the rules have seen.
        Ok(Wrapped { name, arguments }) if name != CALL => {
            let arguments = arguments.map_or_else(|| "{}".into(), |raw| raw.get().into());
            ToolCall { tool: name, arguments, ..call }
        }
        _ => call,
    }
}

/// Answers a call of [`FIND`], or one of [`CALL`] that could not be unwrapped.
pub(super) fn answer(deferred: &[(Tool, Kind)], call: &ToolCall) -> Result<Output> {
    #[derive(Deserialize)]
    struct Search {
        query: Option<String>,
    }
    let bad = |why: &str| {
        Error::new(ErrorKind::InvalidArguments, format!("bad arguments for `{}`: {why}", call.tool))
    };
    if call.tool == CALL {
        return Err(bad("`name` must be that of another tool, and `arguments` an object"));
    }
    let Search { query } =
        serde_json::from_str(&call.arguments).map_err(|_| bad("`query` must be text"))?;
    let all = || deferred.iter().map(|(tool, _)| tool);
    let matching = search(all(), &query.unwrap_or_default().to_lowercase());
    if matching.is_empty() {
        return Ok(json!({ "names": Vec::from_iter(all().map(Tool::name)) }).into());
    }
    let (best, others) = matching.split_at(matching.len().min(MOST_DESCRIBED));
    let described = Vec::from_iter(best.iter().map(|tool| {
        json!({ "name": tool.name(), "description": tool.description(), "input_schema": tool.input_schema() })
    }));
    let others = Vec::from_iter(others.iter().map(|tool| tool.name()));
    Ok(json!({ "tools": described, "also_matching": others }).into())
}

/// The best match comes first. A tool's name finds that tool alone.
fn search<'a>(tools: impl Iterator<Item = &'a Tool>, query: &str) -> Vec<&'a Tool> {
    let words = Vec::from_iter(query.split([' ', ',']).filter(|word| !word.is_empty()).take(32));
    let mut scored = Vec::new();
    for tool in tools {
        let name = tool.name().to_lowercase();
        if words == [name.as_str()] {
            return vec![tool];
        }
        let description = tool.description().to_lowercase();
        let hits = |text: &str| words.iter().filter(|word| text.contains(**word)).count();
        scored.push((2 * hits(&name) + hits(&description), tool));
    }
    scored.retain(|(score, _)| *score > 0);
    scored.sort_by_key(|(score, _)| Reverse(*score));
    scored.into_iter().map(|(_, tool)| tool).collect()
}
