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
        let mut host = Self {
            environment,
            provider: Provider::choose(provider, settings, environment),
            rules: Rules::load(environment)?,
            problem: None,
            configured: Vec::new(),
            approved: Vec::new(),
            installed: installed(environment)?,
        };
        let trusted = trust_this_run || trust::stored(environment)? == Some(Decision::Trusted);
        let directories = if trusted { directory_chain(&environment.cwd) } else { Vec::new() };
        let mut warnings = Vec::new();
        let loaded =
            settings.layer().and_then(|layer| config::servers(layer, &directories, environment, &mut warnings));
        match loaded {
            Ok(servers) => {
                let approved = host.installed.iter().filter(|plugin| plugin.state(settings) == State::TrustedEnabled);
                host.approved = approved.map(|plugin| plugin.server.clone()).collect();
                host.approved.retain(|plugin| servers.iter().all(|server| server.name != plugin.name));
                host.configured = servers;
            }
            Err(problem) => host.problem = Some(format!("{}; MCP is disabled for this runtime", Error::from(problem))),
        }
        warnings.iter().for_each(|warning| note(format!("warning: {warning}")));
        host.problem.iter().for_each(note);
        Ok(host)
    }

    /// Whether a per-session server of this name would collide with another.
    pub fn reserves(&self, name: &str) -> bool {
        self.configured.iter().any(|server| server.name == name) || self.installed.iter().any(|it| it.goes_by(name))
    }
}
