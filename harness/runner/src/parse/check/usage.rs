//! Checks of what a running host and all that it started hold.

use schemars::JsonSchema;
use serde::Deserialize;

use super::count::Count;
use crate::parse::fill::fill_fields;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UsageCheck {
    /// Resident memory, in MiB.
    pub memory_mb: Option<Count>,
    pub processes: Option<Count>,
    pub open_files: Option<Count>,
}

fill_fields!(UsageCheck { memory_mb, processes, open_files });

impl UsageCheck {
    pub fn checks_something(&self) -> bool {
        self.memory_mb.or(self.processes).or(self.open_files).is_some()
    }
}
