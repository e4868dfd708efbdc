//! Streamable HTTP: rmcp's transport and reqwest backend, with our tokens and failures between them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use http::{HeaderName, HeaderValue, Method};
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::{BoxedSseResponse, ExponentialBackoff};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError, StreamableHttpPostResponse,
};

use super::channel::{Channel, RmcpChannel};
use super::endpoint::{Endpoint, ExchangeError, Refresh, with_access};
use super::post::Post;
use super::{repair, retry};
use crate::backoff::Backoff;
use crate::failure::Failure;

type Headers = HashMap<HeaderName, HeaderValue>;
type Outcome<T> = Result<T, StreamableHttpError<Failure>>;

/// `startup` also bounds the new handshake after an expired session.
pub(crate) fn open(endpoint: Arc<Endpoint>, startup: Duration) -> Box<dyn Channel> {
    let mut config = StreamableHttpClientTransportConfig::with_uri(endpoint.url.as_str())
        .custom_headers(endpoint.custom_headers())
        .session_recovery_timeout(startup);
    // rmcp would try to resume a cut stream for ever, and the call on it would never fail.
    let mut backoff = ExponentialBackoff::default();
    backoff.max_times = Some(3);
    backoff.base_duration = Duration::from_millis(500);
    config.retry_config = Arc::new(backoff);
    let transport = StreamableHttpClientTransport::with_client(Backend { endpoint, opened: Arc::default() }, config);
    Box::new(RmcpChannel { transport, failure })
}

fn failure(error: StreamableHttpError<Failure>) -> Failure {
    match error {
        StreamableHttpError::Client(failure) => failure,
        StreamableHttpError::SessionExpired => ExchangeError::SessionExpired.into(),
        StreamableHttpError::ReinitializationFailed(error) => error.into(),
        StreamableHttpError::TransportChannelClosed => Failure::Closed,
        other => Failure::Protocol(other.to_string()),
    }
}

fn for_rmcp(error: ExchangeError) -> StreamableHttpError<Failure> {
    match error {
        ExchangeError::SessionExpired => StreamableHttpError::SessionExpired,
        other => StreamableHttpError::Client(other.into()),
    }
}

#[derive(Clone)]
struct Backend {
    endpoint: Arc<Endpoint>,
    /// Where the last stream was opened, and the pauses for opening it there again.
    opened: Arc<Mutex<Option<(StreamPlace, Backoff)>>>,
}

#[derive(PartialEq)]
struct StreamPlace {
    session: Option<Arc<str>>,
    last_event: Option<String>,
}

impl Backend {
    /// rmcp reopens a stream at a steady rate however often it ends with nothing new. These pauses add to its own.
    fn pause_before(&self, place: StreamPlace) -> Duration {
        match &mut *self.opened.lock().unwrap_or_else(PoisonError::into_inner) {
            Some((last, backoff)) if *last == place => backoff.next_pause(),
            opened => {
                *opened = Some((place, Backoff::default()));
                Duration::ZERO
            }
        }
    }
}

impl StreamableHttpClient for Backend {
    type Error = Failure;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _token: Option<String>,
        headers: Headers,
    ) -> Outcome<StreamableHttpPostResponse> {
        let post = async |access| {
            if let ClientJsonRpcMessage::Request(request) = &message {
                let post = Post { endpoint: &self.endpoint, request, session: session.as_deref(), headers: &headers };
                return post.send(access).await;
            }
            let headers = with_access(headers.clone(), access);
            self.endpoint.client.post_message(uri.clone(), message.clone(), session.clone(), None, headers).await?;
            // Only a request has an answer, whatever the server chose to acknowledge the rest with.
            Ok(StreamableHttpPostResponse::Accepted)
        };
        let exchange = || self.endpoint.authorized(Refresh::Once, (Method::POST, &self.endpoint.url), post);
        retry::if_repeatable(&message, exchange).await.map_err(for_rmcp)
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _token: Option<String>,
        headers: Headers,
    ) -> Outcome<BoxedSseResponse> {
        let pause = self.pause_before(StreamPlace { session: session.clone(), last_event: last_event.clone() });
        if !pause.is_zero() {
            tokio::time::sleep(pause).await;
        }
        let get = |access| {
            let sent = self.endpoint.client.get_stream(
                uri.clone(),
                session.clone(),
                last_event.clone(),
                None,
                with_access(headers.clone(), access),
            );
            async { Ok(sent.await?) }
        };
        let refresh = if last_event.is_some() { Refresh::Once } else { Refresh::Never };
        self.endpoint.authorized(refresh, (Method::GET, &self.endpoint.url), get).await.map(repair::events).map_err(
            |error| match error {
                ExchangeError::Failed(
                    Failure::Unreachable(_) | Failure::Closed | Failure::Http { status: 500.., .. },
                ) => for_rmcp(error),
                // Many servers answer GET with 404 where they mean 405. If the session is gone, the next POST finds out.
                _ => StreamableHttpError::ServerDoesNotSupportSse,
            },
        )
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _token: Option<String>,
        headers: Headers,
    ) -> Outcome<()> {
        let delete = |access| {
            let sent = self.endpoint.client.delete_session(
                uri.clone(),
                session.clone(),
                None,
                with_access(headers.clone(), access),
            );
            async { Ok(sent.await?) }
        };
        self.endpoint.authorized(Refresh::Never, (Method::DELETE, &self.endpoint.url), delete).await.map_err(for_rmcp)
    }
}
