//! `muse exec`: one turn, with no one to ask.

use uuid::Uuid;

use super::cli::SessionFlags;
use super::console::{note, say};
use super::environment::Environment;
use super::error::Error;
use super::host::Host;
use super::record::Record;
use super::servers::Servers;
use super::session::Session;
use super::settings::Settings;
use super::tools::Approvals;

pub async fn run(prompt: &str, id: Option<Uuid>, flags: SessionFlags, environment: &Environment) -> Result<(), Error> {
    let settings = Settings::load(&environment.places)?;
    let saved = id.map(|id| Record::load(id, environment)).transpose()?.flatten();
    let mut record = saved.unwrap_or_else(|| Record::new(id));
    let (trusted, approvals) = (flags.trusts_this_run(), Approvals::new(flags.approval(), None));
    let host = &Host::start(environment, &settings, flags.provider, trusted)?;
    let servers = Servers::start(host, &[], &record.id.to_string(), &environment.places.cwd);
    for (server, reason) in servers.unavailable().await.into_iter().filter(|(server, _)| !server.required) {
        note(format!("warning: optional MCP server `{}` is unavailable: {reason}", server.name));
    }
    Session { host, servers, approvals }.turn(&mut record, prompt).await?.lines().for_each(say);
    Ok(())
}
