//! What a step asks of a running host, in terms that an adapter maps to the host's own interface.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::parse::adapter::IntentKey;
use crate::parse::fill::{Fill, Filled, Lookup, fill_fields};

#[derive(Clone, Debug)]
pub enum Request {
    /// With its prompt.
    Turn(String),
    Inventory,
    Dismiss,
    Interrupt,
    Answer(Choice),
    /// With the text for the form's one field.
    Fill(String),
    /// With the server.
    Details(String),
    Login(String),
    Reconnect(String),
    Reload,
    UsePrompt(PromptUse),
    /// With the text for the form's one field, which is not sent yet.
    Draft(String),
    /// With the prompt in place of the server's.
    EditSampling(String),
    /// With the server.
    ListTools(String),
    /// With the folder's path.
    AddFolder(String),
    /// With the beginning of the last argument's value.
    Complete(PromptUse),
    Clear,
}

/// An answer to a question of the host.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Trust,
    Distrust,
    AllowOnce,
    AllowAlways,
    Deny,
    /// Of a form.
    Decline,
    Accept,
    OpenUrl,
    RefuseUrl,
    StopWaiting,
    ReviewSampling,
    AllowSampling,
    DenySampling,
}

/// A server's prompt, and the values of its arguments in their order.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PromptUse {
    pub server: String,
    pub name: String,
    #[serde(default)]
    pub arguments: IndexMap<String, String>,
}

fill_fields!(PromptUse { server, name, arguments });

impl Request {
    /// Its key in a scenario's file.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Turn(_) => "turn",
            Self::Inventory => "inventory",
            Self::Dismiss => "dismiss",
            Self::Interrupt => "interrupt",
            Self::Answer(_) => "answer",
            Self::Fill(_) => "fill",
            Self::Details(_) => "details",
            Self::Login(_) => "login",
            Self::Reconnect(_) => "reconnect",
            Self::Reload => "reload",
            Self::UsePrompt(_) => "use_prompt",
            Self::Draft(_) => "draft",
            Self::EditSampling(_) => "edit_sampling",
            Self::ListTools(_) => "list_tools",
            Self::AddFolder(_) => "add_folder",
            Self::Complete(_) => "complete",
            Self::Clear => "clear",
        }
    }

    /// Its key in an adapter.
    pub fn key(&self) -> IntentKey {
        match self {
            Self::Turn(_) => IntentKey::Turn,
            Self::Inventory => IntentKey::Inventory,
            Self::Dismiss => IntentKey::Dismiss,
            Self::Interrupt => IntentKey::Interrupt,
            Self::Answer(Choice::Trust) => IntentKey::Trust,
            Self::Answer(Choice::Distrust) => IntentKey::Distrust,
            Self::Answer(Choice::AllowOnce) => IntentKey::AllowOnce,
            Self::Answer(Choice::AllowAlways) => IntentKey::AllowAlways,
            Self::Answer(Choice::Deny) => IntentKey::Deny,
            Self::Answer(Choice::Decline) => IntentKey::Decline,
            Self::Answer(Choice::Accept) => IntentKey::Accept,
            Self::Answer(Choice::OpenUrl) => IntentKey::OpenUrl,
            Self::Answer(Choice::RefuseUrl) => IntentKey::RefuseUrl,
            Self::Answer(Choice::StopWaiting) => IntentKey::StopWaiting,
            Self::Answer(Choice::ReviewSampling) => IntentKey::ReviewSampling,
            Self::Answer(Choice::AllowSampling) => IntentKey::AllowSampling,
            Self::Answer(Choice::DenySampling) => IntentKey::DenySampling,
            Self::Fill(_) => IntentKey::Fill,
            Self::Details(_) => IntentKey::Details,
            Self::Login(_) => IntentKey::Login,
            Self::Reconnect(_) => IntentKey::Reconnect,
            Self::Reload => IntentKey::Reload,
            Self::UsePrompt(_) => IntentKey::UsePrompt,
            Self::Draft(_) => IntentKey::Draft,
            Self::EditSampling(_) => IntentKey::EditSampling,
            Self::ListTools(_) => IntentKey::ListTools,
            Self::AddFolder(_) => IntentKey::AddFolder,
            Self::Complete(_) => IntentKey::Complete,
            Self::Clear => IntentKey::Clear,
        }
    }

    /// The server that it is about.
    pub fn server(&self) -> Option<&str> {
        match self {
            Self::Details(server) | Self::Login(server) | Self::Reconnect(server) | Self::ListTools(server) => {
                Some(server)
            }
            Self::UsePrompt(prompt) | Self::Complete(prompt) => Some(&prompt.server),
            _ => None,
        }
    }
}

impl Fill for Request {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        match self {
            Self::Turn(text) | Self::Fill(text) => text.fill(lookup),
            Self::Details(server) | Self::Login(server) | Self::Reconnect(server) => server.fill(lookup),
            Self::Draft(text) | Self::EditSampling(text) | Self::AddFolder(text) => text.fill(lookup),
            Self::ListTools(server) => server.fill(lookup),
            Self::UsePrompt(prompt) | Self::Complete(prompt) => prompt.fill(lookup),
            Self::Inventory | Self::Dismiss | Self::Interrupt | Self::Answer(_) | Self::Reload | Self::Clear => Ok(()),
        }
    }
}
