//! The connections to the servers of a session.

mod call;
mod client_session;
mod connect;
mod deadline;
mod handler;
mod interceptor;
mod served_tasks;
mod snapshot;
mod supervisor;
mod task;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::{Value, json};
use tokio::time::timeout;

pub use self::snapshot::{CallError, List, Prompt, ServerSnapshot, Status, Tool};
use self::supervisor::Supervisor;
use crate::failure::Failure;
use crate::json::Json;
use crate::spec::ServerSpec;

/// How long a model request waits for lists that servers have said are out of date.
const RELIST_WAIT: Duration = Duration::from_secs(5);

/// A handle to a set of servers, which connect and stop independently of each other. All stop when the host exits.
#[derive(Debug, Clone, Default)]
pub struct ConnectionManager(Arc<Mutex<Supervisors>>);

type Supervisors = IndexMap<String, Arc<Supervisor>>;

impl ConnectionManager {
    /// Connects to each of the servers in the background.
    pub fn start(specs: impl IntoIterator<Item = ServerSpec>) -> Self {
        let manager = Self::default();
        specs.into_iter().for_each(|spec| manager.add(spec));
        manager
    }

    /// Connects in the background, in place of any server of that name.
    pub fn add(&self, spec: ServerSpec) {
        if let Some(replaced) = self.lock().insert(spec.name.clone(), Supervisor::start(spec)) {
            replaced.begin_stop(Status::Stopped);
        }
    }

    /// Stops and forgets the server. Returns whether there was one of that name.
    pub async fn remove(&self, name: &str) -> bool {
        let removed = self.lock().shift_remove(name);
        stop_all(removed.as_slice()).await;
        removed.is_some()
    }

    /// Stops the server, which stays listed. Returns whether there was one of that name.
    pub async fn stop(&self, name: &str) -> bool {
        let supervisor = self.supervisor(name);
        stop_all(supervisor.as_slice()).await;
        supervisor.is_some()
    }

    /// Connects anew, whatever the server's status. Returns whether there was one of that name.
    pub fn restart(&self, name: &str) -> bool {
        let Some(supervisor) = self.supervisor(name) else { return false };
        supervisor.launch(Status::Reconnecting);
        true
    }

    /// Gives up on every server that is still connecting.
    pub fn interrupt(&self) {
        for supervisor in self.supervisors().iter().filter(|supervisor| supervisor.snapshot().status.is_pending()) {
            supervisor.begin_stop(Status::Interrupted);
        }
    }

    pub async fn shutdown(&self) {
        stop_all(&self.supervisors()).await;
    }

    /// Waits until each chosen server has connected or failed. Returns false if the time in `cap` ran out first.
    pub async fn settled(&self, cap: Option<Duration>, chosen: impl Fn(&str) -> bool) -> bool {
        let all = async {
            for supervisor in self.supervisors().iter().filter(|supervisor| chosen(&supervisor.snapshot().name)) {
                supervisor.settled().await;
            }
        };
        timeout(cap.unwrap_or(Duration::MAX), all).await.is_ok()
    }

    /// Has the lists fetched again whose time to live has passed.
    pub fn expire_lists(&self, is_first_turn: bool) {
        self.supervisors().iter().for_each(|supervisor| supervisor.expire_lists(is_first_turn));
    }

    /// Waits, briefly, until the lists hold the changes that servers have reported.
    pub async fn up_to_date(&self) {
        let all = async {
            for supervisor in self.supervisors() {
                supervisor.up_to_date().await;
            }
        };
        let _ = timeout(RELIST_WAIT, all).await;
    }

    /// Each server as it is now, in the order added.
    pub fn servers(&self) -> Vec<Arc<ServerSnapshot>> {
        self.lock().values().map(|supervisor| supervisor.snapshot()).collect()
    }

    pub fn server(&self, name: &str) -> Option<Arc<ServerSnapshot>> {
        self.supervisor(name).map(|supervisor| supervisor.snapshot())
    }

    /// The raw result, under the server's call budgets. Dropping the future cancels the request at the server.
    pub async fn call_tool(&self, server: &str, tool: &str, arguments: Json) -> Result<Value, CallError> {
        self.call(server, call::CALL_TOOL, json!({ "name": tool, "arguments": arguments })).await
    }

    /// Reads a resource, with the budgets and cancellation of [`ConnectionManager::call_tool`].
    pub async fn read_resource(&self, server: &str, uri: &str) -> Result<Value, CallError> {
        self.call(server, "resources/read", json!({ "uri": uri })).await
    }

    /// Fetches a server's resource templates. There are none if it does not give them.
    pub async fn resource_templates(&self, server: &str) -> Vec<Value> {
        let Some(supervisor) = self.supervisor(server) else { return Vec::new() };
        supervisor.resource_templates().await
    }

    /// Fetches a prompt, with the budgets and cancellation of [`ConnectionManager::call_tool`].
    pub async fn get_prompt(&self, server: &str, name: &str, arguments: Json) -> Result<Value, CallError> {
        let result = self.call(server, "prompts/get", json!({ "name": name, "arguments": arguments })).await?;
        if !result["messages"].as_array().is_some_and(|messages| messages.iter().all(is_prompt_message)) {
            return Err(Failure::Protocol("the prompt's messages are not valid".to_owned()).into());
        }
        Ok(result)
    }

    async fn call(&self, server: &str, method: &str, params: Value) -> Result<Value, CallError> {
        self.supervisor(server).ok_or(CallError::UnknownServer)?.call(method, params).await
    }

    fn lock(&self) -> MutexGuard<'_, Supervisors> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn supervisor(&self, name: &str) -> Option<Arc<Supervisor>> {
        self.lock().get(name).cloned()
    }

    fn supervisors(&self) -> Vec<Arc<Supervisor>> {
        self.lock().values().cloned().collect()
    }
}

/// Content of an unknown type is valid, and leaves a note.
fn is_prompt_message(message: &Value) -> bool {
    let content = &message["content"];
    let has_content = content["type"].as_str().is_some_and(|kind| kind != "text" || content["text"].is_string());
    has_content && matches!(message["role"].as_str(), Some("user" | "assistant"))
}

async fn stop_all(supervisors: &[Arc<Supervisor>]) {
    supervisors.iter().for_each(|supervisor| supervisor.begin_stop(Status::Stopped));
    for supervisor in supervisors {
        supervisor.stopped().await;
    }
}
