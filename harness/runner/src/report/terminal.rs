//! Reports for a terminal or a CI log. Colour only repeats what the text already says.

use std::collections::BTreeSet;

use anstyle::{AnsiColor, Style};

use super::case::{Status, cause, failed_checks};
use super::overall;
use super::tally::{self, HostTally};
use super::word_diff::{self, Line, Piece};
use super::words::counted;
use crate::results::{CaseResult, Exit, Moment, Outcome, Results, Rule};
use crate::text::{abridged, printable};

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const RED: Style = AnsiColor::Red.on_default();
pub(super) const GREEN: Style = AnsiColor::Green.on_default();
pub(super) const YELLOW: Style = AnsiColor::Yellow.on_default();

const CONTEXT_LINES: usize = 2;
const LISTED_CASES: usize = 50;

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
        line += &format!("  {DIM}({}){DIM:#}", inline(&abridged(cause(case), 200)));
    }
    line
}

/// Why a case failed, changed or ended in an error: indented lines to go under its status line.
pub fn case_details(case: &CaseResult, rules: &[Rule]) -> String {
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
        out += &last_moments(&case.timeline);
    }
    for (label, value) in [("sandbox", &case.kept), ("rerun", &case.rerun)] {
        if let Some(value) = value {
            out += &format!("    {DIM}{label}:{DIM:#} {}\n", inline(value));
        }
    }
    out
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
/// crowds out the rest.
fn last_moments(timeline: &[Moment]) -> String {
    let (mut messages, mut outputs, mut others) = (6, 3, 4);
    let mut shown = BTreeSet::new();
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
    let width = |of: fn(&Moment) -> &String| shown.iter().map(|at| of(&timeline[*at]).len().min(20)).max().unwrap_or(0);
    let (party_width, kind_width) = (width(|moment| &moment.party), width(|moment| &moment.kind));
    for at in shown {
        let Moment { at_ms, party, kind, text } = &timeline[at];
        let (party, kind, text) = (inline(party), inline(kind), inline(&abridged(text.trim_end(), 200)));
        out += format!("    {DIM}{at_ms:>6} ms{DIM:#}  {party:<party_width$}  {kind:<kind_width$}  {text}").trim_end();
        out.push('\n');
    }
    out
}

/// The end of a run: what each host can claim, and what needs attention.
pub fn summary(results: &Results) -> String {
    let mut sections: Vec<_> = tally::by_host(results).iter().map(host_summary).collect();
    let unexpected: Vec<_> = results.unexpected().collect();
    if !unexpected.is_empty() {
        let mut list = format!("{BOLD}Unexpected{BOLD:#}\n");
        list.extend(unexpected.iter().take(LISTED_CASES).map(|case| case_line(case) + "\n"));
        if unexpected.len() > LISTED_CASES {
            list += &format!("  and {} more\n", unexpected.len() - LISTED_CASES);
        }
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

fn host_summary(tally: &HostTally) -> String {
    let name = inline(&format!("{} {}", tally.host.name, tally.host.version));
    let mut out = format!("{BOLD}{name}{BOLD:#}: {}\n", tally.counts);
    let claims = tally.claims();
    if !claims.is_empty() {
        out += &format!("  {DIM}rules         passed  failed  not tested{DIM:#}\n");
    }
    for claim in claims {
        let alarm = if claim.failed > 0 { RED } else { Style::new() };
        out += &format!("  {:<12}{:>8}{alarm}{:>8}{alarm:#}", claim.level, claim.passed, claim.failed);
        out += &format!("{:>12}", claim.not_tested);
        if claim.partial > 0 {
            out += &format!("  {DIM}({} passed with some cases skipped){DIM:#}", claim.partial);
        }
        if !claim.counts {
            out += &format!("  {DIM}(outside the claim){DIM:#}");
        }
        out.push('\n');
    }
    out
}

/// Changed lines with some context. An edited line is marked `~` and shows its `[-old-]{+new+}` words.
pub fn text_diff(old: &str, new: &str) -> String {
    diff_lines(&word_diff::lines(old, new))
}

pub(super) fn diff_lines(lines: &[Line]) -> String {
    let (mut out, mut hidden) = (String::new(), 0);
    for (at, line) in lines.iter().enumerate() {
        if !lines[at.saturating_sub(CONTEXT_LINES)..lines.len().min(at + CONTEXT_LINES + 1)].iter().any(Line::is_change)
        {
            hidden += 1;
            continue;
        }
        if hidden > 0 {
            out += &format!("{DIM}: {}{DIM:#}\n", counted(std::mem::take(&mut hidden), "unchanged line"));
        }
        out += &diff_line(line);
        out.push('\n');
    }
    out
}

pub(super) fn diff_line(line: &Line) -> String {
    let unbroken = |text: &str| inline(text.strip_suffix('\n').unwrap_or(text));
    let marked = |style: Style, open: &str, text: &str, close: &str| match text {
        "" => String::new(),
        _ => format!("{style}{open}{}{close}{style:#}", inline(text)),
    };
    match line {
        Line::Same(text) => format!("{DIM}|{DIM:#} {}", unbroken(text)),
        Line::Removed(text) => format!("{RED}- {}{RED:#}", unbroken(text)),
        Line::Added(text) => format!("{GREEN}+ {}{GREEN:#}", unbroken(text)),
        Line::Edited(pieces) => pieces.iter().fold(format!("{YELLOW}~{YELLOW:#} "), |out, piece| match piece {
            Piece::Same(text) => out + &unbroken(text),
            Piece::Swapped(old, new) => out + &marked(RED, "[-", old, "-]") + &marked(GREEN, "{+", new, "+}"),
        }),
    }
}

pub(super) fn style_of(status: Status) -> Style {
    match status {
        Status::Pass => GREEN,
        Status::Skip => DIM,
        Status::Known => YELLOW,
        Status::Changed => YELLOW.bold(),
        Status::Fail | Status::Error => RED.bold(),
    }
}

/// Foreign text on one line. GitHub Actions obeys `::` at the start of a log line and `##[` anywhere in it.
pub(super) fn inline(text: &str) -> String {
    let shown = printable(text).replace('\n', "\\n").replace("##[", "##\\[");
    if shown.trim_start().starts_with("::") { shown.replacen("::", "\\::", 1) } else { shown }
}

/// Foreign text with its line breaks.
pub fn foreign(text: &str) -> String {
    text.split('\n').map(inline).collect::<Vec<_>>().join("\n")
}

/// Foreign text on lines of its own.
pub(super) fn block(text: &str, indent: usize, style: Style) -> String {
    text.split_terminator('\n').map(|line| format!("{:indent$}{style}{}{style:#}\n", "", inline(line))).collect()
}

pub(super) fn indented(lines: &str, indent: usize) -> String {
    lines.lines().map(|line| format!("{:indent$}{line}\n", "")).collect()
}

/// A case's details without colour or indent, for the reports that quote them.
pub(super) fn plain_details(case: &CaseResult, rules: &[Rule]) -> String {
    let details = anstream::adapter::strip_str(&case_details(case, rules)).to_string();
    details.split_inclusive('\n').map(|line| line.strip_prefix("    ").unwrap_or(line)).collect()
}
