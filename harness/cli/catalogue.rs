//! `hostcheck list` and `hostcheck rules`

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use clap::Args;
use hostcheck_runner::error::{Error, Result, suggestion};
use hostcheck_runner::report::terminal::foreign;
use hostcheck_runner::results::Exit;
use hostcheck_runner::run::{self, ListedCase, Options};
use hostcheck_runner::{Bundle, Corpus, Filter, admits};

use crate::console::say;
use crate::coverage;
use crate::run::SelectionArgs;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  hostcheck list portable/http/\n  hostcheck list --rule 'mcp.oauth.*' --host acme.toml"
)]
pub struct ListArgs {
    #[command(flatten)]
    selection: SelectionArgs,
    /// Show what this host would run, and every reason for each skip; it is not started
    #[arg(long, value_name = "NAME|FILE")]
    host: Option<String>,
    /// Print the scenarios' files, with the line numbers that failures name
    #[arg(long, conflicts_with = "host")]
    source: bool,
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  hostcheck rules mcp.http\n  hostcheck rules --features\n  hostcheck rules --coverage"
)]
pub struct RulesArgs {
    /// Prefixes or globs over rule ids; with --coverage, the beginnings of pages' names
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Your own scenarios and rules, beside the bundled ones
    #[arg(long, value_name = "DIR")]
    scenarios: Vec<PathBuf>,
    /// List instead the features that an adapter declares, and the capabilities that a run measures
    #[arg(long)]
    features: bool,
    /// Show instead how much of each page of the MCP specification the rules cover
    #[arg(long, conflicts_with = "features")]
    coverage: bool,
}

pub fn list(args: &ListArgs, bundle: &Bundle) -> Result<Exit> {
    let (selection, scenarios) = (args.selection.selection(true), args.selection.scenarios.clone());
    let cases = run::list(bundle, &Options { selection, scenarios, ..Options::default() }, args.host.as_ref())?;
    if args.source {
        print_sources(&cases);
        return Ok(Exit::AsExpected);
    }
    table(cases.iter().map(|case| (&*case.id, describe(case))).collect());
    if args.host.is_some() {
        let (running, skipped): (Vec<_>, Vec<_>) = cases.iter().partition(|case| case.skips.is_empty());
        let slow = running.iter().filter(|case| case.is_slow).count();
        say(format_args!(
            "\n{} would run, {slow} more with --slow, {} would be skipped",
            running.len() - slow,
            skipped.len()
        ));
    }
    Ok(Exit::AsExpected)
}

fn print_sources(cases: &[ListedCase]) {
    let sources = cases.iter().flat_map(|case| &case.sources);
    let files: BTreeMap<_, _> = sources.map(|source| (&source.name, &source.text)).collect();
    for (name, text) in files {
        let lines: String = text.lines().zip(1..).map(|(line, number)| format!("{number:4}  {line}\n")).collect();
        say(foreign(&format!("{name}\n{lines}")));
    }
}

fn describe(case: &ListedCase) -> String {
    let slow = case.is_slow.then(|| " (slow)".to_owned());
    let version = case.needs_version.iter().map(|version| format!(" (from version {version})"));
    let skips = case.skips.iter().map(|reason| format!("\n    skip: {reason}"));
    let capabilities = case.needs_capabilities.iter().map(|name| format!(" (if it has `{name}`)"));
    [case.title.clone()].into_iter().chain(slow).chain(version).chain(capabilities).chain(skips).collect()
}

pub fn rules(args: &RulesArgs, bundle: &Bundle) -> Result<Exit> {
    let corpus = Corpus::open(bundle, &args.scenarios)?;
    if args.coverage {
        say(foreign(&coverage::lines(&corpus, &args.filters)?.join("\n")));
        return Ok(Exit::AsExpected);
    }
    let filters: Vec<Filter> = args.filters.iter().map(|text| Filter::new(text)).collect();
    let rulebook = &corpus.rulebook;
    if args.features {
        let chosen = rulebook.features.iter().filter(|(name, _)| admits(&filters, name));
        let kind = |name| if rulebook.is_measured(name) { "measured" } else { "declared" };
        table(chosen.map(|(name, meaning)| (name.as_str(), format!("{}  {meaning}", kind(name)))).collect());
        return Ok(Exit::AsExpected);
    }
    if let Some(Filter { text, .. }) = filters.iter().find(|filter| !rulebook.rules.keys().any(|id| filter.matches(id)))
    {
        return Err(Error::Input(format!("no rule matches `{text}`{}", suggestion(text, rulebook.rules.keys()))));
    }
    let mut cases = HashMap::<String, usize>::new();
    for rule in corpus.select(&[])?.into_iter().flat_map(|case| case.rules) {
        *cases.entry(rule).or_default() += 1;
    }
    let chosen: Vec<_> = rulebook.rules.values().filter(|rule| admits(&filters, &rule.id)).collect();
    let rows = chosen.iter().map(|rule| {
        let count = cases.get(&rule.id).copied().unwrap_or(0);
        let noun = if count == 1 { "case" } else { "cases" };
        (&*rule.id, format!("{:12} {count:3} {noun:5}  {}", rule.level.label(), rule.statement))
    });
    table(rows.collect());
    let untested = chosen.iter().filter(|rule| !cases.contains_key(&rule.id)).count();
    say(format_args!("\n{} rules, {untested} without a scenario", chosen.len()));
    Ok(Exit::AsExpected)
}

fn table(rows: Vec<(&str, String)>) {
    let width = rows.iter().map(|(id, _)| id.chars().count()).max().unwrap_or(0).min(60);
    let lines: Vec<String> = rows.iter().map(|(id, text)| format!("{id:width$}  {text}")).collect();
    say(foreign(&lines.join("\n")));
}
