//! The two ways in which a command can fail before it has a verdict.

use std::fmt::Display;
use std::path::Path;

use crate::exit::Exit;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The user can mend it: a bad argument or a bad file.
    #[error("{0}")]
    Input(String),
    /// The harness could not do its work.
    #[error("{0}")]
    Harness(String),
}

impl Error {
    pub fn input_at(path: &Path, cause: impl Display) -> Self {
        Self::Input(format!("{}: {cause}", path.display()))
    }

    pub fn exit(&self) -> Exit {
        match self {
            Self::Input(_) => Exit::BadInput,
            Self::Harness(_) => Exit::HarnessFault,
        }
    }
}

/// Turns a lower-level failure into a harness fault.
pub trait Doing<T> {
    /// `what` completes "could not ...".
    fn doing(self, what: impl Display) -> Result<T>;
}

impl<T, E: Display> Doing<T> for Result<T, E> {
    fn doing(self, what: impl Display) -> Result<T> {
        self.map_err(|cause| Error::Harness(format!("could not {what}: {cause}")))
    }
}

/// A "did you mean" clause for a mistyped name, or nothing when no known name is close.
pub fn suggestion<S: AsRef<str>>(typed: &str, known: impl IntoIterator<Item = S>) -> String {
    known
        .into_iter()
        .map(|name| (strsim::normalized_damerau_levenshtein(typed, name.as_ref()), name))
        .filter(|(likeness, _)| *likeness >= 0.5)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| format!("; did you mean `{}`?", name.as_ref()))
        .unwrap_or_default()
}
