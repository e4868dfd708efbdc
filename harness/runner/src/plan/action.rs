//! A plan: all that is needed to execute one case on one host.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use agent_client_protocol_schema::v1::McpServer;
use hostcheck_mocks::{Call, Script};
use indexmap::IndexMap;

use crate::parse::adapter::Answer;
use crate::parse::expression::Expression;
use crate::parse::fill::{Fill, Filled, Lookup, fill_by_rebuilding, fill_fields, holds_no_text};
use crate::parse::input::Input;
use crate::parse::limits::ProcessLimits;
use crate::parse::scenario::{Browse, Choice, FileEntry, Observation, Signal};
use crate::parse::terminal::Size;

pub type Environment = BTreeMap<String, String>;

/// Only placeholders for captured text are left in it.
pub struct Plan {
    /// In the order of writing; the scenario's own come last.
    pub files: Vec<FileEntry>,
    /// Where the host keeps its log, if a check reads that.
    pub log: Option<Vec<String>>,
    pub scripts: IndexMap<String, Script>,
    /// The sandbox needs the certificate of the mocks' authority.
    pub needs_authority: bool,
    pub steps: Vec<PlannedStep>,
    /// In a control, the checks that end it as soon as they hold.
    pub goal: Option<Observation>,
    /// How long a correct host spends waiting.
    pub waiting: Duration,
    /// How long all steps together may take.
    pub deadline: Duration,
}

pub struct PlannedStep {
    pub action: Action,
    /// The name of the step's intent.
    pub name: &'static str,
    /// The running process that it addresses. Default the latest that was left running.
    pub session: Option<String>,
    /// The model's new script.
    pub calls: Option<Vec<Call>>,
    pub prompt: StepPrompt,
    pub observation: Observation,
}

/// The prompt that the model will see from a step on.
pub enum StepPrompt {
    Known(String),
    Unknown,
    /// What is typed may be a prompt, or an answer within the turn.
    Possible,
    /// The step begins no turn.
    Unchanged,
}

#[derive(Clone)]
pub enum Action {
    Launch(Box<Launch>),
    /// Give these inputs to a running process.
    Send(Exchange),
    /// Answer the permission request of an ACP session.
    Permit(Choice),
    /// Cancel the turn of an ACP session.
    Cancel,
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

impl Fill for Action {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        match self {
            Self::Launch(launch) => launch.fill(lookup),
            Self::Send(exchange) => exchange.inputs.fill(lookup),
            Self::Release(text) => text.fill(lookup),
            Self::Write(files) => files.fill(lookup),
            Self::Permit(_) | Self::Cancel | Self::Resize(_) | Self::Settle | Self::Pause(_) => Ok(()),
            Self::Browse(_) | Self::Signal(_) | Self::Close | Self::Wait => Ok(()),
        }
    }
}

/// What a person does for one intent.
#[derive(Clone)]
pub struct Exchange {
    pub inputs: Vec<Input>,
    /// The adapter's key that gave them, if one did.
    pub key: Option<String>,
    /// The host then goes on to the model.
    pub continues_a_turn: bool,
    /// Text is typed key by key, as by a quick typist, and not all at once.
    pub is_typed_by_hand: bool,
    /// Matches the part of the screen that they bring up, if that is the server list.
    pub server_list: Option<Expression>,
}

impl Exchange {
    /// An input of the scenario's own.
    pub fn of(input: Input) -> Self {
        Self { inputs: vec![input], key: None, continues_a_turn: false, is_typed_by_hand: false, server_list: None }
    }
}

/// How to tell that a session waits for input. The adapter's keys of these names say what each means.
#[derive(Clone)]
pub struct Readiness {
    pub ready: Option<Expression>,
    pub opened: Option<Expression>,
    pub busy: Option<Expression>,
    pub ignore: Option<Expression>,
    pub settle: Option<Duration>,
}

/// How an ACP session begins.
#[derive(Clone)]
pub struct AcpStart {
    pub auth_method: Option<String>,
    pub servers: Vec<McpServer>,
    /// Every server is approved, so permission requests are granted unasked.
    pub allows_calls: bool,
}

/// How a running host is spoken to.
#[derive(Clone)]
pub enum Dialogue {
    Text(Box<Readiness>),
    Acp(AcpStart),
}

// The adapter's values are in by now, and it cannot refer to captured text.
holds_no_text!(Dialogue, Exchange);

/// One start of the host.
#[derive(Clone)]
pub struct Launch {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub env: Environment,
    pub cwd: String,
    pub input: Option<String>,
    /// Later steps may type into it, so its input stays open.
    pub takes_typing: bool,
    pub terminal: Option<Size>,
    pub limits: Option<ProcessLimits>,
    pub answers: Vec<Answer>,
    pub stop_at_model: bool,
    /// Visit the URL that it prints.
    pub browse: bool,
    /// Present if it is a session.
    pub dialogue: Option<Dialogue>,
    /// A session that stands in for a command gets these inputs, and ends with its step.
    pub errand: Option<Exchange>,
    /// The name under which it stays running after its step.
    pub background: Option<String>,
}

fill_fields!(Launch {
    program,
    args,
    env,
    cwd,
    input,
    takes_typing,
    terminal,
    limits,
    answers,
    stop_at_model,
    browse,
    dialogue,
    errand,
    background
});

impl Fill for Environment {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        fill_by_rebuilding(self, lookup)
    }
}

impl Launch {
    /// As one would type it.
    pub fn command_line(&self) -> String {
        let program = self.program.to_string_lossy();
        shlex::try_join([&*program].into_iter().chain(self.args.iter().map(String::as_str))).unwrap_or_default()
    }
}
