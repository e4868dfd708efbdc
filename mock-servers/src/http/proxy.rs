//! A forward proxy, which leads only to this machine.

use std::net::{Ipv4Addr, SocketAddr};

use axum::body::Body;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use url::Url;

use crate::event::Event;
use crate::request::Request;
use crate::script::network::{ProxyLogin, ProxyOptions};
use crate::tls::{self, PROXIED_NAME};
use crate::web;

/// Whether it asks for a tunnel, or names a whole URL as only requests to a proxy do.
pub fn is_for_a_proxy(request: &Request) -> bool {
    request.parts.uri.authority().is_some()
}

pub async fn answer(options: &ProxyOptions, mut request: Request) -> Response {
    let mut response = pass_on(options, &mut request).await.unwrap_or_else(IntoResponse::into_response);
    if response.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
        let challenge = header::HeaderValue::from_static(r#"Basic realm="mock proxy""#);
        response.headers_mut().insert(header::PROXY_AUTHENTICATE, challenge);
    }
    response
}

async fn pass_on(options: &ProxyOptions, request: &mut Request) -> Result<Response, StatusCode> {
    let target = request.parts.uri.authority().map(ToString::to_string).unwrap_or_default();
    let admitted = admit(options, request, &target);
    // Recorded first, so that it stands before what the request brings about.
    request.server.record(Event::Proxy {
        method: request.parts.method.to_string(),
        target,
        headers: request.headers.clone(),
        refused: admitted.err().map(|status| status.as_u16()),
    });
    match request.parts.method {
        Method::CONNECT => tunnel(request, admitted?).await,
        _ => forward(request, admitted?).await,
    }
}

/// The address that the request may go on to.
fn admit(options: &ProxyOptions, request: &Request, target: &str) -> Result<SocketAddr, StatusCode> {
    if options.login.as_ref().is_some_and(|login| !has_logged_in(login, request)) {
        return Err(StatusCode::PROXY_AUTHENTICATION_REQUIRED);
    }
    let url = Url::parse(&format!("http://{target}")).map_err(|_| StatusCode::BAD_REQUEST)?;
    if !web::is_loopback(&url) || (options.deny && url.domain() == Some(PROXIED_NAME)) {
        return Err(StatusCode::FORBIDDEN);
    }
    Ok((Ipv4Addr::LOCALHOST, url.port().unwrap_or(80)).into())
}

fn has_logged_in(ProxyLogin { user, password }: &ProxyLogin, request: &Request) -> bool {
    let given = request.header("proxy-authorization").and_then(|value| value.split_once(' '));
    let wanted = BASE64_STANDARD.encode(format!("{user}:{password}"));
    given.is_some_and(|(scheme, credentials)| scheme.eq_ignore_ascii_case("basic") && credentials == wanted)
}

async fn tunnel(request: &mut Request, address: SocketAddr) -> Result<Response, StatusCode> {
    let upgrade = request.parts.extensions.remove::<OnUpgrade>().ok_or(StatusCode::BAD_REQUEST)?;
    let mut server = TcpStream::connect(address).await.map_err(|_| StatusCode::BAD_GATEWAY)?;
    let _ = server.set_nodelay(true);
    request.server.tasks.spawn(async move {
        if let Ok(client) = upgrade.await {
            // Either end may hang up.
            let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut server).await;
        }
    });
    Ok(StatusCode::OK.into_response())
}

async fn forward(request: &Request, address: SocketAddr) -> Result<Response, StatusCode> {
    let mut headers = request.parts.headers.clone();
    for own in ["proxy-authorization", "proxy-connection", "connection", "transfer-encoding"] {
        headers.remove(own);
    }
    let client = reqwest::Client::builder()
        .tls_backend_preconfigured(tls::trusting(None).map_err(|_| StatusCode::BAD_GATEWAY)?)
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .map_err(|_| StatusCode::BAD_GATEWAY)?;
    let path = request.parts.uri.path_and_query().map_or("/", |path| path.as_str());
    let onward = client.request(request.parts.method.clone(), format!("http://{address}{path}"));
    let answer = onward.headers(headers).body(request.body.clone()).send().await;
    Ok(Response::from(answer.map_err(|_| StatusCode::BAD_GATEWAY)?).map(Body::new))
}
