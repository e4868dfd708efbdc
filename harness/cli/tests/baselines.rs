//! Known failures.

use crate::support::{Folder, LISTS_TOOLS};

fn failing_with(baseline: &str) -> Folder {
    let folder = Folder::new();
    folder.client("true").write("known.toml", baseline);
    folder
}

#[test]
fn a_baseline_changes_the_exit_code_and_not_the_outcome() {
    let folder = failing_with("[host.sh.failures]\n'own/l*' = 'It does nothing.'");
    folder.run("--baseline known.toml").exits(0);
    let result = &folder.results()[0];
    assert_eq!((&result["outcome"], &result["baselined"]), (&"fail".into(), &true.into()));
    assert_eq!(result["reason"], "It does nothing.");
}

#[test]
fn an_entry_is_not_a_prefix() {
    let folder = failing_with("[host.sh.failures]\n'own/listed' = 'Known.'");
    folder.scenario("listed-too", LISTS_TOOLS).run("--baseline known.toml").exits(1);
}

#[test]
fn an_entry_that_passes_or_names_nothing_fails_the_run() {
    let folder = failing_with("[host.sh.failures]\n'own/listed' = 'Known.'");
    folder.client("talk").run("--baseline known.toml").exits(1).says("now passes");
    for entry in ["own/gone", "own/listed@gone", "elsewhere/gone"] {
        folder.write("known.toml", format!("[host.sh.failures]\n'{entry}' = 'Known.'"));
        folder.run("--baseline known.toml").exits(1).says("names no scenario");
    }
    folder.write("known.toml", "[host.sh.failures]\n'portable/tools/last-page' = 'Beyond the filter.'");
    folder.run("--baseline known.toml").exits(0);
}

#[test]
fn a_baseline_applies_only_to_the_version_that_it_names() {
    let folder = failing_with("[host.sh]\nversion = '0.9'\nfailures.'own/listed' = 'Known.'");
    folder.run("--baseline known.toml").exits(1).says("is for sh 0.9, not 1.0.0");
}

#[test]
fn an_entry_needs_a_reason() {
    failing_with("[host.sh.failures]\n'own/listed' = ' '").run("--baseline known.toml").exits(2).says("known.toml:2:1");
}

#[test]
fn a_baseline_never_excuses_a_fault_of_the_harness() {
    let folder = failing_with("[host.sh.failures]\n'own/listed' = 'Known.'");
    folder.scenario("listed", format!("cwd = 'missing'\n{LISTS_TOOLS}")).run("--baseline known.toml").exits(3);
    assert_eq!(folder.outcomes(), ["error"]);
}

#[test]
fn writing_a_baseline_keeps_reasons_and_comments() {
    let folder = Folder::new();
    let failing = format!("{LISTS_TOOLS}expect.exit = 9");
    folder.scenario("old", &failing).scenario("new", &failing);
    let known = "# Ours.\n[host.sh.failures]\n'own/listed' = 'Mended.'\n# Why.\n'own/old' = 'Our reason.'\n'own/gone' = 'Gone.'\n";
    folder.write("known.toml", known).run("--baseline known.toml").exits(1);
    folder.hostcheck("baseline results.json known.toml").exits(0).says("1 added, 1 removed").says("Kept 1");
    assert!(folder.read("known.toml").contains("'own/gone' = 'Gone.'"));
    folder.hostcheck("baseline results.json known.toml --prune").exits(0).says("0 added, 1 removed");
    insta::assert_snapshot!(folder.read("known.toml"));
    folder.run("--baseline known.toml").exits(0);
    folder.hostcheck("baseline results.json").exits(0);
    folder.run("--baseline baseline.toml").exits(0);
}
