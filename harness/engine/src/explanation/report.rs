//! Collects an explanation, and finds the lines for it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::Value;

use super::near_misses::{WrittenEntry, mentions_servers, toml_entries, written_entries};
use super::syntax;
use super::types::{Explanation, Fate, FileReport, FileState, Finding, FindingKind, ServerReport, Verdict};
use crate::document::Document;
use crate::files::read_text;

#[derive(Default)]
pub struct Report {
    files: IndexMap<PathBuf, FileReport>,
    servers: Vec<ServerReport>,
    /// `None` for a file that is not JSON, even without its comments.
    documents: HashMap<PathBuf, Option<Document>>,
}

impl Report {
    /// Notes that the host looks for this file.
    pub fn consulted(&mut self, file: &Path) -> &mut FileReport {
        self.files.entry(file.to_owned()).or_insert_with(|| {
            let state = if file.exists() { FileState::Read } else { FileState::Missing };
            FileReport { file: file.to_string_lossy().into_owned(), state, findings: Vec::new() }
        })
    }

    pub fn add_to_file(&mut self, file: &Path, mut finding: Finding) {
        let report = self.consulted(file);
        if finding.kind == FindingKind::Error {
            report.state = FileState::Invalid;
            finding.fix = syntax::fix_for(file).map(str::to_owned).or(finding.fix);
        }
        report.findings.push(finding);
    }

    /// The report on the entry that `keys` lead to, for [`Report::add_server`].
    pub fn server(&mut self, name: &str, file: &Path, keys: &[String], verdict: Verdict) -> ServerReport {
        ServerReport {
            name: name.to_owned(),
            file: file.to_string_lossy().into_owned(),
            line: self.line(file, keys),
            verdict,
            findings: Vec::new(),
            fields: Vec::new(),
            keys: keys.to_vec(),
        }
    }

    pub fn add_server(&mut self, server: ServerReport) {
        self.servers.push(server);
    }

    pub fn line(&mut self, file: &Path, keys: &[String]) -> Option<usize> {
        Some(self.document(file)?.line(keys))
    }

    /// Gives each finding the line of the keys that lead to it from the entry at `entry_keys`.
    pub fn locate(&mut self, file: &Path, entry_keys: &[String], found: Vec<(Vec<String>, Finding)>) -> Vec<Finding> {
        found.into_iter().map(|(keys, finding)| finding.at(self.line(file, &[entry_keys, &keys].concat()))).collect()
    }

    /// The value as written, or `null`.
    pub fn value(&mut self, file: &Path, keys: &[impl AsRef<str>]) -> Value {
        let keys: Vec<_> = keys.iter().map(AsRef::as_ref).collect();
        self.document(file).and_then(|document| document.value(&keys).ok()).unwrap_or_default()
    }

    /// Lists those of `candidates` that configure servers although the host does not consult them.
    pub fn add_near_misses(&mut self, candidates: &[PathBuf], verdict: &Verdict) {
        for file in candidates {
            if !file.is_file() || self.is_listed(file) {
                continue;
            }
            match self.written_entries(file) {
                Some(entries) if !entries.is_empty() => {
                    for entry in entries {
                        self.add_unread(file, &entry, self.unless_copied(&entry, verdict));
                    }
                }
                None if read_text(file).ok().flatten().is_some_and(|text| mentions_servers(&text)) => {
                    let message = format!("{}; a syntax error also hides its entries", verdict.reason);
                    self.add_to_file(file, Finding::warning(message, verdict.rule));
                }
                _ => continue,
            }
            self.consulted(file).state = FileState::Ignored;
        }
    }

    /// Projects keep one server in the files of several clients, and then there is nothing to mend.
    fn unless_copied(&self, entry: &WrittenEntry, verdict: &Verdict) -> Verdict {
        let counts = |server: &&ServerReport| !matches!(server.verdict.fate, Fate::Ignored | Fate::Shadowed);
        match self.servers.iter().filter(counts).find(|server| Some(&server.name) == entry.keys.last()) {
            Some(copy) => {
                let reason = format!("{}; the entry of the same name in {} counts", verdict.reason, copy.file);
                Verdict::new(verdict.fate, reason, verdict.rule)
            }
            None => verdict.clone(),
        }
    }

    /// Adds the entries that the loader did not take from the files that it read. `unread` says why, given the file
    /// and the keys that lead to an entry.
    pub fn finish(mut self, unread: impl Fn(&Path, &[String]) -> Verdict) -> Explanation {
        let taken: HashMap<_, _> = self
            .servers
            .iter()
            .map(|server| ((server.file.clone(), server.keys.clone()), server.verdict.rule))
            .collect();
        let consulted = self.files.iter().filter(|(_, report)| report.state != FileState::Ignored);
        let consulted: Vec<_> = consulted.map(|(file, _)| file.clone()).collect();
        for file in consulted {
            let lost = Verdict::of_errors(&self.files[&file].findings);
            let is_unreadable = lost.is_some() && syntax::fix_for(&file).is_some();
            for entry in self.written_entries(&file).unwrap_or_default() {
                let lost_with_its_file = lost.clone().filter(|_| is_unreadable || entry.keys[0] == "mcpServers");
                let verdict = match taken.get(&(file.to_string_lossy().into_owned(), entry.keys.clone())) {
                    Some(_) if !entry.overwritten => continue,
                    Some(rule) => overwritten(rule),
                    None if entry.overwritten => overwritten(unread(&file, &entry.keys).rule),
                    None => lost_with_its_file.unwrap_or_else(|| unread(&file, &entry.keys)),
                };
                self.add_unread(&file, &entry, verdict);
            }
        }
        Explanation { files: self.files.into_values().collect(), servers: self.servers }
    }

    /// Whether the file is listed, be it under another name: people link one client's file to another's.
    fn is_listed(&self, file: &Path) -> bool {
        let real = file.canonicalize().ok();
        self.files.keys().any(|listed| listed.canonicalize().ok() == real)
    }

    fn add_unread(&mut self, file: &Path, entry: &WrittenEntry, verdict: Verdict) {
        let name = entry.keys.last().map(String::as_str).unwrap_or_default();
        let server = self.server(name, file, &entry.keys, verdict);
        self.add_server(ServerReport { line: Some(entry.line), ..server });
    }

    /// `None` if the file cannot be parsed.
    fn written_entries(&mut self, file: &Path) -> Option<Vec<WrittenEntry>> {
        if file.extension().is_some_and(|extension| extension == "toml") {
            return toml_entries(&read_text(file).ok()??);
        }
        self.document(file).map(|document| written_entries(file, document))
    }

    fn document(&mut self, file: &Path) -> Option<&Document> {
        let read = || {
            let text = read_text(file).ok()??;
            Document::parse(&text).ok().or_else(|| Document::parse(syntax::without_comments(&text)?).ok())
        };
        self.documents.entry(file.to_owned()).or_insert_with(read).as_ref()
    }
}

fn overwritten(rule: &'static str) -> Verdict {
    let reason = "its name, or a key above it, comes again further down in the file, and only the last counts";
    Verdict::new(Fate::Shadowed, reason, rule).fix("Write each key once.")
}
