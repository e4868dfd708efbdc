//! `cargo xtask history`: does each case of `history.toml` fail before a host's fix, and pass with it?

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc;
use std::{env, fs, thread};

use clap::Parser;
use serde::Deserialize;

use crate::error::Result;
use crate::workspace;

const DATA: &str = "xtask/history.toml";

#[derive(Parser)]
#[command(name = "cargo xtask history", no_binary_name = true)]
struct Args {
    /// Only the fixes whose case, or whose `HOST@VERSION` with the fix, begins with one of these
    filters: Vec<String>,
    /// Use this binary, in place of a build
    #[arg(long, value_name = "PATH")]
    hostcheck: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct History {
    fix: Vec<Fix>,
}

/// The data file explains each key.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fix {
    host: String,
    adapter: Option<String>,
    before: String,
    after: String,
    bug: String,
    case: String,
    fails_with: String,
    origin: Origin,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Origin {
    Caught,
    Written,
}

/// One version of a host, and the adapter that runs it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Release<'a> {
    host: &'a str,
    version: &'a str,
    adapter: Option<&'a str>,
}

/// The part of a results file that is needed here.
#[derive(Deserialize)]
struct Results {
    results: Vec<CaseResult>,
}

#[derive(Deserialize)]
struct CaseResult {
    scenario: String,
    outcome: Outcome,
    failures: Vec<Failure>,
    reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Pass,
    Fail,
    Changed,
    Skip,
    Error,
}

#[derive(Deserialize)]
struct Failure {
    message: String,
}

pub fn run(args: &[String]) -> Result<ExitCode> {
    let args = Args::parse_from(args);
    let text = fs::read_to_string(workspace::root().join(DATA))?;
    let mut fixes = toml::from_str::<History>(&text).map_err(|cause| format!("{DATA}: {cause}"))?.fix;
    fixes.retain(|fix| args.filters.is_empty() || args.filters.iter().any(|filter| fix.matches(filter)));
    if fixes.is_empty() {
        eprintln!("error: no fix in {DATA} has a case or a HOST@VERSION that begins with {:?}", args.filters);
        return Ok(ExitCode::from(2));
    }

    let hostcheck = args.hostcheck.map_or_else(|| workspace::build(&["--bin", "hostcheck"]), Ok)?;
    let lab = Lab { hostcheck, folder: workspace::fresh_folder("history")? };
    let ran = lab.run_all(&fixes);

    println!("| Host | Fails on | Passes on | The bug | Case | Origin |\n|---|---|---|---|---|---|");
    let mut doubts = Vec::new();
    for fix in &fixes {
        match fix.confirm(&ran) {
            Ok(()) => println!("{}", fix.row()),
            Err(cause) => doubts.push(format!("not confirmed: {}: {cause}", fix.case)),
        }
    }
    println!("\n{} of {} fixes confirmed", fixes.len() - doubts.len(), fixes.len());
    doubts.iter().for_each(|doubt| eprintln!("{doubt}"));
    eprintln!("The reports and the evidence are in {}", lab.folder.display());
    Ok(if doubts.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

type Ran<'a> = BTreeMap<Release<'a>, Result<Results>>;

impl Fix {
    fn releases(&self) -> [Release<'_>; 2] {
        [&self.before, &self.after].map(|version| Release {
            host: &self.host,
            version,
            adapter: self.adapter.as_deref(),
        })
    }

    fn matches(&self, filter: &str) -> bool {
        let [_, after] = self.releases();
        self.case.starts_with(filter) || after.name().starts_with(filter)
    }

    fn confirm(&self, ran: &Ran) -> Result<()> {
        let [before, after] = self.releases();
        let failed = self.result(ran, before, Outcome::Fail)?;
        // A release that merely does not start, or does not fit the adapter, fails too.
        if !failed.failures.iter().any(|failure| failure.message.contains(&self.fails_with)) {
            return Err(format!("{} fails, but not with {:?}: {}", before.name(), self.fails_with, failed.why()).into());
        }
        self.result(ran, after, Outcome::Pass).map(drop)
    }

    fn result<'a>(&self, ran: &'a Ran<'a>, release: Release<'a>, wanted: Outcome) -> Result<&'a CaseResult> {
        let name = release.name();
        let results = ran[&release].as_ref().map_err(|cause| format!("{name}: {cause}"))?;
        match results.results.iter().find(|result| result.scenario == self.case) {
            Some(result) if result.outcome == wanted => Ok(result),
            Some(other) => Err(format!("{name} gave {:?}, not {wanted:?}. {}", other.outcome, other.why()).into()),
            None => Err(format!("{name} has no result for it").into()),
        }
    }

    fn row(&self) -> String {
        let Self { host, before, after, bug, case, .. } = self;
        let origin = match self.origin {
            Origin::Caught => "caught",
            Origin::Written => "written",
        };
        format!("| {host} | {before} | {after} | {bug} | `{case}` | {origin} |")
    }
}

impl CaseResult {
    fn why(&self) -> &str {
        self.failures.first().map(|failure| &failure.message).or(self.reason.as_ref()).map_or("", String::as_str)
    }
}

impl Release<'_> {
    fn name(&self) -> String {
        format!("{}@{}", self.host, self.version)
    }

    /// A copy that `hostcheck host install` has made is used, and left where it is.
    fn is_in_users_cache(&self) -> bool {
        let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
        cache.is_some_and(|cache| cache.join("hostcheck/hosts").join(self.name()).is_dir())
    }
}

/// Installs releases and runs them, with a folder for each.
struct Lab {
    hostcheck: PathBuf,
    folder: PathBuf,
}

impl Lab {
    fn run_all<'a>(&self, fixes: &'a [Fix]) -> Ran<'a> {
        let mut cases: BTreeMap<Release, BTreeSet<&str>> = BTreeMap::new();
        for fix in fixes {
            for release in fix.releases() {
                cases.entry(release).or_default().insert(&fix.case);
            }
        }
        // The next release is installed while one runs. No more are on disk at once, since each takes up to 500 MB.
        let (sender, installed) = mpsc::sync_channel(0);
        thread::scope(|scope| {
            let cases = &cases;
            scope.spawn(move || {
                let mut installs = cases.keys().map(|&release| (release, self.install(release)));
                installs.try_for_each(|(release, bin)| sender.send((release, bin.map_err(|cause| cause.to_string()))))
            });
            let runs = installed.into_iter().zip(1..).map(|((release, bin), number)| {
                eprintln!("{number} of {}: {}", cases.len(), release.name());
                let results = bin.map_err(Into::into).and_then(|bin| self.run(release, &bin, &cases[&release]));
                if let Err(cause) = fs::remove_dir_all(self.cache(release)) {
                    eprintln!("could not remove the install of {}: {cause}", release.name());
                }
                (release, results)
            });
            runs.collect()
        })
    }

    fn folder_of(&self, release: Release) -> PathBuf {
        self.folder.join(format!("{}@{}", release.adapter.unwrap_or(release.host), release.version))
    }

    fn cache(&self, release: Release) -> PathBuf {
        self.folder_of(release).join("cache")
    }

    /// Returns the executable. Without `--corpus`, the pinned version goes to the cache like any other.
    fn install(&self, release: Release) -> Result<PathBuf> {
        let cache = self.cache(release);
        fs::create_dir_all(&cache)?;
        let mut install = Command::new(&self.hostcheck);
        install.args(["host", "install", &release.name()]);
        if !release.is_in_users_cache() {
            install.env("XDG_CACHE_HOME", &cache);
        }
        // npm would otherwise keep every download in the user's own cache.
        install.env("npm_config_cache", cache.join("npm"));
        let printed = workspace::output(&mut install)?;
        Ok(printed.lines().last().ok_or("the install named no executable")?.into())
    }

    fn run(&self, release: Release, bin: &Path, cases: &BTreeSet<&str>) -> Result<Results> {
        let (root, folder) = (workspace::root(), self.folder_of(release));
        let (results, report) = (folder.join("results.json"), folder.join("report.txt"));
        let adapter =
            release.adapter.map_or(release.host.into(), |name| root.join(format!("xtask/history/{name}.toml")));
        // The bundled goldens pin the wording of other versions.
        let no_goldens = folder.join("golden");
        fs::create_dir(&no_goldens)?;

        let mut run = Command::new(&self.hostcheck);
        run.arg("--corpus").arg(root).args(["run", "--slow", "--exact"]).args(cases);
        run.arg("--host").arg(adapter).arg("--bin").arg(bin).arg("--golden").arg(no_goldens);
        run.arg("--json").arg(&results).arg("--evidence").arg(folder.join("evidence"));
        // Its exit code says little here, since half of the cases are meant to fail.
        let output = fs::File::create(&report)?;
        run.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).status()?;
        let json = fs::read(results).map_err(|_| format!("the run left no results; see {}", report.display()))?;
        Ok(serde_json::from_slice(&json)?)
    }
}
