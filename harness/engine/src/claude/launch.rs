//! Turns a configured server into the spec that the core connects to.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::time::Duration;

use serde_json::json;

use super::cli::VERSION;
use super::config::endpoint::normal_url;
use super::config::entry::{self, Kind, Options, Target};
use super::config::places::text;
use super::config::precedence::ConfiguredServer;
use super::console::warn;
use super::host::Host;
use crate::credential::Credential;
use crate::spec::{Attempt, Budgets, Client, HeadersHelper, Remote, ServerSpec, Stdio, Transport};

pub const CLIENT_NAME: &str = "hostcheck-engine-claude";
const STARTUP_BUDGET: Duration = Duration::from_secs(30);
const PROBE_WAIT: Duration = Duration::from_secs(3);
const IDE_TOKEN_HEADER: &str = "X-Claude-Code-Ide-Authorization";

/// `None` for a server that is held back, or that lives in the controlling program.
pub fn spec(host: &Host, server: &ConfiguredServer) -> Option<ServerSpec> {
    if server.hold.is_some() {
        return None;
    }
    let transport = match (&server.entry.target, server.entry.kind) {
        (Target::InProcess(_), _) => return None,
        (Target::Process(process), _) => Transport::Stdio(Stdio {
            command: process.command.clone(),
            args: process.args.clone(),
            env: child_env(host, server, process.env.clone()),
            cwd: host.places.cwd.clone(),
            attempts: vec![Attempt::LINES],
        }),
        (Target::Remote(entry), Kind::Sse | Kind::SseIde) => Transport::Sse(remote(host, server, entry)),
        (Target::Remote(entry), Kind::Ws | Kind::WsIde) => Transport::WebSocket(remote(host, server, entry)),
        (Target::Remote(entry), _) => Transport::Http(remote(host, server, entry)),
    };
    if let Some(plugin) = &server.plugin {
        host.places.sandbox.create_dir(plugin.vars.data.as_ref()).unwrap_or_else(warn);
    }
    let probes = host.var("MCP_PROTOCOL_NEGOTIATION") != Some("legacy");
    Some(ServerSpec {
        discover: probes.then_some(PROBE_WAIT),
        budgets: budgets(host, &server.entry.options),
        ..ServerSpec::new(&server.name, transport, client(host, &server.entry.options))
    })
}

pub fn signs_in(kind: Kind) -> bool {
    matches!(kind, Kind::Http | Kind::Sse)
}

pub fn remote(host: &Host, server: &ConfiguredServer, entry: &entry::Remote) -> Remote {
    let ide_token = entry.ide.as_ref().and_then(|ide| ide.auth_token.clone());
    let about = [("CLAUDE_CODE_MCP_SERVER_NAME", &server.name), ("CLAUDE_CODE_MCP_SERVER_URL", &entry.url)];
    Remote {
        headers: entry
            .headers
            .clone()
            .into_iter()
            .chain(ide_token.map(|token| (IDE_TOKEN_HEADER.into(), token)))
            .collect(),
        headers_helper: entry.headers_helper.clone().map(|command| HeadersHelper {
            command,
            env: child_env(host, server, about),
            cwd: host.places.cwd.clone(),
        }),
        extra_roots: host.extra_roots(),
        credential: signs_in(server.entry.kind).then(|| Credential {
            sandbox: host.places.sandbox.clone(),
            file: host.places.config_dir.join(".credentials.json"),
            member: "mcpOAuth",
            key: format!("{}|{}", server.name, normal_url(&entry.url)),
        }),
        ..Remote::new(&entry.url)
    }
}

fn budgets(host: &Host, options: &Options) -> Budgets {
    let limit = options.call_limit();
    let positive = |name| host.millis(name).filter(|time| !time.is_zero());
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
        capabilities: json!({ "roots": { "listChanged": true }, "elicitation": elicitation }),
        roots: vec![host.places.cwd.clone()],
        ..Client::new(CLIENT_NAME, VERSION)
    }
}

fn child_env(
    host: &Host,
    server: &ConfiguredServer,
    own: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
) -> BTreeMap<OsString, OsString> {
    let mut env: BTreeMap<_, _> = std::env::vars_os().collect();
    env.insert("CLAUDE_PROJECT_DIR".into(), text(&host.places.project).into());
    if let Some(plugin) = &server.plugin {
        env.insert("CLAUDE_PLUGIN_ROOT".into(), plugin.vars.root.clone().into());
        env.insert("CLAUDE_PLUGIN_DATA".into(), plugin.vars.data.clone().into());
    }
    env.extend(own.into_iter().map(|(name, value)| (name.into(), value.into())));
    env
}
