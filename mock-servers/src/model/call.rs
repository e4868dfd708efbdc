//! One call in the model's script.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::event::OfferedTool;
use crate::script::table::{Validate, Validated};
use crate::script::text::NULL;
use crate::util::ensure;

/// A tool call for the model to make.
#[derive(Clone, Debug, Default, JsonSchema)]
#[schemars(deny_unknown_fields, default, rename = "ModelCall")]
pub struct Call {
    /// The mock whose tool to call; any mock if absent.
    pub mock: Option<String>,
    /// The tool's name on the mock. It is found by its marker, whatever the host calls it.
    pub tool: Option<String>,
    /// The tool is deliberately not one of the mock's.
    pub absent: bool,
    /// A literal name, which is sent even if it was not offered. Beside `tool`, it is used if that is not found.
    pub name: Option<String>,
    /// `{}` by default. The string `%null%` stands for `null`.
    pub arguments: Option<Value>,
    /// In place of a tool: starts a sub-agent, which makes these calls.
    pub delegate: Option<Vec<Call>>,
    /// The server that `read` or `list` is about.
    pub server: Option<String>,
    /// In place of a tool: reads the resource with this URI. The runner makes it a call of the host's own tool.
    pub read: Option<String>,
    /// In place of a tool: lists what the server has of this kind, likewise.
    pub list: Option<Listing>,
    /// Goes in the same response as the call before it.
    pub parallel: bool,
    /// A barrier to release first.
    pub release: Option<String>,
    /// A barrier to wait for next.
    pub hold: Option<String>,
    /// The time to wait after that.
    pub delay_ms: Option<u64>,
    /// From this turn on, reject bad tool names, schemas and images as the real provider does.
    pub strict: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Listing {
    Resources,
    Templates,
}

impl Call {
    /// This call, and all that it leaves to sub-agents.
    pub fn with_delegated(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.delegate.iter().flatten().flat_map(Self::with_delegated)).collect()
    }

    pub(super) fn wants(&self, offered: &OfferedTool) -> bool {
        match &self.tool {
            Some(_) => offered.tool == self.tool && (self.mock.is_none() || offered.mock == self.mock),
            None => self.name.as_ref() == Some(&offered.name),
        }
    }
}

/// Mirrors [`Call`], so that its keys can be checked against each other as they are read.
#[derive(Deserialize)]
#[serde(remote = "Call", deny_unknown_fields, default = "Call::default")]
struct CallKeys {
    mock: Option<String>,
    tool: Option<String>,
    absent: bool,
    name: Option<String>,
    arguments: Option<Value>,
    delegate: Option<Vec<Call>>,
    server: Option<String>,
    read: Option<String>,
    list: Option<Listing>,
    parallel: bool,
    release: Option<String>,
    hold: Option<String>,
    delay_ms: Option<u64>,
    strict: bool,
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Unchecked(#[serde(with = "CallKeys")] Call);

impl Validate for Unchecked {
    fn check(&self) -> Result<(), String> {
        let Self(call) = self;
        let names_a_tool = call.tool.is_some() || call.name.is_some();
        let others =
            [("delegate", call.delegate.is_some()), ("read", call.read.is_some()), ("list", call.list.is_some())];
        let others = Vec::from_iter(others.into_iter().filter_map(|(key, is_given)| is_given.then_some(key)));
        match others[..] {
            [] => ensure(names_a_tool, "a call needs `tool`, `name`, `delegate`, `read` or `list`")?,
            [key] => {
                let is_alone = !names_a_tool && call.arguments.is_none();
                ensure(is_alone, &format!("`{key}` takes no `tool`, `name` or `arguments`"))?;
            }
            [one, other, ..] => return Err(format!("give `{one}` or `{other}`, not both")),
        }
        let is_about_resources = call.read.is_some() || call.list.is_some();
        ensure(is_about_resources == call.server.is_some(), "`server` goes with `read` or `list`, which need it")?;
        ensure(call.tool.is_some() || !call.absent, "`absent` needs `tool`")?;
        ensure(call.tool.is_some() || call.mock.is_none(), "`mock` needs `tool`")
    }
}

impl<'de> Deserialize<'de> for Call {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Validated(Unchecked(mut call)) = Validated::deserialize(deserializer)?;
        call.arguments.iter_mut().for_each(put_nulls);
        Ok(call)
    }
}

/// TOML has no `null`.
fn put_nulls(value: &mut Value) {
    match value {
        Value::String(text) if text == NULL => *value = Value::Null,
        Value::Array(items) => items.iter_mut().for_each(put_nulls),
        Value::Object(members) => members.values_mut().for_each(put_nulls),
        _ => {}
    }
}
