//! The OpenAI Responses API.

use serde_json::{Value, json};

use super::prompt::{Form, Media, Part, Prompt, ToolResult, ToolUse, content, items, text};
use super::reply::{FINAL_TEXT, events};
use crate::event::ToolChoice;
use crate::event::{OfferedTool, Route};
use crate::util::random_id;

pub fn read(request: &Value) -> Prompt {
    let structured = request["text"]["format"]["type"].as_str().is_some_and(|kind| kind != "text");
    let mut prompt = Prompt { structured, parts: content(&request["instructions"], block), ..Prompt::default() };
    prompt.max_tokens = request["max_output_tokens"].as_u64();
    prompt.tool_choice = tool_choice(&request["tool_choice"]);
    read_tools(&request["tools"], &mut prompt);
    prompt.parts.extend(request["input"].as_str().map(|input| Part::Text(input.to_owned())));
    for item in items(&request["input"]) {
        match item["type"].as_str().unwrap_or_default() {
            "additional_tools" => read_tools(&item["tools"], &mut prompt),
            "function_call" | "custom_tool_call" | "tool_search_call" => prompt.parts.push(Part::Assistant),
            "function_call_output" | "custom_tool_call_output" => {
                prompt.parts.push(Part::Result(ToolResult::new(&item["call_id"], content(&item["output"], block))));
            }
            "tool_search_output" => {
                let mut loaded = Prompt::default();
                read_tools(&item["tools"], &mut loaded);
                let tools = loaded.tools.into_iter().map(|tool| OfferedTool { route: Route::Search, ..tool }).collect();
                prompt
                    .parts
                    .push(Part::Result(ToolResult { tools, ..ToolResult::new(&item["call_id"], loaded.parts) }));
            }
            _ => {
                prompt.parts.extend((item["role"] == "assistant").then_some(Part::Assistant));
                prompt.parts.extend(content(&item["content"], block));
            }
        }
    }
    prompt
}

fn read_tools(tools: &Value, prompt: &mut Prompt) {
    prompt.lists_tools |= tools.is_array();
    for tool in items(tools) {
        match tool["name"].as_str().filter(|_| tool["type"] == "namespace") {
            Some(namespace) => {
                // A host may put a server's instructions here.
                prompt.parts.extend(tool["description"].as_str().map(|about| Part::Text(about.to_owned())));
                items(&tool["tools"]).iter().for_each(|tool| prompt.offer(Some(namespace), tool, &tool["parameters"]));
            }
            None => prompt.offer(None, tool, &tool["parameters"]),
        }
    }
}

/// Reads the `tool_choice` of this API and of Chat Completions.
pub fn tool_choice(choice: &Value) -> ToolChoice {
    match choice.as_str() {
        Some("none") => ToolChoice::None,
        Some("required") => ToolChoice::Required,
        _ if choice["type"] == "function" => ToolChoice::Named,
        _ => ToolChoice::Auto,
    }
}

/// Reads the media blocks of this API and of Chat Completions.
pub fn block(block: &Value) -> Option<Part> {
    let audio = &block["input_audio"];
    Some(Part::Media(match block["type"].as_str()? {
        "input_image" => Media::from_url(&block["image_url"]),
        "image_url" => Media::from_url(&block["image_url"]["url"]),
        "input_file" => Media::from_url(&block["file_data"]),
        "image" | "audio" | "resource" | "resource_link" => return Some(Part::Unconverted),
        "file" if block["file"].is_null() => return Some(Part::Unconverted),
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
        outputs.push(final_message(&id, terse));
    }

    let mut stream = vec![json!({ "type": "response.created", "response": response })];
    for (index, Output { item, begun, content }) in outputs.iter().enumerate() {
        let added = (!terse).then(|| json!({ "type": "response.output_item.added", "item": begun }));
        let done = json!({ "type": "response.output_item.done", "item": item });
        for mut event in added.into_iter().chain(content.clone()).chain([done]) {
            event["output_index"] = index.into();
            stream.push(event);
        }
    }
    response["status"] = "completed".into();
    response["output"] = outputs.into_iter().map(|output| output.item).collect();
    response["usage"] = json!({
        "input_tokens": 1, "input_tokens_details": { "cached_tokens": 0 },
        "output_tokens": 1, "output_tokens_details": { "reasoning_tokens": 0 }, "total_tokens": 2,
    });
    stream.push(json!({ "type": "response.completed", "response": response }));
    for (number, event) in stream.iter_mut().enumerate() {
        event["sequence_number"] = number.into();
    }
    (response, events(stream))
}

struct Output {
    item: Value,
    /// The item as it is announced.
    begun: Value,
    /// The events that carry its content.
    content: Vec<Value>,
}

impl Output {
    /// `growing` is the member that holds `empty` when the item is announced.
    fn new(item: Value, growing: &str, empty: Value, mut content: Vec<Value>) -> Self {
        let mut begun = item.clone();
        (begun["status"], begun[growing]) = ("in_progress".into(), empty);
        content.iter_mut().for_each(|event| event["item_id"] = item["id"].clone());
        Self { item, begun, content }
    }
}

fn call(made: &ToolUse, terse: bool) -> Output {
    let item = |kind: &str, prefix: &str| json!({ "type": kind, "id": format!("{prefix}_{}", made.id), "call_id": made.id, "status": "completed" });
    let own_name = &made.name[made.namespace.as_ref().map_or(0, |namespace| namespace.len() + "__".len())..];
    let named = |mut item: Value, member: &str, input: &str| {
        (item["name"], item[member]) = (own_name.into(), input.into());
        if let Some(namespace) = &made.namespace {
            item["namespace"] = namespace.as_str().into();
        }
        item
    };
    match made.form {
        Form::Search => {
            let mut item = item("tool_search_call", "tsc");
            (item["execution"], item["arguments"]) = ("client".into(), made.arguments.clone());
            Output::new(item, "arguments", json!({}), Vec::new())
        }
        Form::Custom => {
            let input = made.arguments.as_str().map_or_else(|| made.arguments.to_string(), str::to_owned);
            let content = vec![
                json!({ "type": "response.custom_tool_call_input.delta", "delta": input }),
                json!({ "type": "response.custom_tool_call_input.done", "input": input }),
            ];
            Output::new(named(item("custom_tool_call", "ctc"), "input", &input), "input", json!(""), content)
        }
        Form::Function => {
            let arguments = made.arguments.to_string();
            let dotted = made.namespace.as_ref().filter(|_| terse).map(|namespace| format!("{namespace}.{own_name}"));
            let delta = json!({ "type": "response.function_call_arguments.delta", "delta": arguments });
            let done = json!({
                "type": "response.function_call_arguments.done", "call_id": made.id,
                "name": dotted.as_deref().unwrap_or(own_name), "arguments": arguments,
            });
            let content = if terse { vec![done] } else { vec![delta, done] };
            Output::new(named(item("function_call", "fc"), "arguments", &arguments), "arguments", json!(""), content)
        }
    }
}

fn final_message(id: &str, terse: bool) -> Output {
    let part = |text| json!({ "type": "output_text", "text": text, "annotations": [] });
    let item = json!({
        "type": "message", "id": format!("msg_{id}"), "role": "assistant", "status": "completed",
        "content": [part(FINAL_TEXT)],
    });
    let delta = json!({ "type": "response.output_text.delta", "delta": FINAL_TEXT, "logprobs": [] });
    let mut content = if terse {
        vec![delta]
    } else {
        vec![
            json!({ "type": "response.content_part.added", "part": part("") }),
            delta,
            json!({ "type": "response.output_text.done", "text": FINAL_TEXT, "logprobs": [] }),
            json!({ "type": "response.content_part.done", "part": part(FINAL_TEXT) }),
        ]
    };
    content.iter_mut().for_each(|event| event["content_index"] = 0.into());
    Output::new(item, "content", json!([]), content)
}
