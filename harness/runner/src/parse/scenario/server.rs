//! Servers and config files in the abstract, as portable scenarios name them.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::parse::config_format::ConfigFormat;
use crate::parse::config_kind::{Scope, Transport};
use crate::parse::expression::Expression;
use crate::parse::fill::fill_fields;

/// A server that the adapter writes in the host's own format.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Server")]
pub struct ServerEntry {
    /// The mock behind it. Default the table's name.
    pub mock: Option<String>,
    /// Its name in the config. Default the table's name.
    pub name: Option<String>,
    pub scope: Scope,
    pub transport: Transport,
    pub command: Option<String>,
    pub url: Option<String>,
    pub args: Vec<String>,
    pub env: Map<String, Value>,
    pub headers: IndexMap<String, String>,
    pub cwd: Option<String>,
    pub enabled: Option<bool>,
    pub required: bool,
    pub tool_timeout_ms: Option<u64>,
    pub startup_timeout_ms: Option<u64>,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// The OAuth scopes that the host is told to ask for.
    pub scopes: Vec<String>,
    /// The PEM file of a P-256 key, with which the client authenticates.
    pub signing_key: Option<String>,
    /// The URL of a client ID metadata document, for a host that has none of its own.
    pub client_metadata_url: Option<String>,
    /// The issuer from which the host gets tokens on its own behalf.
    pub client_credentials: Option<String>,
    /// The issuer that exchanges `id_token` for a grant.
    pub identity_provider: Option<String>,
    pub id_token: Option<String>,
    /// Switches DPoP on, in a host that has a switch for it.
    pub dpop: bool,
    /// An `add` step installs it as a click on a link would.
    pub by_link: bool,
    /// A number, or a placeholder such as `{{free_port}}`.
    pub callback_port: Option<Value>,
    /// The host is given a certificate to present to it.
    pub client_certificate: bool,
    /// The time between the host's pings, and how long it waits for the answer to one.
    pub ping_ms: Option<u64>,
    /// Turns on the fetching of the schemas that `$ref` names, from this origin.
    pub schema_origin: Option<String>,
    /// Tools that the host is told to refuse.
    pub deny: Vec<String>,
    /// `false` leaves out the adapter's `approve` setting.
    pub approved: Option<bool>,
    /// It gets the adapter's `oauth` setting, as a server does that a step signs in to.
    pub oauth: bool,
    /// Keys to drop from the finished entry; `*` drops all that the transport gave, but for the name of an entry in a list.
    pub omit: Vec<String>,
    /// Merged into the finished entry.
    pub extra: Map<String, Value>,
}

fill_fields!(ServerEntry {
    mock,
    name,
    scope,
    transport,
    command,
    url,
    args,
    env,
    headers,
    cwd,
    enabled,
    required,
    tool_timeout_ms,
    startup_timeout_ms,
    client_id,
    client_secret,
    scopes,
    signing_key,
    client_metadata_url,
    client_credentials,
    identity_provider,
    id_token,
    dpop,
    by_link,
    callback_port,
    client_certificate,
    ping_ms,
    schema_origin,
    deny,
    approved,
    oauth,
    omit,
    extra
});

impl ServerEntry {
    pub fn name<'a>(&'a self, key: &'a str) -> &'a str {
        self.name.as_deref().unwrap_or(key)
    }

    pub fn mock<'a>(&'a self, key: &'a str) -> &'a str {
        self.mock.as_deref().unwrap_or(key)
    }

    /// The name of the placeholder for its mock's own command or URL.
    pub fn endpoint_placeholder(&self, key: &str) -> String {
        let kind = match self.transport {
            Transport::Stdio => "mock",
            Transport::Http => "url",
            Transport::Sse => "sse",
            Transport::Ws => "ws",
            Transport::Tcp => "tcp",
        };
        format!("{kind}.{}", self.mock(key))
    }

    pub fn headers_as_json(&self) -> Map<String, Value> {
        self.headers.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect()
    }

    /// The command or URL that stands in place of the mock's own.
    pub fn endpoint(&self) -> Option<&str> {
        if self.transport == Transport::Stdio { self.command.as_deref() } else { self.url.as_deref() }
    }
}

/// Changes to the config file that the adapter writes, applied in this order.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ScopeChanges {
    /// The case is skipped unless the file has one of these formats. Default any.
    pub formats: Vec<ConfigFormat>,
    /// The servers go under this key path instead.
    pub key: Option<Vec<String>>,
    /// Merged into the root.
    pub extra: Map<String, Value>,
    /// The whole content instead.
    pub text: Option<String>,
    /// Pairs of a regular expression and the replacement for its first match.
    pub replace: Vec<(Expression, String)>,
    pub prefix: String,
    pub suffix: String,
    pub crlf: bool,
    /// The file is written here instead.
    pub path: Option<String>,
    /// The usual path is a symlink to `path`.
    pub link: bool,
    pub mode: Option<u32>,
}

fill_fields!(ScopeChanges { formats, key, extra, text, replace, prefix, suffix, crlf, path, link, mode });
