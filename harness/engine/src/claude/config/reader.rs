//! Reads single files, and notes which it consulted and what is wrong with them.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::diagnostic::{Diagnostic, Origin, Problem};
use super::layer::Layer;
use super::places::text;
use super::policy::is_matcher;
use super::settings::Settings;
use super::source::Source;
use crate::document::Document;
use crate::files::{FileError, read_text};
use crate::json::{Json, without_values};

/// The shape of `.mcp.json`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object")]
pub struct ServerFile {
    #[serde(default, deserialize_with = "not_null")]
    pub mcp_servers: Option<Json>,
    #[serde(flatten)]
    pub other: Json,
}

#[derive(Default)]
pub(super) struct Reader {
    /// Each file that was looked for, in order, whether or not it exists.
    pub consulted: Vec<(Source, PathBuf)>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Reader {
    pub fn report(&mut self, source: Source, path: &Path, problem: Problem) {
        self.diagnostics.push(origin(source, path).report(None, problem));
    }

    /// `None` for a file that is missing, or that cannot be used and has been reported.
    pub fn read<T: DeserializeOwned>(&mut self, source: Source, path: &Path) -> Option<T> {
        self.consulted.push((source, path.to_owned()));
        let text = read_filled(path).map_err(|error| unreadable(&error));
        if let Some(document) = text.as_ref().ok().and_then(|text| Document::parse(text.as_deref()?).ok()) {
            for key in document.repeated_under("mcpServers") {
                self.report(source, path, Problem::Repeated(key));
            }
        }
        let parsed = text.and_then(|text| text.as_deref().map(parse_json).transpose());
        parsed.unwrap_or_else(|problem| {
            self.report(source, path, problem);
            None
        })
    }

    pub fn settings(&mut self, source: Source, path: &Path) -> (Source, Settings) {
        let settings: Settings = self.read(source, path).unwrap_or_default();
        if settings.mcp_servers.as_object().is_some_and(|servers| !servers.is_empty()) {
            self.report(source, path, Problem::Misplaced);
        }
        let allowed = settings.allowed_mcp_servers.as_deref().unwrap_or_default();
        for (name, list) in [("deniedMcpServers", &settings.denied_mcp_servers[..]), ("allowedMcpServers", allowed)] {
            if !list.iter().all(is_matcher) {
                self.report(source, path, Problem::BadMatcher(name));
            }
        }
        (source, settings)
    }

    pub fn server_file(&mut self, source: Source, path: &Path) -> Option<Layer> {
        let ServerFile { mcp_servers, other } = self.read(source, path)?;
        if mcp_servers.is_none() {
            self.report(source, path, Problem::WrongRootKey(other.keys().map(|key| format!("{key:?}")).collect()));
        }
        Some(Layer::new(origin(source, path), mcp_servers?))
    }
}

/// A blank file counts as a missing one.
pub(super) fn read_filled(path: &Path) -> Result<Option<String>, FileError> {
    Ok(read_text(path)?.filter(|text| !text.trim().is_empty()))
}

/// Goes by way of a `Value`, in which the last of a repeated key wins, as it does in JavaScript.
pub fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T, Problem> {
    let value: Value = serde_json::from_str(text)
        .map_err(|error| Problem::Unreadable { cause: error.to_string(), line: Some(error.line()) })?;
    if !value.is_object() {
        return Err(Problem::unreadable("it does not hold a JSON object"));
    }
    serde_path_to_error::deserialize(value).map_err(|error| {
        let keys: Vec<_> = error.path().iter().map(ToString::to_string).collect();
        let line = Document::parse(text).map_or(1, |document| document.line(&keys));
        let cause = format!("{} at line {line}", without_values(&error.to_string()));
        Problem::Unreadable { cause, line: Some(line) }
    })
}

pub fn unreadable(error: &FileError) -> Problem {
    Problem::Unreadable { cause: error.cause.to_string(), line: error.line() }
}

pub(super) fn origin(source: Source, path: &Path) -> Origin {
    Origin { source, location: text(path) }
}

fn not_null<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Json>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Object(servers) => Ok(Some(servers)),
        _ => Err(serde::de::Error::custom("expected an object")),
    }
}
