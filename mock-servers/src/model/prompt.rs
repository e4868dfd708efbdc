//! A request to the model, in the terms that the four APIs share.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::event::OfferedTool;
use crate::marker;

#[derive(Default)]
pub struct Prompt {
    pub tools: Vec<OfferedTool>,
    pub parts: Vec<Part>,
    /// The host asked for JSON, as it does for a title or a classification.
    pub structured: bool,
}

pub enum Part {
    /// The start of something that the model said.
    Assistant,
    Text(String),
    Media(Media),
    Result(ToolResult),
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
}

/// A call that the model makes.
#[derive(Clone)]
pub struct ToolUse {
    pub id: String,
    /// With its namespace, if it has one.
    pub name: String,
    pub namespace: Option<String>,
    pub arguments: Value,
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
        Self { id: id.as_str().map(str::to_owned), text: join(&content), media, ..Self::default() }
    }

    pub fn answers(&self, call: &ToolUse) -> bool {
        // Some hosts put a prefix on the id, and Gemini's API lets them leave it out.
        self.id.as_ref().map_or(self.name.as_ref() == Some(&call.name), |id| id.contains(&call.id))
    }
}

impl Part {
    pub fn media(&self) -> &[Media] {
        match self {
            Self::Media(media) => std::slice::from_ref(media),
            Self::Result(result) => &result.media,
            Self::Assistant | Self::Text(_) => &[],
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

impl Prompt {
    pub fn offer(&mut self, namespace: Option<&str>, definition: &Value, schema: &Value) {
        let Some(name) = definition["name"].as_str() else { return };
        let description = text(&definition["description"]);
        let (mock, tool) = marker::read(&description).unzip();
        let name = namespace.map_or_else(|| name.to_owned(), |namespace| format!("{namespace}__{name}"));
        let namespace = namespace.map(str::to_owned);
        self.tools.push(OfferedTool { name, namespace, mock, tool, description, schema: schema.clone() });
    }

    /// Finds the tools that have no marker by their names, which hosts make from the server's and the tool's.
    pub fn identify(&mut self, unmarked: &BTreeSet<(String, String)>) {
        let letters = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        for (mock, tool) in unmarked {
            let candidates = self.tools.iter_mut().filter(|offered| {
                offered.mock.is_none() && letters(&offered.name).ends_with(&letters(&format!("{mock}{tool}")))
            });
            if let Some(offered) = candidates.min_by_key(|offered| offered.name.len()) {
                (offered.mock, offered.tool) = (Some(mock.clone()), Some(tool.clone()));
            }
        }
    }

    pub fn text(&self) -> String {
        join(&self.parts)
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
                Part::Text(_) => {}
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
