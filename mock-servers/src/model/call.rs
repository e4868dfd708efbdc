//! One call in the model's script.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::event::OfferedTool;
use crate::script::table::{Validate, Validated};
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
    /// `{}` by default.
    pub arguments: Option<Value>,
    /// In place of a tool: starts a sub-agent, which makes these calls.
    pub delegate: Option<Vec<Call>>,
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
        ensure(names_a_tool || call.delegate.is_some(), "a call needs `tool`, `name` or `delegate`")?;
        let only_delegates = call.delegate.is_none() || !(names_a_tool || call.arguments.is_some());
        ensure(only_delegates, "`delegate` takes no `tool`, `name` or `arguments`")?;
        ensure(call.tool.is_some() || !call.absent, "`absent` needs `tool`")?;
        ensure(call.tool.is_some() || call.mock.is_none(), "`mock` needs `tool`")
    }
}

impl<'de> Deserialize<'de> for Call {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Validated::deserialize(deserializer).map(|Validated(Unchecked(call))| call)
    }
}
