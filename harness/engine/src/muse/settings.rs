//! `settings.json`: loading it, and saving the host's own state in it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::config::layer::Layer;
use super::config::merge::merge;
use super::diagnostic::Diagnostic;
use super::environment::Environment;
use super::error::Error;
use super::places::Places;
use super::rewrite::rewrite;
use crate::files::read_text;
use crate::json::Json;
use crate::sandbox::NewFile;

const WHEN_MISSING: &str = r#"{ "schema_version": 1 }"#;

pub struct Settings {
    file: PathBuf,
    root: Json,
    pub members: Members,
}

/// The members that the engine acts on, apart from the servers. A `null` in one is not malformed: it disables MCP.
#[derive(Deserialize)]
pub struct Members {
    schema_version: u64,
    pub mcp_oauth_dynamic_client_registration: Option<bool>,
    pub provider: Option<ProviderName>,
    pub model: Option<String>,
    pub endpoint_transport: Option<Endpoint>,
    pub runtime_capabilities: Option<HashMap<String, Review>>,
    pub tui: Option<Tui>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ProviderName {
    Echo,
    Meta,
}

/// A decision on one server, kept under `runtime_capabilities` in the settings.
#[derive(Serialize, Deserialize)]
pub struct Review {
    pub enabled: Option<bool>,
    pub trusted_definition_hash: Option<String>,
}

#[derive(Deserialize)]
pub struct Endpoint {
    pub base_url: Option<String>,
}

#[derive(Deserialize)]
pub struct Tui {
    pub foreign_context_notice_shown: Option<bool>,
}

impl Settings {
    pub fn load(places: &Places) -> Result<Self, Error> {
        let file = places.settings_file();
        Self::parse(&file, read_text(&file)?.as_deref())
    }

    fn parse(file: &Path, text: Option<&str>) -> Result<Self, Error> {
        let text = text.unwrap_or(WHEN_MISSING);
        let malformed = |error| Error::MalformedSettings { file: file.to_owned(), error };
        let root = serde_json::from_str(text).map_err(malformed)?;
        // From the text again, so that an error has a line and a column.
        let members: Members = serde_json::from_str(text).map_err(malformed)?;
        match members.schema_version {
            1 => Ok(Self { file: file.to_owned(), root, members }),
            other => Err(Error::SchemaVersion { file: file.to_owned(), found: other }),
        }
    }

    /// The servers, and all that is wrong with the file.
    pub fn layer(&self) -> (Layer, Vec<Diagnostic>) {
        Layer::settings(&self.file, &self.root)
    }

    /// The servers, unless something is wrong with the file.
    pub fn valid_layer(&self) -> Result<Layer, Diagnostic> {
        let (layer, errors) = self.layer();
        errors.into_iter().next().map_or(Ok(layer), Err)
    }

    /// Merges the object `state` into the file as it is now, with the lossy [`rewrite`] of its servers.
    pub fn save(environment: &Environment, state: Value) -> Result<(), Error> {
        let file = environment.places.settings_file();
        environment.sandbox.update(&file, NewFile::Private, |text| {
            let mut settings = Self::parse(&file, text)?;
            // Dropping one of two ambiguous keys would settle the ambiguity unasked.
            settings.valid_layer()?;
            rewrite(&mut settings.root);
            Ok(Some(with_state(settings.root, &state)))
        })
    }
}

/// The text of a file that holds `root` with the members of `state` merged in.
pub fn with_state(mut root: Json, state: &Value) -> String {
    merge(&mut root, state.as_object().expect("state is an object"));
    format!("{:#}\n", Value::Object(root))
}
