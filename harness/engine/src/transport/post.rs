//! The POST of a request over streamable HTTP. rmcp's own parses a JSON reply at once, too early to mend it.

use std::collections::HashMap;

use futures::{StreamExt, TryStreamExt};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use reqwest::Response;
use rmcp::model::{ClientRequest, ErrorData, JsonRpcMessage, JsonRpcRequest};
use rmcp::transport::common::http_header::{EVENT_STREAM_MIME_TYPE, HEADER_SESSION_ID, JSON_MIME_TYPE};
use rmcp::transport::streamable_http_client::StreamableHttpPostResponse as Reply;
use tokio_util::codec::FramedRead;
use tokio_util::io::StreamReader;

use super::channel::MAX_MESSAGE_BYTES;
use super::endpoint::{Endpoint, ExchangeError, challenge};
use super::event_stream::EventDecoder;
use super::repair;
use crate::failure::Failure;
use crate::net;

const MAX_REFUSAL_BYTES: usize = 64 << 10;

pub(super) struct Post<'a> {
    pub(super) endpoint: &'a Endpoint,
    pub(super) request: &'a JsonRpcRequest<ClientRequest>,
    pub(super) session: Option<&'a str>,
    pub(super) headers: &'a HashMap<HeaderName, HeaderValue>,
}

impl Post<'_> {
    pub(super) async fn send(&self, access: HeaderMap) -> Result<Reply, ExchangeError> {
        let post = (self.endpoint.client.post(self.endpoint.url.clone()))
            .header(ACCEPT, format!("{EVENT_STREAM_MIME_TYPE}, {JSON_MIME_TYPE}"))
            .headers(HeaderMap::from_iter(self.headers.clone()))
            .headers(access);
        let post = self.session.into_iter().fold(post, |post, id| post.header(HEADER_SESSION_ID, id));
        let response = post.json(self.request).send().await.map_err(|error| ExchangeError::Failed(error.into()))?;
        match response.status() {
            StatusCode::ACCEPTED | StatusCode::NO_CONTENT => Ok(Reply::Accepted),
            StatusCode::NOT_FOUND if self.session.is_some() => Err(ExchangeError::SessionExpired),
            status if status.is_success() => read(response).await.map_err(ExchangeError::Failed),
            _ => self.read_refusal(response).await,
        }
    }

    async fn read_refusal(&self, response: Response) -> Result<Reply, ExchangeError> {
        let (status, challenge) = (response.status(), challenge(&response));
        let is_json = media_type(&response).as_deref() == Some(JSON_MIME_TYPE);
        let is_about_access = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
        let is_passing = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
        // The status or the challenge says all, and the body may never end.
        let is_explained = (is_about_access && !challenge.is_empty()) || (is_passing && !is_json);
        let body = if is_explained { Ok(Vec::new()) } else { net::body(response, MAX_REFUSAL_BYTES).await };
        let body = String::from_utf8_lossy(&body.unwrap_or_default()).into_owned();
        if status == StatusCode::UNAUTHORIZED || (is_about_access && !challenge.is_empty()) {
            return Err(ExchangeError::Access { status, challenge, body });
        }
        let error = match repair::parse(body.as_bytes()) {
            Some(JsonRpcMessage::Error(error)) if !is_about_access => Some(error.error),
            _ => None,
        };
        let failure = net::http_failure(status.as_u16(), &body);
        // An older server refuses the probe in any way, and rmcp needs an error with the probe's id to fall back.
        let is_probe = matches!(self.request.request, ClientRequest::DiscoverRequest(_));
        let error = match error {
            None if is_probe && status.is_client_error() && !is_about_access => {
                ErrorData::invalid_request(format!("server/discover was refused with {failure}"), None)
            }
            Some(error) if status != StatusCode::TOO_MANY_REQUESTS => error,
            _ => return Err(ExchangeError::Failed(failure)),
        };
        Ok(Reply::Json(JsonRpcMessage::error(error, Some(self.request.id.clone())), None))
    }
}

async fn read(response: Response) -> Result<Reply, Failure> {
    let session = response.headers().get(HEADER_SESSION_ID).and_then(|id| id.to_str().ok()).map(str::to_owned);
    match media_type(&response).as_deref() {
        Some(EVENT_STREAM_MIME_TYPE) => {
            let bytes = StreamReader::new(response.bytes_stream().map_err(std::io::Error::other));
            let events = FramedRead::new(bytes, EventDecoder::default());
            Ok(Reply::Sse(
                repair::events(events.map_err(|error| sse_stream::Error::Body(error.into())).boxed()),
                session,
            ))
        }
        Some(JSON_MIME_TYPE) => {
            let body = net::body(response, MAX_MESSAGE_BYTES + 1).await?;
            if body.len() > MAX_MESSAGE_BYTES {
                return Err(Failure::too_large(MAX_MESSAGE_BYTES));
            }
            let unreadable = || Failure::Protocol("the reply is no JSON-RPC message".to_owned());
            Ok(Reply::Json(repair::parse(&body).ok_or_else(unreadable)?, session))
        }
        other => Err(Failure::Protocol(format!(
            "the server answered with content type {}, not JSON or an event stream",
            other.unwrap_or("(none)")
        ))),
    }
}

/// In lower case, and without parameters.
fn media_type(response: &Response) -> Option<String> {
    let value = response.headers().get(CONTENT_TYPE)?.to_str().ok()?;
    Some(value.split(';').next()?.trim().to_ascii_lowercase())
}
