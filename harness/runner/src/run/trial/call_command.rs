//! What a case takes for granted of a turn, and the `call` command of a client with no model need not do.

use crate::parse::scenario::{Case, HostCommand, Intent, Step};

const STARTS_ALL: &str = "call.starts-all";
const LISTS_TOOLS: &str = "call.lists-tools";

/// The capabilities without which the client would never meet what the case is about.
pub(super) fn assumed_by(case: &Case) -> Vec<&'static str> {
    let calls_in_a_turn = |step: &Step| {
        matches!(step.intent, Intent::Start(HostCommand::Turn(_), _)) && step.calls.iter().any(|it| !it.is_empty())
    };
    let is_their_probe = case.measures.iter().any(|measured| measured == STARTS_ALL);
    if is_their_probe || !case.steps.iter().any(calls_in_a_turn) {
        return Vec::new();
    }
    let has_several_servers = case.setup.servers.len() > 1;
    let list_matters = case.mocks.values().any(|mock| mock.script.lists_more_than_names());
    let assumed = [has_several_servers.then_some(STARTS_ALL), list_matters.then_some(LISTS_TOOLS)];
    assumed.into_iter().flatten().collect()
}
