//! A mock's behaviour, as data. `docs/mocks.md` is the reference.

pub mod action;
pub mod catalogue;
mod content;
pub mod cue;
pub mod host_task;
pub mod http;
pub mod input;
pub mod log;
pub mod methods;
mod names;
pub mod network;
pub mod oauth;
pub mod revision;
pub mod rule;
pub mod settings;
pub mod table;
pub mod task;
pub mod text;

use std::collections::HashSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::util::ensure;
use action::Action;
use settings::Settings;
use table::{Validate, Validated};

/// How one mock server behaves. The default is a well-behaved server with no tools.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Script(pub(crate) Arc<Validated<Settings>>);

impl Script {
    /// The name of every tool that the mock may come to list: at first, through `add_tools`, or in a scripted result.
    pub fn tool_names(&self) -> Vec<String> {
        distinct(self.0.tool_names())
    }

    /// Whether its list of tools has pages, or says more of a tool than the mock would by itself.
    pub fn lists_more_than_names(&self) -> bool {
        self.0.page_size.is_some() || self.0.tools.iter().any(|tool| tool.is_described())
    }

    /// How the mock is to speak TLS, if the script says.
    pub fn tls(&self) -> Option<&network::TlsOptions> {
        self.0.http.tls.as_ref()
    }

    /// Whether it serves an authorization server, which belongs on HTTPS, and has not asked for plain HTTP.
    pub fn prefers_tls(&self) -> bool {
        self.0.oauth.is_some() && !self.0.http.plain
    }

    /// Whether the script leaves the revisions to the default: all that begin with `initialize`.
    pub fn has_default_versions(&self) -> bool {
        self.0.versions.is_none()
    }

    /// A script with the default revisions gains the one without a handshake. Any other stays as it is.
    pub fn in_both_eras(&self) -> Self {
        if !self.has_default_versions() {
            return self.clone();
        }
        let versions = revision::LEGACY.iter().chain([&revision::MODERN]).map(ToString::to_string).collect();
        Self(Arc::new(Validated(Settings { versions: Some(versions), ..self.0.0.clone() })))
    }

    /// An authorization server that offers registration also takes client ID metadata documents.
    pub fn taking_client_documents(&self) -> Self {
        let mut settings = self.0.0.clone();
        settings.oauth.iter_mut().for_each(|oauth| oauth.0.client_id_documents |= oauth.registration);
        Self(Arc::new(Validated(settings)))
    }

    /// Whether a `skipped` event means that the host missed something that the script requires it to meet.
    pub fn requires_skippable_actions(&self) -> bool {
        let is_skippable = |action: &Action| {
            use Action::*;
            matches!(
                action,
                Notify(_) | Request(_) | Elicit(_) | Sample(_) | HostTask(_) | Log(_) | Progress { .. } | Http(_)
            )
        };
        self.0.rule.iter().any(|rule| !rule.optional && rule.actions.iter().any(is_skippable))
    }

    /// The barriers that the script's triggers and `hold` actions wait for.
    pub fn barriers_awaited(&self) -> Vec<String> {
        let holds = self.0.actions().filter_map(|action| match action {
            Action::Hold(name) => Some(name.clone()),
            Action::Sample(sample) => sample.hold.clone(),
            _ => None,
        });
        distinct(self.0.barrier_triggers().chain(holds))
    }

    /// The barriers that the script's `release` actions open.
    pub fn barriers_released(&self) -> Vec<String> {
        distinct(self.0.actions().filter_map(|action| match action {
            Action::Release(name) => Some(name.clone()),
            _ => None,
        }))
    }
}

/// The names in their order, without repeats.
fn distinct(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    names.filter(|name| seen.insert(name.clone())).collect()
}

impl Validate for Settings {
    fn check(&self) -> Result<(), String> {
        ensure(!self.versions().is_empty(), "`versions` is empty")?;
        ensure(self.cursors.is_empty() || self.page_size.is_some(), "`cursors` needs `page_size`")?;
        let distinct = self.cursors.iter().collect::<HashSet<_>>().len() == self.cursors.len();
        ensure(distinct, "`cursors` repeats a cursor; script a loop with a rule on the list")?;
        ensure(!self.ignore_eof || self.linger_ms.is_none(), "give `ignore_eof` or `linger_ms`, not both")?;
        let on_tokens = |action: &Action| {
            matches!(action, Action::ExpireTokens | Action::RevokeTokens | Action::ForgetClients | Action::SetIssuer(_))
        };
        ensure(self.oauth.is_some() || !self.actions().any(on_tokens), "actions on tokens and clients need `oauth`")?;
        ensure(!self.tcp || self.oauth.is_none(), "`oauth` needs HTTP, which `tcp` replaces")?;
        // The size comes first, since checking names expands `copies`.
        self.content().check()?;
        names::check(self)
    }
}
