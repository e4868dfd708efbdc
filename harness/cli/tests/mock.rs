//! `hostcheck mock`: its journal, and the scripts that it refuses.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Folder, HOSTCHECK, Ran};

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
const WITH_JOURNAL: &str = "mock docs.toml --journal journal.jsonl";

fn folder_with(script: &str) -> Folder {
    let folder = Folder::new();
    folder.write("docs.toml", script);
    folder
}

fn journal(folder: &Folder) -> Vec<Value> {
    folder.read("journal.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn kinds(folder: &Folder) -> Vec<String> {
    journal(folder).iter().flat_map(|event| event.as_object().unwrap().keys().cloned()).collect()
}

/// Returns once the mock has answered a ping.
fn start(mut command: Command) -> Child {
    let mut mock = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    ping(&mut mock);
    mock
}

fn ping(mock: &mut Child) {
    writeln!(mock.stdin.as_mut().unwrap(), "{PING}").unwrap();
    let answer = BufReader::new(mock.stdout.as_mut().unwrap()).lines().next();
    assert!(answer.expect("the mock is alive").unwrap().contains("result"));
}

/// Keeps stdin open meanwhile, so that only the signal can end the mock.
fn stop(mut mock: Child, signal: Signal) {
    let _stdin = mock.stdin.take();
    kill_process(Pid::from_child(&mock), signal).unwrap();
    assert_eq!(mock.wait().unwrap().signal(), Some(signal.as_raw()));
}

fn capped(script: &str, input: &str) -> Ran {
    let folder = folder_with(script);
    folder.write("input", input).hostcheck_after("ulimit -d 524288", "mock docs.toml <input")
}

#[track_caller]
fn assert_refused(scripts: &[(String, &str)]) {
    let is_refused = |(script, problem): &&(String, &str)| {
        let ran = capped(script, "");
        ran.code == 2 && ran.text.contains("docs.toml") && ran.text.contains(problem)
    };
    let accepted: Vec<_> = scripts.iter().filter(|it| !is_refused(it)).map(|it| format!("{:.100}", it.0)).collect();
    assert!(accepted.is_empty(), "{} of {} were not refused: {accepted:#?}", accepted.len(), scripts.len());
}

#[test]
fn the_journal_holds_the_values_of_named_variables_only() {
    let folder = folder_with("");
    for (flags, region) in [("", "<withheld>"), ("--journal-env REGION --journal-env UNSET", "north")] {
        let mut command = folder.command(&format!("{WITH_JOURNAL} {flags}"));
        command.env_clear().env("API_KEY", "canary").env("REGION", "north");
        Ran::of(command, "").exits(0);
        assert!(!folder.read("journal.jsonl").contains("canary"));
        let env = &journal(&folder)[0]["start"]["env"];
        assert_eq!((&env["API_KEY"], &env["REGION"]), (&json!("<withheld>"), &json!(region)));
    }
}

#[test]
fn a_signal_ends_the_mock_after_its_journal_is_written() {
    for (signal, name) in [(Signal::TERM, "TERM"), (Signal::INT, "INT"), (Signal::HUP, "HUP")] {
        // A `HUP` that this test ignores, as under `nohup`, is ignored by the mock too.
        let hangs_up = || Command::new("/bin/sh").args(["-c", "kill -HUP $$"]).status().unwrap().signal().is_some();
        if signal == Signal::HUP && !hangs_up() {
            continue;
        }
        let folder = folder_with("");
        stop(start(folder.command(WITH_JOURNAL)), signal);
        assert_eq!(kinds(&folder), ["start", "received", "sent", "signal", "stop"]);
        assert_eq!(journal(&folder)[3]["signal"]["name"], name);
        assert_eq!(journal(&folder)[4]["stop"]["cause"], "signal");
    }
}

#[test]
fn signals_that_nohup_or_the_script_ignore_do_not_end_the_mock() {
    let folder = folder_with("ignore_signals = ['INT']");
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &format!("trap '' HUP && exec \"$0\" {WITH_JOURNAL}"), HOSTCHECK]).current_dir(folder.path(""));
    let mut mock = start(shell);
    for signal in [Signal::HUP, Signal::INT] {
        kill_process(Pid::from_child(&mock), signal).unwrap();
        ping(&mut mock);
    }
    stop(mock, Signal::TERM);
    let signals: Vec<_> = journal(&folder).iter().filter_map(|event| event["signal"].get("name").cloned()).collect();
    assert_eq!(signals, ["INT", "TERM"]);
}

#[test]
fn a_script_that_expands_past_the_limit_is_refused() {
    let tool = |keys: &str| format!("tools = [{{ name = 't', copies = 5000, {keys} }}]");
    let rule = |actions: &str| format!("[[rule]]\non = '*'\ndo = [{actions}]\n");
    let huge = "'%fill:99999999999%'";
    let scripts = [
        tool("description = '%fill:1000000%'"),
        tool(&format!("description = '{}'", "x".repeat(200_000))),
        tool(&format!("description = '{}'", "%origin%".repeat(1000))),
        tool(&format!("input_schema.enum = [{}]", "0,".repeat(2000))),
        tool(&format!("extra.{} = 1", "k".repeat(200_000))),
        format!("tools = [{{ name = '{}', copies = 5000 }}]", "n".repeat(200_000)),
        format!("tools = [{}]", "{ name = 't', copies = 65535 },".repeat(100)),
        format!("tools = [{}]", "{ name = 't', description = '%fill:60000000%' },".repeat(10)),
        format!("prompts = [{}]", "{ name = 'p', description = '%lines:60000000%' },".repeat(10)),
        rule("{ add_tools = [{ name = 't', copies = 5000, description = '%fill:1000000%' }] }"),
        rule("{ add_tools = [{ name = 't', copies = 65535 }] }").repeat(100),
        rule("{ raw = '%fill:60000000%' }").repeat(10),
        tool("text = '%fill:60000000%'") + "\n" + &rule(&"'reply',".repeat(10)),
        rule("'join', { progress = { count = 4000000000, every_ms = 0 } }"),
        format!("http.headers.x = {huge}"),
        "http.endpoint = '/%session%/%fill:99999999999%'".to_owned(),
        format!("oauth.resource = {huge}"),
        format!("oauth.server_extra.x = {huge}"),
        format!("oauth.callback.x = {huge}"),
    ];
    assert_refused(&scripts.map(|script| (script, "a script is limited to 64 MiB")));
}

#[test]
fn large_scripts_within_the_limit_are_served() {
    let call = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t_5000"}}"#;
    let many = "tools = [{ name = 's', copies = 50000 }, { name = 't', copies = 50000 }]";
    capped(many, call).exits(0).says("docs/t_5000 called");
    let shared_result = format!("tools = [{{ name = 't', copies = 5000, text = '{}' }}]", "x".repeat(200_000));
    capped(&shared_result, call).exits(0).says("xxx");

    let in_pieces = "[[rule]]\non = 'ping'\ndo = [{ split.every = 1 }, { raw = '%fill:20000000%' }]";
    let folder = folder_with(in_pieces);
    folder.write("input", PING);
    // Millions of pieces must not be queued at once. `head` takes the first two.
    let line = "mkfifo out; \"$0\" mock docs.toml <input >out & head -c 2 out; kill $!; wait $!";
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &format!("ulimit -d 524288; {line}"), HOSTCHECK]).current_dir(folder.path(""));
    Ran::of(shell, "").says("xx");
}

#[test]
fn a_mistyped_name_is_refused() {
    let offers = "tools = ['echo']\nprompts = ['greet']\nresources = ['docs://a']\npage_size = 1\noauth = {}";
    let rule = |on: &str, keys: &str| format!("{offers}\n[[rule]]\non = '{on}'\n{keys}");
    let when = |on: &str, condition: &str| rule(on, &format!("{condition}\ndo = ['hang']"));
    let scripted_list = "\n[[rule]]\non = 'tools/list'\ndo = [{ result.tools = [{ name = 'listed' }] }]";
    assert_refused(&[
        (when("tools/call", "tool = 'lsited'") + scripted_list, "no tool `lsited`"),
        (when("tools/call", "params.name = 'ecoh'"), "no tool `ecoh`"),
        (when("prompts/get", "params.name = 'gerte'"), "no prompt `gerte`"),
        (when("resources/read", "params.uri = 'doc://a'"), "no resource `doc://a`"),
        (when("tools/list", "params.cursor = 'page2'"), "no cursor `page2`"),
        (when("POST", "path = '/oauth/tokens'"), "did you mean `/oauth/token`"),
        (when("POST", "path = 'mcp'"), "must begin with `/`"),
        (when("POST", "unless_headers = { 'authorization:' = '*' }"), "name of a header"),
        (rule("*", "do = [{ notify = 'notifications/tool/list_changed' }]"), "`notifications/tools/list_changed`"),
        (rule("*", "do = [{ request = 'root/list' }]"), "did you mean `roots/list`"),
        (rule("*", "do = [{ text = '%fil:1000%' }]"), "unknown token `%fil:1000%`"),
        (rule("*", "do = [{ text = '%fill:1_000%' }]"), "unknown token `%fill:1_000%`"),
        (rule("*", "do = [{ text = '%orgin%/mcp' }]"), "unknown token `%orgin%`"),
        (rule("*", "do = [{ release = 'go' }, { hold = 'og' }]"), "no rule releases the barrier `og`"),
    ]);
    for script in [
        when("tools/call", "tool = 'listed'") + scripted_list,
        when("prompts/get", "params.name = 'greet'"),
        when("tools/list", "params.cursor = 'page-2'"),
        when("resources/read", "params.uri = 'docs://b'") + "\n[[rule]]\non = '*'\ndo = [{ text = 'See docs://b' }]",
        when("POST", "path = '/team/inbox'"),
        rule("*", "do = [{ notify = 'example/weather' }, { text = '50% of a%20b%20file:///%c3%a9 in %PATH%' }]"),
    ] {
        capped(&script, "").exits(0);
    }
}
