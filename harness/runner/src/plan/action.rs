//! A plan: all that is needed to execute one case on one host.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use hostcheck_mocks::{Call, Script};
use indexmap::IndexMap;

use crate::parse::adapter::Answer;
use crate::parse::expression::Expression;
use crate::parse::fill::{Fill, Filled, Lookup, fill_by_rebuilding, fill_fields};
use crate::parse::scenario::{Browse, FileEntry, Observation, Signal};

pub type Environment = BTreeMap<String, String>;

/// Only placeholders for captured text are left in it.
pub struct Plan {
    /// In the order of writing; the scenario's own come last.
    pub files: Vec<FileEntry>,
    pub scripts: IndexMap<String, Script>,
    /// The sandbox needs the certificate of the mocks' authority.
    pub needs_authority: bool,
    pub steps: Vec<PlannedStep>,
    /// In a control, the checks that end it as soon as they hold.
    pub goal: Option<Observation>,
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
    /// The prompt that the model will see, where that is known.
    pub prompt: Option<String>,
    pub observation: Observation,
}

#[derive(Clone)]
pub enum Action {
    Launch(Box<Launch>),
    /// Type this line into a running process.
    Type(String),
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
            Self::Type(text) | Self::Release(text) => text.fill(lookup),
            Self::Write(files) => files.fill(lookup),
            Self::Browse(_) | Self::Signal(_) | Self::Close | Self::Wait => Ok(()),
        }
    }
}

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
    pub terminal: bool,
    pub answers: Vec<Answer>,
    pub stop_at_model: bool,
    /// Visit the URL that it prints.
    pub browse: bool,
    /// What it prints when it waits for input, if it is a session.
    pub ready: Option<Expression>,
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
    answers,
    stop_at_model,
    browse,
    ready,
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
