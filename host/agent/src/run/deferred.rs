//! The tools that don't fit into a request. The model finds and calls them through two others.

use std::{cmp::Reverse, collections::HashSet};

use serde::Deserialize;
use serde_json::{json, value::RawValue};
use toolcell::{Error, ErrorKind, Host, NativeTool, Output, Result, Tool};

use super::toolbox::{Offer, OfferKind};
use crate::{mcp::ServerTools, message::ToolCall};

/// OpenAI refuses a request with more.
pub(super) const MAX_TOOLS: usize = 128;

pub(super) const FIND: &str = "find_deferred_tools";
pub(super) const CALL: &str = "call_deferred_tool";

/// How many of the tools that match a query are described in full.
const MAX_DESCRIBED: usize = 8;

/// If there are too many `offers`, takes some out and returns them. It takes whole MCP servers
/// first, from the largest down, and then the last of the other tools.
pub(super) fn defer(host: &Host, offers: &mut Vec<Offer>, servers: &[ServerTools]) -> Vec<Offer> {
    let mut deferred = Vec::new();
    if offers.len() <= MAX_TOOLS {
        return deferred;
    }
    let room = MAX_TOOLS - [FIND, CALL].len();
    let mut by_size = servers.iter().collect::<Vec<_>>();
    by_size.sort_by_key(|server| Reverse(server.tools.len()));
    let mut sources = String::new();
    for server in by_size {
        if offers.len() <= room || server.tools.is_empty() {
            break;
        }
        let names = server.tools.iter().map(Tool::name).collect::<HashSet<_>>();
        deferred.extend(offers.extract_if(.., |offer| names.contains(offer.tool.name())));
        sources += &format!(" Those of the MCP server `{}` are among them.", server.connection);
    }
    deferred.extend(offers.drain(room.min(offers.len())..));
    offers.extend(
        stand_ins(&sources).map(|tool| Offer { tool: host.adopt(tool), kind: OfferKind::StandIn }),
    );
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

/// Turns a call of [`CALL`] into the call that it asks for, and returns any other call unchanged.
/// Rules and hooks see the result.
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
        // Otherwise, unwrapping again would find a different call than the rules have seen.
        Ok(Wrapped { name, arguments }) if name != CALL => {
            let arguments = arguments.map_or_else(|| "{}".into(), |raw| raw.get().into());
            ToolCall { tool: name, arguments, ..call }
        }
        _ => call,
    }
}

/// Answers a call of [`FIND`], or one of [`CALL`] that could not be unwrapped.
pub(super) fn answer(deferred: &[Offer], call: &ToolCall) -> Result<Output> {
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
    let all = || deferred.iter().map(|offer| &offer.tool);
    let matching = search(all(), &query.unwrap_or_default().to_lowercase());
    if matching.is_empty() {
        return Ok(json!({ "names": all().map(Tool::name).collect::<Vec<_>>() }).into());
    }
    let (best, others) = matching.split_at(matching.len().min(MAX_DESCRIBED));
    let described: Vec<_> = best.iter().map(|tool| {
        json!({ "name": tool.name(), "description": tool.description(), "input_schema": tool.input_schema() })
    }).collect();
    let others: Vec<_> = others.iter().map(|tool| tool.name()).collect();
    Ok(json!({ "tools": described, "also_matching": others }).into())
}

/// Lists the tools that match, the best first. A query that is a tool's name finds only that tool.
fn search<'a>(tools: impl Iterator<Item = &'a Tool>, query: &str) -> Vec<&'a Tool> {
    let words: Vec<_> = query.split([' ', ',']).filter(|word| !word.is_empty()).take(32).collect();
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
