//! Turns a configured server into the spec that the core connects to.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::time::Duration;

use rmcp::model::TASKS_EXTENSION_ID;
use serde_json::json;

use super::cli::VERSION;
use super::config::credentials::{is_host_only, looks_secret};
use super::config::endpoint::normal_url;
use super::config::entry::{self, Kind, Options, Target};
use super::config::layer::ConfiguredServer;
use super::config::precedence::Config;
use super::config::source::Source;
use super::console::warn;
use super::host::Host;
use crate::credential::Credential;
use crate::spec::{Attempt, Budgets, Client, HeadersHelper, Remote, ServerSpec, Stdio, Transport};

pub const CLIENT_NAME: &str = "hostcheck-engine-claude";
const STARTUP_BUDGET: Duration = Duration::from_secs(30);
const PROBE_WAIT: Duration = Duration::from_secs(3);
/// What the real host adds for the programs that it starts, apart from what describes its own build and session.
const ADDED_VARIABLES: [(&str, &str); 3] =
    [("CLAUDECODE", "1"), ("COREPACK_ENABLE_AUTO_PIN", "0"), ("NoDefaultCurrentDirectoryInExePath", "1")];
const IDE_TOKEN_HEADER: &str = "X-Claude-Code-Ide-Authorization";

/// `None` for a server that is held back, or that lives in the controlling program.
pub fn spec(host: &Host, config: &Config, server: &ConfiguredServer) -> Option<ServerSpec> {
    if server.hold.is_some() {
        return None;
    }
    let transport = match (&server.entry.target, server.entry.kind) {
        (Target::InProcess(_), _) => return None,
        (Target::Process(process), _) => Transport::Stdio(Stdio {
            command: process.command.clone(),
            args: process.args.clone(),
            env: server_env(host, config, server, process),
            cwd: host.places.cwd.clone(),
            attempts: vec![Attempt::LINES],
        }),
        (Target::Remote(entry), Kind::Sse | Kind::SseIde) => Transport::Sse(remote(host, config, server, entry)),
        (Target::Remote(entry), Kind::Ws | Kind::WsIde) => Transport::WebSocket(remote(host, config, server, entry)),
        (Target::Remote(entry), _) => Transport::Http(remote(host, config, server, entry)),
    };
    if let Some(plugin) = &server.plugin {
        host.sandbox.create_dir(plugin.vars.data.as_ref()).unwrap_or_else(warn);
    }
    let probes = host.var("MCP_PROTOCOL_NEGOTIATION") != Some("legacy");
    Some(ServerSpec {
        discover: probes.then_some(PROBE_WAIT),
        budgets: budgets(host, config, &server.entry.options),
        ..ServerSpec::new(&server.name, transport, client(host, &server.entry.options))
    })
}

pub fn signs_in(kind: Kind) -> bool {
    matches!(kind, Kind::Http | Kind::Sse)
}

pub fn remote(host: &Host, config: &Config, server: &ConfiguredServer, entry: &entry::Remote) -> Remote {
    let ide_token = entry.ide.as_ref().and_then(|ide| ide.auth_token.clone());
    Remote {
        headers: entry
            .headers
            .clone()
            .into_iter()
            .chain(ide_token.map(|token| (IDE_TOKEN_HEADER.into(), token)))
            .collect(),
        headers_helper: helper(host, config, server, entry),
        strict_headers: true,
        extra_roots: host.extra_roots(),
        client_certificate: host.client_certificate(),
        credential: signs_in(server.entry.kind).then(|| Credential {
            sandbox: host.sandbox.clone(),
            file: host.places.config_dir.join(".credentials.json"),
            member: "mcpOAuth",
            key: format!("{}|{}", server.name, normal_url(&entry.url)),
        }),
        ..Remote::new(&entry.url)
    }
}

fn budgets(host: &Host, config: &Config, options: &Options) -> Budgets {
    let limit = options.call_limit();
    let positive = |name: &str| {
        let text = config.settings_env.get(name).map(String::as_str).or(host.var(name))?;
        text.parse().ok().filter(|ms| *ms > 0).map(Duration::from_millis)
    };
    Budgets {
        startup: positive("MCP_TIMEOUT").unwrap_or(STARTUP_BUDGET),
        call: limit.or(positive("MCP_TOOL_TIMEOUT")),
        idle: positive("CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT").map(|idle| idle.max(limit.unwrap_or_default())),
    }
}

fn client(host: &Host, options: &Options) -> Client {
    let bare = options.bare_elicitation_capability == Some(true);
    let elicitation = if bare { json!({}) } else { json!({ "form": {}, "url": {} }) };
    Client {
        capabilities: json!({
            "roots": { "listChanged": true },
            "elicitation": elicitation,
            "extensions": { TASKS_EXTENSION_ID: {} },
        }),
        roots: vec![host.places.cwd.clone()],
        ..Client::new(CLIENT_NAME, VERSION)
    }
}

type Variables = BTreeMap<OsString, OsString>;

/// What both a stdio server and a helper start from.
fn inherited_env(config: &Config, server: &ConfiguredServer) -> Variables {
    let mut env: Variables = std::env::vars_os().collect();
    env.extend(config.settings_env.iter().map(|(name, value)| (name.into(), value.into())));
    env.retain(|name, _| !is_host_only(&name.to_string_lossy()));
    if let Some(plugin) = &server.plugin {
        env.insert("CLAUDE_PLUGIN_ROOT".into(), plugin.vars.root.clone().into());
    }
    env
}

fn server_env(host: &Host, config: &Config, server: &ConfiguredServer, process: &entry::Process) -> Variables {
    let mut env = inherited_env(config, server);
    env.extend(server.plugin.iter().map(|plugin| ("CLAUDE_PLUGIN_DATA".into(), plugin.vars.data.clone().into())));
    env.remove(OsStr::new("CLAUDE_CODE_MCP_STARTUP_WAIT_MS"));
    env.extend(ADDED_VARIABLES.map(|(name, value)| (name.into(), value.into())));
    env.insert("CLAUDE_PROJECT_DIR".into(), host.places.cwd.clone().into());
    env.extend(process.env.iter().map(|(name, value)| (name.into(), value.into())));
    env
}

fn helper(host: &Host, config: &Config, server: &ConfiguredServer, entry: &entry::Remote) -> Option<HeadersHelper> {
    let command = entry.headers_helper.clone()?;
    let mut env = inherited_env(config, server);
    // What a helper prints goes to the server, so one that someone else wrote must not see the person's secrets.
    if matches!(server.source, Source::Project | Source::Plugin) {
        env.retain(|name, value| !looks_secret(&name.to_string_lossy(), &value.to_string_lossy()));
    }
    env.insert("CLAUDE_CODE_MCP_SERVER_NAME".into(), server.name.clone().into());
    env.insert("CLAUDE_CODE_MCP_SERVER_URL".into(), entry.url.clone().into());
    let cwd = match (&server.plugin, server.source) {
        (Some(plugin), _) => plugin.vars.root.clone().into(),
        // A command of the person's own must not pick up a script from whatever project is open.
        (None, Source::User | Source::Managed) => {
            host.sandbox.create_dir(&host.places.config_dir).unwrap_or_else(warn);
            host.places.config_dir.clone()
        }
        (None, _) => host.places.cwd.clone(),
    };
    Some(HeadersHelper { command, env, cwd })
}
