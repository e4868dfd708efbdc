//! The bundled scenarios on the engine, by their explicit checks alone. `cargo xtask mutants` uses this as its only test.

use std::fs;
use std::process::{Command, Stdio};

use walkdir::WalkDir;

const DIALECTS: [&str; 2] = ["muse", "claude"];

/// The adapter's features, without the one that switches on the scenarios of the engine's own choices. Those were written
/// from the engine, so they would catch its mutants and say nothing of what the corpus finds in another host.
fn promises_of(host: &str) -> Vec<String> {
    let text = fs::read_to_string(format!("{}/harness/hosts/{host}.toml", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let adapter: toml::Table = text.parse().unwrap();
    let features = adapter["features"].as_array().unwrap().iter().map(|feature| feature.as_str().unwrap().to_owned());
    features.filter(|feature| !feature.ends_with(".engine-choices")).collect()
}

/// A mutant in one dialect's folder cannot change the other's verdicts, so leaving that one out only saves time.
fn hosts_to_run() -> Vec<String> {
    let has_mutant = |dialect: &str| {
        let files = WalkDir::new(format!("{}/harness/engine/src/{dialect}", env!("CARGO_MANIFEST_DIR")));
        let mut texts = files.into_iter().flatten().filter_map(|entry| fs::read_to_string(entry.path()).ok());
        texts.any(|text| text.contains("changed by cargo-mutants"))
    };
    let mutated = DIALECTS.into_iter().find(|dialect| has_mutant(dialect));
    let dialects = DIALECTS.into_iter().filter(|dialect| mutated.is_none_or(|mutated| mutated == *dialect));
    dialects.map(|dialect| format!("engine-{dialect}")).collect()
}

#[test]
fn the_engine_meets_every_explicit_check() {
    let folder = tempfile::tempdir().unwrap();
    let mut run = Command::new(env!("CARGO_BIN_EXE_hostcheck"));
    run.args(["run", "--fail-fast", "--golden", "none", "--baseline", "known.toml"]).current_dir(&folder);
    let mut known = String::new();
    for host in hosts_to_run() {
        let adapter = format!("{host}.toml");
        let text = format!("extends = '{host}'\ngoldens_required = false\nfeatures = {:?}", promises_of(&host));
        fs::write(folder.path().join(&adapter), text).unwrap();
        run.args(["--host", &adapter]);
        let baseline = format!("{}/harness/hosts/{host}.baseline.toml", env!("CARGO_MANIFEST_DIR"));
        known += &fs::read_to_string(baseline).unwrap_or_default();
    }
    fs::write(folder.path().join("known.toml"), known).unwrap();
    let output = run.stderr(Stdio::inherit()).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{}", printed.split_once("\n\n").unwrap_or_default().1);
}
