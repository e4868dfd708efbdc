//! Stored trust decisions. A decision belongs to a workspace: the nearest repository root, or else the directory.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::json;

use super::environment::Environment;
use super::places::Places;
use super::settings::with_state;
use crate::files::{Cause, FileError, read_json, repository_root};
use crate::sandbox::NewFile;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Trusted,
    Untrusted,
}

#[derive(Deserialize)]
struct Store {
    #[serde(default)]
    projects: HashMap<PathBuf, Project>,
}

#[derive(Deserialize)]
struct Project {
    decision: Decision,
}

pub fn workspace(cwd: &Path) -> PathBuf {
    repository_root(cwd).unwrap_or_else(|| cwd.to_owned())
}

pub fn stored(places: &Places) -> Result<Option<Decision>, FileError> {
    let store = read_json::<Store>(&places.trust_file())?;
    Ok(store.and_then(|store| Some(store.projects.get(&workspace(&places.cwd))?.decision)))
}

pub fn grant(environment: &Environment) -> Result<(), FileError> {
    let (path, workspace) = (environment.places.trust_file(), workspace(&environment.places.cwd));
    let state = json!({ "schema_version": 1, "projects": { workspace.to_string_lossy(): { "decision": "trusted" } } });
    environment.sandbox.update(&path, NewFile::Private, |text| match serde_json::from_str(text.unwrap_or("{}")) {
        Ok(root) => Ok(Some(with_state(root, &state))),
        Err(error) => Err(FileError { path: path.clone(), cause: Cause::Json(error) }),
    })
}
