//! The claim and the support matrix, in Markdown.

use super::claim::Claim;
use super::markdown_text::{named, row, text};
use super::support::{self, Cell};
use super::tally::{Gap, HostTally};
use super::words::counted;
use crate::results::{Results, Rule};

/// Each host's rules by level and verdict.
pub fn counts(hosts: &[HostTally]) -> String {
    let mut out = "\n### Rules\n\n| Host | Level | Passed | Failed ".to_owned();
    out += "| Not applicable | Not selected | Not reached | Of another revision |\n|---|---|--:|--:|--:|--:|--:|--:|\n";
    for tally in hosts {
        let mut name = text(&tally.host.name);
        for level in tally.levels() {
            let outside = if level.counts { "" } else { " (outside the claim)" };
            let partial = if level.partial > 0 { format!(" ({} with skips)", level.partial) } else { String::new() };
            let tested =
                [format!("{}{outside}", level.label), format!("{}{partial}", level.passed), level.failed.to_string()];
            let gaps = [Gap::NotApplicable, Gap::NotSelected, Gap::NotReached, Gap::OtherRevision];
            let gaps = gaps.map(|gap| level.gaps.get(&gap).unwrap_or(&0).to_string());
            out += &row(&std::mem::take(&mut name), tested.into_iter().chain(gaps).collect());
        }
    }
    out
}

/// One host's rules by name. The long lists are folded.
pub fn claim<'a>(tally: &HostTally<'a>, rules: &'a [Rule]) -> String {
    let (claim, mut out) = (Claim::new(tally, rules), String::new());
    out.extend(claim.mend_first.iter().map(|advice| format!("\n> **Mend first:** {}\n", text(advice))));
    for revision in &claim.revisions {
        out += &format!("\n**{}**\n\n", text(&revision.title));
        for level in &revision.levels {
            out += &format!("- {}: {}\n", level.label, level.counts());
            if !level.failed.is_empty() {
                out += &format!("  - Failed: {}\n", names(&level.failed));
            }
            if !level.passed.is_empty() {
                out += &format!("  - <details><summary>Passed</summary>{}</details>\n", names(&level.passed));
            }
        }
    }
    if !claim.other_revision.is_empty() {
        out += "\n**Rules of another revision, outside the claim**\n\n";
        out.extend(claim.other_revision.iter().map(|it| format!("- {}: {}\n", it.fate, names(&it.rules))));
    }
    if !claim.unreached.is_empty() {
        out += "\n**Not reached**\n\n";
    }
    for group in &claim.unreached {
        let summary = format!("{}: {}", counted(group.rules.len(), "rule"), text(&group.cause));
        out += &format!("- <details><summary>{summary}</summary>{}</details>\n", names(&group.rules));
    }
    if out.is_empty() { out } else { format!("\n### The claim of {}\n{out}", named(tally.host, " ")) }
}

fn names<'a>(ids: impl IntoIterator<Item = &'a &'a str>) -> String {
    Vec::from_iter(ids.into_iter().map(|id| format!("<code>{}</code>", text(id)))).join(", ")
}

pub fn support(results: &Results) -> String {
    let mut out = row("Support", results.hosts.iter().map(|host| named(host, "<br>")).collect());
    out += &format!("|---|{}\n", ":-:|".repeat(results.hosts.len()));
    let sections = support::sections(results);
    for section in &sections {
        out += &row(&format!("**{}**", section.title), vec![String::new(); results.hosts.len()]);
        out.extend(section.rows.iter().map(|it| row(&text(it.label), it.cells.iter().map(support_cell).collect())));
    }
    out + match sections.is_empty() {
        true => "\nThese results hold no measurement.\n",
        false => "\nEach yes and no was measured; – means not measured. † marks what the host's adapter declares.\n",
    }
}

pub fn is_support(head: &str) -> bool {
    head.starts_with("| Support | ") && head.contains("\n|---|:-:|")
}

fn support_cell(cell: &Cell) -> String {
    let word = match cell.measured {
        Some(true) => "yes",
        Some(false) if cell.declared => "**no**",
        Some(false) => "no",
        None => "–",
    };
    if cell.declared { format!("{word} †") } else { word.to_owned() }
}
