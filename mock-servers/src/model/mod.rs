//! A scripted model: it makes the calls that it is told to, and records what the host shows it.

pub mod access;
mod anthropic;
mod aside;
mod call;
mod catalogue;
mod chat;
mod conversation;
mod gemini;
mod prompt;
mod reply;
mod responses;
mod routes;
mod search;
mod strict;
mod turn;

use std::sync::Arc;

use tokio_util::sync::DropGuard;

use crate::journal::Journal;
use crate::tasks::TaskGroup;
use crate::web::{self, Listener};
use access::Access;
pub use call::{Call, Listing};
pub use reply::FINAL_TEXT;
pub use strict::tool_refusals;
use turn::TurnRunner;

/// A model provider that speaks four APIs, chosen by the request's path. Dropping it ends its connections.
pub struct Model {
    turns: Arc<TurnRunner>,
    tasks: TaskGroup,
    _cancel_on_drop: DropGuard,
}

impl Model {
    /// For a host that offers every tool directly.
    pub fn new(journal: Journal) -> Self {
        Self::with_access(journal, Access::default())
    }

    pub fn with_access(journal: Journal, access: Access) -> Self {
        let tasks = TaskGroup::default();
        Self { turns: Arc::new(TurnRunner::new(journal, access)), _cancel_on_drop: tasks.guard(), tasks }
    }

    /// Serves on the current tokio runtime.
    pub fn serve(&self, listener: Listener) {
        let router = routes::router(self.turns.clone());
        web::serve(&self.tasks, listener, None, move |parts, body| {
            let router = router.clone();
            async move { Ok(routes::answer(&router, parts, body).await) }
        });
    }

    /// Sets the calls of the next turn, in place of any that are left.
    pub fn script(&self, calls: Vec<Call>) {
        self.turns.script(calls);
    }

    /// Says that the host is about to be given this prompt, or one that is not known. Call it after [`Self::script`].
    /// With a prompt, a request that neither holds it nor carries on its turn is a side request.
    pub fn expect_prompt(&self, prompt: Option<&str>) {
        self.turns.expect_prompt(prompt);
    }

    /// Says that a running host is about to get other input. Unless a turn is under way, any request may now open one.
    pub fn expect_input(&self) {
        self.turns.expect_input();
    }

    /// Returns once every request that has reached the model is in the journal.
    pub async fn settle(&self) {
        self.tasks.settle().await;
    }
}
