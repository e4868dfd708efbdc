//! What a person does at a running host, one thing at a time.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::expression::Expression;
use super::fill::{Fill, Filled, Lookup};
use super::key::Key;
use super::one_or_many::OneOrMany;

#[derive(Clone, Debug)]
pub enum Input {
    /// Typed, and followed by Enter.
    Line(String),
    /// Typed, with no Enter.
    Text(String),
    Paste(String),
    Press(Vec<Key>),
    /// Pressed again and again, or not at all, until the screen shows this.
    PressUntil(Vec<Key>, Expression),
    /// Waits until the screen shows this.
    Shows(Expression),
    Pause(Duration),
}

/// Exactly one of `text`, `paste`, `press`, `shows` and `pause_ms`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct Written {
    /// Type this, with no Enter.
    text: Option<String>,
    paste: Option<String>,
    press: Option<OneOrMany<Key>>,
    /// Press the keys as often as it takes for the screen to match this.
    until: Option<Expression>,
    /// Wait until the screen matches this.
    shows: Option<Expression>,
    /// Let this much time pass, for a dialog that refuses a quick answer.
    pause_ms: Option<u16>,
}

impl Written {
    fn typed(self) -> Result<Input, &'static str> {
        let press = match (self.press, self.until) {
            (None, Some(_)) => return Err("`until` needs `press`"),
            (Some(keys), Some(shown)) => Some(Input::PressUntil(keys.to_vec(), shown)),
            (keys, None) => keys.map(|keys| Input::Press(keys.to_vec())),
        };
        let pause = self.pause_ms.map(|ms| Input::Pause(Duration::from_millis(ms.into())));
        let kinds =
            [self.text.map(Input::Text), self.paste.map(Input::Paste), press, self.shows.map(Input::Shows), pause];
        let mut given = kinds.into_iter().flatten();
        match (given.next(), given.next()) {
            (Some(input), None) => Ok(input),
            _ => Err("give exactly one of text, paste, press, shows and pause_ms"),
        }
    }
}

impl<'de> Deserialize<'de> for Input {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct LineOrTable;

        impl<'de> Visitor<'de> for LineOrTable {
            type Value = Input;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a line to type, or a table such as { press = \"Enter\" }")
            }

            fn visit_str<E: Error>(self, line: &str) -> Result<Input, E> {
                Ok(Input::Line(line.to_owned()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Input, A::Error> {
                Written::deserialize(MapAccessDeserializer::new(map))?.typed().map_err(Error::custom)
            }
        }

        deserializer.deserialize_any(LineOrTable)
    }
}

impl JsonSchema for Input {
    fn schema_name() -> Cow<'static, str> {
        "Input".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let line = json_schema!({ "type": "string", "description": "A line to type, followed by Enter." });
        json_schema!({ "anyOf": [line, generator.subschema_for::<Written>()] })
    }
}

impl Fill for Input {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        match self {
            Self::Line(text) | Self::Text(text) | Self::Paste(text) => text.fill(lookup),
            Self::PressUntil(_, shown) | Self::Shows(shown) => shown.fill(lookup),
            Self::Press(_) | Self::Pause(_) => Ok(()),
        }
    }
}

/// As a timeline shows it.
impl fmt::Display for Input {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let names = |keys: &[Key]| keys.iter().map(Key::to_string).collect::<Vec<_>>().join(", ");
        match self {
            Self::Line(line) => write!(formatter, "type {line}"),
            Self::Text(text) => write!(formatter, "type {text} without Enter"),
            Self::Paste(text) => write!(formatter, "paste {text}"),
            Self::Press(keys) => write!(formatter, "press {}", names(keys)),
            Self::PressUntil(keys, shown) => {
                write!(formatter, "press {} until the screen shows /{}/", names(keys), shown.as_str())
            }
            Self::Pause(time) => write!(formatter, "pause for {time:?}"),
            Self::Shows(shown) => write!(formatter, "wait until the screen shows /{}/", shown.as_str()),
        }
    }
}
