//! The Anthropic Messages API.

use std::collections::BTreeMap;

use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::endpoint::{Model, arguments, cut_short, events};
use super::types::{Message, ModelError, Offered, Purpose, Reply, Request, ToolCall, ToolChoice};
use crate::json::Json;

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    max_tokens: u32,
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<Vec<Tool<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<Value>,
    messages: Vec<Value>,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Json,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    defer_loading: bool,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    ContentBlockStart {
        index: usize,
        content_block: Part,
    },
    ContentBlockDelta {
        index: usize,
        delta: Part,
    },
    MessageStop,
    Error {
        error: Value,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part {
    #[serde(alias = "text_delta")]
    Text {
        text: String,
    },
    ToolUse {
        id: String,
        name: String,
    },
    InputJsonDelta {
        partial_json: String,
    },
    #[serde(other)]
    Other,
}

pub(super) async fn ask(model: &Model, request: &Request<'_>) -> Result<Reply, ModelError> {
    let builtins = request.builtins.iter().map(|tool| Tool {
        name: &tool.name,
        description: &tool.description,
        input_schema: &tool.input_schema,
        defer_loading: false,
    });
    let (max_tokens, tools, tool_choice) = match request.purpose {
        Purpose::Turn => (8192, Some(builtins.chain(request.tools.iter().map(tool)).collect()), None),
        Purpose::Sampling { max_tokens, tool_choice } => {
            (max_tokens, tool_choice.map(|_| builtins.collect()), tool_choice)
        }
    };
    let body = Body {
        model: &model.name,
        max_tokens,
        stream: true,
        tools,
        tool_choice: tool_choice.map(|choice| match choice {
            ToolChoice::Required => json!({ "type": "any" }),
            other => json!({ "type": other }),
        }),
        messages: request.messages().map(|(it, reminder)| message(it, reminder)).collect(),
    };
    let post =
        model.post("/v1/messages?beta=true")?.header("x-api-key", &model.key).header("anthropic-version", "2023-06-01");
    let mut events = events(post.json(&body)).await?;

    let mut text = String::new();
    let mut calls = BTreeMap::new();
    loop {
        match events.try_next().await?.ok_or_else(cut_short)? {
            Event::ContentBlockStart { index, content_block: part }
            | Event::ContentBlockDelta { index, delta: part } => match part {
                Part::Text { text: more } => text.push_str(&more),
                Part::ToolUse { id, name } => drop(calls.insert(index, (id, name, String::new()))),
                Part::InputJsonDelta { partial_json } => {
                    if let Some((_, _, input)) = calls.get_mut(&index) {
                        input.push_str(&partial_json);
                    }
                }
                Part::Other => {}
            },
            Event::MessageStop => break,
            Event::Error { error } => return Err(ModelError::Reported(error.to_string())),
            Event::Other => {}
        }
    }
    let calls = calls.into_values().map(|(id, name, input)| ToolCall { id, name, arguments: arguments(&input) });
    Ok(Reply { text, calls: calls.collect() })
}

fn tool<'a>(&Offered { tool: registered, deferred }: &Offered<'a>) -> Tool<'a> {
    Tool {
        name: &registered.id,
        description: registered.tool.description.as_deref().unwrap_or_default(),
        input_schema: &registered.tool.input_schema,
        defer_loading: deferred,
    }
}

fn message(message: &Message, reminder: Option<&str>) -> Value {
    let text_block = |text: &str| json!({ "type": "text", "text": text });
    match message {
        Message::User(prompt) => {
            json!({ "role": "user", "content": reminder.into_iter().chain([prompt.as_str()]).map(text_block).collect::<Value>() })
        }
        Message::Assistant { text, calls } => {
            let said = (!text.is_empty()).then(|| text_block(text));
            let calls = calls.iter().map(|call| {
                let input = call.arguments.as_object().cloned().unwrap_or_default();
                json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": input })
            });
            json!({ "role": "assistant", "content": said.into_iter().chain(calls).collect::<Value>() })
        }
        Message::Results(results) => {
            let blocks = results.iter().map(|result| {
                let (content, is_error) = (result.output.to_anthropic(), result.output.is_error);
                json!({ "type": "tool_result", "tool_use_id": result.call_id, "content": content, "is_error": is_error })
            });
            json!({ "role": "user", "content": blocks.collect::<Value>() })
        }
    }
}
