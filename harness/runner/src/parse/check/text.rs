//! Checks of plain text.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::pattern::{Pattern, TEXT_OPERATORS};
use crate::parse::fill::{Fill, Filled, Lookup};

/// A string to equal, `true` or `false` for presence, or a table of `equals`, `contains`, `lacks`, `any`, `in_order`
/// and `matches`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(extend("type" = ["string", "boolean", "object"], "propertyNames" = { "enum": TEXT_OPERATORS }))]
pub struct Text(Pattern);

impl Text {
    pub fn matches(&self, text: &str) -> bool {
        self.0.matches(Some(&text.into()))
    }

    pub fn describe(&self, noun: &str) -> String {
        self.0.describe(noun)
    }

    pub fn mismatch(&self, text: Option<&str>) -> Option<(String, String)> {
        self.0.mismatch(text.map(Value::from).as_ref())
    }
}

impl Fill for Text {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        self.0.fill(lookup)
    }
}

impl TryFrom<Value> for Text {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        let pattern = match written {
            Value::String(_) => written,
            Value::Bool(present) => json!({ "$present": present }),
            Value::Object(operators) if !operators.is_empty() => {
                if let Some(name) = operators.keys().find(|name| !TEXT_OPERATORS.contains(&name.as_str())) {
                    return Err(format!("unknown field `{name}`, expected one of {}", TEXT_OPERATORS.join(", ")));
                }
                operators.into_iter().map(|(name, operand)| (format!("${name}"), operand)).collect()
            }
            _ => return Err("expected a string, a boolean, or a table such as `{ contains = \"...\" }`".into()),
        };
        pattern.try_into().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checks_that_cannot_fail_are_refused() {
        for text in [json!({}), json!({ "contains": "" }), json!({ "lacks": [] }), json!({ "contain": "a" })] {
            assert!(Text::try_from(text.clone()).is_err(), "{text}");
        }
    }
}
