//! Finds what people meant as a server's entry, wherever they put it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::document::Document;

/// Fields by which an object is known for an entry, in the spellings of all clients.
const ENTRY_FIELDS: [&str; 4] = ["command", "url", "serverUrl", "httpUrl"];

pub(super) struct WrittenEntry {
    /// The last is its name.
    pub keys: Vec<String>,
    pub line: usize,
    /// One of its keys comes again further down, so a parser never sees this entry.
    pub overwritten: bool,
}

/// Files that neither dialect reads, but in which servers are often configured.
pub fn files_of_other_clients(home: &Path, project: &Path) -> Vec<PathBuf> {
    let in_both = [
        ".cursor/mcp.json",
        ".gemini/settings.json",
        ".qwen/settings.json",
        ".codex/config.toml",
        ".kiro/settings/mcp.json",
        "mcp.json",
    ];
    let in_project = [
        ".vscode/mcp.json",
        ".vscode/settings.json",
        ".zed/settings.json",
        ".roo/mcp.json",
        ".kilocode/mcp.json",
        "opencode.json",
        "opencode.jsonc",
        ".mcp.jsonc",
        ".mcp.local.json",
    ];
    let in_home = [
        ".mcp.json",
        ".config/zed/settings.json",
        ".config/opencode/opencode.json",
        ".codeium/windsurf/mcp_config.json",
        ".config/Claude/claude_desktop_config.json",
        "Library/Application Support/Claude/claude_desktop_config.json",
    ];
    let in_project = in_both.iter().chain(&in_project).map(|file| project.join(file));
    in_project.chain(in_both.iter().chain(&in_home).map(|file| home.join(file))).collect()
}

/// Every entry in the document, in the order written.
pub(super) fn written_entries(file: &Path, document: &Document) -> Vec<WrittenEntry> {
    // Other files have objects with a `command` or a `url` at their root that are no servers.
    let root_holds_entries = file.file_name().is_some_and(|name| name.to_string_lossy().contains("mcp"));
    let mut search = Search { document, root_holds_entries, found: Vec::new() };
    search.visit(&document.root(), &[], false);
    search.found
}

/// The entries of Codex's `config.toml`, or `None` if the text is not such a file.
pub(super) fn toml_entries(text: &str) -> Option<Vec<WrittenEntry>> {
    #[derive(Deserialize)]
    struct Codex {
        #[serde(default)]
        mcp_servers: BTreeMap<toml::Spanned<String>, IgnoredAny>,
    }
    let mut names = Vec::from_iter(toml::from_str::<Codex>(text).ok()?.mcp_servers.into_keys());
    names.sort_by_key(|name| name.span().start);
    let entry = |name: toml::Spanned<String>| {
        let line = text[..name.span().start].split('\n').count();
        WrittenEntry { keys: vec!["mcp_servers".to_owned(), name.into_inner()], line, overwritten: false }
    };
    Some(names.into_iter().map(entry).collect())
}

struct Search<'a> {
    document: &'a Document,
    root_holds_entries: bool,
    found: Vec<WrittenEntry>,
}

impl Search<'_> {
    fn visit(&mut self, span: &Range<usize>, parents: &[&str], overwritten: bool) {
        let Some(object) = self.document.object(span) else { return };
        for member in &object.members {
            let keys = [parents, &[member.key.as_str()]].concat();
            let overwritten = overwritten || object.get(&member.key) != Some(member);
            let is_entry = match parents {
                [] => self.root_holds_entries && self.looks_like_entry(&member.value),
                [.., "mcpServers" | "mcp_servers"] => true,
                [.., parent] => is_about_servers(parent) && self.looks_like_entry(&member.value),
            };
            let leads_to_entries = match keys[..] {
                ["projects"] | ["projects", _] => true,
                [key] | [_, key] | ["projects", _, key] => is_about_servers(key),
                _ => false,
            };
            if is_entry {
                let keys = keys.into_iter().map(str::to_owned).collect();
                self.found.push(WrittenEntry { keys, line: self.document.line_of(&member.value), overwritten });
            } else if leads_to_entries {
                self.visit(&member.value, &keys, overwritten);
            }
        }
    }

    fn looks_like_entry(&self, span: &Range<usize>) -> bool {
        self.document.object(span).is_some_and(|object| ENTRY_FIELDS.iter().any(|field| object.get(field).is_some()))
    }
}

/// Editors keep other servers in their settings too, such as Zed's `agent_servers`.
fn is_about_servers(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    key.contains("mcp") || ["server", "servers", "context_servers"].contains(&key.as_str())
}

/// Whether a text that cannot be parsed seems to configure servers.
pub(super) fn mentions_servers(text: &str) -> bool {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').any(is_about_servers)
}
