//! What must hold for the bundled scenarios, goldens and schemas as a whole.

use std::fs;

use serde_json::Value;

use crate::support::{Folder, LISTS_TOOLS, REPOSITORY, repository_files};

#[test]
fn every_rule_has_a_scenario() {
    Folder::new().hostcheck("rules").exits(0).says(" rules, 0 without a scenario").never_says("  0 cases");
}

#[track_caller]
fn nothing_passes(folder: &Folder, hosts: &str) {
    folder.hostcheck(&format!("run {hosts} --json results.json")).exits(1);
    let results = folder.results();
    let not_failed = results.iter().filter(|result| !matches!(result["outcome"].as_str(), Some("fail" | "skip")));
    assert_eq!(Vec::from_iter(not_failed.map(|result| result["scenario"].to_string())), [""; 0]);
    assert!(results.iter().filter(|result| result["outcome"] == "fail").count() > 500);
}

/// Both engine adapters, with a shell script in place of the engine.
fn stand_in(script: &str, patience_s: u32) -> (Folder, &'static str) {
    let folder = Folder::new();
    for dialect in ["muse", "claude"] {
        let adapter = format!(
            "extends = 'engine-{dialect}'\nbin = '/bin/sh'\nargs = ['{{{{adapter_dir}}}}/stand-in.sh']\n\
             version.fixed = '99'\npatience_s = {patience_s}\nbusy_ms = 1\nmemory_mb = 1"
        );
        folder.write(&format!("{dialect}.toml"), adapter);
    }
    folder.write("stand-in.sh", script);
    (folder, "--host muse.toml --host claude.toml")
}

#[test]
fn no_scenario_passes_for_true_or_false() {
    nothing_passes(&Folder::new(), "--slow --bin true");
    nothing_passes(&Folder::new(), "--slow --bin false");
}

#[test]
fn no_scenario_passes_for_a_host_that_crashes() {
    let (folder, hosts) = stand_in("kill -SEGV $$", 30);
    nothing_passes(&folder, &format!("{hosts} --slow"));
}

#[test]
fn no_scenario_passes_for_a_host_that_sleeps() {
    let (folder, hosts) = stand_in("exec sleep 600", 1);
    nothing_passes(&folder, hosts);
}

#[test]
fn no_scenario_passes_for_a_host_that_only_prints_every_expected_message() {
    fn gather(value: &Value, expected: bool, texts: &mut std::collections::BTreeSet<String>) {
        match value {
            Value::String(text) if expected => drop(texts.insert(text.clone())),
            Value::Array(items) => items.iter().for_each(|item| gather(item, expected, texts)),
            Value::Object(fields) => {
                for (key, field) in fields.iter().filter(|(key, _)| *key != "lacks") {
                    gather(field, expected || ["output", "stdout", "stderr"].contains(&key.as_str()), texts);
                }
            }
            _ => {}
        }
    }
    let mut texts = Default::default();
    repository_files("scenarios", ".toml").iter().for_each(|file| gather(&as_json(file), false, &mut texts));
    assert!(texts.contains("No MCP servers configured.") || texts.iter().any(|text| text.contains("No MCP servers")));
    let (folder, hosts) = stand_in("exec cat \"$(dirname \"$0\")/expected\"", 30);
    nothing_passes(folder.write("expected", Vec::from_iter(texts).join("\n")), &format!("{hosts} --slow"));
}

#[test]
fn a_bundled_scenario_may_not_rest_on_output_alone() {
    let folder = Folder::new();
    folder.scenario("listed", LISTS_TOOLS.replace("expect.mock.docs.listed = true", "expect.output.contains = 'ok'"));
    folder.hostcheck("list own/ --scenarios own").exits(0);
    fs::rename(folder.path("own"), folder.path("scenarios")).unwrap();
    folder.hostcheck("--corpus . list").exits(2).says("only prints the expected text");
}

#[test]
fn no_scenario_has_a_line_over_120_columns() {
    let is_too_wide = |file: &_| fs::read_to_string(file).unwrap().lines().any(|line| line.chars().count() > 120);
    assert_eq!(
        Vec::from_iter(repository_files("scenarios", ".toml").iter().filter(|file| is_too_wide(file))),
        Vec::<&std::path::PathBuf>::new()
    );
}

#[test]
fn insta_reads_every_golden() {
    for golden in repository_files("golden", ".snap") {
        let snapshot = insta::Snapshot::from_file(&golden).unwrap();
        assert!(snapshot.as_text().unwrap().to_string().starts_with("== step"), "{}", golden.display());
    }
}

fn as_json(file: &std::path::Path) -> Value {
    toml::from_str(&fs::read_to_string(file).unwrap()).unwrap()
}

#[test]
fn the_published_schemas_are_current_and_accept_the_bundled_files() {
    let folder = Folder::new();
    folder.run("").exits(0);
    let (rules, scenarios) =
        repository_files("scenarios", ".toml").into_iter().partition(|it| it.ends_with("rules.toml"));
    let is_steps = |file: &std::path::PathBuf| file.to_string_lossy().ends_with(".steps.toml");
    let is_grammar = |file: &std::path::PathBuf| file.to_string_lossy().ends_with(".grammar.toml");
    let (steps, scenarios) = Vec::into_iter(scenarios).filter(|file| !is_grammar(file)).partition(is_steps);
    let is_baseline = |file: &std::path::PathBuf| file.to_string_lossy().ends_with(".baseline.toml");
    let (baselines, adapters) = repository_files("harness/hosts", ".toml").into_iter().partition(is_baseline);
    let read = |files: Vec<std::path::PathBuf>| -> Vec<Value> { files.iter().map(|file| as_json(file)).collect() };
    let examples = [
        ("scenario", read(scenarios)),
        ("steps", read(steps)),
        ("rules", read(rules)),
        ("adapter", read(adapters)),
        ("baseline", read(baselines)),
        ("mock", vec![serde_json::json!({ "tools": ["echo"] })]),
        ("results", vec![serde_json::from_str(&folder.read("results.json")).unwrap()]),
    ];
    for (kind, values) in examples {
        let path = format!("{REPOSITORY}/docs/schemas/{kind}.json");
        let current = folder.hostcheck(&format!("schema {kind}")).exits(0).text;
        assert!(
            fs::read_to_string(&path).unwrap() == current,
            "run `hostcheck schema {kind} > docs/schemas/{kind}.json`"
        );
        let mut schemas = boon::Schemas::new();
        let schema = boon::Compiler::new().compile(&path, &mut schemas).unwrap();
        values
            .iter()
            .for_each(|value| schemas.validate(value, schema).unwrap_or_else(|error| panic!("{value}\n{error}")));
        assert!(schemas.validate(&serde_json::json!({ "nonsense": 1 }), schema).is_err(), "{kind}");
    }
}
