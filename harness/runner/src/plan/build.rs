//! Putting a plan together.

use std::time::Duration;

use indexmap::{IndexMap, IndexSet};

use super::action::{Action, Plan, PlannedStep};
use super::bindings::{Bindings, PortUse};
use super::commands::Commands;
use super::config::Config;
use super::host::HostProfile;
use super::resolver::Resolver;
use super::skip::SkipReason;
use crate::parse::placeholder::{Meaning, Placeholder};
use crate::parse::rulebook::Rulebook;
use crate::parse::scenario::{Case, Content, FileEntry, HostCommand, Intent, Observation, Step};

#[derive(Debug)]
pub enum NoPlan {
    Skip(Vec<SkipReason>),
    /// The scenario or the adapter asks for something impossible.
    Error(String),
}

/// The ports to bind before a case is planned.
pub fn ports_needed(case: &Case, host: &HostProfile) -> Vec<PortUse> {
    let mocked = case.setup.servers.iter().filter(|(_, server)| server.endpoint().is_none());
    let of_servers: Vec<String> = mocked.map(|(key, server)| server.endpoint_placeholder(key)).collect();
    let names = case.placeholders.iter().chain(&host.placeholders).chain(&of_servers);
    let ports: IndexSet<PortUse> = names.filter_map(|name| PortUse::of(Placeholder::named(name)?)).collect();
    ports.into_iter().collect()
}

/// Every reason why the host cannot run the case, as far as they are known without measuring it.
pub fn reasons_to_skip(case: &Case, host: &HostProfile, rulebook: &Rulebook) -> Vec<SkipReason> {
    let mut reasons = Vec::new();
    if let Some(needed) = case.os.filter(|os| os.to_string() != host.os) {
        reasons.push(SkipReason::Os { needed, actual: host.os.clone() });
    }
    let promises = case.needs.iter().filter(|feature| !rulebook.is_measured(feature));
    for name in promises.filter(|feature| !host.adapter.features.contains(feature)) {
        let meaning = rulebook.feature(name).unwrap_or_default().to_owned();
        reasons.push(SkipReason::Feature { name: name.clone(), meaning });
    }
    for rule in case.rules.iter().filter_map(|id| rulebook.rules.get(id)) {
        if let Some(since) = rule.since.clone().filter(|since| host.is_older_than(since)) {
            reasons.push(SkipReason::TooOld { rule: rule.id.clone(), since, version: host.shown_version().into() });
        }
    }
    if let Err(NoPlan::Skip(of_adapter)) = plan(case, host, &Bindings::sample(ports_needed(case, host))) {
        reasons.extend(of_adapter);
    }
    reasons
}

pub fn plan(case: &Case, host: &HostProfile, bindings: &Bindings) -> Result<Plan, NoPlan> {
    let mut resolver = Resolver::new(&host.adapter, bindings);
    let setup = resolver.filled(&case.setup);
    let mut scripts = IndexMap::new();
    for (name, mock) in &case.mocks {
        match mock.filled(&mut |placeholder| resolver.value(placeholder)) {
            Ok(script) if case.in_both_eras => drop(scripts.insert(name.clone(), script.in_both_eras())),
            Ok(script) => drop(scripts.insert(name.clone(), script)),
            Err(cause) => resolver.errors.push(format!("the script of the mock `{name}`: {cause}")),
        }
    }

    let (mut config, mut files) = (Config::new(resolver), Vec::new());
    if case.dialect.is_none() {
        config.add_servers(&setup, &case.steps.iter().filter_map(added_server).collect::<Vec<_>>());
        files.push(FileEntry::new(bindings.sandbox.below("project"), Content::Repository));
    }
    files.extend(config.files(&setup));
    files.extend(setup.files.iter().cloned());

    let mut commands = Commands { config: &mut config, setup: &setup };
    let steps = case.steps.iter().map(|step| plan_step(step, &mut commands)).collect();
    let goal = config.resolver.filled(&case.goal);
    finish(config.resolver)?;

    let is_authority = |name: &String| Placeholder::named(name).is_some_and(|it| it.meaning == Meaning::Authority);
    Ok(Plan {
        files,
        scripts,
        needs_authority: bindings.uses_tls() || case.placeholders.iter().any(is_authority),
        steps,
        goal,
        deadline: Duration::from_secs_f64(case.waits_s + f64::from(host.adapter.patience_s())),
    })
}

/// What each step looks at, with these bindings' values in it.
pub fn observations(case: &Case, host: &HostProfile, bindings: &Bindings) -> Result<Vec<Observation>, NoPlan> {
    let mut resolver = Resolver::new(&host.adapter, bindings);
    let observations = case.steps.iter().map(|step| resolver.filled(&step.observation)).collect();
    finish(resolver).map(|()| observations)
}

/// What a control waits for, with these bindings' values in it.
pub fn goal(case: &Case, host: &HostProfile, bindings: &Bindings) -> Result<Observation, NoPlan> {
    let mut resolver = Resolver::new(&host.adapter, bindings);
    let goal = resolver.filled(&case.goal).unwrap_or_default();
    finish(resolver).map(|()| goal)
}

fn added_server(step: &Step) -> Option<&str> {
    match &step.intent {
        Intent::Start(HostCommand::Add(key), _) => Some(key),
        _ => None,
    }
}

fn plan_step(step: &Step, commands: &mut Commands<'_, '_>) -> PlannedStep {
    let resolver = &mut commands.config.resolver;
    if !resolver.adapter.model && step.observation.nested_tables().any(|(_, table)| table.needs_model()) {
        resolver.skip(SkipReason::NoModel);
    }
    let (intent, calls) = (resolver.filled(&step.intent), resolver.filled(&step.calls));
    let observation = resolver.filled(&step.observation);
    if calls.iter().flatten().any(|call| call.delegate.is_some()) {
        resolver.require(resolver.adapter.tools.delegate.as_ref(), "tools.delegate");
    }
    let prompt = prompt_of(&intent);
    // Where there is no action, a reason to skip has been noted, and the plan is dropped.
    let action = commands.action(intent, calls.as_deref().unwrap_or_default()).unwrap_or(Action::Wait);
    PlannedStep { action, name: step.intent.name(), session: step.session.clone(), calls, prompt, observation }
}

/// A host replaces a slash command with other text, so that is no prompt to look for.
fn prompt_of(intent: &Intent) -> Option<String> {
    let (Intent::Start(HostCommand::Turn(prompt), _) | Intent::SessionTurn(prompt)) = intent else { return None };
    (!prompt.starts_with('/')).then(|| prompt.clone())
}

fn finish(resolver: Resolver<'_>) -> Result<(), NoPlan> {
    if !resolver.skips.is_empty() {
        return Err(NoPlan::Skip(resolver.skips));
    }
    resolver.errors.into_iter().next().map_or(Ok(()), |cause| Err(NoPlan::Error(cause)))
}
