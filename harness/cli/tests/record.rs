//! `hostcheck record`

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::{Folder, HOSTCHECK, Ran, eventually, is_alive};

const SERVER: &str = r#"
page_size = 1
instructions = "Write %percent%id%percent%."
resources = [{ uri = "file:///a%20b%20c", mime_type = "text/plain" }]
prompts = [{ name = "greet", arguments = ["who"] }]

[[tools]]
name = "search"
description = "{{home}} %percent%fill:9%percent% %percent%orign%percent%"
read_only = true
input_schema = { type = "object", properties.q = { default = "%null%", const = "%percent%null%percent%" } }

[[tools]]
name = "bare"
omit = ["description", "input_schema"]

[[rule]]
on = "tools/call"
tool = "bare"
do = [{ error = { code = -32000, message = "5%percent%calls%percent%" } }]
"#;

/// Records `server.toml` over stdio into `out.toml`.
fn record(folder: &Folder, options: &str) -> Ran {
    folder.hostcheck(&format!("record --out out.toml {options} -- {HOSTCHECK} mock server.toml --journal seen.jsonl"))
}

/// What `out.toml` answers to one request.
fn answer(folder: &Folder, method: &str, params: Value) -> Value {
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
    serde_json::from_str(&Ran::of(folder.command("mock out.toml"), &format!("{request}\n")).exits(0).text).unwrap()
}

struct Listening(Child, String);

impl Listening {
    fn start(folder: &Folder) -> Self {
        let mut mock = folder.command("mock server.toml --listen 0").stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(mock.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self(mock, url)
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn the_catalogue_is_served_as_it_was_and_no_tool_is_called() {
    let folder = Folder::new();
    record(folder.write("server.toml", SERVER), "").exits(0).says("tools: 2, resources: 1, prompts: 1");
    assert!(!folder.read("seen.jsonl").contains("tools/call"));
    let tools = &answer(&folder, "tools/list", json!({}))["result"]["tools"];
    assert!(tools[0]["description"].as_str().unwrap().ends_with("{{home}} %fill:9% %orign%"), "{tools}");
    assert_eq!(tools[0]["inputSchema"]["properties"]["q"], json!({ "default": null, "const": "%null%" }));
    assert_eq!(tools[0]["annotations"], json!({ "readOnlyHint": true }));
    assert_eq!(tools[1], json!({ "name": "bare" }));
    assert_eq!(answer(&folder, "resources/list", json!({}))["result"]["resources"][0]["uri"], "file:///a%20b%20c");
}

#[test]
fn each_named_call_gets_its_own_answer() {
    let folder = Folder::new();
    folder.write("server.toml", SERVER);
    record(&folder, "--call search --call serch").exits(2).says("did you mean `search`");
    assert!(!folder.read("seen.jsonl").contains("tools/call"));
    record(&folder, r#"--call search --call search={"q":"%id%","n":null} --call bare"#).exits(0);
    let call = |name, arguments| answer(&folder, "tools/call", json!({ "name": name, "arguments": arguments }));
    let text = |arguments| call("search", arguments)["result"]["content"][0]["text"].clone();
    assert_eq!(text(json!({})), "server/search called with {}");
    assert_eq!(text(json!({ "q": "%id%", "n": null })), r#"server/search called with {"q":"%id%","n":null}"#);
    assert_eq!(call("bare", json!({}))["error"], json!({ "code": -32000, "message": "5%calls%" }));
}

#[test]
fn values_of_the_environment_are_left_out() {
    let folder = Folder::new();
    let echoes = "s3cret%2Fvalue czNjcmV0L3ZhbHVl hunter2pw arg-t0ken hdr-t0ken, unless in Berlin-1";
    let tool = format!("{{ name = 'a', description = '{echoes}', _meta = {{ 's3cret/value' = 987654321 }} }}");
    folder.write("server.toml", format!("tools = [{tool}]"));
    folder.write("server.sh", format!("exec {HOSTCHECK} mock server.toml"));
    let mut command = folder.command("record --out out.toml --public REGION -- sh server.sh --token arg-t0ken");
    command.args(["--header", "Authorization: Bearer hdr-t0ken"]);
    command.envs([("ANY", "s3cret/value"), ("DB", "postgres://me:hunter2pw@db/x"), ("ACCOUNT", "987654321")]);
    command.envs([("PAGER", "less"), ("REGION", "Berlin-1")]);
    Ran::of(command, "").exits(0).says("ACCOUNT, ANY, Authorization, DB, token;");
    let script = folder.read("out.toml");
    assert!(script.contains("REDACTED REDACTED REDACTED REDACTED REDACTED, unless in Berlin-1"), "{script}");
    assert!(!script.contains("s3cret") && !script.contains("987654321"), "{script}");
}

#[test]
fn headers_and_the_query_are_sent_and_left_out() {
    let folder = Folder::new();
    let tools = "tools = [{ name = 'a', description = 'For header-t0ken and query t0ken.' }]";
    let server = Listening::start(folder.write("server.toml", format!("{tools}\noauth.tokens = ['header-t0ken']")));
    let line = format!("record --out out.toml --url {}?key=query%20t0ken", server.1);
    folder.hostcheck(&line).exits(3).never_says("t0ken");
    let mut command = folder.command(&line);
    command.args(["--header", "Authorization: Bearer header-t0ken"]);
    Ran::of(command, "").exits(0).never_says("t0ken");
    assert!(folder.read("out.toml").contains("For REDACTED and REDACTED."));
}

#[test]
fn a_server_of_another_revision_keeps_it() {
    for revision in ["2024-11-05", "2026-07-28"] {
        let folder = Folder::new();
        record(folder.write("server.toml", format!("tools = ['a']\nversions = ['{revision}']")), "--call a").exits(0);
        assert!(folder.read("out.toml").contains(&format!("versions = [\"{revision}\"]")));
    }
}

#[test]
fn a_failure_keeps_the_earlier_recording_and_shows_no_secret() {
    let folder = Folder::new();
    record(folder.write("server.toml", SERVER), "").exits(0);
    let earlier = folder.read("out.toml");
    folder.write("server.sh", "echo \"bad key $KEY\" >&2; sleep 600 & echo $! >pid; wait");
    let mut command = folder.command("record --out out.toml --timeout 1 -- sh server.sh");
    command.env("KEY", "s3cret");
    Ran::of(command, "").exits(3).says("no answer in 1 s").says("bad key REDACTED");
    let child = folder.await_pid("pid");
    eventually("the server's child to end", || (!is_alive(child)).then_some(()));
    let circle = "[[rule]]\non = 'tools/list'\ndo = [{ result = { tools = [], nextCursor = 'again' } }]";
    record(folder.write("server.toml", circle), "").exits(3).says("do not end");
    assert_eq!(folder.read("out.toml"), earlier);
}

#[test]
fn another_file_is_not_replaced() {
    let folder = Folder::new();
    record(folder.write("server.toml", SERVER).write("out.toml", "tools = ['mine']"), "").exits(2).says("another kind");
    assert!(!folder.path("seen.jsonl").exists());
}

#[test]
fn nulls_and_unknown_members_survive_every_transport() {
    let tool = "{ name = 'a', extra = { title = '%null%', custom = 1 }, result = { content = [], odd = 0.7 } }";
    for options in ["", "http.stream = true", "versions = ['2026-07-28']"] {
        let folder = Folder::new();
        let server = Listening::start(folder.write("server.toml", format!("tools = [{tool}]\n{options}")));
        for target in [format!("--url {}", server.1), format!("-- {HOSTCHECK} mock server.toml")] {
            folder.hostcheck(&format!("record --out out.toml --call a {target}")).exits(0);
            let script = folder.read("out.toml");
            for member in ["title = \"%null%\"\n", "custom = 1\n", "odd = 0.7\n"] {
                assert!(script.contains(member), "{target}: {script}");
            }
        }
    }
}
