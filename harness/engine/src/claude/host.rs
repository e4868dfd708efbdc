//! What every command starts from: the folders, the environment and the command line's sources.

use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::cli::Sources;
use super::config::diagnostic::Origin;
use super::config::expand::Env;
use super::config::load::{self, Given};
use super::config::places::Places;
use super::config::precedence::{Config, ConfiguredServer, Layer};
use super::config::reader::ServerFile;
use super::config::settings::Permissions;
use super::config::source::Source;
use super::error::Error;
use crate::files::read_json;

#[derive(Debug)]
pub struct Host {
    pub places: Places,
    pub env: Env,
    pub given: Given,
}

impl Host {
    pub fn new(places: Places, flags: &Sources) -> Result<Self, Error> {
        let mut given =
            Given { only_given: flags.strict_mcp_config, plugin_dirs: flags.plugin_dir.clone(), ..Given::default() };
        // The last flag wins a name.
        for argument in flags.mcp_config.iter().rev() {
            refuse_if_managed("use --mcp-config")?;
            let file: ServerFile = text_or_file("--mcp-config", argument)?;
            let servers = file.mcp_servers.ok_or_else(|| r#"--mcp-config has no "mcpServers" object"#.to_owned())?;
            let origin = Origin { source: Source::Session, location: "--mcp-config".to_owned() };
            given.flag_layers.push(Layer::new(origin, servers));
        }
        if let Some(argument) = &flags.settings {
            given.settings = text_or_file("--settings", argument)?;
        }
        let env =
            std::env::vars_os().map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()));
        Ok(Self { places, env: env.collect(), given })
    }

    /// Reads the files as they are now.
    pub fn load(&self) -> Result<(Config, Permissions), Error> {
        Ok(load::load(&self.places, &self.given, &self.env)?)
    }

    pub fn var(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str)
    }

    pub fn millis(&self, name: &str) -> Option<Duration> {
        self.var(name)?.parse().ok().map(Duration::from_millis)
    }

    pub fn extra_roots(&self) -> Option<PathBuf> {
        self.var("NODE_EXTRA_CA_CERTS").map(PathBuf::from)
    }
}

impl Config {
    pub fn server(&self, name: &str) -> Result<&ConfiguredServer, String> {
        self.servers.get(name).ok_or_else(|| {
            let known: Vec<_> = self.servers.keys().map(String::as_str).collect();
            let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            format!("No MCP server named \"{name}\". Configured servers: {known}")
        })
    }
}

pub fn refuse_if_managed(action: &str) -> Result<(), String> {
    load::exclusive_file()
        .map_or(Ok(()), |file| Err(format!("Cannot {action}: {} has exclusive control.", file.display())))
}

fn text_or_file<T: DeserializeOwned>(flag: &str, argument: &str) -> Result<T, Error> {
    if argument.trim_start().starts_with('{') {
        return Ok(serde_json::from_str(argument).map_err(|error| format!("Invalid {flag}: {error}"))?);
    }
    Ok(read_json(argument.as_ref())?.ok_or_else(|| format!("Invalid {flag}: {argument} does not exist"))?)
}
