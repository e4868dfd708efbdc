//! The Gemini API.

use serde_json::{Value, json};

use super::prompt::{Media, Part, Prompt, ToolResult, ToolUse, content, items};
use super::reply::{FINAL_TEXT, events};
use crate::event::ToolChoice;

pub fn read(request: &Value) -> Prompt {
    let structured = request["generationConfig"]["responseMimeType"] == "application/json";
    let mut prompt =
        Prompt { structured, parts: content(&request["systemInstruction"]["parts"], part), ..Prompt::default() };
    prompt.lists_tools = request["tools"].is_array();
    prompt.max_tokens = request["generationConfig"]["maxOutputTokens"].as_u64();
    prompt.tool_choice = match request["toolConfig"]["functionCallingConfig"]["mode"].as_str() {
        Some("NONE") => ToolChoice::None,
        Some("ANY") => ToolChoice::Required,
        _ => ToolChoice::Auto,
    };
    for tool in items(&request["tools"]).iter().flat_map(|group| items(&group["functionDeclarations"])) {
        prompt.offer(None, tool, tool.get("parametersJsonSchema").unwrap_or(&tool["parameters"]));
    }
    for message in items(&request["contents"]) {
        prompt.parts.extend((message["role"] == "model").then_some(Part::Assistant));
        prompt.parts.extend(content(&message["parts"], part));
    }
    prompt
}

fn part(part: &Value) -> Option<Part> {
    if let Some(media) = part.get("inlineData").or(part.get("fileData")) {
        return Some(Part::Media(Media::inline(&media["mimeType"], &media["data"])));
    }
    if part.get("functionCall").is_some() {
        return Some(Part::Assistant);
    }
    let function = part.get("functionResponse")?;
    let response = &function["response"];
    let as_text = |value: &Value| Part::Text(value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    let mut parts: Vec<_> =
        response.as_object().into_iter().flat_map(|members| members.values()).map(as_text).collect();
    parts.extend(content(&function["parts"], self::part));
    Some(Part::Result(ToolResult {
        name: function["name"].as_str().map(str::to_owned),
        is_error: Some(response.get("error").is_some()),
        ..ToolResult::new(&function["id"], parts)
    }))
}

/// The answer as one document, and as events.
pub fn write(uses: &[ToolUse]) -> (Value, String) {
    let call = |made: &ToolUse| json!({ "functionCall": { "id": made.id, "name": made.name, "args": made.arguments } });
    let parts = if uses.is_empty() { json!([{ "text": FINAL_TEXT }]) } else { uses.iter().map(call).collect() };
    let response = json!({
        "candidates": [{ "index": 0, "content": { "role": "model", "parts": parts }, "finishReason": "STOP" }],
        "usageMetadata": { "promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2 },
    });
    (response.clone(), events([response]))
}
