//! Whether a tool call runs, asks or is denied.

use serde::Deserialize;

use super::places::Places;
use crate::files::{FileError, read_json};

/// What happens to a call that no rule matches. clap reads the command line's names, serde the session protocol's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    #[value(name = "untrusted")]
    PromptUnmatched,
    #[default]
    OnRequest,
    #[value(name = "never")]
    AllowAll,
    #[value(skip)]
    DenyUnmatched,
}

/// From the most lenient to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Allow,
    Prompt,
    Deny,
}

#[derive(Default, Deserialize)]
pub struct Rules {
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
struct Rule {
    effect: Effect,
    rule: Subject,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Subject {
    ToolAction {
        tool_name: String,
    },
    /// Rules about shell commands and the like, which no MCP call matches.
    #[serde(other)]
    Other,
}

impl Rules {
    pub fn load(places: &Places) -> Result<Self, FileError> {
        Ok(read_json(&places.approval_file())?.unwrap_or_default())
    }

    /// The strictest rule for the registered name, or else what the mode says.
    pub fn effect(&self, mode: Mode, registered_name: &str, read_only: bool) -> Effect {
        let matches =
            |rule: &&Rule| matches!(&rule.rule, Subject::ToolAction { tool_name } if tool_name == registered_name);
        self.rules.iter().filter(matches).map(|rule| rule.effect).max().unwrap_or(match mode {
            Mode::OnRequest if read_only => Effect::Allow,
            Mode::OnRequest | Mode::PromptUnmatched => Effect::Prompt,
            Mode::AllowAll => Effect::Allow,
            Mode::DenyUnmatched => Effect::Deny,
        })
    }
}
