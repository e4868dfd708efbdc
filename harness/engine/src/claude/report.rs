//! The text of `mcp list`, `mcp get` and `/mcp`.

use serde_json::{Value, json};

use super::config::diagnostic::Diagnostic;
use super::config::entry::{Entry, Target};
use super::config::layer::ConfiguredServer;
use super::config::precedence::Config;
use super::config::source::Source;
use super::console::print_lines;
use super::error::Error;
use super::host::Host;
use super::launch;
use super::status::{Row, masked};
use crate::connections::ConnectionManager;
use crate::spec::{Lists, ServerSpec};

const NO_SERVERS: &str = "No MCP servers configured. Use `claude mcp add` to add a server.";

pub async fn list(host: &Host) -> Result<(), Error> {
    let (config, _) = host.load()?;
    print_lines(if config.servers.is_empty() { &[NO_SERVERS][..] } else { &["Checking MCP server health…", ""] });
    let connections = connect(host, &config, config.servers.values()).await;
    print_lines(config.servers.values().map(|server| line(&Row::new(server, &connections))));
    print_lines(diagnostics(&config));
    Ok(())
}

pub async fn get(host: &Host, name: &str) -> Result<(), Error> {
    let (config, _) = host.load()?;
    let server = config.server(name)?;
    let row = Row::new(server, &connect(host, &config, [server]).await);
    let mut lines =
        vec![format!("{name}:"), format!("  Scope: {}", server.source.title()), format!("  Status: {}", row.state)];
    if let Value::Object(fields) = json!(masked(&server.written)) {
        lines.extend(fields.iter().map(|(field, value)| match value {
            Value::String(text) => format!("  {field}: {text}"),
            other => format!("  {field}: {other}"),
        }));
    }
    print_lines(lines);
    Ok(())
}

async fn connect(
    host: &Host,
    config: &Config,
    servers: impl IntoIterator<Item = &ConfiguredServer>,
) -> ConnectionManager {
    let specs = servers.into_iter().filter_map(|server| launch::spec(host, config, server));
    let connections = ConnectionManager::start(specs.map(|spec| ServerSpec { lists: Lists::Tools, ..spec }));
    connections.settled(None, |_| true).await;
    connections
}

/// What `/mcp` shows.
pub fn panel(config: &Config, connections: &ConnectionManager) -> Vec<String> {
    let mut lines = Vec::from_iter(config.servers.is_empty().then(|| NO_SERVERS.to_owned()));
    let mut source = None;
    for server in config.servers.values() {
        if source.replace(server.source) != Some(server.source) {
            lines.push(server.source.title().to_owned());
        }
        let row = Row::new(server, connections);
        lines.push(format!("  {}", line(&row)));
        lines.extend(details(&row).into_iter().map(|detail| format!("    {detail}")));
    }
    lines.extend(diagnostics(config));
    lines
}

fn line(row: &Row) -> String {
    format!("{}: {} - {}", row.server.name, target(&row.server.written), row.state)
}

fn details(row: &Row) -> Vec<String> {
    let mut details = Vec::new();
    let entry = &row.server.written;
    if let Some(connector) = entry.remote().and_then(|remote| remote.connector.as_ref()) {
        details.push(format!("Connector: {}", connector.id));
        details.extend(connector.display_name.iter().map(|name| format!("Name: {name}")));
        details.extend(connector.icon_url.iter().map(|url| format!("Icon: {url}")));
        details.extend((connector.stateless == Some(true)).then(|| "Stateless".to_owned()));
        details.extend((connector.enterprise_managed == Some(true)).then(|| "Enterprise managed".to_owned()));
    }
    details.extend(entry.options.role.map(|_| "Role: comms".to_owned()));
    let tools = row.tool_names();
    details.extend((!tools.is_empty()).then(|| format!("Tools: {}", tools.join(", "))));
    details.extend(row.live.iter().flat_map(|live| &live.skipped_tools).map(|reason| format!("Skipped: {reason}")));
    details
}

pub fn target(entry: &Entry) -> String {
    let kind = entry.kind.name().to_uppercase();
    match &entry.target {
        Target::Process(process) => [std::slice::from_ref(&process.command), &process.args].concat().join(" "),
        Target::Remote(remote) => format!("{} ({kind})", remote.url),
        Target::InProcess(server) => format!("{} ({kind})", server.name),
    }
}

pub fn diagnostics(config: &Config) -> Vec<String> {
    let mut lines = Vec::new();
    for group in config.diagnostics.chunk_by(|a, b| a.origin == b.origin) {
        let origin = &group[0].origin;
        lines.extend([String::new(), origin.source.title().to_owned(), format!("Location: {}", origin.location)]);
        lines.extend(group.iter().map(|Diagnostic { server, problem, .. }| match server {
            Some(server) => format!("  [Warning] [{server}] {problem}"),
            None => format!("  [Warning] {problem}"),
        }));
    }
    if !config.conflicts.is_empty() {
        lines.extend([String::new(), "[Conflicting scopes]".to_owned()]);
    }
    for (name, definitions) in &config.conflicts {
        let each = |server: &ConfiguredServer| format!("{}: {}", server.source.scope_name(), target(&server.written));
        lines.push(format!(
            "  [Warning] Server \"{name}\" is defined in multiple scopes with different endpoints ({}). \
             A sign-in holds for one endpoint only.",
            definitions.iter().map(each).collect::<Vec<_>>().join("; "),
        ));
    }
    if !lines.is_empty() {
        lines.splice(..0, [String::new(), "MCP config diagnostics ⚠".to_owned()]);
    }
    lines
}

impl Source {
    fn title(self) -> &'static str {
        match self {
            Self::Managed => "Enterprise config (managed by your organization)",
            Self::Session => "Dynamic config (passed in for this session)",
            Self::Local => "Local config (private to you in this project)",
            Self::Project => "Project config (shared via .mcp.json)",
            Self::User => "User config (available in all your projects)",
            Self::Plugin => "Plugins",
            Self::Ide => "IDE",
            Self::Connector => "claude.ai connectors",
        }
    }
}
