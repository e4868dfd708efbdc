//! The short forms of a request for input: `elicit` and `sample`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::content::Content;
use super::table::Validate;
use crate::util::ensure;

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
        match &self.url {
            Some(url) if modern => json!({ "mode": "url", "message": message, "url": url }),
            Some(url) => json!({ "mode": "url", "message": message, "url": url, "elicitationId": ELICITATION_ID }),
            None => {
                let usual = || json!({ "type": "object", "properties": { "answer": { "type": "string" } } });
                let schema = self.schema.clone().unwrap_or_else(usual);
                json!({ "mode": "form", "message": message, "requestedSchema": schema })
            }
        }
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
}

impl Validate for Sample {
    const SHORT: Option<&'static str> = Some("text");
}

impl Sample {
    pub const METHOD: &str = "sampling/createMessage";

    pub fn params(&self) -> Value {
        let message = json!({ "role": "user", "content": { "type": "text", "text": self.text } });
        json!({ "messages": [message], "maxTokens": self.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS) })
    }

    pub(super) fn content(&self) -> Content<'_> {
        Content::default().text([&self.text])
    }
}
