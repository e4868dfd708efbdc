//! What revision 2026-07-28 demands of HTTP headers and statuses.

use axum::http::StatusCode;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::mcp::message::{HEADER_MISMATCH, META_VERSION, METHOD_NOT_FOUND, Message, RpcError, UNSUPPORTED_VERSION};
use crate::request::Request;

/// Checks that the headers mirror the body.
pub fn check_headers(request: &Request, message: &Message) -> Result<(), RpcError> {
    let params = message.params();
    if let Some(version) = message.meta(META_VERSION) {
        mirror(request, "MCP-Protocol-Version", version)?;
    } else {
        // A body without a version gets its own error later.
        return Ok(());
    }
    mirror(request, "Mcp-Method", &message.0["method"])?;
    match message.method() {
        Some("resources/read") => mirror(request, "Mcp-Name", &params["uri"]),
        Some("prompts/get") => mirror(request, "Mcp-Name", &params["name"]),
        Some("tasks/get" | "tasks/update" | "tasks/cancel") => mirror(request, "Mcp-Name", &params["taskId"]),
        Some("tools/call") => {
            mirror(request, "Mcp-Name", &params["name"])?;
            let tools = &request.server.state().tools;
            let called = tools.iter().find(|tool| params["name"] == tool.name);
            let schema = called.and_then(|tool| tool.script.input_schema.clone());
            mirror_arguments(request, &schema.unwrap_or_default(), &params["arguments"])
        }
        _ => Ok(()),
    }
}

fn mirror_arguments(request: &Request, schema: &Value, arguments: &Value) -> Result<(), RpcError> {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        if let Some(suffix) = property["x-mcp-header"].as_str() {
            mirror(request, &format!("Mcp-Param-{suffix}"), &arguments[name])?;
        }
        mirror_arguments(request, property, &arguments[name])?;
    }
    Ok(())
}

fn mirror(request: &Request, name: &str, value: &Value) -> Result<(), RpcError> {
    let agrees = match (request.header(&name.to_ascii_lowercase()).map(decode), value) {
        (None, value) => value.is_null(),
        (Some(Some(header)), Value::String(text)) => header == *text,
        (Some(Some(header)), Value::Number(number)) => header.parse().ok() == number.as_f64(),
        (Some(Some(header)), Value::Bool(flag)) => header.parse() == Ok(*flag),
        _ => false,
    };
    let mismatch = || RpcError::new(HEADER_MISMATCH, format!("The {name} header does not match the body's {value}"));
    agrees.then_some(()).ok_or_else(mismatch)
}

fn decode(header: &str) -> Option<String> {
    match header.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        None => header.is_ascii().then(|| header.to_owned()),
    }
}

/// The status that goes with a JSON body.
pub fn status(body: &[u8]) -> StatusCode {
    match serde_json::from_slice::<Value>(body).unwrap_or_default()["error"]["code"].as_i64() {
        Some(METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Some(UNSUPPORTED_VERSION..=HEADER_MISMATCH) => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}
