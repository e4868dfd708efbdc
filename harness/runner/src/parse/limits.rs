//! Limits under which a step starts the host.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fill::holds_no_text;

/// Soft limits, as `ulimit -S` sets them. What the host starts inherits them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProcessLimits {
    /// A write beyond so many bytes of a file fails, as on a full disk.
    pub file_size: Option<u64>,
    pub open_files: Option<u64>,
}

holds_no_text!(ProcessLimits);
