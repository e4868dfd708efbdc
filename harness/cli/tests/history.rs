//! The data of `cargo xtask history` agrees with the corpus, and with the page that shows it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use toml::{Table, Value};

use crate::support::{Folder, REPOSITORY, Ran};

/// What became of a fix of the sample, in the order of the page's columns.
const RESULTS: [&str; 7] = ["caught", "missed", "skipped", "no-case", "unfit", "not-run", "out-of-reach"];

fn read(file: &str) -> String {
    fs::read_to_string(format!("{REPOSITORY}/{file}")).unwrap()
}

fn fixes(file: &str) -> Vec<Value> {
    read(file).parse::<Table>().unwrap()["fix"].as_array().unwrap().clone()
}

fn text<'a>(fix: &'a Value, key: &str) -> &'a str {
    fix[key].as_str().unwrap()
}

#[test]
fn every_fix_names_a_case_and_an_adapter_that_exist() {
    let listing = Folder::new().hostcheck("list").exits(0).text;
    let cases: BTreeSet<&str> = listing.lines().filter_map(|line| line.split_whitespace().next()).collect();
    let mut adapters = BTreeSet::new();
    for fix in &fixes("xtask/history.toml") {
        assert!(cases.contains(text(fix, "case")), "no such case: {}", text(fix, "case"));
        adapters.insert(match fix.get("adapter").and_then(Value::as_str) {
            Some(name) => Path::new(REPOSITORY).join(format!("xtask/history/{name}.toml")),
            None => text(fix, "host").into(),
        });
    }
    // An adapter that extends a bundled one can be broken by a change to that.
    for adapter in adapters {
        let folder = Folder::new();
        let mut list = folder.command("list portable/basics/ --host");
        list.arg(adapter);
        Ran::of(list, "").exits(0);
    }
}

#[test]
fn the_docs_show_every_fix() {
    let row = |fix: &Value| {
        let [host, before, after, bug, case, origin] =
            ["host", "before", "after", "bug", "case", "origin"].map(|key| text(fix, key));
        format!("| {host} | {before} | {after} | {bug} | `{case}` | {origin} |\n")
    };
    let rows: String = fixes("xtask/history.toml").iter().map(row).collect();
    assert!(read("docs/history.md").contains(&format!("---|\n{rows}\n")), "docs/history.md needs these rows:\n{rows}");
}

#[test]
fn the_docs_count_the_sample() {
    let (sample, proven) = (fixes("xtask/history/sample.toml"), fixes("xtask/history.toml"));
    let page = read("docs/history.md");
    let hosts: BTreeSet<&str> = sample.iter().map(|fix| text(fix, "host")).collect();
    for host in hosts.into_iter().chain(["All"]) {
        let count = |fixes: &[Value], key: &str, value: &str| {
            fixes.iter().filter(|fix| (host == "All" || text(fix, "host") == host) && text(fix, key) == value).count()
        };
        let counts = RESULTS.map(|result| count(&sample, "result", result));
        let cells = format!("| {} | {} |", counts.iter().sum::<usize>(), counts.map(|n| n.to_string()).join(" | "));
        let shown = page.lines().any(|line| line.starts_with(&format!("| {host} |")) && line.ends_with(&cells));
        assert!(shown, "the row for {host} in docs/history.md must end in {cells}");
        let caught = count(&sample, "result", "caught");
        assert_eq!(count(&proven, "origin", "caught"), caught, "each fix of {host} that was caught has a row");
    }
}
