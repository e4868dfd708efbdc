//! Everything that writes config: `mcp add`, `add-json` and `remove`, and the switches of `/mcp`.

use std::path::PathBuf;

use clap::ValueEnum;
use serde_json::{Value, json};

use super::cli::{Add, Scope, Transport};
use super::config::entry::{Entry, OAuth, Strings};
use super::config::expand::expand;
use super::config::names;
use super::config::parse::parse;
use super::config::places::{PROJECT_FILE, Places};
use super::config::source::Source;
use super::console::{print_lines, warn};
use super::error::Error;
use super::host::Host;
use super::splice;
use crate::document::Document;
use crate::files::{Cause, FileError, read_text};
use crate::sandbox::NewFile;

/// A JSON object inside a config file.
struct ConfigObject {
    file: PathBuf,
    mode: NewFile,
    path: Vec<String>,
}

pub fn add(host: &Host, add: Add) -> Result<(), Error> {
    let oauth = OAuth { client_id: add.client_id, callback_port: add.callback_port.map(u64::from), ..OAuth::default() };
    let entry = if add.transport == Transport::Stdio {
        if !add.header.is_empty() || oauth != OAuth::default() {
            return Err("Headers and OAuth options need --transport http or sse.".to_owned().into());
        }
        if add.command_or_url.contains("://") {
            warn("Warning: the command looks like a URL. For a remote server, pass --transport http or sse.");
        }
        let env = pairs(&add.env, '=', "--env takes KEY=VALUE.")?;
        json!({ "command": add.command_or_url, "args": add.args, "env": env })
    } else {
        if !add.env.is_empty() || !add.args.is_empty() {
            return Err("Only a stdio server takes --env and arguments.".to_owned().into());
        }
        let mut headers = pairs(&add.header, ':', "--header takes \"NAME: VALUE\".")?;
        headers.values_mut().for_each(|value| *value = value.trim().to_owned());
        let kind = if add.transport == Transport::Sse { "sse" } else { "http" };
        let mut entry = json!({ "type": kind, "url": add.command_or_url, "headers": headers });
        if oauth != OAuth::default() {
            entry["oauth"] = json!(oauth);
        }
        entry
    };
    store(host, add.scope, &add.name, entry, |entry| json!(entry))
}

pub fn add_json(host: &Host, scope: Scope, name: &str, text: &str) -> Result<(), Error> {
    let entry: Value = serde_json::from_str(text).map_err(|error| format!("Invalid configuration: {error}"))?;
    // Stored as given, so that no field is lost.
    store(host, scope, name, entry.clone(), |_| entry)
}

fn pairs(flags: &[String], separator: char, usage: &str) -> Result<Strings, String> {
    let pair = |flag: &String| flag.split_once(separator).map(|(key, value)| (key.to_owned(), value.to_owned()));
    flags.iter().map(|flag| pair(flag).filter(|(key, _)| !key.is_empty()).ok_or_else(|| usage.to_owned())).collect()
}

fn store(
    host: &Host,
    scope: Scope,
    name: &str,
    given: Value,
    stored: impl FnOnce(&Entry) -> Value,
) -> Result<(), Error> {
    host.refuse_if_managed("add an MCP server")?;
    names::check(name).map_err(|reason| format!("Cannot add MCP server \"{name}\": {reason}."))?;
    let (entry, _) = parse(&given).map_err(|errors| {
        let reasons: Vec<_> = errors.iter().map(ToString::to_string).collect();
        format!("Invalid configuration: {}", reasons.join("; "))
    })?;
    let kind = entry.kind.name();
    if !Source::User.admits(entry.kind) {
        return Err(format!("Invalid configuration: the type \"{kind}\" cannot be used in a file").into());
    }
    let (config, _) = host.load()?;
    let (expanded, _) = expand(&entry, &host.env, None);
    let policy = config.decisions.policy.check(name, &expanded);
    policy.map_err(|reason| format!("Cannot add MCP server \"{name}\": {reason}."))?;
    let object = ConfigObject::servers(&host.places, scope);
    let added = object.edit(host, |text, path| {
        if splice::contains(text, path, name)? {
            return Ok(None);
        }
        splice::set(text, &[path, &[name]].concat(), stored(&entry)).map(Some)
    })?;
    if !added {
        return Err(format!("MCP server {name} already exists in {} config", scope.name()).into());
    }
    print_lines([format!("Added {kind} MCP server {name} to {} config", scope.name()), object.modified()]);
    Ok(())
}

pub fn remove(host: &Host, scope: Option<Scope>, name: &str) -> Result<(), Error> {
    let scope = scope.map_or_else(|| only_scope_with(&host.places, name), Ok)?;
    let object = ConfigObject::servers(&host.places, scope);
    if !object.edit(host, |text, path| splice::remove(text, path, name))? {
        return Err(format!("No MCP server named \"{name}\" in {} scope", scope.name()).into());
    }
    print_lines([format!("Removed MCP server {name} from {} config", scope.name()), object.modified()]);
    Ok(())
}

fn only_scope_with(places: &Places, name: &str) -> Result<Scope, Error> {
    let mut found = Vec::new();
    for scope in Scope::value_variants() {
        let object = ConfigObject::servers(places, *scope);
        if object.parse(read_text(&object.file)?.as_deref(), |text, path| splice::contains(text, path, name))? {
            found.push(*scope);
        }
    }
    let names = found.iter().map(|scope| scope.name()).collect::<Vec<_>>().join(", ");
    match found[..] {
        [scope] => Ok(scope),
        [] => Err(format!("No MCP server named \"{name}\"").into()),
        _ => Err(format!("MCP server \"{name}\" exists in multiple scopes: {names}. Choose one with -s.").into()),
    }
}

/// Puts `name` into, or takes it out of, a list in this project's part of the state file.
pub fn set_listed(host: &Host, list: &str, name: &str, listed: bool) -> Result<(), Error> {
    let places = &host.places;
    let object =
        ConfigObject { file: places.state_file.clone(), mode: NewFile::Private, path: project_path(places, list) };
    object.edit(host, |text, path| {
        let before = Document::parse(text)?.value(path)?.as_array().cloned().unwrap_or_default();
        let mut after: Vec<_> = before.iter().filter(|other| *other != name).cloned().collect();
        after.extend(listed.then(|| json!(name)));
        (after != before).then(|| splice::set(text, path, after.into())).transpose()
    })?;
    Ok(())
}

fn project_path(places: &Places, member: &str) -> Vec<String> {
    vec!["projects".to_owned(), places.project_key(), member.to_owned()]
}

impl Scope {
    fn name(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Project => "project",
            Self::User => "user",
        }
    }
}

impl ConfigObject {
    fn servers(places: &Places, scope: Scope) -> Self {
        let path =
            if scope == Scope::Local { project_path(places, "mcpServers") } else { vec!["mcpServers".to_owned()] };
        if scope != Scope::Project {
            return Self { file: places.state_file.clone(), mode: NewFile::Private, path };
        }
        Self { file: places.cwd.join(PROJECT_FILE), mode: NewFile::Shared, path }
    }

    /// Whether `change` gave a new text.
    fn edit(
        &self,
        host: &Host,
        change: impl FnOnce(&str, &[&str]) -> serde_json::Result<Option<String>>,
    ) -> Result<bool, FileError> {
        let mut changed = false;
        host.sandbox.update(&self.file, self.mode, |text| {
            self.parse(text, change).inspect(|edited| changed = edited.is_some())
        })?;
        Ok(changed)
    }

    fn parse<T>(
        &self,
        text: Option<&str>,
        with: impl FnOnce(&str, &[&str]) -> serde_json::Result<T>,
    ) -> Result<T, FileError> {
        let text = text.filter(|text| !text.trim().is_empty()).unwrap_or("{}\n");
        let path: Vec<_> = self.path.iter().map(String::as_str).collect();
        with(text, &path).map_err(|error| FileError { path: self.file.clone(), cause: Cause::Json(error) })
    }

    fn modified(&self) -> String {
        format!("File modified: {}", self.file.display())
    }
}
