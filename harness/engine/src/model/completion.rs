//! A server's sampling request in the terms of a model request, and the reply in those of sampling.

#![expect(deprecated, reason = "2026-07-28 deprecates sampling, and still specifies it")]

use rmcp::model::{Tool, ToolChoiceMode, ToolResultContent, ToolUseContent};
use serde_json::json;

use super::types::{Message, Purpose, Reply, ToolCall, ToolChoice, ToolDefinition, ToolResult};
use crate::output::Output;
use crate::sampling::{Completion, Prompt, Said};
use crate::schema;

pub(super) fn request_parts(prompt: Prompt) -> (Vec<Message>, Vec<ToolDefinition>, Purpose) {
    let tool_choice = match prompt.tool_choice {
        ToolChoiceMode::Required => ToolChoice::Required,
        ToolChoiceMode::None => ToolChoice::None,
        _ => ToolChoice::Auto,
    };
    let tool_choice = (!prompt.tools.is_empty()).then_some(tool_choice);
    let purpose = Purpose::Sampling { max_tokens: prompt.max_tokens, tool_choice };
    (prompt.messages.into_iter().map(message).collect(), prompt.tools.iter().map(definition).collect(), purpose)
}

pub(super) fn of_reply(Reply { text, calls }: Reply) -> Completion {
    let tool_use = |ToolCall { id, name, arguments }| {
        ToolUseContent::new(id, name, arguments.as_object().cloned().unwrap_or_default())
    };
    Completion { text, calls: calls.into_iter().map(tool_use).collect() }
}

fn message(said: Said) -> Message {
    let call = |call: ToolUseContent| ToolCall { id: call.id, name: call.name, arguments: call.input.into() };
    let result = |result: ToolResultContent| ToolResult {
        output: Output::of_tool(&json!(result)),
        call_id: result.tool_use_id,
        name: String::new(),
    };
    match said {
        Said::User(text) => Message::User(text),
        Said::Assistant(said) => {
            Message::Assistant { text: said.text, calls: said.calls.into_iter().map(call).collect() }
        }
        Said::Results(results) => Message::Results(results.into_iter().map(result).collect()),
    }
}

fn definition(tool: &Tool) -> ToolDefinition {
    ToolDefinition {
        name: tool.name.to_string(),
        description: tool.description.as_deref().unwrap_or_default().to_owned(),
        input_schema: schema::for_models(tool.input_schema.as_ref().clone()),
    }
}
