//! Reads single files into layers, and notes what is wrong with them.

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::diagnostic::{Diagnostic, Origin, Problem};
use super::places::{Places, text};
use super::precedence::Layer;
use super::settings::Settings;
use super::source::Source;
use crate::files::{Cause, FileError, read_text};
use crate::json::Json;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerFile {
    pub mcp_servers: Option<Json>,
    #[serde(flatten)]
    other: Json,
}

pub(super) struct Reader<'a> {
    pub places: &'a Places,
    pub layers: Vec<Layer>,
    pub diagnostics: Vec<Diagnostic>,
}

/// A blank file counts as a missing one.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, FileError> {
    let parsed = read_text(path)?.filter(|text| !text.trim().is_empty()).map(|text| serde_json::from_str(&text));
    parsed.transpose().map_err(|error| FileError { path: path.to_owned(), cause: Cause::Json(error) })
}

pub(super) fn origin(source: Source, path: &Path) -> Origin {
    Origin { source, location: text(path) }
}

impl Reader<'_> {
    pub(super) fn read<T: DeserializeOwned>(&mut self, source: Source, path: &Path) -> Option<T> {
        read_json(path).unwrap_or_else(|error| {
            self.diagnostics.push(origin(source, path).report(None, Problem::Unreadable(error.cause.to_string())));
            None
        })
    }

    pub(super) fn settings(&mut self, source: Source, path: &Path) -> Settings {
        let settings: Settings = self.read(source, path).unwrap_or_default();
        if !settings.mcp_servers.is_empty() {
            self.diagnostics.push(origin(source, path).report(None, Problem::Misplaced));
        }
        settings
    }

    pub(super) fn add_file(&mut self, source: Source, path: &Path) {
        let layer = self.server_file(source, path);
        self.layers.extend(layer);
    }

    pub(super) fn server_file(&mut self, source: Source, path: &Path) -> Option<Layer> {
        let ServerFile { mcp_servers, other } = self.read(source, path)?;
        let origin = origin(source, path);
        if mcp_servers.is_none() && !other.is_empty() {
            let keys = other.keys().map(|key| format!("{key:?}")).collect();
            self.diagnostics.push(origin.report(None, Problem::WrongRootKey(keys)));
        }
        Some(Layer::new(origin, mcp_servers?))
    }
}
