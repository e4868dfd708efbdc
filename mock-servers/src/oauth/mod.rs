//! OAuth: the check of tokens on the MCP endpoints, the metadata, and the authorization server.

mod authorize;
mod bearer;
mod clients;
mod context;
mod dpop;
mod enterprise;
mod error;
mod jwt;
mod metadata;
mod token;

use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::{MethodRouter, get, post};
use axum::{Extension, Router};
use serde_json::json;

use crate::request::Request;
use crate::script::oauth::OauthOptions;
use crate::web::{self, not_allowed};
pub use bearer::guard;
use context::Oauth;
pub use context::parameters;

/// Whether a path belongs to OAuth, even if it looks like an MCP endpoint.
pub fn owns(request: &Request) -> bool {
    request.path().contains("/.well-known/") || request.path().starts_with(metadata::POINTED_AT)
}

/// Routes all that is not an MCP endpoint.
pub fn router(options: Option<&OauthOptions>) -> Router {
    let Some(options) = options else { return Router::new().fallback(async || not_found()) };
    // The script's path is literal text, in which the router must see no parameters.
    let base = options.endpoint_path.replace('{', "{{").replace('}', "}}");
    let mut router = Router::new()
        .without_v07_checks()
        .route(&format!("{base}/authorize"), only_get(authorize::authorize))
        .route(&format!("{base}/token"), only_post(token::exchange));
    if options.registration {
        router = router.route(&format!("{base}/register"), only_post(authorize::register));
    }
    if options.revocation {
        router = router.route(&format!("{base}/revoke"), only_post(token::revoke));
    }
    // A search for metadata is recorded at whatever path it is made, so that has no fixed routes.
    let find_metadata: Endpoint = |oauth| metadata::serve(oauth).unwrap_or_else(not_found);
    router.fallback(move |request| call(find_metadata, request))
}

/// Answers a request that is not for an MCP endpoint.
pub async fn answer(router: &Router, request: &Request) -> Response {
    let mut parts = request.parts.clone();
    parts.extensions.insert(request.clone());
    web::route(router, parts, request.body.clone()).await
}

type Endpoint = fn(Oauth) -> Response;

async fn call(endpoint: Endpoint, Extension(request): Extension<Request>) -> Response {
    Oauth::of(&request).map_or_else(not_found, endpoint)
}

/// Refuses HEAD too, which axum would pass to the handler of GET.
fn only_get(endpoint: Endpoint) -> MethodRouter {
    get(move |request| call(endpoint, request)).head(async || not_allowed("GET")).fallback(async || not_allowed("GET"))
}

fn only_post(endpoint: Endpoint) -> MethodRouter {
    post(move |request| call(endpoint, request))
}

fn not_found() -> Response {
    web::json(StatusCode::NOT_FOUND, json!({ "error": "not_found" }))
}
