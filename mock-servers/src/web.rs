//! HTTP plumbing that the mocks and the model share.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use hyper::server::conn::http1;
use hyper::service::Service;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use url::{Host, Url, form_urlencoded};

use crate::event::{Event, Headers, Parameters, TlsVersion};
use crate::tasks::{Stream, TaskGroup};
use crate::tls::PROXIED_NAME;
use crate::util::MAX_MESSAGE;

/// A loopback port, bound before anything serves it so that its URL can be written into scripts.
#[derive(Debug)]
pub struct Listener {
    socket: TcpListener,
    port: u16,
}

impl Listener {
    /// Binds a free port on 127.0.0.1.
    pub fn bind() -> io::Result<Self> {
        Self::bind_port(0)
    }

    /// Binds this port on 127.0.0.1.
    pub fn bind_port(port: u16) -> io::Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        Ok(Self { port: socket.local_addr()?.port(), socket })
    }

    pub fn port(&self) -> u16 {
        self.port
    }
}

impl From<Listener> for std::os::fd::OwnedFd {
    fn from(listener: Listener) -> Self {
        listener.socket.into()
    }
}

/// Closes the connection in place of an answer.
#[derive(Debug, thiserror::Error)]
#[error("the script dropped the connection")]
pub struct ConnectionDropped;

pub type HttpResult = Result<Response, ConnectionDropped>;

/// The server's side of TLS.
#[derive(Clone)]
pub struct Tls {
    pub acceptor: TlsAcceptor,
    /// Is told how each handshake ended.
    pub record: Arc<dyn Fn(Event) + Send + Sync>,
}

impl Tls {
    async fn accept(&self, stream: Stream) -> Option<TlsStream<Stream>> {
        let outcome = self.acceptor.accept(stream).await;
        let session = outcome.as_ref().ok().map(|stream| stream.get_ref().1);
        let version = session.and_then(|session| session.protocol_version());
        (self.record)(Event::Tls {
            version: version.map(|version| match version {
                rustls::ProtocolVersion::TLSv1_2 => TlsVersion::V1_2,
                _ => TlsVersion::V1_3,
            }),
            client_certificate: session.is_some_and(|session| session.peer_certificates().is_some()),
            error: outcome.as_ref().err().map(io::Error::to_string),
        });
        outcome.ok()
    }
}

/// Answers each request, with its body read, through `handle`.
pub fn serve<H, F>(tasks: &TaskGroup, listener: Listener, tls: Option<Tls>, handle: H)
where
    H: Fn(Parts, Bytes) -> F + Clone + Send + Sync + 'static,
    F: Future<Output = HttpResult> + Send + 'static,
{
    let accepting = tasks.accept(listener.socket.into(), move |stream| {
        let (tls, handle) = (tls.clone(), handle.clone());
        async move {
            let _ = rustix::net::sockopt::set_tcp_nodelay(&stream, true);
            match tls {
                None => connection(stream, handle).await,
                Some(tls) => {
                    if let Some(stream) = tls.accept(stream).await {
                        connection(stream, handle).await;
                    }
                }
            }
        }
    });
    accepting.expect("the runtime takes a listening socket");
}

/// Uses hyper directly, because `axum::serve` can neither drop a connection on request nor close those that are open.
async fn connection<H, F>(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static, handle: H)
where
    H: Fn(Parts, Bytes) -> F + Clone + Send + Sync + 'static,
    F: Future<Output = HttpResult> + Send + 'static,
{
    let service = hyper::service::service_fn(move |request: Request<hyper::body::Incoming>| {
        let handle = handle.clone();
        async move {
            let (parts, body) = request.into_parts();
            match axum::body::to_bytes(Body::new(body), MAX_MESSAGE).await {
                Ok(body) => handle(parts, body).await,
                Err(_) => Ok(StatusCode::PAYLOAD_TOO_LARGE.into_response()),
            }
        }
    });
    // A peer that hangs up is no fault of the server's.
    let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).with_upgrades().await;
}

/// Lets a router answer a request whose body has been read.
pub async fn route(router: &Router, parts: Parts, body: Bytes) -> Response {
    let request = Request::from_parts(parts, Body::from(body));
    let Ok(mut response) = TowerToHyperService::new(router.clone()).call(request).await;
    // Hyper states the length of an empty body where HTTP calls for it, as on the endpoints that have no router.
    if response.headers().get(header::CONTENT_LENGTH).is_some_and(|length| length == "0") {
        response.headers_mut().remove(header::CONTENT_LENGTH);
    }
    response
}

pub fn not_allowed(allowed: &'static str) -> Response {
    (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, allowed)]).into_response()
}

pub fn headers(map: &HeaderMap) -> Headers {
    let joined = |name| {
        let values = map.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        values.collect::<Vec<_>>().join(", ")
    };
    map.keys().map(|name| (name.to_string(), joined(name))).collect()
}

pub fn parameters(encoded: &[u8]) -> Parameters {
    form_urlencoded::parse(encoded).into_owned().collect()
}

pub fn json(status: StatusCode, body: Value) -> Response {
    (status, axum::Json(body)).into_response()
}

pub fn event_stream(body: Body) -> Response {
    ([(header::CONTENT_TYPE, "text/event-stream"), (header::CACHE_CONTROL, "no-cache")], body).into_response()
}

/// Whether the URL leads to this machine, for a mock or the stand-in browser.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name.eq_ignore_ascii_case("localhost") || name == PROXIED_NAME,
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
