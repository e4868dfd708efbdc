//! `muse serve`: as much of the session protocol as per-session servers and approvals need.
//!
//! Requests are handled in order. Only `approval/decide` is answered while a turn runs.

mod protocol;

use std::collections::{HashMap, VecDeque};

use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use uuid::Uuid;

use self::protocol::{Decide, Initialize, Message, Open, RpcError, SESSION_MCP, StartTurn};
use super::console::show;
use super::environment::Environment;
use super::error::{Error, TurnFailure};
use super::host::Host;
use super::provider::ProviderFlags;
use super::record::Record;
use super::servers::Servers;
use super::session::Session;
use super::settings::Settings;
use super::tools::{Answer, Approvals, Question};
use crate::terminal::Input;

pub async fn run(provider: ProviderFlags, trust_this_run: bool, environment: &Environment) -> Result<(), Error> {
    let host = &Host::start(environment, &Settings::load(&environment.places)?, provider, trust_this_run)?;
    let (asker, questions) = mpsc::unbounded_channel();
    let client = Client { input: Input::stdin(), waiting: VecDeque::new(), questions };
    let mut service = Service { host, client, asker, grants: None, sessions: HashMap::new() };
    while let Some(request) = service.client.next().await {
        if let Err(error) = service.handle(&request).await {
            refuse(&request.id, &error);
        }
    }
    Ok(())
}

struct Service<'a> {
    host: &'a Host<'a>,
    client: Client,
    asker: mpsc::UnboundedSender<Question>,
    /// `None` before `initialize`.
    grants: Option<Vec<String>>,
    sessions: HashMap<Uuid, (Session<'a>, Record)>,
}

impl Service<'_> {
    async fn handle(&mut self, request: &Message) -> Result<(), RpcError> {
        let environment = self.host.environment;
        match request.method.as_deref() {
            Some("initialize") => {
                let mut grants = request.params::<Initialize>()?.capabilities.requested_capabilities;
                grants.retain(|capability| capability == SESSION_MCP);
                let info = json!({ "name": "hostcheck-engine-muse", "version": "1.3.0" });
                answer(request, json!({ "serverInfo": info, "grantedCapabilities": grants }));
                self.grants = Some(grants);
                Ok(())
            }
            _ if self.grants.is_none() => Err(RpcError::NotInitialized),
            Some("session/start") => {
                let open: Open = request.params()?;
                let record = Record::new(open.session_id);
                if Record::load(record.id, environment)?.is_some() {
                    return Err(RpcError::SessionInUse);
                }
                self.open(request, open, record)
            }
            Some("session/resume") => {
                let open: Open = request.params()?;
                let saved = open.session_id.map(|id| Record::load(id, environment)).transpose()?.flatten();
                self.open(request, open, saved.ok_or(RpcError::SessionNotFound)?)
            }
            Some("turn/start") => self.turn(request).await,
            Some("approval/decide") => Err(RpcError::ApprovalNotFound),
            _ => Err(RpcError::MethodNotFound),
        }
    }

    fn open(&mut self, request: &Message, open: Open, record: Record) -> Result<(), RpcError> {
        let (host, own) = (self.host, open.config.mcp_servers);
        if self.sessions.contains_key(&record.id) {
            return Err(RpcError::SessionInUse);
        }
        if !own.is_empty() && !self.grants.iter().flatten().any(|grant| grant == SESSION_MCP) {
            return Err(RpcError::CapabilityRequired);
        }
        if own.keys().any(|name| name.trim().is_empty()) {
            return Err(RpcError::InvalidParams("a server name must not be blank".to_owned()));
        }
        if let Some(name) = own.keys().find(|name| host.reserves(name)) {
            return Err(RpcError::NameConflict(name.clone()));
        }
        let own: Vec<_> = own.into_iter().map(|(name, server)| server.named(name)).collect();
        let cwd = open.workspace_root.unwrap_or_else(|| host.environment.places.cwd.clone());
        let servers = Servers::start(host, &own, &record.id.to_string(), &cwd);
        let approvals = Approvals::new(Some(open.approval_mode.unwrap_or_default()), Some(self.asker.clone()));
        answer(request, json!({ "session": { "sessionId": record.id, "workspaceRoot": cwd.to_string_lossy() } }));
        self.sessions.insert(record.id, (Session { host, servers, approvals }, record));
        Ok(())
    }

    async fn turn(&mut self, request: &Message) -> Result<(), RpcError> {
        let StartTurn { session_id, input } = request.params()?;
        let (session, record) = self.sessions.get_mut(&session_id).ok_or(RpcError::SessionNotFound)?;
        let prompt = input.into_iter().map(|part| part.text).collect::<Vec<_>>().join("\n");
        let turn_id = Uuid::new_v4();
        answer(request, json!({ "turnId": turn_id }));

        let mut completed = json!({ "sessionId": session_id, "turnId": turn_id, "terminal": "completed" });
        match self.client.attend(session_id, session.turn(record, &prompt)).await {
            Ok(text) => {
                let item = json!({ "kind": "agentMessage", "text": text });
                send(json!({ "method": "item/completed", "params": { "sessionId": session_id, "item": item } }));
            }
            Err(failure) => {
                let kind = if let TurnFailure::Configuration(_) = failure { "configError" } else { "modelError" };
                completed["terminal"] = "failed".into();
                completed["error"] = json!({ "kind": kind, "message": failure.to_string(), "retryable": false });
            }
        }
        send(json!({ "method": "turn/completed", "params": completed }));
        Ok(())
    }
}

struct Client {
    input: Input,
    /// Requests that came during a turn.
    waiting: VecDeque<Message>,
    questions: mpsc::UnboundedReceiver<Question>,
}

impl Client {
    async fn next(&mut self) -> Option<Message> {
        match self.waiting.pop_front() {
            None => read_request(&self.input).await,
            waiting => waiting,
        }
    }

    /// Runs a turn, putting its questions to the client.
    async fn attend<T>(&mut self, session_id: Uuid, turn: impl Future<Output = T>) -> T {
        let mut turn = std::pin::pin!(turn);
        loop {
            tokio::select! {
                done = &mut turn => return done,
                Some(Question { call, reply }) = self.questions.recv() => {
                    let id = Uuid::new_v4();
                    send(json!({ "method": "approval/requested", "params": {
                        "sessionId": session_id,
                        "approvalId": id,
                        "currentRequirementId": { "approvalId": id, "sourceIndex": 0 },
                        "subject": { "kind": "tool", "toolName": call.name },
                        "rawArgs": call.arguments.to_string(),
                    } }));
                    self.await_decision(id, reply).await;
                }
            }
        }
    }

    async fn await_decision(&mut self, approval_id: Uuid, reply: oneshot::Sender<Answer>) {
        while let Some(request) = read_request(&self.input).await {
            if request.method.as_deref() != Some("approval/decide") {
                self.waiting.push_back(request);
                continue;
            }
            match request.params::<Decide>() {
                Ok(decision) if decision.approval_id == approval_id => {
                    answer(&request, json!({ "approvalId": approval_id }));
                    let _ = reply.send(decision.choice_id);
                    return;
                }
                Ok(_) => refuse(&request.id, &RpcError::ApprovalNotFound),
                Err(error) => refuse(&request.id, &error),
            }
        }
    }
}

/// Notifications and responses need no answer, and are skipped.
async fn read_request(input: &Input) -> Option<Message> {
    loop {
        match serde_json::from_str::<Message>(&input.line().await?) {
            Ok(message) if message.id.is_some() && message.method.is_some() => return Some(message),
            Ok(_) => {}
            Err(error) => refuse(&None, &RpcError::Parse(error)),
        }
    }
}

fn answer(request: &Message, result: Value) {
    send(json!({ "id": request.id, "result": result }));
}

fn refuse(id: &Option<Value>, error: &RpcError) {
    send(json!({ "id": id, "error": error.to_error() }));
}

fn send(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    show(&format!("{message}\n"));
}
