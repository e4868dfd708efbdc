//! What a verdict may say: triggers, controls, revisions, preconditions, and rules that always hold.

use serde_json::{Value, json};

use crate::support::{ADAPTER, Folder, LISTS_TOOLS, REPOSITORY, own_run};

const PING: &str = r#"'{"jsonrpc":"2.0","id":3,"method":"ping"}'"#;
const TWO_RULES: &str = r#"rules = ["own.listed", "own.other"]"#;

fn only_case(folder: &Folder) -> Value {
    let mut results = folder.results();
    assert_eq!(results.len(), 1);
    results.remove(0)
}

fn pairs(list: &Value, first: &str, second: &str) -> Value {
    list.as_array().into_iter().flatten().map(|item| json!([item[first], item[second]])).collect()
}

fn blamed(folder: &Folder) -> Value {
    pairs(&only_case(folder)["failures"], "rule", "kind")
}

fn untested(folder: &Folder) -> Value {
    pairs(&only_case(folder)["untested"], "rule", "why")
}

/// One step in which `own.listed` holds, and then these lines.
fn with_two_rules(more: &str) -> String {
    let listed = "[[step.expect]]\nrule = 'own.listed'\nmock.docs.listed = true";
    LISTS_TOOLS.replace(r#"rules = ["own.listed"]"#, TWO_RULES).replace("expect.mock.docs.listed = true", listed) + more
}

fn with_rules(folder: &Folder, listed: &str, other: &str) {
    let rules =
        format!("[rule.'own.listed']\nstatement = 'L.'\n{listed}\n[rule.'own.other']\nstatement = 'O.'\n{other}");
    folder.write("own/rules.toml", format!("level = 'practice'\n{rules}"));
}

#[test]
fn a_case_passes_only_if_the_host_met_its_misbehaviour() {
    let folder = Folder::new();
    let with_rule = |rule: &str| LISTS_TOOLS.replace("[server.docs]", &format!("{rule}\n[server.docs]"));
    folder.scenario("listed", with_rule("rule = [{ on = 'ping', do = ['end'] }]"));
    folder.run("").exits(1).says("the rule of the mock `docs` on `ping` never acted");
    assert_eq!(untested(&folder), json!([["own.listed", "not_reached"]]));
    folder.client(&format!("talk {PING}")).run("").exits(0);

    folder.client("talk").scenario("listed", with_rule("rule = [{ on = 'ping', optional = true, do = ['end'] }]"));
    folder.run("").exits(0);
    let asks_for_roots = "rule = [{ on = 'tools/list', do = [{ request.method = 'roots/list' }, 'reply'] }]";
    folder.scenario("listed", with_rule(asks_for_roots)).run("").exits(1).says("the host did not declare roots");
}

#[test]
fn a_given_that_does_not_hold_blames_nobody() {
    let folder = Folder::new();
    let given = "given.event.match.received.message.method = 'ping'";
    folder.scenario("listed", format!("{LISTS_TOOLS}{given}\nexpect.exit = 7")).run("").says("step 1: given.event");
    assert_eq!(folder.outcomes(), ["skip"]);
    folder.client(&format!("talk {PING}")).run("").exits(1);
    assert_eq!(blamed(&folder), json!([["own.listed", "check"]]));

    let of_one_rule = "[[step.expect]]\nrule = 'own.other'\nexit = 7\n\
                       [step.given]\nrule = 'own.other'\nevent.match.received.message.method = 'ping'";
    folder.client("talk").scenario("listed", with_two_rules(of_one_rule)).run("").exits(0);
    assert_eq!(folder.outcomes(), ["pass"]);
    assert_eq!(untested(&folder), json!([["own.other", "not_reached"]]));
}

const NEVER_STARTED: &str = r#"title = "A server that is switched off is not started"
rules = ["own.listed"]
env.OFF = "{{var.off}}"
var.off = "yes"
control.var.off = "no"

[mock.docs]
[server.docs]

[[step]]
turn = {}
expect.stdout.contains = "done"
expect.mock.docs.started = false
"#;

#[test]
fn a_check_of_absence_counts_only_if_its_control_works() {
    let folder = Folder::new();
    folder.scenario("listed", NEVER_STARTED).client("test $OFF = yes || talk; echo done");
    folder.run("--evidence kept").exits(0);
    folder.hostcheck("judge kept").exits(0).says("1 passed");
    folder.client("echo done").run("--evidence kept").exits(1).says("the control failed");
    assert_eq!(folder.outcomes(), ["skip"]);
    folder.hostcheck("judge kept").exits(1).says("the control failed");
    folder.client("talk; echo done").run("").exits(1);
    assert_eq!(folder.outcomes(), ["fail"]);

    folder.scenario("listed", NEVER_STARTED.replace("control.var.off", "control.var.of"));
    folder.run("").exits(2).says("listed.toml:5").says("change nothing");
}

#[test]
fn a_control_ends_once_it_has_shown_what_it_must() {
    let folder = Folder::new();
    folder.write("sh.toml", format!("patience_s = 20\n{ADAPTER}"));
    folder.scenario("listed", NEVER_STARTED).client("test $OFF = yes || { talk; sleep 600; }; echo done");
    folder.run("--evidence kept").exits(0);
    assert!(folder.read("kept/cases/sh/own/listed@@control.1.json").contains(r#""stop":"goal_met""#));
}

#[test]
fn a_rule_binds_only_in_the_revision_that_was_spoken() {
    let folder = Folder::new();
    with_rules(&folder, "", "revisions = ['2025-11-25']");
    let scenario = with_two_rules("[[step.expect]]\nrule = 'own.other'\nexit = 7\n[[step]]\nturn = {}");
    folder.scenario("listed", &scenario).run("").exits(1);
    assert_eq!(blamed(&folder), json!([["own.other", "check"]]));

    let older_server = scenario.replace("[server.docs]", "versions = ['2025-06-18']\n[server.docs]");
    // The client goes on only after the answer, and so agrees to the revision in it.
    let waits = folder.read("client.sh").replace("printf '%s\\n'", "say") + "\n";
    folder.write("client.sh", format!("say() {{ for line; do echo \"$line\"; sleep 0.3; done; }}\n{waits}"));
    folder.scenario("listed", older_server).run("").exits(0);
    let case = only_case(&folder);
    assert_eq!((&case["outcome"], &case["revision"]), (&json!("pass"), &json!("2025-06-18")));
    assert_eq!(pairs(&case["untested"], "why", "held"), json!([["other_revision", false]]));

    with_rules(&folder, "revisions = ['2026-07-28']", "revisions = ['2025-11-52']");
    folder.run("").exits(2).says("`2025-11-52`");
}

#[test]
fn a_rule_that_always_holds_is_checked_in_a_case_that_does_not_cite_it() {
    let folder = Folder::new();
    with_rules(&folder, "", "always.event = { match.received.message.method = 'ping', count = 0 }");
    folder.run("").exits(0);
    folder.client(&format!("talk {PING}")).run("").exits(1);
    assert_eq!(blamed(&folder), json!([["own.other", "always"]]));

    with_rules(&folder, "", "always.event.match.received.message.method = 'ping'");
    folder.run("").exits(2).says("must hold in a case in which nothing happens");
}

#[test]
fn a_crash_blames_the_rules_of_its_own_step() {
    let folder = Folder::new();
    let second = "[[step]]\nturn = {}\nenv.CRASH = '1'\nexpect = { rule = 'own.other', exit = 0 }";
    folder.scenario("listed", with_two_rules(second)).client("talk; test -z \"$CRASH\" || kill -SEGV $$");
    folder.run("").exits(1);
    assert_eq!(blamed(&folder), json!([["own.other", "crash"]]));
}

#[test]
fn a_host_that_cannot_connect_fails_that_and_not_the_rules_behind_it() {
    let folder = Folder::new();
    with_rules(&folder, "level = 'must'", "");
    // The probes are first needed in the middle of the run, and come from a folder here.
    std::os::unix::fs::symlink(REPOSITORY, folder.path("checkout")).unwrap();
    folder.client("true").hostcheck(&format!("--corpus checkout {}", own_run(""))).exits(1);
    assert_eq!(blamed(&folder), json!([["mcp.basics.connects", "precondition"]]));
    assert_eq!(untested(&folder), json!([["own.listed", "not_reached"]]));

    // This one copes with a well-behaved server, so the fault is the case's own.
    folder.client("grep -q docs ~/servers.json || talk").run("").exits(1);
    assert_eq!(blamed(&folder), json!([["own.listed", "check"]]));
}

fn with_a_probe(folder: &Folder) {
    let rules = folder.read("own/rules.toml") + "\n[capability.'own.pings']\nmeaning = 'a host that pings'";
    let probe = LISTS_TOOLS
        .replace(r#"rules = ["own.listed"]"#, "measures = ['own.pings']")
        .replace("mock.docs.listed = true", "event.match.received.message.method = 'ping'");
    folder.write("own/rules.toml", rules).write("own/own/pings.probe.toml", probe);
    folder.scenario("needy", format!("needs = ['own.pings']\n{LISTS_TOOLS}"));
}

#[test]
fn a_capability_is_measured_whatever_the_adapter_declares() {
    let folder = Folder::new();
    with_a_probe(&folder);
    let host = || serde_json::from_str::<Value>(&folder.read("results.json")).unwrap()["hosts"][0].take();
    folder.client(&format!("talk {PING}")).run("--evidence kept").exits(0);
    assert_eq!(folder.outcomes(), ["pass", "pass"]);
    assert_eq!(host()["measured"], json!({ "own.pings": true }));
    folder.hostcheck("judge kept --json again.json").exits(0);
    assert_eq!(folder.read("again.json"), folder.read("results.json"));

    folder.client("talk").run("").exits(0).says("measured to lack");
    assert_eq!(folder.outcomes(), ["pass", "skip"]);
    folder.hostcheck("host probe sh.toml own. --scenarios own").exits(0).says(" no  own.pings");

    folder.write("sh.toml", format!("features = ['own.pings']\n{ADAPTER}"));
    folder.run("").exits(1).says("the adapter declares `own.pings`");
    assert_eq!(host()["declared"], json!(["own.pings"]));
    folder.hostcheck("host probe sh.toml own. --scenarios own").exits(1).says("NO, though declared");
}

#[test]
fn a_capability_has_exactly_one_probe() {
    let folder = Folder::new();
    with_a_probe(&folder);
    let probe = folder.read("own/own/pings.probe.toml");
    folder.write("own/own/twin.probe.toml", &probe).run("").exits(2).says("is measured by both");
    std::fs::remove_file(folder.path("own/own/twin.probe.toml")).unwrap();
    folder.write("own/own/pings.probe.toml", format!("needs = ['own.pings']\n{probe}"));
    folder.run("").exits(2).says("this probe needs itself");
    std::fs::remove_file(folder.path("own/own/pings.probe.toml")).unwrap();
    folder.run("").exits(2).says("no probe measures `own.pings`");
}

#[test]
fn the_half_of_a_case_that_needs_no_listing_is_judged() {
    let folder = Folder::new();
    let listing = "[[step]]\ninventory = {}\nexpect = { rule = 'own.other', stdout.contains = 'docs' }";
    folder.scenario("listed", with_two_rules(listing)).run("").exits(0);
    let case = only_case(&folder);
    assert_eq!(case["outcome"], "pass");
    assert_eq!(pairs(&case["untested"], "rule", "adapter_keys"), json!([["own.other", ["command.inventory"]]]));
    folder.client("true").run("").exits(1);
    assert_eq!(blamed(&folder), json!([["own.listed", "check"]]));
}

#[test]
fn an_adapter_that_declares_nothing_gets_the_same_verdict_on_every_must_and_should() {
    let folder = Folder::new();
    folder.write("modest.toml", "extends = 'engine-claude'\nfeatures = []\ngoldens_required = false");
    let verdicts = |host: &str| {
        folder.hostcheck(&format!("run portable/ --host {host} --json results.json")).exits(0);
        let results: Value = serde_json::from_str(&folder.read("results.json")).unwrap();
        let rules = results["rules"].as_array().unwrap();
        let is_normative =
            |id: &Value| rules.iter().any(|it| it["id"] == *id && (it["level"] == "must" || it["level"] == "should"));
        let cases =
            folder.results().into_iter().filter(|case| case["rules"].as_array().unwrap().iter().any(is_normative));
        Vec::from_iter(
            cases.map(|case| json!([case["scenario"], case["outcome"], case["untested"].as_array().map(Vec::len)])),
        )
    };
    let declaring = verdicts("engine-claude");
    assert!(declaring.iter().filter(|case| case[1] == "pass").count() > 100);
    assert_eq!(verdicts("modest.toml"), declaring);
}

#[test]
fn a_bundled_scenario_needs_its_controls_one_rule_a_table_and_no_promise_for_a_must() {
    let folder = Folder::new();
    let refuses = |scenario: &str, cause: &str| {
        let rules = "level = 'must'\nfeature.'own.promised' = 'it'\n[rule]\n'own.listed'.statement = 'L.'\n'own.other'.statement = 'O.'";
        folder.write("scenarios/rules.toml", rules).write("scenarios/one.toml", scenario);
        folder.hostcheck("list one --scenarios scenarios").exits(0);
        folder.hostcheck("--corpus . list").exits(2).says(cause);
    };
    refuses(&format!("{LISTS_TOOLS}expect.mock.docs.called = []"), "`docs` is not called needs a `[control]`");
    refuses(&with_two_rules("[[step.expect]]\nexit = 0"), "this table must name its `rule`");
    refuses(&with_two_rules(""), "no table checks `own.other`");
    refuses(&format!("needs = ['own.promised']\n{LISTS_TOOLS}"), "may need only capabilities");
}

#[test]
fn a_response_is_malformed_in_the_revision_that_has_none() {
    let folder = Folder::new();
    folder.scenario("listed", LISTS_TOOLS.replace("[server.docs]", "versions = ['2026-07-28']\n[server.docs]"));
    let meta = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} });
    let list = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": { "_meta": meta } });
    let sends = |more: &str| format!("printf '%s\\n' '{list}' {more} | \"$HOSTCHECK_SANDBOX/mocks/docs\"");
    folder.client(&sends("")).run("").exits(0);
    folder.client(&sends(r#"'{"jsonrpc":"2.0","id":7,"result":{}}'"#)).run("").exits(1);
    assert_eq!(blamed(&folder), json!([["mcp.rpc.well-formed", "always"]]));
}
