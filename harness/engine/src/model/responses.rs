//! The OpenAI Responses API, with tools grouped in namespaces.

use futures::TryStreamExt;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::endpoint::{Model, arguments, cut_short, events};
use super::types::{Message, ModelError, Purpose, Reply, Request, ToolCall};
use crate::json::Json;
use crate::output::{Block, Output};

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(rename = "response.output_text.delta")]
    Text { delta: String },
    #[serde(rename = "response.output_item.done")]
    Item { item: Item },
    #[serde(rename = "response.completed")]
    Completed,
    #[serde(rename = "response.failed", alias = "response.incomplete", alias = "error")]
    Failed(Value),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    FunctionCall {
        call_id: String,
        namespace: Option<String>,
        name: String,
        arguments: String,
    },
    #[serde(other)]
    Other,
}

pub(super) async fn ask(model: &Model, builtin_namespace: &str, request: &Request<'_>) -> Result<Reply, ModelError> {
    let mut body = json!({
        "model": model.name,
        "stream": true,
        "store": false,
        "input": request.messages().flat_map(|(it, reminder)| items(it, reminder, request)).collect::<Value>(),
    });
    match request.purpose {
        Purpose::Turn => body["tools"] = namespaces(builtin_namespace, request),
        Purpose::Sampling { max_tokens, tool_choice } => {
            body["max_output_tokens"] = max_tokens.into();
            if let Some(choice) = tool_choice {
                body["tools"] = namespaces(builtin_namespace, request);
                body["tool_choice"] = json!(choice);
            }
        }
    }
    let mut events = events(model.post("/responses")?.bearer_auth(&model.key).json(&body)).await?;
    let mut reply = Reply::default();
    loop {
        match events.try_next().await?.ok_or_else(cut_short)? {
            Event::Text { delta } => reply.text.push_str(&delta),
            Event::Item { item: Item::FunctionCall { call_id, namespace, name, arguments: text } } => {
                let dotted = namespace.map(|namespace| format!("{namespace}.{name}")).unwrap_or(name);
                let name = dotted.strip_prefix(&format!("{builtin_namespace}.")).unwrap_or(&dotted).to_owned();
                reply.calls.push(ToolCall { id: call_id, name, arguments: arguments(&text) });
            }
            Event::Completed => return Ok(reply),
            Event::Failed(event) => return Err(ModelError::Reported(event.to_string())),
            Event::Item { item: Item::Other } | Event::Other => {}
        }
    }
}

fn namespaces(builtin_namespace: &str, request: &Request) -> Value {
    let function = |name: &str, description: &str, parameters: &Json| json!({ "type": "function", "name": name, "description": description, "parameters": parameters, "strict": false });
    let mut groups: IndexMap<&str, Vec<Value>> = IndexMap::new();
    for tool in request.builtins {
        groups.entry(builtin_namespace).or_default().push(function(&tool.name, &tool.description, &tool.input_schema));
    }
    for offered in request.tools.iter().map(|offered| offered.tool) {
        let description = offered.tool.description.as_deref().unwrap_or_default();
        groups.entry(&offered.namespace).or_default().push(function(
            &offered.function,
            description,
            &offered.tool.input_schema,
        ));
    }
    let groups = groups.into_iter().map(|(name, tools)| {
        let description =
            if name == builtin_namespace { "Tools provided by the host." } else { "Tools provided by an MCP server." };
        json!({ "type": "namespace", "name": name, "description": description, "tools": tools })
    });
    groups.collect()
}

fn items(message: &Message, reminder: Option<&str>, request: &Request) -> Vec<Value> {
    let said = |role, kind, text: &str| json!({ "type": "message", "role": role, "content": [{ "type": kind, "text": text }] });
    match message {
        Message::User(prompt) => {
            let reminder = reminder.map(|text| said("developer", "input_text", text));
            reminder.into_iter().chain([said("user", "input_text", prompt)]).collect()
        }
        Message::Assistant { text, calls } => {
            let calls = calls.iter().map(|call| {
                let arguments = call.arguments.to_string();
                let mut item = json!({ "type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments });
                if let Some(tool) = request.catalog.find(&call.name) {
                    item["namespace"] = tool.namespace.as_str().into();
                    item["name"] = tool.function.as_str().into();
                }
                item
            });
            (!text.is_empty()).then(|| said("assistant", "output_text", text)).into_iter().chain(calls).collect()
        }
        Message::Results(results) => (results.iter())
            .map(|result| json!({ "type": "function_call_output", "call_id": result.call_id, "output": output(&result.output) }))
            .collect(),
    }
}

/// This API has no flag for a failed call, so the text has to say it.
fn output(output: &Output) -> Value {
    if output.is_error {
        return format!("Error: {}", output.to_text()).into();
    }
    if !output.blocks.iter().any(|block| matches!(block, Block::Image { .. })) {
        return output.to_text().into();
    }
    let parts = output.blocks.iter().map(|block| match block {
        Block::Text(text) | Block::ToolReference(text) => json!({ "type": "input_text", "text": text }),
        Block::Image { media_type, data } => {
            json!({ "type": "input_image", "image_url": format!("data:{media_type};base64,{data}") })
        }
    });
    parts.collect()
}
