//! The keys of `_meta` under which the transports keep, for the rest of the engine, what rmcp's types would lose.

/// A tool's `execution`, of 2025-11-25.
pub(crate) const EXECUTION: &str = "hostcheck/execution";
/// The `task` of a server's request, likewise.
pub(crate) const TASK: &str = "hostcheck/task";
/// Structured content as it was written, if it has an integer that may be too large for 64 bits.
pub(crate) const STRUCTURED_TEXT: &str = "hostcheck/structured-text";
