//! Signs that a case was held up by something more basic than its own rules.

use hostcheck_mocks::Event;
use indexmap::IndexSet;

use crate::evidence::Evidence;
use crate::parse::config_kind::Transport;
use crate::parse::scenario::{Case, Step};

/// What most cases build on, in the order in which each builds on the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Basic {
    /// The host gets as far as listing a server's tools.
    Connects,
    /// It offers them to the model.
    Offers,
    /// It passes a call on to the server.
    Calls,
}

impl Basic {
    pub fn rule(self) -> String {
        format!("mcp.basics.{self}")
    }
}

/// What the case needed on each of its transports, and did not show. A mock's script may well be the cause.
pub fn basics_not_shown(case: &Case, evidence: &Evidence) -> Vec<(Basic, Transport)> {
    let steps = || case.steps.iter().take(evidence.steps.len());
    let takes_a_turn = steps().any(|step| ["turn", "resume", "open"].contains(&step.intent.name()));
    let calls = || steps().flat_map(|step| step.calls.iter().flatten()).filter(|call| !call.absent);
    let asks_the_model = |step: &Step| step.observation.nested_tables().any(|(_, table)| table.needs_model());

    let mut missing = Vec::new();
    let transports: IndexSet<Transport> = case.mocked_servers().map(|(_, server)| server.transport).collect();
    for transport in transports.into_iter().filter(|_| takes_a_turn) {
        let is_own = |name: &str| case.mocked_servers().any(|(mock, it)| mock == name && it.transport == transport);
        let was_received = |method: &str| {
            let mut own = evidence.events.iter().filter(|observed| is_own(&observed.entry.source));
            own.any(|it| matches!(it.event(), Event::Received { message, .. } if message["method"] == method))
        };
        let was_offered = evidence.events.iter().any(|observed| match observed.event() {
            Event::ModelRequest { tools, .. } => tools.iter().any(|tool| tool.mock.as_deref().is_some_and(is_own)),
            _ => false,
        });
        let is_called = calls().any(|call| call.mock.as_deref().is_none_or(is_own));
        let basics = [
            (Basic::Connects, !was_received("tools/list")),
            (Basic::Offers, (is_called || steps().any(asks_the_model)) && !was_offered),
            (Basic::Calls, is_called),
        ];
        // A call that arrived shows all three.
        if !was_received("tools/call") {
            missing
                .extend(basics.into_iter().filter(|(_, is_missing)| *is_missing).map(|(basic, _)| (basic, transport)));
        }
    }
    missing
}
