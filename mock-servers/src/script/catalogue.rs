//! The tools, resources and prompts of a script.

use std::num::NonZeroU16;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::content::Content;
use super::table::Validate;
use super::task::TaskOptions;
use crate::util::ensure;

/// What a tool counts toward the size of its script, besides the text that the script gives it.
const TOOL_BYTES: usize = 512;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MockTool")]
pub struct Tool {
    pub name: String,
    /// Follows the marker in the tool's description.
    pub description: Option<String>,
    /// `annotations.readOnlyHint`; absent unless given.
    pub read_only: Option<bool>,
    pub input_schema: Option<Value>,
    pub output_schema: Option<Value>,
    #[serde(rename = "_meta", alias = "meta")]
    pub meta: Option<Value>,
    /// Further members of the definition, which replace generated ones.
    #[serde(default)]
    pub extra: Map<String, Value>,
    /// Members to leave out of the definition.
    #[serde(default)]
    pub omit: Vec<Omitted>,
    /// A call's result is this text.
    pub text: Option<String>,
    /// A call's result is this JSON.
    pub result: Option<Value>,
    /// A call runs as a task.
    pub task: Option<TaskOptions>,
    /// Stands for this many tools, with `_1`, `_2` and so on after the name.
    pub copies: Option<NonZeroU16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Omitted {
    Description,
    InputSchema,
}

impl Validate for Tool {
    const SHORT: Option<&'static str> = Some("name");

    fn check(&self) -> Result<(), String> {
        ensure(self.text.is_none() || self.result.is_none(), "give `text` or `result`, not both")?;
        let given = |member| match member {
            &Omitted::Description => self.description.is_some(),
            Omitted::InputSchema => self.input_schema.is_some(),
        };
        ensure(!self.omit.iter().any(given), "`omit` names a member that is also given")?;
        self.content().check()
    }
}

impl Tool {
    /// Whether the script gives any of what a list says of it, beyond its name.
    pub(super) fn is_described(&self) -> bool {
        let has_json = [&self.input_schema, &self.output_schema, &self.meta].iter().any(|member| member.is_some());
        let has_others = !self.extra.is_empty() || !self.omit.is_empty() || self.copies.is_some();
        has_json || has_others || self.description.is_some() || self.read_only.is_some()
    }

    pub(super) fn count(&self) -> u16 {
        self.copies.map_or(1, NonZeroU16::get)
    }

    /// Its name, or the name of each copy.
    pub fn names(&self) -> impl Iterator<Item = String> {
        (1..=self.count()).map(|number| match self.copies {
            Some(_) => format!("{}_{number}", self.name),
            None => self.name.clone(),
        })
    }

    pub fn expand(&self) -> impl Iterator<Item = ListedTool> {
        let shared = Arc::new(self.clone());
        self.names().map(move |name| ListedTool { name, script: shared.clone() })
    }

    pub(super) fn content(&self) -> Content<'_> {
        // The marker repeats the name, and percent-encoding can make it three times as long.
        let name = Content::default().literal([&self.name]).times(4);
        let members = [&self.input_schema, &self.output_schema, &self.meta].into_iter().flatten();
        let definition = name.plus(TOOL_BYTES).text(&self.description).json(members).object(&self.extra);
        // A list holds every copy's definition, but a call returns one result.
        let task = self.task.iter().map(TaskOptions::content);
        definition.times(self.count().into()).text(&self.text).json(&self.result).with(task)
    }
}

/// A tool in a mock's current list. Copies differ only in their names.
pub struct ListedTool {
    pub name: String,
    pub script: Arc<Tool>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MockResource")]
pub struct Resource {
    pub uri: String,
    pub name: Option<String>,
    pub mime_type: Option<String>,
    pub text: Option<String>,
    /// Binary content, in Base64.
    pub blob: Option<String>,
}

impl Resource {
    pub(super) fn content(&self) -> Content<'_> {
        Content::default().literal([&self.uri]).literal(&self.blob).text(&self.text)
    }
}

impl Validate for Resource {
    const SHORT: Option<&'static str> = Some("uri");

    fn check(&self) -> Result<(), String> {
        ensure(self.text.is_none() || self.blob.is_none(), "give `text` or `blob`, not both")?;
        self.content().check()
    }
}

/// Whether a URI could come from a template: each `{expression}` stands for any text.
pub fn fits_template(template: &str, uri: &str) -> bool {
    let mut literals = template.split('{').map(|part| part.split_once('}').map_or(part, |(_, literal)| literal));
    let Some(rest) = uri.strip_prefix(literals.next().unwrap_or_default()) else { return false };
    let Some(last) = literals.next_back() else { return rest.is_empty() };
    literals.try_fold(rest, |rest, literal| Some(rest.split_once(literal)?.1)).is_some_and(|rest| rest.ends_with(last))
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MockPrompt")]
pub struct Prompt {
    pub name: String,
    pub description: Option<String>,
    /// The names of its optional arguments.
    #[serde(default)]
    pub arguments: Vec<String>,
    pub text: Option<String>,
}

impl Prompt {
    pub(super) fn content(&self) -> Content<'_> {
        Content::default().literal([&self.name]).text(&self.description).text(&self.text)
    }
}

impl Validate for Prompt {
    const SHORT: Option<&'static str> = Some("name");

    fn check(&self) -> Result<(), String> {
        self.content().check()
    }
}
