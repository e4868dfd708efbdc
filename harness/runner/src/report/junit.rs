//! JUnit XML: a suite for each host, a test for each case.

use std::collections::HashMap;
use std::io::{self, Write};
use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::case::{Status, area, cause};
use super::overall;
use super::tally::{self, HostTally};
use super::terminal::plain_details;
use crate::results::{CaseResult, Results};
use crate::text::{abridged, printable};

pub fn write(results: &Results, out: &mut dyn Write) -> io::Result<()> {
    let mut report = Report::new("hostcheck");
    report.add_test_suites(tally::by_host(results).iter().map(|tally| host_suite(tally, results)));
    report.add_test_suites(run_suite(results));
    report.serialize(out).map_err(io::Error::other)
}

pub fn is_report(head: &str) -> bool {
    head.starts_with("<?xml") && head.contains(r#"<testsuites name="hostcheck""#)
}

fn host_suite(tally: &HostTally, results: &Results) -> TestSuite {
    let mut suite = TestSuite::new(xml(&tally.host.name));
    suite.add_property(("version", xml(&tally.host.version).as_str()));
    suite.set_time(Duration::from_millis(tally.cases.iter().fold(0, |sum, case| case.duration_ms.saturating_add(sum))));
    let notes = results.notes.iter().filter(|note| note.host == tally.host.name).map(|note| note.message.clone());
    for note in overall::caveats(results).into_iter().chain(notes) {
        suite.add_property(("note", xml(&note).as_str()));
    }
    // Readers of JUnit fold tests of one name into one, which would hide a failed repetition.
    let mut runs = HashMap::<&str, usize>::new();
    for case in &tally.cases {
        let name = match *runs.entry(&case.scenario).and_modify(|run| *run += 1).or_insert(1) {
            1 => case.scenario.clone(),
            run => format!("{} (run {run})", case.scenario),
        };
        let mut test = TestCase::new(xml(&name), status(case, results));
        test.set_classname(xml(&format!("{}.{}", case.host, area(&case.scenario).replace('/', "."))));
        test.set_time(Duration::from_millis(case.duration_ms));
        suite.add_test_case(test);
    }
    suite
}

/// A baselined failure is a skip, as an expected failure is in other tools: it is no pass, and it breaks no build.
fn status(case: &CaseResult, results: &Results) -> TestCaseStatus {
    let (mut status, kind) = match Status::of(case) {
        Status::Pass => return TestCaseStatus::success(),
        Status::Skip => (TestCaseStatus::skipped(), None),
        Status::Known => (TestCaseStatus::skipped(), Some("known failure")),
        Status::Fail => (TestCaseStatus::non_success(NonSuccessKind::Failure), Some("failed check")),
        Status::Changed => (TestCaseStatus::non_success(NonSuccessKind::Failure), Some("changed output")),
        Status::Error => (TestCaseStatus::non_success(NonSuccessKind::Error), Some("harness error")),
    };
    let cause = abridged(cause(case), 400).split_whitespace().collect::<Vec<_>>().join(" ");
    match kind {
        None => status.set_message(xml(&cause)),
        Some(kind) => {
            status.set_type(kind).set_description(xml(&plain_details(case, &results.rules)));
            status.set_message(xml(&format!("{kind}: {cause}")))
        }
    };
    status
}

/// What fails the run without failing a case.
fn run_suite(results: &Results) -> Option<TestSuite> {
    let mut suite = TestSuite::new("hostcheck");
    let mut add = |name: &str, kind, message: &str| {
        let mut status = TestCaseStatus::non_success(kind);
        status.set_message(xml(message));
        let mut test = TestCase::new(xml(name), status);
        test.set_classname("hostcheck");
        suite.add_test_case(test);
    };
    for problem in overall::problems(results) {
        let headline = problem.message.lines().next().unwrap_or_default();
        add(&format!("{}: {headline}", problem.host), NonSuccessKind::Failure, &problem.message);
    }
    if let Some(why) = overall::missing_cases(results) {
        add("the run is complete", NonSuccessKind::Error, why);
    }
    (suite.tests > 0).then_some(suite)
}

/// XML 1.0 cannot hold these two characters, even as references.
fn xml(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
