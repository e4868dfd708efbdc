//! The model's HTTP endpoints.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use axum::extract::{DefaultBodyLimit, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::Response;
use axum::routing::{MethodRouter, any};
use axum::{Extension, Router};
use bytes::Bytes;
use serde_json::{Value, json};

use super::turn::TurnRunner;
use super::{anthropic, catalogue, chat, gemini, responses};
use crate::event::{Api, Aside, Event};
use crate::web;

struct Provider {
    turns: Arc<TurnRunner>,
    /// The host asked for Muse Code's list of models, so it gets the Responses streams that Muse Code needs.
    terse: AtomicBool,
}

/// A request's path as the host wrote it.
#[derive(Clone)]
struct FullPath(String);

pub fn router(turns: Arc<TurnRunner>) -> Router {
    Router::new()
        .without_v07_checks()
        .route("/messages", turn(Api::Anthropic))
        .route("/responses", turn(Api::Responses))
        .route("/chat/completions", turn(Api::Chat))
        .route("/:generateContent", turn(Api::Gemini))
        .route("/:streamGenerateContent", turn(Api::Gemini))
        .route("/models", any(models))
        .route("/count_tokens", side_request(StatusCode::OK, json!({ "input_tokens": 1 })))
        .route("/input_tokens", side_request(StatusCode::OK, json!({ "input_tokens": 1 })))
        .route("/:countTokens", side_request(StatusCode::OK, json!({ "totalTokens": 1 })))
        .fallback(not_found())
        // The body has been read already, within the limit of a message.
        .layer(DefaultBodyLimit::disable())
        .with_state(Arc::new(Provider { turns, terse: AtomicBool::default() }))
}

/// Routes a request by the end of its path, since hosts put any base URL and model name before that.
pub async fn answer(router: &Router, mut parts: Parts, body: Bytes) -> Response {
    let path = parts.uri.path().to_owned();
    let last = &path[path.rfind(['/', ':']).unwrap_or(0)..];
    let ending = if path.ends_with("/chat/completions") {
        "chat/completions"
    } else if parts.method == Method::GET && path.contains("/models/") {
        "models"
    } else {
        last.trim_start_matches('/')
    };
    parts.uri = format!("/{ending}").parse().unwrap_or_default();
    parts.extensions.insert(FullPath(path));
    let mut response = web::route(router, parts, body).await;
    // Idle connections to the model would count among the open files that a scenario blames on servers.
    response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    response
}

type Route = MethodRouter<Arc<Provider>>;

fn turn(api: Api) -> Route {
    not_found().post(move |State(provider): State<Arc<Provider>>, Extension(FullPath(path)), body: Bytes| async move {
        provider.answer_turn(api, &path, &body).await
    })
}

/// A fixed answer to something that a host asks besides turns.
fn side_request(status: StatusCode, body: Value) -> Route {
    any(move |State(provider): State<Arc<Provider>>, Extension(FullPath(path))| async move {
        provider.turns.record(Event::ModelAside(Aside { path, ..Aside::default() }));
        web::json(status, body)
    })
}

async fn models(
    State(provider): State<Arc<Provider>>,
    Extension(FullPath(path)): Extension<FullPath>,
    headers: HeaderMap,
) -> Response {
    provider.terse.fetch_or(path.ends_with("/muse-code/models"), Relaxed);
    let id = path.rsplit_once("/models/").map(|(_, id)| id).filter(|id| !id.is_empty());
    let body = catalogue::answer(id, headers.contains_key("x-goog-api-key") || path.contains("/v1beta/"));
    provider.turns.record(Event::ModelAside(Aside { path, ..Aside::default() }));
    web::json(StatusCode::OK, body)
}

fn not_found() -> Route {
    side_request(StatusCode::NOT_FOUND, json!({ "error": { "message": "No such endpoint" } }))
}

impl Provider {
    async fn answer_turn(&self, api: Api, path: &str, body: &[u8]) -> Response {
        let request: Value = match serde_json::from_slice(body) {
            Ok(request) => request,
            Err(error) => return self.reject(format!("the body is not JSON: {error}")),
        };
        let mut prompt = match api {
            Api::Anthropic => anthropic::read(&request),
            Api::Responses => responses::read(&request),
            Api::Chat => chat::read(&request),
            Api::Gemini => gemini::read(&request),
        };
        let in_path = || path.rsplit_once("/models/")?.1.split(':').next();
        prompt.model = request["model"].as_str().or_else(in_path).map(str::to_owned);
        let uses = match self.turns.step(api, path, prompt).await {
            Ok(uses) => uses,
            Err(reason) => return self.reject(reason),
        };
        let streams = request["stream"] == true || path.ends_with(":streamGenerateContent");
        let model = &request["model"];
        let (whole, events) = match api {
            Api::Anthropic => anthropic::write(&uses, model),
            Api::Responses => responses::write(&uses, model, self.terse.load(Relaxed)),
            Api::Chat => chat::write(&uses, model),
            Api::Gemini => gemini::write(&uses),
        };
        if streams { web::event_stream(events.into()) } else { web::json(StatusCode::OK, whole) }
    }

    fn reject(&self, reason: String) -> Response {
        let error = json!({ "type": "invalid_request_error", "status": "INVALID_ARGUMENT", "message": reason });
        self.turns.record(Event::ModelRejected { reason });
        web::json(StatusCode::BAD_REQUEST, json!({ "type": "error", "error": error }))
    }
}
