//! A host's counts and claim, as terminal text.

use anstyle::Style;

use super::claim::Claim;
use super::styled::{BOLD, DIM, GREEN, RED, block, inline};
use super::tally::{HostTally, LevelCounts};
use super::words::counted;
use crate::results::Rule;
use crate::text::abridged;

const WIDTH: usize = 110;
const LISTED_CAUSES: usize = 10;
/// For each cause of rules that were not reached.
const LISTED_RULES: usize = 6;

pub fn host_summary<'a>(tally: &HostTally<'a>, rules: &'a [Rule]) -> String {
    let (claim, levels) = (Claim::new(tally, rules), tally.levels());
    let name = inline(&format!("{} {}", tally.host.name, tally.host.version));
    let mut out = format!("{BOLD}{name}{BOLD:#}: {}\n", tally.counts);
    if !levels.is_empty() {
        out += &format!("  {DIM}rules         passed  failed  not tested{DIM:#}\n");
    }
    out.extend(levels.iter().map(level_line));
    out += &(revisions(&claim) + &other_revision(&claim) + &unreached(&claim));
    for advice in &claim.mend_first {
        out += &format!("\n{}", block(&format!("Mend first: {advice}"), 2, RED.bold()));
    }
    out
}

fn level_line(level: &LevelCounts) -> String {
    let alarm = if level.failed > 0 { RED } else { Style::new() };
    let mut out =
        format!("  {:<12}{:>8}{alarm}{:>8}{alarm:#}{:>12}", level.label, level.passed, level.failed, level.not_tested);
    let gaps = Vec::from_iter(level.gaps.iter().map(|(gap, count)| format!("{count} {}", gap.label())));
    let remarks = [
        (!gaps.is_empty()).then(|| gaps.join(", ")),
        (level.partial > 0).then(|| format!("{} passed with some cases skipped", level.partial)),
        (!level.counts).then(|| "outside the claim".to_owned()),
    ];
    out.extend(remarks.into_iter().flatten().map(|remark| format!("  {DIM}({remark}){DIM:#}")));
    out + "\n"
}

fn revisions(claim: &Claim) -> String {
    let mut out = String::new();
    for revision in &claim.revisions {
        out += &heading(&revision.title);
        for level in &revision.levels {
            out += &format!("    {}: {}\n", level.label, level.counts());
            out += &names("failed: ", level.failed.iter().copied(), RED);
            out += &names("passed: ", level.passed.iter().copied(), GREEN);
        }
    }
    out
}

fn other_revision(claim: &Claim) -> String {
    let lines: String = claim
        .other_revision
        .iter()
        .map(|it| format!("    {}:\n{}", it.fate, names("", it.rules.iter().copied(), Style::new())))
        .collect();
    if lines.is_empty() { lines } else { heading("Rules of another revision, outside the claim") + &lines }
}

fn unreached(claim: &Claim) -> String {
    if claim.unreached.is_empty() {
        return String::new();
    }
    let mut out = heading("Not reached");
    for group in claim.unreached.iter().take(LISTED_CAUSES) {
        let count = group.rules.len();
        out += &format!("    {}: {}\n", counted(count, "rule"), inline(&abridged(&group.cause, 200)));
        let more = (count > LISTED_RULES).then(|| format!("and {} more", count - LISTED_RULES));
        out += &names("", group.rules.iter().copied().take(LISTED_RULES).chain(more.as_deref()), DIM);
    }
    let rest: usize = claim.unreached.iter().skip(LISTED_CAUSES).map(|group| group.rules.len()).sum();
    out.extend((rest > 0).then(|| block(&format!("and {rest} more, which --html and --markdown list"), 4, DIM)));
    out
}

fn heading(title: &str) -> String {
    format!("\n  {BOLD}{}{BOLD:#}\n", inline(title))
}

/// As many names on each line as fit, in a column beside the label.
fn names<'a>(label: &str, names: impl Iterator<Item = &'a str>, style: Style) -> String {
    const INDENT: usize = 6;
    let margin = INDENT + label.len();
    let mut lines = Vec::<String>::new();
    for name in names.map(inline) {
        match lines.last_mut().filter(|line| margin + line.len() + name.len() + ", ,".len() <= WIDTH) {
            Some(line) => *line += &format!(", {name}"),
            None => lines.push(name),
        }
    }
    if lines.is_empty() {
        return String::new();
    }
    format!("{:INDENT$}{style}{label}{style:#}{}\n", "", lines.join(&format!(",\n{:margin$}", "")))
}
