use insta::assert_snapshot;

use super::*;
use crate::report::diff::{Comparison, Side};
use crate::report::{markdown, merge, terminal};
use crate::results::Outcome::{Pass, Skip};
use crate::results::{Exit, FailureKind, ShardInfo, Untested, Why};

fn speaking(revision: &str, case: CaseResult) -> CaseResult {
    CaseResult { revision: Some(revision.into()), ..case }
}

fn untested(rule: &str, why: Why, keys: &[&str]) -> Untested {
    let (message, adapter_keys) =
        ("the host never met the 404".into(), keys.iter().map(|key| key.to_string()).collect());
    Untested { rule: rule.into(), why, message, adapter_keys, partly: false, held: None }
}

fn skipped(rule: &str, why: Why, keys: &[&str]) -> CaseResult {
    CaseResult {
        untested: vec![untested(rule, why, keys)],
        ..case(&format!("{rule}/{}", keys.join("-")), Skip, &[rule])
    }
}

fn measuring(measured: &[(&str, bool)], mut results: Results) -> Results {
    results.hosts[0].measured = measured.iter().map(|(id, found)| (id.to_string(), *found)).collect();
    results.capabilities = measured.iter().map(|(id, _)| capability(id)).collect();
    results
}

/// One host that spoke two revisions, with a rule in every standing.
fn claiming() -> Results {
    let later = |rule, held| Untested { held: Some(held), ..untested(rule, Why::OtherRevision, &[]) };
    let mut blocked = failing("blocked/1", &["mcp.behind"], &["mcp.basics.calls"]);
    blocked.failures[0].kind = FailureKind::Precondition;
    let mut results = results(vec![
        speaking("2025-11-25", case("pages@new", Pass, &["mcp.pages", "mcp.ping"])),
        speaking("2025-06-18", failing("pages@old", &["mcp.pages"], &["mcp.pages"])),
        CaseResult {
            untested: vec![later("mcp.later-kept", true), later("mcp.later-broken", false)],
            ..speaking("2025-06-18", case("calls", Pass, &["mcp.calls", "mcp.later-kept", "mcp.later-broken"]))
        },
        case("config", Pass, &["mcp.config"]),
        skipped("mcp.roots", Why::NotApplicable, &[]),
        skipped("mcp.key-a", Why::NotReached, &["command.login"]),
        skipped("mcp.key-a", Why::NotReached, &["session"]),
        skipped("mcp.key-b", Why::NotReached, &["session"]),
        skipped("mcp.key-c", Why::NotReached, &["session", "server.sse"]),
        skipped("mcp.trigger", Why::NotReached, &[]),
        CaseResult { scenario: "blocked/2".into(), ..blocked.clone() },
        blocked,
    ]);
    let musts = ["config", "roots", "key-a", "key-b", "key-c", "trigger", "behind", "unselected"];
    results.rules.extend(musts.map(|name| rule(&format!("mcp.{name}"), Level::Must)));
    results.rules.push(rule("mcp.basics.calls", Level::Practice));
    let of_later = |id| Rule { revisions: vec!["2026-07-28".into()], ..rule(id, Level::Must) };
    results.rules.extend(["mcp.later-kept", "mcp.later-broken"].map(of_later));
    let message = "the adapter declares `roots`, which was not found".into();
    results.problems.push(Problem {
        host: "acme".into(),
        kind: ProblemKind::BrokenPromise,
        message,
        unmatched_entry: None,
    });
    results.hosts[0].declared = vec!["roots".into()];
    measuring(&[("roots", false), ("sampling", true)], results)
}

#[test]
fn on_a_terminal() {
    assert_snapshot!(plain(&(terminal::unexpected(&claiming()) + &terminal::summary(&claiming()))));
}

#[test]
fn in_markdown() {
    assert_snapshot!(markdown::report(&claiming(), usize::MAX).split("### Unexpected").next().unwrap());
}

#[test]
fn many_names_are_wrapped_and_none_is_lost() {
    let ids: Vec<String> = (10..70).map(|at| format!("mcp.area.rule-{at}")).collect();
    let mut results = results(ids.iter().map(|id| case(id, Pass, &[id])).collect());
    results.rules = ids.iter().map(|id| rule(id, Level::Must)).collect();
    let summary = plain(&terminal::summary(&results));
    assert!(ids.iter().all(|id| summary.contains(id)) && summary.lines().all(|line| line.len() <= 110), "{summary}");
}

#[test]
fn measurements_merge_across_shards_and_hosts() {
    let shard = |index, measured: &[(&str, bool)]| {
        let shard = Some(ShardInfo { index, count: 2, selection: String::new() });
        ("shard".into(), Results { shard, ..measuring(measured, results(vec![case("a", Pass, &[])])) })
    };
    let other = measuring(&[("c", true)], results(vec![CaseResult { host: "zeta".into(), ..case("a", Pass, &[]) }]));
    let files =
        vec![shard(1, &[("a", true), ("b", true)]), shard(2, &[("b", false), ("c", false)]), ("z".into(), other)];
    let merged = merge(files).unwrap();
    let rows = "| Label of a | yes | – |\n| Label of b | no | – |\n| Label of c | no | yes |\n";
    assert!(markdown::support_alone(&merged).contains(rows), "{}", markdown::support_alone(&merged));
    assert!(merged.notes[0].message.contains("disagree on whether it has `b`"));
}

fn diff(old: &Results, new: &Results) -> (Exit, String) {
    let comparison = Comparison::new(Side { results: old, host: None }, Side { results: new, host: None }).unwrap();
    (comparison.exit(), plain(&comparison.render(false)))
}

#[test]
fn a_lost_capability_is_a_regression() {
    let side = |measured: &[(&str, bool)]| measuring(measured, results(vec![case("a", Pass, &[])]));
    let (with, without) = (side(&[("roots", true)]), side(&[("roots", false)]));
    let (exit, text) = diff(&with, &without);
    assert!(
        exit == Exit::Unexpected && text.contains("Capabilities lost (1)\n  roots") && text.contains("1 regression,")
    );
    let (exit, text) = diff(&without, &with);
    assert!(exit == Exit::AsExpected && text.contains("Capabilities gained (1)\n  roots"));
    assert!(!diff(&side(&[]), &without).1.contains("Capabilities"));
}

#[test]
fn a_pass_that_tests_less_is_news_and_no_fix() {
    let rules = ["mcp.pages", "mcp.calls"];
    for partly in [false, true] {
        let untested = vec![Untested { partly, ..untested("mcp.calls", Why::NotReached, &[]) }];
        let less = results(vec![CaseResult { untested, ..case("a", Pass, &rules) }]);
        for before in [case("a", Pass, &rules), failing("a", &rules, &["mcp.calls"])] {
            let (exit, text) = diff(&results(vec![before]), &less);
            assert!(exit == Exit::Unexpected && text.contains("mcp.calls: the host never met the 404"), "{text}");
            assert!(text.contains("0 fixes"), "{text}");
        }
        assert_eq!(diff(&less, &less).0, Exit::AsExpected);
    }
}
