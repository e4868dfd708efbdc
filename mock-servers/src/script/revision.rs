//! Protocol revisions.

/// The revisions that begin with `initialize`, newest first.
pub const LEGACY: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
/// The first revision that has no handshake. Revisions are dates, so they sort as text.
pub const MODERN: &str = "2026-07-28";

pub fn is_modern(version: &str) -> bool {
    version >= MODERN
}

/// Whether tasks are part of this revision itself. Later they are an extension.
pub fn has_tasks(version: &str) -> bool {
    version == "2025-11-25"
}
