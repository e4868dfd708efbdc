//! Side requests: what is recorded of one, and the call that a sampling request can demand.

use serde_json::json;

use super::prompt::{Prompt, ToolUse};
use crate::event::{Aside, ToolChoice};
use crate::util::excerpt;

/// How much is kept of the text before the last message. A host's own instructions come first, and can be long.
const EARLIER_BYTES: usize = 4096;

pub fn describe(path: &str, prompt: &Prompt) -> Aside {
    let (all, last) = (prompt.messages(), prompt.last_message());
    let earlier = all.strip_suffix(last).unwrap_or(&all).trim_end();
    Aside {
        path: path.to_owned(),
        text: excerpt(last.as_bytes()),
        earlier: earlier[earlier.ceil_char_boundary(earlier.len().saturating_sub(EARLIER_BYTES))..].to_owned(),
        model: prompt.model.clone(),
        max_tokens: prompt.max_tokens,
        tools: prompt.tools.iter().map(|tool| tool.name.clone()).collect(),
        tool_choice: prompt.tool_choice,
    }
}

/// A request that requires a call, and offers only mocks' tools, gets one of the first.
pub fn required_call(prompt: &Prompt) -> Option<ToolUse> {
    let is_required = prompt.tool_choice == ToolChoice::Required && prompt.tools.iter().all(|tool| tool.mock.is_some());
    prompt.tools.first().filter(|_| is_required).map(|tool| prompt.call(tool, json!({})))
}
