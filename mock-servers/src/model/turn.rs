//! The course of a turn, whatever the API: whose request it is, the results that it brings, and the calls to make.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use super::access::{Access, HostCall};
use super::call::Call;
use super::conversation::{Awaited, Conversation, Purpose};
use super::prompt::{Prompt, ToolResult, ToolUse};
use super::{aside, search, strict};
use crate::event::{Api, Event, MAIN_CONVERSATION, OfferedTool, Route};
use crate::journal::Journal;
use crate::script::cue::Cue;
use crate::util::{excerpt, lock, random_id};

const SOURCE: &str = "model";

type Shared = Arc<Mutex<Conversation>>;

/// Plays the script of one turn after another.
pub struct TurnRunner {
    journal: Journal,
    access: Access,
    /// The main conversation, and then the turn's sub-agents in the order of their start.
    conversations: Mutex<Vec<Shared>>,
    strict: AtomicBool,
}

impl TurnRunner {
    pub fn new(journal: Journal, access: Access) -> Self {
        let runner = Self { journal, access, conversations: Mutex::default(), strict: AtomicBool::default() };
        runner.script(Vec::new());
        runner
    }

    pub fn script(&self, calls: Vec<Call>) {
        self.strict.fetch_or(calls.iter().flat_map(Call::with_delegated).any(|call| call.strict), Relaxed);
        *lock(&self.conversations) = vec![Arc::new(Mutex::new(self.conversation(MAIN_CONVERSATION, calls)))];
    }

    pub fn expect_prompt(&self, prompt: Option<&str>) {
        let main = lock(&self.conversations)[0].clone();
        lock(&main).expect(prompt);
    }

    pub fn expect_input(&self) {
        let main = lock(&self.conversations)[0].clone();
        lock(&main).expect_input();
    }

    pub fn record(&self, event: Event) {
        self.journal.record(SOURCE, event);
    }

    fn conversation(&self, name: &str, calls: Vec<Call>) -> Conversation {
        Conversation::new(name, calls, self.access.search.first().map(|stage| stage.call.tool.as_str()))
    }

    /// Takes in one request, and returns the calls to answer it with. Without any, the answer is the final text.
    pub async fn step(&self, api: Api, path: &str, mut prompt: Prompt) -> Result<Vec<ToolUse>, String> {
        prompt.identify(&self.journal.unmarked());
        let Some(shared) = self.owner(&prompt) else { return self.answer_aside(path, &prompt).await };
        let search_results = self.take_results(&mut lock(&shared), &prompt);
        let check = |prompt: &Prompt| if self.strict.load(Relaxed) { strict::check(api, prompt) } else { Ok(()) };
        if check(&prompt).is_ok() {
            let searches = self.search(&mut lock(&shared), &prompt, &search_results);
            if !searches.is_empty() {
                return Ok(searches);
            }
        }

        // Only now is it known what the host has on offer, so a request and its searches are recorded as one.
        self.add_unlisted_tools(&lock(&shared), &mut prompt);
        let conversation = lock(&shared).name.clone();
        // A withdrawn tool is not on offer, but the script may still call it to see that the host refuses.
        let tools = search::still_offered(&prompt, self.access.withdrawn.as_ref());
        self.record(Event::ModelRequest { conversation, api, tools, text: prompt.text() });
        check(&prompt)?;
        Ok(self.play(&shared, &prompt).await)
    }

    async fn answer_aside(&self, path: &str, prompt: &Prompt) -> Result<Vec<ToolUse>, String> {
        self.record(Event::ModelAside(aside::describe(path, prompt)));
        match Cue::read(prompt.last_message()) {
            Some(Cue::Hold(barrier)) => self.journal.released(barrier).await,
            Some(Cue::Refuse) => return Err("the script refuses this request".to_owned()),
            None => {}
        }
        // A host that demands a last call would otherwise ask for ever.
        let finish = self.access.finish.as_ref().filter(|_| prompt.invites_calls());
        let finish = finish.and_then(|call| host_call(call, &[], prompt));
        Ok(Vec::from_iter(finish.or_else(|| aside::required_call(prompt))))
    }

    /// The conversation that a request is part of. A side request has none.
    fn owner(&self, prompt: &Prompt) -> Option<Shared> {
        let latest = prompt.latest_messages();
        if !prompt.invites_calls() || self.access.asides.iter().any(|aside| aside.is_match(&latest)) {
            return None;
        }
        let conversations = lock(&self.conversations).clone();
        conversations.into_iter().rev().find(|shared| {
            let mut conversation = lock(shared);
            let is_owner = conversation.owns(prompt);
            if is_owner {
                conversation.admit(prompt);
            }
            is_owner
        })
    }

    /// Records the results that a request brings. Returns the text of those that answer a search.
    fn take_results(&self, conversation: &mut Conversation, prompt: &Prompt) -> String {
        let (mut results, mut of_searches) = (prompt.results(), Vec::new());
        for awaited in std::mem::take(&mut conversation.awaited) {
            let Some(place) = results.iter().position(|result| result.answers(&awaited.made)) else {
                conversation.awaited.push(awaited);
                continue;
            };
            let ToolResult { text, is_error, media, mut tools, .. } = results.remove(place);
            let name = conversation.name.clone();
            match awaited.purpose {
                Purpose::Search => {
                    tools.extend(self.access.code.iter().flat_map(|code| search::functions(code, &text)));
                    let names = tools.iter().map(|tool| tool.name.as_str());
                    let shown = names.chain([text.as_str()]).collect::<Vec<_>>().join("\n");
                    self.record(Event::ModelFound { conversation: name, text: excerpt(shown.as_bytes()), is_error });
                    of_searches.push(text);
                }
                Purpose::Scripted { index, through_code } => {
                    // Code gives back its value as JSON, in which a text is quoted.
                    let text = through_code.then(|| serde_json::from_str(&text).ok()).flatten().unwrap_or(text);
                    let media = media.into_iter().map(|media| media.kind).collect();
                    self.record(Event::ModelResult { conversation: name, index, text, is_error, media });
                }
            }
            conversation.found.retain(|earlier| !tools.iter().any(|tool| is_same(tool, earlier)));
            conversation.found.extend(tools);
        }
        of_searches.join("\n")
    }

    /// The calls of the next stage of a search. Every step has its own search, since a host's tools can change.
    fn search(&self, conversation: &mut Conversation, prompt: &Prompt, results: &str) -> Vec<ToolUse> {
        if conversation.searches_by_script {
            return Vec::new();
        }
        let is_search = |awaited: &Awaited| matches!(awaited.purpose, Purpose::Search);
        let is_answered = !conversation.awaited.iter().any(is_search);
        conversation.awaited.retain(|awaited| !is_search(awaited));
        let last_stage = conversation.search_stage.take();
        // For a retry the search begins again. A host that loses results would be asked for ever.
        if !is_answered && !conversation.is_retried {
            let (conversation, text) = (conversation.name.clone(), "the host returned no result".to_owned());
            self.record(Event::ModelFound { conversation, text, is_error: Some(true) });
            return Vec::new();
        }
        let number = last_stage.filter(|_| is_answered).map_or(0, |stage| stage + 1);
        if number == 0 {
            conversation.found.clear();
        }
        let Some(stage) = self.access.search.get(number) else { return Vec::new() };
        let Some(tool) = prompt.tool_named(&stage.call.tool) else { return Vec::new() };

        let queries = if number == 0 {
            let delegation = self.access.delegation.as_ref().map(|delegation| &delegation.call.tool);
            let calls = conversation.calls.iter().map(|(_, call)| call);
            let wanted = calls.filter_map(|call| call.delegate.as_ref().map_or(call.name.as_ref(), |_| delegation));
            search::queries(stage, true, &prompt.text(), &Vec::from_iter(wanted.cloned()), prompt)
        } else {
            search::queries(stage, false, results, &[], prompt)
        };
        conversation.search_stage = (!queries.is_empty()).then_some(number);
        let make = |query| {
            let made = prompt.call(tool, query);
            let ToolUse { name, arguments, .. } = made.clone();
            self.record(Event::ModelSearch { conversation: conversation.name.clone(), name, arguments });
            conversation.awaited.push(Awaited { made: made.clone(), purpose: Purpose::Search });
            made
        };
        queries.into_iter().map(make).collect()
    }

    fn add_unlisted_tools(&self, conversation: &Conversation, prompt: &mut Prompt) {
        let mut unlisted = conversation.found.clone();
        if let Some(code) = &self.access.code {
            // Without a search, the tool that runs code describes the functions itself.
            let runner = prompt.tool_named(&code.call.tool);
            unlisted.extend(runner.iter().flat_map(|runner| search::functions(code, &runner.description)));
        }
        unlisted.retain(|tool| !prompt.tools.iter().any(|listed| is_same(tool, listed)));
        prompt.tools.extend(unlisted);
        prompt.identify(&self.journal.unmarked());
    }

    /// Goes on with a conversation's script, up to the next calls that can be made or to its end.
    async fn play(&self, shared: &Shared, prompt: &Prompt) -> Vec<ToolUse> {
        let agents = lock(shared).background_agents.clone();
        for ended in agents {
            ended.cancelled().await;
        }
        loop {
            let group = lock(shared).next_group();
            if group.is_empty() {
                return self.finish(shared, prompt);
            }
            let mut uses = Vec::new();
            for (index, call) in group {
                self.prepare(&call).await;
                uses.extend(self.make(&mut lock(shared), index, call, prompt));
            }
            if !uses.is_empty() {
                return uses;
            }
        }
    }

    fn finish(&self, shared: &Shared, prompt: &Prompt) -> Vec<ToolUse> {
        // A request may have been held until after the next turn began, and must not end that one.
        let is_current = Arc::ptr_eq(&lock(&self.conversations)[0], shared);
        let mut conversation = lock(shared);
        let mut last_call = self.access.finish.as_ref();
        if !conversation.is_main() {
            self.record(Event::ModelHandback { conversation: conversation.name.clone() });
            last_call = self.access.delegation.as_ref().and_then(|delegation| delegation.finish.as_ref());
        } else if is_current {
            self.record(Event::ModelDone {});
        }
        conversation.end();
        Vec::from_iter(last_call.and_then(|call| host_call(call, &[], prompt)))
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

    fn make(&self, conversation: &mut Conversation, index: usize, call: Call, prompt: &Prompt) -> Option<ToolUse> {
        let found = prompt.tools.iter().find(|tool| call.wants(tool));
        let made = match &call.delegate {
            Some(calls) => self.delegate(conversation, calls.clone(), prompt),
            None => self.call_tool(&call, found, prompt),
        };
        let Some(made) = made else {
            let Call { mock, tool, .. } = call;
            self.record(Event::ModelMiss { conversation: conversation.name.clone(), index, mock, tool });
            return None;
        };
        let ToolUse { id, name, arguments, .. } = made.clone();
        // A call through code is recorded as the call that the code makes.
        let function = found.filter(|tool| tool.route == Route::Code);
        let (name, arguments) = function.map_or((name, arguments), |tool| (tool.name.clone(), arguments_of(&call)));
        self.record(Event::ModelCall { conversation: conversation.name.clone(), index, name, id, arguments });
        let purpose = Purpose::Scripted { index, through_code: function.is_some() };
        conversation.awaited.push(Awaited { made: made.clone(), purpose });
        Some(made)
    }

    fn call_tool(&self, call: &Call, found: Option<&OfferedTool>, prompt: &Prompt) -> Option<ToolUse> {
        match (found, &self.access.code) {
            (Some(tool), Some(code)) if tool.route == Route::Code => {
                host_call(&code.call, &[("name", tool.name.as_str().into()), ("arguments", arguments_of(call))], prompt)
            }
            (Some(tool), _) => Some(prompt.call(tool, arguments_of(call))),
            (None, _) => Some(ToolUse::new(call.name.as_ref()?, arguments_of(call))),
        }
    }

    /// Starts a sub-agent. Its task holds a fresh id, by which its requests are known.
    fn delegate(&self, parent: &mut Conversation, calls: Vec<Call>, prompt: &Prompt) -> Option<ToolUse> {
        let delegation = self.access.delegation.as_ref()?;
        let task = format!("Carry out task {} with the available tools.", random_id());
        let made = host_call(&delegation.call, &[("task", task.as_str().into())], prompt)?;

        let mut conversations = lock(&self.conversations);
        let mut agent = self.conversation(&format!("agent-{}", conversations.len()), calls);
        agent.expect(Some(&task));
        agent.started_by = Some(made.clone());
        parent.background_agents.extend(delegation.background.then(|| agent.ended.clone()));
        conversations.push(Arc::new(Mutex::new(agent)));
        Some(made)
    }
}

fn is_same(one: &OfferedTool, other: &OfferedTool) -> bool {
    (&one.namespace, &one.name, &one.mock, &one.tool) == (&other.namespace, &other.name, &other.mock, &other.tool)
}

fn arguments_of(call: &Call) -> Value {
    call.arguments.clone().unwrap_or_else(|| json!({}))
}

/// Nothing if the host does not offer the tool.
fn host_call(call: &HostCall, values: &[(&str, Value)], prompt: &Prompt) -> Option<ToolUse> {
    prompt.tool_named(&call.tool).map(|tool| prompt.call(tool, (call.arguments)(values)))
}
