use std::sync::Arc;

use hostcheck_mocks::access::{Access, Code, Delegation, HostCall, SearchStage};
use hostcheck_mocks::{FINAL_TEXT, Model};
use regex_lite::Regex;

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
        Self::with_access(calls, Access::default())
    }

    fn with_access(calls: Value, access: Access) -> Self {
        let (journal, listener) = (Journal::new(), Listener::bind().unwrap());
        let (model, origin) =
            (Model::with_access(journal.clone(), access), format!("http://127.0.0.1:{}", listener.port()));
        model.serve(listener);
        model.script(serde_json::from_value(calls).unwrap());
        Self { model, journal, origin }
    }

    async fn ask(&self, path: &str, body: Value) -> String {
        client().post(format!("{}{path}", self.origin)).json(&body).send().await.unwrap().text().await.unwrap()
    }

    /// Sends these messages and tools to the Anthropic API, and returns the blocks of the answer.
    async fn talk(&self, messages: &[Value], tools: &Value) -> Value {
        let answer = self.ask("/v1/messages", json!({ "messages": messages, "tools": tools })).await;
        serde_json::from_str::<Value>(&answer).unwrap()["content"].take()
    }

    fn field(&self, kind: &str, name: &str) -> Value {
        field(&self.journal, kind, name)
    }

    fn count(&self, kind: &str) -> usize {
        events(&self.journal, kind).len()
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
    let expected =
        json!({ "conversation": "main", "index": 0, "text": "ok", "is_error": flag, "media": ["image/png"] });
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
async fn a_tool_without_a_description_is_found_under_a_name_that_ends_in_a_hash() {
    let provider = Provider::new(json!([{ "mock": "docs", "tool": "bare" }]));
    let script = "tools = [{ name = 'bare', omit = ['description'] }]";
    let _mock = Mock::new("docs", toml::from_str(script).unwrap(), provider.journal.clone());
    provider.ask("/v1/messages", json!({ "tools": [{ "name": "bare" }, { "name": "docs_bare_3fd3c7" }] })).await;
    assert_eq!(field(&provider.journal, "model_call", "name"), json!(["docs_bare_3fd3c7"]));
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
async fn an_mcp_block_that_is_sent_to_chat_completions_as_it_is_says_nothing_and_is_refused() {
    let block = json!({ "type": "image", "mimeType": "image/png", "data": PNG });
    let tools = json!([{ "function": { "name": "a" } }]);
    let request = json!({ "tools": tools, "messages": [{ "role": "user", "content": [block] }] });
    for strict in [false, true] {
        let provider = Provider::new(json!([{ "name": "a", "strict": strict }]));
        let answer = provider.ask("/v1/chat/completions", request.clone()).await;
        assert_eq!(answer.contains("does not have"), strict);
        assert!(!field(&provider.journal, "model_request", "text").to_string().contains("image"));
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

#[tokio::test]
async fn each_provider_has_its_own_limits() {
    let chat = |name: String, schema| json!({ "tools": [{ "function": { "name": name, "parameters": schema } }] });
    let gemini = |name, kind| {
        let contents = json!([{ "parts": [{ "inlineData": { "mimeType": kind, "data": PNG } }] }]);
        json!({ "tools": [{ "functionDeclarations": [{ "name": name }] }], "contents": contents })
    };
    let negated = json!({ "type": "object", "not": {} });
    for (path, request, rejected) in [
        ("/chat/completions", chat("a".repeat(64), Value::Null), false),
        ("/chat/completions", chat("a".repeat(65), Value::Null), true),
        ("/chat/completions", chat("a".into(), negated.clone()), true),
        ("/messages", json!({ "tools": [{ "name": "a".repeat(65), "input_schema": negated }] }), false),
        ("/m:generateContent", gemini("_a.b", "image/heic"), false),
        ("/m:generateContent", gemini("1a", "image/png"), true),
        ("/m:generateContent", gemini("a", "image/gif"), true),
    ] {
        let answer = Provider::new(json!([{ "name": "a", "strict": true }])).ask(path, request.clone()).await;
        assert_eq!(answer.contains("invalid_request_error"), rejected, "{request}");
    }
}

/// A tool of the host whose arguments are the values of its placeholders.
fn host_call(tool: &str) -> HostCall {
    let arguments = |values: &[(&str, Value)]| values.iter().cloned().collect();
    HostCall { tool: tool.to_owned(), arguments: Arc::new(arguments) }
}

fn stage(tool: &str, names: &str) -> SearchStage {
    let names = Some(Regex::new(names).unwrap());
    SearchStage { call: host_call(tool), names, separator: None, batch: 2, only_announced: false }
}

fn user(text: &str) -> Value {
    json!({ "role": "user", "content": text })
}

/// Adds the model's calls to a conversation, each with this result.
fn reply(messages: &mut Vec<Value>, calls: &Value, text: &str) {
    let result = |call: &Value| json!({ "type": "tool_result", "tool_use_id": call["id"], "content": text });
    messages.push(json!({ "role": "assistant", "content": calls }));
    messages.push(json!({ "role": "user", "content": Vec::from_iter(calls.as_array().unwrap().iter().map(result)) }));
}

#[tokio::test]
async fn a_turn_with_no_calls_searches_and_counts_as_one_request() {
    let search = vec![SearchStage { only_announced: true, ..stage("find", r"mcp_\w+") }];
    let provider = Provider::with_access(json!([]), Access { search, ..Access::default() });
    let mut messages = vec![user("deferred: mcp_x")];
    let calls = provider.talk(&messages, &json!([{ "name": "find" }])).await;
    assert_eq!(calls[0]["input"], json!({ "names": ["mcp_x"] }));
    assert_eq!((provider.count("model_request"), provider.count("model_done")), (0, 0));

    reply(&mut messages, &calls, "loaded");
    let tools = json!([{ "name": "find" }, { "name": "mcp_x", "description": MARKED, "defer_loading": true }]);
    assert_eq!(provider.talk(&messages, &tools).await[0]["text"], FINAL_TEXT);
    assert_eq!(provider.field("model_request", "tools")[0][1]["route"], "search");
    let counts = ["model_request", "model_found", "model_call", "model_result"].map(|kind| provider.count(kind));
    assert_eq!(counts, [1, 1, 0, 0]);

    // With nothing left to load, the next turn needs no search.
    provider.model.script(Vec::new());
    assert_eq!(provider.talk(&messages, &tools).await[0]["text"], FINAL_TEXT);
}

#[tokio::test]
async fn the_responses_api_searches_with_items_of_its_own_before_every_step() {
    let access = Access { search: vec![stage("tool_search", "nothing")], ..Access::default() };
    let provider = Provider::with_access(json!([{ "tool": "echo" }, { "tool": "echo" }]), access);
    let mut input = vec![user("go")];
    let mut ask = async |answer: Option<Value>| {
        input.extend(answer);
        let request = json!({ "tools": [{ "type": "tool_search" }], "input": input });
        let item =
            serde_json::from_str::<Value>(&provider.ask("/responses", request).await).unwrap()["output"][0].take();
        input.push(item.clone());
        item
    };
    let found =
        |search: &Value, tools| json!({ "type": "tool_search_output", "call_id": search["call_id"], "tools": tools });
    let search = ask(None).await;
    assert_eq!((&search["type"], &search["execution"]), (&json!("tool_search_call"), &json!("client")));

    // The two names are the same once they are joined to their namespaces.
    let namespace = |name, tool| json!({ "type": "namespace", "name": name, "tools": [tool] });
    let (other, echo) = (json!({ "name": "b__x" }), json!({ "name": "x", "description": MARKED }));
    let call = ask(Some(found(&search, json!([namespace("a", other), namespace("a__b", echo)])))).await;
    assert_eq!((&call["namespace"], &call["name"]), (&json!("a__b"), &json!("x")));

    let search = ask(Some(json!({ "type": "function_call_output", "call_id": call["call_id"], "output": "ok" }))).await;
    assert_eq!(ask(Some(found(&search, json!([])))).await["type"], "message");
    assert_eq!(provider.field("model_result", "text"), json!(["ok"]));
    assert_eq!(provider.field("model_miss", "index"), json!([1]));
    assert_eq!(provider.count("model_request"), 2);
}

#[tokio::test]
async fn a_function_is_found_in_stages_and_called_through_code() {
    let definition = Regex::new(r"fn (?<name>\w+)\((?<schema>.*)\) (?<description>.*)").unwrap();
    let access = Access {
        search: vec![stage("find", r"group (\w+)"), stage("find", r"- (\w+)")],
        code: Some(Code { call: host_call("run"), definition }),
        ..Access::default()
    };
    let provider = Provider::with_access(json!([{ "tool": "echo", "arguments": { "a": 1 }, "strict": true }]), access);
    let (mut messages, tools) = (vec![user("group docs")], json!([{ "name": "find" }, { "name": "run" }]));
    for result in ["- x\n- y\n- z", &format!("fn x(a: number) {MARKED}")] {
        let calls = provider.talk(&messages, &tools).await;
        reply(&mut messages, &calls, result);
    }
    let searched = json!([{ "names": ["docs"] }, { "names": ["x", "y"] }, { "names": ["z"] }]);
    assert_eq!(provider.field("model_search", "arguments"), searched);

    let calls = provider.talk(&messages, &tools).await;
    assert_eq!(calls[0]["name"], "run");
    assert_eq!(calls[0]["input"], json!({ "name": "x", "arguments": { "a": 1 } }));
    assert_eq!(provider.field("model_request", "tools")[0][2]["schema"], "a: number");
    reply(&mut messages, &calls, r#""say \"ok\"""#);
    provider.talk(&messages, &tools).await;
    assert_eq!(provider.field("model_call", "name"), json!(["x"]));
    assert_eq!(provider.field("model_result", "text"), json!([r#"say "ok""#]));
}

#[tokio::test]
async fn side_requests_with_tools_neither_take_calls_nor_end_the_turn() {
    let access = Access { asides: vec![Regex::new("^Name this").unwrap()], ..Access::default() };
    let provider = Provider::with_access(json!([]), access);
    let (tools, mut messages) = (json!([{ "name": "x", "description": MARKED }]), Vec::new());
    for turn in 1..=2 {
        provider.model.script(serde_json::from_value(json!([{ "tool": "echo" }, { "tool": "echo" }])).unwrap());
        provider.model.expect_prompt(Some("Say \"hi\",\nplease"));
        let is_aside = async |messages: &[Value]| {
            let before = provider.count("model_aside");
            provider.talk(messages, &tools).await;
            provider.count("model_aside") > before
        };
        let suggestion = |messages: &[Value]| [messages, &[user("What comes next?")]].concat();
        assert!(is_aside(&[user("Warmup")]).await && is_aside(&suggestion(&messages)).await);
        assert!(is_aside(&[user("Name this: Say hi, please")]).await);

        messages.push(user(r#"<query>Say \"hi\",\nplease</query>"#));
        for _ in 0..2 {
            let calls = provider.talk(&messages, &tools).await;
            provider.model.expect_input();
            assert!(is_aside(&[user("A title for: Say hi, please")]).await);
            reply(&mut messages, &calls, "ok");
        }
        let answer = provider.talk(&messages, &tools).await;
        messages.push(json!({ "role": "assistant", "content": answer }));
        assert!(is_aside(&suggestion(&messages)).await);
        assert_eq!((provider.count("model_result"), provider.count("model_done")), (2 * turn, turn));
    }
}

#[tokio::test]
async fn a_parent_waits_for_its_sub_agent_and_each_has_its_own_calls() {
    let delegation = Delegation { call: host_call("spawn"), background: true, finish: Some(host_call("submit")) };
    let script = json!([{ "delegate": [{ "tool": "echo" }] }, { "name": "later" }]);
    let provider = Provider::with_access(script, Access { delegation: Some(delegation), ..Access::default() });
    let tools = json!([{ "name": "spawn" }, { "name": "submit" }, { "name": "x", "description": MARKED }]);
    let mut parent = vec![user("go")];
    let calls = provider.talk(&parent, &tools).await;
    let task = user(calls[0]["input"]["task"].as_str().unwrap());
    reply(&mut parent, &calls, "started");
    parent.push(task.clone());

    let agent = async {
        let mut length = provider.journal.subscribe();
        while provider.count("model_result") == 0 {
            length.changed().await.unwrap();
        }
        let mut messages = vec![task];
        let calls = provider.talk(&messages, &tools).await;
        reply(&mut messages, &calls, "ok");
        provider.talk(&messages, &tools).await
    };
    let (_, last_call) = tokio::join!(provider.talk(&parent, &tools), agent);
    assert_eq!(last_call[0]["name"], "submit");
    assert_eq!(provider.field("model_call", "name"), json!(["spawn", "x", "later"]));
    assert_eq!(provider.field("model_call", "conversation"), json!(["main", "agent-1", "main"]));
    assert_eq!((provider.count("model_handback"), provider.count("model_done")), (1, 0));
}

#[tokio::test]
async fn a_tool_is_withdrawn_until_the_host_names_it_again() {
    let withdrawn = Some(Regex::new("gone: .*").unwrap());
    let provider = Provider::with_access(json!([]), Access { withdrawn, ..Access::default() });
    let tools = json!([{ "name": "mcp_x" }, { "name": "mcp_x2" }]);
    for text in ["gone: mcp_x2", "gone: mcp_x\nhere: mcp_x2", "gone: mcp_x\nback: mcp_x"] {
        provider.talk(&[user(text)], &tools).await;
    }
    let names =
        |request: &Value| Value::from_iter(request["tools"].as_array().unwrap().iter().map(|it| it["name"].clone()));
    let offered = Value::from_iter(events(&provider.journal, "model_request").iter().map(names));
    assert_eq!(offered, json!([["mcp_x"], ["mcp_x2"], ["mcp_x", "mcp_x2"]]));
}

#[tokio::test]
async fn a_search_is_repeated_for_a_retry_and_given_up_when_its_result_is_lost() {
    let provider = Provider::with_access(json!([]), Access { search: vec![stage("find", "x")], ..Access::default() });
    let tools = json!([{ "name": "find" }]);
    provider.talk(&[user("go")], &tools).await;
    let calls = provider.talk(&[user("go")], &tools).await;
    let messages = [user("go"), json!({ "role": "assistant", "content": calls }), user("no result")];
    assert_eq!(provider.talk(&messages, &tools).await[0]["text"], FINAL_TEXT);
    assert_eq!((provider.count("model_search"), provider.field("model_found", "is_error")), (2, json!([true])));
}

#[tokio::test]
async fn a_turn_ends_with_the_hosts_own_call_only_where_that_is_offered() {
    for (tools, last_call) in [(json!([{ "name": "submit" }]), Some("submit")), (json!([{ "name": "other" }]), None)] {
        let access = Access { finish: Some(host_call("submit")), ..Access::default() };
        let provider = Provider::with_access(json!([]), access);
        let calls = provider.talk(&[user("go")], &tools).await;
        assert_eq!(calls[0]["name"].as_str(), last_call);
        assert_eq!((provider.count("model_done"), provider.count("model_call")), (1, 0));
    }
}

#[tokio::test]
async fn a_side_request_ends_with_that_call_too_and_takes_no_other() {
    let access = Access { finish: Some(host_call("submit")), ..Access::default() };
    let provider = Provider::with_access(json!([{ "name": "other" }]), access);
    provider.model.expect_prompt(Some("the turn"));
    let calls = provider.talk(&[user("something else")], &json!([{ "name": "submit" }, { "name": "other" }])).await;
    assert_eq!(calls[0]["name"], "submit");
    assert_eq!((provider.count("model_aside"), provider.count("model_done")), (1, 0));
}

#[tokio::test]
async fn a_side_request_is_recorded_with_what_it_asks_in_each_api() {
    let messages = json!([{ "role": "user", "content": "before" }, { "role": "user", "content": "last" }]);
    let tool = json!({ "type": "function", "name": "x", "description": MARKED });
    let requests = [
        (
            "/v1/messages",
            json!({ "model": "m", "max_tokens": 9, "messages": messages, "tools": [tool], "tool_choice": { "type": "any" } }),
        ),
        (
            "/v1/responses",
            json!({ "model": "m", "max_output_tokens": 9, "input": messages, "tools": [tool], "tool_choice": "required" }),
        ),
        (
            "/v1/chat/completions",
            json!({
                "model": "m", "max_completion_tokens": 9, "messages": messages,
                "tools": [{ "type": "function", "function": tool }], "tool_choice": "required",
            }),
        ),
        (
            "/v1beta/models/m:generateContent",
            json!({
                "generationConfig": { "maxOutputTokens": 9 },
                "contents": [{ "role": "user", "parts": [{ "text": "before" }, { "text": "last" }] }],
                "tools": [{ "functionDeclarations": [tool] }],
                "toolConfig": { "functionCallingConfig": { "mode": "ANY" } },
            }),
        ),
    ];
    for (path, request) in requests {
        let provider = Provider::new(json!([]));
        provider.model.expect_prompt(Some("another prompt"));
        let answer = provider.ask(path, request).await;
        assert!(answer.contains(r#""name":"x""#), "{path}: {answer}");
        let asked = json!({
            "path": path, "text": "last", "earlier": "before",
            "model": "m", "max_tokens": 9, "tools": ["x"], "tool_choice": "required",
        });
        assert_eq!(events(&provider.journal, "model_aside"), [asked]);
    }
}
