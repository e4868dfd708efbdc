//! The short forms of a request for input: `elicit` and `sample`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::content::Content;
use super::cue::Cue;
use super::host_task::TaskRequest;
use super::table::Validate;
use crate::marker;
use crate::util::{ensure, object};

/// The `elicitationId` of every URL that a mock asks to have opened.
const ELICITATION_ID: &str = "elicitation-1";
const DEFAULT_MAX_TOKENS: u32 = 100;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MockElicitation")]
pub struct Elicit {
    message: String,
    /// The form's `requestedSchema`. The default has one optional string, `answer`.
    schema: Option<Value>,
    /// Ask to open this URL, in place of a form.
    url: Option<String>,
    /// Ask the host to run the request as a task.
    task: Option<TaskRequest>,
}

impl Validate for Elicit {
    const SHORT: Option<&'static str> = Some("message");

    fn check(&self) -> Result<(), String> {
        ensure(self.schema.is_none() || self.url.is_none(), "give `schema` or `url`, not both")
    }
}

impl Elicit {
    pub const METHOD: &str = "elicitation/create";

    pub fn params(&self, modern: bool) -> Value {
        let message = &self.message;
        let mut params = match &self.url {
            Some(url) if modern => json!({ "mode": "url", "message": message, "url": url }),
            Some(url) => json!({ "mode": "url", "message": message, "url": url, "elicitationId": ELICITATION_ID }),
            None => {
                let usual = || json!({ "type": "object", "properties": { "answer": { "type": "string" } } });
                let schema = self.schema.clone().unwrap_or_else(usual);
                json!({ "mode": "form", "message": message, "requestedSchema": schema })
            }
        };
        if let Some(task) = self.task {
            params["task"] = json!(task);
        }
        params
    }

    pub(super) fn content(&self) -> Content<'_> {
        Content::default().text([&self.message]).text(&self.url).json(&self.schema)
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MockSampling")]
pub struct Sample {
    /// The one message, from the user.
    text: String,
    max_tokens: Option<u32>,
    /// Parts of the names of the models that the server prefers.
    #[serde(default)]
    hints: Vec<String>,
    /// The names of tools for the model.
    #[serde(default)]
    tools: Vec<String>,
    tool_choice: Option<ToolChoice>,
    /// Ask the host to run the request as a task.
    task: Option<TaskRequest>,
    /// The request's id, in place of a fresh one.
    pub id: Option<String>,
    /// The scripted model answers only once this barrier is released.
    pub hold: Option<String>,
    /// The scripted model answers with an error.
    #[serde(default)]
    refuse: bool,
}

impl Validate for Sample {
    const SHORT: Option<&'static str> = Some("text");

    fn check(&self) -> Result<(), String> {
        ensure(self.hold.is_none() || !self.refuse, "give `hold` or `refuse`, not both")?;
        ensure(self.hold.iter().all(|name| !name.contains(']')), "the barrier in `hold` cannot have `]` in its name")
    }
}

impl Sample {
    pub const METHOD: &str = "sampling/createMessage";

    /// `mock` goes into the marker of each tool.
    pub fn params(&self, mock: &str) -> Value {
        let cue = self.hold.as_deref().map(Cue::Hold).or(self.refuse.then_some(Cue::Refuse));
        let text = cue.map_or_else(|| self.text.clone(), |cue| format!("{} {}", self.text, cue.write()));
        let hints: Vec<_> = self.hints.iter().map(|name| json!({ "name": name })).collect();
        let define = |name: &String| json!({ "name": name, "description": marker::write(mock, name), "inputSchema": { "type": "object" } });
        object([
            ("messages", Some(json!([{ "role": "user", "content": { "type": "text", "text": text } }]))),
            ("maxTokens", Some(self.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS).into())),
            ("modelPreferences", (!hints.is_empty()).then(|| json!({ "hints": hints }))),
            ("tools", (!self.tools.is_empty()).then(|| self.tools.iter().map(define).collect())),
            ("toolChoice", self.tool_choice.map(|mode| json!({ "mode": mode }))),
            ("task", self.task.map(|task| json!(task))),
        ])
    }

    pub(super) fn content(&self) -> Content<'_> {
        Content::default().text([&self.text]).text(&self.hints).text(&self.tools)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "MockToolChoice")]
enum ToolChoice {
    Auto,
    Required,
    None,
}
