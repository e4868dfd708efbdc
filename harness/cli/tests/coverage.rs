//! The ledger of the specification's sentences agrees with the rules, and with the page that sums it up.

use std::collections::BTreeSet;
use std::fs;

use crate::support::{Folder, REPOSITORY, Ran};

#[test]
fn every_must_and_should_rule_covers_a_sentence() {
    // The command itself refuses a ledger that names an unknown rule. Every page's name begins with the empty text.
    let folder = Folder::new();
    let mut every_page = folder.command("rules --coverage");
    every_page.arg("");
    let ledger = Ran::of(every_page, "").exits(0).text;
    let lists = ledger.lines().filter_map(|line| line.trim().strip_prefix("covered: "));
    let named: BTreeSet<&str> = lists.flat_map(|list| list.split(", ")).collect();

    let rules = folder.hostcheck("rules mcp.").exits(0).text;
    let rows = rules.lines().map(|line| Vec::from_iter(line.split_whitespace()));
    let normative: BTreeSet<&str> =
        rows.filter(|row| matches!(row[..], [_, "MUST" | "SHOULD", ..])).map(|row| row[0]).collect();
    assert!(normative.len() > 100, "{rules}");
    assert_eq!(Vec::from_iter(normative.difference(&named)), [&""; 0]);
}

#[test]
fn a_page_is_shown_sentence_by_sentence() {
    let folder = Folder::new();
    folder
        .hostcheck("rules --coverage cach")
        .exits(0)
        .says("Caching: Cache Key")
        .says("mcp.caching.key")
        .never_says("Sampling");
    folder.hostcheck("rules --coverage Cahcing").exits(2).says("no page of the specification").says("Caching");
}

#[test]
fn a_rule_of_another_revision_covers_nothing() {
    let rule = "[rule.'mcp.caching.key']\nlevel = 'must'\nstatement = 'Changed.'\nrevisions = ['2025-11-25']";
    let folder = Folder::new();
    folder.write("own/portable/caching/rules.toml", rule);
    let refusal = folder.hostcheck("rules --coverage --scenarios own").exits(2);
    refusal.says("rule `mcp.caching.key` does not bind in 2026-07-28").says("ledger.toml");
}

#[test]
fn the_docs_show_the_current_counts() {
    let counts = Folder::new().hostcheck("rules --coverage").exits(0).text;
    let page = fs::read_to_string(format!("{REPOSITORY}/docs/coverage.md")).unwrap();
    assert!(page.contains(&counts), "put the output of `hostcheck rules --coverage` into docs/coverage.md");
}
