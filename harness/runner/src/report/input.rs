//! Reading results files, and merging those of several shards and hosts.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;

use super::styled::inline;
use crate::disk::{MIB, read_text};
use crate::error::{Error, Result, suggestion};
use crate::results::{FORMAT, HostInfo, Note, Results, ShardInfo};
use crate::text::abridged;

const SIZE_LIMIT: u64 = 1024 * MIB;

pub fn read(path: &Path) -> Result<Results> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }

    let text = read_text(path, SIZE_LIMIT)?;
    let parsed = serde_json::from_str::<Results>(&text);
    // Another format need not parse as this one, and its number explains more than the parser's complaint.
    let format = match &parsed {
        Ok(results) => results.format,
        Err(_) => serde_json::from_str::<Header>(&text).map_or(FORMAT, |header| header.format),
    };
    if format != FORMAT {
        let advice = if format > FORMAT { "; use a newer hostcheck" } else { "" };
        let cause = format!("the results have format {format}, and this hostcheck reads format {FORMAT}{advice}");
        return Err(Error::input_at(path, cause));
    }
    let results = parsed.map_err(|error| {
        let (line, column, cause) = (error.line(), error.column(), error.to_string());
        let cause = inline(&abridged(cause.trim_end_matches(&format!(" at line {line} column {column}")), 400));
        Error::Input(format!("{}:{line}:{column}: not a results file: {cause}", path.display()))
    })?;
    check(&results).map_err(|cause| Error::input_at(path, inline(&cause)))?;
    Ok(results)
}

fn check(results: &Results) -> Result<(), String> {
    let mut names = HashSet::new();
    if let Some(host) = results.hosts.iter().find(|host| !names.insert(&host.name)) {
        return Err(format!("`hosts` names `{}` twice", host.name));
    }
    if let Some(case) = results.results.iter().find(|case| !names.contains(&case.host)) {
        return Err(format!("`{}` ran on `{}`, which is not in `hosts`", case.scenario, case.host));
    }
    match &results.shard {
        Some(ShardInfo { index, count, .. }) if !(1..=*count).contains(index) => {
            Err(format!("there is no shard {index} of {count}"))
        }
        _ => Ok(()),
    }
}

/// One file's share of one host's run.
struct Part<'a> {
    path: &'a Path,
    host: &'a HostInfo,
    shard: Option<&'a ShardInfo>,
}

/// Joins the files of several hosts and shards. Each host must be there whole, and once.
pub fn merge(files: Vec<(PathBuf, Results)>) -> Result<Results> {
    let mut parts = IndexMap::<&str, Vec<Part>>::new();
    for (path, results) in &files {
        for host in &results.hosts {
            parts.entry(&host.name).or_default().push(Part { path, host, shard: results.shard.as_ref() });
        }
    }
    for (name, parts) in &parts {
        check_whole(parts).map_err(|cause| Error::Input(inline(&format!("host `{name}`: {cause}"))))?;
    }
    let (mut notes, mut capabilities) = (IndexSet::new(), IndexMap::new());
    let hosts: IndexMap<_, _> =
        parts.values().map(|parts| (parts[0].host.name.clone(), whole_host(parts, &mut notes))).collect();

    let (mut rules, mut results, mut problems) = (IndexMap::new(), Vec::new(), IndexMap::new());
    let (mut incomplete, mut interrupted, mut not_isolated) = (false, false, None);
    for (_, file) in files {
        incomplete |= file.incomplete;
        interrupted |= file.interrupted;
        notes.extend(file.notes);
        not_isolated = not_isolated.or(file.not_isolated);
        rules.extend(file.rules.into_iter().map(|rule| (rule.id.clone(), rule)));
        capabilities.extend(file.capabilities.into_iter().map(|it| (it.id.clone(), it)));
        results.extend(file.results);
        problems.extend(file.problems.into_iter().map(|it| ((it.host.clone(), it.message.clone()), it)));
    }
    if results.is_empty() && !incomplete {
        return Err(Error::Input("the results hold no case".into()));
    }
    results.sort_by_cached_key(|case| (hosts.get_index_of(&case.host), case.scenario.clone()));
    Ok(Results {
        format: FORMAT,
        incomplete,
        interrupted,
        shard: None,
        not_isolated,
        hosts: hosts.into_values().collect(),
        rules: rules.into_values().collect(),
        capabilities: capabilities.into_values().collect(),
        results,
        problems: problems.into_values().collect(),
        notes: notes.into_iter().collect(),
    })
}

/// Each shard measures what its own cases need. A capability that one of them did not find is not claimed.
fn whole_host(parts: &[Part], notes: &mut IndexSet<Note>) -> HostInfo {
    let mut host = parts[0].host.clone();
    for (id, &found) in parts.iter().flat_map(|part| &part.host.measured) {
        let so_far = host.measured.entry(id.clone()).or_insert(found);
        if *so_far != found {
            *so_far = false;
            let message = format!("the shards disagree on whether it has `{id}`, so that counts as not found");
            notes.insert(Note { host: host.name.clone(), message });
        }
    }
    host
}

/// Refuses results that lack one of these hosts, as when its job wrote no file.
pub fn require_hosts(results: &Results, wanted: &[String]) -> Result<()> {
    let names = || results.hosts.iter().map(|host| &host.name);
    match wanted.iter().find(|wanted| !names().any(|name| name == *wanted)) {
        Some(name) => Err(Error::Input(inline(&format!("no file holds host `{name}`{}", suggestion(name, names()))))),
        None => Ok(()),
    }
}

fn check_whole(parts: &[Part]) -> Result<(), String> {
    let first = &parts[0];
    let count = |part: &Part| part.shard.map_or(1, |shard| shard.count);
    let mut seen = BTreeMap::new();
    for part in parts {
        let both = |other: &Path| format!("{} and {}", other.display(), part.path.display());
        if part.host.version != first.host.version {
            let (files, one, other) = (both(first.path), &first.host.version, &part.host.version);
            return Err(format!("{files} are of versions {one} and {other}; `hostcheck diff` compares two versions"));
        }
        if count(part) != count(first) {
            return Err(format!("{} are of runs with {} and {} shards", both(first.path), count(first), count(part)));
        }
        if part.shard.zip(first.shard).is_some_and(|(one, other)| one.selection != other.selection) {
            return Err(format!("{} are shards of different selections of scenarios", both(first.path)));
        }
        let index = part.shard.map_or(1, |shard| shard.index);
        if let Some(earlier) = seen.insert(index, part.path) {
            let what = part.shard.map_or("its results".into(), |shard| format!("shard {index}/{}", shard.count));
            return Err(format!("{} both hold {what}", both(earlier)));
        }
    }
    match (1..=count(first)).find(|index| !seen.contains_key(index)) {
        Some(index) => Err(format!("shard {index}/{0} is missing ({1} of {0} given)", count(first), seen.len())),
        None => Ok(()),
    }
}
