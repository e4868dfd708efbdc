//! What planning knows of a host.

use serde::Deserialize;
use serde_json::Value;

use crate::parse::adapter::Adapter;
use crate::parse::config_format::ConfigFormat;
use crate::parse::config_kind::Scope;
use crate::parse::template::names_in;
use crate::results::HostInfo;

#[derive(Debug)]
pub struct HostProfile {
    pub name: String,
    /// Absent until the host has told it, or if it would not.
    pub version: Option<String>,
    /// The operating system that it runs on.
    pub os: String,
    pub adapter: Adapter,
    /// The adapter with all that it extends merged in, as evidence keeps it.
    pub written: Value,
    /// The names of all placeholders in the adapter.
    pub placeholders: Vec<String>,
}

impl HostProfile {
    pub fn new(name: String, written: Value) -> Result<Self, String> {
        let mut adapter = Adapter::deserialize(&written).map_err(|cause| cause.to_string())?;
        // The file's extension is the vendor's promise.
        let is_jsonc = adapter.scope.get(&Scope::User).is_some_and(|file| file.format() == ConfigFormat::Jsonc);
        if is_jsonc && !adapter.features.iter().any(|feature| feature == "config.jsonc") {
            adapter.features.push("config.jsonc".to_owned());
        }
        Ok(Self {
            name,
            version: adapter.version.fixed.clone(),
            os: std::env::consts::OS.to_owned(),
            placeholders: names_in(&written),
            adapter,
            written,
        })
    }

    pub fn dialect(&self) -> Option<&str> {
        self.adapter.dialect.as_deref()
    }

    pub fn shown_version(&self) -> &str {
        self.version.as_deref().unwrap_or("unknown")
    }

    /// An unknown version counts as new, and so does a pre-release of `since`, so that the rule is tested.
    pub fn is_older_than(&self, since: &str) -> bool {
        let release = self.version.as_deref().and_then(|version| version.split(['-', '+']).next());
        let release = release.filter(|release| release.starts_with(|first: char| first.is_ascii_digit()));
        release.and_then(|release| crate::version::compare(release, since)).is_some_and(std::cmp::Ordering::is_lt)
    }

    pub fn info(&self) -> HostInfo {
        let version = self.shown_version().to_owned();
        let (dialect, declared) = (self.adapter.dialect.clone(), self.adapter.features.clone());
        HostInfo { name: self.name.clone(), version, dialect, declared, ..HostInfo::default() }
    }
}
