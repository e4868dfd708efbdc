//! What can be wrong with a source or an entry.

use super::names::BadName;
use super::parse::Invalid;
use super::policy::Blocked;
use super::source::Source;

#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    pub source: Source,
    /// A file, or the flag or request that carried the servers.
    pub location: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub origin: Origin,
    /// `None` when the whole source is meant.
    pub server: Option<String>,
    pub problem: Problem,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Problem {
    #[error("Not loaded — {cause}")]
    Unreadable { cause: String, line: Option<usize> },
    #[error(r#"No "mcpServers" object{}"#, unread_keys(.0))]
    WrongRootKey(Vec<String>),
    #[error(r#""mcpServers" is not read from a settings file; move it to .mcp.json or ~/.claude.json"#)]
    Misplaced,
    #[error("An element of {0} is ignored; each needs exactly one of serverName, serverCommand and serverUrl")]
    BadMatcher(&'static str),
    #[error("{0:?} is written more than once; only the last counts")]
    Repeated(String),
    #[error("The plugin is not loaded — {0}")]
    BadManifest(&'static str),
    #[error("Skipped — {0}")]
    Name(#[from] BadName),
    #[error("Skipped — {0}")]
    Entry(#[from] Invalid),
    #[error(r#"Skipped — the type "{0}" cannot be used in this source"#)]
    WrongSource(&'static str),
    #[error("Skipped — the plugin's userConfig does not declare: {}", .0.join(", "))]
    UndeclaredOptions(Vec<String>),
    #[error("Skipped — {0}")]
    Blocked(Blocked),
    #[error("Missing environment variables: {}", .0.join(", "))]
    MissingVariables(Vec<String>),
    #[error("Leading or trailing whitespace in: {}", .0.join(", "))]
    Whitespace(Vec<String>),
    #[error("Ignored fields: {}", .0.join(", "))]
    IgnoredFields(Vec<String>),
    #[error("headersHelper is not run, because this workspace is not trusted")]
    UntrustedHelper,
}

impl Problem {
    pub fn unreadable(cause: &str) -> Self {
        Self::Unreadable { cause: cause.to_owned(), line: None }
    }

    pub fn skips_entry(&self) -> bool {
        use Problem::{Blocked, Entry, Name, UndeclaredOptions, WrongSource};
        matches!(self, Name(_) | Entry(_) | WrongSource(_) | UndeclaredOptions(_) | Blocked(_))
    }
}

fn unread_keys(keys: &[String]) -> String {
    if keys.is_empty() { String::new() } else { format!("; servers under {} are not read", keys.join(", ")) }
}

impl Origin {
    pub fn report(&self, server: Option<&str>, problem: Problem) -> Diagnostic {
        Diagnostic { origin: self.clone(), server: server.map(str::to_owned), problem }
    }
}
