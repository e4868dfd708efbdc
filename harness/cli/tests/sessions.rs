//! Screens and ACP sessions: the bundled scenarios on a small interactive client, and the steps that drive a terminal.

use std::collections::BTreeSet;

use crate::support::{Folder, LISTS_TOOLS};

/// The rules that each host is blamed for, and how many cases it passed.
fn run_on(folder: &Folder, host: &str, filters: &str) -> (BTreeSet<String>, usize) {
    let ran = folder.hostcheck(&format!("run {filters} --host {host}.toml --json results.json"));
    assert!(matches!(ran.code, 0 | 1), "{}", ran.text);
    let results = folder.results();
    let failures = results.iter().flat_map(|case| case["failures"].as_array().into_iter().flatten());
    let blamed = failures.map(|failure| failure["rule"].as_str().unwrap().to_owned()).collect();
    (blamed, results.iter().filter(|case| case["outcome"] == "pass").count())
}

fn with_keys(keys: &str) -> Folder {
    let folder = Folder::with_clients();
    folder.write("changed.toml", format!("extends = 'interactive.toml'\n{keys}"));
    folder
}

#[test]
fn a_correct_interactive_client_passes_on_its_screen_and_over_acp() {
    let (blamed, passed) = run_on(&Folder::with_clients(), "interactive", "portable/screen/ portable/session/");
    assert_eq!((blamed, passed), (BTreeSet::new(), 21));
}

#[test]
fn each_planted_fault_is_blamed_on_its_own_rule() {
    let faults = [
        ("all-look-connected", "screen/server-states", "mcp.screen.server-list"),
        ("signed-out-as-failed", "screen/signed-out", "mcp.screen.signed-out"),
        ("starts-before-trust", "screen/trust", "mcp.screen.trust"),
        ("ignores-distrust", "screen/distrust", "mcp.screen.trust"),
        ("never-reconnects", "screen/reconnect", "mcp.screen.reconnect"),
        ("passes-escapes", "screen/escapes", "mcp.screen.escapes"),
        ("passes-escapes", "screen/escapes-in-form", "mcp.screen.escapes"),
        ("drops-arguments", "screen/prompt", "mcp.prompts.used"),
        ("trusts-read-only", "screen/read-only-asks", "mcp.approval.read-only-hint"),
        ("declines-unseen", "screen/form", "mcp.elicitation.form-answer"),
        ("hides-the-asker", "screen/form", "mcp.elicitation.names-server"),
        ("accepts-when-declined", "screen/form-declined", "mcp.elicitation.can-decline"),
        ("stops-silently", "screen/ctrl-c", "mcp.session.interrupt"),
        ("stops-silently", "session/interrupt", "mcp.session.interrupt"),
        ("loses-tools-at-stop", "screen/interrupt", "mcp.session.survives-interrupt"),
        ("ignores-denial", "screen/approval", "mcp.approval.person-decides"),
        ("once-is-always", "session/approval", "mcp.approval.once"),
        ("forgets", "screen/approval-remembered", "mcp.approval.remembered"),
        ("remembers-by-tool-name", "session/approval-remembered", "mcp.approval.remembered"),
        ("drops-given-values", "session/given-servers@http", "mcp.session.given-servers"),
    ];
    // These runs mostly wait.
    std::thread::scope(|scope| {
        for some in faults.chunks(4) {
            scope.spawn(move || {
                for (fault, case, rule) in some {
                    let folder = with_keys(&format!("env.SESSION_FAULT = '{fault}'"));
                    let (blamed, _) = run_on(&folder, "changed", &format!("portable/{case} --exact"));
                    assert_eq!(Vec::from_iter(&blamed), [rule], "{fault} in {case}");
                }
            });
        }
    });
}

#[test]
fn a_golden_holds_the_server_list_alone_and_is_the_same_each_time() {
    let folder = Folder::with_clients();
    let run = "run portable/screen/server-list --host interactive.toml --golden golden";
    folder.hostcheck(run).exits(0);
    folder.hostcheck("accept --golden golden").exits(0);
    let golden = folder.read("golden/interactive/portable/screen/server-list.snap");
    let list = "-- screen\nServers\ngood: connected\nfaulty: failed\nprivate: needs sign-in\nend of servers\n-- end";
    assert!(golden.contains(list), "{golden}");
    folder.hostcheck(&format!("{run} --repeat 3")).exits(0);
}

#[test]
fn a_key_that_does_not_get_through_is_named_beside_the_screen() {
    let folder = with_keys("screen.settle_ms = 30\nscreen.inventory = ['/mcp', { shows = 'MCP panel' }]");
    let ran = folder.hostcheck("run portable/screen/signed-out --host changed.toml").exits(1);
    ran.says("did not come to show /MCP panel/, which `screen.inventory` waits for").says("| private: needs sign-in");
}

#[test]
fn a_server_list_that_the_adapter_does_not_find_is_no_pass() {
    let ran =
        with_keys("screen.server_list = 'MCP panel'").hostcheck("run portable/screen/server-list --host changed.toml");
    ran.exits(1).says("nothing that `server_list` matches").says("| good: connected");
}

#[test]
fn a_screen_that_never_settles_names_the_row_that_moves() {
    let folder = with_keys("patience_s = 8\nremove = ['screen.busy']\nscreen.interrupt.press = 'Down'");
    let ran = folder.hostcheck("run portable/screen/interrupt --host changed.toml").exits(1);
    ran.says(" working\" keeps changing, and `ignore` does not match");
}

#[test]
fn an_acp_session_that_is_refused_fails_with_the_hosts_words() {
    let folder = with_keys("env.SESSION_FAULT = 'wants-sign-in'");
    let ran = folder.hostcheck("run portable/session/approval --exact --host changed.toml").exits(1);
    ran.says("the host refused `session/new`").says("Authentication required");
}

#[test]
fn an_acp_host_that_ignores_its_config_is_not_blamed_and_can_be_given_its_servers() {
    let keys = "env.SESSION_FAULT = 'only-given-servers'";
    let cases = "portable/session/interrupt portable/session/given-servers";
    assert_eq!(run_on(&with_keys(keys), "changed", cases), (BTreeSet::new(), 2));
    let folder = with_keys(&format!("{keys}\nsession.gives_servers = true"));
    assert_eq!(run_on(&folder, "changed", cases), (BTreeSet::new(), 3));
}

#[test]
fn a_host_without_a_listing_command_lists_on_its_screen() {
    let folder = with_keys("remove = ['command.inventory']");
    let steps = "inventory = {}\nexpect.server_list = \"Servers\\ndocs: connected\\nend of servers\"";
    folder.scenario("listed", LISTS_TOOLS.replace("turn = {}", steps));
    folder.hostcheck("run own/ --scenarios own --host changed.toml").exits(0).says("1 passed");
}

#[test]
fn removing_a_key_that_is_not_there_is_refused() {
    let ran = with_keys("remove = ['command.inventry']").hostcheck("list --host changed.toml").exits(2);
    ran.says("changed.toml:2").says("has no `command.inventry`").says("`inventory`");
}

/// Shows its size, and then the bytes of what it reads, key by key.
const SHOWS_KEYS: &str = r#"talk; stty raw -echo; printf '\033[?2004h\033[?1hsize\033[10G%s\r\n' "$(stty size)"
head -c 19 | od -An -c | tr -d ' \n'; sleep 600"#;

#[test]
fn steps_press_keys_and_paste_on_a_terminal_of_the_size_that_they_set() {
    let steps = r#"run = []
terminal = { columns = 40, rows = 5 }
until.screen.contains = "size     5 40"
[[step]]
press = ["Up", "Ctrl-A", "x"]
[[step]]
pause_ms = 300
expect.ms.min = 300
[[step]]
paste = "hi"
[[step]]
settle = {}
expect.screen.contains = '033OA001x033[200~hi033[201~'
expect.whole_run = true"#;
    let folder = Folder::new();
    folder.client(SHOWS_KEYS).scenario("listed", LISTS_TOOLS.replace("turn = {}", steps)).run("").exits(0);
}

#[test]
fn a_check_of_the_screen_does_not_hold_for_want_of_a_terminal() {
    let folder = Folder::new();
    folder.scenario("listed", format!("{LISTS_TOOLS}expect.screen.lacks = 'secret'"));
    folder.run("").exits(1).says("a host on pipes");
}

#[test]
fn a_passed_secret_is_masked_on_the_screen() {
    let folder = Folder::new();
    folder.write("sh.toml", format!("pass_env = ['TOKEN']\n{}", crate::support::ADAPTER));
    folder.client("talk; printf '\\033]0;%s\\007%s' \"$TOKEN\" \"$TOKEN\"");
    let checks = "turn = {}\nterminal = { columns = 10, rows = 9 }\nexpect.screen = 'x'\nexpect.window_title = 'x'";
    folder.scenario("listed", LISTS_TOOLS.replace("turn = {}", checks));
    let ran = folder.hostcheck_after("export TOKEN=canary-0123456789", &crate::support::own_run("--evidence kept"));
    ran.exits(1).says("TOKEN").never_says("canary-");
    for file in crate::support::files_below(&folder.path("kept")) {
        assert!(!String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains("canary-"), "{}", file.display());
    }
}
