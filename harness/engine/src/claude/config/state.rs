//! `~/.claude.json`. The host keeps much else in it, so only the members that bear on this project are read, and one
//! of the wrong type counts as absent.

use serde_json::Value;

use super::diagnostic::Problem;
use super::layer::Layer;
use super::places::{self, Places};
use super::reader::{origin, read_filled};
use super::settings::Settings;
use super::source::Source;
use crate::document::Document;
use crate::files::FileError;
use crate::json::Json;

#[derive(Debug, Default)]
pub struct State {
    /// The local and the user scope.
    pub layers: Vec<Layer>,
    pub trusted: bool,
    /// One of the folders that enclose the working directory is trusted, which is enough for a health check.
    pub in_trusted_folder: bool,
    pub disabled: Vec<String>,
    /// The file's `env`, which ranks below all settings.
    pub global_settings: Settings,
    /// The project's approvals, which rank with its local settings.
    pub project_settings: Settings,
    pub problems: Vec<Problem>,
}

pub fn read(places: &Places) -> Result<State, FileError> {
    let Some(text) = read_filled(&places.state_file)? else { return Ok(State::default()) };
    parse(text, places).map_err(|error| FileError::new(&places.state_file, error))
}

fn parse(text: String, places: &Places) -> serde_json::Result<State> {
    let document = Document::parse(text)?;
    if document.object(&document.root()).is_none() {
        return Err(serde::de::Error::custom("the file does not hold a JSON object"));
    }
    let project = places.project_key();
    let of_project = |member| document.value(&["projects", &project, member]);
    let mut state = State {
        trusted: of_project("hasTrustDialogAccepted")? == true,
        disabled: strings(of_project("disabledMcpServers")?),
        global_settings: Settings { env: object(document.value(&["env"])?), ..Settings::default() },
        project_settings: Settings {
            enable_all_project_mcp_servers: of_project("enableAllProjectMcpServers")?.as_bool().filter(|all| *all),
            enabled_mcpjson_servers: strings(of_project("enabledMcpjsonServers")?),
            disabled_mcpjson_servers: strings(of_project("disabledMcpjsonServers")?),
            ..Settings::default()
        },
        ..State::default()
    };
    for folder in places.enclosing_folders() {
        let trust = document.value(&["projects", &places::text(folder), "hasTrustDialogAccepted"])?;
        state.in_trusted_folder |= trust == true;
    }
    for (source, keys) in [(Source::Local, &["projects", &project, "mcpServers"][..]), (Source::User, &["mcpServers"])]
    {
        let servers = document.value(keys)?;
        if !servers.is_object() && !servers.is_null() {
            let line = document.line(keys);
            let cause = format!("mcpServers at line {line} is not an object");
            state.problems.push(Problem::Unreadable { cause, line: Some(line) });
        }
        let keys = keys.iter().map(|&key| key.to_owned()).collect();
        state.layers.push(Layer { keys, ..Layer::new(origin(source, &places.state_file), object(servers)) });
    }
    Ok(state)
}

fn object(value: Value) -> Json {
    serde_json::from_value(value).unwrap_or_default()
}

fn strings(value: Value) -> Vec<String> {
    value.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}
