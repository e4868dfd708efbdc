//! The interface that all transports share, and its two general implementations.

use std::sync::Arc;

use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, Sink, SinkExt, Stream, StreamExt};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use tokio::sync::Mutex;

use super::repair;
use crate::failure::Failure;

/// The limit of rmcp's transports, which ours share.
pub(super) const MAX_MESSAGE_BYTES: usize = rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;

/// rmcp's `Transport` as a trait object, with failures typed.
pub(crate) trait Channel: Send {
    fn send(&mut self, message: ClientJsonRpcMessage) -> BoxFuture<'static, Result<(), Failure>>;
    /// `None` once the connection is lost. Dropping the future loses nothing.
    fn receive(&mut self) -> BoxFuture<'_, Option<ServerJsonRpcMessage>>;
    /// Tells the server that the connection ends, where the transport has a way to. Dropping the channel does the rest.
    fn close(&mut self) -> BoxFuture<'_, ()>;
}

/// One of rmcp's own transports.
pub(super) struct RmcpChannel<T: rmcp::transport::Transport<RoleClient>> {
    pub transport: T,
    pub failure: fn(T::Error) -> Failure,
}

impl<T: rmcp::transport::Transport<RoleClient> + 'static> Channel for RmcpChannel<T> {
    fn send(&mut self, message: ClientJsonRpcMessage) -> BoxFuture<'static, Result<(), Failure>> {
        let failure = self.failure;
        self.transport.send(message).map(move |sent| sent.map_err(failure)).boxed()
    }

    fn receive(&mut self) -> BoxFuture<'_, Option<ServerJsonRpcMessage>> {
        self.transport.receive().boxed()
    }

    fn close(&mut self) -> BoxFuture<'_, ()> {
        self.transport.close().map(drop).boxed()
    }
}

/// A transport that carries one JSON text a frame in each direction.
pub(super) struct FramedChannel<W> {
    outgoing: Arc<Mutex<W>>,
    incoming: BoxStream<'static, ServerJsonRpcMessage>,
}

impl<W> FramedChannel<W> {
    pub fn new(outgoing: W, incoming: impl Stream<Item: AsRef<[u8]>> + Send + 'static) -> Self {
        Self { outgoing: Arc::new(Mutex::new(outgoing)), incoming: messages(incoming) }
    }
}

impl<W: Sink<String> + Unpin + Send + 'static> Channel for FramedChannel<W> {
    fn send(&mut self, message: ClientJsonRpcMessage) -> BoxFuture<'static, Result<(), Failure>> {
        let outgoing = self.outgoing.clone();
        Box::pin(async move {
            let text = serde_json::to_string(&message).map_err(|error| Failure::Protocol(error.to_string()))?;
            outgoing.lock().await.send(text).await.map_err(|_| Failure::Closed)
        })
    }

    fn receive(&mut self) -> BoxFuture<'_, Option<ServerJsonRpcMessage>> {
        self.incoming.next().boxed()
    }

    fn close(&mut self) -> BoxFuture<'_, ()> {
        Box::pin(async { drop(self.outgoing.lock().await.close().await) })
    }
}

/// Parses each frame, skipping those that are no JSON-RPC message.
pub(super) fn messages(
    frames: impl Stream<Item: AsRef<[u8]>> + Send + 'static,
) -> BoxStream<'static, ServerJsonRpcMessage> {
    frames.filter_map(|frame| std::future::ready(repair::parse(frame.as_ref()))).boxed()
}

/// The items before the first error.
pub(super) fn until_error<T, E>(stream: impl Stream<Item = Result<T, E>>) -> impl Stream<Item = T> {
    stream.scan((), |(), item| std::future::ready(item.ok()))
}
