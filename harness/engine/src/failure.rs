//! Why a connection or a request failed. Dialects word these as their vendor does; `Display` is neutral.

use std::error::Error;
use std::time::Duration;

use rmcp::model::ErrorData;
use rmcp::service::{ClientInitializeError, ServiceError};
use rmcp::transport::DynamicTransportError;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("command not found: {0}")]
    CommandNotFound(String),
    #[error("the process could not be started: {0}")]
    Spawn(String),
    #[error("the URL is not valid")]
    InvalidUrl,
    #[error("the header `{0}` is not valid")]
    InvalidHeader(String),
    #[error("the server could not be reached: {0}")]
    Unreachable(String),
    #[error("the connection closed")]
    Closed,
    #[error("timed out after {0:?}")]
    TimedOut(Duration),
    #[error("no framing gave a valid answer")]
    Framing,
    /// Also a 401 or 403 where no sign-in could help, as under a configured `Authorization` header.
    #[error("HTTP {status}{}{body}", if body.is_empty() { "" } else { ": " })]
    Http { status: u16, body: String },
    /// A 401 that one refresh did not cure, or a 403 that asks for `scope`.
    #[error("the server requires a sign-in{}", scope.as_ref().map(|scope| format!(" with scope {scope}")).unwrap_or_default())]
    NeedsSignIn { scope: Option<String> },
    #[error("the server's protocol version is not supported: {0}")]
    UnsupportedVersion(String),
    #[error("MCP error {code}: {message}")]
    Rejected { code: i32, message: String },
    #[error("{0}")]
    Protocol(String),
}

/// The innermost cause, which says what happened and, unlike an HTTP client's outer error, names no URL.
pub(crate) fn root_cause(mut error: &(dyn Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        match error.status() {
            Some(status) => Self::Http { status: status.as_u16(), body: String::new() },
            None if error.is_connect() => Self::Unreachable(root_cause(&error)),
            None if error.is_builder() || error.is_redirect() || error.is_timeout() => {
                Self::Protocol(root_cause(&error))
            }
            None => Self::Closed,
        }
    }
}

impl From<ErrorData> for Failure {
    fn from(error: ErrorData) -> Self {
        Self::Rejected { code: error.code.0, message: error.message.into_owned() }
    }
}

impl From<DynamicTransportError> for Failure {
    fn from(error: DynamicTransportError) -> Self {
        error.error.downcast().map_or(Self::Closed, |failure| *failure)
    }
}

impl From<ServiceError> for Failure {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::McpError(error) => error.into(),
            ServiceError::TransportSend(error) => error.into(),
            ServiceError::TransportClosed => Self::Closed,
            ServiceError::Timeout { timeout } => Self::TimedOut(timeout),
            ServiceError::ResponseTooLarge { max_line_length } => Self::too_large(max_line_length),
            other => Self::Protocol(other.to_string()),
        }
    }
}

impl From<ClientInitializeError> for Failure {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::JsonRpcError(error) => error.into(),
            ClientInitializeError::TransportError { error, .. } => error.into(),
            ClientInitializeError::LegacyFallbackFailed { fallback, .. } => (*fallback).into(),
            ClientInitializeError::ConnectionClosed(_) => Self::Closed,
            ClientInitializeError::NoCompatibleProtocolVersion { server_supported, .. } => {
                let versions: Vec<_> = server_supported.iter().map(|version| version.as_str()).collect();
                Self::UnsupportedVersion(versions.join(", "))
            }
            ClientInitializeError::ResponseTooLarge { max_line_length } => Self::too_large(max_line_length),
            ClientInitializeError::ExpectedInitResult(_) => {
                Self::Protocol("the handshake was answered with another kind of result".to_owned())
            }
            other => Self::Protocol(other.to_string()),
        }
    }
}

impl Failure {
    pub(crate) fn too_large(limit: usize) -> Self {
        Self::Protocol(format!("the reply is larger than the limit of {} MiB", limit >> 20))
    }
}
