//! Which revisions of MCP a host spoke in a case.

use std::collections::{BTreeSet, HashMap};

use hostcheck_mocks::{Event, META_VERSION, MODERN, is_modern};
use serde_json::Value;

use crate::evidence::Evidence;
use crate::parse::scenario::Case;
use crate::results::{REVISIONS, Rule};

const INITIALIZE: &str = "initialize";
const DISCOVER: &str = "server/discover";
const VERSION_HEADER: &str = "mcp-protocol-version";

/// One for each mock that the host spoke to, without repeats. Empty if nothing is known.
#[derive(Clone, Debug, Default)]
pub struct Revisions(pub BTreeSet<&'static str>);

impl Revisions {
    /// The one under which the case is reported: the newest of those in which most of its rules bind.
    pub fn chief_for(&self, case: &Case) -> Option<&'static str> {
        let binding = |revision: &&str| case.revision_bound.iter().filter(|rule| rule.binds_in(revision)).count();
        self.0.iter().copied().max_by_key(binding)
    }

    /// Asking for the modern revision does not make it the case's if no mock has it, unless a rule is about that asking.
    fn drop_refused_probe(&mut self, case: &Case) {
        let no_mock_has_it = !case.in_both_eras && case.mocks.values().all(|mock| mock.script.has_default_versions());
        let is_about_it = case.revision_bound.iter().any(|rule| rule.revisions.iter().all(|it| is_modern(it)));
        if no_mock_has_it && !is_about_it {
            self.0.remove(MODERN);
        }
    }

    /// Where nothing is known, every rule binds.
    pub fn include_one_of(&self, rule: &Rule) -> bool {
        self.0.is_empty() || self.0.iter().any(|revision| rule.binds_in(revision))
    }

    /// Whether this rule of the case binds.
    pub fn bind(&self, case: &Case, rule: &str) -> bool {
        case.revision_bound.iter().filter(|bound| bound.id == rule).all(|bound| self.include_one_of(bound))
    }
}

/// What one mock saw of the choice of a revision.
#[derive(Default)]
struct Negotiation {
    agreed: BTreeSet<&'static str>,
    /// In the mock's answer to `initialize`. The host agrees to it by going on.
    answered: Option<&'static str>,
    offered: Option<&'static str>,
    tried_handshake: bool,
    handshake_was_refused: bool,
    tried_modern: bool,
}

impl Negotiation {
    fn note(&mut self, event: &Event) {
        match event {
            Event::Received { message, .. } | Event::Refused { message: Some(message), .. } => {
                self.note_message(message)
            }
            Event::Sent { message, about: Some(about), .. } if about == INITIALIZE => {
                self.answered = known(&message["result"]["protocolVersion"]);
                self.handshake_was_refused = message.get("error").is_some();
            }
            Event::HttpResponse { rpc: Some(method), status: 400.., .. } if method == INITIALIZE => {
                self.handshake_was_refused = true;
            }
            Event::Http { rpc: Some(method), headers, .. } => {
                let states_modern = headers.get(VERSION_HEADER).is_some_and(|version| is_modern(version));
                self.tried_handshake |= method == INITIALIZE;
                self.tried_modern |= method == DISCOVER || states_modern;
            }
            _ => {}
        }
    }

    fn note_message(&mut self, message: &Value) {
        let (method, params) = (&message["method"], &message["params"]);
        if method == INITIALIZE {
            self.tried_handshake = true;
            self.offered = known(&params["protocolVersion"]);
        } else if method == DISCOVER {
            self.tried_modern = true;
        } else if params["_meta"][META_VERSION].as_str().is_some_and(is_modern) {
            self.tried_modern = true;
            // A host may try `initialize` first, and go on without it when the server refuses.
            self.agreed.extend((self.tried_handshake && self.answered.is_none()).then_some(MODERN));
        } else {
            self.agreed.extend(self.answered);
        }
    }

    /// Those agreed on, or else those offered.
    fn spoken(self) -> BTreeSet<&'static str> {
        if !self.agreed.is_empty() {
            return self.agreed;
        }
        // A host has not left the modern revision behind for a handshake that the mock would not have.
        let stayed_modern = self.is_only_modern() || (self.tried_modern && self.handshake_was_refused);
        self.offered.into_iter().chain(stayed_modern.then_some(MODERN)).collect()
    }

    fn is_only_modern(&self) -> bool {
        self.tried_modern && !self.tried_handshake
    }
}

fn known(version: &Value) -> Option<&'static str> {
    REVISIONS.into_iter().find(|revision| version == revision)
}

fn negotiations(evidence: &Evidence) -> HashMap<&str, Negotiation> {
    let mut by_mock = HashMap::<&str, Negotiation>::new();
    for observed in &evidence.events {
        by_mock.entry(&observed.entry.source).or_default().note(observed.event());
    }
    by_mock
}

pub fn revisions_spoken(case: &Case, evidence: &Evidence) -> Revisions {
    let mut revisions = Revisions(negotiations(evidence).into_values().flat_map(Negotiation::spoken).collect());
    revisions.drop_refused_probe(case);
    revisions
}

/// The mocks that the host approached without a handshake, and never with one.
pub fn mocks_without_handshake(evidence: &Evidence) -> Vec<&str> {
    negotiations(evidence).into_iter().filter(|(_, it)| it.is_only_modern()).map(|(mock, _)| mock).collect()
}
