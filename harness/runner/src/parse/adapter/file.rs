//! Adapter files: how to configure and start one host.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::install::Install;
use super::interface::{FileContents, Interface, InterfaceName};
use super::scope::ScopeFile;
use super::tools::Tools;
use crate::parse::config_kind::{Scope, Transport};
use crate::parse::env::EnvChanges;
use crate::parse::expression::Expression;
use crate::parse::fill::fill_fields;
use crate::parse::terminal::Terminal;

/// How to configure and start one host.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Adapter {
    /// Default the file's name.
    pub name: Option<String>,
    /// A bundled host, or a file relative to this one.
    pub extends: Option<String>,
    /// Dotted keys to leave out of the adapter that this one extends.
    pub remove: Vec<String>,
    /// The dialect scenarios that it also runs.
    pub dialect: Option<String>,
    /// A path relative to this file, or a name on `PATH`.
    pub bin: Option<String>,
    pub install: Option<Install>,
    /// Arguments before those of every command.
    pub args: Vec<String>,
    pub version: Version,
    /// The host talks to the scripted model.
    pub model: bool,
    pub tools: Tools,
    /// What the host documents or supports.
    pub features: Vec<String>,
    /// A missing or orphaned golden fails the run.
    pub goldens_required: bool,
    pub env: EnvChanges,
    /// Variables to copy from the caller's environment.
    pub pass_env: Vec<String>,
    /// Programs from the caller's `PATH` that the host needs.
    pub programs: Vec<String>,
    /// Folders in `/etc` that the host reads.
    pub hide: Vec<String>,
    /// Files to write in every scenario.
    pub file: FileContents,
    /// The files and folders in which the host keeps its log, beside its standard error.
    pub log: Option<Vec<String>>,
    pub reference: Reference,
    /// Text to replace with a named placeholder in goldens.
    pub redact: IndexMap<String, Expression>,
    /// How long a scenario may take beyond its `waits_s`. Default 60.
    pub patience_s: Option<u32>,
    /// A hint of how long one start keeps a core busy. The runner measures it anyway.
    pub busy_ms: Option<u32>,
    /// A hint of how much memory the host takes, until the runner has measured it.
    pub memory_mb: Option<u32>,
    /// The host takes any free port for a sign-in, so sign-ins may overlap even where cases share a network.
    pub picks_free_ports: bool,
    pub scope: IndexMap<Scope, ScopeFile>,
    /// The entry of one server.
    pub server: IndexMap<Transport, Map<String, Value>>,
    pub setting: IndexMap<SettingName, Setting>,
    pub command: IndexMap<CommandName, Command>,
    /// The host as another program drives it, or as a person does line by line.
    pub session: Option<Interface>,
    /// The host's terminal interface.
    pub screen: Option<Interface>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Version {
    /// The arguments that make the host print its version.
    pub args: Option<Vec<String>>,
    /// Its first group is the version in what the host prints, for output that holds several.
    pub pattern: Option<Expression>,
    pub fixed: Option<String>,
}

/// How a config refers to a variable.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    pub plain: Option<String>,
    pub default: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SettingName {
    Portable,
    Trust,
    Approve,
    Oauth,
    Authority,
    ClientCertificate,
    Disabled,
    Required,
    Cwd,
    ClientId,
    ClientSecret,
    Scopes,
    SigningKey,
    ClientMetadataUrl,
    ClientCredentials,
    IdentityProvider,
    IdToken,
    Dpop,
    CallbackPort,
    Ping,
    SchemaOrigin,
    ToolTimeout,
    StartupTimeout,
    Deny,
    Log,
}

impl SettingName {
    /// Whether a case that asks for it still runs on a host that lacks it.
    pub fn is_optional(self) -> bool {
        match self {
            // A host without these trusts every folder, runs every tool unasked, or signs in wherever it must.
            Self::Portable | Self::Trust | Self::Approve | Self::Oauth => true,
            // A host may have a document of its own, and use DPoP unasked.
            Self::ClientMetadataUrl | Self::Dpop => true,
            _ => false,
        }
    }
}

/// How to ask the host for one thing.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Setting {
    /// Merged into the server's entry.
    pub entry: Map<String, Value>,
    pub file: FileContents,
    pub env: EnvChanges,
    /// Added to `turn`, `connect`, `call` and the session.
    pub args: Vec<String>,
    /// Added to `login`.
    pub login_args: Vec<String>,
    /// The only transports that have this setting.
    pub transports: Option<Vec<Transport>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CommandName {
    Turn,
    Resume,
    Inventory,
    Login,
    Logout,
    AddStdio,
    AddHttp,
    AddByLink,
    Remove,
    Connect,
    Call,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Command {
    pub args: Vec<String>,
    pub env: EnvChanges,
    /// Text for its standard input.
    pub input: Option<String>,
    pub terminal: Option<Terminal>,
    /// The command would not end by itself: it is killed when it first asks the model.
    pub stop_at_model: bool,
    /// Answers to its questions, in order.
    pub answers: Vec<Answer>,
    /// The host prints a sign-in URL and opens no browser.
    pub browse: bool,
    /// Repeated for each argument, to make `{{arg_flags}}`.
    pub arg_flag: Vec<String>,
    /// Repeated for each variable, to make `{{env_flags}}`.
    pub env_flag: Vec<String>,
    /// Repeated for each header, to make `{{header_flags}}`.
    pub header_flag: Vec<String>,
    /// For `resume`: more arguments for the turns before it, so that the host keeps their conversation.
    pub earlier_args: Vec<String>,
}

/// Input for a host that discards what is typed before it asks.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    /// Matches the question, in what the host has printed since the last answer.
    pub after: Expression,
    pub input: String,
}

fill_fields!(Answer { after, input });

impl Adapter {
    pub fn patience_s(&self) -> u32 {
        self.patience_s.unwrap_or(60)
    }

    pub fn interface(&self, name: InterfaceName) -> Option<&Interface> {
        match name {
            InterfaceName::Session => self.session.as_ref(),
            InterfaceName::Screen => self.screen.as_ref(),
        }
    }

    /// Its interfaces, the one that is quicker to drive first.
    pub fn interfaces(&self) -> impl Iterator<Item = (InterfaceName, &Interface)> {
        let names = [InterfaceName::Session, InterfaceName::Screen];
        names.into_iter().filter_map(|name| Some((name, self.interface(name)?)))
    }
}
