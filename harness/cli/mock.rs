//! `hostcheck mock`

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;
use hostcheck_mocks::{Authority, Entry, Event, Journal, Listener, Mock, Script, StdioExit};
use hostcheck_runner::disk::write_atomically;
use hostcheck_runner::error::{Doing, Error, Result};
use hostcheck_runner::{Source, watch_for_interrupt};

use crate::console::{note, say};

#[derive(Args)]
#[command(after_help = "Examples:
  echo 'tools = [\"echo\"]' > echo.toml
  hostcheck mock echo.toml                       on stdio
  hostcheck mock echo.toml --listen 8080         at /mcp, /sse and /ws on 127.0.0.1:8080")]
pub struct MockArgs {
    /// The keys of a scenario's [mock.NAME] table
    script: PathBuf,
    /// Serve streamable HTTP, HTTP+SSE and WebSocket on this loopback port (0 picks one), and print the URL
    #[arg(long, value_name = "PORT")]
    listen: Option<u16>,
    /// Serve TLS, and write the certificate to trust to this file
    #[arg(long, value_name = "FILE", requires = "listen")]
    tls: Option<PathBuf>,
    /// On exit, write all that the mock saw to this file, an event a line
    #[arg(long, value_name = "FILE")]
    journal: Option<PathBuf>,
    /// Write this environment variable's value to the journal, which otherwise holds only names (repeatable)
    #[arg(long, value_name = "NAME", requires = "journal")]
    journal_env: Vec<String>,
}

/// Stands in the journal for the value of an environment variable.
const WITHHELD: &str = "<withheld>";

pub fn run(args: &MockArgs) -> Result<ExitCode> {
    crate::mock_outputs::check(&args.script, args.tls.as_deref(), args.journal.as_deref())?;
    let script = read_script(&args.script)?;
    match script.tls() {
        Some(tls) if tls.client_certificate => {
            return Err(Error::input_at(&args.script, "only a scenario can give a host the `client_certificate`"));
        }
        Some(_) if args.tls.is_none() => return Err(Error::input_at(&args.script, "`http.tls` needs `--tls FILE`")),
        _ => {}
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().doing("start a runtime")?;
    let journal = Journal::new();
    let stdio_exit = runtime.block_on(async {
        let mock = Mock::new(&args.script.file_stem().unwrap_or_default().to_string_lossy(), script, journal.clone());
        let Some(port) = args.listen else { return mock.serve_stdio().await.map(Some).doing("watch for signals") };
        let listener = Listener::bind_port(port).doing(format_args!("listen on port {port}"))?;
        let authority = args.tls.as_ref().map(|_| Authority::new()).transpose().doing("make a certificate")?;
        if let Some((file, authority)) = args.tls.as_ref().zip(authority.as_ref()) {
            write_atomically(file, |out| out.write_all(authority.certificate_pem().as_bytes()))?;
        }
        let origin = if authority.is_some() { "https://localhost" } else { "http://127.0.0.1" };
        let interrupted = watch_for_interrupt()?;
        say(format_args!("{origin}:{}/mcp", listener.port()));
        mock.serve_http(listener, authority.as_ref());
        interrupted.cancelled().await;
        mock.settle().await;
        Result::Ok(None)
    })?;
    // A read of standard input may still be waiting.
    runtime.shutdown_background();
    if let Some(file) = &args.journal {
        let entries: Vec<_> = journal.entries().into_iter().map(|it| withhold_values(it, &args.journal_env)).collect();
        if journal.overflowed() {
            note("the journal was full, so its last events are missing");
        }
        write_atomically(file, |out| {
            entries.iter().try_for_each(|it| writeln!(out, "{}", serde_json::to_string(&it.event)?))
        })?;
    }
    Ok(stdio_exit.map_or(ExitCode::SUCCESS, StdioExit::finish))
}

fn read_script(file: &Path) -> Result<Script> {
    let script: Script = Source::read(file)?.parse()?;
    // Outside a scenario, there is no other mock or model that could release a barrier.
    let released = script.barriers_released();
    match script.barriers_awaited().iter().find(|name| !released.contains(name)) {
        Some(name) => Err(Error::input_at(file, format_args!("no rule releases the barrier `{name}`"))),
        None => Ok(script),
    }
}

/// The entry without the values of the caller's environment variables, apart from those named in `kept`.
fn withhold_values(mut entry: Arc<Entry>, kept: &[String]) -> Arc<Entry> {
    // Only this event is copied, as the others may be large.
    if matches!(entry.event, Event::Start { .. })
        && let Event::Start { env, .. } = &mut Arc::make_mut(&mut entry).event
    {
        env.iter_mut().filter(|(name, _)| !kept.contains(name)).for_each(|(_, value)| *value = WITHHELD.to_owned());
    }
    entry
}
