//! What every command starts from: the folders, the environment and the command line's sources.

use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::cli::Sources;
use super::config::diagnostic::Origin;
use super::config::expand::Env;
use super::config::layer::{ConfiguredServer, Layer};
use super::config::load::{self, Given};
use super::config::places::Places;
use super::config::precedence::Config;
use super::config::reader::{ServerFile, parse_json};
use super::config::settings::Permissions;
use super::config::source::Source;
use super::error::Error;
use crate::files::read_text;
use crate::net::ClientCertificate;
use crate::sandbox::Sandbox;

#[derive(Debug)]
pub struct Host {
    pub sandbox: Sandbox,
    pub places: Places,
    pub env: Env,
    pub given: Given,
}

impl Host {
    pub fn new(sandbox: Sandbox, cwd: PathBuf, flags: &Sources, is_session: bool) -> Result<Self, Error> {
        let mut places = Places::new(sandbox.home(), cwd);
        // The folders above the sandbox are a person's own, and the engine must not start their servers.
        places.project_folders.retain(|folder| !sandbox.is_below(folder));
        let (only_given, plugin_dirs) = (flags.strict_mcp_config, flags.plugin_dir.clone());
        let given = Given { only_given, plugin_dirs, is_session, ..Given::default() };
        let mut host = Self { sandbox, places, env: load::process_env(), given };
        // The last flag wins a name.
        for argument in flags.mcp_config.iter().rev() {
            let file: ServerFile = text_or_file("--mcp-config", argument)?;
            let servers = file.mcp_servers.ok_or_else(|| r#"--mcp-config has no "mcpServers" object"#.to_owned())?;
            let origin = Origin { source: Source::Session, location: "--mcp-config".to_owned() };
            let layer = Layer::new(origin, servers);
            let has_a_server = layer.servers.iter().any(|(key, it)| layer.server(key, it, &host.env, true).0.is_some());
            // The `mcp` commands ignore the flag.
            if is_session && has_a_server {
                host.refuse_if_managed("use --mcp-config")?;
            }
            host.given.flag_layers.push(layer);
        }
        if let Some(argument) = &flags.settings {
            host.given.settings = text_or_file("--settings", argument)?;
        }
        Ok(host)
    }

    /// Reads the files as they are now.
    pub fn load(&self) -> Result<(Config, Permissions), Error> {
        let loaded = load::load(&self.places, &self.given, &self.env);
        match loaded.state_error {
            Some(error) => Err(error.into()),
            None => Ok((loaded.config, loaded.permissions)),
        }
    }

    pub fn refuse_if_managed(&self, action: &str) -> Result<(), String> {
        let file = self.places.exclusive_file();
        if file.exists() { Err(format!("Cannot {action}: {} has exclusive control.", file.display())) } else { Ok(()) }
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

    pub fn client_certificate(&self) -> Option<ClientCertificate> {
        let (certificate, key) = (self.var("CLAUDE_CODE_CLIENT_CERT")?, self.var("CLAUDE_CODE_CLIENT_KEY")?);
        Some(ClientCertificate { certificate: certificate.into(), key: key.into() })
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

fn text_or_file<T: DeserializeOwned>(flag: &str, argument: &str) -> Result<T, Error> {
    let text = if argument.trim_start().starts_with('{') {
        argument.to_owned()
    } else {
        read_text(argument.as_ref())?.ok_or_else(|| format!("Invalid {flag}: {argument} does not exist"))?
    };
    Ok(parse_json(&text).map_err(|problem| format!("Invalid {flag}: {problem}"))?)
}
