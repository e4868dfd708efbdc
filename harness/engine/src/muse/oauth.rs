//! `muse mcp login` and `logout`: which servers qualify, and the words around the core's flow.

use super::config::entry::{ServerConfig, Transport};
use super::console::{note, say};
use super::diagnostic::Diagnostic;
use super::environment::Environment;
use super::error::Error;
use super::plugins::installed::installed;
use super::settings::Settings;
use crate::credential::Credential;
use crate::login::{Login, LoginError, LoginOptions};
use crate::oauth::tokens;
use crate::spec::Remote;
use crate::terminal::Input;

pub const HELP: &str = "\
muse mcp — log in to or out of an MCP server (OAuth)

Usage: muse mcp login <server> [--oauth-client-id <CLIENT_ID>] [--scope <SCOPE>]...
                      [--headless] [--callback-port <PORT>]
       muse mcp logout <server>

<server> is a streamable-HTTP entry under mcpServers in settings.json.
Run `muse mcp login --help` or `muse mcp logout --help` for details.";

const LOGIN_HELP: &str = "\
muse mcp login — authorize an MCP server with OAuth (browser or headless)

Usage: muse mcp login <server> [OPTIONS]

Options:
  --oauth-client-id <CLIENT_ID>  Use this public client ID (wins over dynamic
                                 client registration)
  --scope <SCOPE>                Request this scope (repeatable or
                                 comma-separated); default: discovered
  --headless                     Print the URL, do not open a browser, and
                                 paste the final redirect URL (echo off)
  --callback-port <PORT>         Loopback callback port; default: ephemeral
                                 127.0.0.1:0";

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(override_help = LOGIN_HELP)]
    Login(LoginFlags),
    /// Try to revoke a server's grant, then remove it from this machine
    Logout { server: String },
}

#[derive(clap::Args)]
pub struct LoginFlags {
    server: String,
    #[arg(long)]
    oauth_client_id: Option<String>,
    #[arg(long, value_delimiter = ',')]
    scope: Vec<String>,
    #[arg(long)]
    headless: bool,
    #[arg(long)]
    callback_port: Option<u16>,
}

pub async fn run(command: Command, environment: &Environment) -> Result<(), Error> {
    let settings = Settings::load(&environment.places)?;
    match command {
        Command::Login(flags) => login(flags, &settings, environment).await,
        Command::Logout { server } => {
            say(match tokens::logout(&eligible(&server, &settings, environment)?).await? {
                true => format!("Logged out of MCP server `{server}`."),
                false => format!("No credential is stored for MCP server `{server}`."),
            });
            Ok(())
        }
    }
}

pub fn credential(server: &str, environment: &Environment) -> Credential {
    let (sandbox, file) = (environment.sandbox.clone(), environment.places.config_dir.join("auth.json"));
    Credential { sandbox, file, member: "mcp_oauth", key: server.to_owned() }
}

async fn login(flags: LoginFlags, settings: &Settings, environment: &Environment) -> Result<(), Error> {
    let server = &flags.server;
    let remote = eligible(server, settings, environment)?;
    if remote.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization")) {
        return Err(refusal(
            server,
            "sets a static Authorization header in settings.json; remove it to use OAuth login \
             (the static header keeps working without login)",
        ));
    }
    let options = LoginOptions {
        client_name: "Muse Code".to_owned(),
        client_id: flags.oauth_client_id,
        scopes: flags.scope,
        callback_port: flags.callback_port,
        forbid_registration: settings.members.mcp_oauth_dynamic_client_registration == Some(false),
        ..LoginOptions::default()
    };
    let failed = |error| match error {
        LoginError::RegistrationForbidden => refusal(
            server,
            "needs --oauth-client-id, because settings.json sets mcp_oauth_dynamic_client_registration to false",
        ),
        other => Error::Failed(format!("login to MCP server `{server}` failed: {other}")),
    };

    let login = Login::begin(&remote, options).await.map_err(failed)?;
    let paste = flags.headless.then(Input::stdin);
    // Echo goes off before the URL is shown, so that even an instant paste stays hidden.
    let _hidden = paste.as_ref().map(Input::hide_typing);
    say(format!("Open this URL to authorize MCP server `{server}`:"));
    say(login.url());
    if flags.headless {
        say("Then paste the final redirect URL here (it is not shown).");
    } else if let Err(error) = login.open_browser() {
        note(format!("warning: no browser could be opened: {error}"));
    }
    login.finish(paste.as_ref()).await.map_err(failed)?;
    say(format!("Logged in to MCP server `{server}`."));
    Ok(())
}

/// Judges one entry of the settings on its own, so that a fault in another does not stand in the way of signing in.
fn eligible(name: &str, settings: &Settings, environment: &Environment) -> Result<Remote, Error> {
    let layer = settings.valid_layer()?;
    let Some(entry) = layer.servers.get(name) else {
        return Err(match installed(&environment.places)?.iter().any(|server| server.goes_by(name)) {
            true => refusal(name, "comes from a plugin; OAuth login applies only to servers in settings.json"),
            false => Error::Failed(format!("no MCP server named `{name}` is configured in settings.json")),
        });
    };
    let (server, remarks) = ServerConfig::parse(name, entry, &environment.places);
    let error = remarks.into_iter().map(|remark| remark.in_entry(&layer.file, name)).find(Diagnostic::is_error);
    // The documented refusals come first: mending a fault in such an entry would not help the person to sign in.
    match (server, error) {
        (Some(ServerConfig { enabled: false, .. }), _) => {
            Err(refusal(name, "is disabled; enable it under mcpServers first"))
        }
        (Some(ServerConfig { transport: Transport::Stdio(_), .. }), _) => {
            Err(refusal(name, "is a stdio server; OAuth login applies only to streamable-HTTP servers"))
        }
        (_, Some(error)) => Err(error.into()),
        (Some(ServerConfig { transport: Transport::Http { url, headers }, .. }), None) => {
            Ok(Remote { headers, credential: Some(credential(name, environment)), ..Remote::new(url) })
        }
        (None, None) => unreachable!("an entry that gives no server has an error"),
    }
}

fn refusal(server: &str, cause: &str) -> Error {
    Error::Failed(format!("MCP server `{server}` {cause}"))
}
