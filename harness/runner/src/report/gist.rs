//! The few words that say what an entry of a timeline is.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use crate::results::Moment;
use crate::text::abridged;

/// Such as `tools/call` and `echo`. Either may be empty.
#[derive(Default)]
pub struct Gist {
    /// What happened, in words that do not depend on the scenario.
    pub action: String,
    /// The tool, resource or path that it happened to.
    pub subject: String,
}

pub fn gist(Moment { kind, text, .. }: &Moment) -> Gist {
    let json = serde_json::from_str::<Value>(text).ok();
    let field = |pointer: &str| match json.as_ref().map(|json| json.pointer(pointer)) {
        Some(None | Some(Value::Null)) => String::new(),
        Some(Some(Value::String(text))) => text.clone(),
        Some(Some(other)) => other.to_string(),
        None => first_value(text, pointer.rsplit('/').next().unwrap_or_default()),
    };
    let (action, subject) = match kind.as_str() {
        "received" | "sent" => match (field("/method"), field("/error/code")) {
            (method, _) if method == "resources/read" => (method, field("/params/uri")),
            (method, _) if method == "tools/call" || method == "prompts/get" => (method, field("/params/name")),
            (method, _) if !method.is_empty() => (method, String::new()),
            (_, code) if !code.is_empty() => (format!("error {code}"), String::new()),
            _ => ("result".to_owned(), String::new()),
        },
        "http" | "stream_closed" => (field("/method"), field("/path")),
        "http_response" | "refused" => (field("/status"), String::new()),
        "oauth_metadata" => (field("/document"), field("/path")),
        "oauth_token" => (format!("{} {}", field("/params/grant_type"), field("/error")), String::new()),
        "model_request" => match text.strip_prefix("offered ").and_then(|rest| rest.split(" beside ").next()) {
            Some("[]") => ("no mock's tool".to_owned(), String::new()),
            offered => ("tools".to_owned(), offered.unwrap_or_default().replace(['[', ']', '"'], "")),
        },
        "model_call" => (String::new(), field("/name")),
        "model_miss" => (String::new(), field("/tool")),
        "model_result" if field("/is_error") == "true" => ("error".to_owned(), String::new()),
        "signal" => (field("/name"), String::new()),
        "stop" => (field("/cause"), String::new()),
        "exit" => (text.clone(), String::new()),
        _ => return Gist::default(),
    };
    Gist { action: abridged(action.trim_end(), 100), subject: abridged(&subject, 200) }
}

/// A long entry has lost its middle and no longer parses, so its members are searched for.
fn first_value(cut_json: &str, key: &str) -> String {
    static SCALAR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^(?:"([^"]*)"|(-?\d+|true))"#).expect("it is valid"));
    let after_key = cut_json.split_once(&format!("\"{key}\":")).map_or("", |(_, rest)| rest);
    let found = SCALAR.captures(after_key).and_then(|groups| groups.get(1).or(groups.get(2)));
    found.map(|value| value.as_str().to_owned()).unwrap_or_default()
}

impl Gist {
    pub fn words(&self) -> String {
        format!("{} {}", self.action, self.subject).trim().to_owned()
    }
}

/// Who did what. The journal names events as the mock saw them, so what it `received` is what the host sent.
pub fn deed(moment: &Moment) -> &str {
    match moment.kind.as_str() {
        "received" => "host sent",
        "sent" => "server sent",
        other => other,
    }
}
