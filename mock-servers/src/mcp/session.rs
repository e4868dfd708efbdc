//! The state of one conversation with a host: a process, a legacy stream, a WebSocket or an HTTP session.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use futures::future::{BoxFuture, Shared};
use serde_json::Value;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::encoding::Encoding;
use super::message::{META_VERSION, Message};
use super::output::{OutputReceiver, OutputSender, Route};
use crate::event::Transport;
use crate::journal::Recorder;
use crate::script::log::Level;
use crate::script::revision::is_modern;
use crate::util::lock;

/// How a list of actions ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Done,
    Hung,
    /// The script exited, dropped the connection or can go no further.
    Stopped,
}

/// How a host approached the server. One attempt at `initialize` counts as the handshake.
#[derive(Clone, Copy, PartialEq)]
pub enum Era {
    Handshake,
    Modern,
}

pub struct Session {
    pub number: u32,
    pub transport: Transport,
    /// The scheme, host and port by which the host came; empty on stdio.
    pub origin: String,
    /// The id by which HTTP requests name the session; empty if they cannot.
    pub id: String,
    /// For messages that are not sent in the response to a POST.
    pub sender: OutputSender,
    /// Cancelled when the host can send nothing more, which ends the waits that depend on it.
    pub input_closed: CancellationToken,
    state: Mutex<SessionState>,
}

pub struct SessionState {
    pub encoding: Encoding,
    /// The revision agreed by `initialize`.
    pub version: Option<String>,
    pub era: Option<Era>,
    pub capabilities: Value,
    pub calls: u32,
    /// The least severe level that `logging/setLevel` asked for.
    pub log_level: Option<Level>,
    /// The host's requests, by id.
    requests: HashMap<String, Received>,
    /// The mock's requests, by id.
    asked: HashMap<String, Asked>,
    /// The rest of each stream that was cut, by the id of its last event.
    pub resumable: HashMap<String, OutputReceiver>,
    /// The outcome of the rules on `start`, once they have begun to run.
    pub started: Option<Shared<BoxFuture<'static, Ending>>>,
}

struct Received {
    method: String,
    open: bool,
}

struct Asked {
    method: String,
    answered: Option<oneshot::Sender<Value>>,
}

impl Session {
    pub fn new(number: u32, transport: Transport, origin: &str, id: String, route: Route) -> Self {
        let Route { sender, encoding } = route;
        let state = Mutex::new(SessionState {
            encoding,
            version: None,
            era: None,
            capabilities: Value::Null,
            calls: 0,
            log_level: None,
            requests: HashMap::new(),
            asked: HashMap::new(),
            resumable: HashMap::new(),
            started: None,
        });
        Self { number, transport, origin: origin.to_owned(), id, sender, input_closed: CancellationToken::new(), state }
    }

    pub fn state(&self) -> MutexGuard<'_, SessionState> {
        lock(&self.state)
    }

    pub fn route(&self) -> Route {
        Route { sender: self.sender.clone(), encoding: self.state().encoding }
    }

    /// Waits for the rules on `start`.
    pub async fn started(&self) -> Ending {
        let started = self.state().started.clone();
        match started {
            Some(started) => started.await,
            None => Ending::Done,
        }
    }

    /// Checks ids against earlier messages, and returns the method of the request that this one is about.
    pub fn track(&self, message: &Message, recorder: &Recorder) -> Option<String> {
        // Without a session id, requests from several hosts cannot be told apart.
        let one_peer = self.transport != Transport::Http || !self.id.is_empty();
        let complain = |problem: String| recorder.malformed(problem, message.0.to_string().as_bytes());
        let mut state = self.state();
        match (message.method(), message.0.get("id")) {
            (Some(method), Some(id)) => {
                if method == "initialize" {
                    // The session begins here, so the id of an earlier `server/discover` may be used again.
                    state.requests.clear();
                    state.era = Some(Era::Handshake);
                }
                // Since 2026-07-28, and outside a session, an id may be used again once its request is answered.
                let modern = message.meta(META_VERSION).and_then(Value::as_str).is_some_and(is_modern);
                state.era = state.era.or(modern.then_some(Era::Modern));
                let never_reusable = !modern && state.version.is_some();
                let earlier = state.requests.insert(id.to_string(), Received { method: method.to_owned(), open: true });
                let earlier = earlier.filter(|earlier| one_peer && earlier.method != "server/discover");
                if let Some(earlier) = earlier.filter(|earlier| never_reusable || earlier.open) {
                    complain(format!("the request id {id} was already used for {}", earlier.method));
                }
                state.calls += u32::from(method == "tools/call");
                None
            }
            (Some("notifications/cancelled"), None) => {
                let id = &message.params()["requestId"];
                let request = state.requests.get_mut(&id.to_string())?;
                request.open = false;
                Some(request.method.clone())
            }
            (None, Some(id)) => {
                let asked = state.asked.get_mut(&id.to_string())?;
                match asked.answered.take() {
                    Some(answered) => drop(answered.send(message.0.clone())),
                    None => complain(format!("the request {id} was answered twice")),
                }
                Some(asked.method.clone())
            }
            _ => None,
        }
    }

    pub fn mark_answered(&self, id: &Value) {
        if let Some(request) = self.state().requests.get_mut(&id.to_string()) {
            request.open = false;
        }
    }

    /// Lets the host send a request again after its transport failed.
    pub fn forget_request(&self, id: &Value) {
        self.state().requests.remove(&id.to_string());
    }

    /// Notes a request to the host. Returns its id and a way to wait for the response.
    pub fn ask(&self, method: &str, id: Option<Value>) -> (Value, oneshot::Receiver<Value>) {
        let mut state = self.state();
        let id = id.unwrap_or_else(|| format!("mock-{}", state.asked.len() + 1).into());
        let (answered, response) = oneshot::channel();
        state.asked.insert(id.to_string(), Asked { method: method.to_owned(), answered: Some(answered) });
        (id, response)
    }
}
