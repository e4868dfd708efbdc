use std::time::Duration;

use hostcheck_engine::{CallError, Failure, Json, Output};

use super::*;

fn tool_names(connections: &ConnectionManager) -> Vec<String> {
    connections.server(NAME).unwrap().tools.iter().map(|tool| tool.name.clone()).collect()
}

#[tokio::test]
async fn a_session_carries_its_headers_and_is_deleted() {
    let server = healthy().await;
    let headers = vec![("X-Team".into(), "platform".into()), ("Accept".into(), "text/html".into())];
    let (connections, _) = start(spec(Remote { headers, ..remote(&server) })).await;
    connections.call_tool(NAME, "echo", Json::new()).await.unwrap();
    connections.shutdown().await;

    let call = &received(&server, "tools/call").await[0];
    assert_eq!(call.headers["x-team"], "platform");
    assert_eq!(call.headers["mcp-session-id"], "session");
    assert_eq!(call.headers["accept"], "text/event-stream, application/json");
    assert_eq!(call.body_json::<Value>().unwrap()["params"]["arguments"], json!({}));
    // wiremock answers the optional GET with 404, which must not be taken for an expired session.
    assert_eq!(received(&server, "initialize").await.len(), 1);
    assert!(received(&server, "/mcp").await.iter().any(|request| request.method == "DELETE"));
}

#[tokio::test]
async fn odd_tools_and_a_looping_cursor_leave_a_usable_list() {
    let server = healthy().await;
    let last = json!({ "tools": [{ "name": "no-schema" }, { "description": "no name" }], "nextCursor": "" });
    rpc("tools/list")
        .and(body_partial_json(json!({ "params": { "cursor": "" } })))
        .respond_with(result(last))
        .mount(&server)
        .await;
    let first = json!({ "tools": [{ "name": "first", "inputSchema": {} }], "nextCursor": "" });
    rpc("tools/list").respond_with(result(first)).mount(&server).await;

    let (connections, _) = start(spec(remote(&server))).await;
    assert_eq!(tool_names(&connections), ["first", "no-schema"]);
}

#[tokio::test]
async fn an_unknown_block_costs_only_itself() {
    let server = healthy().await;
    let content = json!([{ "type": "hologram" }, { "type": "text", "text": "kept" }]);
    let answer = json!({ "resultType": "complete", "content": content });
    rpc("tools/call").respond_with(result(answer)).mount(&server).await;

    let (connections, _) = start(spec(remote(&server))).await;
    let output = Output::of_tool(&connections.call_tool(NAME, "echo", Json::new()).await.unwrap());
    assert_eq!(output.to_text(), "[a content block of type hologram could not be read]\nkept");
}

#[tokio::test]
async fn a_refusal_shows_status_and_explanation() {
    let server = healthy().await;
    rpc("initialize").respond_with(ResponseTemplate::new(400).set_body_string("wrong tenant")).mount(&server).await;

    let (_, status) = start(spec(remote(&server))).await;
    assert_eq!(status, Status::Failed(Failure::Http { status: 400, body: "wrong tenant".into() }));
}

#[tokio::test]
async fn a_redirect_to_another_origin_is_not_followed() {
    let (server, other) = (healthy().await, healthy().await);
    let redirect = ResponseTemplate::new(307).insert_header("location", remote(&other).url);
    rpc("initialize").respond_with(redirect).mount(&server).await;

    let (_, status) = start(spec(remote(&server))).await;
    assert!(status.to_string().contains("redirect to another origin"), "{status}");
    assert!(received(&other, "/mcp").await.is_empty());
}

#[tokio::test]
async fn a_refused_probe_falls_back_to_initialize() {
    for refusal in [400, 404, 500, 202] {
        let server = healthy().await;
        rpc("server/discover").respond_with(ResponseTemplate::new(refusal)).expect(1).mount(&server).await;

        let (connections, _) =
            start(ServerSpec { discover: Some(Duration::from_secs(60)), ..spec(remote(&server)) }).await;
        assert_eq!(tool_names(&connections), ["echo"], "after HTTP {refusal}");
    }
}

#[tokio::test]
async fn an_expired_session_is_replaced_and_the_call_retried_once() {
    let server = healthy().await;
    rpc("tools/call").respond_with(ResponseTemplate::new(404)).expect(2).mount(&server).await;

    let (connections, _) = start(spec(remote(&server))).await;
    let outcome = connections.call_tool(NAME, "echo", Json::new()).await;
    assert!(matches!(outcome, Err(CallError::Failed(Failure::Http { status: 404, .. }))), "{outcome:?}");
    assert_eq!(received(&server, "initialize").await.len(), 2);
}

#[tokio::test]
async fn a_call_past_its_budget_is_cancelled_before_the_connection_closes() {
    let server = healthy().await;
    let held = ResponseTemplate::new(202).set_delay(Duration::from_secs(3600));
    rpc("tools/call").respond_with(held).mount(&server).await;
    let (mut spec, limit) = (spec(remote(&server)), Duration::from_millis(20));
    spec.budgets.call = Some(limit);

    let (connections, _) = start(spec).await;
    assert_eq!(connections.call_tool(NAME, "echo", Json::new()).await, Err(Failure::TimedOut(limit).into()));
    connections.shutdown().await;
    assert_eq!(received(&server, "notifications/cancelled").await.len(), 1);
}

#[tokio::test]
async fn the_host_can_interrupt_restart_and_stop_a_server() {
    let server = healthy().await;
    let connections = ConnectionManager::start([spec(remote(&server))]);
    let status = || connections.server(NAME).unwrap().status.clone();
    assert_eq!(status(), Status::Starting);
    connections.interrupt();
    assert_eq!(status(), Status::Interrupted);
    connections.restart(NAME);
    assert_eq!(status(), Status::Reconnecting);
    connections.settled(None, |_| true).await;
    assert_eq!(status(), Status::Connected);
    connections.stop(NAME).await;
    assert_eq!(connections.call_tool(NAME, "echo", Json::new()).await, Err(CallError::NotConnected(Status::Stopped)));
}

#[tokio::test]
async fn a_modern_server_that_missed_the_probe_is_asked_again() {
    let server = healthy().await;
    rpc("server/discover").respond_with(ResponseTemplate::new(503)).up_to_n_times(1).mount(&server).await;
    let discovered = json!({
        "resultType": "complete", "ttlMs": 0, "cacheScope": "private",
        "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {} },
    });
    rpc("server/discover").respond_with(result(discovered)).mount(&server).await;
    let refusal = json!({ "jsonrpc": "2.0", "error": { "code": -32022, "message": "Unsupported protocol version" } });
    rpc("initialize").respond_with(ResponseTemplate::new(400).set_body_json(refusal)).mount(&server).await;

    let (connections, _) = start(ServerSpec { discover: Some(Duration::from_secs(60)), ..spec(remote(&server)) }).await;
    assert_eq!(tool_names(&connections), ["echo"]);
}
