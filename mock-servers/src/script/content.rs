//! What a part of a script can make a mock send, and how large that is.
//!
//! `copies` and tokens let a short script stand for gigabytes, so each script is measured before it is expanded.

use serde_json::{Map, Value};

use super::text;
use crate::util::{MAX_MESSAGE, ensure, json_length};

/// About the memory that a JSON value takes besides its text.
const VALUE_BYTES: usize = 128;

#[derive(Default)]
pub struct Content<'a> {
    /// The strings in which tokens expand.
    texts: Vec<&'a str>,
    bytes: usize,
}

impl<'a> Content<'a> {
    pub fn plus(self, bytes: usize) -> Self {
        Self { bytes: self.bytes.saturating_add(bytes), ..self }
    }

    pub fn times(self, count: usize) -> Self {
        Self { bytes: self.bytes.saturating_mul(count), ..self }
    }

    pub fn with(self, parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().fold(self, |mut sum, part| {
            sum.texts.extend(part.texts);
            sum.plus(part.bytes)
        })
    }

    /// Adds strings that are sent as they are.
    pub fn literal(self, texts: impl IntoIterator<Item = &'a String>) -> Self {
        texts.into_iter().map(json_length).fold(self, Self::plus)
    }

    /// Adds strings in which tokens expand.
    pub fn text(self, texts: impl IntoIterator<Item = &'a String>) -> Self {
        self.with(texts.into_iter().map(|text| Self { texts: vec![text], bytes: text::expanded_length(text) }))
    }

    pub fn json(self, values: impl IntoIterator<Item = &'a Value>) -> Self {
        values.into_iter().fold(self, |sum, value| {
            let sum = sum.plus(VALUE_BYTES);
            match value {
                Value::String(text) => sum.text([text]),
                Value::Array(items) => sum.json(items),
                Value::Object(members) => sum.object(members),
                Value::Null | Value::Bool(_) | Value::Number(_) => sum,
            }
        })
    }

    pub fn object(self, members: &'a Map<String, Value>) -> Self {
        self.literal(members.keys()).json(members.values())
    }

    /// Whether the mock may tell a host this name somewhere in its text.
    pub fn mentions(&self, name: &str) -> bool {
        self.texts.iter().any(|text| text.contains(name))
    }

    /// Refuses content that is too large or holds a mistyped token.
    pub fn check(&self) -> Result<(), String> {
        let (size, limit) = (self.bytes.div_ceil(1 << 20), MAX_MESSAGE >> 20);
        let problem =
            format!("this expands to {size} MiB with its copies and tokens; a script is limited to {limit} MiB");
        ensure(self.bytes <= MAX_MESSAGE, &problem)?;
        self.texts.iter().copied().try_for_each(text::check_tokens)
    }
}
