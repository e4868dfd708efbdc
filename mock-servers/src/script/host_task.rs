//! Tasks that the host runs for a mock, as 2025-11-25 has them: asking for one, and the action `host_task`.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::table::Validate;
use crate::util::ensure;

/// The `task` member of a request.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MockTaskRequest")]
pub struct TaskRequest {
    /// How long the host is asked to keep the task.
    #[serde(rename(serialize = "ttl"), skip_serializing_if = "Option::is_none")]
    ttl_ms: Option<u64>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MockHostTask")]
pub struct HostTask {
    pub ask: Question,
    /// The nth task that the host has begun, for any mock. By default the latest.
    pub nth: Option<NonZeroUsize>,
    /// The request's id, in place of a fresh one.
    pub id: Option<String>,
    /// `false` goes on without the host's response.
    pub wait: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "MockTaskQuestion")]
pub enum Question {
    Get,
    /// `tasks/get`, until the task has ended.
    Poll,
    Result,
    Cancel,
    /// Every page of `tasks/list`.
    List,
}

impl Question {
    pub fn method(self) -> &'static str {
        match self {
            Self::Get | Self::Poll => "tasks/get",
            Self::Result => "tasks/result",
            Self::Cancel => "tasks/cancel",
            Self::List => "tasks/list",
        }
    }
}

impl Validate for HostTask {
    const SHORT: Option<&'static str> = Some("ask");

    fn check(&self) -> Result<(), String> {
        let is_one_request = !matches!(self.ask, Question::Poll | Question::List);
        let problem = "`poll` and `list` send several requests, so they take no `id` or `wait`";
        ensure(is_one_request || (self.id.is_none() && self.wait.is_none()), problem)?;
        ensure(self.ask != Question::List || self.nth.is_none(), "`list` takes no `nth`")
    }
}
