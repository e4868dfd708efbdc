//! The engine's core as a client for the official MCP conformance suite, which runs it with a server's URL.
//!
//! It connects, gets a token when the server asks, and uses all that is offered, printing each tool's name and
//! result. Given a command in place of a URL, it does the same over stdio.

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs, io};

use hostcheck_engine::{
    Attempt, CallError, Client, ConnectionManager, Credential, Elicitation, Failure, Json, Login, LoginOptions, Output,
    Remote, Sandbox, ServerSnapshot, ServerSpec, Status, Stdio, Tool, Transport,
};
use serde::Deserialize;
use serde_json::{Value, json};

const NAME: &str = "hostcheck";
const METHOD_NOT_FOUND: i32 = -32601;
const MAX_SIGN_INS: usize = 3;

/// What the suite hands over in `MCP_CONFORMANCE_CONTEXT`.
#[derive(Default, Deserialize)]
struct Context {
    client_id: Option<String>,
    client_secret: Option<String>,
    private_key_pem: Option<String>,
    idp_issuer: Option<String>,
    idp_client_id: Option<String>,
    idp_id_token: Option<String>,
    valid_jwt: Option<String>,
    #[serde(rename = "toolCalls")]
    tool_calls: Option<Vec<Call>>,
}

#[derive(Clone, Deserialize)]
struct Call {
    name: String,
    arguments: Json,
}

fn main() -> ExitCode {
    hostcheck_engine::run(async {
        match visit().await {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => {
                eprintln!("{error}");
                ExitCode::FAILURE
            }
        }
    })
}

async fn visit() -> Result<(), Box<dyn Error>> {
    let context: Context =
        env::var("MCP_CONFORMANCE_CONTEXT").map_or(Ok(Context::default()), |text| serde_json::from_str(&text))?;
    let scratch = tempfile::tempdir()?;
    configure_extensions(scratch.path(), &context)?;
    let credential = Credential {
        sandbox: Sandbox::at(scratch.path(), scratch.path(), &[])?,
        file: scratch.path().join("credentials.json"),
        member: "grants",
        key: NAME.to_owned(),
    };
    let target = env::args().nth(1).ok_or("usage: official-client URL | COMMAND [ARG]...")?;
    let remote = Remote { credential: Some(credential), ..Remote::new(&target) };
    let transport = if target.contains("://") {
        Transport::Http(remote.clone())
    } else {
        Transport::Stdio(Stdio {
            command: target,
            args: env::args().skip(2).collect(),
            env: env::vars_os().collect(),
            cwd: env::current_dir()?,
            attempts: vec![Attempt::LINES],
        })
    };
    let client = Client {
        capabilities: json!({ "roots": {}, "elicitation": { "form": {} } }),
        roots: vec![scratch.path().to_owned()],
        elicitation: Elicitation::AcceptDefaults,
        ..Client::new(NAME, env!("CARGO_PKG_VERSION"))
    };
    let modern = env::var("MCP_CONFORMANCE_PROTOCOL_VERSION").is_ok_and(|revision| revision > client.protocol);
    let discover = modern.then_some(Duration::from_secs(10));
    let connections = ConnectionManager::start([ServerSpec { discover, ..ServerSpec::new(NAME, transport, client) }]);

    for _ in 0..MAX_SIGN_INS {
        match use_everything(&connections, &context).await {
            Err(CallError::NotConnected(Status::NeedsSignIn)) => {
                sign_in(&remote, &context).await?;
                connections.restart(NAME);
            }
            Err(CallError::Failed(Failure::NeedsSignIn { .. })) => sign_in(&remote, &context).await?,
            outcome => return Ok(outcome?),
        }
    }
    Ok(use_everything(&connections, &context).await?)
}

/// Writes the engine's settings for authorization, as the person would who was given these credentials.
fn configure_extensions(home: &Path, context: &Context) -> io::Result<()> {
    let key_file = home.join("key.pem");
    context.private_key_pem.iter().try_for_each(|key| fs::write(&key_file, key))?;
    // A secret alone does not tell whether there is a person to sign in.
    let is_machine = env::var("MCP_CONFORMANCE_SCENARIO").is_ok_and(|name| name.contains("client-credentials"));
    let grant = match context {
        Context { idp_issuer: Some(issuer), idp_id_token, idp_client_id, .. } => {
            json!({ "type": "enterprise", "issuer": issuer, "id_token": idp_id_token, "client_id": idp_client_id })
        }
        Context { valid_jwt: Some(jwt), .. } => json!({ "type": "assertion", "jwt": jwt }),
        _ if is_machine => json!({ "type": "client_credentials" }),
        _ => Value::Null,
    };
    let settings = json!({
        // The suite expects this very id, and never fetches it.
        "client_metadata_url": "https://conformance-test.local/client-metadata.json",
        "dpop": true,
        "grant": grant,
        "client_id": context.client_id.as_deref().unwrap_or_default(),
        "client_secret": context.client_secret,
        "signing_key": context.private_key_pem.as_ref().map(|_| key_file),
    });
    fs::write(home.join(".hostcheck-oauth.json"), settings.to_string())
}

async fn use_everything(connections: &ConnectionManager, context: &Context) -> Result<(), CallError> {
    connections.settled(None, |_| true).await;
    let server = connections.server(NAME).ok_or(CallError::UnknownServer)?;
    let ServerSnapshot { status, list_failure, tools, resources, prompts, .. } = &*server;
    if *status != Status::Connected {
        return Err(CallError::NotConnected(status.clone()));
    }
    if let Some((_, failure)) = list_failure {
        return Err(failure.clone().into());
    }
    tools.iter().for_each(|tool| println!("listed {}", tool.name));
    let calls = context.tool_calls.clone().unwrap_or_else(|| tools.iter().map(|tool| sample_call(tool)).collect());
    for call in calls {
        match connections.call_tool(NAME, &call.name, call.arguments).await {
            Ok(result) => println!("called {}: {}", call.name, Output::of_tool(&result).to_text()),
            // A scenario that is only about listing serves no calls.
            Err(CallError::Failed(Failure::Rejected { code: METHOD_NOT_FOUND, .. })) => {}
            Err(error) => return Err(error),
        }
    }
    for resource in resources {
        connections.read_resource(NAME, &resource.uri).await?;
    }
    for prompt in prompts.iter().filter(|prompt| prompt.arguments.iter().all(|argument| !argument.required)) {
        connections.get_prompt(NAME, &prompt.name, Json::new()).await?;
    }
    Ok(())
}

fn sample_call(tool: &Tool) -> Call {
    let sample = |schema: &Value| match schema["type"].as_str() {
        Some("number" | "integer") => json!(2),
        Some("boolean") => json!(true),
        _ => json!("sample"),
    };
    let properties = tool.input_schema["properties"].as_object().into_iter().flatten();
    Call {
        name: tool.name.clone(),
        arguments: properties.map(|(name, schema)| (name.clone(), sample(schema))).collect(),
    }
}

async fn sign_in(remote: &Remote, context: &Context) -> Result<(), Box<dyn Error>> {
    let options =
        LoginOptions { client_name: NAME.to_owned(), client_id: context.client_id.clone(), ..LoginOptions::default() };
    let login = Login::begin(remote, options).await?;
    // The suite's authorization servers approve at once, so a browser has only redirects to follow.
    let browser = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
    tokio::spawn(browser.get(login.url()).send());
    Ok(login.finish(None).await?)
}
