//! All that a process reads, once, when it starts. Every session of the process is built from this.

use super::approval::Rules;
use super::config;
use super::config::entry::ServerConfig;
use super::console::note;
use super::environment::Environment;
use super::error::Error;
use super::plugins::installed::{PluginServer, State, installed};
use super::provider::{Provider, ProviderFlags};
use super::settings::Settings;
use super::trust::{self, Decision};
use crate::files::directory_chain;

pub struct Host<'a> {
    pub environment: &'a Environment,
    pub provider: Provider,
    pub rules: Rules,
    /// Why MCP is disabled, if it is. There are then no servers.
    pub problem: Option<String>,
    pub configured: Vec<ServerConfig>,
    pub approved: Vec<ServerConfig>,
    installed: Vec<PluginServer>,
}

impl<'a> Host<'a> {
    /// Reports warnings and any configuration problem on stderr.
    pub fn start(
        environment: &'a Environment,
        settings: &Settings,
        provider: ProviderFlags,
        trust_this_run: bool,
    ) -> Result<Self, Error> {
        let places = &environment.places;
        let mut host = Self {
            environment,
            provider: Provider::choose(provider, settings, environment),
            rules: Rules::load(places)?,
            problem: None,
            configured: Vec::new(),
            approved: Vec::new(),
            installed: installed(places)?,
        };
        let trusted = trust_this_run || trust::stored(places)? == Some(Decision::Trusted);
        let directories = if trusted { directory_chain(&places.cwd) } else { Vec::new() };
        let config = config::load(settings.layer(), &directories, places);
        for warning in config.diagnostics.iter().filter(|diagnostic| !diagnostic.is_error()) {
            note(format!("warning: {warning}"));
        }
        if let Some(error) = config.first_error() {
            host.problem = Some(format!("{}; MCP is disabled for this runtime", Error::from(error.clone())));
        } else {
            let approved = host.installed.iter().filter(|plugin| plugin.state(settings) == State::TrustedEnabled);
            let running = approved.filter(|plugin| !plugin.is_displaced_by(&config.servers));
            host.approved = running.map(|plugin| plugin.server.clone()).collect();
            host.configured = config.servers;
        }
        host.problem.iter().for_each(note);
        Ok(host)
    }

    /// Whether a per-session server of this name would collide with another.
    pub fn reserves(&self, name: &str) -> bool {
        self.configured.iter().any(|server| server.name == name) || self.installed.iter().any(|it| it.goes_by(name))
    }
}
