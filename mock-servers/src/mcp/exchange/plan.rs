//! What an exchange holds, and how its actions are chosen.

use std::sync::Arc;

use serde_json::Value;

use crate::event::Headers;
use crate::mcp::answer::{is_modern_message, modern_error};
use crate::mcp::message::{Message, RpcError};
use crate::mcp::output::{OutputSender, Queued, Route};
use crate::mcp::rules::RuleInput;
use crate::mcp::server::McpServer;
use crate::mcp::session::Session;
use crate::script::action::{Action, Split};
use crate::script::rule::Trigger;
use crate::script::text::Tokens;

pub struct Exchange {
    pub(super) server: Arc<McpServer>,
    pub(super) session: Arc<Session>,
    pub(super) message: Option<Message>,
    pub plan: Vec<Action>,
    pub route: Route,
    /// Where an HTTP response's status goes, if that is not the route.
    pub http: Option<OutputSender>,
    pub modern: bool,
    /// What `%calls%` stands for.
    pub(super) calls: u32,
    pub(super) split: Option<Split>,
    /// Writes held back by `join`.
    pub(super) joined: Option<(Vec<Queued>, Vec<u8>)>,
    /// The members of a batch.
    pub(super) members: Vec<Exchange>,
    /// In a member of a batch, the responses that go out together.
    pub(super) responses: Option<Vec<Value>>,
}

impl Exchange {
    pub fn new(server: &Arc<McpServer>, session: &Arc<Session>) -> Self {
        let (calls, initialized) = {
            let state = session.state();
            (state.calls, state.version.is_some())
        };
        Self {
            server: server.clone(),
            session: session.clone(),
            message: None,
            plan: Vec::new(),
            route: session.route(),
            http: None,
            modern: server.script.speaks_modern() && !initialized,
            calls,
            split: None,
            joined: None,
            members: Vec::new(),
            responses: None,
        }
    }

    /// The exchange for a trigger that is not a message.
    pub fn on(server: &Arc<McpServer>, session: &Arc<Session>, trigger: Trigger) -> Self {
        Self { plan: server.plan(&RuleInput::new(trigger, Some(session.number))), ..Self::new(server, session) }
    }

    pub fn answering(server: &Arc<McpServer>, session: &Arc<Session>, message: Message, headers: &Headers) -> Self {
        let is_request = message.request_id().is_some();
        let modern = is_modern_message(&server.script, &message);
        let error = (modern && is_request).then(|| modern_error(&server.script, &message)).flatten();
        let mut plan = match (error, message.method()) {
            (Some(RpcError { code, message, data }), _) => vec![Action::Error { code, message, data }],
            (None, Some(method)) => {
                let input = RuleInput::new(Trigger::Method(method.to_owned()), Some(session.number));
                server.plan(&RuleInput { is_request, params: message.params(), headers, ..input })
            }
            (None, None) => Vec::new(),
        };
        if is_request && !plan.iter().any(Action::answers) {
            plan.push(Action::Reply);
        }
        Self { plan, modern, message: Some(message), ..Self::new(server, session) }
    }

    pub fn batch(server: &Arc<McpServer>, session: &Arc<Session>, members: Vec<Exchange>) -> Self {
        Self { members, ..Self::new(server, session) }
    }

    /// Whether a POST's answer has to be an event stream.
    pub fn needs_stream(&self) -> bool {
        self.is_listening()
            || self.input_for_task().is_some()
            || self.plan.iter().any(Action::needs_stream)
            || self.members.iter().any(Exchange::needs_stream)
    }

    fn is_listening(&self) -> bool {
        self.is_subscribing() && self.plan.iter().any(|action| matches!(action, Action::Reply))
    }

    pub(super) fn is_subscribing(&self) -> bool {
        self.modern && self.message.as_ref().is_some_and(|message| message.is("subscriptions/listen"))
    }

    pub(super) fn awaits_task(&self) -> bool {
        !self.modern && self.message.as_ref().is_some_and(|message| message.is("tasks/result"))
    }

    /// What the task must ask the host before `tasks/result` can be answered.
    pub(super) fn input_for_task(&self) -> Option<Value> {
        self.awaits_task().then(|| self.server.state().task(self.params()).ok()?.wanted_input())?
    }

    pub(super) fn id(&self) -> Option<&Value> {
        self.message.as_ref()?.request_id()
    }

    pub(super) fn params(&self) -> &Value {
        self.message.as_ref().map_or(&Value::Null, Message::params)
    }

    pub fn tokens(&self) -> Tokens<'_> {
        Tokens { id: self.id(), origin: &self.session.origin, session: &self.session.id, calls: self.calls }
    }
}
