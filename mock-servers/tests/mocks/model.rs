use hostcheck_mocks::{FINAL_TEXT, Model};

use crate::*;

const MARKED: &str = "[hostcheck docs=echo] Echoes.";
const PNG: &str = "iVBORw0KGgo=";

struct Provider {
    model: Model,
    journal: Journal,
    origin: String,
}

impl Provider {
    fn new(calls: Value) -> Self {
        let (journal, listener) = (Journal::new(), Listener::bind().unwrap());
        let (model, origin) = (Model::new(journal.clone()), format!("http://127.0.0.1:{}", listener.port()));
        model.serve(listener);
        model.script(serde_json::from_value(calls).unwrap());
        Self { model, journal, origin }
    }

    async fn ask(&self, path: &str, body: Value) -> String {
        client().post(format!("{}{path}", self.origin)).json(&body).send().await.unwrap().text().await.unwrap()
    }

    fn last_id(&self) -> Value {
        events(&self.journal, "model_call").pop().unwrap()["id"].take()
    }
}

/// Plays one call and its result, which holds the text `ok` and an image.
async fn round_trip(path: &str, request: Value, history: &str, result: fn(Value) -> Value, call: &str, flag: Value) {
    let provider = Provider::new(json!([{ "mock": "docs", "tool": "echo" }]));
    let answer = provider.ask(path, request.clone()).await;
    assert!(answer.contains(call) && answer.contains("data: "), "{answer}");
    let mut request = request;
    request[history] = result(provider.last_id());
    for _ in 0..2 {
        assert!(provider.ask(path, request.clone()).await.contains(FINAL_TEXT));
    }
    let expected = json!({ "index": 0, "text": "ok", "is_error": flag, "media": ["image/png"] });
    assert_eq!(events(&provider.journal, "model_result"), [expected]);
}

#[tokio::test]
async fn anthropic() {
    let request = json!({ "stream": true, "tools": [{ "name": "x", "description": MARKED }] });
    let result = |id| {
        let image = json!({ "type": "image", "source": { "media_type": "image/png", "data": PNG } });
        let result =
            json!({ "type": "tool_result", "tool_use_id": id, "is_error": true, "content": [{ "text": "ok" }, image] });
        json!([{ "role": "user", "content": [result] }])
    };
    round_trip("/v1/messages?beta=true", request, "messages", result, r#""name":"x""#, json!(true)).await;
}

#[tokio::test]
async fn responses() {
    let namespace = json!({ "type": "namespace", "name": "n", "tools": [{ "name": "x", "description": MARKED }] });
    let result = |id| {
        let image = json!({ "type": "input_image", "image_url": format!("data:image/png;base64,{PNG}") });
        json!([{ "type": "function_call_output", "call_id": id, "output": [{ "text": "ok" }, image] }])
    };
    let call = r#""name":"x","arguments":"{}","namespace":"n""#;
    round_trip("/v1/responses", json!({ "stream": true, "tools": [namespace] }), "input", result, call, Value::Null)
        .await;
}

#[tokio::test]
async fn chat() {
    let request = json!({ "stream": true, "tools": [{ "function": { "name": "x", "description": MARKED } }] });
    let result = |id| {
        let image = json!({ "type": "image_url", "image_url": { "url": format!("data:image/png;base64,{PNG}") } });
        json!([{ "role": "tool", "tool_call_id": id, "content": "ok" }, { "role": "user", "content": [image] }])
    };
    round_trip("/v1/chat/completions", request, "messages", result, r#""name":"x""#, Value::Null).await;
}

#[tokio::test]
async fn gemini_without_ids() {
    let request = json!({ "tools": [{ "functionDeclarations": [{ "name": "x", "description": MARKED }] }] });
    let result = |_| {
        let response = |text| json!({ "functionResponse": { "name": "x", "response": { "output": text } } });
        let image = json!({ "inlineData": { "mimeType": "image/png", "data": PNG } });
        json!([{ "parts": [response("old")] }, { "role": "model" }, { "parts": [response("ok"), image] }])
    };
    let path = "/v1beta/models/m:streamGenerateContent?alt=sse";
    round_trip(path, request, "contents", result, r#""name":"x""#, json!(false)).await;
}

#[tokio::test]
async fn side_requests_use_no_calls_and_a_miss_is_passed_over() {
    let provider = Provider::new(json!([
        { "mock": "other", "tool": "echo" }, { "name": "unoffered" }, { "tool": "bare", "parallel": true }, { "name": "later" },
    ]));
    let script = "tools = [{ name = 'bare', omit = ['description'] }]";
    let _mock = Mock::new("docs", toml::from_str(script).unwrap(), provider.journal.clone());
    let tools = json!([{ "name": "x", "description": MARKED }, { "name": "bare" }, { "name": "mcp__docs__bare" }]);
    assert!(provider.ask("/v1/messages", json!({})).await.contains(FINAL_TEXT));
    assert!(provider.ask("/v1/messages/count_tokens", json!({ "tools": tools })).await.contains("input_tokens"));
    provider.ask("/v1/messages", json!({ "tools": tools })).await;
    assert_eq!(field(&provider.journal, "model_miss", "index"), json!([0]));
    assert_eq!(field(&provider.journal, "model_call", "name"), json!(["unoffered", "mcp__docs__bare"]));

    provider.model.script(Vec::new());
    assert!(provider.ask("/v1/messages", json!({ "tools": tools })).await.contains(FINAL_TEXT));
}

#[tokio::test]
async fn only_a_strict_model_rejects() {
    let image = |kind| json!([{ "content": [{ "type": "image", "source": { "media_type": kind, "data": PNG } }] }]);
    for (request, rejected) in [
        (json!({ "tools": [{ "name": "a-b" }], "messages": image("image/png") }), false),
        (json!({ "tools": [], "messages": image("image/jpeg") }), true),
        (json!({ "tools": [], "messages": image("image/svg+xml") }), true),
        (json!({ "tools": [{ "name": "a.b" }] }), true),
        (json!({ "tools": [{ "name": "a" }, { "name": "a" }] }), true),
        (json!({ "tools": [{ "name": "a", "input_schema": { "type": "object", "anyOf": [] } }] }), true),
    ] {
        for strict in [false, true] {
            let answer =
                Provider::new(json!([{ "name": "a", "strict": strict }])).ask("/v1/messages", request.clone()).await;
            assert_eq!(answer.contains("invalid_request_error"), strict && rejected, "{request}");
        }
    }
}

#[tokio::test]
async fn responses_streams_turn_terse_after_the_muse_catalogue() {
    let provider = Provider::new(json!([{ "tool": "echo" }, { "tool": "echo" }]));
    let namespace = json!({ "type": "namespace", "name": "n", "tools": [{ "name": "x", "description": MARKED }] });
    for terse in [false, true] {
        let answer = provider.ask("/responses", json!({ "stream": true, "tools": [namespace] })).await;
        assert_eq!((answer.contains("output_item.added"), answer.contains(r#""n.x""#)), (!terse, terse));
        assert_eq!(
            json_of(client().get(format!("{}/muse-code/models", provider.origin))).await["data"][0]["id"],
            "mock"
        );
    }
}

#[tokio::test]
async fn the_end_of_the_path_selects_the_endpoint() {
    let provider = Provider::new(json!([]));
    let side_requests = [
        ("/any/base/v1/models", "\"mock\""),
        ("/v1/messages/count_tokens?beta=true", "input_tokens"),
        ("/v1beta/models/a:b:countTokens", "totalTokens"),
        ("/v1/completions", "No such endpoint"),
        ("/", "No such endpoint"),
    ];
    for (path, answer) in side_requests {
        assert!(provider.ask(path, json!({})).await.contains(answer), "{path}");
    }
    assert_eq!(status_of(client().get(format!("{}/v1/messages", provider.origin))).await, 404);
    assert_eq!(field(&provider.journal, "model_aside", "path")[0], "/any/base/v1/models");
    assert_eq!(events(&provider.journal, "model_aside").len(), side_requests.len() + 1);

    // Larger than axum's default limit on a body.
    let large = json!({ "tools": [], "padding": "x".repeat(3 << 20) });
    assert!(provider.ask("/a/b/chat/completions", large).await.contains(FINAL_TEXT));
}
