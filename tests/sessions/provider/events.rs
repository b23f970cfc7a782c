//! Each API's stream of events.

use super::{super::*, binding};

pub(crate) fn sse(events: impl IntoIterator<Item = Value>) -> String {
    let name = |event: &Value| {
        event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default()
    };
    events.into_iter().map(|event| format!("{}data: {event}\n\n", name(&event))).collect()
}

pub(crate) fn chunk(delta: Value, finish: Option<&str>) -> Value {
    json!({ "id": "c", "choices": [{ "index": 0, "delta": delta, "finish_reason": finish }] })
}

/// Anthropic's stream of these blocks, each as its start and its deltas.
pub(crate) fn blocks(blocks: Vec<(Value, Vec<Value>)>, stop: &str) -> String {
    let usage = json!({ "input_tokens": 3, "cache_read_input_tokens": 6, "cache_creation_input_tokens": 1, "output_tokens": 1 });
    let message = json!({ "id": "msg_1", "type": "message", "role": "assistant", "model": "test", "content": [], "usage": usage });
    let mut events =
        vec![json!({ "type": "message_start", "message": message }), json!({ "type": "ping" })];
    for (index, (start, deltas)) in blocks.into_iter().enumerate() {
        events
            .push(json!({ "type": "content_block_start", "index": index, "content_block": start }));
        events.extend(
            deltas.into_iter().map(
                |delta| json!({ "type": "content_block_delta", "index": index, "delta": delta }),
            ),
        );
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let details = (stop == "refusal")
        .then(|| json!({ "type": "refusal", "category": "cyber", "explanation": "Not this." }));
    events.push(json!({ "type": "message_delta", "delta": { "stop_reason": stop, "stop_details": details }, "usage": { "output_tokens": 2 } }));
    sse(events.into_iter().chain([json!({ "type": "message_stop" })]))
}

/// An answer to `request`. Without `stop`, it stops as a whole one does.
pub(super) fn render(
    api: Api,
    request: &Value,
    text: &str,
    calls: &[(String, String)],
    stop: Option<&str>,
) -> String {
    let usual =
        |without_calls, with_calls| if calls.is_empty() { without_calls } else { with_calls };
    match api {
        Api::OpenAi => chat(text, calls, stop.unwrap_or(usual("stop", "tool_calls"))),
        Api::Responses => response(request, text, calls, stop),
        Api::Anthropic | Api::Claude => {
            let signature = (api == Api::Claude).then(|| binding::sign(request));
            message(signature, text, calls, stop.unwrap_or(usual("end_turn", "tool_use")))
        }
    }
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

fn chat(text: &str, calls: &[(String, String)], stop: &str) -> String {
    let mut deltas = vec![json!({ "role": "assistant", "content": null })];
    deltas.extend(halves(text).map(|text| json!({ "content": text })));
    for (index, (name, arguments)) in calls.iter().enumerate() {
        deltas.push(json!({ "tool_calls": [{ "index": index, "id": format!("call_{index}"), "type": "function", "function": { "name": name, "arguments": "" } }] }));
        deltas.extend(halves(arguments).map(|piece| json!({ "tool_calls": [{ "index": index, "function": { "arguments": piece } }] })));
    }
    let usage = json!({ "choices": [], "usage": { "prompt_tokens": 10, "completion_tokens": 2, "prompt_tokens_details": { "cached_tokens": 6 } } });
    let end = [chunk(json!({}), Some(stop)), usage];
    sse(deltas.into_iter().map(|delta| chunk(delta, None)).chain(end)) + "data: [DONE]\n\n"
}

fn message(
    signature: Option<String>,
    text: &str,
    calls: &[(String, String)],
    stop: &str,
) -> String {
    let thought = signature.map(|signature| {
        let delta = json!({ "type": "signature_delta", "signature": signature });
        (json!({ "type": "thinking", "thinking": "", "signature": "" }), vec![delta])
    });
    let said = (
        json!({ "type": "text", "text": "" }),
        halves(text).map(|text| json!({ "type": "text_delta", "text": text })).into(),
    );
    let called = calls.iter().enumerate().map(|(index, (name, arguments))| {
        let deltas = halves(arguments)
            .map(|piece| json!({ "type": "input_json_delta", "partial_json": piece }));
        (
            json!({ "type": "tool_use", "id": format!("call_{index}"), "name": name, "input": {} }),
            deltas.into(),
        )
    });
    blocks(thought.into_iter().chain([said]).chain(called).collect(), stop)
}

/// It reasons first. What the reasoning encrypts is the id of the item that it leads to.
fn response(request: &Value, text: &str, calls: &[(String, String)], stop: Option<&str>) -> String {
    let turn = request["input"].as_array().map_or(0, Vec::len);
    let mut items = Vec::new();
    if !text.is_empty() {
        let phase = if calls.is_empty() { "final_answer" } else { "commentary" };
        let content = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
        items.push(json!({ "type": "message", "id": format!("msg_{turn}"), "role": "assistant", "status": "completed", "phase": phase, "content": content }));
    }
    for (index, (name, arguments)) in calls.iter().enumerate() {
        items.push(json!({ "type": "function_call", "id": format!("fc_{turn}_{index}"), "call_id": format!("call_{index}"), "name": name, "arguments": arguments, "status": "completed" }));
    }
    let leads_to = items.first().map_or(json!("nothing"), |item| item["id"].clone());
    items.insert(0, json!({ "type": "reasoning", "id": format!("rs_{turn}"), "summary": [], "encrypted_content": leads_to, "status": null }));

    let mut response = json!({ "id": "resp_1", "object": "response", "created_at": 1, "model": "test", "status": "in_progress", "error": null, "output": [], "parallel_tool_calls": true, "tool_choice": "auto", "tools": [] });
    let mut events = vec![json!({ "type": "response.created", "response": response })];
    for (index, item) in items.iter().enumerate() {
        events.extend(item_events(item).into_iter().map(|mut event| {
            event["output_index"] = index.into();
            event
        }));
    }
    let status = if stop.is_some() { "incomplete" } else { "completed" };
    response["status"] = status.into();
    response["incomplete_details"] = stop.map(|reason| json!({ "reason": reason })).into();
    response["output"] = items.into();
    response["usage"] = json!({ "input_tokens": 10, "output_tokens": 2, "total_tokens": 12, "input_tokens_details": { "cached_tokens": 6, "cache_write_tokens": 0 }, "output_tokens_details": { "reasoning_tokens": 1 } });
    events.push(json!({ "type": format!("response.{status}"), "response": response }));
    sse(events.into_iter().enumerate().map(|(number, mut event)| {
        event["sequence_number"] = number.into();
        event
    }))
}

fn item_events(item: &Value) -> Vec<Value> {
    let id = &item["id"];
    let (emptied, empty, mut events) = match item["type"].as_str().unwrap() {
        "message" => {
            let part = json!({ "type": "output_text", "text": "", "annotations": [] });
            let added = json!({ "type": "response.content_part.added", "item_id": id, "content_index": 0, "part": part });
            let deltas = halves(item["content"][0]["text"].as_str().unwrap()).map(|delta| json!({ "type": "response.output_text.delta", "item_id": id, "content_index": 0, "delta": delta, "logprobs": [] }));
            ("content", json!([]), [added].into_iter().chain(deltas).collect())
        }
        "function_call" => {
            let deltas = halves(item["arguments"].as_str().unwrap()).map(|delta| json!({ "type": "response.function_call_arguments.delta", "item_id": id, "delta": delta }));
            ("arguments", json!(""), deltas.into())
        }
        _ => ("encrypted_content", json!("not whole yet"), Vec::new()),
    };
    let mut begun = item.clone();
    begun[emptied] = empty;
    events.insert(0, json!({ "type": "response.output_item.added", "item": begun }));
    events.push(json!({ "type": "response.output_item.done", "item": item }));
    events
}
