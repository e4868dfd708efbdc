//! The servers and the conversation of one run, interactive or not.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::cli::Turns;
use super::config::entry::Kind;
use super::config::layer::{ConfiguredServer, Hold};
use super::config::names::{NAMING, lists_prompts};
use super::config::precedence::Config;
use super::config::rules::Rules;
use super::config::settings::Permissions;
use super::error::Error;
use super::host::Host;
use super::permissions::Approver;
use super::status::Row;
use super::tools::Tools;
use super::{launch, manage, report};
use crate::connections::{ConnectionManager, Prompt};
use crate::json::Json;
use crate::model::{Api, Message, Model};
use crate::naming::Catalog;
use crate::output::Output;
use crate::turn::{Conversation, Turn};

const STARTUP_WAIT: Duration = Duration::from_secs(2);
const ALWAYS_LOAD_WAIT: Duration = Duration::from_secs(5);
const MAX_STEPS: usize = 100;

pub struct Session {
    pub host: Host,
    pub flags: Turns,
    pub config: Config,
    pub permissions: Permissions,
    pub connections: ConnectionManager,
    pub conversation: Conversation,
    started: Instant,
}

impl Session {
    pub async fn start(host: Host, flags: Turns) -> Result<Self, Error> {
        let mut session = Self {
            host,
            flags,
            config: Config::default(),
            permissions: Permissions::default(),
            connections: ConnectionManager::default(),
            conversation: Conversation::default(),
            started: Instant::now(),
        };
        session.reload().await?;
        Ok(session)
    }

    /// Reads the config again, and restarts only the servers whose winning entry changed.
    pub async fn reload(&mut self) -> Result<(), Error> {
        let (config, mut permissions) = self.host.load()?;
        for (name, old) in &self.config.servers {
            if config.servers.get(name) != Some(old) {
                self.connections.remove(name).await;
            }
        }
        let absent = config.servers.values().filter(|server| self.connections.server(&server.name).is_none());
        for mut spec in absent.filter_map(|server| launch::spec(&self.host, &config, server)) {
            // It has no way to put a sampling request to a person, so it serves them only where there is none.
            spec.client.sampler = self.model().ok().filter(|_| self.flags.print).map(Model::sampler);
            self.connections.add(spec);
        }
        permissions.allow.extend(&self.flags.allowed_tools);
        permissions.deny.extend(&self.flags.disallowed_tools);
        (self.config, self.permissions) = (config, permissions);
        Ok(())
    }

    /// Both waits count from the start of the session, so a server that hangs costs them once.
    pub async fn wait_for_startup(&self) {
        let left = |wait: Duration| Some(wait.saturating_sub(self.started.elapsed()));
        let server = |name: &str| self.config.servers.get(name);
        let always = |server: &ConfiguredServer| server.entry.options.always_load == Some(true);
        self.connections.settled(left(ALWAYS_LOAD_WAIT), |name| server(name).is_some_and(always)).await;

        let first_cloud_turn =
            self.host.var("CLAUDE_CODE_REMOTE") == Some("true") && self.conversation.history.is_empty();
        let synced_stdio = |server: &ConfiguredServer| {
            server.entry.kind == Kind::Stdio && server.plugin.as_ref().is_some_and(|plugin| plugin.synced)
        };
        let wait = self.host.millis("CLAUDE_CODE_MCP_STARTUP_WAIT_MS").unwrap_or(STARTUP_WAIT);
        self.connections
            .settled(left(wait), |name| !(first_cloud_turn && server(name).is_some_and(synced_stdio)))
            .await;
        self.connections.up_to_date().await;
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.config.servers.values().map(|server| Row::new(server, &self.connections))
    }

    pub fn catalog(&mut self) -> Catalog {
        Catalog::new(&self.connections.servers(), &NAMING, &mut self.conversation.names)
    }

    /// A warning for each deny rule that matches no tool, since a misspelt rule protects nothing.
    pub fn unmatched_deny_rules(&mut self) -> Vec<String> {
        let catalog = self.catalog();
        let rules = self.permissions.deny.written().iter().filter(|rule| rule.starts_with(NAMING.prefix));
        let unmatched = rules.filter(|rule| {
            let alone = Rules::from(vec![rule.to_string()]);
            !catalog.tools().iter().any(|tool| alone.matches(tool))
        });
        unmatched.map(|rule| format!("Warning: the deny rule {rule} matches no tool")).collect()
    }

    /// Each listed prompt as a slash command, with its server.
    pub fn prompt_commands(&self) -> Vec<(String, String, Prompt)> {
        let mut commands = Vec::new();
        for server in self.connections.servers().iter().filter(|server| lists_prompts(&server.name)) {
            for prompt in &server.prompts {
                let command = format!("{}{}__{}", NAMING.prefix, NAMING.clean(&server.name), prompt.name);
                commands.push((command, server.name.clone(), prompt.clone()));
            }
        }
        commands
    }

    pub async fn toggle(&mut self, name: &str, enabled: bool) -> Result<(), Error> {
        if self.config.server(name)?.hold == Some(Hold::PendingApproval) && enabled {
            if !self.config.decisions.trusted {
                let file = self.host.places.state_file.display();
                let remedy = format!("set hasTrustDialogAccepted for this project in {file}");
                return Err(format!("Cannot approve \"{name}\" in a workspace that is not trusted; {remedy}.").into());
            }
            manage::set_listed(&self.host, "enabledMcpjsonServers", name, true)?;
        }
        manage::set_listed(&self.host, "disabledMcpServers", name, !enabled)?;
        self.reload().await?;
        self.connections.settled(None, |other| other == name).await;
        Ok(())
    }

    pub async fn reconnect(&mut self, name: &str) -> Result<(), Error> {
        let before = self.config.server(name)?.clone();
        self.reload().await?;
        if self.config.servers.get(name) == Some(&before) {
            self.connections.restart(name);
        }
        self.connections.settled(None, |other| other == name).await;
        Ok(())
    }

    /// Handles one line from the person: a slash command or a prompt. Returns the lines to show.
    pub async fn submit(
        &mut self,
        line: &str,
        approver: Approver<'_>,
        observe: &dyn Fn(&Message),
    ) -> Result<Vec<String>, Error> {
        let words: Vec<_> = line.split_whitespace().collect();
        let prompt = match words[..] {
            ["/mcp", ref action @ ..] => return self.mcp_command(action).await,
            ["/clear"] => {
                self.conversation.history.clear();
                return Ok(Vec::new());
            }
            [command, ..] if command.starts_with("/mcp__") => {
                self.fetch_prompt(&command[1..], &quoted_words(line)[1..]).await?
            }
            _ => line.to_owned(),
        };
        let model = self.model()?;
        let tools = Tools::new(&self.host, &self.config, &self.permissions, &self.connections, approver, observe);
        let turn = Turn { connections: &self.connections, naming: &NAMING, model: &model, max_steps: MAX_STEPS };
        let answer = turn.run(&mut self.conversation, &prompt, &tools).await;
        Ok(answer.map_err(|error| format!("API Error: {error}"))?.lines().map(str::to_owned).collect())
    }

    async fn mcp_command(&mut self, action: &[&str]) -> Result<Vec<String>, Error> {
        match action {
            [] => {}
            ["enable", name @ ..] => self.toggle(&name.join(" "), true).await?,
            ["disable", name @ ..] => self.toggle(&name.join(" "), false).await?,
            ["reconnect", name @ ..] => self.reconnect(&name.join(" ")).await?,
            _ => return Err("Usage: /mcp [enable|disable|reconnect NAME]".to_owned().into()),
        }
        Ok(report::panel(&self.config, &self.connections))
    }

    async fn fetch_prompt(&self, command: &str, values: &[&str]) -> Result<String, String> {
        let found = self.prompt_commands().into_iter().find(|(name, ..)| name == command);
        let (_, server, prompt) = found.ok_or_else(|| format!("Unknown command: /{command}"))?;
        let names = prompt.arguments.into_iter().map(|argument| argument.name);
        let arguments: Json = names.zip(values.iter().copied().map(Value::from)).collect();
        let result = self.connections.get_prompt(&server, &prompt.name, arguments).await;
        Ok(Output::of_prompt(&result.map_err(|error| format!("/{command} failed: {error}"))?).to_text())
    }

    fn model(&self) -> Result<Model, String> {
        // There is no default address: this host is for scripted models.
        let needed = |name| self.host.var(name).map(str::to_owned).ok_or_else(|| format!("Not logged in · set {name}"));
        Ok(Model {
            api: Api::Anthropic,
            base_url: needed("ANTHROPIC_BASE_URL")?,
            name: self.flags.model.clone(),
            key: needed("ANTHROPIC_API_KEY")?,
            extra_roots: self.host.extra_roots(),
        })
    }
}

/// The words of a line, of which one in double quotes may hold spaces.
fn quoted_words(line: &str) -> Vec<&str> {
    let parts = line.split('"').enumerate();
    parts
        .flat_map(|(index, part)| if index % 2 == 1 { vec![part] } else { part.split_whitespace().collect() })
        .collect()
}
