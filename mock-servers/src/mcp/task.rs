//! A tool call that runs as a task, in the form of 2025-11-25 or in that of the extension to 2026-07-28.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::message::{INTERNAL_ERROR, INVALID_PARAMS, META_TASK, RpcError};
use crate::script::input::Elicit;
use crate::script::task::TaskOptions;
use crate::script::text::Tokens;

/// The key of a task's one request for input.
const INPUT_KEY: &str = "input";
/// A fixed time keeps evidence the same from run to run. With no time to live, a host has nothing to compute from it.
const CREATED_AT: &str = "2026-01-01T00:00:00Z";

pub struct Task {
    pub id: String,
    options: TaskOptions,
    modern: bool,
    result: Value,
    began: Instant,
    input: Input,
    is_cancelled: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Input {
    Wanted,
    /// The extension lets a status lag behind an update, so the next poll shows the request once more.
    JustGiven,
    Settled,
}

#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Status {
    Working,
    InputRequired,
    Completed,
    Failed,
    Cancelled,
}

impl Task {
    pub fn new(number: usize, options: &TaskOptions, modern: bool, result: Value) -> Self {
        Self {
            id: format!("task-{number}"),
            options: options.clone(),
            modern,
            result,
            began: Instant::now(),
            input: if options.elicit.is_some() { Input::Wanted } else { Input::Settled },
            is_cancelled: false,
        }
    }

    /// The answer to the call that began it.
    pub fn created(&self) -> Value {
        let mut task = self.describe(Status::Working);
        if !self.modern {
            return json!({ "task": task });
        }
        task["resultType"] = "task".into();
        task
    }

    /// The answer to `tasks/get`.
    pub fn poll(&mut self, tokens: &Tokens) -> Value {
        let status = self.status();
        let mut task = self.describe(status);
        match (status, self.outcome()) {
            _ if !self.modern => {}
            (Status::InputRequired, _) => {
                let params = self.options.elicit.as_ref().map(|elicit| tokens.json(&elicit.params(true)));
                task["inputRequests"] = json!({ INPUT_KEY: { "method": Elicit::METHOD, "params": params } });
            }
            (Status::Completed, Ok(result)) => task["result"] = result,
            (Status::Failed, Err(error)) => task["error"] = error.response(None)["error"].take(),
            _ => {}
        }
        if self.input == Input::JustGiven {
            self.input = Input::Settled;
        }
        task
    }

    /// The answer to `tasks/update`.
    pub fn update(&mut self, responses: &Value) -> Value {
        if self.input == Input::Wanted && responses.get(INPUT_KEY).is_some() {
            self.input = Input::JustGiven;
        }
        json!({})
    }

    /// The answer to `tasks/cancel`.
    pub fn cancel(&mut self) -> Result<Value, RpcError> {
        let is_running = matches!(self.status(), Status::Working | Status::InputRequired);
        self.is_cancelled |= is_running;
        match (self.modern, is_running) {
            (true, _) => Ok(json!({})),
            (false, true) => Ok(self.describe(Status::Cancelled)),
            (false, false) => Err(RpcError::new(INVALID_PARAMS, "The task has ended")),
        }
    }

    /// In 2025-11-25, the parameters of the request for input that goes out while `tasks/result` is open.
    pub fn wanted_input(&self) -> Option<Value> {
        let mut params = self.options.elicit.as_ref().filter(|_| self.input == Input::Wanted)?.params(false);
        params["_meta"] = json!({ META_TASK: { "taskId": self.id } });
        Some(params)
    }

    pub fn is_forgotten(&self) -> bool {
        self.is_cancelled && self.options.forget
    }

    /// Its entry in `tasks/list`.
    pub fn listed(&self) -> Value {
        self.describe(self.status())
    }

    pub fn settle_input(&mut self) {
        self.input = Input::Settled;
    }

    pub fn time_left(&self) -> Duration {
        let work = if self.is_cancelled { Duration::ZERO } else { Duration::from_millis(self.options.ms) };
        work.saturating_sub(self.began.elapsed())
    }

    /// What the call would have returned without a task.
    pub fn outcome(&self) -> Result<Value, RpcError> {
        let mut result = match &self.options.error {
            _ if self.is_cancelled => return Err(RpcError::new(INTERNAL_ERROR, "The task was cancelled")),
            Some(message) => return Err(RpcError::new(INTERNAL_ERROR, message)),
            None => self.result.clone(),
        };
        if let Some(members) = result.as_object_mut() {
            match self.modern {
                true => members.entry("resultType").or_insert("complete".into()),
                false => members.entry("_meta").or_insert(json!({ META_TASK: { "taskId": self.id } })),
            };
        }
        Ok(result)
    }

    fn status(&self) -> Status {
        match self.options.error {
            _ if self.is_cancelled => Status::Cancelled,
            _ if self.input != Input::Settled => Status::InputRequired,
            _ if !self.time_left().is_zero() => Status::Working,
            Some(_) => Status::Failed,
            None => Status::Completed,
        }
    }

    fn describe(&self, status: Status) -> Value {
        let (ttl, interval) = if self.modern { ("ttlMs", "pollIntervalMs") } else { ("ttl", "pollInterval") };
        json!({
            "taskId": self.id,
            "status": <&str>::from(status),
            "createdAt": CREATED_AT,
            "lastUpdatedAt": CREATED_AT,
            ttl: null,
            interval: self.options.poll_ms,
        })
    }
}
