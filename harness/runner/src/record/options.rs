//! What to record, and from where.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use http::{HeaderName, HeaderValue};
use serde_json::{Map, Value};
use url::Url;

use crate::error::{Error, Result};

pub struct RecordOptions {
    pub out: PathBuf,
    pub target: Target,
    pub calls: Vec<Call>,
    /// Variables, headers and query parameters whose values are no secret.
    pub public: Vec<String>,
    /// For the handshake, and for each request.
    pub timeout: Duration,
}

pub enum Target {
    Http { url: Url, headers: Vec<Header> },
    Stdio { program: String, args: Vec<String> },
}

pub struct Header(pub(super) HeaderName, pub(super) HeaderValue);

#[derive(Clone, PartialEq)]
pub struct Call {
    pub(super) tool: String,
    pub(super) arguments: Map<String, Value>,
}

impl Target {
    /// No error quotes the URL or a header, which may hold a secret.
    pub fn http(url: &str, headers: &[String]) -> Result<Self> {
        let url = Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or_else(|| Error::Input("--url must be a URL that begins with http:// or https://".into()))?;
        let header = |text: &String| {
            let (name, value) = text.split_once(':')?;
            Some(Header(name.trim().parse().ok()?, value.trim().parse().ok()?))
        };
        let headers = headers.iter().map(header).collect::<Option<_>>();
        Ok(Self::Http { url, headers: headers.ok_or_else(|| Error::Input("--header must be `NAME: VALUE`".into()))? })
    }
}

impl FromStr for Call {
    type Err = Error;

    /// `TOOL` or `TOOL=JSON`
    fn from_str(text: &str) -> Result<Self> {
        let (tool, arguments) = text.split_once('=').unwrap_or((text, "{}"));
        let refuse = |_| Error::Input(format!("--call {tool}: what follows `=` must be a JSON object"));
        Ok(Self { tool: tool.to_owned(), arguments: serde_json::from_str(arguments).map_err(refuse)? })
    }
}
