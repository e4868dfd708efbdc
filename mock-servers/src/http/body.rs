//! Turns a script's output into an HTTP response.

use std::ops::DerefMut;

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::IntoResponse;

use crate::event::Event;
use crate::journal::Recorder;
use crate::mcp::connection::Connection;
use crate::mcp::exchange::Exchange;
use crate::mcp::output::{self, Output, OutputReceiver};
use crate::request::Request;
use crate::script::action::Action;
use crate::web::{ConnectionDropped, HttpResult};

/// Records `stream_closed` when dropped, unless it was disarmed. Hyper drops a handler or body when the host hangs up.
pub struct DisconnectGuard {
    recorder: Recorder,
    event: Option<Event>,
}

impl DisconnectGuard {
    pub fn watch(request: &Request) -> Self {
        let (method, path) = (request.parts.method.to_string(), request.path().to_owned());
        let event = Event::StreamClosed { request: request.number, method, path, rpc: request.rpc() };
        Self { recorder: request.server.recorder.clone(), event: Some(event) }
    }

    pub fn disarm(mut self) {
        self.event = None;
    }
}

impl Drop for DisconnectGuard {
    fn drop(&mut self) {
        if let Some(event) = self.event.take() {
            self.recorder.record(event);
        }
    }
}

/// A body that carries `first` and then the rest of the queued output.
pub fn stream<O>(request: &Request, first: Option<Output>, receiver: impl Future<Output = O> + Send + 'static) -> Body
where
    O: DerefMut<Target = OutputReceiver> + Send + 'static,
{
    let disconnect = DisconnectGuard::watch(request);
    let chunks = futures::stream::once(receiver);
    let mut start = Some((first, disconnect));
    Body::from_stream(futures::StreamExt::flat_map(chunks, move |receiver| {
        futures::stream::unfold(start.take().map(|(first, disconnect)| (first, receiver, disconnect)), |state| async {
            let (mut first, mut receiver, disconnect) = state?;
            loop {
                let out = if first.is_some() { first.take() } else { receiver.next().await };
                match out {
                    Some(Output::Bytes(bytes)) => return Some((Ok(bytes), Some((None, receiver, disconnect)))),
                    Some(Output::Hang) => std::future::pending().await,
                    Some(Output::Stderr(..) | Output::Http(_)) => {}
                    Some(Output::Drop | Output::Exit(_)) => {
                        disconnect.disarm();
                        // Lets hyper flush what came before the break.
                        tokio::task::yield_now().await;
                        return Some((Err(ConnectionDropped), None));
                    }
                    Some(Output::Close) | None => {
                        disconnect.disarm();
                        return None;
                    }
                }
            }
        })
    }))
}

/// The response, if this first output decides all of it. Otherwise `Err` returns the output, to begin a body with.
pub async fn whole_response(out: Option<Output>) -> Result<HttpResult, Option<Output>> {
    match out {
        Some(Output::Http(response)) => Ok(Ok(*response)),
        Some(Output::Drop | Output::Exit(_)) => Ok(Err(ConnectionDropped)),
        Some(Output::Hang) => std::future::pending().await,
        other => Err(other),
    }
}

/// Runs an exchange whose messages do not go into this response, which is 202 unless the script says otherwise.
pub async fn acknowledge(
    request: &Request,
    connection: &Connection,
    mut exchange: Exchange,
    overrides: bool,
) -> HttpResult {
    let (sender, mut receiver) = output::channel(&request.server.recorder);
    let plan = header_actions(&exchange);
    exchange.http = Some(sender);
    connection.answer(exchange, ());
    let out = if overrides { receiver.next().await } else { None };
    let response = whole_response(out).await.unwrap_or_else(|_| Ok(StatusCode::ACCEPTED.into_response()))?;
    Ok(request.with_headers(response, &plan))
}

pub fn header_actions(exchange: &Exchange) -> Vec<Action> {
    exchange.plan.iter().filter(|action| matches!(action, Action::Headers(_))).cloned().collect()
}

pub fn overrides_status(exchange: &Exchange) -> bool {
    exchange.plan.iter().any(|action| matches!(action, Action::Http(_)))
}
