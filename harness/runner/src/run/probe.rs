//! Cases of the runner's own, which test no rule but find something out about a host.

use std::sync::LazyLock;

use indexmap::{IndexMap, IndexSet};
use regex_lite::Regex;

use crate::error::Result;
use crate::evidence::{Evidence, Output};
use crate::execute::{Host, Worker, Workspace, execute};
use crate::judge::{Revisions, Verdict, judge_and_mask};
use crate::parse::rulebook::Rulebook;
use crate::parse::scenario::{self, Case, Context, HostCommand, Intent, LaunchOptions};
use crate::parse::source::Source;

static VERSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\d+(\.\d+)+([-+]\w+([.-]\w+)*)?").expect("the expression is valid"));
/// A line that is about something else than the host itself, if the host's name is not in it.
static OTHER_SUBJECT: LazyLock<Regex> = LazyLock::new(|| {
    let runtimes =
        r"node(\.?js)?|npm|npx|pnpm|yarn|bun|deno|python\d?|pip|uv|java|jdk|openjdk|dotnet|go|rustc|ruby|glibc";
    Regex::new(&format!(r"(?i)\b({runtimes}|warn(ing)?|deprecat\w*|error|update|available)\b")).expect("it is valid")
});

/// `text` is a scenario without its title and rules.
pub fn case(name: &str, text: &str) -> Result<Case> {
    let source = Source { name: name.to_owned(), text: format!("title = ''\nrules = []\n{text}") };
    let context = Context { rulebook: &Rulebook::default(), shared_steps: &IndexMap::new(), is_bundled: false };
    Ok(scenario::load(name, source, &context, |_| Ok(()))?.remove(0))
}

/// Runs the adapter's `version.args`, which must succeed.
pub fn version_case() -> Result<Case> {
    let mut case = case("version", "[[step]]\nrun = []\nexpect.exit = 0")?;
    case.steps[0].intent = Intent::Start(HostCommand::Version, LaunchOptions::default());
    Ok(case)
}

/// The evidence comes back masked.
pub fn try_case(case: &Case, host: &Host, workspace: &Workspace) -> Result<(Verdict, Evidence)> {
    let mut evidence = Worker::once(|worker| execute(case, host, workspace, None, worker).evidence)?;
    let (assessment, _) = judge_and_mask(case, &host.profile, &mut evidence, &Revisions::default(), &host.secrets);
    Ok((assessment.verdict, evidence))
}

/// Asks the host for its version, in a sandbox like any other command. Returns a warning if it stays unknown.
pub fn learn_version(host: &mut Host, workspace: &Workspace) -> Result<Option<String>> {
    if host.profile.version.is_some() {
        return Ok(None);
    }
    let found = match host.profile.adapter.version.args {
        None => Err("its adapter has neither `version.args` nor `version.fixed`".to_owned()),
        Some(_) => match try_case(&version_case()?, host, workspace)? {
            (Verdict::Held(_), evidence) => version_in(&evidence.output_of(0), host),
            _ => Err("the command in `version.args` failed; `hostcheck host check` shows how".to_owned()),
        },
    };
    tracing::debug!(host = host.profile.name, ?found, "asked for the version");
    host.profile.version = found.as_ref().ok().cloned();
    let consequence = "Rules with `since` are all tested, and a baseline for one version does not apply";
    Ok(found.err().map(|cause| format!("the version of {} is unknown: {cause}. {consequence}.", host.profile.name)))
}

fn version_in(output: &Output, host: &Host) -> Result<String, String> {
    if let Some(pattern) = &host.profile.adapter.version.pattern {
        let found = pattern.captures(&output.both()).and_then(|groups| Some(groups.get(1)?.as_str().to_owned()));
        return found.ok_or_else(|| "nothing that it printed matches `version.pattern`".to_owned());
    }
    guess_version(output, &host.profile.name)
}

/// The first number of the one line that is most likely about the host. Between equally likely lines it does not guess.
fn guess_version(output: &Output, name: &str) -> Result<String, String> {
    let mentions_host = |line: &str| {
        line.to_lowercase().split(|it: char| !it.is_alphanumeric() && it != '-').any(|word| word == name.to_lowercase())
    };
    let mut candidates = Vec::new();
    for (is_stdout, text) in [(true, &output.stdout), (false, &output.stderr)] {
        for line in text.lines() {
            let Some(number) = VERSION.find(line) else { continue };
            // What follows the number, as in `1.4.0 (node 22.3.0)`, does not make it another's.
            if !OTHER_SUBJECT.is_match(&line[..number.start()]) {
                let stands_alone = line.trim().trim_start_matches('v') == number.as_str();
                candidates.push(((mentions_host(line) || stands_alone, is_stdout), number.as_str()));
            }
        }
    }
    let best = candidates.iter().map(|(likelihood, _)| *likelihood).max();
    let likeliest: IndexSet<&str> =
        candidates.iter().filter(|it| Some(it.0) == best).map(|(_, number)| *number).collect();
    match Vec::from_iter(likeliest)[..] {
        [] => Err("it printed no version of its own; set `version.pattern` or `version.fixed`".to_owned()),
        [only] => Ok(only.to_owned()),
        ref several => Err(format!("it printed {}; pick one with `version.pattern`", several.join(" and "))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hosts_own_version_is_told_from_others() {
        for (stdout, stderr, version) in [
            ("2.1.328 (Claude Code)", "", Some("2.1.328")),
            ("Using Node.js 22.3.0\nacme 1.4.0-beta.2", "", Some("1.4.0-beta.2")),
            ("Using Node.js 22.3.0\nWidget v1.4.0 (node 22.3.0)", "", Some("1.4.0")),
            ("Loaded plug-in 7.1\nv1.4.0", "", Some("1.4.0")),
            ("Widget 1.4.0", "libfoo 3.2 is old", Some("1.4.0")),
            ("", "Update available: acme 2.0.0\nacme 1.4", Some("1.4")),
            ("Using Node.js 22.3.0", "", None),
            ("Widget 1.4.0\nGadget 2.0.0", "", None),
        ] {
            let output = Output { stdout: stdout.into(), stderr: stderr.into() };
            assert_eq!(guess_version(&output, "acme").ok().as_deref(), version, "{stdout}");
        }
    }
}
