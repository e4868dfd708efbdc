//! A tool call, resource read or prompt fetch: its budgets, its rounds of input, and the task that it may become.

use std::time::Duration;

use rmcp::model::ErrorCode;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::client_session::ClientSession;
use super::snapshot::{CallError, List};
use super::task;
use crate::failure::Failure;
use crate::spec::Budgets;

pub(super) const CALL_TOOL: &str = "tools/call";
const MAX_INPUT_ROUNDS: usize = 10;

pub(super) struct Call<'a> {
    pub(super) session: &'a ClientSession,
    pub(super) method: &'a str,
    pub(super) params: Value,
    /// Whether the tool's definition says that it runs only as a task.
    pub(super) requires_task: bool,
}

impl Call<'_> {
    pub(super) async fn run(&self, budgets: Budgets) -> Result<Value, CallError> {
        let _open = self.session.handler.open_call();
        let attempts = self.attempts(budgets.idle);
        let outcome = match budgets.call {
            Some(limit) => timeout(limit, attempts).await.map_err(|_| Failure::TimedOut(limit))?,
            None => attempts.await,
        };
        outcome.map_err(|failure| match failure {
            Failure::TimedOut(idle) => CallError::Idle(idle),
            Failure::Unreachable(_) => {
                self.session.events.ended.cancel();
                failure.into()
            }
            other => other.into(),
        })
    }

    /// A tool call is sent a second time only after a refusal which shows that the tool has not run.
    async fn attempts(&self, idle: Option<Duration>) -> Result<Value, Failure> {
        if self.requires_task && self.session.takes_task_calls() {
            return self.as_task(idle).await;
        }
        let outcome = self.with_input(idle).await;
        let Err(Failure::Rejected { code, .. }) = outcome else { return outcome };
        match ErrorCode(code) {
            // The arguments that go into headers may have changed.
            ErrorCode::HEADER_MISMATCH if self.method == CALL_TOOL && self.session.is_modern() => {
                self.session.events.mark_stale(List::Tools);
                self.session.events.up_to_date().await;
                self.with_input(idle).await
            }
            _ => outcome,
        }
    }

    async fn as_task(&self, idle: Option<Duration>) -> Result<Value, Failure> {
        let mut params = self.params.clone();
        params["task"] = json!({});
        let result = self.session.request(self.method, params, idle).await?;
        match result.get("task") {
            Some(created) => task::follow_requested(self.session, created).await,
            None => Ok(result),
        }
    }

    /// Repeats the request for as long as the server answers that it needs input.
    async fn with_input(&self, idle: Option<Duration>) -> Result<Value, Failure> {
        let Self { session, method, params, .. } = self;
        let accepts_task = *method == CALL_TOOL && session.is_modern() && session.handler.declares_tasks();
        let mut next = params.clone();
        for _ in 0..MAX_INPUT_ROUNDS {
            let result = match session.request(method, next.clone(), idle).await {
                // 2026-07-28 cannot resume a reply stream, and has the client ask again instead.
                Err(error) if session.is_modern() && session.lost_stream(&error) => {
                    session.request(method, next, idle).await?
                }
                outcome => outcome?,
            };
            match result["resultType"].as_str() {
                None | Some("complete") => return Ok(result),
                Some("input_required") => {}
                Some("task") if accepts_task => return task::follow(session, &result).await,
                Some(other) => return Err(Failure::Protocol(format!("the result type `{other}` is unknown"))),
            }
            next = params.clone();
            for (key, request) in result["inputRequests"].as_object().into_iter().flatten() {
                next["inputResponses"][key] = session.handler.answer(request).await?;
            }
            if let Some(state) = result.get("requestState") {
                next["requestState"] = state.clone();
            }
        }
        Err(Failure::Protocol(format!("the server still asks for input after {MAX_INPUT_ROUNDS} rounds")))
    }
}
