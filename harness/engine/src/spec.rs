//! What a dialect asks the core to connect to. Every difference between dialects is a value here.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use crate::credential::Credential;
use crate::net::ClientCertificate;
use crate::sampling::Sampler;

#[derive(Debug, Clone, PartialEq)]
pub struct ServerSpec {
    pub name: String,
    pub transport: Transport,
    pub client: Client,
    pub budgets: Budgets,
    /// On stdio and HTTP, how long to wait for an answer to `server/discover` before falling back to `initialize`.
    /// `None` sends no probe.
    pub discover: Option<Duration>,
    pub lists: Lists,
}

impl ServerSpec {
    pub fn new(name: impl Into<String>, transport: Transport, client: Client) -> Self {
        Self { name: name.into(), transport, client, budgets: Budgets::default(), discover: None, lists: Lists::All }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Transport {
    Stdio(Stdio),
    Http(Remote),
    /// The HTTP+SSE transport of 2024-11-05.
    Sse(Remote),
    WebSocket(Remote),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Stdio {
    pub command: String,
    pub args: Vec<String>,
    /// The child's whole environment. Its `PATH` finds `command`.
    pub env: BTreeMap<OsString, OsString>,
    pub cwd: PathBuf,
    /// Tried in order, each on a fresh process.
    pub attempts: Vec<Attempt>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Attempt {
    pub framing: Framing,
    /// Capped by the startup budget, which `None` stands for.
    pub budget: Option<Duration>,
    /// Made only if every earlier attempt timed out.
    pub only_after_timeouts: bool,
}

impl Attempt {
    pub const LINES: Self = Self { framing: Framing::Lines, budget: None, only_after_timeouts: false };
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    Lines,
    ContentLength,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Remote {
    pub url: String,
    pub headers: Vec<(String, String)>,
    /// Run on each connect. Its headers replace those of `headers` that are spelt the same. If it fails,
    /// the host connects without them.
    pub headers_helper: Option<HeadersHelper>,
    /// Refuse the headers that JavaScript cannot send.
    pub strict_headers: bool,
    /// A PEM file of certificates to trust beside the system's.
    pub extra_roots: Option<PathBuf>,
    pub client_certificate: Option<ClientCertificate>,
    /// Where a sign-in is stored. No token is attached beside an `Authorization` header.
    pub credential: Option<Credential>,
}

impl Remote {
    pub fn new(url: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            headers: Vec::new(),
            headers_helper: None,
            strict_headers: false,
            extra_roots: None,
            client_certificate: None,
            credential: None,
        }
    }
}

/// A shell command that prints a JSON object of headers.
#[derive(Debug, Clone, PartialEq)]
pub struct HeadersHelper {
    pub command: String,
    pub env: BTreeMap<OsString, OsString>,
    pub cwd: PathBuf,
}

/// How the host presents itself to a server and answers its requests.
#[derive(Debug, Clone, PartialEq)]
pub struct Client {
    pub name: String,
    pub version: String,
    /// The revision asked for in `initialize`.
    pub protocol: String,
    pub capabilities: Value,
    pub roots: Vec<PathBuf>,
    pub elicitation: Elicitation,
    /// With one, the host also declares sampling.
    pub sampler: Option<Sampler>,
}

impl Client {
    pub fn new(name: &str, version: &str) -> Self {
        Self {
            name: name.to_owned(),
            version: version.to_owned(),
            protocol: "2025-11-25".to_owned(),
            capabilities: json!({}),
            roots: Vec::new(),
            elicitation: Elicitation::Decline,
            sampler: None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Elicitation {
    Decline,
    /// Accept a form with the defaults of its fields.
    AcceptDefaults,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budgets {
    /// For the handshake, and again for each list.
    pub startup: Duration,
    /// Wall clock for a tool call, a resource read or a prompt fetch.
    pub call: Option<Duration>,
    /// How long such a request may go without progress.
    pub idle: Option<Duration>,
}

impl Default for Budgets {
    fn default() -> Self {
        Self { startup: Duration::from_secs(30), call: Some(Duration::from_secs(300)), idle: None }
    }
}

/// What is listed at startup, of what the server declares.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lists {
    Tools,
    All,
}

/// The real host does not trim a header's name, and has one byte for each character of its value.
pub(crate) fn is_unsendable((name, value): (&String, &String)) -> bool {
    name.trim() != name || value.chars().any(|character| u8::try_from(character).is_err())
}
