//! Runs the rules on `barrier:NAME`.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::exchange::Exchange;
use super::rules::RuleInput;
use super::server::McpServer;
use crate::script::rule::Trigger;

/// Starts a task for each barrier that triggers a rule.
pub fn watch(server: &Arc<McpServer>) {
    for barrier in server.script.barrier_triggers().collect::<BTreeSet<_>>() {
        server.tasks.spawn(run_when_released(server.clone(), barrier));
    }
}

async fn run_when_released(server: Arc<McpServer>, barrier: String) {
    server.journal.released(&barrier).await;
    let latest = server.state().latest.upgrade();
    match latest {
        Some(session) => drop(Exchange::on(&server, &session, Trigger::Barrier(barrier)).run().await),
        None => {
            for action in server.plan(&RuleInput::new(Trigger::Barrier(barrier), None)) {
                server.apply(&action).await;
            }
        }
    }
}
