//! The portable scenarios on clients that they were not tuned to: correct ones, and ones with a planted fault.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::Folder;

/// A folder with a copy of the clients and their adapters.
struct Clients(Folder);

/// What a run found of one host.
struct Verdicts {
    /// Of the whole run.
    exit: i32,
    cases: Vec<Value>,
    rules: Vec<Value>,
}

impl Clients {
    fn new() -> Self {
        Self(Folder::with_clients())
    }

    /// Adds the host `name`: the client `base`, with more keys in its adapter.
    fn with(self, name: &str, base: &str, keys: &str) -> Self {
        self.0.write(&format!("{name}.toml"), format!("extends = '{base}.toml'\n{keys}"));
        self
    }

    /// Adds a host that is named after its fault, one of those in `faults.py`.
    fn with_fault(self, fault: &str, base: &str) -> Self {
        self.with(fault, base, &format!("env.FAULT = '{fault}'"))
    }

    #[track_caller]
    fn run<const N: usize>(&self, hosts: [&str; N], filters: &str) -> [Verdicts; N] {
        let options = hosts.map(|host| format!("--host {host}.toml")).join(" ");
        let ran = self.0.hostcheck(&format!("run {filters} {options} --json results.json"));
        assert!(matches!(ran.code, 0 | 1), "{}", ran.text);
        let results: Value = serde_json::from_str(&self.0.read("results.json")).unwrap();
        hosts.map(|host| {
            let cases: Vec<_> = items(&results["results"]).filter(|case| case["host"] == host).cloned().collect();
            assert!(!cases.is_empty(), "no cases of {host}");
            Verdicts { exit: ran.code, cases, rules: items(&results["rules"]).cloned().collect() }
        })
    }
}

impl Verdicts {
    fn outcomes(&self) -> Vec<&str> {
        self.cases.iter().map(|case| text(&case["outcome"])).collect()
    }

    fn blamed(&self) -> Vec<&str> {
        let failures = self.cases.iter().flat_map(|case| items(&case["failures"]));
        Vec::from_iter(failures.map(|failure| text(&failure["rule"])).collect::<BTreeSet<_>>())
    }

    /// The rules that a passing case has tested.
    fn upheld(&self) -> BTreeSet<&str> {
        let mut upheld = BTreeSet::new();
        for case in self.cases.iter().filter(|case| case["outcome"] == "pass") {
            let is_tested =
                |rule: &&Value| items(&case["untested"]).all(|it| it["rule"] != **rule || it["partly"] == true);
            upheld.extend(items(&case["rules"]).filter(is_tested).map(text));
        }
        upheld
    }

    fn rules_of(&self, level: &str) -> Vec<&str> {
        self.rules.iter().filter(|rule| rule["level"] == level).map(|rule| text(&rule["id"])).collect()
    }

    /// The count keeps a run of skips from passing.
    #[track_caller]
    fn assert_blameless(&self, fewest_musts: usize) {
        self.assert_blamed_only_for(&[], fewest_musts);
    }

    #[track_caller]
    fn assert_blamed_only_for(&self, rules: &[&str], fewest_musts: usize) {
        let (host, upheld) = (&self.cases[0]["host"], self.upheld());
        assert_eq!(self.blamed(), rules, "{host}");
        let musts = self.rules_of("must").into_iter().filter(|rule| upheld.contains(rule)).count();
        assert!(musts >= fewest_musts, "{host} upheld only {musts} MUSTs");
    }

    /// Each reason for which a case did not test this rule.
    fn why_untested(&self, rule: &str) -> Vec<&str> {
        let untested = self.cases.iter().flat_map(|case| items(&case["untested"])).filter(|it| it["rule"] == rule);
        Vec::from_iter(untested.map(|it| text(&it["why"])).collect::<BTreeSet<_>>())
    }
}

/// The results leave out a list that is empty.
fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn correct_clients_are_blamed_for_nothing() {
    let clients = Clients::new();
    let [widest] = clients.run(["discover-first"], "portable/");
    widest.assert_blameless(42);
    assert_eq!(widest.exit, 0);

    // To save time, the others run only the cases on the specification, leaving out OAuth, which they lack.
    let specified = [widest.rules_of("must"), widest.rules_of("should")].concat();
    let selected = specified.iter().filter(|rule| !rule.starts_with("mcp.oauth."));
    let filters: String = selected.map(|rule| format!(" --rule {rule}")).collect();
    let others = [
        ("2024-11-05", 12),
        ("2025-03-26", 18),
        ("2025-06-18", 21),
        ("2025-11-25", 26),
        ("2026-07-28", 25),
        ("no-model", 29),
    ];
    let verdicts = clients.run(others.map(|(client, _)| client), &filters);
    for ((_, fewest_musts), verdicts) in others.iter().zip(&verdicts) {
        verdicts.assert_blameless(*fewest_musts);
    }
    assert_eq!(verdicts[0].exit, 0);

    // To begin with the handshake is allowed, but not advised.
    let [unadvised] = clients.run(["initialize-first"], &filters);
    unadvised.assert_blamed_only_for(&["mcp.version.probes-first"], 41);
}

#[test]
fn a_call_that_starts_only_its_own_server_is_not_blamed_for_the_others() {
    let clients = Clients::new().with("direct", "no-model", "env.CALLS_ONE_SERVER = '1'");
    let [whole, direct] = clients.run(["no-model", "direct"], "portable/limits/many-servers");
    assert_eq!([&whole.cases[0]["outcome"], &direct.cases[0]["outcome"]], ["pass", "skip"]);
}

#[test]
fn a_project_file_that_the_host_never_reads_passes_no_case_on_trust() {
    let clients = Clients::new()
        .with("wary", "2025-11-25", "features = ['trust.project']")
        .with("trusting", "wary", "env.TRUST_PROJECT = '1'")
        .with("no-dot", "trusting", "scope.project.path = '{{project}}/client.json'");
    let [wary, trusting, no_dot] = clients.run(["wary", "trusting", "no-dot"], "portable/trust/untrusted-project");
    assert_eq!(wary.outcomes(), ["pass"; 3]);
    assert_eq!(trusting.outcomes(), ["fail"; 3]);
    assert_eq!(no_dot.outcomes(), ["skip"; 3]);
    assert_eq!(no_dot.why_untested("mcp.trust.untrusted-project"), ["not_reached"]);
}

#[test]
fn a_host_that_never_meets_the_404_does_not_pass_the_retry() {
    let clients = Clients::new().with_fault("session-for-each-call", "2025-11-25");
    let [correct, spared] = clients.run(["2025-11-25", "session-for-each-call"], "portable/http/session-expired");
    assert!(correct.upheld().contains("mcp.http.session-retry"));
    assert!(!spared.upheld().contains("mcp.http.session-retry"));
    assert_eq!(spared.why_untested("mcp.http.session-retry"), ["not_reached"]);
}

#[test]
fn a_host_that_sends_no_configured_header_does_not_pass_the_case_with_headers() {
    let clients = Clients::new().with_fault("no-configured-headers", "2025-11-25");
    let [correct, faulty] = clients.run(["2025-11-25", "no-configured-headers"], "portable/http/accept@with-headers");
    assert_eq!(correct.outcomes(), ["pass"]);
    assert_eq!(faulty.outcomes(), ["skip"]);
    assert_eq!(faulty.why_untested("mcp.http.accept"), ["not_reached"]);
}

#[test]
fn a_host_that_declares_nothing_is_judged_on_the_revision_that_it_speaks() {
    let clients = Clients::new().with_fault("no-param-headers", "discover-first");
    let [faulty] = clients.run(["no-param-headers"], "portable/http/param-headers portable/rpc/request-meta");
    assert_eq!(faulty.blamed(), ["mcp.http.param-headers"]);
    assert!(faulty.upheld().contains("mcp.rpc.request-meta"));
}

#[test]
fn cancelling_initialize_fails_in_a_case_about_something_else() {
    let clients = Clients::new().with_fault("cancels-initialize", "2025-11-25");
    let [faulty] = clients.run(["cancels-initialize"], "portable/startup/slow-server");
    assert_eq!(faulty.blamed(), ["mcp.timeout.initialize-not-cancelled"]);
}

#[test]
fn a_host_that_offers_no_tool_fails_that_and_no_must() {
    let clients = Clients::new().with_fault("offers-nothing", "discover-first");
    let [faulty] = clients.run(["offers-nothing"], "portable/rpc/ portable/stdio/ portable/tools/ portable/request/");
    assert_eq!(faulty.blamed(), ["mcp.basics.offers"]);
}

#[test]
fn a_host_is_not_blamed_for_the_rules_of_a_later_revision() {
    // This client reconnects without regard to `retry` unless it speaks 2025-11-25.
    let [older, newer] = Clients::new().run(["2025-06-18", "2025-11-25"], "--rule mcp.http.retry-delay");
    assert_eq!(older.why_untested("mcp.http.retry-delay"), ["other_revision"]);
    assert!(!older.upheld().contains("mcp.http.retry-delay"));
    assert!(newer.upheld().contains("mcp.http.retry-delay"));
}

#[test]
fn one_fault_blames_one_rule() {
    for (fault, filter, rule) in [
        ("no-new-session", "portable/http/session-", "mcp.http.session-expired"),
        ("wrong-pong", "portable/request/", "mcp.request.ping"),
    ] {
        let [faulty] = Clients::new().with_fault(fault, "2025-11-25").run([fault], filter);
        assert_eq!(faulty.blamed(), [rule]);
    }
}

/// A fault, the portable scenarios that show it, and every MCP rule that they then blame.
type Planted = (&'static str, &'static str, &'static str);

/// Those of `spec_faults.py`.
const SPEC_FAULTS: &[Planted] = &[
    ("odd-meta", "meta/", "meta.key-names meta.reserved-keys meta.reverse-dns meta.trace-context"),
    (
        "bare-calls",
        "meta/modern",
        "elicitation.declared meta.client-info meta.extension-ids request.roots-declared sampling.declared",
    ),
    ("no-mode", "meta/keys", "elicitation.some-mode"),
    ("responds", "meta/modern", "rpc.well-formed"),
    ("shows-app-tools", "extensions/app-", "apps.visibility"),
    ("expects-tasks", "extensions/fallback tasks/unsupported", "tasks.unsupported-request version.extension-fallback"),
    ("never-asks-for-tasks", "tasks/required", "tasks.required"),
    ("always-asks-for-tasks", "tasks/offered-only", "tasks.offered-only"),
    (
        "takes-task-for-result",
        "tasks/followed tasks/core-input",
        "tasks.either-result tasks.input-required tasks.outcome tasks.polls",
    ),
    ("hasty-polls", "tasks/followed", "tasks.poll-interval"),
    ("misplaces-task-ids", "tasks/core-input", "tasks.id-in-params tasks.related-task"),
    ("deaf-to-standalone-stream", "tasks/standalone-stream", "tasks.any-stream"),
    ("forgets-answers", "tasks/extension-input", "tasks.answered-once"),
    ("stops-after-input", "tasks/extension-input", "tasks.update"),
    ("cancels-task-by-notification", "tasks/given-up", "tasks.no-cancel-notification tasks.not-abandoned"),
    ("no-task-header", "tasks/routing-header", "tasks.routing-header"),
    (
        "accepts-forms",
        "tasks/extension-input elicitation/unattended-form",
        "elicitation.form-consent tasks.input-consent",
    ),
    ("demands-mode", "elicitation/default-mode", "elicitation.default-mode tasks.plain-receiver"),
    ("samples-undeclared", "sampling/undeclared", "sampling.undeclared"),
    ("follows-urls", "elicitation/unattended-url", "elicitation.no-prefetch elicitation.url-consent"),
    ("follows-urls+fails-on-notifications", "elicitation/unknown-completion", "elicitation.unknown-completion"),
    ("fails-on-notifications", "rpc/stray-", "logging.any-message rpc.invalid-cancellation rpc.unknown-progress"),
    ("demands-whole-subscription", "process/narrow-", "process.narrow-subscription"),
    ("keeps-pinging", "rpc/stray-", "rpc.few-pings"),
    ("careless-sampling", "sampling/", "sampling.result sampling.tool-results sampling.undeclared-tools"),
    ("refuses-sampling", "sampling/", "sampling.headless"),
    ("keeps-listing", "caching/hints caching/odd-ttl", "caching.fresh caching.no-polling caching.odd-ttl"),
    ("never-expires", "caching/next-turn", "caching.stale"),
    ("process-for-each-turn", "caching/next-turn", "process.outlives-turn"),
    (
        "caches-lists-on-disk",
        "caching/pages caching/other-token tools/same-server-name",
        "caching.key caching.private tools.same-server-name",
    ),
    ("never-restarts-lists", "caching/invalid-cursor", "caching.invalid-cursor"),
    ("keeps-cursor", "tools/cursor-not-kept", "tools.cursor-not-kept"),
    (
        "first-pages-only",
        "resources/ prompts/",
        "prompts.pagination resources.pagination resources.undeclared-subscribe",
    ),
    ("fetches-plain-links", "icons/ tools/remote-ref", "icons.no-credentials icons.unsafe-uri tools.no-remote-refs"),
    ("fetches-secure-links", "icons/not-fetched", "icons.unsafe-uri"),
    ("fetches-public-links", "icons/not-fetched tools/remote-ref", "icons.unsafe-uri tools.no-remote-refs"),
    ("reads-meaning-into-codes", "rpc/legacy-codes", "rpc.legacy-codes"),
    ("probes-for-each-call", "version/both-eras", "rpc.absent-result-type version.era-remembered"),
    ("hides-failures", "version/none-in-common", "version.none-in-common"),
    ("keeps-state", "request/no-state", "request.no-invented-state"),
    ("ignores-header-mismatch", "http/header-mismatch", "http.header-mismatch"),
    ("no-backoff", "http/stream-ends-at-once", "http.reopen-paced"),
    ("rounds-integers", "result/large-integers", "result.large-integers"),
    (
        "swaps-dialects",
        "tools/dialects tools/unresolved-ref",
        "tools.declared-dialect tools.default-dialect tools.unresolved-ref",
    ),
    ("unbounded-schemas", "tools/costly-schema", "tools.costly-schema"),
    ("folds-case", "tools/names-differ-in-case", "tools.case-sensitive"),
    ("refuses-null-cursor", "tools/odd-cursor", "tools.odd-cursor"),
];

/// Those of `feature_faults.py` that need no extras. To poll politely is no fault in the scenario on polling.
const FEATURE_FAULTS: &[Planted] = &[
    ("first-content-only", "resources/read@stdio resources/binary", "resources.binary resources.read"),
    ("reads-from-first-server", "resources/read@stdio", "resources.read"),
    ("no-templates", "resources/template-", "resources.templates resources.unlisted"),
    ("takes-32002-for-lost-session", "resources/not-found resources/old-", "resources.missing resources.old-not-found"),
    ("reads-files-itself", "resources/refused", "resources.permissions"),
    ("keeps-disabled-servers", "resources/disabled", "resources.permissions"),
    ("one-cached-read", "caching/reads", "caching.key"),
    ("caches-reads-for-ever", "caching/stale-read resources/updated", "caching.stale-read resources.updated"),
    ("caches-retries", "caching/retried-read", "caching.retry"),
    ("knows-last-subscription-only", "resources/two-subscriptions", "resources.subscription-ids"),
    ("takes-any-prompt", "prompts/malformed", "prompts.validated"),
    ("stuck-after-bad-prompt", "prompts/malformed@system-role", "prompts.survived"),
    ("sends-numbers-to-prompts", "prompts/string-arguments", "prompts.validated"),
    ("own-sampling-settings", "sampling/as-asked", "sampling.as-asked sampling.max-tokens sampling.not-retained"),
    ("awaits-cancelled-tasks", "tasks/cancelled-forgotten", "tasks.cancelled-forgotten"),
    ("polls-politely", "caching/polling", ""),
    ("polls-steadily", "caching/polling", "caching.backoff caching.jitter"),
    ("null-as-header", "request/null-argument", "http.param-headers"),
    ("shows-session-id", "request/session-id-kept", "request.session-id-kept"),
    ("follows-any-redirect", "request/session-id-redirected", "request.session-id-redirected"),
    ("offers-old-revision", "version/offers-latest", "version.offers-latest"),
    ("gives-up-on-versions", "version/tries-again", "version.tries-again"),
    ("rounds-integers", "result/huge-integers", "result.large-integers"),
];

const FAULTS_IN_EXTRAS: &[Planted] = &[
    ("drops-tool-choice", "sampling/tool-choice", "sampling.tool-choice"),
    ("first-hint-only", "sampling/hints", "sampling.hints"),
    ("hides-served-tasks", "tasks/served-undeclared", "tasks.served-declared"),
    ("ignores-task-requests", "tasks/served-created", "tasks.served-created"),
    ("works-before-answering", "tasks/served-created", "tasks.served-at-once"),
    (
        "careless-task-states",
        "tasks/served@ tasks/served-ttl",
        "tasks.served-ids tasks.served-states tasks.served-times tasks.served-ttl-limit",
    ),
    ("hasty-task-results", "tasks/served-waits tasks/served-fails", "tasks.served-failure tasks.served-result"),
    ("careless-cancelling", "tasks/served-cancel", "tasks.served-cancel"),
    ("first-task-page-only", "tasks/served-list", "tasks.served-listed tasks.served-unknown"),
    ("wrong-code-for-unknown-tasks", "tasks/served-unknown", "tasks.served-unknown"),
    ("shares-served-tasks", "tasks/served-apart", "tasks.served-apart"),
    ("trims-task-cursors", "tasks/opaque-cursor", "tasks.opaque-cursor"),
    ("forgets-stored-tasks", "tasks/resumed", "tasks.stored"),
    ("logs-nothing", "log/served-task log/schema-fetch", "request.schema-fetch-logged tasks.served-logged"),
    ("few-icon-types", "icons/types", "icons.further-types icons.required-types"),
    ("follows-any-redirect", "icons/redirected", "icons.redirects"),
    ("fetches-any-schema", "request/schema-origins", "request.schema-origins"),
    ("own-framing-on-tcp", "rpc/stream-framing", "rpc.stream-framing"),
];

#[test]
fn each_fault_beyond_plain_calls_blames_its_own_rules() {
    assert_each_blames_its_own_rules("discover-first", SPEC_FAULTS);
}

#[test]
fn each_fault_in_an_optional_feature_blames_its_own_rules() {
    assert_each_blames_its_own_rules("discover-first", FEATURE_FAULTS);
    assert_each_blames_its_own_rules("extras", FAULTS_IN_EXTRAS);
    assert_each_blames_its_own_rules(
        "2026-07-28",
        &[("skips-discovery", "version/modern-probes", "version.modern-probes")],
    );
}

#[test]
fn a_client_with_the_rare_features_passes_their_scenarios() {
    let filters = "portable/tasks/served portable/tasks/opaque-cursor portable/tasks/resumed \
                   portable/rpc/stream-framing portable/icons/ portable/sampling/hints portable/sampling/tool-choice \
                   portable/request/schema-origins portable/log/served-task portable/log/schema-fetch";
    let [complete] = Clients::new().run(["extras"], filters);
    assert_eq!(BTreeSet::from_iter(complete.outcomes()), ["pass"].into());
}

fn assert_each_blames_its_own_rules(client: &str, faults: &[Planted]) {
    const REFERENCE: &str = "${{{name}}}";
    let wrong_blame = |(fault, scenarios, rules): &Planted| {
        let filters: String = scenarios.split(' ').map(|scenario| format!(" portable/{scenario}")).collect();
        let host = fault.replace('+', "-and-");
        let keys = format!("env.FAULT = '{fault}'\npatience_s = 15\nreference.plain = '{REFERENCE}'");
        let clients = Clients::new().with(&host, client, &keys);
        let [faulty] = clients.run([&host], &filters);
        let blamed = faulty.blamed().join(" ").replace("mcp.", "");
        let was_judged = faulty.outcomes().iter().any(|outcome| *outcome != "skip");
        (blamed != *rules || !was_judged).then(|| format!("{fault} blames [{blamed}]"))
    };
    // Most of the time is spent waiting, so a few run at once.
    let wrong: Vec<String> = std::thread::scope(|scope| {
        let groups = faults.chunks(faults.len().div_ceil(4));
        let running =
            Vec::from_iter(groups.map(|all| scope.spawn(|| Vec::from_iter(all.iter().filter_map(wrong_blame)))));
        running.into_iter().flat_map(|group| group.join().unwrap()).collect()
    });
    assert_eq!(wrong, [""; 0]);
}
