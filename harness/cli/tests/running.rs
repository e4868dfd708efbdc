//! `run`, `list` and `rules`: selection, results and exit codes.

use std::process::Stdio;

use crate::support::{ADAPTER, Folder, HOSTCHECK, LISTS_TOOLS, Ran, own_run};

#[test]
fn a_pass_is_recorded_as_the_contract_says() {
    let folder = Folder::new();
    folder.run("").exits(0).never_says("\u{1b}");
    let file: serde_json::Value = serde_json::from_str(&folder.read("results.json")).unwrap();
    assert_eq!(file["format"], 1);
    assert_eq!(file["hosts"], serde_json::json!([{ "name": "sh", "version": "1.0.0" }]));
    let result = &file["results"][0];
    assert_eq!((&result["host"], &result["scenario"]), (&"sh".into(), &"own/listed".into()));
    assert_eq!((&result["outcome"], &result["baselined"]), (&"pass".into(), &false.into()));
    assert_eq!((&result["rules"][0], &result["failures"]), (&"own.listed".into(), &serde_json::json!([])));
    assert!(result["duration_ms"].is_u64());
    assert_eq!(folder.sandboxes(), 0);
}

#[test]
fn a_failure_shows_rule_line_evidence_and_a_command_that_reruns_it() {
    let folder = Folder::new();
    folder.scenario("listed", format!("{LISTS_TOOLS}expect.mock.docs.called = ['echo']\n"));
    let ran = folder.run("").exits(1).says("own.listed").says("own/own/listed.toml:12");
    let ran = ran.says("expected: [\"echo\"]").says("seen: []").says("tools/list");
    let rerun = ran.text.split("rerun: hostcheck ").nth(1).unwrap().lines().next().unwrap();
    folder.hostcheck(rerun).exits(1).says("expected: [\"echo\"]");
}

#[test]
fn a_check_that_names_its_rule_blames_no_other() {
    let folder = Folder::new();
    let both = LISTS_TOOLS.replace("\"own.listed\"", "'own.listed', 'own.other'") + "expect.exit = 7\n";
    let blamed = || -> Vec<_> {
        folder.results()[0]["failures"].as_array().unwrap().iter().map(|it| it["rule"].clone()).collect()
    };
    folder.scenario("listed", &both).run("").exits(1);
    assert_eq!(blamed(), ["own.listed", "own.other"]);
    folder.scenario("listed", both + "expect.rule = 'own.other'").run("").exits(1);
    assert_eq!(blamed(), ["own.other"]);
}

#[test]
fn each_kind_of_check_holds_one_way_and_fails_the_other() {
    let folder = Folder::new();
    folder.client("talk; echo '{\"a\":1}'; echo warned >&2; echo '{\"b\":2}' >out.json; chmod 600 out.json; exit 4");
    let checks = [
        ("exit = 4", "exit = 0"),
        ("ms.max = 600000", "ms.min = 600000"),
        ("output.in_order = ['a', 'warned']", "output.lacks = 'warned'"),
        ("stderr = \"warned\\n\"", "stdout.contains = 'warned'"),
        ("json = { a = 1 }", "json = { a = 2 }"),
        ("no_json = { a = 2 }", "no_json = { a = 1 }"),
        ("mock.docs.starts = 1", "mock.docs.started = false"),
        ("mock.docs.running = 0", "mock.docs.running = 1"),
        ("mock.docs.args = []", "mock.docs.args = ['']"),
        ("mock.docs.cwd = '{{project}}'", "mock.docs.cwd = '{{home}}'"),
        ("mock.docs.env.HOME = '{{home}}'", "mock.docs.env.HOME = false"),
        ("mock.docs.arguments = []", "mock.docs.headers.authorization = false"),
        ("file = { path = 'out.json', json.b = 2, mode = 0o600 }", "file = { path = 'out.json', mode = 0o644 }"),
        ("file = { path = 'out.json', changed = true }", "file = { path = '{{scope.user}}', changed = true }"),
        ("file = { path = 'none', exists = false }", "file = { path = 'none', text.lacks = 'x' }"),
        ("not_on_disk = 'canary'", "not_on_disk = '\"b\":2'"),
        ("event = { match.received = {}, count = 3 }", "event = { match.received = {}, count = 2 }"),
        ("event = { match.eof = {}, after.match.start = {} }", "event = { match.start = {}, after.match.eof = {} }"),
        ("event = { match.start = {}, before.match.eof = {} }", "event = { match.eof = {}, before.match.start = {} }"),
        (
            "event = { match.start = {}, all.start.args = [] }",
            "event = { match.received = {}, all.received.message.id = 1 }",
        ),
        (
            "event = { match = { start = {}, eof = {} }, sequence = [{ start = {} }, { eof = {} }] }",
            "event = { match = { start = {}, eof = {} }, sequence = [{ eof = {} }, { start = {} }] }",
        ),
        ("any = [{ exit = 0 }, { exit = 4 }]", "any = [{ exit = 0 }, { exit = 1 }]"),
    ];
    for (index, (holds, fails)) in checks.iter().enumerate() {
        folder.scenario(&format!("pass-{index}"), format!("{LISTS_TOOLS}expect.{holds}"));
        folder.scenario(&format!("fail-{index}"), format!("{LISTS_TOOLS}expect.{fails}"));
    }
    folder.run("").exits(1);
    assert_eq!(folder.results().len(), checks.len() * 2 + 1);
    for result in folder.results() {
        let expected = if result["scenario"].as_str().unwrap().starts_with("own/fail") { "fail" } else { "pass" };
        assert_eq!(result["outcome"], expected, "{}: {}", result["scenario"], result["failures"]);
    }
}

#[test]
fn a_malformed_message_fails_whatever_the_scenario_checks() {
    let folder = Folder::new();
    folder.client(r#"talk '{"id":3,"method":"ping"}'"#).run("").exits(1).says("mcp.rpc.well-formed");
}

#[test]
fn files_arrive_byte_for_byte() {
    let folder = Folder::new();
    let files = "[[file]]\npath = 'a b/é'\ntext = \"\\uFEFFx\\r\\n\"\nmode = 0o640\n[[file]]\npath = 'raw'\nhex = 'ff 00'\n\
                 [[file]]\npath = 'link'\nsymlink = 'raw'\n";
    folder.scenario("listed", format!("{LISTS_TOOLS}expect.stdout = \" ef bb bf 78 0d 0a ff 00\\n640\\n\"\n{files}"));
    folder.client("talk; cat 'a b/é' link | od -An -tx1; stat -c %a 'a b/é'").run("").exits(0);
}

#[test]
fn a_session_on_a_terminal_stays_open_across_steps() {
    let folder = Folder::new();
    folder.write("sh.toml", format!("{ADAPTER}[session]\nready = 'ready> '\n"));
    folder.client(
        "talk; test -t 0 && echo \"id=$$\"; while printf 'ready> ' && read -r name; do cat \"$name\"; done; exit 5",
    );
    let steps = r#"open = {}
terminal = true
capture.id.output = 'id=(\d+)'
expect.mock.docs.listed = true
[[step]]
write = { path = "note", text = "for {{captured.id}}\n" }
[[step]]
type = "note"
expect.output = "note\nfor {{captured.id}}\nready> "
[[step]]
close = {}
expect.exit = 5"#;
    folder.scenario("listed", format!("{}{steps}", LISTS_TOOLS.split("turn").next().unwrap())).run("").exits(0);
    assert_eq!(folder.outcomes(), ["pass"]);
}

#[test]
fn system_files_appear_in_a_private_etc_or_the_case_is_skipped() {
    let folder = Folder::new();
    let file = "[[file]]\npath = '{{system}}/etc/hostcheck-test/policy'\ntext = 'managed'\n";
    folder.scenario("listed", format!("{LISTS_TOOLS}expect.stdout = 'managed'\n{file}"));
    folder.client("test -s /etc/passwd && talk; cat /etc/hostcheck-test/policy");
    let ran = folder.run("");
    let isolated = !folder.read("results.json").contains("not_isolated");
    ran.exits(if isolated { 0 } else { 1 });
    assert_eq!(folder.outcomes(), [if isolated { "pass" } else { "skip" }]);
    assert!(!std::path::Path::new("/etc/hostcheck-test").exists());
}

#[test]
fn the_host_has_only_loopback_or_the_run_says_otherwise() {
    let folder = Folder::new();
    folder.scenario("listed", format!("{LISTS_TOOLS}expect.stdout = \"lo\\n\""));
    let ran = folder.client("talk; cut -sd: -f1 /proc/net/dev | tr -d ' ' | grep -E '^(lo|e|w)'").run("");
    if !ran.text.contains("hosts can reach the network") {
        ran.exits(0);
    }
}

#[test]
fn sign_ins_on_a_fixed_port_do_not_meet() {
    let folder = Folder::new();
    folder.write("sh.toml", format!("{ADAPTER}[command.login]\nargs = ['login']")).write("echo.toml", "tools = []");
    folder.scenario("listed", LISTS_TOOLS.replace("turn = {}", "login = 'docs'"));
    let listen = format!("'{HOSTCHECK}' mock \"$here/echo.toml\" --listen 19877 >url &");
    folder.client(&format!("{listen} until test -s url; do kill -0 $! || exit; sleep 0.1; done; sleep 0.5; talk"));
    let line = own_run("--repeat 3 --jobs 3");
    folder.hostcheck(&line).exits(0);

    // A limit of this user namespace alone, which makes the system refuse private networks.
    let refuse = "echo 0 >/proc/sys/user/max_net_namespaces";
    let without = format!("if unshare -Ur true; then exec unshare -Ur sh -c '{refuse}; \"$0\" {line}' \"$0\"; fi");
    folder.hostcheck_after(&without, &line).exits(0).says("hosts can reach the network");
}

#[test]
fn what_the_host_or_system_lacks_is_a_skip_with_its_reason() {
    let folder = Folder::new();
    let rules = "\n[rule.'own.new']\nstatement = 'New.'\nsince = '1.0.10'\n[feature]\n'own.cloud' = 'a cloud'";
    folder.write("own/rules.toml", folder.read("own/rules.toml") + rules);
    folder.write("sh.toml", ADAPTER.replace("1.0.0", "1.0.9"));
    for (text, reason) in [
        (format!("os = 'windows'\n{LISTS_TOOLS}"), "needs windows"),
        (format!("needs = ['own.cloud']\n{LISTS_TOOLS}"), "needs a cloud"),
        (LISTS_TOOLS.replace("own.listed", "own.new"), "since version 1.0.10"),
        (LISTS_TOOLS.replace("[server.docs]", "[server.docs]\ntransport = 'ws'"), "no `server.ws`"),
        (LISTS_TOOLS.replace("[server.docs]", "[server.docs]\ncwd = 'x'"), "no `setting.cwd`"),
        (LISTS_TOOLS.replace("[server.docs]", "[server.docs]\nargs = ['x']"), "does not pass `args`"),
        (format!("{LISTS_TOOLS}expect.model.requests = 1"), "scripted model"),
    ] {
        folder.scenario("listed", text).run("").exits(1).says("no case was judged");
        let result = &folder.results()[0];
        assert_eq!(result["outcome"], "skip");
        assert!(result["reason"].as_str().unwrap().contains(reason), "{result}");
    }
}

#[test]
fn filters_rules_speed_and_repeats_select_cases() {
    let folder = Folder::new();
    folder.scenario("other", LISTS_TOOLS.replace("own.listed", "own.other") + "[each]\nn = [1, 2]");
    folder.scenario("slow", format!("waits_s = 21\n{LISTS_TOOLS}"));
    let ids = |line: &str| -> Vec<_> {
        folder.hostcheck(&format!("run --scenarios own --host sh.toml --json results.json {line}")).exits(0);
        folder.results().iter().map(|result| result["scenario"].clone()).collect()
    };
    assert_eq!(ids("own/"), ["own/listed", "own/other@1", "own/other@2"]);
    assert_eq!(ids("own/*@2 own/l"), ["own/listed", "own/other@2"]);
    assert_eq!(ids("own/ --rule own.listed --slow"), ["own/listed", "own/slow"]);
    assert_eq!(ids("own/listed --repeat 2"), ["own/listed", "own/listed"]);
    assert_eq!(
        [ids("own/ --shard 1/2"), ids("own/ --shard 2/2")].concat(),
        ["own/listed", "own/other@2", "own/other@1"]
    );
    folder.hostcheck("list own/o --scenarios own").exits(0).says("own/other@2").never_says("own/listed");
    folder.hostcheck("rules own. --scenarios own").exits(0).says("2 cases").says("2 rules, 0 without a scenario");
    folder.hostcheck("run own/slow --scenarios own --host sh.toml").exits(2).says("need --slow");
}

#[test]
fn mistyped_names_get_a_suggestion() {
    let folder = Folder::new();
    folder.hostcheck("run --host engine-mues").exits(2).says("did you mean `engine-muse`");
    folder.hostcheck("run --rule mcp.tools.paginaton").exits(2).says("did you mean `mcp.tools.pagination`");
    folder.hostcheck("run portable/tool/").exits(2).says("did you mean `portable/tools/`");
    folder.hostcheck("run muse/ --host engine-claude").exits(2).says("another dialect");
    folder.hostcheck("run --shard 3/2").exits(2);
}

#[test]
fn a_real_host_is_never_taken_from_the_path() {
    let folder = Folder::new();
    std::os::unix::fs::symlink("/bin/true", folder.path("claude")).unwrap();
    let mut command = folder.command("run --host claude-code");
    command.env("PATH", folder.path(""));
    Ran::of(command, "").exits(2).says("--bin");
}

#[test]
fn the_engine_refuses_to_run_outside_a_sandbox() {
    let folder = Folder::new();
    for line in ["engine muse exec --provider echo hello", "engine claude mcp list"] {
        let mut command = folder.command(line);
        command.env("HOME", folder.path("own")).env("HOSTCHECK_SANDBOX", folder.path("tmp"));
        Ran::of(command, "").exits(2).says("HOSTCHECK_SANDBOX");
    }
}

#[test]
fn a_closed_pipe_costs_neither_the_results_nor_the_exit_code() {
    let folder = Folder::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = folder.command(&own_run("")).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
    assert_eq!(folder.outcomes(), ["pass"]);
}

#[test]
fn a_kept_sandbox_is_named_and_a_shell_opens_in_one() {
    let folder = Folder::new();
    folder.run("--keep").exits(0).says("kept ");
    assert!(std::path::Path::new(folder.results()[0]["kept"].as_str().unwrap()).join("home/servers.json").exists());
    let shell = folder.command("shell own/listed --scenarios own --host sh.toml");
    let typed = "echo '{\"jsonrpc\":\"2.0\",\"id\":7,\"method\":\"ping\"}' | ../mocks/docs\n";
    Ran::of(shell, typed).exits(0).says("client.sh connect").says("\"id\":7");
    assert_eq!(folder.sandboxes(), 1);
}

#[test]
fn a_mock_serves_stdio_by_itself() {
    let folder = Folder::new();
    folder.write("echo.toml", "tools = [\"echo\"]");
    let request = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/list\"}\n";
    Ran::of(folder.command("mock echo.toml --journal seen.jsonl"), request).exits(0).says("\"name\":\"echo\"");
    assert!(folder.read("seen.jsonl").contains("\"received\""));
    folder.write("echo.toml", "\ntool = []").hostcheck("mock echo.toml").exits(2).says("echo.toml:2:1");
}
