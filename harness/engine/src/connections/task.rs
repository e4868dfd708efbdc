//! Follows a call that the server runs as a task, until it ends. A task that is given up is cancelled.

use std::collections::HashSet;
use std::time::Duration;

use rmcp::model::{DetailedTask, ErrorData, TaskPayload};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::client_session::ClientSession;
use crate::failure::Failure;
use crate::json::Json;

const USUAL_INTERVAL_MS: u64 = 1000;
/// A server that asks for no pause at all still gets this one.
const SHORTEST_INTERVAL_MS: u64 = 50;

/// A task of the extension to 2026-07-28. `created` is the result that announced it.
pub(super) async fn follow(session: &ClientSession, created: &Value) -> Result<Value, Failure> {
    let mut task = Running::new(session, created)?;
    let mut interval = created["pollIntervalMs"].as_u64();
    let mut answered = HashSet::new();
    loop {
        let polled = task.poll_after(interval).await?;
        let DetailedTask { task: state, payload, .. } = DetailedTask::deserialize(&polled).map_err(invalid)?;
        interval = state.poll_interval_ms.or(interval);
        task.has_ended = state.status.is_terminal();
        match payload {
            TaskPayload::Completed { result } => return Ok(result.into()),
            TaskPayload::Failed { error } => {
                return Err(ErrorData::deserialize(Value::from(error)).map_err(invalid)?.into());
            }
            TaskPayload::Cancelled => return Err(Failure::Protocol("the server cancelled the task".to_owned())),
            TaskPayload::InputRequired { input_requests } => {
                let mut responses = Json::new();
                // A poll may still show a request that has been answered.
                for (key, request) in input_requests.into_iter().filter(|(key, _)| answered.insert(key.clone())) {
                    responses.insert(key, session.handler.answer(&json!(request)).await?);
                }
                if !responses.is_empty() {
                    let params = json!({ "taskId": task.id, "inputResponses": responses });
                    session.request("tasks/update", params, None).await?;
                }
            }
            _ => {}
        }
    }
}

/// A task of 2025-11-25, whose requests for input arrive while `tasks/result` is open.
pub(super) async fn follow_requested(session: &ClientSession, created: &Value) -> Result<Value, Failure> {
    let mut task = Running::new(session, created)?;
    let mut state = created.clone();
    // The SDK reads each poll as a task of the extension, which has no `pollInterval`, so the first one stays.
    let interval = created["pollInterval"].as_u64();
    while state["status"] == "working" {
        state = task.poll_after(interval).await?;
    }
    task.has_ended = state["status"] != "input_required";
    let result = session.request("tasks/result", json!({ "taskId": task.id }), None).await;
    task.has_ended = true;
    Ok(result?)
}

fn invalid(error: serde_json::Error) -> Failure {
    Failure::Protocol(format!("the task's state is not valid: {error}"))
}

struct Running<'a> {
    session: &'a ClientSession,
    id: String,
    has_ended: bool,
}

impl<'a> Running<'a> {
    fn new(session: &'a ClientSession, created: &Value) -> Result<Self, Failure> {
        Ok(Self { session, id: String::deserialize(&created["taskId"]).map_err(invalid)?, has_ended: false })
    }

    async fn poll_after(&self, interval_ms: Option<u64>) -> Result<Value, Failure> {
        let pause = Duration::from_millis(interval_ms.unwrap_or(USUAL_INTERVAL_MS).max(SHORTEST_INTERVAL_MS));
        self.session.events.ended.run_until_cancelled(sleep(pause)).await.ok_or(Failure::Closed)?;
        Ok(self.session.request("tasks/get", json!({ "taskId": self.id }), None).await?)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if !self.has_ended {
            let (session, params) = (self.session.clone(), json!({ "taskId": self.id }));
            let cancel = async move { session.request("tasks/cancel", params, None).await.is_ok() };
            self.session.cancellations.spawn(cancel);
        }
    }
}
