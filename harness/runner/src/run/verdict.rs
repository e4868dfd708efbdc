//! From a case to its result: skipping it or playing it, and then comparing its golden.

use std::time::Instant;

use super::Options;
use crate::case::{self, Conditions, Desk};
use crate::golden::{Comparison, Goldens};
use crate::halt::Halt;
use crate::host::Host;
use crate::results::{CaseResult, Outcome};
use crate::rules::Rulebook;
use crate::scenario::Case;

pub(super) struct Judge<'a> {
    pub rulebook: &'a Rulebook,
    pub goldens: &'a Goldens,
    pub conditions: &'a Conditions,
    pub options: &'a Options,
}

impl Judge<'_> {
    /// Nothing for a case that was interrupted.
    pub fn result(&self, host: &Host, case: &Case, desk: &mut Desk) -> Option<CaseResult> {
        let began = Instant::now();
        let played = match self.reason_to_skip(host, case) {
            Some(reason) => case::Played { halt: Some(Halt::Skip(reason)), ..Default::default() },
            None => case::play(case, host, self.conditions, desk),
        };
        let mut result = CaseResult {
            host: host.name.clone(),
            scenario: case.id.clone(),
            title: case.title.clone(),
            file: case.source.name.clone(),
            rules: case.rules.clone(),
            duration_ms: began.elapsed().as_millis() as u64,
            failures: played.failures,
            snapshot: played.snapshot,
            kept: played.kept,
            files: played.files,
            timeline: played.timeline,
            ..CaseResult::default()
        };
        (result.outcome, result.reason) = match played.halt {
            Some(Halt::Interrupted) => return None,
            Some(Halt::Skip(reason)) => (Outcome::Skip, Some(reason)),
            Some(fault) => (Outcome::Error, Some(fault.to_string())),
            None if result.failures.is_empty() => self.by_golden(host, case, &mut result),
            None => (Outcome::Fail, None),
        };
        if result.outcome == Outcome::Fail && case.has_golden {
            self.goldens.withdraw(host, case);
        }
        let uncited = result.failures.iter().map(|failure| &failure.rule).find(|rule| !case.rules.contains(rule));
        result.rules.extend(uncited.cloned());
        result.rerun = (!matches!(result.outcome, Outcome::Pass | Outcome::Skip)).then(|| self.rerun(host, case));
        Some(result)
    }

    fn by_golden(&self, host: &Host, case: &Case, result: &mut CaseResult) -> (Outcome, Option<String>) {
        match result.snapshot.as_ref().map(|snapshot| self.goldens.compare(host, case, snapshot)) {
            None | Some(Ok(Comparison::Agrees)) => (Outcome::Pass, None),
            Some(Ok(Comparison::Differs(stored))) => {
                result.golden = stored;
                (Outcome::Changed, None)
            }
            Some(Err(error)) => (Outcome::Error, Some(error.to_string())),
        }
    }

    fn reason_to_skip(&self, host: &Host, case: &Case) -> Option<String> {
        if let Some(os) = case.os.filter(|os| os.name() != std::env::consts::OS) {
            return Some(format!("needs {}, and this is {}", os.name(), std::env::consts::OS));
        }
        if let Some(feature) = case.needs.iter().find(|feature| !host.adapter.features.contains(feature)) {
            return Some(format!("needs {} (feature `{feature}`)", self.rulebook.feature(feature).unwrap_or_default()));
        }
        case.rules.iter().filter_map(|id| self.rulebook.rules.get(id)).find_map(|rule| {
            let since = rule.since.as_ref().filter(|since| host.is_older_than(since))?;
            Some(format!("`{}` holds since version {since}, and this is {}", rule.id, host.version))
        })
    }

    fn rerun(&self, host: &Host, case: &Case) -> String {
        let Options { bin, golden, baseline, scenarios, invoked_as, .. } = self.options;
        let mut words = [&invoked_as[..], &[case.id.clone(), "--host".into(), host.given_as.clone()]].concat();
        let paths = [
            ("--bin", bin.as_slice()),
            ("--scenarios", scenarios),
            ("--golden", golden.as_slice()),
            ("--baseline", baseline.as_slice()),
        ];
        for (flag, paths) in paths {
            words.extend(paths.iter().flat_map(|path| [flag.to_owned(), path.display().to_string()]));
        }
        words.extend(case.is_slow().then(|| "--slow".to_owned()));
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    }
}
