//! What can be wrong with a source or an entry.

use super::entry::Invalid;
use super::names::BadName;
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
    #[error("Not loaded — {0}")]
    Unreadable(String),
    #[error(r#"No "mcpServers" object; servers under {} are not read"#, .0.join(", "))]
    WrongRootKey(Vec<String>),
    #[error(r#""mcpServers" is not read from a settings file; move it to .mcp.json or ~/.claude.json"#)]
    Misplaced,
    #[error("Skipped — {0}")]
    Name(#[from] BadName),
    #[error("Skipped — {0}")]
    Entry(#[from] Invalid),
    #[error(r#"Skipped — the type "{0}" cannot be used in this source"#)]
    WrongSource(&'static str),
    #[error("Missing environment variables: {}", .0.join(", "))]
    MissingVariables(Vec<String>),
    #[error("Leading or trailing whitespace in: {}", .0.join(", "))]
    Whitespace(Vec<String>),
    #[error("Ignored fields: {}", .0.join(", "))]
    IgnoredFields(Vec<String>),
}

impl Problem {
    pub fn skips_entry(&self) -> bool {
        matches!(self, Self::Name(_) | Self::Entry(_) | Self::WrongSource(_))
    }
}

impl Origin {
    pub fn report(&self, server: Option<&str>, problem: Problem) -> Diagnostic {
        Diagnostic { origin: self.clone(), server: server.map(str::to_owned), problem }
    }
}
