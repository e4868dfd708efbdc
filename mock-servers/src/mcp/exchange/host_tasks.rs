//! Following the tasks that the host runs.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::time::Duration;

use serde_json::{Value, json};

use super::plan::Exchange;
use crate::event::Event;
use crate::mcp::session::Ending;
use crate::script::action::Request;
use crate::script::host_task::{HostTask, Question};

/// Bounds on the pause between polls, whatever the host suggests.
const SHORTEST_POLL_MS: u64 = 50;
const LONGEST_POLL_MS: u64 = 1000;

impl Exchange {
    pub(super) async fn ask_about_task(&mut self, action: &HostTask) -> Ending {
        if self.modern {
            return self.skip("since 2026-07-28 a host runs no tasks".to_owned());
        }
        let method = action.ask.method();
        let outcome = match (action.ask, self.task_id(action.nth)) {
            (Question::List, _) => self.list_tasks().await,
            (_, None) => return self.skip("the host began no such task".to_owned()),
            (Question::Poll, Some(task)) => self.poll(&Request::usual(method, json!({ "taskId": task }))).await,
            (_, Some(task)) => {
                let (id, wait) = (action.id.clone().map(Value::from), action.wait.unwrap_or(true));
                self.ask(&Request { id, wait, ..Request::usual(method, json!({ "taskId": task })) }).await.map(drop)
            }
        };
        outcome.map_or(Ending::Stopped, |()| Ending::Done)
    }

    /// The journal is shared, so a mock can name a task that the host runs for another.
    fn task_id(&self, nth: Option<NonZeroUsize>) -> Option<Value> {
        let entries = self.server.journal.entries();
        let mut ids = entries.iter().filter_map(|entry| match &entry.event {
            Event::Received { message, .. } => message["result"]["task"].get("taskId"),
            _ => None,
        });
        match nth {
            Some(nth) => ids.nth(nth.get() - 1).cloned(),
            None => ids.next_back().cloned(),
        }
    }

    async fn poll(&mut self, request: &Request) -> Option<()> {
        loop {
            let state = &self.ask(request).await?["result"];
            if !matches!(state["status"].as_str(), Some("working" | "input_required")) {
                return Some(());
            }
            let ms = state["pollInterval"].as_u64().unwrap_or(0).clamp(SHORTEST_POLL_MS, LONGEST_POLL_MS);
            self.session.input_closed.run_until_cancelled(tokio::time::sleep(Duration::from_millis(ms))).await?;
        }
    }

    async fn list_tasks(&mut self) -> Option<()> {
        let (mut params, mut cursors) = (json!({}), HashSet::new());
        loop {
            let response = self.ask(&Request::usual(Question::List.method(), params)).await?;
            match response["result"]["nextCursor"].as_str() {
                Some(cursor) if cursors.insert(cursor.to_owned()) => params = json!({ "cursor": cursor }),
                _ => return Some(()),
            }
        }
    }
}
