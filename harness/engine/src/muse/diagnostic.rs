//! What is wrong with a config file.

use std::path::{Path, PathBuf};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{}: {message}", file.display())]
pub struct Diagnostic {
    file: PathBuf,
    message: String,
}

impl Diagnostic {
    pub fn new(file: &Path, message: String) -> Self {
        Self { file: file.to_owned(), message }
    }

    pub fn about_server(file: &Path, server: &str, message: &str) -> Self {
        Self::new(file, format!("server `{server}`: {message}"))
    }
}
