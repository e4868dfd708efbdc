//! WebSocket, with one message in each text frame.

use axum::extract::FromRequestParts;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::{IntoResponse, Response};
use futures::{SinkExt, StreamExt};

use super::body::DisconnectGuard;
use crate::event::{Headers, Transport};
use crate::mcp::connection::Connection;
use crate::mcp::output::{Output, OutputReceiver};
use crate::request::Request;
use crate::util::MAX_MESSAGE;

pub async fn upgrade(request: &mut Request) -> Response {
    let upgrade = match WebSocketUpgrade::from_request_parts(&mut request.parts, &()).await {
        Ok(upgrade) => upgrade.protocols(["mcp"]).max_message_size(MAX_MESSAGE).max_frame_size(MAX_MESSAGE),
        Err(rejection) => return rejection.into_response(),
    };
    let (connection, receiver) = Connection::open(&request.server, Transport::Ws, &request.origin, String::new());
    let (headers, disconnect, tasks) =
        (request.headers.clone(), DisconnectGuard::watch(request), request.server.tasks.clone());
    upgrade.on_upgrade(async move |socket| tasks.spawn(serve(socket, connection, receiver, headers, disconnect)))
}

async fn serve(
    socket: WebSocket,
    connection: Connection,
    mut receiver: OutputReceiver,
    headers: Headers,
    disconnect: DisconnectGuard,
) {
    let (mut sending, mut receiving) = socket.split();
    connection.start();
    let reading = async {
        while let Some(Ok(message)) = receiving.next().await {
            if matches!(message, Message::Text(_) | Message::Binary(_)) {
                connection.feed(&message.into_data(), &headers, None, ());
            }
        }
    };
    let writing = async {
        loop {
            // A failed write shows on the reading side too.
            let _ = match receiver.next().await {
                Some(Output::Bytes(bytes)) => {
                    sending.send(bytes.clone().try_into().map_or(Message::Binary(bytes), Message::Text)).await
                }
                Some(Output::Stderr(..) | Output::Http(_) | Output::Hang) => Ok(()),
                Some(Output::Drop | Output::Exit(_)) => break,
                Some(Output::Close) | None => break drop(sending.close().await),
            };
        }
    };
    tokio::select! {
        biased;
        () = reading => {}
        () = writing => disconnect.disarm(),
    }
    connection.session.input_closed.cancel();
}
