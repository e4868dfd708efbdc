//! What the process was started with: its variables, its directory and the folders that follow from them.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use indexmap::IndexMap;

/// Only paths and variables: whoever holds this and no `Sandbox` can read the config but not write it.
pub struct Places {
    pub variables: IndexMap<OsString, OsString>,
    pub cwd: PathBuf,
    pub config_dir: PathBuf,
    pub data_dir: PathBuf,
}

impl Places {
    pub fn new(cwd: PathBuf) -> Self {
        Self {
            variables: std::env::vars_os().collect(),
            cwd,
            config_dir: base_dir("XDG_CONFIG_HOME", ".config").join("muse"),
            data_dir: base_dir("XDG_DATA_HOME", ".local/share").join("muse"),
        }
    }

    pub fn variable(&self, name: &str) -> Option<OsString> {
        self.variables.get(OsStr::new(name)).cloned()
    }

    pub fn settings_file(&self) -> PathBuf {
        self.config_dir.join("settings.json")
    }

    pub fn trust_file(&self) -> PathBuf {
        self.config_dir.join("trust.json")
    }

    pub fn approval_file(&self) -> PathBuf {
        self.config_dir.join("approval-policy.json")
    }
}

/// The XDG specification has an empty or relative value ignored.
fn base_dir(variable: &str, under_home: &str) -> PathBuf {
    let path = |name| PathBuf::from(std::env::var_os(name).unwrap_or_default());
    Some(path(variable)).filter(|dir| dir.is_absolute()).unwrap_or_else(|| path("HOME").join(under_home))
}
