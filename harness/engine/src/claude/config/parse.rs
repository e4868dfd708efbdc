//! Checks one `mcpServers` entry and gives it its type. No message quotes a value, which may be a secret.

use std::num::NonZeroU64;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::entry::{Connector, Entry, Ide, InProcess, Kind, OAuth, Options, Process, Remote, Strings, Target};
use super::names::is_identifier;
use crate::json::{Json, shown_key};

const MAX_REQUEST_HINT_MS: NonZeroU64 = NonZeroU64::new(300_000).unwrap();
const MAX_SAFE_INTEGER: f64 = ((1_u64 << 53) - 1) as f64;
const STRING: &str = "a string";
const BOOLEAN: &str = "true or false";

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Invalid {
    #[error("it is not a JSON object")]
    NotAnObject,
    #[error(r#"it has a "url" but no "type"; add "type": "http" (or "sse" / "ws")"#)]
    UrlWithoutType { has_command: bool },
    #[error("{0}: it is required")]
    Missing(&'static str),
    /// `keys` lead from the entry to the value.
    #[error("{}: it must be {expected}", keys.iter().map(|key| shown_key(key)).collect::<Vec<_>>().join("."))]
    Field { keys: Vec<String>, expected: &'static str },
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum DiscoverSupport {
    Supported,
    Legacy,
    Unknown,
}

/// The entry and the fields that have no effect on it, or all that is wrong with it.
pub fn parse(value: &Value) -> Result<(Entry, Vec<String>), Vec<Invalid>> {
    let rest = value.as_object().ok_or_else(|| vec![Invalid::NotAnObject])?.clone();
    let mut fields = Fields { kind: Kind::Stdio, parent: None, rest, errors: Vec::new() };
    if fields.rest.contains_key("type") {
        // Without a known type there is no telling which other fields apply.
        let Some(kind) = fields.optional("type", r#""stdio", "http", "streamable-http", "sse" or "ws""#) else {
            return Err(fields.errors);
        };
        fields.kind = kind;
    } else if fields.rest.contains_key("url") {
        fields.errors.push(Invalid::UrlWithoutType { has_command: fields.rest.contains_key("command") });
        fields.kind = Kind::Http;
    }
    let target = match fields.kind {
        Kind::Stdio => Target::Process(fields.process()),
        Kind::Sdk => Target::InProcess(fields.in_process()),
        _ => Target::Remote(Box::new(fields.remote())),
    };
    let entry = Entry { kind: fields.kind, target, options: fields.options() };
    if fields.errors.is_empty() { Ok((entry, fields.rest.keys().cloned().collect())) } else { Err(fields.errors) }
}

/// Takes fields one at a time, so that an error names its field and what is left over has no effect. A field in
/// error reads as absent, so that the others are still checked.
struct Fields {
    kind: Kind,
    /// The field of the entry that holds these fields, if they are nested.
    parent: Option<&'static str>,
    rest: Json,
    errors: Vec<Invalid>,
}

impl Fields {
    fn reject(&mut self, keys: &[&str], expected: &'static str) {
        let keys = self.parent.iter().chain(keys).map(|&key| key.to_owned()).collect();
        self.errors.push(Invalid::Field { keys, expected });
    }

    fn take<T>(&mut self, field: &str, expected: &'static str, read: impl FnOnce(Value) -> Option<T>) -> Option<T> {
        let value = read(self.rest.shift_remove(field)?);
        if value.is_none() {
            self.reject(&[field], expected);
        }
        value
    }

    fn optional<T: DeserializeOwned>(&mut self, field: &str, expected: &'static str) -> Option<T> {
        self.take(field, expected, typed)
    }

    /// `used_by` is the column of that name in the page's table.
    fn only<T: DeserializeOwned>(&mut self, field: &str, expected: &'static str, used_by: &[Kind]) -> Option<T> {
        if used_by.contains(&self.kind) { self.optional(field, expected) } else { None }
    }

    /// A field whose bad value costs only the field, not the entry.
    fn dispensable<T>(&mut self, field: &str, used_by: &[Kind], read: impl FnOnce(Value) -> Option<T>) -> Option<T> {
        let value = self.rest.get(field).filter(|_| used_by.contains(&self.kind)).cloned().and_then(read)?;
        self.rest.shift_remove(field);
        Some(value)
    }

    fn text(&mut self, field: &str, expected: &'static str, is_valid: fn(&str) -> bool) -> Option<String> {
        self.take(field, expected, |value| typed::<String>(value).filter(|text| is_valid(text)))
    }

    fn required(&mut self, field: &'static str, expected: &'static str, is_valid: fn(&str) -> bool) -> String {
        if !self.rest.contains_key(field) {
            self.errors.push(Invalid::Missing(field));
        }
        self.text(field, expected, is_valid).unwrap_or_default()
    }

    fn strings(&mut self, field: &str) -> Strings {
        let mut strings = Strings::new();
        for (key, value) in self.optional::<Json>(field, "an object of strings").unwrap_or_default() {
            match value {
                // JavaScript takes this key for the object's prototype, and loses it.
                Value::String(_) if key == "__proto__" => {}
                Value::String(text) => drop(strings.insert(key, text)),
                _ => self.reject(&[field, &key], STRING),
            }
        }
        strings
    }

    fn process(&mut self) -> Process {
        Process {
            command: self.required("command", "a string that is not empty", |command| !command.is_empty()),
            args: self.optional("args", "an array of strings").unwrap_or_default(),
            env: self.strings("env"),
        }
    }

    fn in_process(&mut self) -> InProcess {
        InProcess {
            name: self.required("name", STRING, |_| true),
            disable_auto_background: self.optional("disableAutoBackground", BOOLEAN),
        }
    }

    fn remote(&mut self) -> Remote {
        let mut remote = Remote { url: self.required("url", STRING, |_| true), ..Remote::default() };
        match self.kind {
            Kind::SseIde | Kind::WsIde => remote.ide = Some(self.ide()),
            Kind::ClaudeaiProxy => remote.connector = Some(self.connector()),
            _ => {
                remote.headers = self.strings("headers");
                remote.headers_helper = self.optional("headersHelper", STRING);
                remote.oauth = self.oauth();
            }
        }
        remote
    }

    fn oauth(&mut self) -> Option<OAuth> {
        let rest = self.only("oauth", "an object", &[Kind::Http, Kind::Sse])?;
        let mut inner = Self { kind: self.kind, parent: Some("oauth"), rest, errors: Vec::new() };
        let is_https = |url: &str| url.starts_with("https://") && Url::parse(url).is_ok();
        let oauth = OAuth {
            client_id: inner.optional("clientId", STRING),
            callback_port: inner.take("callbackPort", "a positive integer", positive_integer).map(NonZeroU64::get),
            auth_server_metadata_url: inner.text("authServerMetadataUrl", "an https URL", is_https),
            scopes: inner.text("scopes", "a string that is not empty", |scopes| !scopes.is_empty()),
        };
        self.errors.extend(inner.errors);
        self.rest.extend(inner.rest.into_iter().map(|(key, value)| (format!("oauth.{key}"), value)));
        Some(oauth)
    }

    fn ide(&mut self) -> Ide {
        Ide {
            ide_name: self.required("ideName", STRING, |_| true),
            ide_running_in_windows: self.optional("ideRunningInWindows", BOOLEAN),
            auth_token: self.only("authToken", STRING, &[Kind::WsIde]),
        }
    }

    fn connector(&mut self) -> Connector {
        let id = self.required("id", "a string that matches [A-Za-z0-9_-]+", is_identifier);
        // Cached data is checked and then dropped, which keeps it out of the shown config.
        self.rest.shift_remove("cachedInitResponse");
        self.rest.shift_remove("cachedDiscoverResponse");
        self.optional::<DiscoverSupport>("discoverSupport", r#""supported", "legacy" or "unknown""#);
        self.optional::<bool>("eligible", BOOLEAN);
        self.optional::<String>("ineligibleReason", STRING);
        Connector {
            id,
            display_name: self.optional("displayName", STRING),
            icon_url: self.optional("iconUrl", STRING),
            stateless: self.optional("stateless", BOOLEAN),
            enterprise_managed: self.optional("enterpriseManaged", BOOLEAN),
        }
    }

    fn options(&mut self) -> Options {
        use Kind::{ClaudeaiProxy, Http, Sdk, Sse, SseIde, Stdio, Ws, WsIde};
        const TOOLS: &str = r#"an array of { "name", "permission_policy" }"#;
        const PERMISSIONS: &str = r#"an object whose values are "allow", "ask" or "blocked""#;
        self.only::<bool>("discoveryCache", BOOLEAN, &[Sse, Http]);
        let hint = self.dispensable("request_timeout_ms", &[Sse, Http], positive_integer);
        let timeout = self.take("timeout", "a positive integer", positive_integer);
        Options {
            timeout: timeout.or(hint.map(|ms| ms.min(MAX_REQUEST_HINT_MS))),
            always_load: self.optional("alwaysLoad", BOOLEAN),
            role: self.dispensable("role", &[Stdio, Sse, Http, Ws, SseIde, WsIde], typed),
            tools: self.only("tools", TOOLS, &[Sse, Http, Sdk]).unwrap_or_default(),
            tool_permissions: self
                .only("toolPermissions", PERMISSIONS, &[Sse, Http, ClaudeaiProxy])
                .unwrap_or_default(),
            bare_elicitation_capability: self.only("bareElicitationCapability", BOOLEAN, &[Stdio, Sse, Http, Ws]),
        }
    }
}

fn typed<T: DeserializeOwned>(value: Value) -> Option<T> {
    serde_json::from_value(value).ok()
}

/// JSON does not tell `5000.0` from `5000`. The real host refuses what JavaScript cannot count exactly.
fn positive_integer(value: Value) -> Option<NonZeroU64> {
    let whole = value.as_f64().filter(|number| number.fract() == 0.0 && *number <= MAX_SAFE_INTEGER)?;
    NonZeroU64::new(whole as u64)
}
