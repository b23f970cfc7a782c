//! What the real providers refuse with a 400.

use std::collections::BTreeSet;

use super::super::*;

pub(super) const MAX_TOKENS: u64 = 64_000;

type Checked = Result<(), String>;

macro_rules! require {
    ($holds:expr, $($why:tt)+) => { if !$holds { return Err(format!($($why)+)); } };
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn is_name(name: &Value) -> bool {
    name.as_str().is_some_and(|name| {
        (1..=64).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    })
}

fn keys(object: &Value, known: &str) -> Checked {
    let unknown = object
        .as_object()
        .ok_or("not an object")?
        .keys()
        .find(|key| !known.split(' ').any(|known| known == *key));
    unknown.map_or(Ok(()), |key| Err(format!("unknown parameter {key}")))
}

fn tools<'a>(tools: impl Iterator<Item = &'a Value>, schema: &str) -> Checked {
    let is_anthropic = schema == "input_schema";
    let mut names = BTreeSet::new();
    for tool in tools {
        require!(
            is_name(&tool["name"]) && names.insert(tool["name"].to_string()),
            "bad or repeated tool name {}",
            tool["name"]
        );
        require!(tool[schema]["type"] == "object", "{schema} must be of an object");
        require!(
            ["anyOf", "oneOf", "allOf"].iter().all(|key| tool[schema][key].is_null()),
            "alternatives at the root of {schema}"
        );
        let is_key = |key: &String| is_name(&key.replace('.', "_").into());
        let mut keys =
            tool[schema]["properties"].as_object().into_iter().flat_map(|all| all.keys());
        require!(!is_anthropic || keys.all(is_key), "Property keys should match pattern");
    }
    require!(is_anthropic || names.len() <= 128, "Invalid 'tools': array too long");
    Ok(())
}

pub(super) fn chat(request: &Request, body: &Value) -> Checked {
    require!(request.headers.contains("authorization: Bearer test-key-0123\n"), "no key");
    keys(
        body,
        "model messages tools stream stream_options max_tokens max_completion_tokens temperature",
    )?;
    require!(
        body["stream"] == true && body["tools"] != json!([]),
        "no stream, or an empty list of tools"
    );
    require!(
        list(&body["tools"]).iter().all(|tool| tool["type"] == "function"),
        "tools[].type is missing"
    );
    tools(list(&body["tools"]).iter().map(|tool| &tool["function"]), "parameters")?;
    let (mut open, mut ids) = (Vec::new(), BTreeSet::new());
    for (index, message) in list(&body["messages"]).iter().enumerate() {
        let role = message["role"].as_str().unwrap_or_default();
        require!(
            role == "tool" || open.is_empty(),
            "tool_calls must be followed by a tool message for each id"
        );
        match role {
            "system" => require!(index == 0, "a second system message"),
            "user" => {
                require!(
                    message["content"].is_string() || !list(&message["content"]).is_empty(),
                    "a user message is empty"
                );
                for part in list(&message["content"]) {
                    let url = part["image_url"]["url"]
                        .as_str()
                        .is_some_and(|url| url.starts_with("data:image/"));
                    let pdf = part["file"]["file_data"]
                        .as_str()
                        .is_some_and(|url| url.starts_with("data:application/pdf;base64,"));
                    require!(
                        part["text"].is_string()
                            || url
                            || (pdf && part["file"]["filename"].is_string()),
                        "a bad part"
                    );
                }
            }
            "tool" => {
                require!(message["content"].is_string(), "a tool message holds only text");
                open.remove(
                    open.iter()
                        .position(|id| *id == &message["tool_call_id"])
                        .ok_or("a tool message answers no call")?,
                );
            }
            "assistant" => {
                require!(message["tool_calls"] != json!([]), "an empty list of tool_calls");
                require!(
                    message["content"].is_string() || message["tool_calls"].is_array(),
                    "an assistant message is empty"
                );
                for call in list(&message["tool_calls"]) {
                    let arguments = call["function"]["arguments"]
                        .as_str()
                        .and_then(|text| serde_json::from_str::<Value>(text).ok());
                    require!(
                        arguments.is_some_and(|arguments| arguments.is_object()),
                        "arguments must be a JSON object"
                    );
                    require!(
                        call["type"] == "function" && is_name(&call["function"]["name"]),
                        "a bad call"
                    );
                    require!(
                        call["id"].as_str().is_some_and(|id| !id.is_empty() && ids.insert(id)),
                        "a missing or repeated call id"
                    );
                    open.push(&call["id"]);
                }
            }
            _ => return Err(format!("the role {role}")),
        }
    }
    require!(open.is_empty(), "tool_calls must be followed by a tool message for each id");
    Ok(())
}

pub(super) fn responses(request: &Request, body: &Value) -> Checked {
    require!(request.headers.contains("authorization: Bearer test-key-0123\n"), "no key");
    keys(body, "model instructions input tools stream store max_output_tokens temperature")?;
    require!(body["stream"] == true && body["store"] == false, "no stream, or it would be stored");
    require!(
        list(&body["tools"])
            .iter()
            .all(|tool| tool["type"] == "function" && tool["strict"] == false),
        "a strict tool must require all its properties"
    );
    tools(list(&body["tools"]).iter(), "parameters")?;
    let items = list(&body["input"]);
    let (mut open, mut call_ids) = (Vec::new(), BTreeSet::new());
    // Whether the items since the last input began with reasoning.
    let mut has_reasoned = false;
    for (index, item) in items.iter().enumerate() {
        let (kind, id) = (item["type"].as_str().unwrap_or_default(), &item["id"]);
        match kind {
            "reasoning" => {
                keys(item, "type id summary encrypted_content")?;
                require!(item["encrypted_content"].is_string(), "Item with id {id} not found");
                require!(
                    items
                        .get(index + 1)
                        .is_some_and(|next| next["id"] == item["encrypted_content"]),
                    "Item {id} of type 'reasoning' was provided without its required following item."
                );
                has_reasoned = true;
            }
            "function_call" => {
                let is_new = call_ids.insert(item["call_id"].to_string());
                require!(
                    is_name(&item["name"]) && is_name(&item["call_id"]) && is_new,
                    "a bad call"
                );
                open.push(&item["call_id"]);
            }
            "function_call_output" => {
                let call = open.iter().position(|id| **id == item["call_id"]);
                open.remove(call.ok_or("No tool call found for function call output")?);
                list(&item["output"]).iter().try_for_each(input_block)?;
                has_reasoned = false;
            }
            "message" if item["role"] == "user" => {
                require!(open.is_empty(), "No tool output found for function call");
                list(&item["content"]).iter().try_for_each(input_block)?;
                has_reasoned = false;
            }
            "message" => require!(
                list(&item["content"]).iter().all(|block| block["type"] == "output_text"),
                "an assistant's text is output_text"
            ),
            _ => return Err(format!("the item {kind}")),
        }
        require!(
            id.is_null() || has_reasoned,
            "Item {id} of type '{kind}' was provided without its required 'reasoning' item"
        );
    }
    require!(open.is_empty(), "No tool output found for function call");
    Ok(())
}

fn input_block(block: &Value) -> Checked {
    let starts = |key: &str, start| block[key].as_str().is_some_and(|url| url.starts_with(start));
    let is_fit = match block["type"].as_str().unwrap_or_default() {
        "input_text" => block["text"].is_string(),
        "input_image" => starts("image_url", "data:image/"),
        "input_file" => {
            starts("file_data", "data:application/pdf;base64,") && block["filename"].is_string()
        }
        _ => false,
    };
    require!(is_fit, "a bad block: {:.200}", block.to_string());
    Ok(())
}

pub(super) fn anthropic(request: &Request, body: &Value) -> Checked {
    require!(request.headers.contains("x-api-key: test-key-0123\n"), "no key");
    let versions =
        request.headers.lines().filter_map(|line| line.strip_prefix("anthropic-version: "));
    match Vec::from_iter(versions)[..] {
        ["2026-10-21"] => keys(body, "model messages system tools stream max_tokens")?,
        ["2023-06-01"] => keys(body, "model messages system tools stream max_tokens temperature")?,
        _ => return Err("no version".into()),
    }
    let is_bounded = body["max_tokens"].as_u64().is_some_and(|tokens| tokens <= MAX_TOKENS);
    require!(body["stream"] == true && is_bounded, "no stream, or a bad max_tokens");
    require!(
        body.to_string().matches(r#""cache_control":{"type":"ephemeral"}"#).count() <= 4,
        "more than 4 cache breakpoints"
    );
    tools(list(&body["tools"]).iter(), "input_schema")?;
    list(&body["system"]).iter().try_for_each(block)?;
    let (messages, mut open, mut ids) = (list(&body["messages"]), Vec::new(), BTreeSet::new());
    let last_block = messages.last().and_then(|message| list(&message["content"]).last());
    let is_paused = last_block.is_some_and(|block| block["type"] == "server_tool_use");
    require!(messages.len() % 2 == 1 || is_paused, "this model does not support prefill");
    let images = body.to_string().matches(r#""type":"image""#).count();
    require!(images <= 20, "image dimensions exceed the limit for many-image requests");
    for (message, role) in messages.iter().zip(["user", "assistant"].iter().cycle()) {
        let blocks = list(&message["content"]);
        require!(
            message["role"] == *role && !blocks.is_empty(),
            "roles must alternate, and no message be empty"
        );
        blocks.iter().try_for_each(block)?;
        require!(
            blocks.last().is_none_or(|last| last["type"] != "thinking"),
            "The final block in an assistant message cannot be `thinking`."
        );
        let answered = Vec::from_iter(
            blocks
                .iter()
                .take_while(|block| block["type"] == "tool_result")
                .map(|block| &block["tool_use_id"]),
        );
        require!(answered == open, "each tool_use needs its tool_result first in the next message");
        require!(
            blocks[answered.len()..].iter().all(|block| block["type"] != "tool_result"),
            "a tool_result after other content"
        );
        open = blocks
            .iter()
            .filter(|block| block["type"] == "tool_use")
            .map(|block| &block["id"])
            .collect();
        require!(
            open.iter().all(|id| is_name(id) && ids.insert(id.to_string())),
            "tool_use ids must be plain and unique"
        );
    }
    Ok(())
}

fn block(value: &Value) -> Checked {
    let (source, has) = (&value["source"], |key: &str| {
        value[key].as_str().is_some_and(|text| !text.trim().is_empty())
    });
    let (is_fit, known) = match value["type"].as_str().unwrap_or_default() {
        "text" => (has("text"), "type text cache_control"),
        "thinking" => {
            (has("signature") && value["thinking"].is_string(), "type thinking signature")
        }
        "redacted_thinking" => (has("data"), "type data"),
        "tool_use" => (
            value["input"].is_object() && is_name(&value["name"]),
            "type id name input cache_control",
        ),
        "server_tool_use" => (value["input"].is_object(), "type id name input"),
        "tool_result" => (
            list(&value["content"]).iter().try_for_each(block).is_ok(),
            "type tool_use_id content is_error cache_control",
        ),
        "image" => (
            source["type"] == "base64"
                && source["data"].as_str().is_some_and(|data| data.len() <= 5 << 20),
            "type source cache_control",
        ),
        "document" => (
            source["type"] == "base64" && source["media_type"] == "application/pdf",
            "type source cache_control",
        ),
        _ => (false, ""),
    };
    require!(is_fit, "a bad block: {:.200}", value.to_string());
    keys(value, known)
}
