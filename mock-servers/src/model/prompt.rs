//! A request to the model, in the terms that the four APIs share.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::reply::FINAL_TEXT;
use crate::event::{OfferedTool, Route, ToolChoice};
use crate::marker;
use crate::util::random_id;

#[derive(Default)]
pub struct Prompt {
    pub tools: Vec<OfferedTool>,
    /// The request has a list of tools, though it may be empty.
    pub lists_tools: bool,
    /// The form of each tool that is not a plain function, by name.
    pub forms: BTreeMap<String, Form>,
    pub parts: Vec<Part>,
    pub tool_choice: ToolChoice,
    /// The model's name, where the body has it.
    pub model: Option<String>,
    pub max_tokens: Option<u64>,
    /// The host asked for JSON, as it does for a title or a classification.
    pub structured: bool,
}

pub enum Part {
    /// The start of something that the model said.
    Assistant,
    Text(String),
    Media(Media),
    Result(ToolResult),
    /// A block of MCP that the host did not convert, and that the API does not have. The model sees nothing of it.
    Unconverted,
}

#[derive(Clone)]
pub struct Media {
    pub kind: String,
    /// Base64, if the content is inline.
    pub data: Option<String>,
}

#[derive(Clone, Default)]
pub struct ToolResult {
    pub id: Option<String>,
    /// The tool's name, where the API gives it.
    pub name: Option<String>,
    pub text: String,
    pub is_error: Option<bool>,
    pub media: Vec<Media>,
    pub has_unconverted: bool,
    /// The tools that it loads, where the API has results of that kind.
    pub tools: Vec<OfferedTool>,
}

/// The kinds of call in the Responses API. The other APIs have only functions.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Form {
    #[default]
    Function,
    Search,
    /// Its input is free text.
    Custom,
}

/// A call that the model makes.
#[derive(Clone)]
pub struct ToolUse {
    pub id: String,
    /// With its namespace, if it has one.
    pub name: String,
    pub namespace: Option<String>,
    pub arguments: Value,
    pub form: Form,
}

impl ToolUse {
    pub fn new(name: &str, arguments: Value) -> Self {
        let id = format!("call_{}", &random_id()[..24]);
        Self { id, name: name.to_owned(), namespace: None, arguments, form: Form::Function }
    }
}

impl Media {
    pub fn inline(kind: &Value, data: &Value) -> Self {
        Self { kind: text(kind), data: data.as_str().map(str::to_owned) }
    }

    pub fn from_url(url: &Value) -> Self {
        let inline = url.as_str().and_then(|url| url.strip_prefix("data:")?.split_once(";base64,"));
        let (kind, data) = inline.unzip();
        Self { kind: kind.unwrap_or("url").to_owned(), data: data.map(str::to_owned) }
    }
}

impl ToolResult {
    pub fn new(id: &Value, content: Vec<Part>) -> Self {
        let media = content.iter().flat_map(Part::media).cloned().collect();
        let has_unconverted = content.iter().any(Part::has_unconverted);
        Self { id: id.as_str().map(str::to_owned), text: join(&content), media, has_unconverted, ..Self::default() }
    }

    pub fn answers(&self, call: &ToolUse) -> bool {
        // Some hosts put a prefix on the id, and Gemini's API lets them leave it out.
        self.id.as_ref().map_or(self.name.as_ref() == Some(&call.name), |id| id.contains(&call.id))
    }
}

impl Part {
    fn is_final_answer(&self) -> bool {
        matches!(self, Self::Text(text) if text.trim() == FINAL_TEXT)
    }

    pub fn has_unconverted(&self) -> bool {
        matches!(self, Self::Unconverted | Self::Result(ToolResult { has_unconverted: true, .. }))
    }

    pub fn media(&self) -> &[Media] {
        match self {
            Self::Media(media) => std::slice::from_ref(media),
            Self::Result(result) => &result.media,
            Self::Assistant | Self::Text(_) | Self::Unconverted => &[],
        }
    }
}

fn join(parts: &[Part]) -> String {
    let texts = parts.iter().filter_map(|part| match part {
        Part::Text(text) | Part::Result(ToolResult { text, .. }) => Some(text.as_str()),
        _ => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}

fn messages(parts: &[Part]) -> impl DoubleEndedIterator<Item = &str> {
    parts.iter().filter_map(|part| if let Part::Text(text) = part { Some(text.as_str()) } else { None })
}

/// A text in lower case, with only its letters and digits.
pub fn letters(text: &str) -> String {
    text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}

pub fn offered_tool(namespace: Option<&str>, name: &str, about: &str, schema: Value, route: Route) -> OfferedTool {
    let (mock, tool) = marker::read(about).unzip();
    let name = namespace.map_or_else(|| name.to_owned(), |namespace| format!("{namespace}__{name}"));
    let (namespace, description) = (namespace.map(str::to_owned), about.to_owned());
    OfferedTool { name, namespace, mock, tool, description, schema, route }
}

impl Prompt {
    pub fn offer(&mut self, namespace: Option<&str>, definition: &Value, schema: &Value) {
        let (name, form) = match definition["type"].as_str() {
            Some(kind @ "tool_search") => (Some(kind), Form::Search),
            Some("custom") if schema.is_null() => (definition["name"].as_str(), Form::Custom),
            _ => (definition["name"].as_str(), Form::Function),
        };
        let Some(name) = name else { return };
        let route = if definition["defer_loading"] == true { Route::Search } else { Route::Direct };
        let tool = offered_tool(namespace, name, &text(&definition["description"]), schema.clone(), route);
        self.forms.extend((form != Form::Function).then(|| (tool.name.clone(), form)));
        self.tools.push(tool);
    }

    /// The host's own tools may be named without their namespace.
    pub fn tool_named(&self, name: &str) -> Option<&OfferedTool> {
        let of_host = || self.tools.iter().find(|tool| tool.mock.is_none() && tool.own_name() == name);
        self.tools.iter().find(|tool| tool.name == name).or_else(of_host)
    }

    /// A call of a tool, in the form in which the request offers it.
    pub fn call(&self, tool: &OfferedTool, arguments: Value) -> ToolUse {
        let form = self.forms.get(&tool.name).copied().unwrap_or_default();
        ToolUse { namespace: tool.namespace.clone(), form, ..ToolUse::new(&tool.name, arguments) }
    }

    /// Finds the tools that have no marker by their names, which most hosts make from the server's and the tool's.
    pub fn identify(&mut self, unmarked: &BTreeSet<(String, String)>) {
        for (mock, tool) in unmarked {
            if self.tools.iter().any(|it| it.mock.as_ref() == Some(mock) && it.tool.as_ref() == Some(tool)) {
                continue;
            }
            // Some hosts put a prefix before the two names, and some a hash after them.
            let candidates = self.tools.iter_mut().filter(|offered| {
                let is_joined = letters(&offered.name).contains(&letters(&format!("{mock}{tool}")));
                offered.mock.is_none() && (is_joined || offered.name == *tool)
            });
            // The bare name comes last, since it may be that of one of the host's own tools.
            if let Some(offered) = candidates.min_by_key(|offered| (offered.name == *tool, offered.name.len())) {
                (offered.mock, offered.tool) = (Some(mock.clone()), Some(tool.clone()));
            }
        }
    }

    pub fn text(&self) -> String {
        join(&self.parts)
    }

    /// The text of all messages, without the results of calls.
    pub fn messages(&self) -> String {
        messages(&self.parts).collect::<Vec<_>>().join("\n")
    }

    /// The text of the messages since the last result or final answer.
    pub fn latest_messages(&self) -> String {
        let start = self.parts.iter().rposition(|part| part.is_final_answer() || matches!(part, Part::Result(_)));
        messages(&self.parts[start.map_or(0, |place| place + 1)..]).collect::<Vec<_>>().join("\n")
    }

    pub fn last_message(&self) -> &str {
        messages(&self.parts).next_back().unwrap_or_default()
    }

    /// The last thing that the model said was something other than its final answer.
    pub fn follows_a_call(&self) -> bool {
        let spoke = self.parts.iter().rposition(|part| matches!(part, Part::Assistant));
        spoke.is_some_and(|place| !self.parts[place..].iter().any(Part::is_final_answer))
    }

    /// Whether the request leaves it to the model to call tools, as those of a turn do.
    pub fn invites_calls(&self) -> bool {
        let only_wants_json = self.structured && self.tools.iter().all(|tool| tool.mock.is_none());
        let is_free = matches!(self.tool_choice, ToolChoice::Auto | ToolChoice::Required);
        self.lists_tools && is_free && !only_wants_json
    }

    /// The results that may be new. Media that follows a result counts as its own, since not every API lets a
    /// result hold any.
    pub fn results(&self) -> Vec<ToolResult> {
        let mut results: Vec<ToolResult> = Vec::new();
        let mut since_assistant = 0;
        for part in &self.parts {
            match part {
                Part::Assistant => {
                    // A result without an id can only answer the latest call, so earlier ones are dropped.
                    let latest = results.split_off(since_assistant);
                    results.extend(latest.into_iter().filter(|result| result.id.is_some()));
                    since_assistant = results.len();
                }
                Part::Result(result) => results.push(result.clone()),
                Part::Media(media) => {
                    results[since_assistant..].last_mut().into_iter().for_each(|last| last.media.push(media.clone()));
                }
                Part::Text(_) | Part::Unconverted => {}
            }
        }
        results
    }
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Content that is a string or a list of blocks. A block that `read` does not know is kept as its JSON.
pub fn content(value: &Value, read: fn(&Value) -> Option<Part>) -> Vec<Part> {
    let block = |block: &Value| match block["text"].as_str() {
        Some(text) => Part::Text(text.to_owned()),
        None => read(block).unwrap_or_else(|| Part::Text(block.to_string())),
    };
    match value {
        Value::String(text) => vec![Part::Text(text.clone())],
        blocks => items(blocks).iter().map(block).collect(),
    }
}
