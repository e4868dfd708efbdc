//! One merged `mcpServers` entry, checked and expanded.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use http::{HeaderName, HeaderValue};
use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::expand::{ExpandError, expand};
use crate::json::{Json, shown_key};
use crate::muse::diagnostic::{Fault, Remark};
use crate::muse::places::Places;

const STARTUP_TIMEOUT: Duration = Duration::from_secs(30);
const TOOL_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Clone, Debug, PartialEq)]
pub struct ServerConfig {
    pub name: String,
    pub transport: Transport,
    pub enabled: bool,
    pub required: bool,
    pub startup_timeout: Duration,
    pub tool_timeout: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Transport {
    Stdio(Program),
    Http { url: String, headers: Vec<(String, String)> },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    pub command: String,
    pub args: Vec<String>,
    pub env: IndexMap<String, OsString>,
    pub cwd: Option<PathBuf>,
    pub framing: Framing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Framing {
    #[default]
    Auto,
    LineDelimitedJson,
    ContentLength,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Stdio,
    StreamableHttp,
}

impl ServerConfig {
    /// An enabled, optional server with the default budgets.
    pub fn new(name: String, transport: Transport) -> Self {
        let (startup_timeout, tool_timeout) = (STARTUP_TIMEOUT, TOOL_TIMEOUT);
        Self { name, transport, enabled: true, required: false, startup_timeout, tool_timeout }
    }

    /// Reads an entry in canonical spelling, and remarks on all that is wrong with it or ignored.
    ///
    /// The server is `None` if its transport is unclear. Otherwise a field in error has its default.
    pub fn parse(name: &str, entry: &Value, places: &Places) -> (Option<Self>, Vec<Remark>) {
        let mut fields = Fields { rest: entry.as_object().cloned().unwrap_or_default(), remarks: Vec::new() };
        if name.is_empty() || name.trim() != name {
            fields.remark(Fault::Name, &[], "the name must not be empty or have surrounding whitespace");
        }
        if !entry.is_object() {
            fields.remark(Fault::FieldType, &[], "must be an object");
            return (None, fields.remarks);
        }
        let transport = fields.transport(places);
        let enabled = fields.take("enabled", "true or false").unwrap_or(true);
        let required = fields.take("required", "true or false").unwrap_or(false);
        let startup_timeout = fields.seconds("startup_timeout_sec").unwrap_or(STARTUP_TIMEOUT);
        let tool_timeout = fields.seconds("tool_timeout_sec").unwrap_or(TOOL_TIMEOUT);
        for inert in ["enabled_tools", "disabled_tools"] {
            fields.take::<Vec<String>>(inert, "an array of strings");
        }
        let Some(transport) = transport else { return (None, fields.remarks) };
        for field in std::mem::take(&mut fields.rest).keys() {
            fields.remark(Fault::IgnoredField, &[field], format!("field `{}` is ignored", shown_key(field)));
        }
        let server = Self { name: name.to_owned(), transport, enabled, required, startup_timeout, tool_timeout };
        (Some(server), fields.remarks)
    }
}

struct Fields {
    /// The fields that have not been read yet.
    rest: Json,
    remarks: Vec<Remark>,
}

impl Fields {
    fn remark(&mut self, fault: Fault, keys: &[&str], message: impl Into<String>) {
        self.remarks.push(Remark::new(fault, keys, message));
    }

    fn remark_on_key(&mut self, fault: Fault, field: &str, key: &str, cause: impl std::fmt::Display) {
        self.remark(fault, &[field, key], format!("`{field}` key `{}` {cause}", shown_key(key)));
    }

    fn take<T: DeserializeOwned>(&mut self, field: &str, expected: &str) -> Option<T> {
        let value = self.rest.shift_remove(field)?;
        let fault = if field == "type" && value == "http" { Fault::HttpAlias } else { Fault::FieldType };
        // serde's own message would quote the value.
        serde_json::from_value(value)
            .map_err(|_| self.remark(fault, &[field], format!("`{field}` must be {expected}")))
            .ok()
    }

    fn seconds(&mut self, field: &str) -> Option<Duration> {
        let budget = Duration::try_from_secs_f64(self.take(field, "a number")?).ok().filter(|budget| !budget.is_zero());
        if budget.is_none() {
            self.remark(Fault::FieldType, &[field], format!("`{field}` must be a positive number of seconds"));
        }
        budget
    }

    fn transport(&mut self, places: &Places) -> Option<Transport> {
        let kind = self.take("type", r#""stdio" or "streamable-http""#);
        let framing = self.take("framing", r#""auto", "line_delimited_json" or "content_length""#).unwrap_or_default();
        let (has_command, has_url) = (self.rest.contains_key("command"), self.rest.contains_key("url"));
        let command = self.take("command", "a string").unwrap_or_default();
        let url = self.take("url", "a string").unwrap_or_default();
        let (keys, message) = match (kind, has_command, has_url) {
            (None | Some(Kind::Stdio), true, false) => {
                let args = self.take("args", "an array of strings").unwrap_or_default();
                let (env, cwd) = (self.env(places), self.take("cwd", "a string"));
                return Some(Transport::Stdio(Program { command, args, env, cwd, framing }));
            }
            (None | Some(Kind::StreamableHttp), false, true) => {
                if framing != Framing::Auto {
                    self.remark(Fault::FramingOnHttp, &["framing"], "`framing` applies only to stdio servers");
                }
                return Some(Transport::Http { url, headers: self.headers() });
            }
            (_, true, true) => (None, "has both `command` and `url`"),
            (_, false, false) => (None, "has neither `command` nor `url`"),
            _ => (Some("type"), "`type` names one transport, and `command` or `url` the other"),
        };
        self.remark(Fault::BothOrNeither, keys.as_slice(), message);
        // The rest is checked as well, so that one run shows every error.
        self.take::<Vec<String>>("args", "an array of strings");
        self.env(places);
        self.headers();
        None
    }

    fn strings(&mut self, field: &str) -> Vec<(String, String)> {
        let mut strings = Vec::new();
        for (key, value) in self.take::<Json>(field, "an object of strings").unwrap_or_default() {
            match value {
                Value::String(text) => strings.push((key, text)),
                _ => self.remark_on_key(Fault::FieldType, field, &key, "must be a string"),
            }
        }
        strings
    }

    fn env(&mut self, places: &Places) -> IndexMap<String, OsString> {
        let mut env = IndexMap::new();
        for (key, value) in self.strings("env") {
            let name = key.trim();
            if name.is_empty() || name.contains('=') {
                self.remark_on_key(Fault::VariableName, "env", &key, "is not a variable name");
            }
            match expand(value.trim(), |name| places.variable(name)) {
                Ok(value) => drop(env.insert(name.to_owned(), value)),
                Err(error @ ExpandError::Missing) => self.remark_on_key(Fault::UnsetVariable, "env", &key, error),
                Err(error) => self.remark_on_key(Fault::MalformedReference, "env", &key, error),
            }
        }
        env
    }

    fn headers(&mut self) -> Vec<(String, String)> {
        let mut seen = HashSet::new();
        let mut headers = Vec::new();
        for (key, value) in self.strings("headers") {
            let (name, value) = (key.trim(), value.trim());
            let (fault, cause) = match HeaderName::try_from(name).map(|folded| seen.insert(folded)) {
                Err(_) => (Fault::HeaderName, "is not a valid HTTP header name"),
                Ok(_) if HeaderValue::try_from(value).is_err() => {
                    (Fault::FieldType, "does not hold a valid HTTP header value")
                }
                Ok(false) => (Fault::HeaderCollision, "collides with another header name"),
                Ok(true) => {
                    headers.push((name.to_owned(), value.to_owned()));
                    continue;
                }
            };
            self.remark_on_key(fault, "headers", &key, cause);
        }
        headers
    }
}
