//! `hostcheck rules --coverage`

use hostcheck_runner::error::{Error, Result, suggestion};
use hostcheck_runner::{Corpus, Coverage, Ledger, Sentence, Source};

const LEDGER: &str = include_str!("ledger.toml");

type Page<'a> = (&'a str, Vec<(&'a str, &'a Sentence)>);

/// The counts of every page; or, of the pages whose names begin with one of `wanted`, each sentence as well.
pub fn lines(corpus: &Corpus, wanted: &[String]) -> Result<Vec<String>> {
    let source = Source { name: "harness/cli/ledger.toml".to_owned(), text: LEDGER.to_owned() };
    let ledger = Ledger::read(&source, &corpus.rulebook)?;
    let mut pages = Vec::from_iter(ledger.pages());
    if wanted.is_empty() {
        return Ok(counts(&pages));
    }
    let fits = |page: &Page, start: &str| page.0.to_lowercase().starts_with(&start.to_lowercase());
    if let Some(unknown) = wanted.iter().find(|start| !pages.iter().any(|page| fits(page, start))) {
        let hint = suggestion(unknown, pages.iter().map(|page| page.0));
        return Err(Error::Input(format!("no page of the specification begins with `{unknown}`{hint}")));
    }
    pages.retain(|page| wanted.iter().any(|start| fits(page, start)));
    Ok(pages.iter().flat_map(sentences).chain(counts(&pages)).collect())
}

fn sentences((page, sentences): &Page) -> Vec<String> {
    let mut lines = Vec::new();
    for in_section in sentences.chunk_by(|first, second| first.0 == second.0) {
        lines.push(format!("{page}: {}", in_section[0].0));
        for (_, Sentence { level, text, only, state }) in in_section {
            let only = only.map(|revision| format!(" ({} only)", revision.name())).unwrap_or_default();
            lines.push(format!("  {:6}  {text}{only}", level.label()));
            lines.push(match state {
                Coverage::Covered(rules) => format!("          covered: {}", rules.join(", ")),
                Coverage::Unobservable(why) => format!("          not observable: {why}"),
                Coverage::Open(need) => format!("          open: {need}"),
            });
        }
        lines.push(String::new());
    }
    lines
}

fn counts(pages: &[Page]) -> Vec<String> {
    let all = ("All", pages.iter().flat_map(|page| page.1.clone()).collect());
    let width = pages.iter().map(|page| page.0.len()).fold("Page".len(), usize::max);
    let row = |(name, sentences): &Page| {
        let count = |is_it: fn(&Coverage) -> bool| sentences.iter().filter(|(_, it)| is_it(&it.state)).count();
        let covered = count(|state| matches!(state, Coverage::Covered(_)));
        let unobservable = count(|state| matches!(state, Coverage::Unobservable(_)));
        let open = count(|state| matches!(state, Coverage::Open(_)));
        format!("{name:width$}  {:9}  {covered:7}  {unobservable:14}  {open:4}", sentences.len())
    };
    let heading = format!("{:width$}  sentences  covered  not observable  open", "Page");
    [heading].into_iter().chain(pages.iter().chain([&all]).map(row)).collect()
}
