//! Choosing the interface through which each step of a case reaches the host.

use crate::parse::adapter::{Adapter, CommandName, IntentKey, Interface, InterfaceName, Protocol};
use crate::parse::scenario::{Case, HostCommand, Intent, Step, start_of_addressed};

/// One for each step. A step that needs no interface has none.
pub fn choose(case: &Case, adapter: &Adapter) -> Vec<Option<InterfaceName>> {
    let steps = &case.steps;
    let starts: Vec<Option<usize>> = (0..steps.len()).map(|index| start_of_addressed(steps, index)).collect();
    let of_process = |start: usize| {
        let addressing = steps.iter().zip(&starts).filter(|(_, it)| **it == Some(start));
        let keys: Vec<IntentKey> = addressing.filter_map(|(step, _)| requested(step)).collect();
        for_process(&steps[start].intent, &keys, adapter)
    };
    let of_step = |(index, step): (usize, &Step)| match &step.intent {
        Intent::Start(HostCommand::Open(_), _) => Some(of_process(index)),
        Intent::Start(HostCommand::Inventory, _) => in_place_of_listing(case, step, adapter),
        Intent::Request(_) => starts[index].map(of_process),
        _ => None,
    };
    steps.iter().enumerate().map(of_step).collect()
}

fn requested(step: &Step) -> Option<IntentKey> {
    if let Intent::Request(request) = &step.intent { Some(request.key()) } else { None }
}

/// The first interface that can do all that is asked of the process. If none can, the one to name in the skip.
fn for_process(start: &Intent, keys: &[IntentKey], adapter: &Adapter) -> InterfaceName {
    let (gives_servers, wants_terminal) = match start {
        Intent::Start(HostCommand::Open(opening), _) if opening.screen => return InterfaceName::Screen,
        Intent::Start(HostCommand::Open(opening), options) => (!opening.servers.is_empty(), options.terminal.is_some()),
        _ => (false, false),
    };
    let suits = |interface: &Interface| {
        let is_acp = interface.protocol == Protocol::Acp;
        keys.iter().all(|key| interface.can(*key)) && if is_acp { !wants_terminal } else { !gives_servers }
    };
    let chosen = adapter.interfaces().find(|(_, interface)| suits(interface)).or(adapter.interfaces().last());
    chosen.map_or(InterfaceName::Session, |(name, _)| name)
}

/// Whether the host can be made to list its servers for this `inventory` step.
pub fn lists_servers(case: &Case, step: &Step, adapter: &Adapter) -> bool {
    adapter.command.contains_key(&CommandName::Inventory) || in_place_of_listing(case, step, adapter).is_some()
}

/// A host without a command that lists its servers shows them in a session, which has no exit code to check.
/// In a project that is not trusted, the session would first ask about that.
fn in_place_of_listing(case: &Case, step: &Step, adapter: &Adapter) -> Option<InterfaceName> {
    let checks_exit = step.observation.nested_tables().any(|(_, table)| table.exit.is_some());
    let can_stand_in = !checks_exit && case.setup.trusted != Some(false);
    let able = adapter.interfaces().find(|(_, interface)| interface.can(IntentKey::Inventory));
    able.filter(|_| can_stand_in && !adapter.command.contains_key(&CommandName::Inventory)).map(|(name, _)| name)
}
