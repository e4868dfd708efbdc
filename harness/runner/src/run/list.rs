//! What a run would do, found without starting a host.

use std::sync::Arc;

use super::options::Options;
use super::suite::Suite;
use super::trial::reasons_to_skip;
use super::{dialects, hosts};
use crate::corpus::Bundle;
use crate::error::{Error, Result};
use crate::parse::scenario::Case;
use crate::parse::source::Source;
use crate::plan::HostProfile;

pub struct ListedCase {
    pub id: String,
    pub title: String,
    /// Its own file, and those of the steps that it includes.
    pub sources: Vec<Arc<Source>>,
    pub is_slow: bool,
    /// Every reason for which the host would skip it.
    pub skips: Vec<String>,
    /// The version that the host must have, if its own is not known without starting it.
    pub needs_version: Option<String>,
    /// What the host must be measured to have, which takes starting it.
    pub needs_capabilities: Vec<String>,
}

/// The selected cases. With a host, only those that are portable or of its dialect.
pub fn list(bundle: &Bundle, options: &Options, host: Option<&String>) -> Result<Vec<ListedCase>> {
    let suite = Suite::load(bundle, options)?;
    let mut adapters = hosts::load_adapters(host.cloned().as_slice(), bundle, &suite.corpus)?;
    dialects::check(&suite.corpus, &adapters, &suite.loaded)?;
    let host = adapters.pop().map(|adapter| with_pinned_version(adapter.profile));

    let rulebook = &suite.corpus.rulebook;
    let listed = |case: &Case| {
        let skips = host.iter().flat_map(|host| reasons_to_skip(case, host, &suite.corpus));
        let since = case.rules.iter().find_map(|id| rulebook.rules.get(id)?.since.clone());
        ListedCase {
            id: case.id.clone(),
            title: case.title.clone(),
            sources: [&case.source].into_iter().chain(&case.included).cloned().collect(),
            is_slow: case.is_slow(),
            needs_capabilities: case
                .needs
                .iter()
                .filter(|it| host.is_some() && rulebook.is_measured(it))
                .cloned()
                .collect(),
            skips: skips.map(|reason| reason.to_string()).collect(),
            needs_version: since.filter(|_| host.as_ref().is_some_and(|host| host.version.is_none())),
        }
    };
    let is_for_host = |case: &&Case| host.iter().all(|host| case.applies_to(host.dialect()));
    let selected = suite.loaded.iter().filter(|case| options.selection.wants(case)).filter(is_for_host);
    let cases: Vec<ListedCase> = selected.map(listed).collect();
    if cases.is_empty() { Err(Error::Input("nothing is selected".into())) } else { Ok(cases) }
}

/// A host that runs from its pinned copy has that copy's version.
fn with_pinned_version(profile: HostProfile) -> HostProfile {
    let pinned = profile.adapter.install.as_ref().filter(|_| profile.adapter.bin.is_none());
    let pinned = pinned.and_then(|install| Some(install.pin()?.1.to_owned()));
    HostProfile { version: profile.version.clone().or(pinned), ..profile }
}
