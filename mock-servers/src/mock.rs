//! A mock MCP server.

use std::io;
use std::path::Path;
use std::sync::{Arc, Once};

use tokio_util::sync::DropGuard;

use crate::journal::Journal;
use crate::mcp::barriers;
use crate::mcp::server::McpServer;
use crate::script::Script;
use crate::stdio::own::StdioExit;
use crate::tls::Authority;
use crate::web::Listener;
use crate::{http, relay, stdio};

/// One scripted server, on any number of transports at once. Dropping it ends its connections and processes.
///
/// Every method but [`Mock::new`] needs a tokio runtime.
pub struct Mock {
    server: Arc<McpServer>,
    watching_barriers: Once,
    _cancel_on_drop: DropGuard,
}

impl Mock {
    pub fn new(name: &str, script: Script, journal: Journal) -> Self {
        let server = Arc::new(McpServer::new(name, script, journal));
        Self { _cancel_on_drop: server.tasks.guard(), server, watching_barriers: Once::new() }
    }

    /// Serves streamable HTTP at `/mcp`, HTTP+SSE at `/sse`, WebSocket at `/ws`, and the OAuth endpoints.
    pub fn serve_http(&self, listener: Listener, tls: Option<&Authority>) {
        self.watch_barriers();
        if self.server.script.tcp {
            return stdio::tcp::serve(&self.server, listener);
        }
        http::serve(&self.server, listener, tls);
    }

    /// Serves each process that is started through `link`; see [`relay`].
    pub fn serve_relay(&self, link: &Path) -> io::Result<()> {
        self.watch_barriers();
        let (server, launchers) = (self.server.clone(), Arc::default());
        relay::listen(&self.server.tasks, link, move |process| {
            stdio::relayed::serve(server.clone(), process, Arc::clone(&launchers))
        })
    }

    /// Serves this process's own stdin and stdout until they close, the script exits or a signal comes.
    ///
    /// It catches `TERM`, `INT` and `HUP`, so that the caller can save the journal before [`StdioExit::finish`].
    pub async fn serve_stdio(&self) -> io::Result<StdioExit> {
        self.watch_barriers();
        stdio::own::serve(&self.server).await
    }

    /// Returns once everything that has been delivered to the mock is in the journal.
    pub async fn settle(&self) {
        self.server.tasks.settle().await;
    }

    /// The trigger, such as `tools/call`, of each rule that has not acted yet. Optional rules are left out.
    pub fn unmet_triggers(&self) -> Vec<String> {
        self.server.unmet_triggers()
    }

    fn watch_barriers(&self) {
        self.watching_barriers.call_once(|| barriers::watch(&self.server));
    }
}
