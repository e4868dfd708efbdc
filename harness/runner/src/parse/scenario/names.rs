//! The names that a case refers to: mocks, tools, servers, barriers, methods and captures.
//!
//! A mistyped one would make a check of absence pass for ever, or a misbehaviour never happen.

use std::collections::{BTreeSet, HashMap};

use hostcheck_mocks::{CLIENT_METHODS, Call, MAIN_CONVERSATION};

use super::case::Case;
use super::file::{Content, FileEntry};
use super::step::{HostCommand, Intent, Observation, Step};
use crate::error::suggestion;
use crate::parse::check::{Checks, EventCheck};
use crate::parse::fill::Fill;
use crate::parse::key_path::{KeyPath, Mistake, require};
use crate::parse::placeholder::{Meaning, Placeholder};

/// What servers send to clients, beside the methods that clients send.
const SERVER_METHODS: &[&str] = &[
    "roots/list",
    "sampling/createMessage",
    "elicitation/create",
    "notifications/message",
    "notifications/tools/list_changed",
    "notifications/prompts/list_changed",
    "notifications/resources/list_changed",
    "notifications/resources/updated",
];

pub fn check(case: &Case) -> Result<(), Mistake> {
    let tools = case.mocks.iter().map(|(name, mock)| (name.as_str(), mock.script.tool_names()));
    let names = Names { case, tools: tools.collect() };
    names.check_setup()?;
    case.steps.iter().try_for_each(|step| names.check_step(step))?;
    for (at, table) in case.goal.iter().flat_map(Observation::nested_tables) {
        names.check_table(table, &KeyPath::of("control").join(&at))?;
    }
    check_barriers(case)?;
    check_captures(case)
}

struct Names<'a> {
    case: &'a Case,
    /// The tools of each mock.
    tools: HashMap<&'a str, Vec<String>>,
}

impl Names<'_> {
    fn check_setup(&self) -> Result<(), Mistake> {
        self.check_files(&self.case.setup.files, &KeyPath::of("file"))?;
        for (key, server) in &self.case.setup.servers {
            let at = KeyPath::of("server").key(key);
            if server.endpoint().is_none() || server.mock.is_some() {
                self.mock(server.mock(key), &at.key("mock"))?;
            }
            // A list of denied tools may well name one that the server lacks.
            let tools = self.tools.get(server.mock(key)).into_iter().flatten().map(String::as_str);
            server.deny.iter().try_for_each(|tool| refuse_slip(tool, tools.clone(), "tool", &at.key("deny")))?;
        }
        Ok(())
    }

    fn check_files(&self, files: &[FileEntry], at: &KeyPath) -> Result<(), Mistake> {
        for (index, file) in files.iter().enumerate() {
            if let Content::Mock(name) = &file.content {
                self.mock(name, &at.index(index).key("mock"))?;
            }
        }
        Ok(())
    }

    fn check_step(&self, step: &Step) -> Result<(), Mistake> {
        let (at, own) = (&step.origin, step.origin.key(step.intent.name()));
        match &step.intent {
            Intent::Write(files) => self.check_files(files, &at.key("write"))?,
            Intent::Start(HostCommand::Add(key) | HostCommand::Remove(key), _) => self.server(key, &own)?,
            Intent::Start(HostCommand::Open(opening), _) => {
                opening.servers.iter().try_for_each(|key| self.server(key, &at.key("open").key("servers")))?;
            }
            Intent::Start(HostCommand::Login(key) | HostCommand::Logout(key), _) => self.addressed(key, &own)?,
            Intent::Request(request) => request.server().iter().try_for_each(|key| self.addressed(key, &own))?,
            _ => {}
        }
        let calls_at =
            if ["turn", "resume"].contains(&step.intent.name()) { own.key("calls") } else { at.key("calls") };
        for (index, call) in step.calls.iter().flatten().enumerate() {
            self.check_call(call, &calls_at.index(index))?;
        }
        step.observation.nested_tables().try_for_each(|(table_at, table)| self.check_table(table, &at.join(&table_at)))
    }

    fn check_call(&self, call: &Call, at: &KeyPath) -> Result<(), Mistake> {
        for (index, delegated) in call.delegate.iter().flatten().enumerate() {
            self.check_call(delegated, &at.key("delegate").index(index))?;
        }
        call.mock.iter().try_for_each(|mock| self.mock(mock, &at.key("mock")))?;
        call.server.iter().try_for_each(|key| self.addressed(key, &at.key("server")))?;
        let Some(tool) = &call.tool else { return Ok(()) };
        match self.tool(call.mock.as_deref(), tool, &at.key("tool")) {
            Ok(()) => require(!call.absent, &at.key("absent"), "the mock has this tool"),
            Err(_) if call.absent => Ok(()),
            Err((at, cause)) => Err((at, format!("{cause}\nto call a tool that is not there, add `absent = true`"))),
        }
    }

    fn check_table(&self, table: &Checks, at: &KeyPath) -> Result<(), Mistake> {
        for (mock, check) in &table.mock {
            let at = at.key("mock").key(mock);
            self.mock(mock, &at)?;
            let mut called = check.called.iter().flatten().filter(|tool| !self.is_called_though_absent(tool));
            called.try_for_each(|tool| self.tool(Some(mock), tool, &at.key("called")))?;
        }
        if let Some(model) = &table.model {
            model.conversation.iter().try_for_each(|name| self.conversation(name, &at.key("model")))?;
            for (key, names) in [("offered", &model.offered), ("not_offered", &model.not_offered)] {
                let at = at.key("model").key(key);
                for (mock, tool) in names.iter().filter_map(|name| name.split_once('/')) {
                    self.mock(mock, &at)?;
                    self.tool(Some(mock), tool, &at)?;
                }
            }
        }
        let mut events = table.event.iter().enumerate();
        events.try_for_each(|(index, check)| self.check_event(check, &at.key("event").index(index)))
    }

    fn conversation(&self, name: &str, at: &KeyPath) -> Result<(), Mistake> {
        let agents = |step: &Step| {
            let calls = step.calls.iter().flatten().flat_map(Call::with_delegated);
            calls.filter(|call| call.delegate.is_some()).count()
        };
        let most = self.case.steps.iter().map(agents).max().unwrap_or_default();
        let is_known = name == MAIN_CONVERSATION || (1..=most).any(|number| name == format!("agent-{number}"));
        require(is_known, &at.key("conversation"), "expected `main`, or `agent-N` for a step's Nth `delegate`")
    }

    fn check_event(&self, check: &EventCheck, at: &KeyPath) -> Result<(), Mistake> {
        check.mocks().try_for_each(|mock| self.mock(mock, at))?;
        // Servers and hosts may have methods of their own.
        let standard = CLIENT_METHODS.iter().chain(SERVER_METHODS).copied();
        for pattern in check.patterns() {
            let methods = [&["message", "method"][..], &["about"], &["rpc"]].map(|path| pattern.strings_at(path));
            methods.iter().flatten().try_for_each(|method| refuse_slip(method, standard.clone(), "method", at))?;
            let names_a_call = methods[0] == ["tools/call"];
            let called = if names_a_call { pattern.strings_at(&["message", "params", "name"]) } else { Vec::new() };
            for tool in called.into_iter().chain(pattern.strings_at(&["tool"])) {
                if !self.is_called_though_absent(tool) {
                    self.tool(None, tool, at)?;
                }
            }
            pattern.strings_at(&["mock"]).into_iter().try_for_each(|mock| self.mock(mock, at))?;
        }
        Ok(())
    }

    fn is_called_though_absent(&self, tool: &str) -> bool {
        let mut calls =
            self.case.steps.iter().flat_map(|step| step.calls.iter().flatten()).flat_map(Call::with_delegated);
        calls.any(|call| call.absent && call.tool.as_deref() == Some(tool))
    }

    fn mock(&self, name: &str, at: &KeyPath) -> Result<(), Mistake> {
        known(name, self.case.mocks.keys(), at, || format!("there is no `[mock.{name}]`"))
    }

    fn server(&self, key: &str, at: &KeyPath) -> Result<(), Mistake> {
        known(key, self.case.setup.servers.keys(), at, || format!("there is no `[server.{key}]`"))
    }

    /// A server by its key or its configured name. Without `[server]` tables, the name is one in a literal file.
    fn addressed(&self, name: &str, at: &KeyPath) -> Result<(), Mistake> {
        let servers = &self.case.setup.servers;
        let is_configured_name = servers.values().any(|server| server.name.as_deref() == Some(name));
        if servers.is_empty() || is_configured_name { Ok(()) } else { self.server(name, at) }
    }

    /// A tool of this mock, or of any.
    fn tool(&self, mock: Option<&str>, name: &str, at: &KeyPath) -> Result<(), Mistake> {
        // A name with a placeholder is known only when the case runs.
        if name.contains("{{") {
            return Ok(());
        }
        let lists = self.tools.iter().filter(|(owner, _)| mock.is_none_or(|mock| mock == **owner));
        known(name, lists.flat_map(|(_, tools)| tools), at, || match mock {
            Some(mock) => format!("the mock `{mock}` has no tool `{name}`"),
            None => format!("no mock has a tool `{name}`"),
        })
    }
}

fn known<'a>(
    name: &str,
    names: impl Iterator<Item = &'a String> + Clone,
    at: &KeyPath,
    cause: impl Fn() -> String,
) -> Result<(), Mistake> {
    if names.clone().any(|known| known == name) {
        return Ok(());
    }
    Err((at.clone(), format!("{}{}", cause(), suggestion(name, names))))
}

/// For a kind of name of which any is allowed: refuses one that is only a slip away from a known one.
fn refuse_slip<'a>(
    name: &str,
    known: impl Iterator<Item = &'a str> + Clone,
    kind: &str,
    at: &KeyPath,
) -> Result<(), Mistake> {
    let is_close = |other: &&str| strsim::damerau_levenshtein(name, other) <= 1 + other.len() / 10;
    match known.clone().find(is_close) {
        Some(meant) if !known.into_iter().any(|other| other == name) => {
            Err((at.clone(), format!("there is no {kind} `{name}`; did you mean `{meant}`?")))
        }
        _ => Ok(()),
    }
}

/// Something must release each barrier that is waited for, and wait for each that is released.
fn check_barriers(case: &Case) -> Result<(), Mistake> {
    let (mut awaited, mut released) = (Vec::new(), Vec::new());
    for (name, mock) in &case.mocks {
        let placed = |barrier| (barrier, KeyPath::of("mock").key(name));
        awaited.extend(mock.script.barriers_awaited().into_iter().map(placed));
        released.extend(mock.script.barriers_released().into_iter().map(placed));
    }
    for step in &case.steps {
        let placed = |barrier| (barrier, step.origin.clone());
        for call in step.calls.iter().flatten().flat_map(Call::with_delegated) {
            awaited.extend(call.hold.clone().map(placed));
            released.extend(call.release.clone().map(placed));
        }
        if let Intent::Release(barrier) = &step.intent {
            released.push((barrier.clone(), step.origin.key("release")));
        }
    }
    for (used, counterparts, lack) in [(&released, &awaited, "waits for"), (&awaited, &released, "releases")] {
        for (barrier, at) in used {
            let names = counterparts.iter().map(|(name, _)| name);
            known(barrier, names, at, || format!("nothing {lack} the barrier `{barrier}`"))?;
        }
    }
    Ok(())
}

/// Refuses a capture where it could never be filled in, because that part is used before the first step.
pub fn refuse_capture(placeholder: &str) -> Result<(), String> {
    match captured_name(placeholder) {
        Some(_) => Err(format!("`{placeholder}` has no value yet: mocks and files are set up before the first step")),
        None => Ok(()),
    }
}

fn captured_name(placeholder: &str) -> Option<&str> {
    Placeholder::named(placeholder).filter(|found| found.meaning == Meaning::Captured).map(|found| found.label)
}

/// Each `{{captured.NAME}}` must have its value by the time that it is used.
fn check_captures(case: &Case) -> Result<(), Mistake> {
    if !case.placeholders.iter().any(|name| captured_name(name).is_some()) {
        return Ok(());
    }
    let mut captured = BTreeSet::new();
    check_uses(&case.setup.files, &captured, &KeyPath::of("file"))?;
    check_uses(&case.goal, &captured, &KeyPath::of("control"))?;
    check_uses(&case.setup.scopes, &captured, &KeyPath::of("scope"))?;
    for Step { intent, calls, observation, origin, .. } in &case.steps {
        check_uses(intent, &captured, origin)?;
        check_uses(calls, &captured, origin)?;
        check_uses(&observation.until, &captured, &origin.key("until"))?;
        check_uses(&observation.capture, &captured, &origin.key("capture"))?;
        captured.extend(observation.capture.keys().cloned());
        check_uses(&observation.given, &captured, &origin.key("given"))?;
        check_uses(&observation.expect, &captured, &origin.key("expect"))?;
        check_uses(&observation.golden_files, &captured, &origin.key("golden_files"))?;
    }
    check_uses(&case.setup.env, &captured, &KeyPath::of("env"))?;
    check_uses(&case.setup.cwd, &captured, &KeyPath::of("cwd"))?;
    check_uses(&case.setup.servers, &captured, &KeyPath::of("server"))?;
    check_uses(&case.redact, &captured, &KeyPath::of("redact"))
}

fn check_uses(part: &(impl Fill + Clone), captured: &BTreeSet<String>, at: &KeyPath) -> Result<(), Mistake> {
    let mut used = Vec::new();
    let mut note = |placeholder: &str| {
        used.extend(captured_name(placeholder).map(str::to_owned));
        None
    };
    part.filled(&mut note).map_err(|cause| (at.clone(), cause))?;
    used.iter()
        .try_for_each(|name| known(name, captured.iter(), at, || format!("nothing has captured `{name}` by now")))
}
