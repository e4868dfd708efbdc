//! WebSocket, one message a frame. The upgrade goes through reqwest, so TLS and tokens work as they do for HTTP.

use futures::{SinkExt, StreamExt};
use http::StatusCode;
use http::header::{
    CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL, SEC_WEBSOCKET_VERSION, UPGRADE,
};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use super::channel::{Channel, FramedChannel, MAX_MESSAGE_BYTES, until_error};
use super::endpoint::Endpoint;
use super::retry;
use crate::failure::Failure;
use crate::net;

pub(crate) async fn open(endpoint: &Endpoint) -> Result<Box<dyn Channel>, Failure> {
    let key = generate_key();
    let upgrade = || {
        (endpoint.client.get(endpoint.url.clone()))
            .header(CONNECTION, "Upgrade")
            .header(UPGRADE, "websocket")
            .header(SEC_WEBSOCKET_VERSION, "13")
            .header(SEC_WEBSOCKET_PROTOCOL, "mcp")
            .header(SEC_WEBSOCKET_KEY, &key)
    };
    let switch = || async {
        let response = endpoint.send(upgrade).await?;
        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            Ok(response)
        } else {
            Err(net::refusal(response).await)
        }
    };
    let response = retry::once_more(switch).await?;
    if response.headers().get(SEC_WEBSOCKET_ACCEPT).is_none_or(|accept| *accept != derive_accept_key(key.as_bytes())) {
        return Err(Failure::Protocol("the server's WebSocket handshake is not valid".to_owned()));
    }
    let config = WebSocketConfig::default().max_message_size(Some(MAX_MESSAGE_BYTES));
    let (sink, stream) =
        WebSocketStream::from_raw_socket(response.upgrade().await?, Role::Client, Some(config)).await.split();
    let outgoing = sink.with(|text: String| std::future::ready(Ok::<_, Error>(Message::text(text))));
    let incoming = until_error(stream).filter(|frame| std::future::ready(frame.is_text() || frame.is_binary()));
    Ok(Box::new(FramedChannel::new(outgoing, incoming.map(Message::into_data))))
}
