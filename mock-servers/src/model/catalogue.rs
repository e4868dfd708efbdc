//! The provider's list of models, which holds one.

use serde_json::{Value, json};

const MODEL: &str = "mock";

/// The list, or the model with this id. Any id exists, since a turn may name any model.
pub fn answer(id: Option<&str>, is_gemini: bool) -> Value {
    let name = id.unwrap_or(MODEL);
    let model = if is_gemini { of_gemini(name) } else { of_others(name) };
    match id {
        Some(_) => model,
        None if is_gemini => json!({ "models": [model] }),
        None => json!({ "object": "list", "data": [model], "has_more": false, "first_id": MODEL, "last_id": MODEL }),
    }
}

fn of_gemini(id: &str) -> Value {
    json!({
        "name": format!("models/{id}"), "displayName": id, "inputTokenLimit": 1_000_000, "outputTokenLimit": 64_000,
        "supportedGenerationMethods": ["generateContent", "countTokens"],
    })
}

/// Holds the members that OpenAI, Anthropic and Muse Code each expect.
fn of_others(id: &str) -> Value {
    let limit = json!({ "context": 1_000_000, "output": 64_000 });
    json!({
        "id": id, "object": "model", "created": 1, "owned_by": "hostcheck",
        "type": "model", "display_name": id, "created_at": "2026-01-01T00:00:00Z",
        "metadata": { "muse-code": { "release_date": "2026-01-01", "is_hidden": false, "limit": limit } },
    })
}
