//! The mocks, driven over real sockets. The stdio transport needs the binary, and is tested with it.

mod model;
mod modern;
mod network;
mod oauth;
mod script;
mod streamable;
mod streams;
mod tasks;
mod utilities;

use hostcheck_mocks::{Entry, Journal, Listener, Mock};
use reqwest::{Client, RequestBuilder, Response};
use serde_json::{Value, json};

struct Served {
    mock: Mock,
    journal: Journal,
    origin: String,
}

fn serve(script: &str) -> Served {
    serve_in(Journal::new(), "docs", script)
}

fn serve_in(journal: Journal, name: &str, script: &str) -> Served {
    let mock = Mock::new(name, toml::from_str(script).unwrap(), journal.clone());
    let listener = Listener::bind().unwrap();
    let origin = format!("http://127.0.0.1:{}", listener.port());
    mock.serve_http(listener, None);
    Served { mock, journal, origin }
}

fn client() -> Client {
    #[allow(deprecated, reason = "ring is the provider that the workspace builds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none()).build().unwrap()
}

/// The fields of each event of one kind. Every journal that a test reads must also survive a trip through JSON.
fn events(journal: &Journal, kind: &str) -> Vec<Value> {
    let stored = serde_json::to_string(&journal.entries()).unwrap();
    let restored: Vec<Entry> = serde_json::from_str(&stored).unwrap();
    assert_eq!(serde_json::to_string(&restored).unwrap(), stored);
    journal.entries().iter().filter_map(|entry| json!(entry.event).get(kind).cloned()).collect()
}

fn field(journal: &Journal, kind: &str, name: &str) -> Value {
    events(journal, kind).iter().map(|event| event[name].clone()).collect()
}

fn request(id: u32, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

fn initialize(version: &str) -> Value {
    let client = json!({ "name": "test", "version": "1" });
    request(
        0,
        "initialize",
        json!({ "protocolVersion": version, "capabilities": { "roots": {} }, "clientInfo": client }),
    )
}

fn call(id: u32, tool: &str) -> Value {
    request(id, "tools/call", json!({ "name": tool, "arguments": {} }))
}

impl Served {
    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    fn post(&self, message: &Value) -> RequestBuilder {
        client().post(self.url("/mcp")).header("accept", "application/json, text/event-stream").json(message)
    }

    async fn session(&self, version: &str) -> Session<'_> {
        let response = self.post(&initialize(version)).send().await.unwrap();
        Session { served: self, id: response.headers()["mcp-session-id"].to_str().unwrap().to_owned() }
    }
}

struct Session<'a> {
    served: &'a Served,
    id: String,
}

impl Session<'_> {
    fn post(&self, message: &Value) -> RequestBuilder {
        self.served.post(message).header("mcp-session-id", &self.id)
    }

    fn get(&self) -> RequestBuilder {
        client().get(self.served.url("/mcp")).header("mcp-session-id", &self.id)
    }

    async fn ask(&self, message: &Value) -> Value {
        json_of(self.post(message)).await
    }
}

async fn json_of(request: RequestBuilder) -> Value {
    request.send().await.unwrap().json().await.unwrap()
}

async fn status_of(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

/// Reads an event stream whose lines end in LF.
struct Events(Response, String);

impl Events {
    async fn open(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self(response, String::new())
    }

    /// One field of the next event, or `None` at the end of the stream.
    async fn field(&mut self, name: &str) -> Option<String> {
        while !self.1.contains("\n\n") {
            self.1 += str::from_utf8(&self.0.chunk().await.unwrap()?).unwrap();
        }
        let event: String = self.1.drain(..self.1.find("\n\n").unwrap() + 2).collect();
        Some(event.lines().find_map(|line| line.strip_prefix(&format!("{name}: "))).unwrap().to_owned())
    }

    async fn message(&mut self) -> Value {
        serde_json::from_str(&self.field("data").await.unwrap()).unwrap()
    }
}
