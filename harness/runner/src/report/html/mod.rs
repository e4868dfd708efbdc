//! The self-contained HTML report.
//!
//! The page is fixed text around JSON. Its script builds the view from text nodes, so nothing in the results can
//! become markup. The overview comes first and is drawn at once; each case's evidence follows in an element of its
//! own and is parsed only when someone opens it.

use std::io::{self, Write};

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::Value;

use super::case::{FailedCheck, Status, area, cause, failed_checks};
use super::claim::Claim;
use super::gist::{deed, gist};
use super::tally::{self, Counts, Gap, HostTally, LevelCounts, Verdict};
use super::word_diff::{self, Line};
use super::{causes, overall, support};
use crate::results::{CaseResult, Exit, GivenFile, Level, Moment, Note, Results, Rule, Untested};
use crate::text::{abridged, printable};

const STYLE: &str = concat!(
    include_str!("overview.css"),
    include_str!("claim.css"),
    include_str!("matrix.css"),
    include_str!("panel.css")
);
const SCRIPT: &str = concat!(
    include_str!("dom.js"),
    include_str!("data.js"),
    include_str!("address.js"),
    include_str!("hosts.js"),
    include_str!("claim.js"),
    include_str!("matrix.js"),
    include_str!("timeline.js"),
    include_str!("evidence.js"),
    include_str!("panel.js"),
    include_str!("main.js"),
);

#[derive(Serialize)]
struct Overview<'a> {
    conclusion: String,
    as_expected: bool,
    caveats: Vec<String>,
    problems: Vec<Note>,
    notes: &'a [Note],
    rules: Vec<DescribedRule<'a>>,
    hosts: Vec<Host<'a>>,
    cases: Vec<Case<'a>>,
    causes: Vec<Cause<'a>>,
    support: Vec<support::Section<'a>>,
}

/// Unexpected cases of one host that are likely to share a cause.
#[derive(Serialize)]
struct Cause<'a> {
    shared: Option<String>,
    level: Option<Level>,
    host: &'a str,
    scenarios: Vec<&'a str>,
}

#[derive(Serialize)]
struct DescribedRule<'a> {
    #[serde(flatten)]
    rule: &'a Rule,
    label: &'static str,
}

#[derive(Serialize)]
struct Host<'a> {
    name: &'a str,
    version: &'a str,
    counts: Counts,
    levels: Vec<LevelCounts>,
    claim: Claim<'a>,
    /// Each rule's id and verdict, whether it passed with some cases skipped, and why it was not tested.
    verdicts: Vec<(&'a str, Verdict, bool, Option<Gap>)>,
}

#[derive(Serialize)]
struct Case<'a> {
    host: &'a str,
    scenario: &'a str,
    area: &'a str,
    title: &'a str,
    status: Status,
    cause: String,
    /// The reason and the failures in full, for the search.
    texts: IndexSet<&'a str>,
    rules: &'a [String],
    blamed: Vec<&'a str>,
    upheld: Vec<&'a String>,
    revision: Option<&'a str>,
    untested: &'a [Untested],
}

#[derive(Serialize)]
struct Evidence<'a> {
    file: &'a str,
    duration_ms: u64,
    checks: Vec<FailedCheck<'a>>,
    reason: Option<&'a str>,
    rerun: Option<&'a str>,
    kept: Option<&'a str>,
    snapshot: Option<&'a str>,
    diff: Option<Vec<Line<'a>>>,
    files: &'a [GivenFile],
    timeline: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    #[serde(flatten)]
    moment: &'a Moment,
    deed: &'a str,
    gist: String,
}

pub fn write(results: &Results, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, include_str!("page.html"), style = STYLE)?;
    embed(out, "overview", &overview(results))?;
    writeln!(out, "<script>\n\"use strict\";\n{SCRIPT}</script>")?;
    for (at, case) in results.results.iter().enumerate() {
        embed(out, &format!("evidence-{at}"), &evidence(case))?;
    }
    Ok(())
}

pub fn is_report(head: &str) -> bool {
    head.starts_with("<!doctype html>") && head.contains("<title>hostcheck report</title>")
}

fn overview(results: &Results) -> Overview<'_> {
    Overview {
        conclusion: overall::conclusion(results),
        as_expected: results.exit() == Exit::AsExpected,
        caveats: overall::caveats(results),
        problems: overall::problems(results),
        notes: &results.notes,
        rules: results.rules.iter().map(|rule| DescribedRule { rule, label: rule.level.label() }).collect(),
        hosts: tally::by_host(results).iter().map(|tally| host(tally, &results.rules)).collect(),
        cases: results.results.iter().map(case).collect(),
        causes: causes::unexpected(results).into_iter().map(likely_cause).collect(),
        support: support::sections(results),
    }
}

fn likely_cause(causes::Group { shared, level, cases, .. }: causes::Group<'_>) -> Cause<'_> {
    Cause { shared, level, host: &cases[0].host, scenarios: cases.iter().map(|case| case.scenario.as_str()).collect() }
}

fn host<'a>(tally: &HostTally<'a>, rules: &'a [Rule]) -> Host<'a> {
    Host {
        name: &tally.host.name,
        version: &tally.host.version,
        counts: tally.counts,
        levels: tally.levels(),
        claim: Claim::new(tally, rules),
        verdicts: tally
            .rules
            .iter()
            .map(|(id, standing)| (*id, standing.verdict(), standing.partial(), standing.gap()))
            .collect(),
    }
}

fn case(case: &CaseResult) -> Case<'_> {
    Case {
        host: &case.host,
        scenario: &case.scenario,
        area: area(&case.scenario),
        title: &case.title,
        status: Status::of(case),
        cause: abridged(cause(case), 300),
        texts: case.reason.iter().chain(case.failures.iter().map(|it| &it.message)).map(String::as_str).collect(),
        rules: &case.rules,
        blamed: case.failures.iter().map(|failure| failure.rule.as_str()).collect(),
        upheld: case.rules.iter().filter(|rule| case.upholds(rule)).collect(),
        revision: case.revision.as_deref(),
        untested: &case.untested,
    }
}

fn evidence(case: &CaseResult) -> Evidence<'_> {
    let diff = case.golden.as_ref().zip(case.snapshot.as_ref()).map(|(old, new)| word_diff::lines(old, new));
    Evidence {
        file: &case.file,
        duration_ms: case.duration_ms,
        checks: failed_checks(case),
        reason: case.reason.as_deref(),
        rerun: case.rerun.as_deref(),
        kept: case.kept.as_deref(),
        snapshot: case.snapshot.as_deref().filter(|_| diff.is_none()),
        diff,
        files: &case.files,
        timeline: case
            .timeline
            .iter()
            .map(|moment| Entry { moment, deed: deed(moment), gist: gist(moment).words() })
            .collect(),
    }
}

/// With no `<` in it, nothing in the JSON can end the element or open a comment.
fn embed(out: &mut dyn Write, id: &str, data: &impl Serialize) -> io::Result<()> {
    let mut value = serde_json::to_value(data)?;
    spell_out_controls(&mut value);
    let json = serde_json::to_string(&value)?.replace('<', "\\u003c");
    writeln!(out, r#"<script type="application/json" id="{id}">{json}</script>"#)
}

fn spell_out_controls(value: &mut Value) {
    match value {
        Value::String(text) => *text = printable(text),
        Value::Array(items) => items.iter_mut().for_each(spell_out_controls),
        Value::Object(fields) => fields.values_mut().for_each(spell_out_controls),
        _ => {}
    }
}
