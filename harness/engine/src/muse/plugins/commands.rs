//! `muse plugins`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::installed::{PluginServer, State, installed, packages};
use super::package::{Package, is_id};
use crate::files::read_text;
use crate::json::Json;
use crate::muse::console::{say, say_columns};
use crate::muse::environment::Environment;
use crate::muse::error::Error;
use crate::muse::settings::{Review, Settings};
use crate::sandbox::NewFile;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Copy a plugin from a folder. Its servers do not run until they are approved
    Install { folder: PathBuf },
    /// Copy a plugin again from the folder that it came from
    Update { plugin: String },
    /// Show the review state of every plugin server
    List,
    /// Let servers run as they are now defined
    Approve(Selection),
    /// Keep servers from running
    Reject(Selection),
}

#[derive(clap::Args)]
pub struct Selection {
    /// PLUGIN, PLUGIN:SERVER, PLUGIN:mcp_server:SERVER or plugin:PLUGIN:mcp_server:SERVER
    selector: String,
}

pub fn run(command: Command, environment: &Environment) -> Result<(), Error> {
    match command {
        Command::Install { folder } => install(&environment.places.cwd.join(folder), environment),
        Command::Update { plugin } => {
            let source = if is_id(&plugin) { read_text(&source_record(&plugin, environment))? } else { None };
            let source = source.ok_or_else(|| Error::Failed(format!("no plugin named `{plugin}` is installed")))?;
            install(source.as_ref(), environment)
        }
        Command::List => list(environment),
        Command::Approve(selection) => decide(&selection, true, environment),
        Command::Reject(selection) => decide(&selection, false, environment),
    }
}

fn install(source: &Path, environment: &Environment) -> Result<(), Error> {
    let package = Package::read(source)?;
    package.write(&environment.sandbox, &packages(&environment.places).join(&package.id))?;
    let record = source_record(&package.id, environment);
    environment.sandbox.write(&record, NewFile::Shared, source.as_os_str().as_encoded_bytes())?;
    say(format!("installed plugin `{}`", package.id));
    Ok(())
}

fn source_record(plugin: &str, environment: &Environment) -> PathBuf {
    environment.places.data_dir.join("plugins/sources").join(plugin)
}

fn list(environment: &Environment) -> Result<(), Error> {
    let settings = Settings::load(&environment.places)?;
    for server in installed(&environment.places)? {
        let state = match server.state(&settings) {
            State::ReviewNeeded => "review_needed",
            State::TrustedEnabled => "trusted_enabled",
            State::TrustedDisabled => "trusted_disabled",
            State::Modified => "modified",
        };
        say_columns(state, &server.stable_id());
    }
    Ok(())
}

fn decide(Selection { selector }: &Selection, enabled: bool, environment: &Environment) -> Result<(), Error> {
    let chosen: Vec<_> =
        installed(&environment.places)?.into_iter().filter(|server| selects(selector, server)).collect();
    if chosen.is_empty() {
        return Err(Error::Failed(format!("no installed plugin server matches `{selector}`")));
    }
    let review = |server: &PluginServer| {
        let review = Review { enabled: Some(enabled), trusted_definition_hash: Some(server.hash.clone()) };
        (server.stable_id(), json!(review))
    };
    Settings::save(environment, json!({ "runtime_capabilities": chosen.iter().map(review).collect::<Json>() }))?;
    for server in chosen {
        say_columns(if enabled { "approve" } else { "reject" }, &server.stable_id());
    }
    Ok(())
}

fn selects(selector: &str, server: &PluginServer) -> bool {
    match selector.split(':').collect::<Vec<_>>()[..] {
        [plugin] => plugin == server.plugin,
        [plugin, id] | [plugin, "mcp_server", id] | ["plugin", plugin, "mcp_server", id] => {
            plugin == server.plugin && id == server.id
        }
        _ => false,
    }
}
