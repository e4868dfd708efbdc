//! JSON as the engine handles it.

/// A JSON object.
pub type Json = serde_json::Map<String, serde_json::Value>;
