//! The tables `http.tls` and `http.proxy` of a script.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::event::TlsVersion;

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "MockTls")]
pub struct TlsOptions {
    /// The only version spoken. By default both are.
    pub version: Option<TlsVersion>,
    pub certificate: Certificate,
    /// Refuse a client that has no certificate from the authority.
    pub client_certificate: bool,
}

/// The certificate that a mock presents.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Certificate {
    #[default]
    Valid,
    Expired,
    /// For another host name.
    Misnamed,
    /// From an authority that the host is not given.
    Untrusted,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "MockProxy")]
pub struct ProxyOptions {
    /// Answer 407 unless a request has these Basic credentials.
    pub login: Option<ProxyLogin>,
    /// Answer 403 to every request for `mcp.hostcheck.test`.
    pub deny: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MockProxyLogin")]
pub struct ProxyLogin {
    pub user: String,
    pub password: String,
}
