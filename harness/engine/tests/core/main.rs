//! The core's HTTP and OAuth clients against wiremock, a peer that shares no code with the project's own mocks.

mod http;
mod oauth;

use hostcheck_engine::{Client, ConnectionManager, Remote, ServerSpec, Status, Transport};
use serde_json::{Value, json};
use wiremock::matchers::{body_partial_json, method, path};
use wiremock::{Mock, MockBuilder, MockServer, Request, Respond, ResponseTemplate};

const NAME: &str = "docs";

/// Matches one JSON-RPC method, ahead of the answers of [`healthy`].
fn rpc(name: &str) -> MockBuilder {
    Mock::given(path("/mcp")).and(body_partial_json(json!({ "method": name })))
}

fn result(result: Value) -> impl Respond {
    move |request: &Request| {
        let id = request.body_json::<Value>().unwrap()["id"].take();
        ResponseTemplate::new(200)
            .insert_header("mcp-session-id", "session")
            .set_body_json(json!({ "jsonrpc": "2.0", "id": id, "result": result }))
    }
}

/// A server of 2025-11-25 with one tool, whose answers any other mock overrides.
async fn healthy() -> MockServer {
    let server = MockServer::builder().start().await;
    let info = json!({ "name": NAME, "version": "1" });
    let answers = [
        ("initialize", json!({ "protocolVersion": "2025-11-25", "capabilities": { "tools": {} }, "serverInfo": info })),
        ("tools/list", json!({ "tools": [{ "name": "echo", "inputSchema": { "type": "object" } }] })),
        ("tools/call", json!({ "content": [{ "type": "text", "text": "done" }] })),
    ];
    for (name, answer) in answers {
        rpc(name).respond_with(result(answer)).with_priority(10).mount(&server).await;
    }
    Mock::given(method("POST"))
        .and(path("/mcp"))
        .respond_with(ResponseTemplate::new(202))
        .with_priority(11)
        .mount(&server)
        .await;
    server
}

fn remote(server: &MockServer) -> Remote {
    Remote::new(format!("{}/mcp", server.uri()))
}

fn spec(remote: Remote) -> ServerSpec {
    ServerSpec::new(NAME, Transport::Http(remote), Client::new("test", "1"))
}

async fn start(spec: ServerSpec) -> (ConnectionManager, Status) {
    let connections = ConnectionManager::start([spec]);
    connections.settled(None, |_| true).await;
    let status = connections.server(NAME).unwrap().status.clone();
    (connections, status)
}

/// The requests whose path or JSON-RPC method is `what`.
async fn received(server: &MockServer, what: &str) -> Vec<Request> {
    let mut requests = server.received_requests().await.unwrap();
    requests.retain(|request| {
        request.url.path() == what || request.body_json::<Value>().is_ok_and(|body| body["method"] == what)
    });
    requests
}
