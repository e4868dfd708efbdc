//! The client's side of the Agent Client Protocol (ACP): one session, its prompts and its permission requests.
//!
//! It only turns lines into lines. They travel on the host's input and output, which the evidence keeps.

use std::collections::VecDeque;

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    AGENT_METHOD_NAMES, AuthenticateRequest, CLIENT_METHOD_NAMES, CancelNotification, ClientRequest, Error,
    InitializeRequest, InitializeResponse, JsonRpcMessage, McpCapabilities, McpServer, NewSessionRequest,
    NewSessionResponse, Notification, PermissionOptionKind, PromptRequest, Request, RequestId,
    RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse, Response, SelectedPermissionOutcome,
    SessionId,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::evidence::Stop;
use crate::parse::scenario::Choice;
use crate::plan::AcpStart;
use crate::results::FailureKind;

pub struct AcpClient {
    start: AcpStart,
    cwd: String,
    session: Option<SessionId>,
    /// The request of ours that has no response yet. The count of those sent is its id.
    pending: Option<ClientRequest>,
    sent: i64,
    questions: VecDeque<(RequestId, RequestPermissionRequest)>,
    /// How much of the host's output has been read.
    read_bytes: usize,
    /// Lines that are yet to be sent.
    outbox: String,
}

/// Notifications, such as the turn's updates, need no answer.
#[derive(Deserialize)]
#[serde(untagged)]
enum Incoming {
    Request(Request<Value>),
    Response(Response<Value>),
}

impl AcpClient {
    pub fn new(start: AcpStart, cwd: &str) -> Self {
        let mut client = Self {
            start,
            cwd: cwd.to_owned(),
            session: None,
            pending: None,
            sent: 0,
            questions: VecDeque::new(),
            read_bytes: 0,
            outbox: String::new(),
        };
        client.request(ClientRequest::InitializeRequest(InitializeRequest::new(ProtocolVersion::V1)));
        client
    }

    pub fn take_outbox(&mut self) -> String {
        std::mem::take(&mut self.outbox)
    }

    /// No turn is under way, or the turn waits for a permission.
    pub fn waits_for_input(&self) -> bool {
        self.pending.is_none() || !self.questions.is_empty()
    }

    pub fn prompt(&mut self, text: &str) {
        if let Some(session) = self.session.clone() {
            self.request(ClientRequest::PromptRequest(PromptRequest::new(session, vec![text.into()])));
        }
    }

    pub fn cancel(&mut self) {
        let Some(session) = self.session.clone() else { return };
        let params = Some(CancelNotification::new(session));
        self.send(Notification { method: AGENT_METHOD_NAMES.session_cancel.into(), params });
        while let Some((id, _)) = self.questions.pop_front() {
            self.decide(id, RequestPermissionOutcome::Cancelled);
        }
    }

    /// Answers the oldest permission request.
    pub fn permit(&mut self, choice: Choice) -> Result<(), Stop> {
        use PermissionOptionKind::{AllowAlways, AllowOnce, RejectAlways, RejectOnce};
        let unasked = || Stop::fault(FailureKind::Hang, "the host has not asked for a permission");
        let (id, question) = self.questions.pop_front().ok_or_else(unasked)?;
        let kinds: &[_] = match choice {
            Choice::AllowOnce => &[AllowOnce],
            Choice::AllowAlways => &[AllowAlways],
            _ => &[RejectOnce, RejectAlways],
        };
        // Of several options of one kind, hosts list the widest first: a whole server before one tool.
        let option = kinds.iter().find_map(|kind| question.options.iter().rfind(|option| option.kind == *kind));
        let option = option.ok_or_else(|| Stop::Skipped(format!("the host offers no option {}", json!(kinds[0]))))?;
        self.decide(id, RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone())));
        Ok(())
    }

    /// `output` is all that the host has printed.
    pub fn read(&mut self, output: &[u8]) -> Result<(), Stop> {
        while let Some(length) = memchr::memchr(b'\n', &output[self.read_bytes..]) {
            let line = &output[self.read_bytes..][..length];
            self.read_bytes += length + 1;
            match serde_json::from_slice(line) {
                Ok(Incoming::Request(request)) => self.on_request(request)?,
                Ok(Incoming::Response(response)) => self.on_response(response)?,
                Err(_) => {}
            }
        }
        Ok(())
    }

    fn on_request(&mut self, Request { id, method, params }: Request<Value>) -> Result<(), Stop> {
        if *method != *CLIENT_METHOD_NAMES.session_request_permission {
            self.send(Response::<()>::Error { id, error: Error::method_not_found() });
            return Ok(());
        }
        self.questions.push_back((id, parsed(&method, params.unwrap_or_default())?));
        if self.start.allows_calls { self.permit(Choice::AllowOnce) } else { Ok(()) }
    }

    fn on_response(&mut self, response: Response<Value>) -> Result<(), Stop> {
        let (id, outcome) = match response {
            Response::Result { id, result } => (id, Ok(result)),
            Response::Error { id, error } => (id, Err(error)),
        };
        let Some(request) = self.pending.take_if(|_| id == RequestId::Number(self.sent)) else { return Ok(()) };
        let method = request.method();
        match (&request, outcome) {
            // A turn that fails is left to the step's checks.
            (ClientRequest::PromptRequest(_), _) => {}
            (_, Err(error)) => return Err(unusable(format!("the host refused `{method}`: {}", json!(error)))),
            (ClientRequest::InitializeRequest(_), Ok(result)) => {
                let response: InitializeResponse = parsed(method, result)?;
                self.require_transports(&response.agent_capabilities.mcp_capabilities)?;
                match self.start.auth_method.clone() {
                    Some(id) => self.request(ClientRequest::AuthenticateRequest(AuthenticateRequest::new(id))),
                    None => self.new_session(),
                }
            }
            (ClientRequest::AuthenticateRequest(_), Ok(_)) => self.new_session(),
            (_, Ok(result)) => self.session = Some(parsed::<NewSessionResponse>(method, result)?.session_id),
        }
        Ok(())
    }

    /// A client may give a remote server only to an agent that declares its transport.
    fn require_transports(&self, declared: &McpCapabilities) -> Result<(), Stop> {
        let lacking = self.start.servers.iter().find_map(|server| match server {
            McpServer::Http(_) if !declared.http => Some("http"),
            McpServer::Sse(_) if !declared.sse => Some("sse"),
            _ => None,
        });
        lacking.map_or(Ok(()), |name| Err(Stop::Skipped(format!("the host does not declare `mcpCapabilities.{name}`"))))
    }

    fn new_session(&mut self) {
        let request = NewSessionRequest::new(&self.cwd).mcp_servers(self.start.servers.clone());
        self.request(ClientRequest::NewSessionRequest(request));
    }

    fn request(&mut self, request: ClientRequest) {
        self.sent += 1;
        self.send(Request {
            id: RequestId::Number(self.sent),
            method: request.method().into(),
            params: Some(&request),
        });
        self.pending = Some(request);
    }

    fn decide(&mut self, id: RequestId, outcome: RequestPermissionOutcome) {
        self.send(Response::<_>::Result { id, result: RequestPermissionResponse::new(outcome) });
    }

    fn send(&mut self, message: impl Serialize) {
        self.outbox += &format!("{}\n", json!(JsonRpcMessage::wrap(message)));
    }
}

fn parsed<T: DeserializeOwned>(method: &str, value: Value) -> Result<T, Stop> {
    serde_json::from_value(value).map_err(|cause| unusable(format!("the host's `{method}` is not valid ACP: {cause}")))
}

fn unusable(message: String) -> Stop {
    Stop::fault(FailureKind::Precondition, message)
}
