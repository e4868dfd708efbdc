//! Collects an explanation, and finds the lines for it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::Value;

use super::near_misses::{WrittenEntry, is_about_servers, written_entries};
use super::types::{Explanation, Fate, FileReport, FileState, Finding, FindingKind, ServerReport, Verdict};
use crate::document::Document;
use crate::files::read_text;

#[derive(Default)]
pub struct Report {
    files: IndexMap<PathBuf, FileReport>,
    servers: Vec<ServerReport>,
    /// `None` for a file that is not JSON.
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

    pub fn add_to_file(&mut self, file: &Path, finding: Finding) {
        let report = self.consulted(file);
        if finding.kind == FindingKind::Error {
            report.state = FileState::Invalid;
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

    /// The value as written, or `null`.
    pub fn value(&mut self, file: &Path, keys: &[&str]) -> Value {
        self.document(file).and_then(|document| document.value(keys).ok()).unwrap_or_default()
    }

    /// Lists those of `candidates` that configure servers although the host does not consult them.
    pub fn add_near_misses(&mut self, candidates: &[PathBuf], verdict: &Verdict) {
        for file in candidates {
            if !file.is_file() || self.is_listed(file) {
                continue;
            }
            let entries = self.written_entries(file);
            let mentions_servers = || read_text(file).ok().flatten().is_some_and(|text| is_about_servers(&text));
            if entries.is_empty() && (self.document(file).is_some() || !mentions_servers()) {
                continue;
            }
            self.consulted(file).state = FileState::Ignored;
            for entry in entries {
                self.add_unread(file, &entry, verdict.clone());
            }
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
            for entry in self.written_entries(&file) {
                let verdict = match taken.get(&(file.to_string_lossy().into_owned(), entry.keys.clone())) {
                    Some(_) if !entry.overwritten => continue,
                    Some(rule) => overwritten(rule),
                    None if entry.overwritten => overwritten(unread(&file, &entry.keys).rule),
                    None => self.lost_with_its_file(&file, &entry).unwrap_or_else(|| unread(&file, &entry.keys)),
                };
                self.add_unread(&file, &entry, verdict);
            }
        }
        Explanation { files: self.files.into_values().collect(), servers: self.servers }
    }

    /// The verdict on an entry that stands in the right place of an invalid file.
    fn lost_with_its_file(&self, file: &Path, entry: &WrittenEntry) -> Option<Verdict> {
        Verdict::of_errors(&self.files[file].findings).filter(|_| entry.keys[0] == "mcpServers")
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

    fn written_entries(&mut self, file: &Path) -> Vec<WrittenEntry> {
        self.document(file).map(|document| written_entries(file, document)).unwrap_or_default()
    }

    fn document(&mut self, file: &Path) -> Option<&Document> {
        let read = || Document::parse(read_text(file).ok()??).ok();
        self.documents.entry(file.to_owned()).or_insert_with(read).as_ref()
    }
}

fn overwritten(rule: &'static str) -> Verdict {
    let reason = "its name, or a key above it, comes again further down in the file, and only the last counts";
    Verdict::new(Fate::Shadowed, reason, rule).fix("Write each key once.")
}
