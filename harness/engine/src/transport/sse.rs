//! The HTTP+SSE transport of 2024-11-05: one event stream, whose first event names the URL to POST to.

use std::sync::Arc;

use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_client::StreamableHttpClient;
use url::Url;

use super::channel::{Channel, messages, until_error};
use super::endpoint::{Endpoint, Refresh, with_access};
use super::retry;
use crate::failure::Failure;
use crate::net;

struct LegacySse {
    endpoint: Arc<Endpoint>,
    post_to: Url,
    incoming: BoxStream<'static, ServerJsonRpcMessage>,
}

pub(crate) async fn open(endpoint: Arc<Endpoint>) -> Result<Box<dyn Channel>, Failure> {
    let get = |access| {
        let headers = with_access(endpoint.custom_headers(), access);
        let sent = endpoint.client.get_stream(endpoint.url.as_str().into(), None, None, None, headers);
        async { Ok(sent.await?) }
    };
    let exchange = || endpoint.authorized(Refresh::Once, (http::Method::GET, &endpoint.url), get);
    let mut events = until_error(retry::once_more(exchange).await?).boxed();
    let announced = loop {
        let event = events.next().await.ok_or(Failure::Closed)?;
        if event.event.as_deref() == Some("endpoint") {
            break event.data.unwrap_or_default();
        }
    };
    // The headers may hold credentials, which are for the configured origin alone.
    let post_to = (endpoint.url.join(announced.trim()).ok())
        .filter(|url| url.origin() == endpoint.url.origin())
        .ok_or_else(|| Failure::Protocol("the server's endpoint event names another origin".to_owned()))?;
    let texts = events.filter_map(|event| {
        std::future::ready(event.data.filter(|_| matches!(event.event.as_deref(), None | Some("" | "message"))))
    });
    Ok(Box::new(LegacySse { endpoint, post_to, incoming: messages(texts) }))
}

impl Channel for LegacySse {
    fn send(&mut self, message: ClientJsonRpcMessage) -> BoxFuture<'static, Result<(), Failure>> {
        let (endpoint, url) = (self.endpoint.clone(), self.post_to.clone());
        Box::pin(async move {
            let post = || async {
                let response = endpoint.send(|| endpoint.client.post(url.clone()).json(&message)).await?;
                net::successful(response).await.map(drop)
            };
            retry::if_repeatable(&message, post).await
        })
    }

    fn receive(&mut self) -> BoxFuture<'_, Option<ServerJsonRpcMessage>> {
        self.incoming.next().boxed()
    }

    fn close(&mut self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}
