use insta::assert_snapshot;

use super::*;
use crate::report::diff::{Comparison, Side};
use crate::report::gist::gist;
use crate::report::{causes, github, markdown, terminal};
use crate::text::abridged;

fn fails(scenario: &str, rule: &str, message: &str) -> CaseResult {
    CaseResult {
        failures: vec![Failure::from_message(rule.into(), message.into(), None)],
        ..failing(scenario, &[rule], &[])
    }
}

fn check(name: &str, seen: &str) -> String {
    format!("step 1: expect.{name}\nexpected: something\n    seen: {seen}")
}

fn mixed_run() -> Results {
    let refusal = |pid| format!("\"error: unknown option --print (process {pid})\"");
    results(vec![
        fails("a", "good.reaps", &check("exit", "1")),
        fails("b", "good.reaps", &check("exit", "2")),
        fails("c", "mcp.ping", &check("exit", "1")),
        fails("d", "good.reaps", "step 1: the host crashed with signal 11"),
        fails("e", "mcp.pages", "step 2: the host crashed with signal 11"),
        fails("f", "quirk.order", "step 1: the host crashed with signal 6"),
        fails("g", "mcp.ping", &check("output", &refusal(71))),
        fails("h", "good.reaps", &check("stderr", &refusal(802))),
        CaseResult { host: "zeta".into(), ..fails("i", "mcp.pages", "step 1: the host crashed with signal 11") },
    ])
}

#[test]
fn failures_are_grouped_by_what_they_share_with_musts_first() {
    let results = mixed_run();
    let ids = |group: &causes::Group| group.cases.iter().map(|case| case.scenario.as_str()).collect::<String>();
    assert_eq!(causes::unexpected(&results).iter().map(ids).collect::<Vec<_>>(), ["ed", "i", "gh", "c", "ab", "f"]);

    let heading = "MUST and weaker: 2 cases with the fault: the host crashed with signal 11";
    for report in [terminal::unexpected(&results), terminal::summary(&results), markdown::report(&results, usize::MAX)]
    {
        assert!(report.contains(heading), "{report}");
    }
    let annotated = |line: &str| line.strip_prefix("::error title=FAIL ")?.chars().next();
    assert_eq!(github::annotations(&results).lines().filter_map(annotated).collect::<String>(), "eigcafdhb");
}

#[test]
fn a_diff_groups_regressions_by_where_their_timelines_part() {
    let run = |is_new: bool, scenario: &str, rule: &str, broken: &[Moment]| {
        let call = r#"{"id":2,"method":"tools/call","params":{"name":"echo","arguments":{"text":"a"}}}"#;
        let mut timeline = vec![
            moment(0, "host", "step", if is_new { "new/acme" } else { "old/acme" }),
            moment(1, "docs", "start", &format!(r#"{{"pid":{}}}"#, 100 + u8::from(is_new))),
            moment(2, "docs", "received", r#"{"id":1,"method":"tools/list"}"#),
            moment(3, "docs", "received", call),
        ];
        if !is_new {
            return CaseResult { timeline, ..case(scenario, Outcome::Pass, &[rule]) };
        }
        // Every case of the new version has this, so it explains nothing.
        timeline.insert(2, moment(1, "docs", "received", r#"{"id":0,"method":"server/discover"}"#));
        match broken {
            [] => CaseResult { timeline, ..case(scenario, Outcome::Pass, &[rule]) },
            _ => CaseResult {
                timeline: [&timeline[..4], broken].concat(),
                ..fails(scenario, rule, &check(scenario, "0"))
            },
        }
    };
    let deferred = [moment(3, "model", "model_request", r#"offered [] beside ["Search"]"#)];
    let call = r#"{"id":2,"method":"tools/call","params":{"name":"echo","arguments":{"text":"A"}}}"#;
    let [old, new] = [false, true].map(|is_new| {
        results(vec![
            run(is_new, "altered", "mcp.ping", &[moment(3, "docs", "received", call)]),
            run(is_new, "one", "good.reaps", &deferred),
            run(is_new, "steady", "mcp.pages", &[]),
            run(is_new, "two", "mcp.calls", &deferred),
        ])
    });
    let comparison = Comparison::new(Side { results: &old, host: None }, Side { results: &new, host: None }).unwrap();
    assert_snapshot!(plain(&comparison.render(false)));
    assert!(comparison.render(true).contains("hostcheck run --host acme one"));
}

#[test]
fn the_terminal_marks_the_entry_that_a_check_is_about() {
    let mut results = sample();
    results.results[0].failures[0].moments = vec![1, 999];
    let shown = plain(&terminal::unexpected(&results));
    assert!(shown.contains(r#"10 ms > docs  host sent  {"id":1,"#), "{shown}");
    assert_eq!(shown.matches(" ms > ").count(), 1);
}

#[test]
fn a_call_names_its_tool_even_when_its_entry_is_cut() {
    let call =
        format!(r#"{{"method":"tools/call","params":{{"name":"echo","arguments":{{"a":[{}0]}}}}}}"#, "0,".repeat(900));
    for text in [abridged(&call, 1500), call] {
        assert_eq!(gist(&moment(0, "docs", "received", &text)).words(), "tools/call echo");
    }
}

#[test]
fn a_value_that_differs_in_every_run_is_not_where_timelines_part() {
    let [old, new] = ["old", "new"].map(|side| {
        let run = |name: &str| {
            let start = moment(0, "docs", "start", &format!(r#"{{"env":{{"NONCE":"{side}-{name}"}}}}"#));
            CaseResult { timeline: vec![start], ..case(name, Outcome::Pass, &[]) }
        };
        results(["a", "b", "c", "d", "e", "f"].map(run).into())
    });
    let mut timeline = new.results[0].timeline.clone();
    timeline.push(moment(1, "host", "stderr", "no such tool"));
    let broken = CaseResult { timeline, ..fails("a", "mcp.ping", &check("exit", "1")) };
    let new = results([&[broken], &new.results[1..]].concat());
    let comparison = Comparison::new(Side { results: &old, host: None }, Side { results: &new, host: None }).unwrap();
    let shown = plain(&comparison.render(false));
    assert!(shown.contains("only new: host  stderr: no such tool") && !shown.contains("NONCE"), "{shown}");
}

#[test]
fn a_cause_that_spares_a_case_and_names_each_tool_is_still_one_cause() {
    let run = |tool: &str, is_refused: bool, holds: bool| {
        let refusal = format!(r#"{{"text":"{tool} is not allowed","is_error":true}}"#);
        let timeline = vec![
            moment(0, "model", "model_call", &format!(r#"{{"name":"{tool}"}}"#)),
            match is_refused {
                true => moment(1, "model", "model_result", &refusal),
                false => {
                    moment(1, "docs", "received", &format!(r#"{{"method":"tools/call","params":{{"name":"{tool}"}}}}"#))
                }
            },
        ];
        let verdict = if holds { case(tool, Outcome::Pass, &[]) } else { fails(tool, "mcp.calls", &check(tool, "[]")) };
        CaseResult { timeline, ..verdict }
    };
    let old = results(["book", "draw", "spared", "steady"].map(|tool| run(tool, false, true)).into());
    let new =
        vec![run("book", true, false), run("draw", true, false), run("spared", true, true), run("steady", false, true)];
    let new = results(new);
    assert!(terminal::summary(&new).contains("2 cases in which a call gave the model the error: book is not"));
    let comparison = Comparison::new(Side { results: &old, host: None }, Side { results: &new, host: None }).unwrap();
    assert!(comparison.render(false).contains("2 cases that first differ where the new run has `model_result error`"));
}
