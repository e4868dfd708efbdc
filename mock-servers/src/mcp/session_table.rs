//! The sessions that HTTP requests can name.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::Mutex;

use super::output::OutputReceiver;
use super::session::Session;

#[derive(Default)]
pub struct SessionTable {
    /// By session id.
    pub streamable: HashMap<String, Streamable>,
    /// Serves the streamable requests that carry no session id.
    pub anonymous: Option<Streamable>,
    /// By the path and query of the endpoint that was announced.
    pub legacy: HashMap<String, Arc<Session>>,
}

#[derive(Clone)]
pub struct Streamable {
    pub session: Arc<Session>,
    /// Feeds one GET stream at a time.
    pub receiver: Arc<Mutex<OutputReceiver>>,
}

impl SessionTable {
    pub fn forget(&mut self, id: &str) {
        self.streamable.remove(id);
        self.legacy.retain(|_, session| session.id != id);
    }

    pub fn forget_all(&mut self) {
        self.streamable.clear();
        self.legacy.clear();
    }
}
