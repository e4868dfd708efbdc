//! A whole search: listing the versions, installing and testing them, and telling the result.

use std::collections::BTreeMap;

use tokio_util::sync::CancellationToken;

use super::behaviour::{Aspect, Behaviour};
use super::cache::Cache;
use super::search::{Finding, Tester, search};
use super::trial::{BisectOptions, run_case};
use crate::corpus::{Bundle, Corpus, Filter};
use crate::error::{Error, Result, suggestion};
use crate::install::{Installer, Package};
use crate::os::watch_for_interrupt;
use crate::report::diff::{Comparison, Side};
use crate::results::{CaseResult, Outcome, Results};

pub struct Conclusion {
    /// Terminal text that compares the two versions at the boundary.
    pub diff: Option<String>,
    pub summary: String,
    /// The first version that differs, if one was found.
    pub version: Option<String>,
}

pub fn bisect(options: &BisectOptions, bundle: &Bundle, progress: fn(&str)) -> Result<Conclusion> {
    require_one_case(options, bundle)?;
    let package = Package::of_host(&options.host, bundle, &options.scenarios)?;
    let interrupted = watch_for_interrupt()?;
    let installer = package.installer(&interrupted)?;
    let [old, new] = [&options.old, &options.new].map(|end| package.resolve(end, &interrupted));
    let versions = versions_between(&old?, &new?, &installer.published_versions(&package.name)?, &package)?;
    progress(&format!("searching {} versions of {}", versions.len(), package.name));

    let cache = Cache::open(&package)?;
    let mut trials = Trials {
        options,
        bundle,
        package,
        installer,
        cache,
        versions,
        interrupted,
        progress,
        results: BTreeMap::new(),
    };
    let finding = search(trials.versions.len(), options.repeat, &mut trials);
    let mut worth_keeping = vec![0, trials.versions.len() - 1];
    if let Ok(Finding::Boundary { before, after, .. }) = finding {
        worth_keeping.extend([before, after]);
    }
    let conclusion = finding.and_then(|finding| trials.conclude(finding));
    if !options.keep {
        let Trials { package, cache, versions, .. } = trials;
        let kept: Vec<_> = worth_keeping.iter().map(|place| package.below(&cache.folder, &versions[*place])).collect();
        cache.remove_all_but(&kept);
    }
    conclusion
}

/// Checked before anything is downloaded.
fn require_one_case(options: &BisectOptions, bundle: &Bundle) -> Result<()> {
    let corpus = Corpus::open(bundle, &options.scenarios)?;
    let scenario = options.case.split('@').next().unwrap_or_default();
    let ids: Vec<String> = corpus.matching(&[Filter::new(scenario)])?.into_iter().map(|case| case.id).collect();
    if ids.contains(&options.case) {
        return Ok(());
    }
    let hint = suggestion(&options.case, &ids);
    Err(Error::Input(format!("`{}` is not the whole id of one case, as `hostcheck list` shows it{hint}", options.case)))
}

/// Oldest first, with both ends. Pre-releases between them are left out: they lie on other branches.
fn versions_between(old: &str, new: &str, published: &[String], package: &Package) -> Result<Vec<String>> {
    let place = |end: &str| {
        let found = published.iter().position(|version| version == end);
        found.ok_or_else(|| Error::Input(format!("{} has no published version {end}", package.name)))
    };
    let (first, last) = (place(old)?, place(new)?);
    if first >= last {
        return Err(Error::Input(format!("--old {old} must be earlier than --new {new}, also in a search for a fix")));
    }
    let between = published[first + 1..last].iter().filter(|version| package.registry.is_release(version));
    Ok([&published[first]].into_iter().chain(between).chain([&published[last]]).cloned().collect())
}

struct Trials<'a> {
    options: &'a BisectOptions,
    bundle: &'a Bundle,
    package: Package,
    installer: Box<dyn Installer>,
    cache: Cache,
    versions: Vec<String>,
    interrupted: CancellationToken,
    progress: fn(&str),
    /// The latest run of each version that could be tested.
    results: BTreeMap<usize, Results>,
}

impl Tester for Trials<'_> {
    fn test(&mut self, place: usize, times: u16) -> Result<Option<Vec<Behaviour>>> {
        let version = &self.versions[place];
        let is_end = place == 0 || place == self.versions.len() - 1;
        match self.install_and_run(version, times) {
            Ok(results) => {
                let runs: Vec<_> = results.results.iter().map(|case| Behaviour::of(case, version)).collect();
                let told: Vec<_> = runs.iter().map(Behaviour::to_string).collect();
                (self.progress)(&format!("{version}: the case {}", told.join(", ")));
                self.results.insert(place, results);
                Ok(Some(runs))
            }
            Err(Error::Harness(cause)) if is_end => Err(Error::Harness(format!("{version} cannot be tested: {cause}"))),
            Err(error) if is_end || self.interrupted.is_cancelled() => Err(error),
            Err(cause) => {
                (self.progress)(&format!("{version}: stepped over: {cause}"));
                Ok(None)
            }
        }
    }
}

impl Trials<'_> {
    fn install_and_run(&self, version: &str, times: u16) -> Result<Results> {
        let found = self.package.find(version, self.bundle);
        let installation = found.unwrap_or_else(|| self.package.below(&self.cache.folder, version));
        if !installation.is_complete() {
            installation.install(&*self.installer)?;
        }
        let results = run_case(self.options, self.bundle, &installation.program(), times, &self.interrupted)?;
        let cannot = |cause: &str| Err(Error::Harness(cause.to_owned()));
        if let Some(case) = results.results.iter().find(|case| case.outcome == Outcome::Error) {
            return cannot(case.reason.as_deref().unwrap_or("the case ended in an error"));
        }
        if results.results.len() != usize::from(times) {
            return cannot("the run did not finish");
        }
        let is_silent = self.package.tells_version && results.hosts.iter().any(|host| host.version == "unknown");
        if is_silent && !results.results.iter().any(CaseResult::checks_held) {
            return cannot("it does not start: it fails the case, and the adapter's `version.args` give no version");
        }
        Ok(results)
    }

    fn conclude(&self, finding: Finding) -> Result<Conclusion> {
        let summary = match finding {
            Finding::Boundary { before, after, aspect, changes_again } => {
                return self.boundary(before, after, aspect, changes_again);
            }
            Finding::EndsAgree(behaviour) => {
                let (old, new) = (&self.versions[0], &self.versions[self.versions.len() - 1]);
                format!("Nothing differs: the case {behaviour} in the same way on {old} and on {new}.")
            }
            Finding::Flaky(place, aspect) => {
                let version = &self.versions[place];
                format!("The case is flaky on {version}: its {aspect} varies between runs, so no version is named.")
            }
        };
        Ok(Conclusion { diff: None, summary, version: None })
    }

    fn boundary(&self, before: usize, after: usize, aspect: Aspect, changes_again: bool) -> Result<Conclusion> {
        let [old, new] = [before, after].map(|place| Side { results: &self.results[&place], host: None });
        let (last_same, version) = (&self.versions[before], &self.versions[after]);
        let mut summary = String::new();
        if after > before + 1 {
            let untested = self.versions[before + 1..after].join(", ");
            summary += &format!("The change may already be in {untested}, which could not be tested.\n");
        }
        if changes_again {
            summary += &format!("The case changes again later; search from --old {version} for that.\n");
        }
        summary += &format!("The {aspect} of {} is unchanged in {last_same}, and first differs in", self.options.case);
        Ok(Conclusion { diff: Some(Comparison::new(old, new)?.render(false)), summary, version: Some(version.clone()) })
    }
}
