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

use super::expand::expand;
use crate::json::Json;
use crate::muse::environment::Environment;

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

/// Something wrong or doubtful in an entry. The message never quotes a configured value.
#[derive(Debug)]
pub struct Remark {
    /// The keys that lead from the entry to the cause, by which the file that supplied it is found.
    pub keys: Vec<String>,
    pub message: String,
}

impl Remark {
    fn new(keys: &[&str], message: impl Into<String>) -> Self {
        Self { keys: keys.iter().map(|&key| key.to_owned()).collect(), message: message.into() }
    }
}

impl ServerConfig {
    /// An enabled, optional server with the default budgets.
    pub fn new(name: String, transport: Transport) -> Self {
        let (startup_timeout, tool_timeout) = (STARTUP_TIMEOUT, TOOL_TIMEOUT);
        Self { name, transport, enabled: true, required: false, startup_timeout, tool_timeout }
    }

    /// Reads an entry in canonical spelling. Returns the server and a warning for each field that it ignored.
    pub fn parse(name: &str, entry: &Value, environment: &Environment) -> Result<(Self, Vec<Remark>), Remark> {
        if name.is_empty() || name.trim() != name {
            return Err(Remark::new(&[], "the name must not be empty or have surrounding whitespace"));
        }
        let mut fields = Fields(entry.as_object().ok_or_else(|| Remark::new(&[], "must be an object"))?.clone());
        let transport = fields.transport(environment)?;
        let server = Self {
            name: name.to_owned(),
            transport,
            enabled: fields.take("enabled", "true or false")?.unwrap_or(true),
            required: fields.take("required", "true or false")?.unwrap_or(false),
            startup_timeout: fields.seconds("startup_timeout_sec")?.unwrap_or(STARTUP_TIMEOUT),
            tool_timeout: fields.seconds("tool_timeout_sec")?.unwrap_or(TOOL_TIMEOUT),
        };
        for inert in ["enabled_tools", "disabled_tools"] {
            fields.take::<Vec<String>>(inert, "an array of strings")?;
        }
        let ignored = fields.0.keys().map(|field| Remark::new(&[field], format!("field `{field}` is ignored")));
        Ok((server, ignored.collect()))
    }
}

/// The fields of an entry that have not been read yet.
struct Fields(Json);

impl Fields {
    fn take<T: DeserializeOwned>(&mut self, field: &str, expected: &str) -> Result<Option<T>, Remark> {
        // serde's own message would quote the value.
        let parsed = self.0.shift_remove(field).map(serde_json::from_value).transpose();
        parsed.map_err(|_| Remark::new(&[field], format!("`{field}` must be {expected}")))
    }

    fn seconds(&mut self, field: &str) -> Result<Option<Duration>, Remark> {
        let Some(seconds) = self.take(field, "a number")? else { return Ok(None) };
        let budget = Duration::try_from_secs_f64(seconds).ok().filter(|budget| !budget.is_zero());
        budget.map(Some).ok_or_else(|| Remark::new(&[field], format!("`{field}` must be a positive number of seconds")))
    }

    fn transport(&mut self, environment: &Environment) -> Result<Transport, Remark> {
        let kind = self.take("type", r#""stdio" or "streamable-http""#)?;
        let framing = self.take("framing", r#""auto", "line_delimited_json" or "content_length""#)?.unwrap_or_default();
        match (kind, self.take("command", "a string")?, self.take("url", "a string")?) {
            (None | Some(Kind::Stdio), Some(command), None) => Ok(Transport::Stdio(Program {
                command,
                args: self.take("args", "an array of strings")?.unwrap_or_default(),
                env: self.env(environment)?,
                cwd: self.take("cwd", "a string")?,
                framing,
            })),
            (None | Some(Kind::StreamableHttp), None, Some(url)) => {
                if framing != Framing::Auto {
                    return Err(Remark::new(&["framing"], "`framing` applies only to stdio servers"));
                }
                Ok(Transport::Http { url, headers: headers(self.strings("headers")?)? })
            }
            (_, Some(_), Some(_)) => Err(Remark::new(&[], "has both `command` and `url`")),
            (_, None, None) => Err(Remark::new(&[], "has neither `command` nor `url`")),
            _ => Err(Remark::new(&["type"], "`type` names one transport, and `command` or `url` the other")),
        }
    }

    fn strings(&mut self, field: &str) -> Result<IndexMap<String, String>, Remark> {
        let members: Json = self.take(field, "an object of strings")?.unwrap_or_default();
        let string = |(key, value): (String, Value)| match value {
            Value::String(text) => Ok((key, text)),
            _ => Err(Remark::new(&[field, &key], format!("`{field}` key `{key}` must be a string"))),
        };
        members.into_iter().map(string).collect()
    }

    fn env(&mut self, environment: &Environment) -> Result<IndexMap<String, OsString>, Remark> {
        let variable = |(key, value): (String, String)| {
            let fault =
                |cause: &dyn std::fmt::Display| Remark::new(&["env", &key], format!("`env` key `{key}` {cause}"));
            let name = key.trim();
            if name.is_empty() || name.contains('=') {
                return Err(fault(&"is not a variable name"));
            }
            let value = expand(value.trim(), |name| environment.variable(name)).map_err(|error| fault(&error))?;
            Ok((name.to_owned(), value))
        };
        self.strings("env")?.into_iter().map(variable).collect()
    }
}

fn headers(configured: IndexMap<String, String>) -> Result<Vec<(String, String)>, Remark> {
    let mut seen = HashSet::new();
    let header = |(key, value): (String, String)| {
        let fault = |cause: &str| Remark::new(&["headers", &key], format!("`headers` key `{key}` {cause}"));
        let (name, value) = (key.trim(), value.trim());
        let folded = HeaderName::try_from(name).map_err(|_| fault("is not a valid HTTP header name"))?;
        HeaderValue::try_from(value).map_err(|_| fault("does not hold a valid HTTP header value"))?;
        if !seen.insert(folded) {
            return Err(fault("collides with another header name"));
        }
        Ok((name.to_owned(), value.to_owned()))
    };
    configured.into_iter().map(header).collect()
}
