//! The tools, resources and prompts of a script.

use std::num::NonZeroU16;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::table::{Check, ensure};
use super::text;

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
    /// Stands for this many tools, with `_1`, `_2` and so on after the name.
    pub copies: Option<NonZeroU16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Omitted {
    Description,
    InputSchema,
}

impl Check for Tool {
    const SHORT: Option<&'static str> = Some("name");

    fn check(&self) -> Result<(), String> {
        ensure(self.text.is_none() || self.result.is_none(), "give `text` or `result`, not both")?;
        let given = |member| match member {
            &Omitted::Description => self.description.is_some(),
            Omitted::InputSchema => self.input_schema.is_some(),
        };
        ensure(!self.omit.iter().any(given), "`omit` names a member that is also given")?;
        text::check(&format!("{self:?}"))
    }
}

impl Tool {
    pub fn expand(&self) -> impl Iterator<Item = Tool> {
        (1..=self.copies.map_or(1, NonZeroU16::get)).map(|number| match self.copies {
            Some(_) => Tool { name: format!("{}_{number}", self.name), copies: None, ..self.clone() },
            None => self.clone(),
        })
    }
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

impl Check for Resource {
    const SHORT: Option<&'static str> = Some("uri");

    fn check(&self) -> Result<(), String> {
        ensure(self.text.is_none() || self.blob.is_none(), "give `text` or `blob`, not both")?;
        text::check(&format!("{self:?}"))
    }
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

impl Check for Prompt {
    const SHORT: Option<&'static str> = Some("name");

    fn check(&self) -> Result<(), String> {
        text::check(&format!("{self:?}"))
    }
}
