//! The OpenAI Responses API.

use serde_json::{Value, json};

use super::prompt::{Media, Part, Prompt, ToolResult, ToolUse, content, items, text};
use super::reply::{FINAL_TEXT, events};
use crate::util::random_id;

pub fn read(request: &Value) -> Prompt {
    let structured = request["text"]["format"]["type"].as_str().is_some_and(|kind| kind != "text");
    let mut prompt = Prompt { structured, parts: content(&request["instructions"], block), ..Prompt::default() };
    for tool in items(&request["tools"]) {
        match tool["name"].as_str().filter(|_| tool["type"] == "namespace") {
            Some(namespace) => {
                // A host may put a server's instructions here.
                prompt.parts.extend(tool["description"].as_str().map(|about| Part::Text(about.to_owned())));
                items(&tool["tools"]).iter().for_each(|tool| prompt.offer(Some(namespace), tool, &tool["parameters"]));
            }
            None => prompt.offer(None, tool, &tool["parameters"]),
        }
    }
    prompt.parts.extend(request["input"].as_str().map(|input| Part::Text(input.to_owned())));
    for item in items(&request["input"]) {
        if item["type"] == "function_call_output" {
            prompt.parts.push(Part::Result(ToolResult::new(&item["call_id"], content(&item["output"], block))));
        } else {
            prompt
                .parts
                .extend((item["type"] == "function_call" || item["role"] == "assistant").then_some(Part::Assistant));
            prompt.parts.extend(content(&item["content"], block));
        }
    }
    prompt
}

/// Reads the media blocks of this API and of Chat Completions.
pub fn block(block: &Value) -> Option<Part> {
    let audio = &block["input_audio"];
    Some(Part::Media(match block["type"].as_str()? {
        "input_image" => Media::from_url(&block["image_url"]),
        "image_url" => Media::from_url(&block["image_url"]["url"]),
        "input_file" => Media::from_url(&block["file_data"]),
        "file" => Media::from_url(&block["file"]["file_data"]),
        "input_audio" if audio.is_null() => Media::from_url(&block["audio_url"]),
        "input_audio" => Media::inline(&format!("audio/{}", text(&audio["format"])).into(), &audio["data"]),
        _ => return None,
    }))
}

/// The answer as one document, and as events.
///
/// A `terse` stream is for Muse Code, which is reported to fail on events that announce an item, and to take a call's
/// namespace from a dotted name.
pub fn write(uses: &[ToolUse], model: &Value, terse: bool) -> (Value, String) {
    let id = random_id();
    let mut response = json!({
        "id": format!("resp_{id}"), "object": "response", "created_at": 1, "model": model,
        "status": "in_progress", "output": [],
    });
    let mut outputs: Vec<_> = uses.iter().map(|made| call(made, terse)).collect();
    if uses.is_empty() {
        outputs.push(final_message(&id));
    }

    let mut stream = vec![json!({ "type": "response.created", "response": response })];
    for (index, Output { item, growing, content }) in outputs.iter().enumerate() {
        let mut begun = item.clone();
        begun["status"] = "in_progress".into();
        begun[growing] = if item[growing].is_array() { json!([]) } else { json!("") };
        let added = (!terse).then(|| json!({ "type": "response.output_item.added", "item": begun }));
        let done = json!({ "type": "response.output_item.done", "item": item });
        for mut event in added.into_iter().chain([content.clone(), done]) {
            event["output_index"] = index.into();
            stream.push(event);
        }
    }
    response["status"] = "completed".into();
    response["output"] = outputs.into_iter().map(|output| output.item).collect();
    response["usage"] = json!({ "input_tokens": 1, "output_tokens": 1, "total_tokens": 2 });
    stream.push(json!({ "type": "response.completed", "response": response }));
    for (number, event) in stream.iter_mut().enumerate() {
        event["sequence_number"] = number.into();
    }
    (response, events(stream))
}

struct Output {
    item: Value,
    /// The member of the item that is empty when it is announced.
    growing: &'static str,
    /// The event that carries that member.
    content: Value,
}

fn call(made: &ToolUse, terse: bool) -> Output {
    let mut item = json!({
        "type": "function_call", "id": format!("fc_{}", made.id), "call_id": made.id, "status": "completed",
        "name": made.name, "arguments": made.arguments.to_string(),
    });
    let mut name = made.name.clone();
    if let Some(namespace) = &made.namespace {
        let own = &made.name[namespace.len() + "__".len()..];
        (item["name"], item["namespace"]) = (own.into(), namespace.as_str().into());
        name = if terse { format!("{namespace}.{own}") } else { own.to_owned() };
    }
    let content = json!({
        "type": "response.function_call_arguments.done", "item_id": item["id"], "call_id": made.id, "name": name,
        "arguments": item["arguments"],
    });
    Output { item, growing: "arguments", content }
}

fn final_message(id: &str) -> Output {
    let item = json!({
        "type": "message", "id": format!("msg_{id}"), "role": "assistant", "status": "completed",
        "content": [{ "type": "output_text", "text": FINAL_TEXT, "annotations": [] }],
    });
    let content =
        json!({ "type": "response.output_text.delta", "item_id": item["id"], "content_index": 0, "delta": FINAL_TEXT });
    Output { item, growing: "content", content }
}
