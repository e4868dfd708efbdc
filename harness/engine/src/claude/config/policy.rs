//! `deniedMcpServers` and `allowedMcpServers`: which servers the settings let run.

use serde::Deserialize;
use serde_json::Value;
use url::{Position, Url};
use wildmatch::WildMatchPattern;

use super::entry::{Entry, Target};

/// Only `*` is special, since `?` starts a URL's query.
type Glob = WildMatchPattern<'*', '\0'>;

/// One element of either list.
#[derive(Clone, Debug, Deserialize)]
enum Matcher {
    #[serde(rename = "serverName")]
    Name(String),
    /// The command and all its arguments.
    #[serde(rename = "serverCommand")]
    Command(Vec<String>),
    #[serde(rename = "serverUrl")]
    Url(String),
}

#[derive(Clone, Debug, Default)]
pub struct ServerPolicy {
    denied: Vec<Matcher>,
    /// `None` allows all.
    allowed: Option<Vec<Matcher>>,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Blocked {
    #[error("deniedMcpServers in the settings names it")]
    Denied,
    #[error("allowedMcpServers in the settings does not name it")]
    NotAllowed,
}

impl ServerPolicy {
    pub fn deny(&mut self, written: &[Value]) {
        self.denied.extend(matchers(written));
    }

    pub fn allow(&mut self, written: &[Value]) {
        self.allowed.get_or_insert_default().extend(matchers(written));
    }

    /// Checks only the denials. `entry` has its references expanded.
    pub fn check_denied(&self, name: &str, entry: &Entry) -> Result<(), Blocked> {
        let denies = |matcher: &Matcher| matcher.matches(name, entry) || matcher.matches_bare_path(entry);
        if self.denied.iter().any(denies) { Err(Blocked::Denied) } else { Ok(()) }
    }

    /// Checks both lists.
    pub fn check(&self, name: &str, entry: &Entry) -> Result<(), Blocked> {
        self.check_denied(name, entry)?;
        let Some(allowed) = &self.allowed else { return Ok(()) };
        // Anyone can choose a name, so a name does not count once the list gives commands or URLs for this transport.
        let by_endpoint = allowed.iter().any(|matcher| matcher.describes(&entry.target));
        let mut counting = allowed.iter().filter(|matcher| !by_endpoint || matcher.describes(&entry.target));
        if counting.any(|matcher| matcher.matches(name, entry)) { Ok(()) } else { Err(Blocked::NotAllowed) }
    }
}

/// Whether an element of either list has any effect.
pub fn is_matcher(written: &Value) -> bool {
    Matcher::deserialize(written).is_ok()
}

fn matchers(written: &[Value]) -> impl Iterator<Item = Matcher> {
    written.iter().filter_map(|element| Matcher::deserialize(element).ok())
}

impl Matcher {
    fn describes(&self, target: &Target) -> bool {
        matches!((self, target), (Self::Command(_), Target::Process(_)) | (Self::Url(_), Target::Remote(_)))
    }

    /// Neither a query nor trailing slashes get a URL past a denial.
    fn matches_bare_path(&self, entry: &Entry) -> bool {
        let (Self::Url(pattern), Some(remote)) = (self, entry.remote()) else { return false };
        url_matches_by(pattern, &remote.url, |path, url| {
            Glob::new(path).matches(url.path())
                || Glob::new(path.trim_end_matches('/')).matches(url.path().trim_end_matches('/'))
        })
    }

    fn matches(&self, name: &str, entry: &Entry) -> bool {
        match (self, &entry.target) {
            (Self::Name(wanted), _) => wanted == name,
            (Self::Command(words), Target::Process(process)) => {
                words.split_first() == Some((&process.command, &process.args))
            }
            (Self::Url(pattern), Target::Remote(remote)) => url_matches(pattern, &remote.url),
            _ => false,
        }
    }
}

fn url_matches(pattern: &str, url: &str) -> bool {
    url_matches_by(pattern, url, |path, url| Glob::new(path).matches(&url[Position::BeforePath..Position::AfterQuery]))
}

/// The origin and the path are matched apart, so that a `*` in the host cannot match a part of the path.
fn url_matches_by(pattern: &str, url: &str, path_matches: impl Fn(&str, &Url) -> bool) -> bool {
    if pattern == "*" {
        return true;
    }
    let (Some((scheme, rest)), Ok(url)) = (pattern.split_once("://"), Url::parse(url)) else { return false };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let origin = Glob::new_case_insensitive(&format!("{scheme}://{authority}"));
    let without_port = format!("{}://{}", url.scheme(), url.host_str().unwrap_or_default().trim_end_matches('.'));
    let with_port = format!("{without_port}:{}", url.port_or_known_default().unwrap_or_default());
    let origin_matches = origin.matches(&with_port) || (url.port().is_none() && origin.matches(&without_port));
    origin_matches && (path.is_empty() || path_matches(path, &url))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_pattern_matches_origin_and_path_apart() {
        for (pattern, url, expected) in [
            ("https://*.example.com/*", "https://a.example.com/mcp?x=1", true),
            ("https://*.example.com/*", "https://other.test/a.example.com/mcp", false),
            ("https://*.example.com/*", "https://a.example.com@other.test/", false),
            ("https://example.com", "HTTPS://Example.com.:443/any", true),
            ("https://example.com:443/mcp", "https://example.com/mcp", true),
            ("https://example.com/mcp", "https://example.com:8443/mcp", false),
            ("https://example.com/mcp", "https://example.com/MCP", false),
            ("https://example.com/m?p", "https://example.com/mcp", false),
        ] {
            assert_eq!(url_matches(pattern, url), expected, "{pattern} on {url}");
        }
    }
}
