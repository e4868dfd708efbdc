//! What is known only when a case runs: where its sandbox is, and which ports it has.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::parse::layout::Layout;
use crate::parse::placeholder::{Meaning, Placeholder};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bindings {
    pub sandbox: Layout,
    pub ports: Vec<(PortUse, u16)>,
    /// The mocks whose usual port serves HTTPS.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub https: Vec<String>,
    /// The host's executable.
    pub program: PathBuf,
    /// This executable.
    pub hostcheck: PathBuf,
    pub adapter_folder: PathBuf,
    /// The folder that the host's cases share.
    pub cache: PathBuf,
    /// The caller's values of the adapter's `pass_env`. They may be secrets, so they are never stored.
    #[serde(skip)]
    pub passed_env: Vec<(String, String)>,
}

impl Bindings {
    /// For planning a case that is not about to run.
    pub fn sample(ports: Vec<PortUse>, https: Vec<String>) -> Self {
        Self { sandbox: Layout::sample(), ports: ports.into_iter().zip(20_000..).collect(), https, ..Self::default() }
    }

    pub fn port(&self, purpose: &PortUse) -> Option<u16> {
        self.ports.iter().find(|(bound, _)| bound == purpose).map(|(_, number)| *number)
    }

    pub fn uses_tls(&self) -> bool {
        self.ports.iter().any(|(purpose, _)| self.serves_tls(purpose))
    }

    pub fn serves_tls(&self, purpose: &PortUse) -> bool {
        match purpose {
            PortUse::Mock(mock) => self.https.contains(mock),
            other => matches!(other, PortUse::MockOverTls(_)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PortUse {
    Mock(String),
    MockOverTls(String),
    Model,
    /// It refuses connections.
    Closed,
    /// The host may listen on it. With its label, which may be empty.
    Free(String),
}

impl PortUse {
    /// The port that a placeholder's value holds, if it holds one.
    pub fn of(placeholder: Placeholder<'_>) -> Option<Self> {
        let label = placeholder.label.to_owned();
        match placeholder.meaning {
            Meaning::MockAddress { tls: false, .. } => Some(Self::Mock(label)),
            Meaning::MockAddress { tls: true, .. } => Some(Self::MockOverTls(label)),
            Meaning::Model => Some(Self::Model),
            Meaning::ClosedPort => Some(Self::Closed),
            Meaning::FreePort => Some(Self::Free(label)),
            _ => None,
        }
    }

    /// The name that stands for its number in goldens and reports.
    pub fn name(&self) -> String {
        match self {
            Self::Mock(mock) => format!("port.{mock}"),
            Self::MockOverTls(mock) => format!("tls_port.{mock}"),
            Self::Model => "model_port".to_owned(),
            Self::Closed => "closed_port".to_owned(),
            Self::Free(label) if label.is_empty() => "free_port".to_owned(),
            Self::Free(label) => format!("free_port.{label}"),
        }
    }
}
