//! JSON-RPC messages, and what makes a host's message malformed.

use serde_json::{Value, json};

use crate::script::revision::is_modern;
use crate::util::ensure;

pub const PARSE_ERROR: i64 = -32700;
pub const INVALID_REQUEST: i64 = -32600;
pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL_ERROR: i64 = -32603;
pub const RESOURCE_NOT_FOUND: i64 = -32002;
pub const HEADER_MISMATCH: i64 = -32020;
pub const MISSING_CAPABILITY: i64 = -32021;
pub const UNSUPPORTED_VERSION: i64 = -32022;

pub const META_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const META_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const META_LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const META_SERVER: &str = "io.modelcontextprotocol/serverInfo";
pub const META_SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
pub const META_TASK: &str = "io.modelcontextprotocol/related-task";
pub const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";

/// A JSON-RPC error.
#[derive(Debug)]
pub struct RpcError {
    pub code: i64,
    pub message: String,
    pub data: Option<Value>,
}

impl RpcError {
    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    pub fn response(self, id: Option<&Value>) -> Value {
        let mut error = json!({ "code": self.code, "message": self.message });
        if let Some(data) = self.data {
            error["data"] = data;
        }
        json!({ "jsonrpc": "2.0", "id": id, "error": error })
    }
}

/// A request or notification, without its id.
pub fn call(method: &str, params: Option<Value>) -> Value {
    let mut message = json!({ "jsonrpc": "2.0", "method": method });
    if let Some(params) = params {
        message["params"] = params;
    }
    message
}

/// A message from the host that passed [`Message::check`].
#[derive(Clone, Debug)]
pub struct Message(pub Value);

impl Message {
    pub fn method(&self) -> Option<&str> {
        self.0["method"].as_str()
    }

    pub fn is(&self, method: &str) -> bool {
        self.method() == Some(method)
    }

    /// The id, if this is a request.
    pub fn request_id(&self) -> Option<&Value> {
        self.method().and(self.0.get("id"))
    }

    pub fn params(&self) -> &Value {
        &self.0["params"]
    }

    pub fn meta(&self, key: &str) -> Option<&Value> {
        self.params()["_meta"].get(key)
    }

    /// Applies the rules that hold in every revision and need no memory of earlier messages.
    pub fn check(value: Value) -> Result<Self, String> {
        ensure(value.is_object(), "a message must be a JSON object")?;
        ensure(value["jsonrpc"] == "2.0", "`jsonrpc` must be \"2.0\"")?;
        let message = Self(value);
        match message.0.get("method") {
            Some(method) => message.check_call(method.as_str().ok_or("`method` must be a string")?)?,
            None => message.check_response()?,
        }
        Ok(message)
    }

    fn check_call(&self, method: &str) -> Result<(), String> {
        let (id, params) = (self.0.get("id"), self.params());
        ensure(id.is_none_or(is_id), "a request id must be a string or an integer")?;
        ensure(self.0.get("params").is_none_or(Value::is_object), "`params` must be an object")?;
        ensure(params.get("_meta").is_none_or(Value::is_object), "`_meta` must be an object")?;
        ensure(id.is_none() || !method.starts_with("notifications/"), "a notification must not have an id")?;

        let needs = |key: &str, test: fn(&Value) -> bool, kind: &str| {
            ensure(test(&params[key]), &format!("`{key}` of {method} must be {kind}"))
        };
        let allows = |key, test, kind| params.get(key).map_or(Ok(()), |_| needs(key, test, kind));
        let modern = self.meta(META_VERSION).and_then(Value::as_str).is_some_and(is_modern);
        match method {
            // 2026-07-28 has no such methods, so their parameters cannot be wrong.
            "initialize" | "resources/subscribe" | "resources/unsubscribe" if modern => {}
            "initialize" => {
                needs("protocolVersion", Value::is_string, "a string")?;
                needs("capabilities", Value::is_object, "an object")?;
                let names_client = |info: &Value| info["name"].is_string() && info["version"].is_string();
                needs("clientInfo", names_client, "an object with a name and a version")?;
            }
            "tools/call" | "prompts/get" => {
                needs("name", Value::is_string, "a string")?;
                allows("arguments", Value::is_object, "an object")?;
            }
            "resources/read" | "resources/subscribe" | "resources/unsubscribe" => {
                needs("uri", Value::is_string, "a string")?;
            }
            "tools/list" | "prompts/list" | "resources/list" | "resources/templates/list" => {
                allows("cursor", Value::is_string, "a string")?;
            }
            "tasks/get" | "tasks/result" | "tasks/update" | "tasks/cancel" => {
                needs("taskId", Value::is_string, "a string")?;
            }
            "ping" | "server/discover" => {}
            "notifications/cancelled" => return allows("requestId", is_id, "a string or an integer"),
            _ => return Ok(()),
        }
        ensure(id.is_some(), &format!("{method} is a request and needs an id"))
    }

    fn check_response(&self) -> Result<(), String> {
        let id = &self.0["id"];
        match (self.0.get("result"), self.0.get("error")) {
            (Some(result), None) => {
                ensure(is_id(id), "a result must carry its request's id")?;
                ensure(result.is_object(), "`result` must be an object")
            }
            (None, Some(error)) => {
                // The answer to an unreadable request has no id to carry.
                ensure(id.is_null() || is_id(id), "an id must be a string or an integer")?;
                ensure(is_integer(&error["code"]), "an error's `code` must be an integer")?;
                ensure(error["message"].is_string(), "an error's `message` must be a string")
            }
            _ => Err("a message must have exactly one of `method`, `result` and `error`".to_owned()),
        }
    }
}

fn is_integer(value: &Value) -> bool {
    value.as_f64().is_some_and(|number| number.fract() == 0.0)
}

fn is_id(value: &Value) -> bool {
    value.is_string() || is_integer(value)
}

/// One framed unit from a host.
pub enum Parsed {
    Single(Message),
    Batch(Vec<Message>),
}

impl Parsed {
    pub fn messages(&self) -> &[Message] {
        match self {
            Self::Single(message) => std::slice::from_ref(message),
            Self::Batch(messages) => messages,
        }
    }
}
