//! The page's "Names" table.

use crate::naming::Naming;

/// How the tools of a server are named for the model.
pub const NAMING: Naming = Naming { prefix: "mcp__", also_kept: "-", max_id: Some(64), max_namespace: None };
const BLOCKED: [&str; 7] = [
    "constructor",
    "prototype",
    "__proto__",
    "__defineGetter__",
    "__defineSetter__",
    "__lookupGetter__",
    "__lookupSetter__",
];
const RESERVED: [&str; 5] = ["workspace", "claude-in-chrome", "computer-use", "Claude Preview", "Claude Browser"];

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum BadName {
    #[error("this name is reserved")]
    Reserved,
    #[error("this name is not a safe key")]
    Blocked,
    #[error("names can only contain letters, numbers, hyphens, and underscores")]
    Characters,
}

pub fn check(name: &str) -> Result<(), BadName> {
    if RESERVED.contains(&name) {
        Err(BadName::Reserved)
    } else if BLOCKED.contains(&name) {
        Err(BadName::Blocked)
    } else if is_identifier(name) {
        Ok(())
    } else {
        Err(BadName::Characters)
    }
}

/// Whether `text` matches `[A-Za-z0-9_-]+`.
pub fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}

pub fn lists_prompts(server: &str) -> bool {
    server != "anthropic-skills"
}
