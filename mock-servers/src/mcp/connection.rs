//! A transport's handle on a session: it passes in what the host sent, and the answers come out of the session's queue.

use std::sync::Arc;

use futures::FutureExt;
use serde_json::Value;
use tokio::sync::oneshot;

use super::encoding::Encoding;
use super::exchange::Exchange;
use super::message::{Message, Parsed, RpcError};
use super::output::{self, OutputReceiver, Route};
use super::server::McpServer;
use super::session::{Ending, Era, Session};
use crate::event::{Event, Frame, Headers, Transport};
use crate::script::revision::MODERN;
use crate::script::rule::Trigger;
use crate::script::settings::Framing;

/// The only revision that lets a client send batches.
const BATCHING: &str = "2025-03-26";

#[derive(Clone)]
pub struct Connection {
    pub server: Arc<McpServer>,
    pub session: Arc<Session>,
}

impl Connection {
    /// Begins a session, and returns it with the output that the transport is to write.
    pub fn open(server: &Arc<McpServer>, transport: Transport, origin: &str, id: String) -> (Self, OutputReceiver) {
        let (sender, receiver) = output::channel(&server.recorder);
        let encoding = match transport {
            Transport::Stdio | Transport::Tcp if server.script.framing == Framing::ContentLength => {
                Encoding::ContentLength
            }
            Transport::Stdio | Transport::Tcp => Encoding::Line,
            Transport::Http | Transport::Sse => Encoding::Event,
            Transport::Ws => Encoding::Bare,
        };
        let session =
            Arc::new(Session::new(server.connections.next(), transport, origin, id, Route { sender, encoding }));
        server.state().latest = Arc::downgrade(&session);
        (Self { server: server.clone(), session }, receiver)
    }

    /// Runs the rules on `start`. Messages are recorded meanwhile, and answered afterwards.
    pub fn start(&self) {
        let (done, ending) = oneshot::channel();
        self.session.state().started = Some(ending.map(|ending| ending.unwrap_or(Ending::Stopped)).boxed().shared());
        let exchange = self.exchange_on(Trigger::Start);
        self.run_eagerly(async move {
            let _ = done.send(exchange.run().await);
        });
    }

    /// Runs a task up to its first wait before returning, so that replies keep the order of requests.
    pub fn run_eagerly(&self, task: impl Future<Output = ()> + Send + 'static) {
        let mut task = Box::pin(task);
        if tokio::task::unconstrained(task.as_mut()).now_or_never().is_none() {
            self.server.tasks.spawn(task);
        }
    }

    /// Takes one framed unit from a transport that answers on the session's own stream.
    /// `busy` is held until everything in it is answered.
    pub fn feed<B>(&self, bytes: &[u8], headers: &Headers, frame: Option<Frame>, busy: B)
    where
        B: Send + 'static,
    {
        match self.server.parse(bytes) {
            Ok(parsed) => self.answer(self.receive(parsed, headers, frame), busy),
            Err(error) => self.refuse(error),
        }
    }

    pub fn answer(&self, exchange: Exchange, busy: impl Send + 'static) {
        self.run_eagerly(async move {
            exchange.run().await;
            drop(busy);
        });
    }

    /// Answers something that could not be read as a request.
    pub fn refuse(&self, error: RpcError) {
        Exchange::new(&self.server, &self.session).send(error.response(None));
    }

    /// Records a message or a batch, and plans the answer.
    pub fn receive(&self, parsed: Parsed, headers: &Headers, frame: Option<Frame>) -> Exchange {
        let one = |message: Message| {
            let about = self.session.track(&message, &self.server.recorder);
            if message.method().is_none() && self.is_modern() {
                let problem = format!("since {MODERN} a host sends no responses");
                self.server.recorder.malformed(problem, message.0.to_string().as_bytes());
            }
            if message.is("notifications/cancelled") {
                let (connection, id) = (self.session.number, &message.params()["requestId"]);
                self.server.state().subscriptions.retain(|open| open.connection != connection || open.id != *id);
            }
            self.server.record(Event::Received {
                connection: self.session.number,
                transport: self.session.transport,
                message: message.0.clone(),
                headers: headers.clone(),
                framing: frame,
                about,
            });
            Exchange::answering(&self.server, &self.session, message, headers)
        };
        match parsed {
            Parsed::Single(message) => one(message),
            Parsed::Batch(messages) => {
                if self.session.state().version.as_deref() != Some(BATCHING) {
                    let text = Value::from_iter(messages.iter().map(|message| message.0.clone())).to_string();
                    self.server.recorder.malformed(format!("only revision {BATCHING} allows batches"), text.as_bytes());
                }
                Exchange::batch(&self.server, &self.session, messages.into_iter().map(one).collect())
            }
        }
    }

    /// Whether the host speaks 2026-07-28 here, and has never tried a handshake.
    fn is_modern(&self) -> bool {
        self.server.script.speaks_modern() && self.session.state().era == Some(Era::Modern)
    }

    pub fn exchange_on(&self, trigger: Trigger) -> Exchange {
        Exchange::on(&self.server, &self.session, trigger)
    }
}
