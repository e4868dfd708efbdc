//! One conversation with the model: what is left of its script, and which requests belong to it.

use std::collections::VecDeque;

use tokio_util::sync::CancellationToken;

use super::call::Call;
use super::prompt::{Prompt, ToolUse, letters};
use crate::event::{MAIN_CONVERSATION, OfferedTool};

#[derive(Default)]
pub struct Conversation {
    pub name: String,
    /// The calls still to make, each with its place in the script.
    pub calls: VecDeque<(usize, Call)>,
    /// The script calls the host's search tool itself, so the model makes no search of its own.
    pub searches_by_script: bool,
    /// The calls whose results have yet to come.
    pub awaited: Vec<Awaited>,
    /// The stage of the search that is under way.
    pub search_stage: Option<usize>,
    /// The tools that the latest search found, and that requests do not list.
    pub found: Vec<OfferedTool>,
    /// For a sub-agent, the call that started it.
    pub started_by: Option<ToolUse>,
    /// Cancelled once it has its final answer.
    pub ended: CancellationToken,
    /// The ends of the sub-agents that it has started in the background.
    pub background_agents: Vec<CancellationToken>,
    /// Its latest request repeats the one before.
    pub is_retried: bool,
    /// The text that opens it, where that is known.
    opening: Option<String>,
    progress: Progress,
    /// The text of its latest request, by which a retry is known.
    latest: Option<String>,
}

pub struct Awaited {
    pub made: ToolUse,
    pub purpose: Purpose,
}

#[derive(Clone, Copy)]
pub enum Purpose {
    Search,
    /// The call at this place in the script.
    Scripted {
        index: usize,
        through_code: bool,
    },
}

#[derive(Default)]
enum Progress {
    #[default]
    Unopened,
    /// With the text that opened it.
    UnderWay(String),
    Answered,
}

impl Conversation {
    pub fn new(name: &str, calls: Vec<Call>, search_tool: Option<&str>) -> Self {
        let searches_by_script = search_tool.is_some() && calls.iter().any(|call| call.name.as_deref() == search_tool);
        let calls = calls.into_iter().enumerate().collect();
        Self { name: name.to_owned(), calls, searches_by_script, ..Self::default() }
    }

    pub fn is_main(&self) -> bool {
        self.name == MAIN_CONVERSATION
    }

    /// Lets a request with this text open a turn, or any request if the text is not known.
    pub fn expect(&mut self, opening: Option<&str>) {
        self.opening = opening.map(str::to_owned);
        self.progress = Progress::Unopened;
        // A search that an earlier turn left open has no answer to wait for.
        self.awaited.retain(|awaited| !matches!(awaited.purpose, Purpose::Search));
        self.search_stage = None;
    }

    /// Input during a turn answers a question of the host. At any other time it may be a prompt.
    pub fn expect_input(&mut self) {
        if !matches!(self.progress, Progress::UnderWay(_)) {
            self.expect(None);
        }
    }

    /// Whether a request that offers tools is part of this conversation.
    pub fn owns(&self, prompt: &Prompt) -> bool {
        let answers = |made: &ToolUse| prompt.results().iter().any(|result| result.answers(made));
        if let Some(delegation) = &self.started_by {
            // The parent may be shown the task too, but only the parent gets the result of its own call.
            let has_task = self.opening.as_ref().is_some_and(|task| holds(&prompt.messages(), task));
            return has_task && !answers(delegation) && !self.ended.is_cancelled();
        }
        if self.awaited.iter().any(|awaited| answers(&awaited.made)) {
            return true;
        }
        let is_retry = || self.latest.as_ref() == Some(&prompt.text());
        match &self.progress {
            Progress::Unopened => self.opening.as_ref().is_none_or(|opening| holds(&prompt.latest_messages(), opening)),
            // A host that loses a result is still in its turn.
            Progress::UnderWay(opening) => {
                is_retry() || (prompt.follows_a_call() && holds(&prompt.messages(), opening))
            }
            Progress::Answered => self.opening.is_none(),
        }
    }

    /// Notes a request that it owns.
    pub fn admit(&mut self, prompt: &Prompt) {
        if !matches!(self.progress, Progress::UnderWay(_)) {
            self.progress = Progress::UnderWay(self.opening.clone().unwrap_or_default());
        }
        let earlier = self.latest.replace(prompt.text());
        self.is_retried = earlier == self.latest;
    }

    pub fn end(&mut self) {
        self.progress = Progress::Answered;
        self.awaited.clear();
        self.ended.cancel();
    }

    /// The next call, and those that go with it.
    pub fn next_group(&mut self) -> Vec<(usize, Call)> {
        let size = 1 + self.calls.iter().skip(1).take_while(|(_, call)| call.parallel).count();
        self.calls.drain(..size.min(self.calls.len())).collect()
    }
}

/// Hosts quote, escape and wrap a prompt, so only the letters and digits of each line are compared.
fn holds(text: &str, opening: &str) -> bool {
    let text = letters(text);
    opening.lines().all(|line| text.contains(&letters(line)))
}
