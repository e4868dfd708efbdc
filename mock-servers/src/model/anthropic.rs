//! The Anthropic Messages API.

use serde_json::{Value, json};

use super::prompt::{Media, Part, Prompt, ToolResult, ToolUse, content, items};
use super::reply::{FINAL_TEXT, events};
use crate::event::ToolChoice;
use crate::util::random_id;

pub fn read(request: &Value) -> Prompt {
    let structured = !request["output_config"]["format"].is_null() || !request["output_format"].is_null();
    let mut prompt = Prompt { structured, parts: content(&request["system"], block), ..Prompt::default() };
    prompt.lists_tools = request["tools"].is_array();
    prompt.max_tokens = request["max_tokens"].as_u64();
    prompt.tool_choice = match request["tool_choice"]["type"].as_str() {
        Some("none") => ToolChoice::None,
        Some("any") => ToolChoice::Required,
        Some("tool") => ToolChoice::Named,
        _ => ToolChoice::Auto,
    };
    for tool in items(&request["tools"]) {
        prompt.offer(None, tool, &tool["input_schema"]);
    }
    for message in items(&request["messages"]) {
        prompt.parts.extend((message["role"] == "assistant").then_some(Part::Assistant));
        prompt.parts.extend(content(&message["content"], block));
    }
    prompt
}

fn block(block: &Value) -> Option<Part> {
    let source = &block["source"];
    match block["type"].as_str()? {
        "image" | "document" => Some(Part::Media(Media::inline(&source["media_type"], &source["data"]))),
        "tool_use" => Some(Part::Assistant),
        "tool_result" => {
            let result = ToolResult::new(&block["tool_use_id"], content(&block["content"], self::block));
            Some(Part::Result(ToolResult { is_error: Some(block["is_error"] == true), ..result }))
        }
        _ => None,
    }
}

/// The answer as one document, and as events.
pub fn write(uses: &[ToolUse], model: &Value) -> (Value, String) {
    let call = |made: &ToolUse, input| json!({ "type": "tool_use", "id": made.id, "name": made.name, "input": input });
    let text = |text| json!({ "type": "text", "text": text });
    // Each block in three forms: complete, as its stream event begins it, and as the delta that completes it.
    let mut blocks: Vec<_> = (uses.iter())
        .map(|made| {
            let delta = json!({ "type": "input_json_delta", "partial_json": made.arguments.to_string() });
            (call(made, made.arguments.clone()), call(made, json!({})), delta)
        })
        .collect();
    if uses.is_empty() {
        blocks.push((text(FINAL_TEXT), text(""), json!({ "type": "text_delta", "text": FINAL_TEXT })));
    }
    let stop_reason = if uses.is_empty() { "end_turn" } else { "tool_use" };
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let mut message = json!({
        "id": format!("msg_{}", random_id()), "type": "message", "role": "assistant", "model": model,
        "content": [], "stop_reason": null, "stop_sequence": null, "usage": usage,
    });

    let mut stream = vec![json!({ "type": "message_start", "message": message })];
    for (index, (_, start, delta)) in blocks.iter().enumerate() {
        stream.push(json!({ "type": "content_block_start", "index": index, "content_block": start }));
        stream.push(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
        stream.push(json!({ "type": "content_block_stop", "index": index }));
    }
    stream.push(json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage }));
    stream.push(json!({ "type": "message_stop" }));

    message["content"] = blocks.into_iter().map(|(whole, ..)| whole).collect();
    message["stop_reason"] = stop_reason.into();
    (message, events(stream))
}
