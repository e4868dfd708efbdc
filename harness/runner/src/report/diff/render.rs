//! A comparison as terminal text.

use anstyle::Style;

use super::{CasePair, Comparison, HostPair, Runs, Shift, output};
use crate::report::case::cause;
use crate::report::terminal::{
    BOLD, DIM, GREEN, RED, YELLOW, block, diff_line, diff_lines, failures, indented, inline,
};
use crate::report::words::counted;
use crate::report::{overall, tally};
use crate::results::{Exit, Outcome};
use crate::text::abridged;

const SECTIONS: [(Shift, &str, Style); 10] = [
    (Shift::Regression, "Regressions", RED),
    (Shift::FailsDifferently, "Still failing, in another way", RED),
    (Shift::FailsUncompared, "Failing, and not tested before", RED),
    (Shift::NoLongerTested, "No longer tested", RED),
    (Shift::Fix, "Fixes", GREEN),
    (Shift::FailsLess, "Still failing, but less", GREEN),
    (Shift::NotComparable, "Not comparable, after an error of the harness", RED),
    (Shift::NewlyTested, "Newly tested", Style::new()),
    (Shift::New, "New cases", Style::new()),
    (Shift::Removed, "Removed cases", Style::new()),
];

impl Comparison<'_> {
    /// Long lists of lesser news are cut short unless `all` is set.
    pub fn render(&self, all: bool) -> String {
        let limit = if all { usize::MAX } else { 10 };
        let (mut sections, mut changed) = (Vec::new(), 0);
        for pair in &self.pairs {
            sections.push(heading(pair));
            sections.extend(SECTIONS.iter().filter_map(|section| self.verdicts(pair, section, limit)));
            let (outputs, repeated) = output::changes(&pair.cases);
            changed += outputs.len();
            sections.extend((!outputs.is_empty()).then(|| changed_output(&outputs, &repeated, limit)));
        }
        sections.push(self.notes() + &self.conclusion(changed));
        sections.join("\n")
    }

    fn verdicts(&self, pair: &HostPair, &(shift, title, style): &(Shift, &str, Style), limit: usize) -> Option<String> {
        let cases: Vec<_> = pair.cases.iter().filter(|case| case.shift == Some(shift)).collect();
        let limit = if matches!(shift, Shift::NewlyTested | Shift::New | Shift::Removed) { limit } else { usize::MAX };
        let entries = cases.iter().map(|case| self.entry(case));
        (!cases.is_empty()).then(|| section_title(title, cases.len(), style) + &listed(entries, limit, 2))
    }

    fn entry(&self, case: &CasePair) -> String {
        let states: Vec<_> = [&case.old, &case.new].into_iter().filter_map(state).collect();
        let mut out = format!("  {}  {DIM}{}{DIM:#}\n", inline(case.scenario), states.join(" -> "));
        match case.shift {
            Some(Shift::Regression | Shift::FailsDifferently | Shift::FailsUncompared) => {
                // Repetitions can fail in different ways. The one that fails in a new way is the news.
                let known = case.old.signatures();
                let news = case.new.0.iter().find(|run| run.failures.iter().any(|it| !known.contains(&it.signature())));
                if let Some(run) = news.copied().or(case.new.worst()) {
                    out += &failures(run, &self.new.rules);
                    out.extend(run.rerun.iter().map(|rerun| format!("    {DIM}rerun:{DIM:#} {}\n", inline(rerun))));
                }
            }
            Some(Shift::NoLongerTested | Shift::NotComparable) => {
                let mut runs = case.new.0.iter().chain(&case.old.0);
                let error = runs.find(|run| run.outcome == Outcome::Error).copied();
                out.extend(error.or(case.new.worst()).map(|run| block(&abridged(cause(run), 400), 4, DIM)));
            }
            _ => {}
        }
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
            counted(count(Shift::Regression), "regression"),
            format!("{fixes} {}", if fixes == 1 { "fix" } else { "fixes" }),
            counted(changed, "changed output"),
        ];
        for (shift, words) in [
            (Shift::FailsDifferently, "failing in another way"),
            (Shift::FailsUncompared, "failing and not tested before"),
            (Shift::NoLongerTested, "no longer tested"),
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
