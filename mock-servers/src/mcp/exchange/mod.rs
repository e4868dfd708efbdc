//! Carries out the actions planned for one message or moment.

mod aside;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::answer::{Answerer, is_modern_message, modern_fault, text_result};
use super::message::{Fault, Message};
use super::outlet::{self, Encoding, Out, Queued, Sink};
use super::server::Occasion;
use super::session::Session;
use crate::event::{Headers, Transport};
use crate::script::action::{Action, Split};
use crate::script::rule::Trigger;
use crate::script::text::Tokens;
use crate::{Event, http};

/// Where messages go, and in what form.
#[derive(Clone)]
pub struct Route {
    pub sink: Sink,
    pub encoding: Encoding,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Done,
    Hung,
    /// The script exited, dropped the connection or can go no further.
    Stopped,
}

pub struct Exchange {
    session: Arc<Session>,
    message: Option<Message>,
    pub plan: Vec<Action>,
    pub route: Route,
    /// Where an HTTP response's status goes, if that is not the route.
    pub http: Option<Sink>,
    pub modern: bool,
    calls: u32,
    split: Option<Split>,
    /// Writes held back by `join`.
    joined: Option<(Vec<Queued>, Vec<u8>)>,
    /// The members of a batch.
    members: Vec<Exchange>,
    /// In a member of a batch, the responses that go out together.
    responses: Option<Vec<Value>>,
}

impl Exchange {
    pub fn new(session: &Arc<Session>) -> Self {
        let (calls, initialized) = {
            let state = session.state();
            (state.calls, state.version.is_some())
        };
        Self {
            session: session.clone(),
            message: None,
            plan: Vec::new(),
            route: session.route(),
            http: None,
            modern: session.server.script.speaks_modern() && !initialized,
            calls,
            split: None,
            joined: None,
            members: Vec::new(),
            responses: None,
        }
    }

    /// The exchange for a moment that is not a message.
    pub fn on(session: &Arc<Session>, trigger: Trigger) -> Self {
        Self { plan: session.server.plan(&Occasion::new(trigger, Some(session.number))), ..Self::new(session) }
    }

    pub fn answering(session: &Arc<Session>, message: Message, headers: &Headers) -> Self {
        let server = &session.server;
        let is_request = message.request_id().is_some();
        let modern = is_modern_message(&server.script, &message);
        let fault = (modern && is_request).then(|| modern_fault(&server.script, &message)).flatten();
        let mut plan = match (fault, message.method()) {
            (Some(Fault { code, message, data }), _) => vec![Action::Error { code, message, data }],
            (None, Some(method)) => {
                let occasion = Occasion::new(Trigger::Method(method.to_owned()), Some(session.number));
                server.plan(&Occasion { is_request, params: message.params(), headers, ..occasion })
            }
            (None, None) => Vec::new(),
        };
        if is_request && !plan.iter().any(Action::answers) {
            plan.push(Action::Reply);
        }
        Self { plan, modern, message: Some(message), ..Self::new(session) }
    }

    pub fn batch(session: &Arc<Session>, members: Vec<Exchange>) -> Self {
        Self { members, ..Self::new(session) }
    }

    /// Whether a POST's answer has to be an event stream.
    pub fn needs_stream(&self) -> bool {
        self.is_listening()
            || self.plan.iter().any(Action::needs_stream)
            || self.members.iter().any(Exchange::needs_stream)
    }

    fn is_listening(&self) -> bool {
        self.is_subscribing() && self.plan.iter().any(|action| matches!(action, Action::Reply))
    }

    pub async fn run(mut self) -> Ending {
        if self.message.is_some() && self.session.started().await != Ending::Done {
            return Ending::Stopped;
        }
        let mut responses = Vec::new();
        for mut member in std::mem::take(&mut self.members) {
            (member.route, member.responses) = (self.route.clone(), Some(Vec::new()));
            member.run_plan().await;
            responses.extend(member.responses.into_iter().flatten());
        }
        if !responses.is_empty() {
            self.send(responses.into());
        }
        self.run_plan().await
    }

    async fn run_plan(&mut self) -> Ending {
        let mut ending = Ending::Done;
        for (place, action) in std::mem::take(&mut self.plan).iter().enumerate().skip(self.resume_at()) {
            ending = self.act(place, action).await;
            if ending != Ending::Done {
                break;
            }
        }
        self.flush();
        ending
    }

    /// The retry of a request that needed input goes on after the action that asked.
    fn resume_at(&self) -> usize {
        let state = self.params()["requestState"].as_str().and_then(|state| state.strip_prefix("after-action-"));
        state.and_then(|place| place.parse().ok()).unwrap_or(0)
    }

    async fn act(&mut self, place: usize, action: &Action) -> Ending {
        let session = self.session.clone();
        match action {
            Action::Reply if self.is_subscribing() => self.subscribe(),
            Action::Reply => self.respond(|answerer| answerer.usual()),
            Action::Result(result) => self.respond(|answerer| Ok(answerer.tokens.json(result))),
            Action::Text(text) => self.respond(|answerer| Ok(text_result(answerer.tokens.text(text)))),
            Action::Error { code, message, data } => self.respond(|Answerer { tokens, .. }| {
                Err(Fault { code: *code, message: tokens.text(message), data: data.as_ref().map(|d| tokens.json(d)) })
            }),
            Action::Notify(notify) => self.notify(notify),
            Action::Request(request) => return self.request(place, request).await,
            Action::Progress { count, every_ms } => self.progress(*count, *every_ms).await,
            Action::Send(message) => self.send_aside(self.tokens().json(message), false),
            Action::Raw(text) => self.write(None, self.tokens().text(text).into()),
            Action::RawHex(bytes) => self.write(None, bytes.clone()),
            Action::Split(split) => self.split = Some(split.0.clone()),
            Action::Join => self.joined = Some(self.joined.take().unwrap_or_default()),
            Action::Stderr(text) if session.transport == Transport::Stdio => {
                let (written, wait) = oneshot::channel();
                session.sink.send(Out::Stderr(self.tokens().text(text).into(), written));
                let _ = wait.await;
            }
            Action::Cut { retry_ms } if session.transport == Transport::Http => self.cut(*retry_ms),
            Action::CloseStream if session.transport != Transport::Stdio => {
                session.server.state().subscriptions.retain(|open| open.connection != session.number);
                session.sink.send(Out::Close);
            }
            Action::Hold(_) => {
                if session.deaf.run_until_cancelled(session.server.apply(action)).await.is_none() {
                    return Ending::Stopped;
                }
            }
            Action::Hang => return self.stop(Out::Hang),
            Action::End => return Ending::Stopped,
            Action::Exit(code) => {
                session.server.state().http.forget(&session.id);
                return self.stop(Out::Exit(*code));
            }
            Action::Drop => return self.stop(Out::Drop),
            Action::Http(_) if matches!(session.transport, Transport::Stdio | Transport::Ws) => {
                self.skip("this transport has no HTTP responses".to_owned());
                return Ending::Stopped;
            }
            Action::Http(reply) => return self.stop(Out::Http(Box::new(http::scripted(reply, &self.tokens())))),
            other => session.server.apply(other).await,
        }
        Ending::Done
    }

    fn stop(&mut self, out: Out) -> Ending {
        self.flush();
        let ending = if matches!(out, Out::Hang) { Ending::Hung } else { Ending::Stopped };
        if let Some(id) = self.id().filter(|_| ending == Ending::Stopped) {
            self.session.forget_request(id);
        }
        let for_post = matches!(out, Out::Http(_)) || self.session.transport == Transport::Http;
        // A stream that other exchanges share must not hang with this one.
        if ending != Ending::Hung || (for_post && self.message.is_some()) {
            self.http.as_ref().filter(|_| for_post).unwrap_or(&self.route.sink).send(out);
        }
        ending
    }

    fn id(&self) -> Option<&Value> {
        self.message.as_ref()?.request_id()
    }

    fn params(&self) -> &Value {
        self.message.as_ref().map_or(&Value::Null, Message::params)
    }

    pub fn tokens(&self) -> Tokens<'_> {
        Tokens { id: self.id(), origin: &self.session.origin, session: &self.session.id, calls: self.calls }
    }

    fn respond(&mut self, answer: impl FnOnce(&Answerer) -> Result<Value, Fault>) {
        let (Some(request), Some(id)) = (&self.message, self.id()) else { return };
        let answerer = Answerer { session: &self.session, request, modern: self.modern, tokens: self.tokens() };
        let response = match answer(&answerer) {
            Ok(result) => {
                if request.is("initialize") {
                    let mut state = self.session.state();
                    state.version = result["protocolVersion"].as_str().map(str::to_owned);
                    state.capabilities = request.params()["capabilities"].clone();
                }
                let mut response = json!({ "jsonrpc": "2.0", "id": id });
                // Moved in, since `json!` would copy it.
                response["result"] = answerer.complete(result);
                response
            }
            Err(fault) => fault.response(Some(id)),
        };
        self.session.mark_answered(id);
        match &mut self.responses {
            Some(responses) => responses.push(response),
            None => self.send(response),
        }
    }

    pub fn send(&mut self, message: Value) {
        let bytes = self.route.encoding.encode(&message, &self.session.server.script);
        let answered = self.message.as_ref().filter(|_| message.get("method").is_none());
        let about = answered.and_then(Message::method).map(str::to_owned);
        self.write(Some(Event::Sent { connection: self.session.number, message, about }), bytes.into());
    }

    fn send_on(&mut self, route: Route, message: Value) {
        let (own, joined) = (std::mem::replace(&mut self.route, route), self.joined.take());
        self.send(message);
        (self.route, self.joined) = (own, joined);
    }

    fn write(&mut self, event: Option<Event>, bytes: Vec<u8>) {
        let record = event.map(|event| Queued::Record(Box::new(event)));
        match &mut self.joined {
            Some((records, joined)) => {
                records.extend(record);
                joined.extend(bytes);
            }
            None => self.enqueue(record.into_iter().collect(), bytes.into()),
        }
    }

    fn flush(&mut self) {
        if let Some((records, bytes)) = self.joined.take() {
            self.enqueue(records, bytes.into());
        }
    }

    fn enqueue(&self, mut batch: Vec<Queued>, bytes: Bytes) {
        let mut start = 0;
        if let Some(split) = &self.split {
            for end in split.offsets(bytes.len()) {
                batch.push(Queued::Out(Out::Bytes(bytes.slice(start..end))));
                batch.push(Queued::Pause(Duration::from_millis(split.gap_ms)));
                start = end;
            }
        }
        batch.push(Queued::Out(Out::Bytes(bytes.slice(start..))));
        self.route.sink.send_all(batch);
    }

    fn send_aside(&mut self, message: Value, standalone: bool) {
        if self.session.transport == Transport::Http && (standalone || self.id().is_none()) {
            self.send_on(self.session.route(), message);
        } else {
            self.send(message);
        }
    }

    fn skip(&self, reason: String) -> Ending {
        self.session.server.record(Event::Skipped { connection: self.session.number, reason });
        Ending::Done
    }

    fn cut(&mut self, retry_ms: Option<u64>) {
        let (server, id, retry) = (self.session.server.clone(), crate::random_id(), retry_ms.map(|ms| ms.to_string()));
        let mut fields = vec![("id", id.as_str()), ("data", "")];
        fields.extend(retry.as_deref().map(|retry| ("retry", retry)));
        self.write(None, outlet::event(&fields, &server.script).into());
        self.flush();
        let (sink, rest) = outlet::channel(&server);
        self.session.state().resumable.insert(id, rest);
        std::mem::replace(&mut self.route.sink, sink).send(Out::Close);
    }
}
