//! `hostcheck mock`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use hostcheck_mocks::{Authority, Journal, Listener, Mock};
use hostcheck_runner::disk::write_atomically;
use hostcheck_runner::error::{Doing, Result};
use hostcheck_runner::interrupt;
use hostcheck_runner::source::Source;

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
}

pub fn run(args: &MockArgs) -> Result<ExitCode> {
    crate::mock_outputs::check(&args.script, args.tls.as_deref(), args.journal.as_deref())?;
    let script = Source::read(&args.script)?.parse()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().doing("start a runtime")?;
    let journal = Journal::new();
    let code = runtime.block_on(async {
        let mock = Mock::new(&args.script.file_stem().unwrap_or_default().to_string_lossy(), script, journal.clone());
        let Some(port) = args.listen else { return Ok(mock.serve_stdio().await as u8) };
        let listener = Listener::bind_port(port).doing(format_args!("listen on port {port}"))?;
        let authority = args.tls.as_ref().map(|_| Authority::new()).transpose().doing("make a certificate")?;
        if let Some((file, authority)) = args.tls.as_ref().zip(authority.as_ref()) {
            write_atomically(file, |out| out.write_all(authority.certificate_pem().as_bytes()))?;
        }
        let origin = if authority.is_some() { "https://localhost" } else { "http://127.0.0.1" };
        let interrupted = interrupt::watch()?;
        say(format_args!("{origin}:{}/mcp", listener.port()));
        mock.serve_http(listener, authority.as_ref());
        interrupted.cancelled().await;
        Result::Ok(0)
    })?;
    // A read of standard input may still be waiting.
    runtime.shutdown_background();
    if let Some(file) = &args.journal {
        if journal.overflowed() {
            note("the journal was full, so its last events are missing");
        }
        let entries = journal.entries();
        write_atomically(file, |out| {
            entries.iter().try_for_each(|it| writeln!(out, "{}", serde_json::to_string(&it.event)?))
        })?;
    }
    Ok(ExitCode::from(code))
}
