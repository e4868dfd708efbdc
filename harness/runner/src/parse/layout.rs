//! Where things are in a sandbox, the folder that holds one case's files.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::fill::fill_text;
use super::placeholder::{BROWSER, Meaning, Placeholder};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Layout {
    root: PathBuf,
}

impl Layout {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned() }
    }

    /// For checking paths before a sandbox exists.
    pub fn sample() -> Self {
        Self::new(Path::new("/hostcheck/sandbox"))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn below(&self, path: &str) -> String {
        let slash = if path.is_empty() { "" } else { "/" };
        format!("{}{slash}{path}", self.root.display())
    }

    pub fn mock(&self, name: &str) -> String {
        self.below(&format!("mocks/{name}"))
    }

    pub fn browser(&self) -> String {
        self.below(BROWSER)
    }

    /// What is in this folder appears in the host's `/etc`.
    pub fn etc(&self) -> PathBuf {
        self.root.join("system/etc")
    }

    /// A scenario's paths are relative to the project.
    pub fn absolute(&self, path: &str) -> PathBuf {
        without_dots(&self.root.join("project").join(path))
    }

    /// Judged by the path's text alone.
    pub fn contains(&self, path: &Path) -> bool {
        without_dots(path).starts_with(&self.root)
    }

    /// Whether a path, as a file writes it, stays inside any sandbox.
    pub fn keeps_inside(path: &str) -> bool {
        let layout = Self::sample();
        layout.contains(&layout.absolute(&layout.with_sample_values(path)))
    }

    pub fn with_sample_values(&self, text: &str) -> String {
        fill_text(text, &mut |name| self.sample_value(name)).into_owned()
    }

    /// The value of a placeholder that is a path in the sandbox on every host.
    pub fn path_of(&self, placeholder: Placeholder<'_>) -> Option<String> {
        match placeholder.meaning {
            Meaning::Path(path) | Meaning::TlsFile(path) => Some(self.below(path)),
            Meaning::MockCommand => Some(self.mock(placeholder.label)),
            _ => None,
        }
    }

    /// A plausible value for any placeholder, for checking a file before a host and ports are known.
    pub fn sample_value(&self, name: &str) -> Option<String> {
        let placeholder = Placeholder::named(name)?;
        Some(match placeholder.meaning {
            Meaning::ScopePath => self.below(&format!("home/{}/settings", placeholder.label)),
            Meaning::MockAddress { before, after, .. } => format!("{before}1{after}"),
            Meaning::Model => "http://127.0.0.1:1".to_owned(),
            _ => self.path_of(placeholder).unwrap_or_else(|| "1".to_owned()),
        })
    }
}

pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}
