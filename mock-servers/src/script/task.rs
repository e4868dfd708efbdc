//! How a tool runs as a task.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::content::Content;
use super::input::Elicit;
use super::table::Validated;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "MockTask")]
pub struct TaskOptions {
    pub support: TaskSupport,
    /// How long the task works.
    pub ms: u64,
    /// The time between polls that the host is asked to keep.
    pub poll_ms: u64,
    /// The task needs this input before it can end.
    pub elicit: Option<Validated<Elicit>>,
    /// The task fails, with an internal error of this message.
    pub error: Option<String>,
    /// The mock forgets the task as soon as it is cancelled.
    pub forget: bool,
}

impl Default for TaskOptions {
    fn default() -> Self {
        Self { support: TaskSupport::Required, ms: 0, poll_ms: 100, elicit: None, error: None, forget: false }
    }
}

impl TaskOptions {
    pub(super) fn content(&self) -> Content<'_> {
        Content::default().literal(&self.error).with(self.elicit.iter().map(|elicit| elicit.content()))
    }
}

/// Whether a host that asks for no task gets an error, or the result at once.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskSupport {
    Required,
    Optional,
}
