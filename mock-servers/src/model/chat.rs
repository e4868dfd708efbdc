//! The OpenAI Chat Completions API.

use serde_json::{Value, json};

use super::prompt::{Part, Prompt, ToolResult, ToolUse, content, items};
use super::reply::{FINAL_TEXT, events};
use super::responses::{block, tool_choice};
use crate::util::random_id;

pub fn read(request: &Value) -> Prompt {
    let structured = request["response_format"]["type"].as_str().is_some_and(|kind| kind != "text");
    let mut prompt = Prompt { structured, ..Prompt::default() };
    prompt.lists_tools = request["tools"].is_array();
    prompt.max_tokens = request["max_completion_tokens"].as_u64().or(request["max_tokens"].as_u64());
    prompt.tool_choice = tool_choice(&request["tool_choice"]);
    for tool in items(&request["tools"]) {
        prompt.offer(None, &tool["function"], &tool["function"]["parameters"]);
    }
    for message in items(&request["messages"]) {
        let parts = content(&message["content"], block);
        if message["role"] == "tool" {
            prompt.parts.push(Part::Result(ToolResult::new(&message["tool_call_id"], parts)));
        } else {
            prompt.parts.extend((message["role"] == "assistant").then_some(Part::Assistant));
            prompt.parts.extend(parts);
        }
    }
    prompt
}

/// The answer as one document, and as events.
pub fn write(uses: &[ToolUse], model: &Value) -> (Value, String) {
    let call = |(index, made): (usize, &ToolUse)| {
        let function = json!({ "name": made.name, "arguments": made.arguments.to_string() });
        json!({ "index": index, "id": made.id, "type": "function", "function": function })
    };
    let calls: Vec<_> = uses.iter().enumerate().map(call).collect();
    let (message, finish_reason) = if uses.is_empty() {
        (json!({ "role": "assistant", "content": FINAL_TEXT }), "stop")
    } else {
        (json!({ "role": "assistant", "content": null, "tool_calls": calls }), "tool_calls")
    };
    let id = format!("chatcmpl-{}", random_id());
    let completion = |object: &str, key: &str| {
        json!({
            "id": id, "object": object, "created": 1, "model": model,
            "choices": [{ "index": 0, key: message, "finish_reason": finish_reason }],
            "usage": { "prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2 },
        })
    };
    (
        completion("chat.completion", "message"),
        events([completion("chat.completion.chunk", "delta")]) + "data: [DONE]\n\n",
    )
}
