//! The Markdown report, in GitHub's flavour.

use std::collections::BTreeMap;

use super::case::{Status, area, cause};
use super::markdown_text::{named, row, text};
use super::tally::{self, Counts, HostTally};
use super::terminal::plain_details;
use super::words::counted;
use super::{causes, markdown_claim, overall, support};
use crate::results::{CaseResult, Note, Results};
use crate::text::abridged;

const DETAILS_LIMIT: usize = 8000;

/// The whole report in at most `limit` bytes. What matters most comes first, and what does not fit is left out.
pub fn report(results: &Results, limit: usize) -> String {
    const CUT: &str = "\nThe rest is left out for size. The results file and the HTML report hold everything.\n";
    let hosts = tally::by_host(results);
    let problems = overall::problems(results);
    let heading = |title: &str, count: usize| (count > 0).then(|| format!("\n### {title}\n\n"));
    let known = || results.results.iter().filter(|case| Status::of(case) == Status::Known);

    let parts = [format!("## hostcheck: {}\n", overall::conclusion(results))]
        .into_iter()
        .chain(overall::caveats(results).into_iter().map(|caveat| format!("\n> **Note:** {}\n", text(&caveat))))
        .chain([outcomes(&hosts), markdown_claim::counts(&hosts)])
        .chain(hosts.iter().map(|tally| markdown_claim::claim(tally, &results.rules)))
        .chain(
            (!support::sections(results).is_empty())
                .then(|| format!("\n### Support\n\n{}", markdown_claim::support(results))),
        )
        .chain([format!("\n### Areas\n\n{}", matrix(results))])
        .chain(heading("Problems", problems.len()))
        .chain(problems.iter().map(list_item))
        .chain(heading("Unexpected", results.unexpected().count()))
        .chain(causes::unexpected(results).into_iter().flat_map(|group| group_details(group, results)))
        .chain(heading("Notes", results.notes.len()))
        .chain(results.notes.iter().map(list_item))
        .chain(heading(&counted(known().count(), "known failure"), known().count()))
        .chain(known().map(|it| format!("- **{}** {}: {}\n", text(&it.host), text(&it.scenario), text(cause(it)))));

    let mut out = String::new();
    for part in parts {
        if out.len() + part.len() + CUT.len() > limit {
            return if CUT.len() <= limit { out + CUT } else { out };
        }
        out += &part;
    }
    out
}

pub fn is_report(head: &str) -> bool {
    head.starts_with("## hostcheck: ")
}

fn list_item(note: &Note) -> String {
    let lines: Vec<String> = note.message.lines().map(|line| text(line.trim())).collect();
    format!("- **{}**: {}\n", text(&note.host), lines.join("<br>"))
}

fn outcomes(hosts: &[HostTally]) -> String {
    let mut out = "\n| Host | Passed | Failed | Failed as known | Changed | Error | Skipped |\n".to_owned();
    out += "|---|--:|--:|--:|--:|--:|--:|\n";
    for tally in hosts {
        let Counts { pass, fail, known, changed, skip, error } = tally.counts;
        out += &format!("| {} | {pass} | {fail} | {known} | {changed} | {error} | {skip} |\n", named(tally.host, " "));
    }
    out
}

pub fn matrix_alone(results: &Results) -> String {
    alone(matrix(results), results)
}

pub fn support_alone(results: &Results) -> String {
    alone(markdown_claim::support(results), results)
}

/// A table, with what a reader would miss without the rest of the report.
fn alone(table: String, results: &Results) -> String {
    let is_partial = results.incomplete || results.is_one_shard();
    let caveats = overall::caveats(results).into_iter().filter(|_| is_partial).map(|it| format!("\n{}\n", text(&it)));
    let unjudged = results.unjudged_hosts().map(|host| overall::judged_on_nothing(results, host));
    [table].into_iter().chain(caveats).chain(unjudged.map(|it| format!("\n{}", list_item(&it)))).collect()
}

pub fn is_matrix(head: &str) -> bool {
    head.starts_with("| Area | ") && head.contains("\n|---|--:|")
}

/// Cases by area and host.
fn matrix(results: &Results) -> String {
    let hosts = tally::by_host(results);
    let mut areas = BTreeMap::<&str, Vec<Counts>>::new();
    for (column, tally) in hosts.iter().enumerate() {
        for case in &tally.cases {
            areas.entry(area(&case.scenario)).or_insert_with(|| vec![Counts::default(); hosts.len()])[column].add(case);
        }
    }
    let mut out = row("Area", hosts.iter().map(|tally| named(tally.host, "<br>")).collect());
    out += &format!("|---|{}\n", "--:|".repeat(hosts.len()));
    for (area, counts) in &areas {
        out += &row(&text(area), counts.iter().map(cell).collect());
    }
    out += &row("All", hosts.iter().map(|tally| cell(&tally.counts)).collect());
    out + "\nCases whose checks held, of those that ran; bold where some did not. Skipped cases are in parentheses.\n"
}

fn cell(counts: &Counts) -> String {
    let held = counts.pass + counts.changed;
    let ran = match held + counts.fail + counts.known + counts.error {
        0 => "–".to_owned(),
        ran if ran == held => format!("{held}/{ran}"),
        ran => format!("**{held}/{ran}**"),
    };
    if counts.skip > 0 { format!("{ran} ({})", counts.skip) } else { ran }
}

/// The cases of a group stand between what they share and a rule.
fn group_details<'a>(group: causes::Group<'a>, results: &'a Results) -> impl Iterator<Item = String> {
    let heading = group.heading().map(|heading| format!("\n**{}**\n\n", text(&heading)));
    let rule = heading.as_ref().map(|_| "\n---\n\n".to_owned());
    heading.into_iter().chain(group.cases.into_iter().map(|case| details(case, results))).chain(rule)
}

fn details(case: &CaseResult, results: &Results) -> String {
    let body = abridged(&plain_details(case, &results.rules), DETAILS_LIMIT);
    let longest_run = body.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    let (status, scenario, host) = (Status::of(case).label(), text(&case.scenario), text(&case.host));
    let summary = format!("<summary><b>{status}</b> <code>{scenario}</code> on {host}</summary>");
    format!("<details>{summary}\n\n{fence}text\n{}\n{fence}\n\n</details>\n", body.trim_end())
}
