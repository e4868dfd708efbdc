//! Changes to an environment, as scenarios and adapters write them.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::fill::{Fill, Filled, Lookup};

/// Changes to an environment.
pub type EnvChanges = IndexMap<String, EnvValue>;

/// A variable's text, or `false` to remove it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(!try_from, with = "Value", extend("anyOf" = [{ "type": "string" }, { "const": false }]))]
pub struct EnvValue(pub Option<String>);

impl TryFrom<Value> for EnvValue {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(text) if !text.contains('\0') => Ok(Self(Some(text))),
            Value::Bool(false) => Ok(Self(None)),
            _ => Err("expected a string without NUL, or `false` to remove the variable"),
        }
    }
}

impl Fill for EnvValue {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        self.0.fill(lookup)
    }
}
