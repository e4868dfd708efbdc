//! Turns an exchange's messages into queued output, joined or split as the script says.

use bytes::Bytes;
use serde_json::{Value, json};

use super::plan::Exchange;
use crate::event::{Event, Transport};
use crate::mcp::answer::Responder;
use crate::mcp::encoding;
use crate::mcp::message::{Message, RpcError};
use crate::mcp::output::{self, Output, Queued, Route};
use crate::mcp::session::Ending;
use crate::util::random_id;

impl Exchange {
    pub(super) fn respond(&mut self, answer: impl FnOnce(&Responder) -> Result<Value, RpcError>) {
        let (Some(request), Some(id)) = (&self.message, self.id()) else { return };
        let responder = Responder {
            server: &self.server,
            session: &self.session,
            request,
            modern: self.modern,
            tokens: self.tokens(),
        };
        let response = match answer(&responder) {
            Ok(result) => {
                if request.is("initialize") {
                    let mut state = self.session.state();
                    state.version = result["protocolVersion"].as_str().map(str::to_owned);
                    state.capabilities = request.params()["capabilities"].clone();
                }
                let mut response = json!({ "jsonrpc": "2.0", "id": id });
                // Moved in, since `json!` would copy it.
                response["result"] = responder.complete(result);
                response
            }
            Err(error) => error.response(Some(id)),
        };
        self.session.mark_answered(id);
        match &mut self.responses {
            Some(responses) => responses.push(response),
            None => self.send(response),
        }
    }

    pub fn send(&mut self, message: Value) {
        let bytes = self.route.encoding.encode(&message, &self.server.script);
        let answered = self.message.as_ref().filter(|_| message.get("method").is_none());
        let about = answered.and_then(Message::method).map(str::to_owned);
        self.write(Some(Event::Sent { connection: self.session.number, message, about }), bytes.into());
    }

    pub(super) fn send_on(&mut self, route: Route, message: Value) {
        let (own, joined) = (std::mem::replace(&mut self.route, route), self.joined.take());
        self.send(message);
        (self.route, self.joined) = (own, joined);
    }

    pub(super) fn write(&mut self, event: Option<Event>, bytes: Vec<u8>) {
        let record = event.map(|event| Queued::Record(Box::new(event)));
        match &mut self.joined {
            Some((records, joined)) => {
                records.extend(record);
                joined.extend(bytes);
            }
            None => self.enqueue(record.into_iter().collect(), bytes.into()),
        }
    }

    pub(super) fn flush(&mut self) {
        if let Some((records, bytes)) = self.joined.take() {
            self.enqueue(records, bytes.into());
        }
    }

    fn enqueue(&self, mut batch: Vec<Queued>, bytes: Bytes) {
        batch.push(match &self.split {
            Some(split) => Queued::Pieces { bytes, start: 0, split: Box::new(split.clone()) },
            None => Queued::Output(Output::Bytes(bytes)),
        });
        self.route.sender.send_all(batch);
    }

    /// Sends a message that is not the answer. Over streamable HTTP it may belong on the GET stream.
    pub(super) fn send_unsolicited(&mut self, message: Value, standalone: bool) {
        if self.session.transport == Transport::Http && (standalone || self.id().is_none()) {
            self.send_on(self.session.route(), message);
        } else {
            self.send(message);
        }
    }

    pub(super) fn skip(&self, reason: String) -> Ending {
        self.server.record(Event::Skipped { connection: self.session.number, reason });
        Ending::Done
    }

    /// Ends the stream after an event id, and keeps later output for the GET that resumes from that id.
    pub(super) fn cut(&mut self, retry_ms: Option<u64>) {
        let (server, id, retry) = (self.server.clone(), random_id(), retry_ms.map(|ms| ms.to_string()));
        let mut fields = vec![("id", id.as_str()), ("data", "")];
        fields.extend(retry.as_deref().map(|retry| ("retry", retry)));
        self.write(None, encoding::event(&fields, &server.script).into());
        self.flush();
        let (sender, rest) = output::channel(&server.recorder);
        self.session.state().resumable.insert(id, rest);
        std::mem::replace(&mut self.route.sender, sender).send(Output::Close);
    }
}
