//! The page on reported bugs names cases that exist, and its figures are those of its tables.

use std::collections::BTreeSet;
use std::fs;

use crate::support::{Folder, REPOSITORY};

const GROUPS_WITH_CASES: [&str; 3] = ["Caught", "Added", "Unclear"];
const NOT_TESTED: &str = "Not tested";

fn page() -> String {
    fs::read_to_string(format!("{REPOSITORY}/docs/reported-bugs.md")).unwrap()
}

/// The link and the last cell of each row under this heading.
fn reports<'a>(page: &'a str, group: &str) -> Vec<(&'a str, &'a str)> {
    let section = page.split("\n## ").find(|section| section.starts_with(group)).unwrap();
    let rows = section.lines().filter_map(|line| line.strip_prefix("| [")?.strip_suffix(" |"));
    rows.map(|row| (row.split_once(" | ").unwrap().0, row.rsplit_once(" | ").unwrap().1)).collect()
}

#[test]
fn every_case_exists() {
    let listing = Folder::new().hostcheck("list").exits(0).text;
    let ids = listing.lines().filter_map(|line| line.split_whitespace().next());
    // A scenario's id stands for all of its variants.
    let known: BTreeSet<&str> = ids.flat_map(|id| [id, id.split('@').next().unwrap()]).collect();
    let page = page();
    for (report, cases) in GROUPS_WITH_CASES.iter().flat_map(|group| reports(&page, group)) {
        for case in cases.split(", ") {
            assert!(known.contains(case.trim_matches('`')), "{report} names {case}, which is no case");
        }
    }
}

#[test]
fn the_figures_count_each_report_once() {
    let page = page();
    let mut seen = BTreeSet::new();
    for group in GROUPS_WITH_CASES.into_iter().chain([NOT_TESTED]) {
        let reports = reports(&page, group);
        let row = format!("| [{group}](#{}) | {} |", group.to_lowercase().replace(' ', "-"), reports.len());
        assert!(page.contains(&row), "the summary lacks {row}");
        for (report, _) in reports {
            assert!(seen.insert(report), "{report} is listed twice");
        }
    }
    let headline = format!("caught {} of the {} before", reports(&page, "Caught").len(), seen.len());
    assert!(page.contains(&headline), "the page lacks \"{headline}\"");
}
