//! `cargo xtask mutants`: how many bugs planted in the engine do the scenarios' explicit checks catch?

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::{Command, ExitCode};

use crate::error::Result;
use crate::workspace;

const TARGET_PERCENT: usize = 95;
/// Far above a whole run. A mutant that hangs the engine meets the scenarios' own deadlines first.
const TIMEOUT_S: &str = "600";

pub fn run(args: &[String]) -> Result<ExitCode> {
    let (mut seed, mut wanted) = (1, 120);
    for pair in args.chunks(2) {
        match pair {
            [flag, number] if flag == "--seed" => seed = number.parse()?,
            [flag, number] if flag == "--viable" => wanted = number.parse()?,
            _ => return Err("usage: cargo xtask mutants [--seed N] [--viable N]".into()),
        }
    }
    let listed = workspace::output(cargo_mutants().arg("--list"));
    let listed = listed.map_err(|cause| format!("this needs `cargo install cargo-mutants`: {cause}"))?;
    let mut population: Vec<&str> = listed.lines().collect();
    population.sort_by_cached_key(|name| shuffled_place(seed, name));

    check_unmutated()?;
    let (mut caught, mut missed, mut drawn) = (0, Vec::new(), 0);
    while caught + missed.len() < wanted && drawn < population.len() {
        // About a quarter do not compile, and each further batch begins with a build of the whole workspace.
        let end = population.len().min(drawn + (wanted - caught - missed.len()) * 7 / 5);
        let output = workspace::fresh_folder(&format!("mutants/seed-{seed}-from-{drawn}"))?;
        test_all_but(&[&population[..drawn], &population[end..]].concat(), &output)?;
        let listed_in = |file: &str| -> Result<Vec<String>> {
            Ok(fs::read_to_string(output.join("mutants.out").join(file))?.lines().map(str::to_owned).collect())
        };
        caught += listed_in("caught.txt")?.len();
        missed.extend([listed_in("missed.txt")?, listed_in("timeout.txt")?].concat());
        drawn = end;
    }
    let viable = caught + missed.len();
    missed.iter().for_each(|name| println!("survived: {name}"));
    let percent = 100.0 * caught as f64 / viable as f64;
    println!(
        "seed {seed}: drew {drawn} of {} mutants; {caught} of {viable} viable ones caught ({percent:.1}%)",
        population.len()
    );
    Ok(ExitCode::from(u8::from(viable < wanted || caught * 100 < viable * TARGET_PERCENT)))
}

fn cargo() -> Command {
    let mut cargo = workspace::cargo();
    cargo.env("CARGO_TARGET_DIR", workspace::root().join("target/mutants/build"));
    cargo
}

/// `.cargo/mutants.toml` names the code that implements rules, and makes the scenarios the only test.
fn cargo_mutants() -> Command {
    let mut cargo = cargo();
    cargo.args(["mutants", "--package", "hostcheck-engine", "--colors", "never"]);
    cargo
}

fn shuffled_place(seed: u64, name: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    (seed, name).hash(&mut hasher);
    hasher.finish()
}

/// cargo-mutants' own check would run the engine's tests in place of the scenarios.
fn check_unmutated() -> Result<()> {
    workspace::run(cargo().args(["test", "--package", "mcp-hostcheck", "--test", "scenarios"]))
}

fn test_all_but(others: &[&str], output: &Path) -> Result<()> {
    // `--re` lets through every mutant that deletes a field, but `--iterate` skips exactly those that it finds listed.
    fs::create_dir(output.join("mutants.out"))?;
    fs::write(output.join("mutants.out/previously_caught.txt"), others.join("\n"))?;
    let mut mutants = cargo_mutants();
    mutants.args(["--iterate", "--timeout", TIMEOUT_S, "--caught", "--baseline", "skip", "--output"]).arg(output);
    // 2 and 3 report survivors and timeouts.
    match mutants.status()?.code() {
        Some(0 | 2 | 3) => Ok(()),
        code => Err(format!("cargo mutants failed with {code:?}").into()),
    }
}
