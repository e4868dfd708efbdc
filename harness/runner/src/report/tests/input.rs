use std::path::PathBuf;

use proptest::prelude::*;

use super::*;
use crate::error::Result;
use crate::report::{merge, read};
use crate::results::{Exit, FailureKind, ShardInfo};

const MINIMAL: &str = r#"{ "format": 1,
  "hosts": [{ "name": "gemini", "version": "0.72.0" }],
  "results": [{ "host": "gemini", "scenario": "portable/tools/last-page", "rules": ["mcp.tools.pagination"],
                "outcome": "fail", "baselined": true, "duration_ms": 1612,
                "failures": [{ "rule": "mcp.tools.pagination", "message": "..." }] }] }"#;

fn read_from(text: &str) -> Result<Results, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("r.json");
    std::fs::write(&path, text).unwrap();
    read(&path).map_err(|error| error.to_string().replace(&format!("{}/", folder.path().display()), ""))
}

#[test]
fn the_least_that_the_contract_promises_loads() {
    for text in [MINIMAL.to_owned(), format!("\u{feff}{}", MINIMAL.replace('\n', "\r\n"))] {
        let results = read_from(&text).unwrap();
        assert_eq!((results.results[0].outcome, results.exit()), (Outcome::Fail, Exit::AsExpected));
    }
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    let deep = format!(r#"{{"format":1,"unknown":{}"#, "[".repeat(100_000));
    for (text, cause) in [
        (MINIMAL.replace("\"fail\"", "\"fial\""), "r.json:4:33: not a results file: unknown variant `fial`"),
        (MINIMAL[..60].to_owned(), "r.json:2:45: not a results file: EOF while parsing"),
        (deep, "r.json:1:100022: not a results file: EOF while parsing"),
        (MINIMAL.replace("\"format\": 1", "\"format\": 2"), "r.json: the results have format 2"),
        (r#"{"hosts": 7, "format": 2}"#.to_owned(), "r.json: the results have format 2"),
        (MINIMAL.replace("\"host\": \"gemini\"", "\"host\": \"x\""), "r.json: `portable/tools/last-page` ran on `x`"),
    ] {
        let error = read_from(&text).unwrap_err();
        assert!(error.starts_with(cause), "{error}");
    }
}

fn shard(host: &str, index: usize, count: usize) -> (PathBuf, Results) {
    let cases = (index - 1..6).step_by(count).map(|at| case(&format!("s{at}"), Outcome::Pass, &[]));
    let cases = cases.map(|case| CaseResult { host: host.into(), ..case }).collect();
    let shard = Some(ShardInfo { index, count, selection: host.into() });
    (format!("{host}-{index}.json").into(), Results { shard, ..results(cases) })
}

#[test]
fn each_host_must_be_there_whole_and_once() {
    let second = |change: fn(&mut Results)| {
        let mut file = shard("a", 2, 2);
        change(&mut file.1);
        vec![shard("a", 1, 2), file]
    };
    let unsharded = || ("all.json".into(), results(vec![case("s", Outcome::Pass, &[])]));
    for (files, cause) in [
        (vec![shard("a", 1, 2), shard("a", 2, 2), shard("b", 2, 2)], "host `b`: shard 1/2 is missing (1 of 2 given)"),
        (vec![shard("a", 1, 2), shard("a", 1, 2)], "a-1.json and a-1.json both hold shard 1/2"),
        (vec![shard("a", 1, 2), shard("a", 2, 3)], "are of runs with 2 and 3 shards"),
        (vec![unsharded(), unsharded()], "all.json and all.json both hold its results"),
        (second(|it| it.shard.as_mut().unwrap().selection.push('x')), "different selections"),
        (second(|it| it.hosts[0].version = "2".into()), "are of versions 1.0.0 and 2"),
        (vec![("none.json".into(), results(Vec::new()))], "hold no case"),
    ] {
        let error = merge(files).unwrap_err();
        assert!(error.exit() == Exit::BadInput && error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn one_shards_trouble_is_the_whole_runs() {
    let merged = |change: fn(&mut Results)| {
        let mut files = vec![shard("a", 1, 2), shard("a", 2, 2)];
        change(&mut files[0].1);
        merge(files).unwrap()
    };
    assert_eq!(merged(|_| {}).exit(), Exit::AsExpected);
    assert_eq!(merged(|it| it.incomplete = true).exit(), Exit::HarnessFault);
    assert_eq!(merged(|it| it.problems = sample().problems).exit(), Exit::Unexpected);
    assert!(merged(|it| it.not_isolated = Some("why".into())).not_isolated.is_some());
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn shards_merge_in_any_order(
        files in (1..=6usize, 1..=6usize).prop_flat_map(|(a, b)| {
            let shards = |host, count| (1..=count).map(move |index| shard(host, index, count));
            Just(shards("a", a).chain(shards("b", b)).collect::<Vec<_>>()).prop_shuffle()
        })
    ) {
        let merged = merge(files).unwrap();
        prop_assert!(merged.shard.is_none() && merged.hosts.len() == 2 && merged.rules == sample().rules);
        let cases: Vec<_> = merged.results.iter().map(|case| format!("{} {}", case.host, case.scenario)).collect();
        let whole = merged.hosts.iter().flat_map(|host| (0..6).map(|at| format!("{} s{at}", host.name)));
        prop_assert_eq!(cases, whole.collect::<Vec<_>>());
    }
}

/// The file is what version 0.1.0 wrote for hosts that misbehave in each way, without its rules and timelines.
#[test]
fn results_without_kinds_get_them_from_their_messages() {
    let results = read_from(include_str!("without-kinds.json")).unwrap();
    let found = |case: &CaseResult| (case.scenario.clone(), case.failures[0].kind, case.failures[0].check.clone());
    let expected = [
        ("own/check", FailureKind::Check, Some("step 1: expect.mock.docs.listed")),
        ("own/crash", FailureKind::Crash, Some("step 1")),
        ("own/hang", FailureKind::Hang, Some("step 1")),
        ("own/kills", FailureKind::Damage, Some("step 1")),
        ("own/malformed", FailureKind::Always, None),
        ("own/prints", FailureKind::Flood, Some("step 1")),
        ("own/sends", FailureKind::Flood, Some("step 1")),
        ("own/wrecks", FailureKind::Damage, Some("step 2")),
    ];
    let expected = expected.map(|(id, kind, check)| (id.to_owned(), kind, check.map(str::to_owned)));
    assert_eq!(results.results.iter().map(found).collect::<Vec<_>>(), expected);

    let reworded = serde_json::to_string(&results).unwrap().replace("the host crashed", "it died");
    assert_eq!(read_from(&reworded).unwrap().results.iter().map(found).collect::<Vec<_>>(), expected);
}
