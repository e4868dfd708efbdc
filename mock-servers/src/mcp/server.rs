//! The state of one mock, which outlives its processes and connections.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use serde_json::Value;

use super::message::{INVALID_PARAMS, INVALID_REQUEST, Message, PARSE_ERROR, Parsed, RpcError};
use super::output::Route;
use super::rules::{RuleInput, RuleSet};
use super::session::Session;
use super::session_table::SessionTable;
use super::task::Task;
use crate::event::Event;
use crate::journal::{Journal, Recorder};
use crate::script::Script;
use crate::script::action::Action;
use crate::script::catalogue::{ListedTool, Omitted, Tool};
use crate::script::settings::Settings;
use crate::script::table::Validated;
use crate::tasks::TaskGroup;
use crate::util::lock;

pub struct McpServer {
    pub name: String,
    pub script: Arc<Validated<Settings>>,
    pub journal: Journal,
    pub recorder: Recorder,
    pub tasks: TaskGroup,
    pub instances: Counter,
    pub connections: Counter,
    pub requests: Counter,
    rules: Mutex<RuleSet>,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub tools: Vec<ListedTool>,
    /// The newest session, to which rules on barriers send their messages.
    pub latest: Weak<Session>,
    pub subscriptions: Vec<Subscription>,
    pub tasks: Vec<Task>,
    pub http: SessionTable,
    /// The authorization server that a rule switched to.
    pub issuer: Option<String>,
}

impl State {
    /// The task that a request's parameters name.
    pub fn task(&mut self, params: &Value) -> Result<&mut Task, RpcError> {
        let task = self.tasks.iter_mut().find(|task| params["taskId"] == task.id && !task.is_forgotten());
        task.ok_or_else(|| RpcError::new(INVALID_PARAMS, "Unknown task"))
    }
}

/// An open `subscriptions/listen` request.
pub struct Subscription {
    pub connection: u32,
    pub id: Value,
    pub filter: Value,
    pub route: Route,
}

#[derive(Default)]
pub struct Counter(AtomicU32);

impl Counter {
    pub fn next(&self) -> u32 {
        self.0.fetch_add(1, Relaxed) + 1
    }
}

impl McpServer {
    pub fn new(name: &str, Script(script): Script, journal: Journal) -> Self {
        let undescribed = script.every_tool().filter(|tool| tool.omit.contains(&Omitted::Description));
        undescribed.flat_map(Tool::names).for_each(|tool| journal.note_unmarked(name, &tool));
        let tools = script.tools.iter().flat_map(|tool| tool.expand()).collect();
        Self {
            name: name.to_owned(),
            rules: Mutex::new(RuleSet::new(script.rules())),
            script,
            recorder: Recorder::new(&journal, name),
            journal,
            tasks: TaskGroup::default(),
            instances: Counter::default(),
            connections: Counter::default(),
            requests: Counter::default(),
            state: Mutex::new(State { tools, ..State::default() }),
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn record(&self, event: Event) {
        self.recorder.record(event);
    }

    /// Reads one framed unit: a message, or a batch of them. Records it if it is malformed.
    pub fn parse(&self, bytes: &[u8]) -> Result<Parsed, RpcError> {
        let refuse = |code, problem: String| {
            self.recorder.malformed(problem.clone(), bytes);
            RpcError::new(code, problem)
        };
        match serde_json::from_slice(bytes).map_err(|error| refuse(PARSE_ERROR, format!("not JSON: {error}")))? {
            Value::Array(items) if !items.is_empty() => {
                items.into_iter().map(Message::check).collect::<Result<_, _>>().map(Parsed::Batch)
            }
            single => Message::check(single).map(Parsed::Single),
        }
        .map_err(|problem| refuse(INVALID_REQUEST, problem))
    }

    pub fn unmet_triggers(&self) -> Vec<String> {
        lock(&self.rules).unmet_triggers()
    }

    pub fn plan(&self, input: &RuleInput) -> Vec<Action> {
        lock(&self.rules).plan(input)
    }

    /// Carries out an action that needs no connection. Any other action does nothing here.
    pub async fn apply(&self, action: &Action) {
        match action {
            Action::DelayMs(ms) => tokio::time::sleep(std::time::Duration::from_millis(*ms)).await,
            Action::Hold(barrier) => self.journal.released(barrier).await,
            Action::Release(barrier) => self.journal.release(barrier),
            Action::SetState(name) => lock(&self.rules).state.clone_from(name),
            Action::AddTools(tools) => {
                let added: Vec<_> = tools.iter().flat_map(|tool| tool.expand()).collect();
                let names: HashSet<_> = added.iter().map(|tool| &tool.name).collect();
                let mut state = self.state();
                state.tools.retain(|old| !names.contains(&old.name));
                state.tools.extend(added);
            }
            Action::RemoveTools(names) => self.state().tools.retain(|tool| !names.contains(&tool.name)),
            Action::ForgetSessions => self.state().http.forget_all(),
            Action::ExpireTokens => self.journal.grants().expire(),
            Action::RevokeTokens => self.journal.grants().revoke_all(),
            Action::ForgetClients => self.journal.grants().forget_clients(),
            Action::SetIssuer(url) => self.state().issuer = Some(url.clone()),
            _ => {}
        }
    }
}
