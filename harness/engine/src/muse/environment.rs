//! What the process was started with: its variables, its directory and the folders that follow from them.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use indexmap::IndexMap;

use super::error::Error;
use crate::sandbox::Sandbox;

pub struct Environment {
    pub variables: IndexMap<OsString, OsString>,
    pub cwd: PathBuf,
    pub config_dir: PathBuf,
    pub data_dir: PathBuf,
    pub sandbox: Sandbox,
}

impl Environment {
    pub fn enter() -> Result<Self, Error> {
        let config_dir = base_dir("XDG_CONFIG_HOME", ".config").join("muse");
        let data_dir = base_dir("XDG_DATA_HOME", ".local/share").join("muse");
        let sandbox = Sandbox::enter(&[&config_dir, &data_dir])?;
        let cwd = std::env::current_dir().map_err(|error| Error::Failed(format!("no working directory: {error}")))?;
        Ok(Self { variables: std::env::vars_os().collect(), cwd, config_dir, data_dir, sandbox })
    }

    pub fn variable(&self, name: &str) -> Option<OsString> {
        self.variables.get(OsStr::new(name)).cloned()
    }
}

/// The XDG specification has an empty or relative value ignored.
fn base_dir(variable: &str, under_home: &str) -> PathBuf {
    let path = |name| PathBuf::from(std::env::var_os(name).unwrap_or_default());
    Some(path(variable)).filter(|dir| dir.is_absolute()).unwrap_or_else(|| path("HOME").join(under_home))
}
