//! Reports for a terminal or a CI log. Colour only repeats what the text already says.

use std::collections::BTreeSet;

use anstyle::Style;

use super::case::{Status, cause, failed_checks};
use super::gist::{deed, gist};
pub use super::styled::foreign;
use super::styled::{BOLD, DIM, GREEN, RED, YELLOW, block, indented, inline};
use super::styled_claim::host_summary;
pub use super::styled_diff::text_diff;
use super::{causes, overall, tally};
use crate::results::{CaseResult, Exit, Moment, Outcome, Results, Rule};
use crate::text::abridged;

/// For each failed check.
const MARKED_MOMENTS: usize = 3;
const LISTED_GROUPS: usize = 50;
const LISTED_IN_GROUP: usize = 5;

/// One status line, without a line break.
pub fn case_line(case: &CaseResult) -> String {
    let time = match case.outcome {
        Outcome::Skip => String::new(),
        _ => format!("{}.{:02}s", case.duration_ms / 1000, case.duration_ms % 1000 / 10),
    };
    let (status, host, scenario) = (Status::of(case), inline(&case.host), inline(&case.scenario));
    let style = style_of(status);
    let mut line = format!("{style}{:>7}{style:#} {DIM}{time:>7}{DIM:#}  {host:<13}  {scenario}", status.label());
    if matches!(status, Status::Skip | Status::Known) && !cause(case).is_empty() {
        let headline = cause(case).lines().next().unwrap_or_default();
        line += &format!("  {DIM}({}){DIM:#}", inline(&abridged(headline, 200)));
    }
    // A pass must not seem to vouch for more than the case tested.
    for (partly, label) in [(false, "not tested"), (true, "partly tested")] {
        let rules = Vec::from_iter(case.untested.iter().filter(|it| it.partly == partly).map(|it| it.rule.as_str()));
        if status == Status::Pass && !rules.is_empty() {
            line += &format!("  {DIM}({label}: {}){DIM:#}", inline(&rules.join(", ")));
        }
    }
    line
}

/// Why a case failed, changed or ended in an error: indented lines to go under its status line.
pub(super) fn case_details(case: &CaseResult, rules: &[Rule]) -> String {
    let mut out = block(&case.title, 4, BOLD) + &failures(case, rules);
    if let Some(reason) = &case.reason {
        let label = if case.baselined { "baselined" } else { "reason" };
        out += &block(&format!("{label}: {reason}"), 4, Style::new());
    }
    if let Some(snapshot) = &case.snapshot {
        let heading = match (&case.golden, case.outcome) {
            (Some(_), _) => Some("The output differs from the golden (- golden, + seen):"),
            (None, Outcome::Changed) => Some("There is no golden yet. The output was:"),
            (None, _) => None,
        };
        if let Some(heading) = heading {
            out += &block(heading, 4, YELLOW);
            out += &indented(&text_diff(case.golden.as_deref().unwrap_or_default(), snapshot), 6);
        }
    }
    if case.outcome != Outcome::Changed {
        out += &last_moments(case);
    }
    for (label, value) in [("sandbox", &case.kept), ("rerun", &case.rerun)] {
        if let Some(value) = value {
            out += &format!("    {DIM}{label}:{DIM:#} {}\n", inline(value));
        }
    }
    out
}

/// The unexpected cases by their likely cause. One case stands for each group in full.
pub fn unexpected(results: &Results) -> String {
    let mut out = String::new();
    for group in causes::unexpected(results) {
        let first = group.cases[0];
        out.push('\n');
        out.extend(group.heading().map(|heading| block(&heading, 0, BOLD)));
        out += &format!("{}\n{}", case_line(first), case_details(first, &results.rules));
        // What a failed precondition keeps from running is the same failure again.
        if causes::failed_precondition(first).is_some() && group.cases.len() > 1 {
            out += &block(&format!("and {} more, in the same way", group.cases.len() - 1), 3, DIM);
            continue;
        }
        for case in &group.cases[1..] {
            out += &format!("{}\n    {}\n", case_line(case), in_brief(case, &results.rules));
        }
    }
    out
}

/// The first rule that a case breaks and how, on one line.
pub(super) fn in_brief(case: &CaseResult, rules: &[Rule]) -> String {
    let blamed = case.failures.first().map(|failure| match rules.iter().find(|rule| rule.id == failure.rule) {
        Some(rule) => format!("{} ({}), ", rule.id, rule.level.label()),
        None => format!("{}, ", failure.rule),
    });
    let how = case.failures.first().map_or(cause(case), |failure| &failure.message);
    let how = how.lines().filter(|line| !line.starts_with(" nearest: ")).map(str::trim).collect::<Vec<_>>().join("; ");
    format!("{DIM}{}{DIM:#}", inline(&(blamed.unwrap_or_default() + &abridged(&how, 160))))
}

/// Each failed check once, under the rules that it blames.
pub(super) fn failures(case: &CaseResult, rules: &[Rule]) -> String {
    let (mut out, mut blamed) = (String::new(), Vec::new());
    for check in failed_checks(case) {
        if check.rules != blamed {
            out.extend(check.rules.iter().map(|id| rule_lines(id, rules)));
            blamed = check.rules;
        }
        if !case.file.is_empty() {
            let line = check.line.map(|line| format!(":{line}")).unwrap_or_default();
            out += &format!("    {DIM}at{DIM:#} {}{line}\n", inline(&case.file));
        }
        out += &block(check.message, 6, RED);
    }
    out
}

fn rule_lines(id: &str, rules: &[Rule]) -> String {
    let name = format!("    {DIM}rule{DIM:#} {BOLD}{}{BOLD:#}", inline(id));
    let Some(rule) = rules.iter().find(|rule| rule.id == id) else { return name + "\n" };
    let source = rule.source.as_ref().map(|source| format!("; {}", inline(source))).unwrap_or_default();
    format!("{name} ({}{source})\n{}", rule.level.label(), block(&rule.statement, 6, Style::new()))
}

/// The end of the transcript. MCP messages, the host's output and other events each get a share, so that no kind
/// crowds out the rest. The entries that failed checks are about are there too, marked `>`.
fn last_moments(case: &CaseResult) -> String {
    let timeline = &case.timeline;
    let about = case.failures.iter().flat_map(|failure| failure.moments.iter().take(MARKED_MOMENTS));
    let marked: BTreeSet<usize> = about.copied().filter(|at| *at < timeline.len()).collect();
    let (mut messages, mut outputs, mut others) = (6, 3, 4);
    let mut shown = marked.clone();
    for (at, moment) in timeline.iter().enumerate().rev() {
        let share = match (moment.party.as_str(), moment.kind.as_str()) {
            (_, "received" | "sent" | "malformed" | "unreadable") => &mut messages,
            ("host", _) => &mut outputs,
            _ => &mut others,
        };
        if *share > 0 {
            *share -= 1;
            shown.insert(at);
        }
    }
    if shown.is_empty() {
        return String::new();
    }
    let mut out = format!("    {DIM}timeline ({} of {} entries):{DIM:#}\n", shown.len(), timeline.len());
    let width = |of: fn(&Moment) -> &str| shown.iter().map(|at| of(&timeline[*at]).len().min(20)).max().unwrap_or(0);
    let (party_width, kind_width) = (width(|moment| &moment.party), width(deed));
    for at in shown {
        let moment @ Moment { at_ms, party, text, .. } = &timeline[at];
        let (mut text, subject) = (abridged(text.trim_end(), 200), gist(moment).subject);
        if moment.kind == "received" && !text.contains(&subject) {
            text = format!("({subject}) {text}");
        }
        let (party, deed, text) = (inline(party), inline(deed(moment)), inline(&text));
        let mark = if marked.contains(&at) { format!("{RED}>{RED:#}") } else { " ".to_owned() };
        out += format!("    {DIM}{at_ms:>6} ms{DIM:#} {mark} {party:<party_width$}  {deed:<kind_width$}  {text}")
            .trim_end();
        out.push('\n');
    }
    out
}

/// The end of a run: what each host can claim, and what needs attention.
pub fn summary(results: &Results) -> String {
    let mut sections: Vec<_> =
        tally::by_host(results).iter().map(|tally| host_summary(tally, &results.rules)).collect();
    let groups = causes::unexpected(results);
    if !groups.is_empty() {
        let mut list = format!("{BOLD}Unexpected{BOLD:#}\n");
        list.extend(groups.iter().take(LISTED_GROUPS).map(group_summary));
        let rest: usize = groups.iter().skip(LISTED_GROUPS).map(|group| group.cases.len()).sum();
        list.extend((rest > 0).then(|| format!("  and {rest} more\n")));
        sections.push(list);
    }
    for (title, notes, style) in [("Notes", &results.notes, YELLOW), ("Problems", &overall::problems(results), RED)] {
        let lines: String = notes.iter().map(|it| block(&format!("{}: {}", it.host, it.message), 2, style)).collect();
        sections.extend((!notes.is_empty()).then(|| format!("{BOLD}{title}{BOLD:#}\n{lines}")));
    }
    sections.join("\n")
}

/// The last lines of a run: what limits its counts, and how many cases were judged.
pub fn conclusion(results: &Results) -> String {
    let caveats: String = overall::caveats(results).iter().map(|caveat| block(caveat, 0, YELLOW)).collect();
    let style = if results.exit() == Exit::AsExpected { GREEN } else { RED };
    caveats + &block(&overall::conclusion(results), 0, style.bold())
}

fn group_summary(group: &causes::Group) -> String {
    let Some(heading) = group.heading() else {
        let level = group.level.map(|level| format!("  {DIM}({}){DIM:#}", level.label())).unwrap_or_default();
        return format!("{}{level}\n", case_line(group.cases[0]));
    };
    let mut lines: String = group.cases.iter().take(LISTED_IN_GROUP).map(|case| case_line(case) + "\n").collect();
    if group.cases.len() > LISTED_IN_GROUP {
        lines += &block(&format!("and {} more", group.cases.len() - LISTED_IN_GROUP), 3, DIM);
    }
    block(&heading, 3, BOLD) + &indented(&lines, 4)
}

fn style_of(status: Status) -> Style {
    match status {
        Status::Pass => GREEN,
        Status::Skip => DIM,
        Status::Known => YELLOW,
        Status::Changed => YELLOW.bold(),
        Status::Fail | Status::Error => RED.bold(),
    }
}

/// A case's details without colour or indent, for the reports that quote them.
pub(super) fn plain_details(case: &CaseResult, rules: &[Rule]) -> String {
    let details = anstream::adapter::strip_str(&case_details(case, rules)).to_string();
    details.split_inclusive('\n').map(|line| line.strip_prefix("    ").unwrap_or(line)).collect()
}
