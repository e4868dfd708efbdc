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
    let areas = "portable/screen/ portable/session/ portable/elicitation/ portable/approval/ portable/log/";
    assert_eq!(run_on(&Folder::with_clients(), "interactive", areas), (BTreeSet::new(), 74));
}

#[test]
fn in_the_newest_revision_it_opens_a_url_and_must_log_a_tool_that_it_leaves_out() {
    let (keys, cases) = ("env.SPEAKS = '2026-07-28'", "portable/elicitation/url-opened@modern portable/log/left-out");
    assert_eq!(run_on(&with_keys(keys), "changed", cases), (BTreeSet::new(), 2));
    let folder = with_keys(&format!("{keys}\nenv.SESSION_FAULT = 'logs-no-warnings'"));
    let (blamed, _) = run_on(&folder, "changed", "portable/log/left-out");
    assert_eq!(Vec::from_iter(&blamed), ["mcp.http.bad-param-header-logged"]);
}

#[test]
fn a_screen_that_dwells_on_each_report_of_progress_runs_out_of_time() {
    let folder = with_keys("patience_s = 8\nenv.SESSION_FAULT = 'dwells-on-progress'");
    let (blamed, _) = run_on(&folder, "changed", "portable/screen/progress-flood");
    assert_eq!(Vec::from_iter(&blamed), ["mcp.progress.flood"]);
}

#[test]
fn an_adapter_can_give_the_word_with_which_its_host_says_that_it_has_stopped() {
    let (keys, case) = ("env.STOP_NOTICE = 'Abgebrochen.'", "portable/screen/interrupt-shown");
    assert_eq!(run_on(&with_keys(keys), "changed", case).1, 0);
    assert_eq!(run_on(&with_keys(&format!("{keys}\nscreen.stop_notice = 'abgebrochen'")), "changed", case).1, 1);
}

#[test]
fn a_host_that_never_asks_is_not_blamed_for_ignoring_the_answer() {
    let folder = with_keys("env.SESSION_FAULT = 'never-asks'");
    let cases = "portable/session/approval portable/screen/approval --exact";
    assert_eq!(run_on(&folder, "changed", cases), (BTreeSet::new(), 0));
}

#[test]
fn a_case_that_reads_the_log_is_skipped_until_the_adapter_says_where_that_is() {
    let ran = with_keys("remove = ['log']").hostcheck("run portable/log/tool-use --host changed.toml");
    ran.says("the adapter has no `log`");
    let ran = with_keys("log = ['/var/log']").hostcheck("run portable/log/tool-use --host changed.toml");
    ran.exits(2).says("leaves the sandbox");
}

#[test]
fn each_planted_fault_is_blamed_on_its_own_rule() {
    let faults = [
        ("all-look-connected", "screen/server-states", "mcp.screen.server-list"),
        ("signed-out-as-failed", "screen/signed-out", "mcp.screen.signed-out"),
        ("starts-before-trust", "screen/trust", "mcp.screen.trust"),
        ("ignores-distrust", "screen/distrust", "mcp.screen.trust"),
        ("never-reconnects", "screen/reconnect", "mcp.screen.reconnect"),
        ("dies-when-narrow", "screen/resize", "mcp.screen.resize"),
        ("reloads-nothing", "session/reload", "mcp.session.reload"),
        ("loses-servers-at-reload", "session/reload", "mcp.session.reload"),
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
        ("needs-restart-after-sign-in", "screen/sign-in", "mcp.screen.sign-in"),
        ("resumes-without-remote-servers", "session/resume", "mcp.session.resumed"),
        ("hides-the-message", "elicitation/form-purpose", "mcp.elicitation.purpose"),
        ("answers-are-final", "elicitation/form-revised", "mcp.elicitation.can-revise"),
        ("hides-defaults", "elicitation/form-defaults", "mcp.elicitation.defaults"),
        ("sends-anything", "elicitation/form-validated@length", "mcp.elicitation.validated"),
        ("sends-anything", "elicitation/form-validated@maximum", "mcp.elicitation.validated"),
        ("answers-withdrawn-forms", "elicitation/form-withdrawn", "mcp.cancellation.stops-work"),
        ("keeps-withdrawn-forms", "elicitation/form-withdrawn", "mcp.cancellation.stops-work"),
        ("undeclared-forms", "elicitation/undeclared", "mcp.elicitation.undeclared"),
        ("links-everything", "elicitation/links@form", "mcp.elicitation.no-other-links"),
        ("links-everything", "elicitation/links@url", "mcp.elicitation.no-other-links"),
        ("opens-unasked", "elicitation/url-opened@request", "mcp.elicitation.url-asks"),
        ("cuts-urls", "elicitation/url-opened@error", "mcp.elicitation.url-whole"),
        ("reads-the-page", "elicitation/url-opened@request", "mcp.elicitation.url-private"),
        ("waits-for-ever", "elicitation/url-opened@error", "mcp.elicitation.url-controls"),
        ("opens-when-refused", "elicitation/url-refused", "mcp.elicitation.url-asks"),
        ("plain-domains", "elicitation/url-domain", "mcp.elicitation.url-domain"),
        ("never-warns", "elicitation/url-punycode", "mcp.elicitation.url-warning"),
        ("always-warns", "elicitation/url-punycode", "mcp.elicitation.url-warning"),
        ("never-asks", "approval/asks", "mcp.approval.asks"),
        ("hides-inputs", "approval/asks", "mcp.approval.shows-inputs"),
        ("trusts-read-only", "approval/untrusted-hint", "mcp.approval.untrusted-hint"),
        ("only-counts-tools", "screen/tools-listed", "mcp.tools.listed-for-person"),
        ("calls-unseen", "screen/call-shown", "mcp.tools.call-shown"),
        ("stops-unseen", "screen/interrupt-shown", "mcp.cancellation.shown"),
        ("progress-stands-still", "screen/progress-sent", "mcp.progress.sent"),
        ("progress-goes-on", "screen/progress-sent", "mcp.progress.sent"),
        ("progress-in-a-rush", "screen/progress-sent", "mcp.progress.sent-rate"),
        ("samples-unasked", "screen/sampling-asks", "mcp.sampling.person-decides"),
        ("samples-when-rejected", "screen/sampling-denied", "mcp.sampling.person-decides"),
        ("rejects-as-error", "screen/sampling-denied", "mcp.sampling.rejected"),
        ("hides-the-prompt", "screen/sampling-prompt", "mcp.sampling.prompt-shown"),
        ("drops-the-edit", "screen/sampling-edited", "mcp.sampling.prompt-edited"),
        ("delivers-unseen", "screen/sampling-reply", "mcp.sampling.reply-shown"),
        ("lists-one-root", "screen/roots-added@listed", "mcp.roots.managed"),
        ("changes-roots-silently", "screen/roots-added@announced", "mcp.roots.list-changed"),
        ("takes-any-folder", "screen/roots-valid", "mcp.roots.valid"),
        ("keeps-lost-folders", "screen/roots-valid", "mcp.roots.accessible"),
        ("exposes-before-trust", "screen/roots-consent", "mcp.roots.consent"),
        ("asks-at-each-key", "screen/completion-debounced", "mcp.completion.debounced"),
        ("dies-without-suggestions", "screen/completion-missing@empty", "mcp.completion.missing"),
        ("passes-escapes", "screen/completion-safe", "mcp.completion.validated"),
        ("asks-every-server", "screen/completion-safe", "mcp.completion.private"),
        ("pings-at-a-fixed-rate", "session/ping-interval@seldom", "mcp.ping.configurable"),
        ("ignores-lost-pings", "session/ping-timeout", "mcp.ping.timeout"),
        ("logs-no-pings", "log/ping", "mcp.ping.logged"),
        ("logs-no-calls", "log/tool-use", "mcp.tools.use-logged"),
        ("logs-no-tasks", "log/task", "mcp.tasks.logged"),
        ("logs-no-cancellations", "log/cancellation", "mcp.cancellation.reason-logged"),
        ("log-is-open", "log/messages", "mcp.logging.access"),
        ("logs-secrets", "log/messages", "mcp.logging.sensitive"),
    ];
    // These runs mostly wait.
    std::thread::scope(|scope| {
        for some in faults.chunks(9) {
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
fn a_resized_terminal_signals_the_host_and_has_the_new_size() {
    let steps = "run = []\nterminal = true\nuntil.screen.contains = 'waiting'\n\
                 [[step]]\nresize = { columns = 30, rows = 7 }\n\
                 until.screen.contains = 'now 7 30'\nexpect.whole_run = true";
    let folder = Folder::new();
    folder.client("talk; trap 'echo now $(stty size)' WINCH; echo waiting; while :; do sleep 0.1; done");
    folder.scenario("listed", LISTS_TOOLS.replace("turn = {}", steps)).run("").exits(0).says("1 passed");
}

#[test]
fn a_resize_needs_a_terminal_and_a_size_that_it_can_have() {
    for (start, columns, cause) in [
        ("turn = {}", 30, "the host may have no terminal"),
        ("open = {}", 30, "the host may have no terminal"),
        ("open.screen = true", 1, "a terminal has 2 to 1000 columns"),
    ] {
        let steps = format!("{start}\n[[step]]\nresize = {{ columns = {columns}, rows = 7 }}");
        let folder = Folder::new();
        folder.scenario("listed", LISTS_TOOLS.replace("turn = {}", &steps));
        folder.run("").exits(2).says(cause).says("listed.toml:");
    }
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
