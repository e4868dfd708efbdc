//! Streamable HTTP: rmcp's transport and reqwest backend, with our tokens and failures between them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use http::{HeaderName, HeaderValue};
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::{BoxedSseResponse, ExponentialBackoff};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError, StreamableHttpPostResponse,
};

use super::channel::{Channel, RmcpChannel};
use super::endpoint::{Endpoint, ExchangeError, Refresh};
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
    Box::new(RmcpChannel { transport: StreamableHttpClientTransport::with_client(Backend(endpoint), config), failure })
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
struct Backend(Arc<Endpoint>);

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
        let post = |token| {
            let sent =
                self.0.client.post_message(uri.clone(), message.clone(), session.clone(), token, headers.clone());
            async { Ok(sent.await?) }
        };
        let response = self.0.authorized(Refresh::Once, post).await.map_err(for_rmcp)?;
        // Only a request has an answer, whatever the server chose to acknowledge the rest with.
        Ok(if matches!(message, ClientJsonRpcMessage::Request(_)) {
            response
        } else {
            StreamableHttpPostResponse::Accepted
        })
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _token: Option<String>,
        headers: Headers,
    ) -> Outcome<BoxedSseResponse> {
        let get = |token| {
            let sent =
                self.0.client.get_stream(uri.clone(), session.clone(), last_event.clone(), token, headers.clone());
            async { Ok(sent.await?) }
        };
        let refresh = if last_event.is_some() { Refresh::Once } else { Refresh::Never };
        self.0.authorized(refresh, get).await.map_err(|error| match error {
            ExchangeError::Failed(Failure::Unreachable(_) | Failure::Closed | Failure::Http { status: 500.., .. }) => {
                for_rmcp(error)
            }
            // Many servers answer GET with 404 where they mean 405. If the session is gone, the next POST finds out.
            _ => StreamableHttpError::ServerDoesNotSupportSse,
        })
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _token: Option<String>,
        headers: Headers,
    ) -> Outcome<()> {
        let delete = |token| {
            let sent = self.0.client.delete_session(uri.clone(), session.clone(), token, headers.clone());
            async { Ok(sent.await?) }
        };
        self.0.authorized(Refresh::Never, delete).await.map_err(for_rmcp)
    }
}
