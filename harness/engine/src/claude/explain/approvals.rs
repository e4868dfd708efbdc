//! Finds the settings that approve or reject a project's server, or were meant to.

use std::path::PathBuf;

use crate::claude::config::places::Places;
use crate::claude::config::precedence::{Config, Outcome, Resolution};
use crate::claude::config::source::Source;
use crate::explanation::{FileState, Finding, Report};

pub const RULE: &str = "claude.settings.approval";
const REJECTING: &str = "disabledMcpjsonServers";

/// A name in one of the two lists.
struct Listed {
    list: &'static str,
    name: String,
    file: PathBuf,
}

pub struct Approvals(Vec<Listed>);

impl Approvals {
    pub fn read(report: &mut Report, consulted: &[(Source, PathBuf)], places: &Places) -> Self {
        let project = places.project_key();
        let mut listed = Vec::new();
        for (_, file) in consulted {
            let parents: &[&str] = if *file == places.state_file { &["projects", &project] } else { &[] };
            let is_settings = file.file_name().is_some_and(|name| name.to_string_lossy().contains("settings"));
            if !(is_settings || *file == places.state_file) || report.consulted(file).state != FileState::Read {
                continue;
            }
            for list in ["enabledMcpjsonServers", REJECTING] {
                let names = report.value(file, &[parents, &[list]].concat());
                let names = names.as_array().into_iter().flatten().filter_map(|name| name.as_str());
                listed.extend(names.map(|name| Listed { list, name: name.to_owned(), file: file.clone() }));
            }
        }
        Self(listed)
    }

    /// Why the server is rejected.
    pub fn rejection(&self, name: &str) -> String {
        let rejecting = self.0.iter().filter(|listed| listed.list == REJECTING && listed.name == name);
        let files: Vec<_> = rejecting.map(|listed| format!(" in {}", listed.file.display())).collect();
        format!("{REJECTING}{} names it", files.join(" and"))
    }

    /// A warning for each listed name that misses the entry's only by case, or by what stands around it.
    pub fn misspellings(&self, entry: &Resolution, config: &Config) -> Vec<Finding> {
        if entry.origin.source != Source::Project || entry.outcome == Outcome::Rejected {
            return Vec::new();
        }
        let core = |name: &str| name.trim_matches(|it: char| !it.is_alphanumeric()).to_lowercase();
        let names_nothing = |listed: &&Listed| config.entries.iter().all(|other| other.name != listed.name);
        let warn = |Listed { list, name, file }: &Listed| {
            let message = format!("{list} in {} has {name:?}, which is not this server's name", file.display());
            Finding::warning(message, RULE).fix("Spell the name there exactly as here.")
        };
        self.0.iter().filter(|listed| core(&listed.name) == core(&entry.name)).filter(names_nothing).map(warn).collect()
    }
}
