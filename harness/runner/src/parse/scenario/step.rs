//! One step of a case: what it does, and what it then looks at.

use std::time::Duration;

use hostcheck_mocks::Call;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::file::FileEntry;
use super::request::Request;
use crate::parse::check::Checks;
use crate::parse::env::EnvChanges;
use crate::parse::expression::Expression;
use crate::parse::fill::{Fill, Filled, Lookup, fill_fields};
use crate::parse::input::Input;
use crate::parse::key_path::KeyPath;
use crate::parse::limits::ProcessLimits;
use crate::parse::terminal::{Size, Terminal};

#[derive(Clone, Debug)]
pub struct Step {
    pub intent: Intent,
    /// The running process that the step addresses. Default the latest that was left running.
    pub session: Option<String>,
    /// The model's new script, if the step gives one.
    pub calls: Option<Vec<Call>>,
    pub observation: Observation,
    /// The `[[step]]` of the scenario's file that it comes from.
    pub origin: KeyPath,
}

/// The earlier step that started the process which the step at `index` addresses.
pub fn start_of_addressed(steps: &[Step], index: usize) -> Option<usize> {
    let wanted = steps[index].session.as_deref();
    let is_addressed = |name: &str| wanted.is_none_or(|wanted| wanted == name);
    steps[..index].iter().rposition(|step| step.intent.background().is_some_and(is_addressed))
}

#[derive(Clone, Debug)]
pub enum Intent {
    /// Starts the host.
    Start(HostCommand, LaunchOptions),
    /// Asks this of a running host.
    Request(Request),
    /// Types, pastes or presses keys in a running host.
    Input(Input),
    /// Gives a running host's terminal this size.
    Resize(Size),
    Settle,
    Pause(Duration),
    Browse(Browse),
    Signal(Signal),
    Close,
    Write(Vec<FileEntry>),
    Release(String),
    Wait,
}

/// What a newly started host is to do.
#[derive(Clone, Debug)]
pub enum HostCommand {
    /// With its prompt.
    Turn(String),
    /// A turn that goes on with the last conversation.
    Resume(String),
    Inventory,
    Login(String),
    Logout(String),
    Add(String),
    Remove(String),
    Run(Vec<String>),
    Open(Opening),
    /// Prints its version. Only the runner's own cases ask for it.
    Version,
}

/// How a session starts.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Opening {
    /// It must be the host's terminal interface.
    pub screen: bool,
    /// The servers to give in the request that starts the session. They are in no config file.
    pub servers: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct LaunchOptions {
    pub args: Vec<String>,
    pub env: EnvChanges,
    pub cwd: Option<String>,
    pub input: Option<String>,
    pub terminal: Option<Terminal>,
    pub limits: Option<ProcessLimits>,
    /// The name under which the process stays running after its step.
    pub background: Option<String>,
}

fill_fields!(LaunchOptions { args, env, cwd, input, terminal, limits, background });

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Browse {
    Visit,
    /// Type the final redirect URL in place of delivering it.
    Paste,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Signal {
    Int,
    Term,
    Hup,
    Kill,
}

impl Intent {
    /// Its key in a scenario's file.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Start(HostCommand::Turn(_), _) => "turn",
            Self::Start(HostCommand::Resume(_), _) => "resume",
            Self::Start(HostCommand::Inventory, _) => "inventory",
            Self::Start(HostCommand::Login(_), _) => "login",
            Self::Start(HostCommand::Logout(_), _) => "logout",
            Self::Start(HostCommand::Add(_), _) => "add",
            Self::Start(HostCommand::Remove(_), _) => "remove",
            Self::Start(HostCommand::Run(_) | HostCommand::Version, _) => "run",
            Self::Start(HostCommand::Open(_), _) => "open",
            Self::Request(request) => request.name(),
            Self::Input(Input::Press(_)) => "press",
            Self::Input(Input::Paste(_)) => "paste",
            Self::Input(_) => "type",
            Self::Resize(_) => "resize",
            Self::Settle => "settle",
            Self::Pause(_) => "pause_ms",
            Self::Browse(_) => "browse",
            Self::Signal(_) => "signal",
            Self::Close => "close",
            Self::Write(_) => "write",
            Self::Release(_) => "release",
            Self::Wait => "wait",
        }
    }

    /// The name under which the process that it starts stays running.
    pub fn background(&self) -> Option<&str> {
        match self {
            Self::Start(_, options) => options.background.as_deref(),
            _ => None,
        }
    }
}

impl Fill for Intent {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        match self {
            Self::Start(command, options) => command.fill(lookup).and_then(|()| options.fill(lookup)),
            Self::Request(request) => request.fill(lookup),
            Self::Input(input) => input.fill(lookup),
            Self::Release(text) => text.fill(lookup),
            Self::Write(files) => files.fill(lookup),
            Self::Resize(_) | Self::Settle | Self::Pause(_) => Ok(()),
            Self::Browse(_) | Self::Signal(_) | Self::Close | Self::Wait => Ok(()),
        }
    }
}

impl Fill for HostCommand {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        match self {
            Self::Turn(prompt) | Self::Resume(prompt) => prompt.fill(lookup),
            Self::Login(server) | Self::Logout(server) | Self::Add(server) | Self::Remove(server) => {
                server.fill(lookup)
            }
            Self::Run(args) => args.fill(lookup),
            Self::Inventory | Self::Open(_) | Self::Version => Ok(()),
        }
    }
}

/// What a step waits for, keeps, checks and pins.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    pub until: Option<Checks>,
    pub capture: IndexMap<String, Capture>,
    /// What must have happened for `expect` to say anything about the host.
    pub given: Vec<Checks>,
    pub expect: Vec<Checks>,
    /// Pin the exit code and output.
    pub golden: bool,
    pub golden_files: Vec<String>,
}

fill_fields!(Observation { until, capture, given, expect, golden, golden_files });

impl Observation {
    pub fn is_pinned(&self) -> bool {
        self.golden || !self.golden_files.is_empty()
    }

    /// `until` and the `expect` tables, each with its place in the step.
    pub fn tables(&self) -> impl Iterator<Item = (KeyPath, &Checks)> {
        let until = self.until.iter().map(|table| (KeyPath::of("until"), table));
        until.chain(self.expect.iter().enumerate().map(|(index, table)| (KeyPath::of("expect").index(index), table)))
    }

    pub fn given_tables(&self) -> impl Iterator<Item = (KeyPath, &Checks)> {
        self.given.iter().enumerate().map(|(index, table)| (KeyPath::of("given").index(index), table))
    }

    /// The tables of both kinds, and all their alternatives.
    pub fn nested_tables(&self) -> impl Iterator<Item = (KeyPath, &Checks)> {
        self.tables().chain(self.given_tables()).flat_map(|(at, table)| table.with_alternatives(at))
    }
}

/// Where to search, with a regular expression whose first group is kept.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Capture {
    Output(Expression),
    Journal(Expression),
}

impl Capture {
    pub fn expression(&self) -> &Expression {
        let (Self::Output(expression) | Self::Journal(expression)) = self;
        expression
    }
}

impl Fill for Capture {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        let (Self::Output(expression) | Self::Journal(expression)) = self;
        expression.fill(lookup)
    }
}
