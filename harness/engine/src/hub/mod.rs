//! The live servers of a session.

mod answers;
mod connect;
mod link;
mod server;
mod slot;
mod wire;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::{Value, json};
use tokio::time::timeout;

pub use self::server::{List, Prompt, PromptArgument, Resource, Server, ServerInfo, Status, Tool};
use self::slot::Slot;
use crate::Json;
use crate::failure::CallError;
use crate::spec::ServerSpec;

/// How long a model request waits for lists that servers have said are out of date.
const RELIST_WAIT: Duration = Duration::from_secs(5);

/// A handle to a set of servers, which connect and stop independently of each other. All stop when the host exits.
#[derive(Debug, Clone, Default)]
pub struct Hub(Arc<Mutex<Slots>>);

type Slots = IndexMap<String, Arc<Slot>>;

impl Hub {
    /// Connects to all in the background.
    pub fn start(specs: impl IntoIterator<Item = ServerSpec>) -> Self {
        let hub = Self::default();
        specs.into_iter().for_each(|spec| hub.add(spec));
        hub
    }

    /// Connects in the background, in place of any server of that name.
    pub fn add(&self, spec: ServerSpec) {
        if let Some(replaced) = self.lock().insert(spec.name.clone(), Slot::start(spec)) {
            replaced.halt(Status::Stopped);
        }
    }

    /// Stops and forgets the server. False if there is none of that name, as for the next two.
    pub async fn remove(&self, name: &str) -> bool {
        let removed = self.lock().shift_remove(name);
        stop_all(removed.as_slice()).await;
        removed.is_some()
    }

    /// Stops the server, which stays listed.
    pub async fn stop(&self, name: &str) -> bool {
        let slot = self.slot(name);
        stop_all(slot.as_slice()).await;
        slot.is_some()
    }

    /// Connects anew, whatever the server's status.
    pub fn restart(&self, name: &str) -> bool {
        self.slot(name).inspect(|slot| slot.launch(Status::Reconnecting)).is_some()
    }

    /// Gives up on every server that is still connecting.
    pub fn interrupt(&self) {
        for slot in self.slots().iter().filter(|slot| slot.server().status.is_pending()) {
            slot.halt(Status::Interrupted);
        }
    }

    pub async fn shutdown(&self) {
        stop_all(&self.slots()).await;
    }

    /// Waits until each chosen server has finished connecting, one way or another. False if `cap` passed first.
    pub async fn settled(&self, cap: Option<Duration>, chosen: impl Fn(&str) -> bool) -> bool {
        let all = async {
            for slot in self.slots().iter().filter(|slot| chosen(&slot.server().name)) {
                slot.settled().await;
            }
        };
        timeout(cap.unwrap_or(Duration::MAX), all).await.is_ok()
    }

    /// Waits, briefly, until the lists hold the changes that servers have reported.
    pub async fn up_to_date(&self) {
        let all = async {
            for slot in self.slots() {
                slot.up_to_date().await;
            }
        };
        let _ = timeout(RELIST_WAIT, all).await;
    }

    /// Each server as it is now, in the order added.
    pub fn servers(&self) -> Vec<Arc<Server>> {
        self.lock().values().map(|slot| slot.server()).collect()
    }

    pub fn server(&self, name: &str) -> Option<Arc<Server>> {
        self.slot(name).map(|slot| slot.server())
    }

    /// The raw result, under the server's call budgets. Dropping the future cancels the request at the server.
    pub async fn call_tool(&self, server: &str, tool: &str, arguments: Json) -> Result<Value, CallError> {
        self.call(server, "tools/call", json!({ "name": tool, "arguments": arguments })).await
    }

    /// Like [`Hub::call_tool`].
    pub async fn read_resource(&self, server: &str, uri: &str) -> Result<Value, CallError> {
        self.call(server, "resources/read", json!({ "uri": uri })).await
    }

    /// Like [`Hub::call_tool`].
    pub async fn get_prompt(&self, server: &str, name: &str, arguments: Json) -> Result<Value, CallError> {
        self.call(server, "prompts/get", json!({ "name": name, "arguments": arguments })).await
    }

    async fn call(&self, server: &str, method: &str, params: Value) -> Result<Value, CallError> {
        self.slot(server).ok_or(CallError::UnknownServer)?.call(method, params).await
    }

    fn lock(&self) -> MutexGuard<'_, Slots> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn slot(&self, name: &str) -> Option<Arc<Slot>> {
        self.lock().get(name).cloned()
    }

    fn slots(&self) -> Vec<Arc<Slot>> {
        self.lock().values().cloned().collect()
    }
}

async fn stop_all(slots: &[Arc<Slot>]) {
    slots.iter().for_each(|slot| slot.halt(Status::Stopped));
    for slot in slots {
        slot.halted().await;
    }
}
