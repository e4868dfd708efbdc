//! A comparison as terminal text.

use std::cell::LazyCell;
use std::collections::HashMap;

use anstyle::Style;
use indexmap::IndexMap;

use super::compare::{CasePair, Comparison, HostPair, Runs, Shift};
use super::divergence::{Background, Difference, Run, first_differences};
use super::output;
use crate::report::case::cause;
use crate::report::styled::{BOLD, DIM, GREEN, RED, YELLOW, block, indented, inline};
use crate::report::styled_diff::{diff_line, diff_lines};
use crate::report::terminal::{failures, in_brief};
use crate::report::words::counted;
use crate::report::{causes, overall, tally};
use crate::results::{CaseResult, Exit, Outcome};
use crate::text::abridged;

const SECTIONS: [(Shift, &str, Style); 11] = [
    (Shift::Regression, "Regressions", RED),
    (Shift::FailsDifferently, "Still failing, in another way", RED),
    (Shift::FailsUncompared, "Failing, and not tested before", RED),
    (Shift::NoLongerTested, "No longer tested", RED),
    (Shift::TestsLess, "Passing, but testing less", RED),
    (Shift::Fix, "Fixes", GREEN),
    (Shift::FailsLess, "Still failing, but less", GREEN),
    (Shift::NotComparable, "Not comparable, after an error of the harness", RED),
    (Shift::NewlyTested, "Newly tested", Style::new()),
    (Shift::New, "New cases", Style::new()),
    (Shift::Removed, "Removed cases", Style::new()),
];

impl Comparison<'_> {
    /// Unless `all` is set, long lists of lesser news are cut short, and failures with one cause are shown once.
    pub fn render(&self, all: bool) -> String {
        let limit = if all { usize::MAX } else { 10 };
        let (mut sections, mut changed) = (Vec::new(), 0);
        for pair in &self.pairs {
            sections.push(heading(pair));
            sections.extend(self.capabilities(pair));
            let background = LazyCell::new(|| background_of(pair));
            for (shift, title, style) in SECTIONS {
                let cases: Vec<_> = pair.cases.iter().filter(|case| case.shift == Some(shift)).collect();
                let lines = || cases.iter().map(|case| case_line(case) + "\n");
                let entries = match shift {
                    _ if cases.is_empty() => continue,
                    Shift::Regression | Shift::FailsDifferently | Shift::FailsUncompared => {
                        self.failures(&cases, &background, all)
                    }
                    Shift::NoLongerTested | Shift::NotComparable => by_reason(&cases),
                    Shift::TestsLess => cases.iter().map(|case| with_dropped_rules(case)).collect(),
                    Shift::Fix | Shift::FailsLess => lines().collect(),
                    Shift::NewlyTested | Shift::New | Shift::Removed => listed(lines(), limit, 2),
                };
                sections.push(section_title(title, cases.len(), style) + &entries);
            }
            let (outputs, repeated) = output::changes(&pair.cases);
            changed += outputs.len();
            sections.extend((!outputs.is_empty()).then(|| changed_output(&outputs, &repeated, limit)));
        }
        sections.push(self.notes() + &self.conclusion(changed));
        sections.join("\n")
    }

    fn capabilities(&self, pair: &HostPair) -> Vec<String> {
        let line = |id: &&str| {
            let meaning = self.new.capabilities.iter().find(|it| it.id == *id).map_or("", |it| &it.meaning);
            format!("  {}  {DIM}{}{DIM:#}\n", inline(id), inline(meaning))
        };
        let section = |(found, title, style)| {
            let ids = pair.capabilities_now(found);
            (!ids.is_empty())
                .then(|| section_title(title, ids.len(), style) + &ids.iter().map(line).collect::<String>())
        };
        [(false, "Capabilities lost", RED), (true, "Capabilities gained", GREEN)]
            .into_iter()
            .filter_map(section)
            .collect()
    }

    /// Failures by their likely cause. One case stands for each group in full, unless `all` is set.
    fn failures(&self, cases: &[&CasePair], background: &Background, all: bool) -> String {
        let (mut with_symptoms, mut by_id) = (Vec::new(), HashMap::new());
        for (case, run) in cases.iter().filter_map(|case| Some((case, case.news()?))) {
            let differences = case.old.worst().map(|old| first_differences(old, run, background)).unwrap_or_default();
            let symptoms = differences.iter().map(Difference::symptom).chain(causes::symptoms(run));
            with_symptoms.push((run, symptoms.collect()));
            by_id.insert(case.scenario, (case, differences));
        }
        let mut out = String::new();
        for group in causes::group(with_symptoms, &self.new.rules) {
            let mut entries = String::new();
            for (at, run) in group.cases.iter().enumerate() {
                let (case, differences) = &by_id[run.scenario.as_str()];
                entries += &match at == 0 || all {
                    true => format!("{}\n{}", case_line(case), self.evidence(run, differences)),
                    false => format!("{}  {}\n", case_line(case), in_brief(run, &self.new.rules)),
                };
            }
            out += &match group.heading() {
                Some(heading) => block(&heading, 2, BOLD) + &indented(&entries, 2),
                None => entries,
            };
        }
        out
    }

    fn evidence(&self, run: &CaseResult, differences: &[Difference]) -> String {
        let mut out = failures(run, &self.new.rules);
        if !differences.is_empty() {
            out += &block("the timelines first part at", 4, DIM);
        }
        for difference in differences {
            let (side, style) = if difference.run == Run::Old { ("old", RED) } else { ("new", GREEN) };
            out += &format!("      {style}only {side}:{style:#} {}\n", inline(&difference.shown));
        }
        out.extend(run.rerun.iter().map(|rerun| format!("    {DIM}rerun:{DIM:#} {}\n", inline(rerun))));
        out
    }

    fn notes(&self) -> String {
        let mut notes = Vec::new();
        for (side, results, alone) in [("old", self.old, &self.only_old), ("new", self.new, &self.only_new)] {
            notes.extend(overall::caveats(results).into_iter().map(|caveat| format!("{side}: {caveat}")));
            if !alone.is_empty() {
                notes.push(format!("Only in the {side} results, and not compared: {}", alone.join(", ")));
            }
        }
        let unjudged = self.unjudged_hosts().map(|host| overall::judged_on_nothing(self.new, host));
        notes.extend(unjudged.map(|note| format!("new: {}: {}", note.host, note.message)));
        notes.iter().map(|note| block(note, 0, YELLOW)).collect()
    }

    fn conclusion(&self, changed: usize) -> String {
        let count = |shift| self.cases().filter(|case| case.shift == Some(shift)).count();
        let fixes = count(Shift::Fix);
        let mut parts = vec![
            counted(count(Shift::Regression) + self.lost_capabilities(), "regression"),
            format!("{fixes} {}", if fixes == 1 { "fix" } else { "fixes" }),
            counted(changed, "changed output"),
        ];
        for (shift, words) in [
            (Shift::FailsDifferently, "failing in another way"),
            (Shift::FailsUncompared, "failing and not tested before"),
            (Shift::NoLongerTested, "no longer tested"),
            (Shift::TestsLess, "testing less"),
            (Shift::Removed, "removed"),
            (Shift::NotComparable, "not comparable"),
        ] {
            parts.extend((count(shift) > 0).then(|| format!("{} {words}", count(shift))));
        }
        parts.extend((self.lost_hosts() > 0).then(|| format!("{} missing", counted(self.lost_hosts(), "host"))));
        let shared = self.cases().filter(|case| case.is_shared()).count();
        let style = if self.exit() == Exit::AsExpected { GREEN } else { RED };
        block(&format!("{} in {}", parts.join(", "), counted(shared, "shared case")), 0, style.bold())
    }
}

fn background_of(pair: &HostPair) -> Background {
    let mut background = Background::default();
    for case in &pair.cases {
        match (case.shift, case.old.worst().zip(case.news())) {
            (None, Some((old, new))) => background.add_unmoved(old, new),
            (Some(_), Some((old, new))) if new.outcome == Outcome::Fail => background.add_failing(old, new),
            _ => {}
        }
    }
    background
}

/// Without a line break.
fn case_line(case: &CasePair) -> String {
    let states: Vec<_> = [&case.old, &case.new].into_iter().filter_map(state).collect();
    format!("  {}  {DIM}{}{DIM:#}", inline(case.scenario), states.join(" -> "))
}

fn with_dropped_rules(case: &CasePair) -> String {
    let rules = case.dropped.iter().map(|(rule, cause)| block(&format!("{rule}: {}", abridged(cause, 400)), 4, DIM));
    format!("{}\n{}", case_line(case), rules.collect::<String>())
}

/// Cases that were skipped or ended in an error, with each reason once, below its cases.
fn by_reason(cases: &[&CasePair]) -> String {
    let mut groups = IndexMap::<&str, String>::new();
    for case in cases {
        let error = case.new.0.iter().chain(&case.old.0).find(|run| run.outcome == Outcome::Error).copied();
        let reason = error.or(case.new.worst()).map(cause).unwrap_or_default();
        *groups.entry(reason).or_default() += &(case_line(case) + "\n");
    }
    groups.into_iter().map(|(reason, lines)| lines + &block(&abridged(reason, 400), 4, DIM)).collect()
}

fn heading(pair: &HostPair) -> String {
    let line = |(side, tally): (&str, &tally::HostTally)| {
        let name = inline(&format!("{} {}", tally.host.name, tally.host.version));
        format!("{DIM}{side}{DIM:#} {BOLD}{name}{BOLD:#}: {}\n", tally.counts)
    };
    [("old", &pair.old), ("new", &pair.new)].map(line).concat()
}

fn state(runs: &Runs) -> Option<String> {
    Some(match runs.worst()?.outcome {
        Outcome::Fail if runs.0.len() > 1 => format!("fail ({} of {} runs)", runs.failed(), runs.0.len()),
        Outcome::Fail => "fail".into(),
        Outcome::Pass | Outcome::Changed => "pass".into(),
        Outcome::Skip => "skip".into(),
        Outcome::Error => "error".into(),
    })
}

fn changed_output(outputs: &[output::ChangedOutput], repeated: &[output::Repeated], limit: usize) -> String {
    let mut out = section_title("Changed output", outputs.len(), YELLOW);
    for group in repeated {
        out += &format!("  {BOLD}The same change in {} cases{BOLD:#}\n", group.scenarios.len());
        out.extend(group.examples.iter().map(|line| format!("    {}\n", diff_line(line))));
        out += &listed(group.scenarios.iter().map(|scenario| block(&format!("in {scenario}"), 4, DIM)), limit / 2, 4);
    }
    out.extend(outputs.iter().filter(|output| !output.unique.is_empty() || output.varies).map(own_changes));
    out
}

fn own_changes(output: &output::ChangedOutput) -> String {
    let all_its_own = output.lines.iter().filter(|line| line.is_change()).count() == output.unique.len();
    let notes = [(!all_its_own, "besides the changes above"), (output.varies, "varies between repetitions")];
    let notes: String = notes.iter().filter(|(holds, _)| *holds).map(|(_, note)| format!("  ({note})")).collect();
    let lines = match all_its_own {
        true => diff_lines(&output.lines),
        false => output.unique.iter().map(|place| diff_line(&output.lines[*place]) + "\n").collect(),
    };
    format!("  {BOLD}{}{BOLD:#}{DIM}{notes}{DIM:#}\n{}", inline(output.scenario), indented(&lines, 4))
}

fn section_title(title: &str, count: usize, style: Style) -> String {
    block(&format!("{title} ({count})"), 0, style.bold())
}

fn listed(entries: impl ExactSizeIterator<Item = String>, limit: usize, indent: usize) -> String {
    let more = entries.len().saturating_sub(limit);
    let rest = (more > 0).then(|| block(&format!("and {more} more (--all lists them)"), indent, DIM));
    entries.take(limit).chain(rest).collect()
}
