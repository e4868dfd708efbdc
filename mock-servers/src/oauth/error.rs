//! OAuth error responses.

use axum::http::StatusCode;
use axum::response::Response;
use serde_json::json;

use crate::web;

/// An OAuth error code and its description.
pub type OauthError = (&'static str, &'static str);

pub fn require(holds: bool, error: OauthError) -> Result<(), OauthError> {
    holds.then_some(()).ok_or(error)
}

pub fn error_response((error, description): OauthError) -> Response {
    let status = if error == "invalid_client" { StatusCode::UNAUTHORIZED } else { StatusCode::BAD_REQUEST };
    web::json(status, json!({ "error": error, "error_description": description }))
}

pub fn error_of<T>(outcome: &Result<T, OauthError>) -> Option<String> {
    outcome.as_ref().err().map(|(error, _)| (*error).to_owned())
}
