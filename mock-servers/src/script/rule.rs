//! Rules: when a mock departs from its good behaviour.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU32;

use axum::http::HeaderName;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::action::Action;
use super::content::Content;
use super::methods::CLIENT_METHODS;
use super::table::Validate;
use crate::util::ensure;

/// The moment at which a rule is considered.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub enum Trigger {
    Start,
    Eof,
    Method(String),
    #[default]
    AnyRequest,
    /// An HTTP request with this method, or with any.
    Http(Option<String>),
    Barrier(String),
}

impl fmt::Display for Trigger {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Start => formatter.write_str("start"),
            Self::Eof => formatter.write_str("eof"),
            Self::AnyRequest => formatter.write_str("*"),
            Self::Http(None) => formatter.write_str("HTTP"),
            Self::Method(name) | Self::Http(Some(name)) => formatter.write_str(name),
            Self::Barrier(name) => write!(formatter, "barrier:{name}"),
        }
    }
}

impl TryFrom<String> for Trigger {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Ok(match (text.as_str(), text.split_once(':')) {
            ("start", _) => Self::Start,
            ("eof", _) => Self::Eof,
            ("*", _) => Self::AnyRequest,
            ("HTTP", _) => Self::Http(None),
            ("GET" | "POST" | "DELETE", _) => Self::Http(Some(text)),
            (_, Some(("barrier", name))) => Self::Barrier(name.to_owned()),
            (_, Some(("method", name))) => Self::Method(name.to_owned()),
            (method, _) if CLIENT_METHODS.contains(&method) => Self::Method(text),
            _ => {
                return Err(format!(
                    "unknown trigger `{text}`, expected start, eof, *, GET, POST, DELETE, HTTP, barrier:NAME, \
                     method:NAME or one of {}",
                    CLIENT_METHODS.join(", ")
                ));
            }
        })
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MockRule")]
pub struct Rule {
    /// A method, `*`, `start`, `eof`, `barrier:NAME`, `GET`, `POST`, `DELETE` or `HTTP`.
    pub on: Trigger,
    /// Only calls of this tool.
    pub tool: Option<String>,
    /// Only messages whose parameters include these.
    pub params: Option<Value>,
    /// Only this HTTP path. Without it, the MCP endpoints.
    pub path: Option<String>,
    /// Only requests that have these headers; `*` is any value.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// Only requests that do not have all of these headers.
    #[serde(default)]
    pub unless_headers: BTreeMap<String, String>,
    /// Only while the mock is in this state.
    pub state: Option<String>,
    /// Only on this connection, counted from 1.
    pub connection: Option<NonZeroU32>,
    /// Only the nth time that the other conditions hold.
    pub nth: Option<NonZeroU32>,
    /// Not the first so many times.
    pub after: Option<u32>,
    /// At most so many times.
    pub times: Option<NonZeroU32>,
    /// A case may pass although this rule never acted.
    #[serde(default)]
    pub optional: bool,
    #[serde(rename = "do")]
    pub actions: Vec<Action>,
}

impl Validate for Rule {
    fn check(&self) -> Result<(), String> {
        let http = matches!(self.on, Trigger::Http(_));
        let message = matches!(self.on, Trigger::Method(_) | Trigger::AnyRequest);
        let request = message && !matches!(&self.on, Trigger::Method(name) if name.starts_with("notifications/"));
        let call = matches!(&self.on, Trigger::Method(name) if name == "tools/call");
        ensure(!self.actions.is_empty(), "`do` is empty")?;
        ensure(call || self.tool.is_none(), "`tool` needs `on = \"tools/call\"`")?;
        ensure(message || http || self.params.is_none(), "`params` needs a rule on a method or on an HTTP request")?;
        ensure(http || self.path.is_none(), "`path` needs a rule on GET, POST, DELETE or HTTP")?;
        ensure(!http || self.connection.is_none(), "a rule on an HTTP request has no `connection`")?;
        let no_headers = self.headers.is_empty() && self.unless_headers.is_empty();
        ensure(message || http || no_headers, "header conditions need a rule on a method or on an HTTP request")?;
        for name in self.headers.keys().chain(self.unless_headers.keys()) {
            ensure(HeaderName::try_from(name).is_ok(), &format!("{name:?} cannot be the name of a header"))?;
        }
        let is_path = |path: &String| path.starts_with('/') && !path.contains('?');
        ensure(self.path.iter().all(is_path), "`path` must begin with `/` and hold no query")?;
        let no_range = self.after.is_none() && self.times.is_none();
        ensure(self.nth.is_none() || no_range, "give `nth`, or `after` and `times`, not both")?;
        for (place, action) in self.actions.iter().enumerate() {
            let problem = if action.needs_request() && !request {
                "needs a rule on a request"
            } else if matches!(action, Action::Http(_) | Action::Headers(_)) && !message && !http {
                "needs a rule on a method or on an HTTP request"
            } else if http && action.needs_session() {
                "needs a rule on a method"
            } else if action.is_final() && place + 1 < self.actions.len() {
                "ends the exchange, so nothing may follow it"
            } else {
                continue;
            };
            return Err(format!("action {} of `do` {problem}", place + 1));
        }
        Content::default().with(self.actions.iter().map(Action::content)).check()
    }
}

impl Rule {
    /// Whether the rule acts the `count`th time that its conditions hold.
    pub fn is_due(&self, count: u32) -> bool {
        let after = self.after.unwrap_or(0);
        self.nth.is_none_or(|nth| nth.get() == count)
            && count > after
            && self.times.is_none_or(|times| count - after <= times.get())
    }
}

/// `delay`: wait before going on.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MockDelay")]
pub struct Delay {
    on: Trigger,
    ms: u64,
    tool: Option<String>,
    nth: Option<NonZeroU32>,
    /// A case may pass although this never happened.
    #[serde(default)]
    optional: bool,
}

/// `hang`: never answer.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MockHang")]
pub struct Hang {
    on: Trigger,
    tool: Option<String>,
    nth: Option<NonZeroU32>,
    /// A case may pass although this never happened.
    #[serde(default)]
    optional: bool,
}

/// `exit`: end the process, or drop the connection.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MockExit")]
pub struct Exit {
    on: Trigger,
    #[serde(default)]
    code: u8,
    /// Written to stderr first.
    pub stderr: Option<String>,
    tool: Option<String>,
    nth: Option<NonZeroU32>,
    /// A case may pass although this never happened.
    #[serde(default)]
    optional: bool,
}

fn short(on: &Trigger, tool: &Option<String>, nth: Option<NonZeroU32>, optional: bool, actions: Vec<Action>) -> Rule {
    Rule { on: on.clone(), tool: tool.clone(), nth, optional, actions, ..Rule::default() }
}

impl Delay {
    pub fn rule(&self) -> Rule {
        short(&self.on, &self.tool, self.nth, self.optional, vec![Action::DelayMs(self.ms)])
    }
}

impl Hang {
    pub fn rule(&self) -> Rule {
        short(&self.on, &self.tool, self.nth, self.optional, vec![Action::Hang])
    }
}

impl Exit {
    pub fn rule(&self) -> Rule {
        let actions = self.stderr.clone().map(Action::Stderr).into_iter().chain([Action::Exit(self.code)]);
        short(&self.on, &self.tool, self.nth, self.optional, actions.collect())
    }
}

impl Validate for Delay {
    fn check(&self) -> Result<(), String> {
        self.rule().check()
    }
}

impl Validate for Hang {
    const SHORT: Option<&'static str> = Some("on");

    fn check(&self) -> Result<(), String> {
        self.rule().check()
    }
}

impl Validate for Exit {
    fn check(&self) -> Result<(), String> {
        self.rule().check()
    }
}
