//! What is wrong or doubtful in a config file. No message quotes a configured value.

use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The file cannot be read as JSON, from this line on.
    Unreadable(Option<usize>),
    ServersNotAnObject,
    Null,
    BothRootKeys,
    BothSpellings,
    Name,
    FieldType,
    HttpAlias,
    BothOrNeither,
    FramingOnHttp,
    VariableName,
    HeaderName,
    HeaderCollision,
    UnsetVariable,
    MalformedReference,
    IgnoredRootKey,
    IgnoredField,
    Repeated,
}

/// A fault that has not been traced to a file yet.
#[derive(Clone, Debug)]
pub struct Remark {
    pub fault: Fault,
    /// The keys that lead to the cause: from the entry if it is about one, and otherwise from the file's root.
    pub keys: Vec<String>,
    pub message: String,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{}: {}{}", file.display(), server_prefix(server), remark.message)]
pub struct Diagnostic {
    pub file: PathBuf,
    pub server: Option<String>,
    pub remark: Remark,
}

impl Remark {
    pub fn new(fault: Fault, keys: &[&str], message: impl Into<String>) -> Self {
        Self { fault, keys: keys.iter().map(|&key| key.to_owned()).collect(), message: message.into() }
    }

    pub fn in_file(self, file: &Path) -> Diagnostic {
        Diagnostic { file: file.to_owned(), server: None, remark: self }
    }

    pub fn in_entry(self, file: &Path, server: &str) -> Diagnostic {
        Diagnostic { server: Some(server.to_owned()), ..self.in_file(file) }
    }
}

impl Diagnostic {
    /// An error turns MCP off; anything else is a warning.
    pub fn is_error(&self) -> bool {
        !matches!(self.remark.fault, Fault::IgnoredRootKey | Fault::IgnoredField | Fault::Repeated)
    }
}

fn server_prefix(server: &Option<String>) -> String {
    server.as_ref().map(|server| format!("server `{server}`: ")).unwrap_or_default()
}
