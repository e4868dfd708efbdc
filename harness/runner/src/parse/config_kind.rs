//! The kinds of config file and of transport, which scenarios and adapters both name.

use schemars::JsonSchema;
use serde::Deserialize;

use super::fill::holds_no_text;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, JsonSchema, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Scope {
    #[default]
    User,
    Project,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Transport {
    #[default]
    Stdio,
    Http,
    Sse,
    Ws,
    /// For a mock with `tcp = true`.
    Tcp,
}

holds_no_text!(Scope, Transport);
