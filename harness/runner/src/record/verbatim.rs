//! Results exactly as the server sent them.
//!
//! rmcp reads a result into its own types, which drop nulls and unknown members. Those are often the very thing that a
//! host stumbles over, so each transport also shows its messages to a `Tap`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use futures::{StreamExt, TryStreamExt, future::ready};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderName, HeaderValue};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, RequestId};
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use rmcp::transport::streamable_http_client::{StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse};
use serde::Deserialize;
use serde_json::Value;
use sse_stream::SseStream;
use tokio::io::AsyncRead;
use tokio_util::io::InspectReader;

/// Anything longer is cut off, and is then no message.
const MAX_MESSAGE_BYTES: usize = 64 << 20;

type Headers = HashMap<HeaderName, HeaderValue>;
type Outcome<T> = Result<T, StreamableHttpError<reqwest::Error>>;

#[derive(Clone, Default)]
pub struct Tap(Arc<Mutex<HashMap<String, Value>>>);

#[derive(Deserialize)]
struct Response {
    id: RequestId,
    result: Value,
}

impl Tap {
    pub fn take_result(&self, id: &RequestId) -> Option<Value> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(&id.to_string())
    }

    fn see(&self, message: &[u8]) {
        if let Ok(Response { id, result }) = serde_json::from_slice(message) {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(id.to_string(), result);
        }
    }

    pub fn on_lines<R: AsyncRead + Unpin>(&self, reader: R) -> impl AsyncRead + Unpin + use<R> {
        let (tap, mut line) = (self.clone(), Vec::new());
        InspectReader::new(reader, move |bytes: &[u8]| {
            for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
                if line.len() < MAX_MESSAGE_BYTES {
                    line.extend_from_slice(piece);
                }
                if piece.ends_with(b"\n") {
                    tap.see(&std::mem::take(&mut line));
                }
            }
        })
    }

    fn on_events(&self, events: BoxedSseResponse) -> BoxedSseResponse {
        let tap = self.clone();
        events.inspect_ok(move |event| tap.see(event.data.as_deref().unwrap_or_default().as_bytes())).boxed()
    }
}

/// rmcp's HTTP back end, but for the requests whose results are recorded.
#[derive(Clone)]
pub struct TappedHttp {
    pub client: reqwest::Client,
    pub tap: Tap,
}

impl TappedHttp {
    async fn read(&self, response: reqwest::Response) -> Outcome<StreamableHttpPostResponse> {
        let status = response.status();
        let kind = response.headers().get(CONTENT_TYPE).map(|kind| kind.as_bytes().to_ascii_lowercase());
        let mut bytes = 0;
        let body = response.bytes_stream().try_take_while(move |chunk| {
            bytes += chunk.len();
            ready(Ok(bytes <= MAX_MESSAGE_BYTES))
        });
        if status.is_success() && kind.is_some_and(|kind| kind.starts_with(b"text/event-stream")) {
            let events = self.tap.on_events(SseStream::from_bytes_stream(body).boxed());
            return Ok(StreamableHttpPostResponse::Sse(events, None));
        }
        let body = body.try_collect::<Vec<_>>().await.map_err(StreamableHttpError::Client)?.concat();
        self.tap.see(&body);
        let no_message = |_| StreamableHttpError::UnexpectedServerResponse(format!("HTTP {status}").into());
        Ok(StreamableHttpPostResponse::Json(serde_json::from_slice(&body).map_err(no_message)?, None))
    }
}

impl StreamableHttpClient for TappedHttp {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Outcome<StreamableHttpPostResponse> {
        let is_recorded = matches!(&message,
            ClientJsonRpcMessage::Request(it) if matches!(it.request, ClientRequest::CustomRequest(_)));
        if !is_recorded {
            return self.client.post_message(uri, message, session, token, headers).await;
        }
        let mut post = self.client.post(&*uri).headers(headers.into_iter().collect()).json(&message);
        post = post.header(ACCEPT, "application/json, text/event-stream");
        if let Some(session) = session {
            post = post.header("mcp-session-id", &*session);
        }
        self.read(post.send().await.map_err(StreamableHttpError::Client)?).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Outcome<BoxedSseResponse> {
        Ok(self.tap.on_events(self.client.get_stream(uri, session, last_event, token, headers).await?))
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Outcome<()> {
        self.client.delete_session(uri, session, token, headers).await
    }
}
