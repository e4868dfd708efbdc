//! Sample results for the tests of every report.

mod causes;
mod claim;
mod diff;
mod input;
mod rendering;
mod verdicts;

use crate::results::{
    Capability, CapabilityGroup, CaseResult, FORMAT, Failure, GivenFile, HostInfo, Level, Moment, Note, Outcome,
    Problem, ProblemKind, Results, Rule,
};

/// Markup and commands for each medium that a report is written in.
const HOSTILE: &str =
    "</script><!--<img src=x>]]>\u{1b}[2J\u{202e}\u{ffff}\0 | `````\r::error::a\n  ::warning::b ##[error]c %0A";

fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled).to_string()
}

fn rule(id: &str, level: Level) -> Rule {
    let (statement, source) = (format!("The host obeys {id}."), Some("Lifecycle".into()));
    Rule { id: id.into(), level, statement, source, url: None, dialect: None, since: None, revisions: Vec::new() }
}

fn capability(id: &str) -> Capability {
    let (group, label) = (Some(CapabilityGroup::Capabilities), Some(format!("Label of {id}")));
    Capability { id: id.into(), meaning: format!("the use of {id}"), group, label }
}

fn case(scenario: &str, outcome: Outcome, rules: &[&str]) -> CaseResult {
    CaseResult {
        host: "acme".into(),
        scenario: scenario.into(),
        title: format!("Title of {scenario}"),
        file: format!("scenarios/{scenario}.toml"),
        rules: rules.iter().map(|rule| rule.to_string()).collect(),
        outcome,
        duration_ms: 1612,
        ..CaseResult::default()
    }
}

fn failing(scenario: &str, rules: &[&str], blamed: &[&str]) -> CaseResult {
    let message = "mock.docs.called\nexpected: [\"third\"]\n    seen: []";
    let failure = |rule: &&str| Failure::from_message(rule.to_string(), message.into(), Some(12));
    CaseResult {
        failures: blamed.iter().map(failure).collect(),
        rerun: Some(format!("hostcheck run --host acme {scenario}")),
        ..case(scenario, Outcome::Fail, rules)
    }
}

fn because(reason: &str, case: CaseResult) -> CaseResult {
    CaseResult { reason: Some(reason.into()), ..case }
}

fn results(cases: Vec<CaseResult>) -> Results {
    let names: indexmap::IndexSet<_> = cases.iter().map(|case| case.host.clone()).collect();
    Results {
        format: FORMAT,
        incomplete: false,
        interrupted: false,
        shard: None,
        not_isolated: None,
        hosts: names
            .into_iter()
            .map(|name| HostInfo { name, version: "1.0.0".into(), ..HostInfo::default() })
            .collect(),
        rules: vec![
            rule("mcp.pages", Level::Must),
            rule("mcp.calls", Level::Must),
            rule("mcp.ping", Level::Should),
            rule("good.reaps", Level::Practice),
            rule("quirk.order", Level::Undocumented),
            Rule { dialect: Some("other".into()), ..rule("other.env", Level::Vendor) },
        ],
        capabilities: Vec::new(),
        results: cases,
        problems: Vec::new(),
        notes: Vec::new(),
    }
}

fn moment(at_ms: u64, party: &str, kind: &str, text: &str) -> Moment {
    Moment { at_ms, party: party.into(), kind: kind.into(), text: text.into() }
}

/// Two hosts, and a case of every kind.
fn sample() -> Results {
    let pings = (1..=9).map(|id| moment(id * 10, "docs", "received", &format!(r#"{{"id":{id},"method":"ping"}}"#)));
    let ending = [moment(120, "host", "stderr", "no such tool\n"), moment(121, "host", "exit", "1")];
    let cases = vec![
        CaseResult {
            timeline: [moment(0, "host", "step", "turn")].into_iter().chain(pings).chain(ending).collect(),
            kept: Some("/tmp/hostcheck-1".into()),
            ..failing("portable/tools/last-page", &["mcp.pages", "mcp.calls"], &["mcp.pages", "mcp.calls"])
        },
        CaseResult {
            golden: Some("exit: 0\n1\n2\n3\n4\n5\n6\ndocs: connected (2 tools)\nbye\n".into()),
            snapshot: Some("exit: 1\n1\n2\n3\n4\n5\n6\ndocs: now ready (2 tools)\nsomething else entirely\n".into()),
            ..case("portable/status/list", Outcome::Changed, &["quirk.order"])
        },
        CaseResult { snapshot: Some("exit: 0\n".into()), ..case("portable/status/new", Outcome::Changed, &[]) },
        case("portable/rpc/ping@stdio", Outcome::Pass, &["mcp.ping"]),
        because("needs WebSocket", case("portable/rpc/ping@ws", Outcome::Skip, &["mcp.ping"])),
        because("the disk is full", case("portable/process/reaps", Outcome::Error, &["good.reaps"])),
        CaseResult { host: "zeta".into(), ..case("portable/tools/last-page", Outcome::Pass, &["mcp.pages"]) },
        CaseResult {
            host: "zeta".into(),
            baselined: true,
            ..because("never answers", failing("portable/rpc/ping@stdio", &["mcp.ping"], &["mcp.ping"]))
        },
    ];
    let message = "the baseline lists portable/rpc/id, which passes".into();
    Results {
        incomplete: true,
        interrupted: true,
        notes: vec![Note { host: "zeta".into(), message: "the baseline lists a flaky case".into() }],
        not_isolated: Some("user namespaces are off".into()),
        problems: vec![Problem {
            host: "zeta".into(),
            kind: ProblemKind::StaleBaseline,
            message,
            unmatched_entry: None,
        }],
        ..results(cases)
    }
}

/// Results in which every text is hostile.
fn hostile() -> Results {
    let text = || HOSTILE.to_owned();
    let failed = CaseResult {
        host: text(),
        failures: vec![Failure::from_message(text(), text(), None)],
        reason: Some(text()),
        snapshot: Some(format!("{HOSTILE}\n::a\n{HOSTILE} more")),
        golden: Some(format!("::a\n{HOSTILE}")),
        revision: Some(text()),
        rerun: Some(text()),
        kept: Some(text()),
        files: vec![GivenFile { path: text(), text: text() }],
        timeline: vec![moment(0, HOSTILE, HOSTILE, HOSTILE)],
        ..case(HOSTILE, Outcome::Fail, &[HOSTILE])
    };
    let others =
        [Outcome::Skip, Outcome::Changed, Outcome::Error].map(|outcome| CaseResult { outcome, ..failed.clone() });
    let known = CaseResult { baselined: true, ..failed.clone() };
    Results {
        hosts: vec![HostInfo {
            name: text(),
            version: text(),
            measured: [(text(), true)].into(),
            ..HostInfo::default()
        }],
        capabilities: vec![capability(HOSTILE)],
        rules: vec![Rule { source: Some(text()), ..rule(HOSTILE, Level::Must) }],
        not_isolated: Some(text()),
        notes: vec![Note { host: text(), message: text() }],
        problems: vec![Problem {
            host: text(),
            kind: ProblemKind::OrphanedGolden,
            message: text(),
            unmatched_entry: None,
        }],
        ..results([failed, known].into_iter().chain(others).collect())
    }
}

/// Nothing in it steers a terminal or acts as a command of GitHub Actions.
fn assert_inert(styled: &str) {
    assert!(styled.contains("\\u{1b}[2J"), "the hostile text is missing:\n{styled}");
    for line in plain(styled).split('\n') {
        assert!(!line.trim_start().starts_with("::") && !line.contains("##[error"), "{line}");
    }
    assert!(!styled.contains("\u{1b}[2J") && !styled.contains(['\r', '\0', '\u{202e}']));
}
