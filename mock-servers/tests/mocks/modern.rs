//! Revision 2026-07-28.

use crate::*;

const MODERN: &str = "2026-07-28";

fn post(served: &Served, version: &str, method: &str, mut params: Value) -> RequestBuilder {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientCapabilities": { "roots": {} },
    });
    let name = params["name"].as_str().unwrap_or("none").to_owned();
    let post = served.post(&request(1, method, params));
    post.header("mcp-protocol-version", version).header("mcp-method", method).header("mcp-name", name)
}

async fn error_of(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json::<Value>().await.unwrap()["error"]["code"].take())
}

#[tokio::test]
async fn requests_are_checked_one_by_one() {
    let served = serve(
        "versions = ['2026-07-28']
        tools = [{ name = 'a', input_schema = { properties.p = { type = 'string', x-mcp-header = 'P' } } }]",
    );
    let found = &json_of(post(&served, MODERN, "server/discover", json!({}))).await["result"];
    assert_eq!(
        json!([found["supportedVersions"], found["resultType"], found["ttlMs"]]),
        json!([[MODERN], "complete", 0])
    );
    assert_eq!(error_of(post(&served, "2099-01-01", "tools/list", json!({}))).await, (400, json!(-32022)));
    assert_eq!(error_of(served.post(&initialize("2025-11-25"))).await, (400, json!(-32022)));
    assert_eq!(error_of(served.post(&call(1, "a"))).await, (400, json!(-32602)));
    assert_eq!(error_of(post(&served, MODERN, "ping", json!({}))).await, (404, json!(-32601)));
    assert_eq!(status_of(client().get(served.url("/mcp"))).await, 405);

    let with_argument = || post(&served, MODERN, "tools/call", json!({ "name": "a", "arguments": { "p": " x" } }));
    assert_eq!(error_of(with_argument()).await, (400, json!(-32020)));
    assert_eq!(error_of(with_argument().header("mcp-param-p", "=?base64?IHg=?=")).await, (200, Value::Null));
}

#[tokio::test]
async fn one_script_asks_for_input_and_notifies_in_the_modern_way() {
    let served = serve(
        "versions = ['2025-11-25', '2026-07-28']
        tools = ['a']
        rule = [{ on = 'tools/call', do = [{ request = 'roots/list' }, { notify = 'notifications/tools/list_changed' }] }]",
    );
    let filter = json!({ "notifications": { "toolsListChanged": true } });
    let mut listening = Events::open(post(&served, MODERN, "subscriptions/listen", filter)).await;
    assert_eq!(listening.message().await["method"], "notifications/subscriptions/acknowledged");

    let first = Events::open(post(&served, MODERN, "tools/call", json!({ "name": "a" }))).await.message().await;
    assert_eq!(first["result"]["inputRequests"], json!({ "input": { "method": "roots/list" } }));
    let retry = json!({ "name": "a", "requestState": first["result"]["requestState"] });
    let second = Events::open(post(&served, MODERN, "tools/call", retry)).await.message().await;
    assert_eq!(second["result"]["resultType"], "complete");
    assert_eq!(listening.message().await["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"], 1);

    let legacy = served.session("2025-11-25").await.ask(&request(1, "tools/list", json!({}))).await;
    assert_eq!(legacy["result"].get("resultType"), None);
}

#[tokio::test]
async fn a_response_is_malformed_only_where_there_was_no_handshake() {
    let served = serve("versions = ['2025-11-25', '2026-07-28']");
    let response = json!({ "jsonrpc": "2.0", "id": "stray", "result": {} });
    status_of(served.session("2025-11-25").await.post(&response)).await;
    assert_eq!(field(&served.journal, "malformed", "problem"), json!([]));
    status_of(post(&served, MODERN, "tools/list", json!({}))).await;
    status_of(served.post(&response).header("mcp-protocol-version", MODERN)).await;
    assert_eq!(field(&served.journal, "malformed", "problem"), json!(["since 2026-07-28 a host sends no responses"]));
}

#[tokio::test]
async fn a_required_task_needs_the_extension() {
    let served = serve(
        "versions = ['2026-07-28']\ntools = [{ name = 'a', task = {} }, { name = 'b', task.support = 'optional' }]",
    );
    assert_eq!(error_of(post(&served, MODERN, "tools/call", json!({ "name": "a" }))).await, (400, json!(-32021)));
    assert_eq!(error_of(post(&served, MODERN, "tools/call", json!({ "name": "b" }))).await, (200, Value::Null));
}

#[tokio::test]
async fn hints_icons_and_templates_are_served() {
    let served = serve(
        "versions = ['2026-07-28']
        tools = ['a']
        icons = ['data:,x']
        cache = { ttl_ms = 5, scope = 'public' }
        resource_templates = ['docs://{book}/page/{number}.md']",
    );
    let list = &json_of(post(&served, MODERN, "tools/list", json!({}))).await["result"];
    assert_eq!(json!([list["ttlMs"], list["cacheScope"]]), json!([5, "public"]));
    assert_eq!(list["tools"][0]["icons"], json!([{ "src": "data:,x" }]));
    let read = |uri: &str| post(&served, MODERN, "resources/read", json!({ "name": uri, "uri": uri }));
    assert_eq!(error_of(read("docs://guide/page/1.md")).await, (200, Value::Null));
    assert_eq!(error_of(read("docs://guide/page/1.txt")).await, (200, json!(-32602)));
}
