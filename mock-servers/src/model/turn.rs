//! The course of a turn, whatever the API: the calls still to make, and the results that come back.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

use serde_json::json;

use super::call::Call;
use super::prompt::{Prompt, ToolUse};
use super::strict;
use crate::event::{Api, Event, OfferedTool};
use crate::journal::Journal;
use crate::util::{lock, random_id};

const SOURCE: &str = "model";

/// Plays the script of one turn after another.
pub struct TurnRunner {
    pub journal: Journal,
    turn: Mutex<Turn>,
}

#[derive(Default)]
struct Turn {
    /// The calls still to make, each with its place in the script.
    calls: VecDeque<(usize, Call)>,
    /// The calls whose results have yet to come.
    awaited: Vec<(usize, ToolUse)>,
    strict: bool,
}

impl TurnRunner {
    pub fn new(journal: Journal) -> Self {
        Self { journal, turn: Mutex::default() }
    }

    pub fn script(&self, calls: Vec<Call>) {
        let mut turn = lock(&self.turn);
        let strict = turn.strict || calls.iter().any(|call| call.strict);
        *turn = Turn { calls: calls.into_iter().enumerate().collect(), awaited: Vec::new(), strict };
    }

    pub fn record(&self, event: Event) {
        self.journal.record(SOURCE, event);
    }

    /// Takes in one request of the turn, and returns the calls to answer it with.
    pub async fn step(&self, api: Api, prompt: Prompt) -> Result<Vec<ToolUse>, String> {
        self.record(Event::ModelRequest { api, tools: prompt.tools.clone(), text: prompt.text() });
        self.take_results(&prompt);
        if lock(&self.turn).strict {
            strict::check(api, &prompt)?;
        }
        loop {
            let group = self.next_group();
            if group.is_empty() {
                self.record(Event::ModelDone {});
                return Ok(Vec::new());
            }
            let mut uses = Vec::new();
            for (index, call) in group {
                self.prepare(&call).await;
                uses.extend(self.make(index, call, &prompt.tools));
            }
            if !uses.is_empty() {
                return Ok(uses);
            }
        }
    }

    fn take_results(&self, prompt: &Prompt) {
        let mut turn = lock(&self.turn);
        let mut results = prompt.results();
        turn.awaited.retain(|(index, made)| {
            let Some(place) = results.iter().position(|result| result.answers(made)) else { return true };
            let result = results.remove(place);
            let media = result.media.iter().map(|media| media.kind.clone()).collect();
            self.record(Event::ModelResult { index: *index, text: result.text, is_error: result.is_error, media });
            false
        });
    }

    /// The next call, and those that go with it.
    fn next_group(&self) -> Vec<(usize, Call)> {
        let calls = &mut lock(&self.turn).calls;
        let size = 1 + calls.iter().skip(1).take_while(|(_, call)| call.parallel).count();
        calls.drain(..size.min(calls.len())).collect()
    }

    async fn prepare(&self, call: &Call) {
        if let Some(barrier) = &call.release {
            self.journal.release(barrier);
        }
        if let Some(barrier) = &call.hold {
            self.journal.released(barrier).await;
        }
        if let Some(ms) = call.delay_ms {
            tokio::time::sleep(Duration::from_millis(ms)).await;
        }
    }

    fn make(&self, index: usize, call: Call, offered: &[OfferedTool]) -> Option<ToolUse> {
        let found = offered.iter().find(|tool| call.wants(tool));
        let Some(name) = found.map(|tool| tool.name.clone()).or(call.name) else {
            self.record(Event::ModelMiss { index, mock: call.mock, tool: call.tool });
            return None;
        };
        let made = ToolUse {
            id: format!("call_{}", &random_id()[..24]),
            name,
            namespace: found.and_then(|tool| tool.namespace.clone()),
            arguments: call.arguments.unwrap_or_else(|| json!({})),
        };
        let ToolUse { id, name, arguments, .. } = made.clone();
        self.record(Event::ModelCall { index, name, id, arguments });
        lock(&self.turn).awaited.push((index, made.clone()));
        Some(made)
    }
}
