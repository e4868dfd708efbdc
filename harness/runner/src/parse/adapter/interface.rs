//! An interface through which a running host takes one request after another: its session or its screen.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::parse::env::EnvChanges;
use crate::parse::expression::Expression;
use crate::parse::input::Input;
use crate::parse::one_or_many::OneOrMany;
use crate::parse::terminal::Terminal;

/// Tables to merge into files, by path.
pub type FileContents = IndexMap<String, Map<String, Value>>;

type Inputs = Option<OneOrMany<Input>>;

/// The adapter's table that describes an interface.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum InterfaceName {
    Session,
    Screen,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    /// What a person types and reads.
    #[default]
    Text,
    /// The Agent Client Protocol.
    Acp,
}

/// How to start a host that keeps running, and what to do for each intent.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Interface {
    /// The name of another executable in the host's folder, to start in its place.
    pub sibling: Option<String>,
    pub args: Vec<String>,
    pub env: EnvChanges,
    /// Files to write in the scenarios that use this interface.
    pub file: FileContents,
    pub protocol: Protocol,
    /// With ACP, the id of the method to authenticate with before the first session.
    pub auth_method: Option<String>,
    /// With ACP, the host ignores its config's servers, so all are given in `session/new`.
    pub gives_servers: bool,
    /// Default none for a session, and 100 columns by 32 rows for a screen.
    pub terminal: Option<Terminal>,
    /// A line to type first, for a host that prints nothing until it is spoken to.
    pub greeting: Option<String>,
    /// Matches what it prints whenever it waits for input. Without it, the host is ready when it has settled.
    pub ready: Option<Expression>,
    /// Matches the screen once the interface has started.
    pub opened: Option<Expression>,
    /// Matches the screen while the host still works.
    pub busy: Option<Expression>,
    /// Matches text that moves while the host waits for input, such as a clock.
    pub ignore: Option<Expression>,
    /// How long an idle host must show nothing new to have settled. Default 300.
    pub settle_ms: Option<u32>,
    /// Matches the part of the screen that is the server list. Goldens pin only that part.
    pub server_list: Option<Expression>,
    /// A word with which it says that a turn was stopped, if that is none of the usual English ones.
    pub stop_notice: Option<String>,
    /// Likewise, a word of its warning about a suspicious URL.
    pub url_warning: Option<String>,

    /// Takes a turn with `{{prompt}}`.
    pub turn: Inputs,
    /// Opens the server list.
    pub inventory: Inputs,
    /// Shows all that the host knows of `{{server}}`. Default `inventory`.
    pub details: Inputs,
    /// Leaves the server list for the prompt. Default nothing.
    pub dismiss: Inputs,
    /// Stops the turn.
    pub interrupt: Inputs,
    /// Trusts the project and its servers.
    pub trust: Inputs,
    /// Refuses to.
    pub distrust: Inputs,
    /// Allows the call that the host asks about.
    pub allow_once: Inputs,
    /// Allows it, and later calls of the tool.
    pub allow_always: Inputs,
    /// Refuses it.
    pub deny: Inputs,
    /// Enters `{{value}}` in a form with one text field, and sends it.
    pub fill: Inputs,
    /// Declines a form.
    pub decline: Inputs,
    /// Signs in to `{{server}}`.
    pub login: Inputs,
    /// Connects to `{{server}}` again.
    pub reconnect: Inputs,
    /// Reads the config again, and connects to the servers that are new in it. `[]` if the host watches its config.
    pub reload: Inputs,
    /// Uses the prompt `{{name}}` of `{{server}}` with `{{arguments}}`.
    pub use_prompt: Inputs,
    /// Puts `{{value}}` in the one field of a form, in place of what it holds, and sends nothing.
    pub draft: Inputs,
    /// Sends a form as it stands.
    pub accept: Inputs,
    /// Agrees to open the URL that a server asks the person to visit.
    pub open_url: Inputs,
    /// Refuses to.
    pub refuse_url: Inputs,
    /// After that visit, goes back to the prompt without word from the server. `[]` if the host does so by itself.
    pub stop_waiting: Inputs,
    /// Brings up the prompt of the sampling request that the host asks about. `[]` if the question shows it.
    pub review_sampling: Inputs,
    /// Replaces that prompt by `{{value}}`, and lets it go to the model.
    pub edit_sampling: Inputs,
    /// Lets it go to the model as it is.
    pub allow_sampling: Inputs,
    /// Rejects the request.
    pub deny_sampling: Inputs,
    /// Shows the tools that the model has from `{{server}}`.
    pub list_tools: Inputs,
    /// Adds the folder `{{value}}` to the roots.
    pub add_folder: Inputs,
    /// Begins to use the prompt `{{name}}` of `{{server}}` with `{{arguments}}`, and brings up suggestions for the last.
    pub complete: Inputs,
    /// Closes the suggestions, and empties the line.
    pub clear: Inputs,
    /// How each of a prompt's arguments is written, with `{{name}}` and `{{value}}`. Default the value alone.
    pub prompt_argument: Option<String>,
}

/// The keys of an interface that say what to do for an intent.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString, strum::EnumIter)]
#[strum(serialize_all = "snake_case")]
pub enum IntentKey {
    Turn,
    Inventory,
    Details,
    Dismiss,
    Interrupt,
    Trust,
    Distrust,
    AllowOnce,
    AllowAlways,
    Deny,
    Fill,
    Decline,
    Login,
    Reconnect,
    Reload,
    UsePrompt,
    Draft,
    Accept,
    OpenUrl,
    RefuseUrl,
    StopWaiting,
    ReviewSampling,
    EditSampling,
    AllowSampling,
    DenySampling,
    ListTools,
    AddFolder,
    Complete,
    Clear,
}

impl IntentKey {
    /// Whether the host then goes on to the model.
    pub fn continues_a_turn(self) -> bool {
        use IntentKey::*;
        let answers_a_call = matches!(self, AllowOnce | AllowAlways | Deny);
        let answers_for_input = matches!(self, Fill | Accept | Decline | OpenUrl | RefuseUrl | StopWaiting);
        let answers_for_sampling = matches!(self, EditSampling | AllowSampling | DenySampling);
        matches!(self, Turn | UsePrompt) || answers_a_call || answers_for_input || answers_for_sampling
    }

    fn is_part_of_acp(self) -> bool {
        use IntentKey::*;
        matches!(self, Turn | Interrupt | AllowOnce | AllowAlways | Deny)
    }
}

impl Interface {
    pub fn inputs(&self, key: IntentKey) -> Option<&[Input]> {
        match key {
            IntentKey::Turn => &self.turn,
            IntentKey::Inventory => &self.inventory,
            IntentKey::Details => return self.details.as_deref().or(self.inventory.as_deref()),
            // A list that is only printed needs no closing.
            IntentKey::Dismiss => return Some(self.dismiss.as_deref().unwrap_or_default()),
            IntentKey::Interrupt => &self.interrupt,
            IntentKey::Trust => &self.trust,
            IntentKey::Distrust => &self.distrust,
            IntentKey::AllowOnce => &self.allow_once,
            IntentKey::AllowAlways => &self.allow_always,
            IntentKey::Deny => &self.deny,
            IntentKey::Fill => &self.fill,
            IntentKey::Decline => &self.decline,
            IntentKey::Login => &self.login,
            IntentKey::Reconnect => &self.reconnect,
            IntentKey::Reload => &self.reload,
            IntentKey::UsePrompt => &self.use_prompt,
            IntentKey::Draft => &self.draft,
            IntentKey::Accept => &self.accept,
            IntentKey::OpenUrl => &self.open_url,
            IntentKey::RefuseUrl => &self.refuse_url,
            IntentKey::StopWaiting => &self.stop_waiting,
            IntentKey::ReviewSampling => &self.review_sampling,
            IntentKey::EditSampling => &self.edit_sampling,
            IntentKey::AllowSampling => &self.allow_sampling,
            IntentKey::DenySampling => &self.deny_sampling,
            IntentKey::ListTools => &self.list_tools,
            IntentKey::AddFolder => &self.add_folder,
            IntentKey::Complete => &self.complete,
            IntentKey::Clear => &self.clear,
        }
        .as_deref()
    }

    pub fn stop_notice(&self) -> String {
        self.stop_notice.clone().unwrap_or_else(|| "cancel".to_owned())
    }

    pub fn url_warning(&self) -> String {
        self.url_warning.clone().unwrap_or_else(|| "warn".to_owned())
    }

    pub fn can(&self, key: IntentKey) -> bool {
        self.inputs(key).is_some() || (self.protocol == Protocol::Acp && key.is_part_of_acp())
    }
}
